//! Buckets in a server that is killed.

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
};

use cypherflow_tests::wait_until;
use serde_json::json;

use crate::probe;

#[test]
fn every_acknowledged_write_survives_a_kill() {
    let (sandbox, mut acknowledged) = (probe(), Vec::new());
    for round in 0..3 {
        let (server, count) = (sandbox.serve(&[]), AtomicUsize::new(0));
        let base = format!("{}/probe/b", server.http);
        let write_until_killed = |writer| {
            let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
            let keys = (0..).map(|n| format!("{round}-{writer}-{n}"));
            let is_stored = |key: &String| {
                let stored = agent.put(format!("{base}/{key}")).send_json(json!({"mine": key}));
                stored.is_ok_and(|it| it.status() == 201)
            };
            Vec::from_iter(keys.take_while(is_stored).inspect(|_| _ = count.fetch_add(1, SeqCst)))
        };
        thread::scope(|scope| {
            let writers = [0, 1, 2, 3, 4, 5].map(|it| scope.spawn(move || write_until_killed(it)));
            wait_until("writes are acknowledged", || count.load(SeqCst) >= 100);
            server.kill();
            acknowledged.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
    }
    let server = sandbox.serve(&[]);
    for key in acknowledged {
        assert_eq!(server.get(&format!("/probe/b/{key}")), (200, json!({"mine": key})));
    }
}

#[test]
fn ever_new_names_are_refused_past_the_limit_and_known_ones_go_on_working() {
    let sandbox = probe();
    let server = sandbox.serve(&["--memory"]);
    let query =
        |text: &str, params| server.post("/v1/query", json!({"query": text, "params": params}));
    let refused = |(status, body): (u16, serde_json::Value)| {
        assert!(
            status / 100 == 4 && body.to_string().contains("limit of 128 MiB"),
            "{status} {body}"
        );
    };
    let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
    let put = |key, body: &serde_json::Value| {
        agent.put(format!("{}/probe/b/{key}", server.http)).send_json(body).unwrap()
    };
    put("first", &json!({"known": 1}));
    // Each round fills the room that is left for names of its length.
    let fill = "MATCH (n:b) UNWIND range(1, 2000) AS i SET n[$stem + i] = null";
    for length in [1 << 20, 1 << 10, 1] {
        refused(query(fill, json!({"stem": "x".repeat(length)})));
    }
    let long = "new".repeat(10);
    refused(server.post("/probe/b/second", json!({&long: 1})));
    refused(server.post(&format!("/probe/{long}/key"), json!({"known": 1})));
    refused(query("CREATE (n:b $all)", json!({"all": {&long: 1}})));
    for text in ["MATCH (n:NEW) RETURN n", "MATCH (n) RETURN n.NEW", "MATCH ()-[:NEW]->() RETURN 1"]
    {
        let text = text.replace("NEW", &long);
        refused(query(&text, json!({})));
        refused(server.post("/v1/submissions", json!({"expression": text, "parser": "cypher"})));
    }
    let nested = json!({"known": {&long: 1}});
    put("second", &nested);
    assert_eq!(server.get("/probe/b/second"), (200, nested));
}
