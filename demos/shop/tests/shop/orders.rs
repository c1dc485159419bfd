use std::thread;

use super::*;

fn ship(shop: &Served, key: &str) -> u16 {
    shop.post(&format!("/v1/orders/{key}/ship"), json!({})).0
}

/// Its `total`, `canShip` and `short`.
fn assess(shop: &Served, key: &str) -> Value {
    let (_, answer) = shop.post("/v1/submissions", json!({"expression": key}));
    assert_eq!(answer["status"], "Succeeded", "{answer}");
    answer["rows"][0].as_array().unwrap()[3..].into()
}

#[test]
fn concurrent_orders_lose_no_number_and_oversell_nothing() {
    let (shop, _sandbox) = open();
    let buy = || {
        let key = place(&shop, &[(KEYBOARD, 2), (MOUSE, 1)]);
        (ship(&shop, &key), key)
    };
    let (mut statuses, mut keys): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let buyers = Vec::from_iter((0..12).map(|_| scope.spawn(buy)));
        buyers.into_iter().map(|buyer| buyer.join().unwrap()).unzip()
    });
    keys.sort();
    statuses.sort();
    assert_eq!(keys, Vec::from_iter((3456..3468).map(|key| key.to_string())));
    assert_eq!(statuses, [[200; 7].as_slice(), &[409; 5]].concat());
    assert_eq!(shop.get("/example/order/last").1, json!(3467));
    assert_eq!(shop.get("/example/stock/32323").1["quantity"], 1);
    assert_eq!(shop.get("/example/stock/39494").1["quantity"], 93);
}

#[test]
fn lines_of_one_kind_add_up_and_an_order_ships_once() {
    let (shop, _sandbox) = open();
    let over = place(&shop, &[(MONITOR, 3), (MONITOR, 2)]);
    assert_eq!(assess(&shop, &over), json!([1145.0, false, [MONITOR]]));
    let all = place(&shop, &[(MONITOR, 2), (MONITOR, 2)]);
    assert_eq!([&over, &all, &all].map(|key| ship(&shop, key)), [409, 200, 404]);
    assert_eq!(shop.get("/example/stock/41207").1["quantity"], 0);
}

#[test]
fn a_refused_order_takes_no_number_and_a_taken_number_is_passed_over() {
    let (shop, _sandbox) = open();
    for items in [&[][..], &[(MOUSE, 0)], &[(MOUSE, -1)], &[(MOUSE, 1); 51]] {
        assert_eq!(try_to_place(&shop, items).0, 422, "{items:?}");
    }
    let unknown = json!({"error": "the shop does not sell tea"});
    assert_eq!(try_to_place(&shop, &[(MOUSE, 1), ("tea", 1)]), (422, unknown));
    query(&shop, "CREATE (:order {key: '3456', items: [{stock: 'tea', quantity: 1}]})");
    assert_eq!(place(&shop, &[(MOUSE, 1)]), "3457");
    assert_eq!(assess(&shop, "3456"), json!([null, false, ["tea"]]));

    query(&shop, "MATCH (last:order {key: 'last'}) SET last.value = 'soon'");
    assert_eq!(try_to_place(&shop, &[(MOUSE, 1)]).0, 409);
    assert_eq!(
        query(&shop, "MATCH (last:order {key: 'last'}) RETURN last.value"),
        json!([["soon"]])
    );
}
