//! What people read.

use cypherflow_cypher::{DiagnosticKind, Location, Span, render_span};

use crate::compile;

#[test]
fn messages_say_what_was_expected_and_found() {
    let cases = [
        ("RETURN", "expected `*` or an expression, found the end of the text"),
        (
            "MATCH (a) RETRUN a",
            "expected a relationship, `,`, WHERE, a clause, UNION or the end of the text, \
             found `RETRUN`; did you mean `RETURN`?",
        ),
        ("RETURN {a 1}", "expected `:`, found `1`"),
        ("RETURN /* 1", "expected `*` or an expression, found a comment that is never closed"),
        ("RETURN toUper('a')", "there is no function `toUper`; did you mean `toUpper`?"),
        ("RETURN size(1)", "expected a string or a list, found an integer"),
        ("RETURN substring('a')", "substring() takes 2 to 3 arguments, found 1"),
        ("RETURN datetime()", "`datetime`: temporal values are not supported"),
        ("LOAD CSV FROM 'a' AS row", "LOAD CSV is not supported"),
    ];
    for (text, message) in cases {
        assert_eq!(compile(text).unwrap_err().message, message);
    }
}

#[test]
fn kinds_carry_the_names_of_the_tck() {
    let names = |kind: DiagnosticKind| (kind.class().name(), kind.detail());
    assert_eq!(names(DiagnosticKind::IntegerOverflow), ("SyntaxError", "IntegerOverflow"));
    assert_eq!(names(DiagnosticKind::InvalidAccess), ("TypeError", "InvalidArgumentType"));
}

#[test]
fn places_count_lines_and_characters() {
    let text = "\u{feff}MATCH (a)\r\n\tRETURN 'é',\u{a0}b\r\n";
    assert_eq!(
        compile(text).unwrap_err().render(text),
        "the variable `b` is not defined (line 2, column 14)\n   RETURN 'é',\u{a0}b\n               ^"
    );
    assert_eq!(Location::of(Span::new(3, 4), text), Location { line: 1, column: 1 });
}

#[test]
fn long_lines_are_windowed() {
    let text = format!("RETURN [{0}oops, {0}0]", "1, ".repeat(10_000));
    let rendered = compile(&text).unwrap_err().render(&text);
    let [heading, excerpt, carets] = rendered.lines().collect::<Vec<_>>()[..] else {
        panic!("{rendered}")
    };
    assert!(heading.ends_with("(line 1, column 30009)"), "{heading}");
    assert!(excerpt.len() < 140 && excerpt.starts_with("  ...") && excerpt.ends_with("..."));
    assert_eq!(excerpt.find("oops"), carets.find("^^^^"));
}

#[test]
fn spans_from_elsewhere_render_safely() {
    assert_eq!(render_span("bad", "RETURN 1", Span::default()), "bad");
    assert_eq!(render_span("bad", "é", Span::new(1, 99)), "bad (line 1, column 1)\n  é\n  ^");
    assert_eq!(render_span("bad", "é", Span::new(99, 1)), "bad (line 1, column 2)\n  é\n   ^");
}
