use super::*;

#[test]
fn the_first_data_is_in_buckets_with_references() {
    let (shop, _sandbox) = open();
    assert_eq!(shop.get("/example/order/last"), (200, json!(3455)));
    let keyboard = json!({"type": "keyboard", "model": "Logitech 222", "quantity": 15});
    assert_eq!(shop.get("/example/stock/32323"), (200, keyboard));
    assert_eq!(shop.get("/example/customer/ibm").0, 404);
    let held = "MATCH (:order {key: '3455'})-[r]->(s) RETURN s.key, r.quantity ORDER BY s.key";
    assert_eq!(query(&shop, held), json!([[KEYBOARD, 2], [MOUSE, 5]]));

    let (_, assessed) = shop.post("/v1/submissions", json!({"expression": "3455"}));
    assert_eq!(assessed["rows"][0][3], json!(320.0));
    assert_eq!(shop.get("/example/order/3455").1["total"], json!(320.0));
}

#[test]
fn seeding_undoes_no_change() {
    let sandbox = Sandbox::new(PROGRAM);
    sandbox.query(&["CREATE (:stock {key: '39494', quantity: 7})"]);
    let shop = sandbox.serve(&[]);
    query(&shop, "MATCH (c:customer {key: 'google'}) DETACH DELETE c");
    place(&shop, &[(MOUSE, 1)]);
    shop.kill();

    let shop = sandbox.serve(&[]);
    assert_eq!(shop.get("/example/stock/39494").1, json!({"quantity": 7}));
    assert_eq!(shop.get("/example/customer/google").0, 404);
    assert_eq!(shop.get("/example/order/last").1, json!(3456));
    assert!(sandbox.scratch().join(".cypherflow/example").is_dir());
}
