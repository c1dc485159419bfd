use cypherflow::Engine;
use cypherflow_server::{ServeError, Server};
use serde_json::json;

use crate::support::{Reply, Service};

const JSON: (&str, &str) = ("Content-Type", "application/json");

fn header<'r>(reply: &'r Reply, name: &str) -> &'r str {
    reply.headers[name].to_str().unwrap()
}

#[test]
fn the_verbs_create_replace_and_delete() {
    let service = Service::start();
    let send = |method, body| service.send(method, "/test/order/last", &[], body);
    send("GET", "").assert_error(404, "no key `last`");
    assert_eq!(send("POST", "3454").status, 201);
    send("POST", "1").assert_error(409, "exists");
    assert_eq!(send("PUT", "3455").status, 200);
    let read = send("GET", "");
    assert_eq!((&*read.text, header(&read, "content-type")), ("3455", "text/plain; charset=utf-8"));
    let metrics = service.get("/metrics").text;
    assert!(metrics.contains("cypherflow_bucket_facts 1\n") && metrics.contains("bucket_write"));
    assert_eq!(send("DELETE", "").text, "3455");
    send("DELETE", "").assert_error(404, "no key");
    assert_eq!(send("PUT", "").status, 201);
    send("PATCH", "").assert_error(405, "PATCH");
}

#[test]
fn conditions_follow_the_etag_which_follows_cypher() {
    let service = Service::start();
    let send = |method, name, tag: &str| {
        service.send(method, "/test/b/k", &[JSON, (name, tag)], r#"{"n": 1}"#)
    };
    send("PUT", "If-Match", "*").assert_error(412, "version");
    let created = send("PUT", "If-None-Match", "*");
    let tag = header(&created, "etag");
    send("PUT", "If-None-Match", "*").assert_error(412, "version");
    assert_eq!(send("GET", "If-None-Match", &format!("\"other\", W/{tag}")).status, 304);
    send("PUT", "If-Match", &format!("W/{tag}")).assert_error(412, "version");

    service.post("/v1/query", json!({"query": "MATCH (k:b) SET k.n = 2"})).ok();
    for method in ["GET", "PUT", "DELETE"] {
        send(method, "If-Match", tag).assert_error(412, "version");
    }
    let read = send("GET", "If-None-Match", tag);
    assert_eq!(read.text, r#"{"n": 2}"#);
    assert_eq!(send("DELETE", "If-Match", header(&read, "etag")).status, 200);
}

#[test]
fn keys_are_any_text_and_are_listed_in_pages() {
    let service = Service::start();
    for path in ["b/a%2Fb", "b/a/c", "b/a+%C3%A9%20%25", "b?key=", "b?key=..", "b/z"] {
        assert_eq!(service.send("PUT", &format!("/test/{path}"), &[], path).status, 201, "{path}");
    }
    assert_eq!(service.get("/test/b/a/b").text, "b/a%2Fb");
    let all = json!({"keys": ["", "..", "a+é %", "a/b", "a/c", "z"], "next": null});
    assert_eq!(service.get("/test/b/").ok(), all);
    let page = |query| service.get(&format!("/test/b?prefix=a/&limit=1{query}")).ok();
    assert_eq!(page(""), json!({"keys": ["a/b"], "next": "a/b"}));
    assert_eq!(page("&after=a/b"), json!({"keys": ["a/c"], "next": null}));
    assert_eq!(service.get("/test/unheard-of").ok(), json!({"keys": [], "next": null}));
}

#[test]
fn references_are_declared_listed_and_traversed() {
    let service = Service::start();
    let references = json!({"items[].stock": "stock"});
    service.send("PUT", "/test/order", &[], &json!({"references": references}).to_string()).ok();
    service.send("PUT", "/test/order/1", &[], r#"{"items": [{"stock": "a", "quantity": 2}]}"#);
    service.send("PUT", "/test/stock/a", &[], "keyboard");
    let query = json!({"query": "MATCH (:order)-[r:STOCK]->(s) RETURN r.quantity, s.value"});
    assert_eq!(service.post("/v1/query", query).ok()["rows"], json!([[2, "keyboard"]]));
    let order = json!({"name": "order", "count": 1, "references": references});
    let stock = json!({"name": "stock", "count": 1, "references": {}});
    assert_eq!(service.get("/test").ok(), json!({"buckets": [order, stock]}));
}

#[test]
fn a_ttl_counts_from_the_engines_clock() {
    let service = Service::on(Engine::builder().clock(|| std::time::UNIX_EPOCH), |server| server);
    for (ttl, time) in [("90", "90000"), ("0.5", "500"), ("250ms", "250"), ("2h", "7200000")] {
        service.send("PUT", &format!("/test/b/k?ttl={ttl}"), &[], "x");
        assert_eq!(header(&service.get("/test/b/k"), "expires-at"), time);
    }
}

#[test]
fn a_stored_page_is_not_served_as_one() {
    let service = Service::start();
    for content_type in ["text/html", "image/svg+xml", "text/plain, text/html"] {
        service.send("PUT", "/test/b/k", &[("Content-Type", content_type)], "<p>Hello</p>");
        let read = service.get("/test/b/k");
        assert_eq!(header(&read, "content-type"), content_type);
        assert_eq!(header(&read, "content-disposition"), "attachment");
        assert!(header(&read, "content-security-policy").starts_with("sandbox;"));
    }
}

#[test]
fn mistakes_are_named() {
    let service = Service::start();
    let put = |path, body| service.send("PUT", path, &[JSON], body);
    put("/other/b/k", "1").assert_error(404, "under /test");
    put("/test/Double/k", "1").assert_error(400, "label of results");
    put("/test/b/k", "{quantity: 1}").assert_error(400, "column 2");
    put("/test/b/%FF", "1").assert_error(400, "UTF-8");
    put("/test/b/k?tll=5", "1").assert_error(400, "tll");
    for path in ["/test/b/k?ttl=0", "/test/b/k?ttl=-1", "/test/b/k?ttl=soon", "/test/b/k?ttl=1e99"]
    {
        put(path, "1").assert_error(400, "ttl");
    }
    service.get("/test/b?limit=0").assert_error(400, "limit");
    assert_eq!(service.get("/test").ok(), json!({"buckets": []}));
}

#[tokio::test]
async fn a_service_cannot_have_the_name_of_a_route() {
    let paths =
        tokio::task::spawn_blocking(|| Service::start().get("/openapi.json").ok()["paths"].take());
    let paths = paths.await.unwrap();
    assert!(paths["/{db}/{bucket}/{key}"]["put"].is_object());
    let names = paths.as_object().unwrap().keys().map(|path| path.split('/').nth(1).unwrap());
    for name in names.filter(|name| *name != "{db}").chain(["assets", "pages"]) {
        let server = Server::new(name, Engine::builder().build().unwrap());
        let refusal = server.http("127.0.0.1:0".parse().unwrap()).bind().await.unwrap_err();
        assert!(matches!(refusal, ServeError::BadName(_)), "{name}: {refusal}");
    }
}
