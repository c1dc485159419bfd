//! `gc` under `kill -9`, and upkeep through a server.

use std::{fs, process::Stdio, thread, time::Instant};

use cypherflow_tests::{Sandbox, wait_until};
use serde_json::{Value, json};

use crate::{FILES, probe, square};

const SQUARES: &str = "UNWIND range(1, 2000) AS n
    CREATE (:Root {value: n, padding: 1000})-[:SQUARED]->(s:Square) RETURN sum(s.value)";

fn json_of(probe: &Sandbox, arguments: &[&str]) -> Value {
    probe.call(&[arguments, &["--format", "json"]].concat()).json()
}

#[test]
fn a_kill_at_any_moment_of_gc_leaves_the_folder_as_before_or_as_after() {
    let probe = probe();
    probe.run(&[SQUARES]);
    probe.query(&["CREATE (:City {name: 'Oslo'})"]);
    let odd = "MATCH (r:Root)-->(s) WHERE r.value % 2 = 1 RETURN s";
    assert_eq!(
        json_of(&probe, &["forget", "--match", odd])["rows"].as_array().unwrap().len(),
        1000
    );
    let files =
        FILES.map(|name| probe.data_folder().join(name)).map(|it| (fs::read(&it).unwrap(), it));
    let (gc, successor) =
        (["gc", "--keep-history", "0"], probe.data_folder().join("store.redb.next"));

    // The first round is not killed, and shows how long the new file takes.
    let (mut whole, mut interrupted) = (None, 0);
    for round in 0..7 {
        files.iter().for_each(|(bytes, path)| fs::write(path, bytes).unwrap());
        let mut child =
            probe.command(&gc).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while !successor.exists() && child.try_wait().unwrap().is_none() {
            thread::yield_now();
        }
        let began = Instant::now();
        if let Some(whole) = whole {
            thread::sleep(whole * (round - 1) / 4);
            child.kill().unwrap();
        }
        child.wait().unwrap();
        whole.get_or_insert(began.elapsed());
        interrupted += usize::from(successor.exists());

        let left = &json_of(&probe, &["gc", "--dry-run"])["before"];
        let left =
            [&left["derivations"], &left["submissions"]].map(|count| count.as_u64().unwrap());
        assert!([[2000, 1], [2000, 0], [1000, 0]].contains(&left), "{left:?}");
        assert!(!successor.exists());
        assert_eq!(probe.query(&["MATCH (c:City) RETURN c.name"]), json!([["Oslo"]]));
        assert_eq!(probe.run(&[SQUARES]).ran(), (1000, 1000));
    }
    assert!(interrupted > 0);
}

#[test]
fn a_server_forgets_collects_and_is_backed_up() {
    let (probe, two) = (probe(), square("value: 2"));
    let server = probe.serve(&[]);
    probe.run(&[SQUARES]);
    probe.run(&[&two]);

    let which = json!({"task": "Square", "match": {"query": "MATCH (s {value: $v}) RETURN s", "params": {"v": 9}}});
    let (status, forgotten) = server.post("/v1/forget", which);
    assert_eq!(
        (status, &forgotten["count"], &forgotten["rows"][0][1]),
        (200, &json!(1), &json!("Square"))
    );
    for bad in [
        json!({}),
        json!({"keys": ["x"]}),
        json!({"task": "Square", "keys": []}),
        json!({"task": "Sq"}),
    ] {
        assert_eq!(server.post("/v1/forget", bad).0, 400);
    }
    assert_eq!(server.post("/v1/gc", json!({"preview": true})).1["revoked"], 1);
    assert_eq!(json_of(&probe, &["gc"])["after"]["derivations"], 2000);

    probe.call(&["backup", "all.backup"]);
    probe.call(&["restore", "all.backup"]).assert_refused(2, "is not empty");
    probe.call(&["restore", "--data", "copy", "all.backup"]);
    assert!(!probe.scratch().join("copy/server").exists());
    assert_eq!(probe.run(&["--data", "copy", SQUARES]).ran(), (1, 1999));

    // What has been answered is on disk.
    json_of(
        &probe,
        &["forget", "--match", "MATCH (s:Square {value: 4}) WHERE s.padding IS NULL RETURN s"],
    );
    server.kill();
    assert_eq!(probe.run(&[&two]).ran(), (1, 0));
}

#[test]
fn a_server_keeps_its_budget() {
    let probe = probe();
    let _server = probe.serve(&["--budget", "1MB"]);
    probe.run(&[SQUARES]);
    let left = || json_of(&probe, &["gc", "--dry-run"])["before"]["derivations"].as_u64().unwrap();
    wait_until("the budget is met", || (300..1000).contains(&left()));
}
