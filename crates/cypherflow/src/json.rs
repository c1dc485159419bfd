//! JSON text as a value, with no number changed on the way.

use cypherflow_graph::Value;

use crate::Error;

/// How much of the text an error quotes, in characters.
const EXCERPT: usize = 80;

/// Reads JSON. An integer that does not fit in 64 bits is refused, where `serde_json` would round it.
///
/// ```
/// assert_eq!(cypherflow::parse_json("[1, 2]")?, vec![1, 2].into());
/// assert!(cypherflow::parse_json("100000000000000000000").is_err());
/// # Ok::<(), cypherflow::Error>(())
/// ```
pub fn parse_json(text: &str) -> Result<Value, Error> {
    let is_too_large = |word: &&str| {
        let digits = word.strip_prefix('-').unwrap_or(word);
        digits.len() > 18
            && digits.bytes().all(|c| c.is_ascii_digit())
            && word.parse::<i64>().is_err()
    };
    if let Some(integer) = bare_words(text).find(is_too_large) {
        return Err(Error::Syntax(format!(
            "the integer {integer} does not fit in 64 bits; put it in double quotes to keep it as text"
        )));
    }
    serde_json::from_str(text).map_err(|error| {
        let problem = error.to_string().replace(" at line 1 column ", " at column ");
        if error.is_eof() {
            return Error::Syntax(problem);
        }
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
        let more = if rest.chars().nth(EXCERPT).is_some() { "…" } else { "" };
        Error::Syntax(format!("{problem}, found `{rest:.EXCERPT$}{more}`"))
    })
}

/// What stands between the punctuation, outside strings.
fn bare_words(text: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut is_escaped) = (false, false);
    text.split(move |c| {
        let was_in_string = in_string;
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        was_in_string
            || matches!(c, '"' | '[' | ']' | '{' | '}' | ',' | ':' | ' ' | '\t' | '\r' | '\n')
    })
}
