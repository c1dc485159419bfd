//! Bolt, message by message. What a driver can show is tested with one, in `tests/python`.
#![cfg(feature = "bolt")]

mod client;

use client::*;
use cypherflow_server::Limits;
use serde_json::json;

const HANG: &str = "CREATE (h:Hang) RETURN h.done";
const ENDLESS: &str = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b";

#[test]
fn the_best_version_in_common_is_chosen() {
    let served = serve(|it| it);
    for (offer, expected) in [
        ([0, 8, 8, 5], [0, 0, 4, 5]),
        ([0, 0, 1, 5], [0, 0, 1, 5]),
        ([0, 2, 4, 4], [0, 0, 4, 4]),
        ([0, 0, 1, 4], [0, 0, 1, 4]),
        ([0, 2, 8, 5], [0; 4]),
        ([0, 0, 0, 3], [0; 4]),
    ] {
        assert_eq!(Client::offer(served.address, offer).1, expected, "{offer:?}");
    }
}

#[test]
fn version_4_logs_in_with_hello_and_has_no_element_ids() {
    let served = serve(|it| it.token("secret"));
    let (mut stranger, _) = Client::offer(served.address, [0, 0, 1, 4]);
    stranger.send(HELLO, json!([{"scheme": "basic", "credentials": "guess"}]));
    stranger.expect_failure("Unauthorized");
    assert!(stranger.is_closed());

    let (mut client, _) = Client::offer(served.address, [0, 0, 1, 4]);
    client.ask(HELLO, json!([{"scheme": "basic", "credentials": "secret"}]));
    client.ask(RUN, json!(["CREATE (n:a)-[r:b]->(n) RETURN n, r", {}, {"db": "experience"}]));
    client.send(PULL, json!([{"n": -1}]));
    let record = client.receive_bytes();
    assert!(record.starts_with(b"\xB1\x71\x92\xB3N") && record.ends_with(b"\x81b\xA0"));
    assert!(record.windows(6).any(|bytes| bytes == b"\x91\x81a\xA0\xB5R"), "{record:X?}");
}

#[test]
fn before_login_nothing_runs_and_messages_are_small() {
    let served = serve(|it| it.token("secret"));
    let large = json!([{"credentials": "x".repeat(70_000)}]);
    for (tag, fields, why) in [
        (RUN, json!(["CREATE (:a)", {}, {"db": "experience"}]), "log in first"),
        (RESET, json!([]), "log in first"),
        (LOGON, json!([{"scheme": "none"}]), "Unauthorized"),
        (LOGON, large, "65536 bytes"),
    ] {
        let (mut client, _) = Client::offer(served.address, [0, 0, 4, 5]);
        client.ask(HELLO, json!([{}]));
        client.send(tag, fields);
        client.expect_failure(why);
        assert!(client.is_closed());
    }
}

#[test]
fn a_bad_message_fails_and_the_connection_recovers() {
    let served = serve(|it| it.limits(Limits { body: 100_000, ..Limits::default() }));
    let mut client = Client::connect(served.address);
    let with_parameter = |value: &[u8]| [b"\xB3\x10\x80\xA1\x81p", value, b"\xA0"].concat();
    for (message, why) in [
        (with_parameter(&[0x91; 90_000]), "nest more than 128"),
        (with_parameter(&[0; 200_000]), "100000 bytes"),
        (with_parameter(b"\xD6\xFF\xFF\xFF\xFF"), "ends too soon"),
        (with_parameter(b"\x81\xFF"), "UTF-8"),
        (b"\xB0\x55".to_vec(), "no request 0x55"),
        (vec![0xB0, COMMIT], "out of place"),
    ] {
        client.send_bytes(&message);
        client.send(PULL, json!([{"n": -1}]));
        client.expect_failure(why);
        assert_eq!(client.receive().0, IGNORED);
        client.ask(RESET, json!([]));
    }
    let text = "é".repeat(45_000);
    client.ask(RUN, json!(["RETURN $text", {"text": text}, {}]));
    assert_eq!(client.ask(PULL, json!([{"n": -1}]))["rows"], json!([[text]]));
}

