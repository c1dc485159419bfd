//! Files through a server, and getting stored ones out.

use std::fs;

use cypherflow_tests::{Finished, Running, Sandbox};
use serde_json::{Value, json};

use crate::{AT_THE_GATE, probe, write};

/// `docs/a.txt` has 6 bytes, `docs/deep/a.txt` 4, and `a.txt` 3.
fn furnished() -> Sandbox {
    let probe = probe();
    fs::create_dir_all(probe.scratch().join("docs/deep")).unwrap();
    write(&probe, "a.txt", "top");
    write(&probe, "docs/a.txt", "<html>");
    write(&probe, "docs/deep/a.txt", "deep");
    probe
}

fn size_of(path: &str) -> String {
    format!("CREATE (:Root {{value: file('{path}').size}})-[:SQUARED]->(s:Square) RETURN s.value")
}

#[track_caller]
fn assert_says(reply: (u16, Value), text: &str) {
    assert!(reply.1.to_string().contains(text), "{reply:?}");
}

#[test]
fn without_the_flag_a_server_reads_no_file() {
    let probe = furnished();
    assert_eq!(probe.run(&[&size_of("a.txt")]).rows, json!([[9]]));
    let (server, advice) = (probe.serve(&[]), "serve --files DIR");
    assert_says(server.post("/v1/query", json!({"query": "RETURN files('*')"})), advice);
    assert_says(server.post("/v1/submissions", json!({"expression": size_of("a.txt")})), advice);
    probe.run(&[&size_of("a.txt")]).assert_failed(&[advice]);
    probe.call(&["query", "RETURN file('a.txt')"]).assert_refused(1, advice);
    server.stop();
    probe
        .call(&["serve", "--files", "none", "--http", "0", "--bolt", "0", "--grpc", "0"])
        .assert_refused(2, "--files: cannot read");
}

#[test]
fn a_command_means_the_file_that_it_would_without_the_server() {
    let probe = furnished();
    let server = probe.serve(&["--files", "docs"]);
    let (_, over_http) = server.post("/v1/submissions", json!({"expression": size_of("a.txt")}));
    assert_eq!(over_http["rows"], json!([[36]]));
    assert_eq!(probe.run(&[&size_of("docs/a.txt")]).rows, json!([[36]]));
    probe.run(&[&size_of("a.txt")]).assert_failed(&["outside the server's --files folder"]);

    let both = "RETURN file('a.txt').size, [f IN files('../*.txt') | f.size]";
    let mut deep = probe.command(&["query", both, "--format", "json", "--url", &server.http]);
    let deep = deep.current_dir(probe.scratch().join("docs/deep"));
    assert_eq!(Finished::of(deep).rows(), json!([[4, [6]]]));

    // The same path is now another folder, as it would be on another machine.
    fs::rename(probe.scratch().join("docs"), probe.scratch().join("moved")).unwrap();
    fs::create_dir(probe.scratch().join("docs")).unwrap();
    write(&probe, "docs/a.txt", "other");
    probe.run(&[&size_of("docs/a.txt")]).assert_failed(&["does not share this command's files"]);
}

#[test]
fn the_tokens_cannot_be_read() {
    let probe = furnished();
    write(&probe, "token", "s3cret");
    let _server = probe.serve(&["--files", ".", "--token-file", "token"]);
    for path in ["token", ".cypherflow/probe/server"] {
        probe.run(&[&size_of(path)]).assert_failed(&["are private"]);
    }
    assert_eq!(probe.query(&["RETURN files('.cypherflow/**')"]), json!([[[]]]));
}

#[test]
fn a_resumed_submission_keeps_its_folder_and_obeys_the_new_server() {
    let gated = "CREATE (:Root {value: file('a.txt').size})-[:BEFORE]->(g:Gate {file: 'open'})
                 RETURN g.value";
    for (flags, expected) in [(&["--files", "docs"][..], "[[4]]"), (&[], "serve --files DIR")] {
        let probe = furnished();
        let server = probe.serve(&["--files", "docs", "--drain", "0"]);
        let mut command = probe.command(&["run", gated, "--url", &server.http]);
        command.current_dir(probe.scratch().join("docs/deep"));
        let _client = Running::start(command);
        server.process.wait_for(AT_THE_GATE);
        let id = probe.query(&["--graph", "submissions", "MATCH (s:Submission) RETURN s.id"]);
        server.stop();

        write(&probe, "open", "");
        let path = format!("/v1/submissions/{}?wait=true", id[0][0].as_str().unwrap());
        assert_says(probe.serve(flags).get(&path), expected);
    }
}

#[test]
fn a_stored_file_comes_out_as_a_download_or_by_fetch() {
    let probe = furnished();
    let content = Vec::from_iter((0..1_000_000_u32).map(|it| (it % 251) as u8));
    write(&probe, "big", &content);
    let digest = probe.query(&["RETURN file('big').blake3"])[0][0].take();
    let (digest, absent) = (digest.as_str().unwrap(), "0".repeat(64));
    let check_fetch = |name: &str| {
        assert_eq!(probe.call(&["fetch", digest, name]).status, 0);
        assert!(fs::read(probe.scratch().join(name)).unwrap() == content);
        probe.call(&["fetch", &absent, "none"]).assert_refused(1, "is missing");
        probe.call(&["fetch", "../format"]).assert_refused(2, "64 hexadecimal digits");
        assert!(!probe.scratch().join("none").exists());
    };
    check_fetch("local");
    let server = probe.serve(&[]);
    check_fetch("served");

    let agent = ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build());
    let mut response = agent.get(format!("{}/v1/files/{digest}", server.http)).call().unwrap();
    assert_eq!(response.headers()["content-type"], "application/octet-stream");
    assert!(response.headers()["content-disposition"].as_bytes().starts_with(b"attachment"));
    assert!(response.body_mut().read_to_vec().unwrap() == content);
    for name in [&absent, "..%2Fformat", "drafts"] {
        assert_eq!(server.get(&format!("/v1/files/{name}")).0, 404);
    }
    let blob = probe.data_folder().join("blobs").join(digest);
    fs::remove_file(&blob).and_then(|()| fs::write(&blob, "other")).unwrap();
    assert_eq!(server.get(&format!("/v1/files/{digest}")).0, 410);
}

#[test]
fn the_temporary_files_of_a_killed_process_are_removed_by_the_next() {
    let (probe, temporary) = (furnished(), tempfile::tempdir().unwrap());
    let command = |arguments: &[&str]| {
        let mut command = probe.command(arguments);
        command.arg("--memory").env("TMPDIR", temporary.path());
        command
    };
    let folders_after_a_query = || {
        assert_eq!(Finished::of(&mut command(&["query", "RETURN file('a.txt')"])).status, 0);
        fs::read_dir(temporary.path()).unwrap().count()
    };
    let server = cypherflow_tests::Served::start(command(&["serve", "--files", "."]));
    assert_eq!(server.post("/v1/query", json!({"query": "RETURN file('a.txt')"})).0, 200);
    assert_eq!(folders_after_a_query(), 1);
    server.kill();
    assert_eq!(folders_after_a_query(), 0);
}
