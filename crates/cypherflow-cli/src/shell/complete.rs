//! Completes the word before the cursor, by what stands in front of it.

use std::collections::BTreeSet;

use cypherflow::{
    Symbol,
    graph::{Catalog, GraphRead},
};
use cypherflow_cypher::{Aggregate, Function};
use serde::{Deserialize, Serialize};

use super::COMMANDS;

const KEYWORDS: &str = "ALL AND AS ASC BY CALL CASE CONSTRAINT CONTAINS CREATE DELETE DESC DETACH \
    DISTINCT DROP ELSE END ENDS EXISTS EXPLAIN FALSE FOR FOREACH IN INDEX IS LIMIT MATCH MERGE NOT \
    NULL ON OPTIONAL OR ORDER PROFILE REMOVE REQUIRE RETURN SET SHOW SKIP STARTS THEN TRUE UNION \
    UNIQUE UNWIND WHEN WHERE WITH XOR YIELD";

/// The names that a graph uses.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Names {
    labels: Vec<String>,
    rel_types: Vec<String>,
    keys: Vec<String>,
}

impl Names {
    pub fn of(graph: &dyn GraphRead) -> Self {
        let mut catalog = Catalog::default();
        graph.catalog(&mut catalog);
        let texts = |names: BTreeSet<Symbol>| names.iter().map(Symbol::to_string).collect();
        let Catalog { labels, rel_types, keys } = catalog;
        Self { labels: texts(labels), rel_types: texts(rel_types), keys: texts(keys) }
    }
}

/// Where the word that ends `input` starts, and what could stand there.
pub(super) fn complete<'a>(input: &str, names: impl Fn() -> &'a Names) -> (usize, Vec<String>) {
    let before = input.trim_end_matches(is_in_word);
    let word = input[before.len()..].to_lowercase();
    let mut candidates = match (before.trim_end().chars().next_back(), open_bracket(before)) {
        _ if before.trim_start() == ":" => COMMANDS.iter().map(|it| it.0[1..].into()).collect(),
        _ if before.trim() == ":use" => vec!["experience".into(), "submissions".into()],
        (Some('.'), _) | (Some('{' | ','), Some('{')) => names().keys.clone(),
        (Some(':' | '|'), Some('[')) => names().rel_types.clone(),
        (Some(':'), None | Some('(')) | (Some('|' | '&'), Some('(')) => names().labels.clone(),
        _ => {
            let functions = Function::ALL.iter().map(|function| function.name());
            let functions =
                functions.chain(Aggregate::ALL.iter().map(|aggregate| aggregate.name()));
            KEYWORDS.split(' ').chain(functions).map(String::from).collect()
        }
    };
    // A name with control characters could drive the terminal that lists it.
    candidates
        .retain(|name| name.to_lowercase().starts_with(&word) && !name.contains(char::is_control));
    candidates.sort_unstable();
    (before.len(), candidates.into_iter().map(quoted).collect())
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn quoted(name: String) -> String {
    let is_plain = name.chars().all(is_in_word) && !name.starts_with(char::is_numeric);
    if is_plain { name } else { format!("`{}`", name.replace('`', "``")) }
}

/// The innermost bracket that `text` leaves open.
fn open_bracket(text: &str) -> Option<char> {
    let mut open = Vec::new();
    for c in text.chars() {
        match c {
            '(' | '[' | '{' => open.push(c),
            ')' | ']' | '}' => drop(open.pop()),
            _ => {}
        }
    }
    open.pop()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_by_context() {
        let names = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let catalog = Names {
            labels: names(&["Person", "Pet shop", "P\x1b[2J"]),
            rel_types: names(&["PAYS"]),
            keys: names(&["price", "größe"]),
        };
        let cases: [(&str, &[&str]); 10] = [
            ("mat", &["MATCH"]),
            ("RETURN toup", &["toUpper"]),
            ("MATCH (n:p", &["Person", "`Pet shop`"]),
            ("MATCH (n) WHERE n:Per", &["Person"]),
            ("MATCH (n)-[:P", &["PAYS"]),
            ("MATCH (n {a: 1, p", &["price"]),
            ("MATCH (n {a: toup", &["toUpper"]),
            ("RETURN n.grö", &["größe"]),
            (":q", &["quit"]),
            (":use s", &["submissions"]),
        ];
        for (input, expected) in cases {
            assert_eq!(complete(input, || &catalog).1, expected, "{input}");
        }
    }
}
