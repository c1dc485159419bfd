//! Mistakes in specs are found when the engine is built.

use cypherflow::{Engine, Input, Output, Spec};

use crate::support::*;

fn mistake(specs: impl IntoIterator<Item = Spec>) -> String {
    let tasks = specs.into_iter().map(|spec| spec.version("1").compute(|_| Ok(Output::new())));
    let error = Engine::builder().tasks(tasks).build().unwrap_err();
    assert!(error.is_bad_input());
    error.to_string()
}

#[test]
fn errors_point_into_the_text() {
    let spec = Spec::new("Add", "(sum:Number)", "total.value IS NOT NULL").input("own", "(sum)");
    let error = mistake([spec]);
    assert!(error.starts_with("task `Add`: computed_when: "), "{error}");
    assert!(error.ends_with("(line 1, column 1)\n  total.value IS NOT NULL\n  ^^^^^"), "{error}");
}

#[test]
fn each_kind_of_mistake_is_named() {
    let output = |text| Spec::new("T", text, "n.x IS NOT NULL").input("own", "(n)");
    let when = |text| Spec::new("T", "(n:N)", text).input("own", "(n)");
    let input = |input: Input| unary("T").input("other", input);
    let cases = [
        (output("(n)"), "a variable and labels"),
        (output("(n:N)-->(m)"), "one node"),
        (output("(n:N {x: 1})"), "one node"),
        (output("(n:Snapshot)"), "copies of facts"),
        (when("n.x IS"), "column 7"),
        (when("n.x < rand()"), "chance"),
        (when("n.x = $p"), "parameters"),
        (when("EXISTS { (n)-->() }"), "further patterns"),
        (when("count(n) > 0"), "computed_when"),
        (Spec::new("T", "(n:N)", "n.x"), "needs an input"),
        (Spec::new("", "(n:N)", "n.x").input("own", "(n)"), "needs a name"),
        ((0..70_000).fold(unary("T"), |it, n| it.input(n.to_string(), "(out)")), "65,535 inputs"),
        (unary("T").input("source", "(out)"), "two inputs are named `source`"),
        (input("(b)-[:R]->(out)".into()), "needs a variable"),
        (input("(b)-[s:R*2]->(out)".into()), "fixed length"),
        (input("(b)-[s:R]->(c)".into()), "must contain the output node, `out`"),
        (input("(a)-[s:R]->(out)".into()), "already has a variable `a`"),
        (input("(b)-[b:R]->(out)".into()), "found a node (line 1, column 6)"),
        (input("(b WHERE b.x > 1)-[s:R]->(out)".into()), "fireable_when"),
        (input("(b {x: out.x})-[s:R]->(out)".into()), "`out`"),
        (
            input(Input::one("(b)-[s:R]->(out)").fireable_when("c.x")),
            "fireable_when of input `other`",
        ),
    ];
    for (spec, part) in cases {
        assert_mentions(&mistake([spec]), &[part]);
    }
    assert_mentions(&mistake([unary("T"), unary("T")]), &["same name"]);
}

#[test]
fn tasks_can_be_listed_in_cypher() {
    let listed = "CALL cypherflow.tasks() YIELD name, version, inputs RETURN name, version, inputs[1].path LIMIT 1";
    assert_eq!(query(&calculator().0, listed), "'Add', '1', '(b:Number)-[s:ADDEND]->(out)'");
}
