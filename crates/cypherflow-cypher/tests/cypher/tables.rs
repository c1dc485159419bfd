//! Runs the tables in `cases/`.

use cypherflow_cypher::parse_expression;

use crate::{VALID, compile, rows};

fn assert_none(failures: impl Iterator<Item = String>) {
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n"));
}

#[test]
fn valid_statements_pass() {
    assert_none(rows(VALID).filter_map(|text| Some(compile(text).err()?.render(text))));
}

#[test]
fn refusals_have_their_kind_and_place() {
    assert_none(rows(include_str!("cases/refused.txt")).filter_map(|row| {
        let text = row.split_once(": ").unwrap().1.replace(['«', '»'], "");
        let Err(error) = compile(&text) else { return Some(format!("accepted {row}")) };
        let mut marked = text.clone();
        marked.insert(error.span.range().end, '»');
        marked.insert(error.span.range().start, '«');
        let actual = format!("{:?}: {marked}", error.kind);
        (actual != row).then(|| format!("expected {row}\n     got {actual} ({error})"))
    }));
}

#[test]
fn equal_spellings_give_equal_trees() {
    assert_none(rows(include_str!("cases/equal.txt")).filter_map(|row| {
        let (left, right) = row.split_once('≡').unwrap();
        let (left, right) = (parse_expression(left), parse_expression(right));
        (left.is_err() || left != right).then(|| format!("{row}\n  {left:?}\n  {right:?}"))
    }));
}
