use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

use super::*;

/// The updates of a watch of every order.
fn watch(shop: &Served) -> impl Iterator<Item = Value> + use<> {
    let config = ureq::Agent::config_builder().proxy(None);
    let agent = config.timeout_global(Some(Duration::from_secs(120))).build().new_agent();
    let response = agent.post(format!("{}/v1/watch", shop.http));
    let body = response.send_json(json!({"expression": "orders"})).unwrap().into_body();
    let data = |line: String| Some(serde_json::from_str(line.strip_prefix("data:")?).unwrap());
    BufReader::new(body.into_reader()).lines().map(Result::unwrap).filter_map(data).skip(1)
}

/// The key, `total` and `canShip` of each row that has come.
fn added(update: &Value) -> Value {
    let rows = update["added"].as_array().unwrap_or_else(|| panic!("{update}")).iter();
    let mut rows = Vec::from_iter(rows.map(|it| json!([it[1][0], it[1][3], it[1][4]])));
    rows.sort_by_key(Value::to_string);
    rows.into()
}

fn ran(update: &Value) -> Value {
    json!([update["counts"]["Computed"], update["counts"]["Cached"]])
}

#[test]
fn a_changed_quantity_reruns_only_the_orders_that_hold_the_item() {
    let (shop, _sandbox) = open();
    place(&shop, &[(KEYBOARD, 1), (MONITOR, 1)]);
    (1..=10).for_each(|quantity| drop(place(&shop, &[(MOUSE, quantity)])));
    let mut updates = watch(&shop);
    assert_eq!(ran(&updates.next().unwrap()), json!([24, 0]));

    query(&shop, "MATCH (s:stock {key: '32323'}) SET s.quantity = 1");
    let update = updates.next().unwrap();
    assert_eq!(added(&update), json!([["3455", 320.0, false]]));
    assert_eq!(ran(&update), json!([2, 0]));

    query(&shop, "MATCH (p:price {key: '41207'}) SET p.amount = 0.1");
    let update = updates.next().unwrap();
    assert_eq!(added(&update), json!([["3456", 60.1, true]]));
    assert_eq!(ran(&update), json!([1, 0]));
}

#[test]
fn orders_come_and_go() {
    let (shop, _sandbox) = open();
    let mut updates = watch(&shop);
    assert_eq!(added(&updates.next().unwrap()), json!([["3455", 320.0, true]]));
    place(&shop, &[(KEYBOARD, 14)]);
    assert_eq!(added(&updates.next().unwrap()), json!([["3456", 840.0, true]]));

    assert_eq!(shop.post("/v1/orders/3455/ship", json!({})).0, 200);
    let update = updates.next().unwrap();
    assert_eq!(update["removed"].as_array().unwrap().len(), 2);
    assert_eq!(added(&update), json!([["3456", 840.0, false]]));
}

#[test]
fn a_malformed_order_fails_alone_until_it_is_mended() {
    let (shop, _sandbox) = open();
    query(&shop, "CREATE (:order {key: '1', items: 'two pens'})");
    assert_eq!(shop.post("/v1/orders/1/ship", json!({})).0, 409);
    let mut updates = watch(&shop);
    let update = updates.next().unwrap();
    assert_eq!(update["status"], "Failed");
    assert_eq!(added(&update), json!([["1", null, null], ["3455", 320.0, true]]));

    query(&shop, "MATCH (o:order {key: '1'}) SET o.items = [{stock: '39494', quantity: 2}]");
    let update = updates.next().unwrap();
    assert_eq!(update["status"], "Succeeded");
    assert_eq!(added(&update), json!([["1", 80.0, true]]));
}
