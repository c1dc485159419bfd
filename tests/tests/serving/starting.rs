//! Addresses, and what is printed when a server is ready or cannot be.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::{count_nodes, probe};

#[test]
fn it_prints_where_it_listens_and_nothing_else() {
    let probe = probe();
    for address in ["0", ":0", "localhost:0", "127.0.0.1:0"] {
        let server = probe.serve(&["--http", address, "--bolt", address, "--grpc", address]);
        assert!(server.http.starts_with("http://127.0.0.1:"), "{server:?}");
        assert_eq!(server.post("/v1/query", json!({"query": "RETURN 1"})).1["rows"], json!([[1]]));
        TcpStream::connect(server.bolt.strip_prefix("bolt://").unwrap()).unwrap();
        TcpStream::connect(server.grpc.strip_prefix("grpc://").unwrap()).unwrap();
        assert_eq!(server.stop().stdout, "");
    }
    for flag in ["--http", "--bolt", "--grpc"] {
        assert_eq!(probe.serve(&[flag, "off"]).stop().stdout, "");
    }
}

#[test]
fn a_wrong_address_is_refused() {
    let probe = probe();
    probe
        .call(&["serve", "--http", "off", "--bolt", "off", "--grpc", "off"])
        .assert_refused(2, "off");
    for address in ["", "70000", "127.0.0.1", "http://localhost:0"] {
        probe
            .call(&["serve", "--bolt", "off", "--grpc", "off", "--http", address])
            .assert_refused(2, "--http");
    }
}

#[test]
fn a_port_in_use_names_its_flag() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    for [flag, other, third] in crate::ADDRESS_FLAGS {
        let finished = probe().call(&["serve", flag, &address, other, "0", third, "0"]);
        finished.assert_refused(1, &format!("{address} is in use; choose another with {flag}"));
    }
}

#[test]
fn two_services_run_side_by_side() {
    let probe = probe();
    let (first, second) = (probe.serve(&[]), probe.serve(&["--name", "other"]));
    probe.query(&["--name", "other", "CREATE (:Note)"]);
    assert_eq!(count_nodes(&probe), 0);
    for (server, name, count) in [(&first, "probe", 0), (&second, "other", 1)] {
        assert_eq!(server.get("/v1/tasks").1["service"], name);
        let counted = probe.query(&["--url", &server.http, "MATCH (n) RETURN count(n)"]);
        assert_eq!(counted, json!([[count]]));
    }
}

#[test]
fn limits_are_flags() {
    let probe = probe();
    let server = probe.serve(&["--max-body", "2k", "--max-import", "1KiB", "--max-graph", "10"]);
    let long = format!("RETURN '{}'", "x".repeat(3000));
    assert_eq!(server.post("/v1/query", json!({"query": long})).0, 413);
    probe.call(&["query", &long]).assert_refused(2, "--max-body");
    let large = "UNWIND range(1, 9) AS i CREATE (:Root {value: i})-[:SQUARED]->(:Square)";
    probe.call(&["run", large]).assert_refused(2, "more than 10 nodes");

    let rows = "{}\n".repeat(400);
    crate::write(&probe, "rows.jsonl", &rows);
    probe.call(&["import", "rows.jsonl"]).assert_refused(2, "--max-import");
    probe
        .call_with_input(&["import", "-", "--as", "jsonl"], &rows)
        .assert_refused(2, "--max-import");
    assert_eq!(count_nodes(&probe), 0);
}

#[test]
fn a_busy_server_refuses_a_command_until_it_has_room() {
    let probe = probe();
    let server = probe.serve(&["--max-submissions", "1"]);
    let first = crate::run_gated(&probe, &server);
    probe.call(&["run", crate::GATED]).assert_refused(1, "the limit of 1 running");
    crate::write(&probe, "open", "");
    assert_eq!(first.finish().answer().ran(), (2, 0));
    assert_eq!(probe.run(&[crate::GATED]).ran(), (0, 2));
}

#[test]
fn what_is_wrong_with_its_flags_is_found_before_the_data_folder_is_opened() {
    let (probe, taken) = (probe(), TcpListener::bind("127.0.0.1:0").unwrap());
    let taken = taken.local_addr().unwrap().to_string();
    for (address, status, part) in [(&*taken, 1, "is in use"), ("0.0.0.0:0", 2, "--token-file")] {
        let flags =
            ["serve", "--data", "unopened", "--bolt", "off", "--grpc", "off", "--http", address];
        probe.call(&flags).assert_refused(status, part);
        assert!(!probe.scratch().join("unopened").exists());
    }
}

#[test]
fn commands_share_the_room_for_large_bodies() {
    let probe = probe();
    let server = probe.serve(&["--max-body", "100KiB"]);
    let padding = " ".repeat(100_000);
    for _ in 0..8 {
        let request = json!({"expression": crate::GATED.to_owned() + &padding, "wait": false});
        assert_eq!(server.post("/v1/submissions", request).0, 202);
    }
    probe.call(&["query", &format!("RETURN 1{padding}")]).assert_refused(1, "large requests");
    assert_eq!(probe.query(&["RETURN 1"]), json!([[1]]));
}

#[test]
fn connections_are_not_held_to_a_low_limit_on_open_files() {
    let probe = probe();
    let mut command = probe.shell("ulimit -S -n 64; exec probe serve \"$@\"");
    command.arg("sh");
    let server = cypherflow_tests::Served::start(command);
    let connect = |_| std::net::TcpStream::connect(&server.http["http://".len()..]).unwrap();
    let _idle = Vec::from_iter((0..100).map(connect));
    assert_eq!(server.post("/v1/gc", serde_json::json!({})).0, 200);
}
