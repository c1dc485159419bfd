//! The format of cache keys. If one of these changes, every stored result misses.

use cypherflow::{Input, Spec};

use super::support::*;

async fn key_of(spec: Spec, text: &str) -> String {
    let outcome = run(&engine([spec.compute(|_| Ok([("value", 1)]))]), text).await;
    outcome.tasks()[0].derivation.unwrap().to_string()
}

/// Works a key out byte by byte, as the documentation describes it.
#[tokio::test]
async fn a_key_is_what_the_format_says() {
    let text = |text: &str| [&[text.len() as u8], text.as_bytes()].concat();
    let string = |value: &str| [vec![5], text(value)].concat();
    let task = [
        vec![6, 4],
        string("T"),
        string("1"),
        string("(out:T)"),
        string("out.value IS NOT NULL"),
        vec![0, 6, 1, 7, 4],
        [text("cardinality"), string("one"), text("fireable_when"), vec![0]].concat(),
        [text("name"), string("source"), text("path"), string("(a)-[r:IN]->(out)")].concat(),
    ];
    let digest = blake3::derive_key("cypherflow task digest 1", &task.concat());
    let output = [4, 1, 1, b'T', 0];
    let source = [15, 1, 1, b'N', 1, 1, b'v', 3, 7, 0, 0, 0, 0, 0, 0, 0];
    let expected = blake3::keyed_hash(&digest, &[&output[..], &source, &[0]].concat());
    assert_eq!(key_of(unary("T"), "CREATE (:N {v: 7})-[:IN]->(:T)").await, expected.to_hex()[..32]);
}

#[tokio::test]
async fn golden_keys() {
    let many = Spec::new("Many", "(out:Many)", "out.value IS NOT NULL")
        .input("parts", Input::many("(p)-[r]->(out)").fireable_when("p.v IS NOT NULL"))
        .input("extra", Input::optional("(out)-[s:USES]->(e)"))
        .config(["a", "b"])
        .version("7");
    let keys = [
        key_of(binary("Add", "AUGEND", "ADDEND"), "CREATE (:Number {value: 2})-[:AUGEND]->(:Number)<-[:ADDEND]-(:Number {value: 3})").await,
        key_of(unary("T"), "CREATE (:B:A {v: [1, -0.5, 0.0 / 0.0, 'é', true, false, null, {b: 1, a: []}]})-[:IN {w: 1}]->(:T {size: 2})").await,
        key_of(many, "CREATE (m:Many), (:P {v: 2})-[:X {at: 1}]->(m), (:P {v: range(1, 200)})-[:Y]->(m), (:P {v: 1})-[:Y]->(m)").await,
    ];
    assert_eq!(
        keys,
        [
            "283ac6584e94a01d7abd10f9952e9fc5",
            "3a4e17cf99a55546ef318f5ca98c95be",
            "97521ad3562458c05e8f2dc0e936e299"
        ]
    );
}
