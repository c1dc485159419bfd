//! Live submissions as server-sent events.

use std::{
    io::{BufRead, BufReader},
    time::Duration,
};

use cypherflow_server::Limits;
use serde_json::{Value, json};

use crate::support::*;

const ITEMS: &str =
    "MATCH (i:Item) WHERE i.value >= $n CREATE (i)-[:IN]->(d:Double) RETURN d.value AS value";

struct Client {
    lines: std::io::Lines<BufReader<ureq::BodyReader<'static>>>,
    path: String,
}

impl Client {
    fn start(service: &Service, options: &str, expression: &str, n: i64) -> Self {
        let request = json!({"expression": expression, "params": {"n": n}}).to_string();
        let response = service.open("POST", &format!("/v1/watch{options}"), &[], &request);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        let mut client = Self { lines, path: String::new() };
        client.path = format!("/v1/watch/{}", client.next("started")["id"].as_str().unwrap());
        client
    }

    fn line(&mut self) -> Option<String> {
        self.lines.by_ref().map(Result::unwrap).find(|line| line.len() > 1)
    }

    #[track_caller]
    fn next(&mut self, name: &str) -> Value {
        let (event, data) = (self.line().unwrap(), self.line().unwrap());
        assert_eq!(event, format!("event: {name}"), "{data}");
        serde_json::from_str(&data["data: ".len()..]).unwrap()
    }

    #[track_caller]
    fn changes(&mut self) -> Value {
        let update = self.next("update");
        json!([update["removed"], update["added"]])
    }

    fn edit(&self, service: &Service, edit: Value) -> Reply {
        service.send("PATCH", &self.path, &[], &edit.to_string())
    }
}

fn write(service: &Service, query: &str) {
    service.post("/v1/query", json!({"query": query})).ok();
}

fn has_watches(service: &Service, count: usize) -> bool {
    service.get("/metrics").text.contains(&format!("cypherflow_watches {count}\n"))
}

#[test]
fn a_watch_follows_facts_and_edits_until_its_client_goes() {
    let service = Service::start();
    write(&service, "CREATE (:Item {value: 1}), (:Item {value: 5})");
    let mut client = Client::start(&service, "", ITEMS, 0);
    assert_eq!(client.changes(), json!([[], [[0, [2]], [1, [10]]]]));
    write(&service, "MATCH (i:Item {value: 5}) SET i.value = 6");
    let update = client.next("update");
    assert_eq!((&update["added"], &update["counts"]["Computed"]), (&json!([[1, [12]]]), &json!(1)));

    assert_eq!(client.edit(&service, json!({"params": {"n": 3}})).status, 204);
    assert_eq!(client.changes(), json!([[[0, [2]]], []]));
    client.edit(&service, json!({"expression": "CREATE ("}));
    assert!(client.next("refused")["error"].as_str().unwrap().contains("CREATE ("));
    client.edit(&service, json!({"expression": DOUBLE}));
    assert_eq!(client.changes(), json!([[[0, [12]]], [[0, [6]]]]));

    assert!(has_watches(&service, 1));
    let path = client.path.clone();
    drop(client);
    until(|| has_watches(&service, 0));
    service.send("PATCH", &path, &[], "{}").assert_error(404, "no watch");
}

#[test]
fn a_client_that_goes_cancels_its_update_and_a_server_that_stops_ends_its_streams() {
    let drain = Duration::from_secs(3600);
    let service = Service::with(|server| server.limits(Limits { drain, ..Limits::default() }));
    let leaver = Client::start(&service, "", SLOW, 1);
    service.until_waiting(1);
    drop(leaver);
    until(|| service.engine.totals().cancelled == 1);

    let mut idle = Client::start(&service, "?typed=true", DOUBLE, 1 << 60);
    assert_eq!(idle.changes()[1], json!([[0, [{"$int": (1i64 << 61).to_string()}]]]));
    let mut busy = Client::start(&service, "", SLOW, 2);
    service.until_waiting(2);
    service.stop();
    assert_eq!((idle.line(), busy.line()), (None, None));
}

#[test]
fn watches_keep_to_the_limits() {
    let service = Service::with(|server| server.limits(Limits { body: 1000, ..Limits::default() }));
    let clients = Vec::from_iter((0..256).map(|n| Client::start(&service, "", DOUBLE, n)));
    service.post("/v1/watch", json!({"expression": DOUBLE})).assert_error(429, "256 streams");
    let set = |name: &str| clients[0].edit(&service, json!({"params": {name: "x".repeat(600)}}));
    assert_eq!((set("a").status, set("a").status), (204, 204));
    set("b").assert_error(413, "1000 bytes");
    assert_eq!(service.get("/v1/watch?expression=1").status, 405);
}
