//! Tests of the shop, through its binary.

mod data;
mod live;
mod orders;
mod together;

use cypherflow_tests::{Sandbox, Served, check_examples};
use serde_json::{Value, json};

const PROGRAM: &str = env!("CARGO_BIN_EXE_shop");
const KEYBOARD: &str = "32323";
const MOUSE: &str = "39494";
const MONITOR: &str = "41207";

fn open() -> (Served, Sandbox) {
    let sandbox = Sandbox::new(PROGRAM);
    (sandbox.serve(&["--memory"]), sandbox)
}

fn try_to_place(shop: &Served, items: &[(&str, i64)]) -> (u16, Value) {
    let items = items.iter().map(|(stock, quantity)| json!({"stock": stock, "quantity": quantity}));
    shop.post("/v1/orders", json!({"customer": "orient", "items": Vec::from_iter(items)}))
}

#[track_caller]
fn place(shop: &Served, items: &[(&str, i64)]) -> String {
    let (status, answer) = try_to_place(shop, items);
    assert_eq!(status, 201, "{answer}");
    answer["key"].as_str().unwrap().into()
}

#[track_caller]
fn query(shop: &Served, text: &str) -> Value {
    let (status, mut answer) = shop.post("/v1/query", json!({"query": text}));
    assert_eq!(status, 200, "{answer}");
    answer["rows"].take()
}

#[test]
fn the_documentation_shows_what_is_printed() {
    check_examples(PROGRAM);
}
