use std::io::{BufRead, BufReader};

use cypherflow::Engine;
use cypherflow_server::Limits;
use serde_json::{Value, json};

use crate::support::{SLOW, Service};

#[derive(Clone, Debug, Default, PartialEq)]
struct Event {
    name: String,
    id: String,
    data: Value,
}

fn listen(
    service: &Service,
    path: &str,
    last: Option<&str>,
) -> impl Iterator<Item = Event> + use<> {
    let headers = Vec::from_iter(last.map(|last| ("Last-Event-ID", last)));
    let response = service.open("GET", &format!("{path}/events"), &headers, "");
    assert_eq!(response.headers()["content-type"], "text/event-stream");
    let mut lines = BufReader::new(response.into_body().into_reader()).lines();
    std::iter::from_fn(move || {
        let mut event = Event::default();
        loop {
            match lines.next()?.unwrap().split_once(": ") {
                Some(("event", name)) => event.name = name.into(),
                Some(("id", id)) => event.id = id.into(),
                Some(("data", data)) => event.data = serde_json::from_str(data).unwrap(),
                _ if event.data.is_null() => {}
                _ => return Some(event),
            }
        }
    })
}

#[test]
fn live_late_and_reconnecting_clients_get_the_same_events() {
    let folder = tempfile::tempdir().unwrap();
    let start = || Service::on(Engine::builder().data_folder(folder.path()), |server| server);
    let service = start();
    let wide = "UNWIND range(1, $n) + ['a\\n\\ndata: b'] AS i \
                CREATE (:Given {value: i})-[:IN]->(:Double)-[:IN]->(:Slow), (:Slow {of: i})";
    let path = service.accept(wide, 300);
    let mut stream = listen(&service, &path, None);
    let mut live = Vec::from_iter(stream.by_ref().take(2000));
    service.until_waiting(300);
    service.open_gate();
    live.extend(stream);

    let of_first = live.iter().filter(|event| event.data["taskId"] == live[0].data["taskId"]);
    let states = Vec::from_iter(of_first.map(|event| event.data["state"].as_str().unwrap()));
    assert_eq!(states, ["Instantiated", "Eligible", "Fireable", "Computing", "Computed"]);
    assert_eq!(live.len(), 300 * 10 + (5 + 3) + 301 * 2 + 1);
    let end = live.last().unwrap();
    assert_eq!((&*end.name, &end.data["status"]), ("end", &json!("Failed")));

    service.stop();
    let service = start();
    assert_eq!(Vec::from_iter(listen(&service, &path, None)), live);
    assert_eq!(Vec::from_iter(listen(&service, &path, Some(&live[2500].id))), live[2501..]);
    let finished =
        service.send("GET", &format!("{path}/events"), &[("Last-Event-ID", &end.id)], "");
    assert_eq!(finished.status, 204);
}

#[test]
fn a_listener_of_a_resumed_submission_is_told_to_start_again() {
    let folder = tempfile::tempdir().unwrap();
    let limits = Limits { drain: std::time::Duration::ZERO, ..Limits::default() };
    let start =
        || Service::on(Engine::builder().data_folder(folder.path()), |it| it.limits(limits));
    let service = start();
    let path = service.accept(SLOW, 1);
    let stream = listen(&service, &path, None);
    service.until_waiting(1);
    service.stop();
    // It has been neither cancelled nor aborted, and the listener is not told so.
    let before = Vec::from_iter(stream);
    assert!(
        before.iter().all(|it| it.name.is_empty() && it.data["reason"].is_null()),
        "{before:?}"
    );

    let service = start();
    service.open_gate();
    let last = before.last().map_or("1-1", |event| &event.id);
    let after = Vec::from_iter(listen(&service, &path, Some(last)));
    assert_eq!((&*after[0].name, &after[1].data["state"]), ("restart", &json!("Instantiated")));
    assert_eq!(after.last().unwrap().data["status"], "Succeeded");
}

#[test]
fn a_listener_that_reads_nothing_holds_nothing_up() {
    let service = Service::start();
    // Its events are more than the sockets' buffers hold.
    let large = "CREATE (:Given {value: 1})-[:IN]->(s:Slow) \
                 FOREACH (i IN range(1, $n) | CREATE (s)-[:IN]->(:Double))";
    let path = service.accept(large, 30_000);
    let stalled = listen(&service, &path, None);
    service.open_gate();
    assert_eq!(service.get(&format!("{path}?wait=true")).ok()["status"], "Succeeded");
    assert_eq!(stalled.count(), 5 + 5 + 29_999 * 4 + 1);
}
