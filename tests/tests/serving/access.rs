//! Tokens and TLS, from the flags of `serve` to those of a command.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use cypherflow_tests::{Finished, Served};
use serde_json::json;

use crate::{count_nodes, probe, write};

#[test]
fn an_address_beyond_loopback_needs_a_token() {
    // No machine has this address, so a server that tried to bind it would fail with another error.
    for [flag, other, third] in crate::ADDRESS_FLAGS {
        let probe = probe();
        probe
            .call(&["serve", flag, "192.0.2.1:0", other, "off", third, "off"])
            .assert_refused(2, "--token-file");
    }
}

#[test]
fn the_token_comes_from_a_file_a_variable_or_a_flag() {
    let (client, host) = (probe(), probe());
    let mut command = host.command(&["serve"]);
    command.env("CYPHERFLOW_TOKEN", "secret");
    let server = Served::start(command);
    assert_eq!(server.get("/v1/tasks").0, 401);
    assert_eq!(server.post("/commands/1", json!({})).0, 401);

    let create = |flags: &[&str]| {
        client.command(&[&["query", "CREATE (:Note)", "--url", &server.http], flags].concat())
    };
    Finished::of(&mut create(&[])).assert_refused(2, "it needs a token");
    Finished::of(&mut create(&["--token", "guess"])).assert_refused(2, "the token is wrong");
    assert_eq!(count_nodes(&host), 0);

    write(&client, "token", "\u{feff}secret\r\n");
    Finished::of(&mut create(&["--token", "secret"]));
    Finished::of(create(&["--token-file", "token"]).env("CYPHERFLOW_TOKEN", "outranked"));
    Finished::of(create(&[]).env("CYPHERFLOW_TOKEN", "secret"));
    assert_eq!(count_nodes(&host), 3);
}

#[test]
fn an_empty_or_missing_token_starts_no_server() {
    let probe = probe();
    write(&probe, "empty", "\n");
    let serve = |flags: &[&str]| {
        probe.command(&[&["serve", "--http", "0", "--bolt", "0", "--grpc", "0"], flags].concat())
    };
    Finished::of(&mut serve(&["--token-file", "empty"])).assert_refused(2, "does not hold a token");
    Finished::of(&mut serve(&["--token-file", "none"])).assert_refused(2, "cannot read none");
    Finished::of(serve(&[]).env("CYPHERFLOW_TOKEN", "")).assert_refused(2, "CYPHERFLOW_TOKEN");
}

#[test]
fn tls_works_with_the_right_authority_and_through_the_holder() {
    let (client, host) = (probe(), probe());
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".into()]).unwrap());
    write(&host, "cert.pem", own.cert.pem());
    write(&host, "key.pem", own.signing_key.serialize_pem());
    write(&client, "own.pem", own.cert.pem());
    write(&client, "other.pem", other.cert.pem());
    let server =
        host.serve(&["--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token", "secret"]);
    assert!(
        server.http.starts_with("https://") && server.bolt.starts_with("bolt+s://"),
        "{server:?}"
    );

    let named = server.http.replace("127.0.0.1", "localhost");
    let create = |url: &str, flags: &[&str]| {
        client.call(
            &[&["query", "CREATE (:Note)", "--token", "secret", "--url", url], flags].concat(),
        )
    };
    create(&named, &[]).assert_refused(1, "--tls-ca");
    create(&named, &["--tls-ca", "other.pem"]).assert_refused(1, "certificate");
    create(&server.http, &["--tls-ca", "own.pem"]).assert_refused(1, "not valid for name");
    create(&named.replace("https", "http"), &[]).assert_refused(1, "cannot reach");
    assert_eq!(create(&named, &["--tls-ca", "own.pem"]).status, 0);
    assert_eq!(count_nodes(&host), 1);

    let swapped = [
        "serve",
        "--http",
        "0",
        "--bolt",
        "0",
        "--grpc",
        "0",
        "--tls-cert",
        "own.pem",
        "--tls-key",
        "other.pem",
    ];
    client.call(&swapped).assert_refused(2, "other.pem");
}

#[test]
fn allow_host_adds_a_name() {
    let probe = probe();
    let server = probe.serve(&["--allow-host", "flow.example"]);
    for (host, status) in [("flow.example", " 200 "), ("other.example", " 403 ")] {
        let mut stream = TcpStream::connect(&server.http["http://".len()..]).unwrap();
        write!(stream, "GET /commands/1 HTTP/1.0\r\nHost: {host}\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.lines().next().unwrap().contains(status), "{response}");
    }
}
