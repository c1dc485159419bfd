//! Pieces of messages.

/// Longer names are cut short in messages, and get no suggestion.
const LONGEST_NAME: usize = 60;

/// `text` in backticks, cut short if it is long, with control characters escaped.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from("`");
    for (index, c) in text.chars().enumerate() {
        match c {
            _ if index == LONGEST_NAME => return shown + "...`",
            c if c.is_control() => shown.extend(c.escape_default()),
            c => shown.push(c),
        }
    }
    shown + "`"
}

/// "a, b or c"
pub fn one_of(choices: &[String]) -> String {
    match choices {
        [] => String::new(),
        [only] => only.clone(),
        [most @ .., last] => format!("{} or {last}", most.join(", ")),
    }
}

/// "; did you mean `x`?" if a candidate is a slip of the finger away from `written`, else nothing.
pub fn suggestion<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    if written.len() > LONGEST_NAME {
        return String::new();
    }
    let lower = written.to_lowercase();
    let tolerance = (lower.chars().count() + 1) / 4;
    candidates
        .into_iter()
        .filter(|&name| name != written && name.len().abs_diff(lower.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= tolerance)
        .min()
        .map_or_else(String::new, |(_, name)| format!("; did you mean {}?", quoted(name)))
}
