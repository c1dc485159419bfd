use std::{io::Write, net::TcpStream, sync::atomic::Ordering::SeqCst, thread, time::Duration};

use cypherflow::{Engine, Retention};
use cypherflow_server::Limits;
use serde_json::{Value, json};

use crate::support::{DOUBLE, SLOW, Service, until};

#[test]
fn a_submission_is_computed_and_then_cached() {
    let service = Service::start();
    for (computed, cached) in [(1, 0), (0, 1)] {
        let mut answer = service.submit(DOUBLE, 21).ok();
        let id = answer["id"].take();
        let counts =
            json!({"Computed": computed, "Cached": cached, "Aborted": 0, "NotEligible": 0});
        let expected = json!({"id": null, "status": "Succeeded", "columns": ["value"],
            "rows": [[42]], "counts": counts, "errors": []});
        assert_eq!(answer, expected);

        let later = service.get(&format!("/v1/submissions/{}", id.as_str().unwrap())).ok();
        assert_eq!([&later["rows"], &later["expression"]], [&json!([[42]]), &json!(DOUBLE)]);
    }
    assert_eq!(service.doubled.load(SeqCst), 1);
}

#[test]
fn a_failure_is_an_outcome_and_bad_input_is_not() {
    let service = Service::start();
    let failed = service.submit(DOUBLE, "two").ok();
    assert_eq!([&failed["status"], &failed["rows"]], [&json!("Failed"), &json!([[null]])]);
    let path = format!("/v1/submissions/{}/tasks", failed["id"].as_str().unwrap());
    let tasks = service.get(&format!("{path}?state=aborted,Computed")).ok();
    assert!(tasks["tasks"][0]["reason"].as_str().unwrap().contains("`a.value`"), "{tasks}");
    assert_eq!(service.get(&format!("{path}?state=Cached")).ok()["total"], 0);
    service.get(&format!("{path}?state=Lost")).assert_error(400, "`Lost`");

    let cases = [
        (r#"{"expression": "RETURN"}"#, "line 1"),
        (r#"{"expression": "RETURN $n"}"#, "$n"),
        (r#"{"expression": "CREATE (d:Double {of: $n}) RETURN d", "wait": false}"#, "$n"),
        (r#"{"expression": "1", "parser": "lisp"}"#, "no parser `lisp`"),
        (r#"{"expresion": "1"}"#, "`expresion`"),
        (r#"{"expression": "RETURN 1", "params": [1]}"#, "expected an object"),
        (r#"{"expression": "RETURN $n", "params": {"n": 99999999999999999999}}"#, "64 bits"),
        ("{", "line 1 column 1"),
    ];
    for (body, cause) in &cases {
        let reply = service.send("POST", "/v1/submissions", &[], body);
        if reply.status == 202 {
            // On a machine too busy to build its graph at once, it fails later.
            let path = format!("{}?wait=true", reply.headers["location"].to_str().unwrap());
            assert!(service.get(&path).ok()["errors"][0].as_str().unwrap().contains(cause));
        } else {
            reply.assert_error(400, cause);
        }
    }
    let with_bom = "\u{feff}{\"expression\": \"RETURN 1\"}\r\n";
    assert_eq!(service.send("POST", "/v1/submissions", &[], with_bom).ok()["rows"], json!([[1]]));
    service.get("/v1/submissions/0123").assert_error(404, "no submission");
    service.get("/v1/submissions/last").assert_error(404, "`last`");
    service.get("/v2").assert_error(404, "/openapi.json");
    service.get("/v1/query").assert_error(405, "GET");
}

#[test]
fn an_accepted_submission_can_be_watched_cancelled_or_waited_for() {
    let service = Service::start();
    let (first, second) = (service.accept(SLOW, 1), service.accept(SLOW, 2));
    service.until_waiting(2);
    let running = service.get(&first).ok();
    assert_eq!([&running["status"], &running["tasks"]], [&json!("Running"), &json!(2)]);
    assert_eq!([running.get("rows"), running.get("finishedAt")], [None, None]);
    let tasks = service.get(&format!("{first}/tasks?name=Slow")).ok();
    assert_eq!(tasks["tasks"][0]["state"], "Computing");

    assert_eq!(service.post(&format!("{first}/cancel"), Value::Null).ok()["status"], "Cancelled");
    service.open_gate();
    assert_eq!(service.get(&format!("{second}?wait=true")).ok()["rows"], json!([[4]]));
    assert_eq!(service.post(&format!("{second}/cancel"), Value::Null).ok()["status"], "Succeeded");
}

#[test]
fn a_client_that_leaves_cancels_what_it_waited_for() {
    let service = Service::start();
    let body = json!({"expression": SLOW, "params": {"n": 1}}).to_string();
    let mut client = TcpStream::connect(&service.address).unwrap();
    let head = "POST /v1/submissions HTTP/1.1\r\nHost: localhost\r\nContent-Length";
    write!(client, "{head}: {}\r\n\r\n{body}", body.len()).unwrap();
    service.until_waiting(1);
    drop(client);
    until(|| service.engine.totals().cancelled == 1);
}

#[test]
fn the_history_is_paged_and_other_traffic_does_not_push_out_what_was_accepted() {
    let retention = Retention { submissions: 4, ..Retention::default() };
    let service = Service::on(Engine::builder().retention(retention), |server| server);
    let large = "UNWIND range(1, $n) AS i RETURN i";
    let accepted = service.accept(large, 20_000);
    let awaited = Vec::from_iter((0..9).map(|_| service.submit(large, 20_000).ok()["id"].take()));
    assert_eq!(service.get(&format!("{accepted}?wait=true")).ok()["rows"][19_999], json!([20_000]));

    let (mut listed, mut path) = (Vec::new(), "/v1/submissions?limit=2".to_owned());
    loop {
        let page = service.get(&path).ok();
        listed.extend(page["submissions"].as_array().unwrap().iter().map(|it| it["id"].clone()));
        let Some(next) = page["next"].as_str() else { break };
        path = format!("/v1/submissions?limit=2&before={next}");
    }
    assert!(accepted.ends_with(listed.pop().unwrap().as_str().unwrap()));
    assert_eq!(listed, Vec::from_iter(awaited.into_iter().rev().take(4)));
    // Rows that were too large to keep are absent, and not empty.
    let kept = service.get(&format!("/v1/submissions/{}", listed[0].as_str().unwrap())).ok();
    assert_eq!((&kept["status"], kept.get("rows")), (&json!("Succeeded"), None));
}

#[test]
fn stopping_lets_running_submissions_finish() {
    let service =
        Service::with(|it| it.limits(Limits { drain: Duration::MAX, ..Limits::default() }));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| service.submit(SLOW, 4));
        service.until_waiting(1);
        service.begin_to_stop();
        until(|| TcpStream::connect(&service.address).is_err());
        service.open_gate();
        assert_eq!(waiter.join().unwrap().ok()["rows"], json!([[8]]));
    });
    service.stop();
}

#[test]
fn what_outlasts_the_drain_resumes_under_its_id_from_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    let limits = Limits { drain: Duration::ZERO, ..Limits::default() };
    let start =
        || Service::on(Engine::builder().data_folder(folder.path()), |it| it.limits(limits));
    let service = start();
    let path = service.accept(SLOW, 1);
    service.until_waiting(1);
    service.stop();
    // More stops than a submission may crash the process.
    for _ in 0..6 {
        let service = start();
        service.until_waiting(1);
        service.stop();
    }

    let service = start();
    service.open_gate();
    let resumed = service.get(&format!("{path}?wait=true")).ok();
    assert_eq!([&resumed["rows"], &resumed["counts"]["Cached"]], [&json!([[2]]), &json!(1)]);
    assert_eq!(service.doubled.load(SeqCst), 0);
    service.stop();

    let service = start();
    assert_eq!(service.get(&path).ok(), resumed);
    assert_eq!(service.engine.totals().running, 0);
}
