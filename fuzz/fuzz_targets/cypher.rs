//! No text may panic the parser, the checks or the rendering of their diagnostics.
//!
//! From the repository's root, seeded with the statements of the tests:
//!
//! ```sh
//! mkdir -p fuzz/corpus/cypher
//! split -l 1 crates/cypherflow-cypher/tests/cypher/cases/valid.txt fuzz/corpus/cypher/
//! cargo fuzz run -s none cypher -- -max_total_time=180
//! ```

#![no_main]

use cypherflow_cypher::{
    Types, check, check_expression, parse, parse_expression, parse_pattern, split_statements,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let outcomes = [
        parse(text).and_then(|statement| {
            assert_eq!(parse(&text[statement.span.range()]).as_ref(), Ok(&statement));
            check(&statement)
        }),
        parse_expression(text).and_then(|expr| check_expression(&expr, &[("a", Types::NODE)])),
        parse_pattern(text).map(drop),
    ];
    for error in outcomes.into_iter().filter_map(Result::err) {
        assert!(text.get(error.span.range()).is_some(), "{error:?} points outside the text");
        assert!(error.render(text).starts_with(&error.message));
    }
    assert!(text.ends_with(split_statements(text).1));
});
