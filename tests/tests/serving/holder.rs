//! A command that finds its data folder held by a server goes through that server, and no other.

use std::{fs, io, net::TcpListener, os::unix::fs::PermissionsExt};

use cypherflow_tests::{Finished, Sandbox, Served};
use serde_json::{Value, json};

use crate::{count_nodes, probe};

#[track_caller]
fn assert_held_by(probe: &Sandbox, server: &Served) -> Finished {
    let finished = probe.call(&["query", "CREATE (:Note)"]);
    finished.assert_refused(1, &format!("in use by process {} (probe)", server.process.id()));
    finished
}

#[test]
fn it_needs_neither_the_address_nor_the_token_and_ignores_proxies() {
    let probe = probe();
    let server = probe.serve(&["--token", "secret"]);
    let mode = fs::metadata(probe.data_folder().join("server")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);

    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", proxy.local_addr().unwrap());
    for flags in [&[][..], &["--url", &server.http, "--token", "secret"]] {
        let mut command = probe.command(&[&["query", "CREATE (:Note)"], flags].concat());
        command.env_remove("no_proxy").env_remove("NO_PROXY").env("ALL_PROXY", &address);
        assert_eq!(Finished::of(&mut command).status, 0);
    }
    assert_untouched(&proxy);
    server.stop();
    assert_eq!(count_nodes(&probe), 2);
}

#[track_caller]
fn assert_untouched(listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

/// Makes the folder's note of its server name another address, as if that had taken the port.
fn readdress(probe: &Sandbox, url: &str) {
    let path = probe.data_folder().join("server");
    let mut note: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    note["url"] = json!(url);
    fs::write(path, note.to_string()).unwrap();
}

#[test]
fn what_a_killed_server_left_is_not_followed() {
    let probe = probe();
    probe.serve(&["--token", "secret"]).kill();
    let heir = TcpListener::bind("127.0.0.1:0").unwrap();
    readdress(&probe, &format!("http://{}", heir.local_addr().unwrap()));
    assert_eq!(count_nodes(&probe), 0);
    assert_held_by(&probe, &probe.serve(&["--http", "off"]));
    assert_untouched(&heir);
}

#[test]
fn another_server_at_the_address_is_not_used() {
    let (probe, other) = (probe(), probe());
    let (holder, stranger) = (probe.serve(&[]), other.serve(&[]));
    readdress(&probe, &stranger.http);
    assert!(assert_held_by(&probe, &holder).stderr.contains("another has its address"));
    assert_eq!(count_nodes(&other), 0);
}

#[test]
fn a_services_own_command_and_a_second_serve_name_the_server() {
    let probe = probe();
    let server = probe.serve(&[]);
    probe.call(&["converse"]).assert_refused(1, &server.http);
    probe.call(&["converse", "--url", &server.http]).assert_refused(2, &server.http);
    for address in ["0", &server.http["http://".len()..]] {
        probe
            .call(&["serve", "--http", address, "--bolt", "0", "--grpc", "0"])
            .assert_refused(1, &server.http);
    }
}

#[test]
fn flags_outrank_the_variable_and_exclude_each_other() {
    let (probe, host) = (probe(), probe());
    let server = host.serve(&[]);
    for flags in [&["--memory"][..], &["--data", "here"], &["--name", "named"], &[]] {
        let mut command = probe.command(&[&["query", "CREATE (:Note)"], flags].concat());
        assert_eq!(Finished::of(command.env("CYPHERFLOW_URL", &server.http)).status, 0);
    }
    assert_eq!(count_nodes(&host), 1);
    probe.call(&["--memory", "tasks", "--url", &server.http]).assert_refused(2, "together");
    probe.call(&["tasks", "--url", &server.bolt]).assert_refused(2, "such as http://");
    let elsewhere = format!("{}/elsewhere", server.http);
    probe.call(&["tasks", "--url", &elsewhere]).assert_refused(1, "is not a server of");
}
