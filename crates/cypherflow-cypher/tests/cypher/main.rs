//! The crate, through its public API.

mod diagnostics;
mod random;
mod scale;
mod tables;
mod trees;

use cypherflow_cypher::{Diagnostic, ast, check, parse};

fn compile(text: &str) -> Result<ast::Statement, Diagnostic> {
    let statement = parse(text)?;
    check(&statement)?;
    Ok(statement)
}

/// The lines of a table in `cases/`, without blank ones and `#` comments.
fn rows(table: &str) -> impl Iterator<Item = &str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

const VALID: &str = include_str!("cases/valid.txt");
