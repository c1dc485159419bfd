use cypherflow_cypher::{Aggregate, Function};
use cypherflow_query::Pass;

use crate::support::{Db, show};

const PAGE: &str = include_str!("../../../../docs/cypher.md");

/// The `cypher` blocks run in order on one graph. Comment lines after a statement give its rows, or
/// its plan.
#[test]
fn the_examples_give_what_they_show() {
    let (mut db, mut examples) = (Db::default(), 0);
    let blocks = PAGE.split("```cypher\n").skip(1).filter_map(|rest| rest.split("```").next());
    for example in blocks.flat_map(|block| block.split("\n\n")) {
        let wanted: Vec<_> = example.lines().filter_map(|line| line.strip_prefix("// ")).collect();
        let outcome = db.run(example);
        let found = match outcome.plan {
            Some(plan) => plan.to_string().lines().map(String::from).collect(),
            None => outcome.rows.chunks(1).map(show).collect::<Vec<_>>(),
        };
        assert_eq!(found, wanted, "{example}");
        examples += 1;
    }
    assert!(examples > 5);
}

#[test]
fn every_function_and_pass_is_listed() {
    let functions =
        Function::ALL.iter().map(|it| it.name()).chain(Aggregate::ALL.iter().map(|it| it.name()));
    for name in functions.map(String::from).chain(Pass::ALL.map(|pass| format!("{pass:?}"))) {
        assert!(PAGE.contains(&format!("`{name}`")), "{name}");
    }
}
