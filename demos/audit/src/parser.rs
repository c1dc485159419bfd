//! From a folder, or `{"folder": "…", "advisories": "…"}`, to Cypher.

use cypherflow::{ExpressionParser, ParseError, Submission};
use serde::Deserialize;

use crate::sources::literal;

const AUDIT: &str = "
    CREATE (a:Audit {
        sources: files($folder + '/**/{Cargo.toml,*.rs}'),
        advisories: CASE WHEN $advisories IS NULL THEN null ELSE file($advisories) END
    })
    FOREACH (f IN files($folder + '/**/Cargo.lock') | CREATE (:Lockfile {file: f})-[:AUDITED_IN]->(a))
    WITH a UNWIND a.findings AS f
    RETURN f.project AS project, f.kind AS kind, f.package AS package, f.detail AS detail, f.path AS path";

pub struct Folder;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    folder: String,
    advisories: Option<String>,
}

impl ExpressionParser for Folder {
    fn name(&self) -> &str {
        "audit"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        let Request { folder, advisories } = match expression.trim() {
            json if json.starts_with('{') => {
                serde_json::from_str(json).map_err(|error| ParseError::new(error.to_string()))?
            }
            folder => Request { folder: folder.into(), advisories: None },
        };
        let folder = folder.trim_end_matches('/');
        if folder.is_empty() {
            return Err(ParseError::new("name a folder of projects, such as `.`"));
        }
        Ok(Submission::cypher(AUDIT)
            .param("folder", literal(folder))
            .param("advisories", advisories))
    }
}
