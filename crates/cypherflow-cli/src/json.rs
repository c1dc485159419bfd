//! JSON text as a value, with no number changed on the way.

use cypherflow::Value;
use serde::de::IgnoredAny;

use crate::output::shortened;

/// Whether `text` is well-formed JSON, even if no value can hold it.
pub(crate) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

pub(crate) fn parse(text: &str) -> Result<Value, String> {
    let value = serde_json::from_str(text);
    let is_too_large = |word: &&str| {
        let digits = word.strip_prefix('-').unwrap_or(word);
        digits.len() > 18
            && digits.bytes().all(|c| c.is_ascii_digit())
            && word.parse::<i64>().is_err()
    };
    // serde_json would round such an integer to a float.
    if let Some(integer) = bare_words(text).find(is_too_large) {
        return Err(format!(
            "the integer {integer} does not fit in 64 bits; put it in double quotes to keep it as text"
        ));
    }
    value.map_err(|error| {
        let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
        let rest = &line[line.floor_char_boundary(error.column().saturating_sub(1))..];
        let problem = error.to_string().replace(" at line 1 column ", " at column ");
        if error.is_eof() { problem } else { format!("{problem}, found `{}`", shortened(rest)) }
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
