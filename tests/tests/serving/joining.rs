//! The flags and commands that join a cluster, against real NATS servers.

use std::fs;

use base64::{Engine as _, engine::general_purpose::URL_SAFE_NO_PAD};
use cypherflow_tests::{Finished, Nats, Running, Sandbox, Signal, wait_until};
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::{AT_THE_GATE, GATED, probe, write};

const SQUARE: &str = "CREATE (:Root {value: 7})-[:SQUARED]->(s:Square) RETURN s.value";
const NEGATED: &str =
    "CREATE (:Root {value: 7})-[:SQUARED]->(:Square)-[:NEGATED]->(n:Negative) RETURN n.value";
const MANIFEST: &str = r#"
    [[task]]
    name = "Negate"
    output = "(n:Negative)"
    computed_when = "n.value IS NOT NULL"
    inputs.source = { path = "(s)-[r:NEGATED]->(n)" }
    compute = "{value: -s.value}"
"#;

fn worker(sandbox: &Sandbox, url: &str, name: &str) -> Running {
    let mut worker = Running::start(sandbox.command(&["worker", "--nats", url, "--member", name]));
    let line = worker.line();
    assert!(
        line.starts_with(&format!("Worker {name} is ready in the cluster cypherflow")),
        "{line}"
    );
    worker
}

#[test]
fn an_engine_schedules_and_shows_what_a_later_worker_offers() {
    let (nats, host, other) = (Nats::single(), probe(), probe());
    let server = host.serve(&["--nats", &nats.url(), "--member", "front", "--worker-wait", "1s"]);
    assert!(host.scratch().join(".cypherflow/probe@cypherflow").is_dir());
    assert!(!host.data_folder().exists());
    // It goes through the server, which holds the folder.
    let run = |text| host.run(&["--nats", &nats.url(), text]);
    run(SQUARE).assert_failed(&["Square", "worker"]);

    write(&other, "cypherflow.toml", MANIFEST);
    let back = worker(&other, &nats.url(), "back");
    let answer = run(NEGATED);
    assert_eq!((&answer.rows, answer.ran()), (&json!([[-49]]), (2, 0)));
    assert!(!other.scratch().join(".cypherflow").exists());

    let negate = || {
        let tasks = server.get("/v1/cluster").1["tasks"].take();
        tasks.as_array().unwrap().iter().find(|it| it["name"] == "Negate").cloned()
    };
    let members = || {
        let members = server.get("/v1/cluster").1["members"].take();
        Value::from_iter(
            members.as_array().unwrap().iter().map(|it| json!([it["name"], it["isEngine"]])),
        )
    };
    wait_until("both are shown", || members() == json!([["back", false], ["front", true]]));
    wait_until("its worker is shown", || negate().unwrap()["workers"] == json!(["back"]));

    write(&other, "cypherflow.toml", format!("{MANIFEST}\n# edited"));
    back.wait_for("taking no work: cypherflow.toml has changed");
    back.signal(Signal::TERM);
    assert_eq!(back.finish().status, 0);
    wait_until("it has gone", || members() == json!([["front", true]]));
    assert_eq!(run(NEGATED).ran(), (0, 2));

    let withdraw = |task| other.call(&["withdraw", task, "--nats", &nats.url()]);
    withdraw("Negative").assert_refused(2, "announced: Gate, Gather, Negate");
    assert_eq!(withdraw("Negate").status, 0);
    wait_until("it is withdrawn", || negate().is_none());
}

#[test]
fn a_signal_lets_a_worker_finish_its_calls() {
    let (nats, sandbox) = (Nats::single(), probe());
    let worker = worker(&sandbox, &nats.url(), "only");
    let run = ["run", GATED, "--format", "json", "--memory", "--nats", &nats.url()];
    let client = Running::start(sandbox.command(&run));
    worker.wait_for(AT_THE_GATE);
    worker.signal(Signal::TERM);
    worker.wait_for("Stopping");
    write(&sandbox, "open", "");
    assert_eq!(client.finish().answer().rows, json!([[49]]));
    let finished = worker.finish();
    assert!(finished.status == 0 && !finished.stderr.contains("Not waiting"), "{finished:?}");
}

#[test]
fn flags_that_do_not_fit_are_refused() {
    let (nats, sandbox) = (Nats::single(), probe());
    let url = nats.url();
    let tasks = |flags: &[&str]| sandbox.call(&[&["tasks"], flags].concat());
    sandbox.call(&["worker"]).assert_refused(2, "needs --nats");
    tasks(&["--work"]).assert_refused(2, "--work needs --nats");
    tasks(&["--nats", &url, "--url", "127.0.0.1:1"]).assert_refused(2, "--nats and --url");
    tasks(&["--nats", &url, "--cluster", "../up"]).assert_refused(2, "a cluster's name");
    tasks(&["--nats", &url, "--lease", "1ms"]).assert_refused(2, "a lease is between");
    tasks(&["--nats", &url, "--nats-key", "key.pem"]).assert_refused(2, "go together");
    tasks(&["--nats", &url, "--nats-ca", "none.pem"]).assert_refused(2, "cannot read none.pem");

    let alone = sandbox.serve(&["--data", "held"]);
    assert_eq!(alone.get("/v1/cluster").0, 404);
    let through = sandbox.call(&["run", SQUARE, "--data", "held", "--nats", &url]);
    through.assert_refused(2, "not in the cluster `cypherflow`");
}

