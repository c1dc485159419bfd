use cypherflow::Engine;
use cypherflow_server::{ServeError, Server};

use crate::support::Service;

const WRITE: &str = r#"{"query": "CREATE (:Intruder)"}"#;

fn intruders(service: &Service) -> i64 {
    service.engine.query_blocking("MATCH (n:Intruder) RETURN count(n)").unwrap().value().unwrap()
}

#[test]
fn a_page_from_elsewhere_cannot_use_a_local_server() {
    let service = Service::with(|server| server.allow_host("flow.example"));
    let refused: [&[_]; 8] = [
        &[("Host", "rebound.example:4000")],
        &[("Host", "localhost.rebound.example"), ("Origin", "http://localhost.rebound.example")],
        &[("Host", "127.0.0.1.rebound.example")],
        &[("Origin", "https://elsewhere.example")],
        &[("Origin", "null")],
        &[("Host", "localhost:4000"), ("Origin", "http://localhost:8080")],
        &[("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", "document")],
        &[("Sec-Fetch-Site", "same-site")],
    ];
    for headers in refused {
        service.send("POST", "/v1/query", headers, WRITE).assert_error(403, "this server");
    }
    let script = [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", "script")];
    assert_eq!(service.send("GET", "/v1/tasks", &script, "").status, 403);
    assert_eq!(intruders(&service), 0);

    let allowed: [&[_]; 5] = [
        &[],
        &[("Host", "LocalHost:4000"), ("Origin", "http://localhost:4000")],
        &[("Host", "[::1]:4000"), ("Sec-Fetch-Site", "same-origin")],
        &[("Host", "flow.example")],
        &[("Origin", "https://flow.example")],
    ];
    for headers in allowed {
        service.send("POST", "/v1/query", headers, WRITE).ok();
    }
    assert_eq!(intruders(&service), 5);
    let link = [("Sec-Fetch-Site", "cross-site"), ("Sec-Fetch-Dest", "document")];
    service.send("GET", "/v1/tasks", &link, "").ok();
}

#[test]
fn a_token_guards_everything_but_the_health_check() {
    let service = Service::with(|server| server.token("s3:cret"));
    for path in ["/", "/metrics", "/openapi.json", "/v1/tasks", "/v1/submissions", "/nothing"] {
        service.get(path).assert_error(401, "token");
    }
    assert_eq!(service.get("/healthz").status, 200);
    let write =
        |credentials| service.send("POST", "/v1/query", &[("Authorization", credentials)], WRITE);
    for wrong in
        ["Bearer s3:cre", "Bearer s3:cret2", "Bearer", "s3:cret", "Basic czM6Y3JldA==", "Basic !"]
    {
        write(wrong).assert_error(401, "token");
    }
    assert_eq!(intruders(&service), 0);
    // The last is `anyone:s3:cret`.
    for right in ["Bearer s3:cret", "bearer s3:cret", "Basic YW55b25lOnMzOmNyZXQ="] {
        write(right).ok();
    }
    let foreign = [("Authorization", "Bearer s3:cret"), ("Origin", "https://elsewhere.example")];
    service.send("POST", "/v1/query", &foreign, WRITE).assert_error(403, "origin");
}

#[tokio::test]
async fn an_open_address_needs_a_real_token() {
    let server = || Server::new("test", Engine::builder().build().unwrap());
    for address in ["0.0.0.0:0", "[::]:0"] {
        let refusal = server().http(address.parse().unwrap()).bind().await.unwrap_err();
        assert!(matches!(refusal, ServeError::NeedsToken(_)), "{refusal}");
    }
    assert!(matches!(server().token("").bind().await, Err(ServeError::BadToken)));
}
