//! From what was submitted to work that can be built.

use cypherflow_graph::ArcStr;

use super::Shared;
use crate::{
    Error, ExpressionParser, Prepared, Submission,
    submission::{CYPHER, Source, Work},
    task::TaskSet,
};

impl Shared {
    pub fn prepare(&self, cypher: &str, tasks: &TaskSet) -> Result<Prepared, Error> {
        tasks.plans.get_or_try_insert(cypher, || Prepared::parse(cypher, tasks, &self.procedures))
    }

    pub fn parser_names(&self) -> impl Iterator<Item = &str> {
        self.parsers.iter().map(|parser| parser.name()).chain(["cypher"])
    }

    /// Whether [`parse`](Self::parse) is sure to be short enough for an async thread.
    pub fn parses_quickly(&self, submission: &Submission) -> bool {
        /// In bytes.
        const QUICK_TEXT: usize = 8 * 1024;
        let Source::Text { parser, text } = &submission.source else { return true };
        let blocks = matches!(self.parser(parser.as_deref()), Ok(Some(parser)) if parser.blocks());
        text.len() <= QUICK_TEXT && !blocks
    }

    /// The expression and the parser's name as the history shows them, and what is to be done.
    pub fn parse(&self, submission: Submission) -> Result<(ArcStr, ArcStr, Work), Error> {
        let Submission { source, params, .. } = submission;
        let (expression, parser, submission) = match source {
            Source::Text { parser, text }
                if let Some(parser) = self.parser(parser.as_deref())? =>
            {
                let mut parsed = parser.parse(&text).map_err(|error| error.into_error(&text))?;
                // The parser's own parameters win, so that a caller cannot change what it read.
                for (name, value) in params.iter() {
                    if parsed.params.get(name).is_none() {
                        parsed = parsed.param(name.to_owned(), value);
                    }
                }
                (text, parser.name().into(), parsed)
            }
            source => {
                let (expression, parser) = match &source {
                    Source::Text { text, .. } => (text.clone(), CYPHER),
                    Source::Prepared(prepared) => (prepared.text().clone(), CYPHER),
                    Source::Ast(_) => (ArcStr::new(), arcstr::literal!("ast")),
                    Source::Graph(_) => (ArcStr::new(), arcstr::literal!("subgraph")),
                };
                (expression, parser, Submission::from(source).params(params))
            }
        };
        Ok((expression, parser, self.compile(submission)?))
    }

    /// The parser with this name, or the default one; `None` if that is Cypher.
    fn parser(&self, name: Option<&str>) -> Result<Option<&dyn ExpressionParser>, Error> {
        let found = self.parsers.iter().find(|known| name.is_none_or(|name| known.name() == name));
        match name {
            Some(name) if found.is_none() && name != CYPHER => {
                let known = Vec::from_iter(self.parser_names()).join(", ");
                Err(Error::Refused(format!("there is no parser `{name}`; there are: {known}")))
            }
            _ => Ok(found.map(Box::as_ref)),
        }
    }

    fn compile(&self, Submission { source, params, .. }: Submission) -> Result<Work, Error> {
        let Shared { tasks, procedures, .. } = self;
        let prepared = match source {
            Source::Graph(graph) => return Ok(Work::Graph(graph)),
            Source::Prepared(prepared) => prepared,
            Source::Text { text, .. } => self.prepare(&text, &tasks.current())?,
            Source::Ast(statement) => Prepared::new(*statement, "", &tasks.current(), procedures)?,
        };
        Ok(Work::Cypher(prepared, params))
    }
}