/// Computes in a cluster, with all tracing on. No secret, as all of them here, says `sesame`.
fn enter(sandbox: &Sandbox, flags: &[&str], variables: &[(&str, &str)]) -> Finished {
    let run = ["run", SQUARE, "--format", "json", "--memory", "--work"];
    let mut command = sandbox.command(&[&run, flags].concat());
    let finished = Finished::of(command.envs(variables.iter().copied()).env("RUST_LOG", "trace"));
    assert!(!finished.stderr.contains("sesame"), "{finished:?}");
    finished
}

#[track_caller]
fn assert_admitted(finished: Finished) {
    assert_eq!(finished.answer().rows, json!([[49]]));
}

#[test]
fn passwords_and_tokens_come_from_the_address_or_the_environment() {
    let sandbox = probe();
    let nats = Nats::with_settings(1, r#"authorization { user: ada, password: "sesame/@, 1" }"#);
    let as_user = |login: &str| nats.url().replace("//", &format!("//{login}@"));
    assert_admitted(enter(&sandbox, &["--nats", &as_user("ada:sesame%2F%40%2C%201")], &[]));
    let login = [("CYPHERFLOW_NATS_USER", "ada"), ("CYPHERFLOW_NATS_PASSWORD", "sesame/@, 1")];
    assert_admitted(enter(&sandbox, &["--nats", &nats.url()], &login));
    enter(&sandbox, &["--nats", &as_user("ada:sesame")], &[]).assert_refused(1, "authorization");
    enter(&sandbox, &["--nats", &as_user("ada:sesame/1")], &[]).assert_refused(2, "percent-encode");

    let nats = Nats::with_settings(1, "authorization { token: sesame }");
    let url = nats.url().replace("//", "//sesame@");
    assert_admitted(enter(&sandbox, &[], &[("CYPHERFLOW_NATS", &url)]));
    let flags = ["--nats", &nats.url()];
    assert_admitted(enter(&sandbox, &flags, &[("CYPHERFLOW_NATS_TOKEN", "sesame")]));
    enter(&sandbox, &flags, &[]).assert_refused(1, "authorization");
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut nats: Value) -> String {
    nats["version"] = 2.into();
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "nats": nats});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let signed = parts.map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_credentials_file_admits_its_user() {
    let (sandbox, operator) = (probe(), KeyPair::new_operator());
    let [system, account, stranger] = [(); 3].map(|()| KeyPair::new_account());
    let limits = json!({
        "subs": -1, "conn": -1, "data": -1, "payload": -1, "imports": -1, "exports": -1,
        "disk_storage": -1, "mem_storage": -1, "streams": -1, "consumer": -1,
    });
    let settings = format!(
        "operator: {}\nsystem_account: {system}\nresolver: MEMORY\n\
         resolver_preload {{ {system}: {}, {}: {} }}",
        jwt(&operator, &operator, json!({"type": "operator"})),
        jwt(&operator, &system, json!({"type": "account"})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "limits": limits})),
        system = system.public_key(),
    );
    let nats = Nats::with_settings(1, &settings);
    let as_user_of = |account: &KeyPair| {
        let user = KeyPair::new_user();
        let claims = json!({"type": "user", "subs": -1, "data": -1, "payload": -1});
        let (jwt, seed) = (jwt(account, &user, claims), user.seed().unwrap());
        let block =
            |name, text| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n");
        write(
            &sandbox,
            "user.creds",
            block("NATS USER JWT", &jwt) + &block("USER NKEY SEED", &seed),
        );
        let finished = enter(&sandbox, &["--nats", &nats.url(), "--nats-creds", "user.creds"], &[]);
        assert!(!finished.stderr.contains(&seed));
        finished
    };
    assert_admitted(as_user_of(&account));
    as_user_of(&stranger).assert_refused(1, "authorization");
}

#[test]
fn tls_needs_the_right_authority_and_certificate() {
    let sandbox = probe();
    for name in ["server", "client", "other"] {
        let pair = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        write(&sandbox, &format!("{name}.pem"), pair.cert.pem());
        write(&sandbox, &format!("{name}.key"), pair.signing_key.serialize_pem());
    }
    let [cert, key, ca] = ["server.pem", "server.key", "client.pem"]
        .map(|file| fs::canonicalize(sandbox.scratch().join(file)).unwrap());
    let tls =
        format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true }}");
    let (nats, plain) = (Nats::with_settings(1, &tls), Nats::single());
    let show = |nats: &Nats, ca: &str, own: &str| {
        let (ca, cert, key) = (format!("{ca}.pem"), format!("{own}.pem"), format!("{own}.key"));
        let flags =
            ["--nats", &nats.url(), "--nats-ca", &ca, "--nats-cert", &cert, "--nats-key", &key];
        enter(&sandbox, &flags, &[])
    };
    assert_admitted(show(&nats, "server", "client"));
    show(&nats, "other", "client").assert_refused(1, "certificate");
    show(&nats, "server", "other").assert_refused(1, "cannot connect to NATS");
    show(&plain, "server", "client").assert_refused(1, "cannot connect to NATS");
}
