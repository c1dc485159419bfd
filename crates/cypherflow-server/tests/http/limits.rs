use std::{
    io::{Read, Write},
    net::TcpStream,
};

use cypherflow_server::Limits;
use serde_json::json;

use crate::support::{DOUBLE, SLOW, Service, until};

/// Makes `3 * $n + 3` elements, and waits at the gate.
const WIDE: &str = "CREATE (:Given {value: 1})-[:IN]->(:Slow) \
                    FOREACH (i IN range(1, $n) | CREATE (:Given {value: i})-[:IN]->(:Double))";

fn begin_request(service: &Service, rest: &str) -> TcpStream {
    let mut client = TcpStream::connect(&service.address).unwrap();
    write!(client, "POST /v1/query HTTP/1.1\r\nHost: localhost\r\n{rest}").unwrap();
    client
}

fn status_of(mut client: TcpStream) -> String {
    let mut line = [0; 12];
    client.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into()
}

#[test]
fn a_large_body_is_refused_before_it_has_arrived() {
    let service = Service::with(|server| server.limits(Limits { body: 1000, ..Limits::default() }));
    assert_eq!(status_of(begin_request(&service, "Content-Length: 9000000000\r\n\r\n")), "413");
    let chunks =
        format!("Transfer-Encoding: chunked\r\n\r\n{}", format!("200\r\n{:512}\r\n", "").repeat(2));
    assert_eq!(status_of(begin_request(&service, &chunks)), "413");
    service.send("POST", "/v1/query", &[], &format!("{:1000}", r#"{"query": "RETURN 1"}"#)).ok();
}

#[test]
fn large_bodies_share_a_bounded_room() {
    let limits = Limits { body: 100 * 1024, ..Limits::default() };
    let service = Service::with(|server| server.limits(limits));
    let unfinished = format!("Content-Length: {}\r\n\r\n{}", limits.body, " ".repeat(70_000));
    let clients = Vec::from_iter((0..9).map(|_| begin_request(&service, &unfinished)));
    until(|| service.get("/metrics").text.contains(r#"result="busy""#));
    service.submit(DOUBLE, 1).ok();
    drop(clients);
    let large = r#"{"query": "RETURN 1"}"#.to_owned() + &" ".repeat(70_000);
    until(|| service.send("POST", "/v1/query", &[], &large).status == 200);
}

#[test]
fn too_many_submissions_are_turned_away_and_leave_no_trace() {
    let service = Service::with(|it| it.limits(Limits { submissions: 2, ..Limits::default() }));
    let paths = [1, 2].map(|n| service.accept(SLOW, n));
    let refusal = service.submit(DOUBLE, 3);
    refusal.assert_error(429, "2 running submissions");
    assert_eq!(refusal.headers["retry-after"], "1");
    service.post("/v1/query", json!({"query": "RETURN 1"})).ok();

    service.post(&format!("{}/cancel", paths[0]), json!({})).ok();
    service.submit(DOUBLE, 3).ok();
    assert_eq!(service.engine.history().len(), 3);
}

#[test]
fn graphs_are_limited_alone_and_together() {
    let service = Service::with(|it| it.limits(Limits { graph: 9003, ..Limits::default() }));
    service.submit(WIDE, 3001).assert_error(413, "9003 nodes and relationships");
    service.submit(WIDE, 5_000_000).assert_error(413, "9003 nodes and relationships");

    let path = service.accept(WIDE, 2000);
    service.until_waiting(1);
    service.submit(WIDE, 2000).assert_error(429, "with those that are running");
    service.submit(DOUBLE, 1).ok();
    service.open_gate();
    service.get(&format!("{path}?wait=true")).ok();
    assert_eq!(service.submit(WIDE, 3000).ok()["status"], "Succeeded");
}

#[test]
fn a_refusal_reaches_a_client_that_sends_all_before_it_reads() {
    let service = Service::start();
    let body = vec![b' '; 64 << 20];
    let mut client = begin_request(&service, &format!("Content-Length: {}\r\n\r\n", body.len()));
    client.write_all(&body).unwrap();
    assert_eq!(status_of(client), "413");
}

#[test]
fn a_submission_in_the_background_keeps_the_room_of_its_body() {
    let limits = Limits { body: 100 * 1024, ..Limits::default() };
    let service = Service::with(|server| server.limits(limits));
    let request = json!({"expression": SLOW, "params": {"n": 1}, "wait": false});
    let request = request.to_string() + &" ".repeat(100_000);
    let submit = || service.send("POST", "/v1/submissions", &[], &request);
    (0..8).for_each(|_| assert_eq!(submit().status, 202));
    submit().assert_error(429, "too many large requests");
    service.open_gate();
    until(|| submit().status == 202);
}

#[test]
fn headers_are_limited_however_they_arrive() {
    let service = Service::start();
    for (size, status) in [(60_000, "400"), (66_000, "431"), (1_000_000, "431")] {
        let header = format!("Padding: {}\r\n\r\n", "x".repeat(size));
        assert_eq!(status_of(begin_request(&service, &header)), status, "{size}");
    }
}