#[test]
fn results_of_a_transaction_are_paged_by_their_numbers() {
    let served = serve(|it| it);
    let mut client = Client::connect(served.address);
    client.ask(BEGIN, json!([{"db": "experience"}]));
    let endless = client.ask(RUN, json!([format!("{ENDLESS} RETURN b"), {}, {}]))["qid"].take();
    client.ask(RUN, json!(["UNWIND [7, 8] AS n RETURN n", {}, {}]));
    let page = client.ask(PULL, json!([{"n": 2, "qid": endless}]));
    assert_eq!(page, json!({"rows": [[1], [2]], "has_more": true}));
    let last = client.ask(PULL, json!([{"n": 2}]));
    assert_eq!((&last["rows"], last.get("has_more")), (&json!([[7], [8]]), None));
    client.ask(DISCARD, json!([{"n": 50_000, "qid": endless}]));
    assert_eq!(client.ask(PULL, json!([{"n": 1, "qid": endless}]))["rows"], json!([[50_003]]));
    assert_eq!(client.ask(DISCARD, json!([{"n": -1, "qid": endless}]))["type"], "r");
    client.ask(COMMIT, json!([]));
}

#[test]
fn reset_or_hanging_up_cancels_a_submission() {
    let served = serve(|it| it);
    let mut client = Client::connect(served.address);
    client.send(RUN, json!([HANG, {}, {}]));
    client.send(PULL, json!([{"n": -1}]));
    eventually(|| served.engine.totals().running == 1);
    client.send(RESET, json!([]));
    assert_eq!([(); 3].map(|()| client.receive().0), [IGNORED, IGNORED, 0x70]);
    eventually(|| served.engine.totals().cancelled == 1);

    client.send(RUN, json!([HANG, {}, {}]));
    eventually(|| served.engine.totals().running == 1);
    drop(client);
    eventually(|| served.engine.totals().cancelled == 2);
}

#[test]
fn reset_stops_rows_and_writes_and_rolls_back() {
    let served = serve(|it| it);
    let mut client = Client::connect(served.address);
    for end in ["RETURN b", "WITH a WHERE a + b < 0 CREATE (:item)"] {
        client.ask(BEGIN, json!([{"db": "experience"}]));
        client.ask(RUN, json!(["CREATE (:item)", {}, {}]));
        client.send(RUN, json!([format!("{ENDLESS} {end}"), {}, {}]));
        client.send(PULL, json!([{"n": -1}]));
        client.send(COMMIT, json!([]));
        std::thread::sleep(std::time::Duration::from_millis(50));
        client.send(RESET, json!([]));
        while client.receive().0 != IGNORED {}
        while client.receive().0 == IGNORED {}
        let count = "MERGE (:other) WITH 1 AS one MATCH (i:item) RETURN count(i)";
        assert_eq!(served.engine.query_blocking(count).unwrap().value::<u8>().unwrap(), 0);
    }
}

#[test]
fn a_busy_engine_is_a_transient_error() {
    let served = serve(|it| it.limits(Limits { submissions: 1, ..Limits::default() }));
    let [mut first, mut second] = [(); 2].map(|()| Client::connect(served.address));
    first.send(RUN, json!([HANG, {}, {}]));
    eventually(|| served.engine.totals().running == 1);
    second.send(RUN, json!([HANG, {}, {}]));
    second.expect_failure("Neo.TransientError.");
}

#[test]
fn a_stopping_server_lets_a_transaction_finish() {
    let drain = std::time::Duration::from_secs(60);
    let Served { engine, address, stop } =
        serve(|it| it.limits(Limits { drain, ..Limits::default() }));
    let [mut idle, mut busy] = [(); 2].map(|()| Client::connect(address));
    busy.ask(BEGIN, json!([{"db": "experience"}]));
    drop(stop);
    assert!(idle.is_closed());
    busy.ask(RUN, json!(["CREATE (:item)", {}, {}]));
    busy.ask(COMMIT, json!([]));
    assert!(busy.is_closed());
    assert_eq!(engine.query_blocking("MATCH (i:item) RETURN i").unwrap().values().len(), 1);
}
