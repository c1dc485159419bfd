use super::scan;

/// Splits a script at its semicolons, except those in strings, backticks and comments.
///
/// Gives the finished statements, without their semicolons and without blank ones, and then the
/// unfinished rest. That is empty if only whitespace and comments are left, so a shell's input is
/// complete exactly when the rest is empty.
///
/// ```
/// use cypherflow_cypher::split_statements;
///
/// assert_eq!(split_statements("RETURN ';'; RETURN 2"), (vec!["RETURN ';'"], "RETURN 2"));
/// assert_eq!(split_statements("RETURN 1; // done"), (vec!["RETURN 1"], ""));
/// ```
pub fn split_statements(text: &str) -> (Vec<&str>, &str) {
    let mut statements = Vec::new();
    let mut rest = text;
    for (_, after) in scan::punctuation(text).filter(|&(mark, _)| mark == b';') {
        let statement = scan::skip_blank(&rest[..rest.len() - after.len() - 1]).trim_end();
        if !statement.is_empty() {
            statements.push(statement);
        }
        rest = after;
    }
    (statements, scan::skip_blank(rest))
}
