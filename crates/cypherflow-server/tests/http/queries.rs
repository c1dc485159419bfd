use serde_json::{Value, json};

use crate::support::{DOUBLE, Service};

#[test]
fn a_query_reads_either_graph_writes_facts_and_never_computes() {
    let service = Service::start();
    let query = |request: Value| service.post("/v1/query", request);
    let written = query(json!({"query": "CREATE (c:City $c)", "params": {"c": {"name": "Lyon"}}}));
    assert_eq!(written.ok()["stats"]["nodesCreated"], 1);
    let cities = query(json!({"query": "MATCH (c:City) RETURN c.name AS name"})).ok();
    assert_eq!(cities, json!({"columns": ["name"], "rows": [["Lyon"]]}));

    let doubled = json!({"query": "MATCH (:Given {value: 2})-[:IN]->(d:Double) RETURN d.value"});
    assert_eq!(query(doubled.clone()).ok()["rows"], json!([]));
    service.submit(DOUBLE, 2).ok();
    assert_eq!(query(doubled).ok()["rows"], json!([[4]]));
    let states = json!({"query": "MATCH (t:Task) RETURN t.state", "graph": "submissions"});
    assert_eq!(query(states).ok()["rows"], json!([["Computed"]]));

    query(json!({"query": "RETURN x"})).assert_error(400, "line 1, column 8");
    query(json!({"query": "RETURN 1", "graph": "facts"})).assert_error(400, "`facts`");
    query(json!({"query": "UNWIND [1, 0] AS n CREATE (:City {n: 1 / n})"}))
        .assert_error(422, "zero");
    assert_eq!(
        query(json!({"query": "MATCH (c:City) RETURN count(c)"})).ok()["rows"],
        json!([[1]])
    );
}

#[test]
fn typed_values_come_back_as_they_went() {
    let service = Service::start();
    let value = json!([1, 1.5, {"$float": "1.0"}, {"$float": "-0.0"}, {"$float": "NaN"},
        {"$int": "-9007199254740993"}, {"$map": {"$node": {"a": {"$float": "-Infinity"}}}}]);
    let echo =
        json!({"query": "CREATE (a:A {v: $v})-[:R]->(a) RETURN a.v", "params": {"v": value}});
    assert_eq!(service.post("/v1/query?typed=true", echo).ok()["rows"][0][0], value);

    let read = "MATCH p = (a:A)-[r]->() RETURN a, [r], {p: p}";
    let rows = service.post("/v1/query?typed=true", json!({"query": read})).ok()["rows"].take();
    assert_eq!(rows[0][0]["$node"]["properties"]["v"], value);
    assert_eq!(rows[0][2]["p"]["$path"]["relationships"], rows[0][1]);
    let parsed: cypherflow::Value = serde_json::from_value(rows.clone()).unwrap();
    let direct = service.engine.query_blocking(read).unwrap().values().to_vec();
    assert_eq!(cypherflow_server::typed::untag(&parsed).unwrap(), direct.into());
    // So do the rows that the history keeps.
    let kept = service.get(&format!("{}?wait=true&typed=true", service.accept(read, 0))).ok();
    assert_eq!(kept["rows"], rows);

    let unknown = json!({"query": "RETURN $v", "params": {"v": {"$date": "today"}}});
    service.post("/v1/query?typed=true", unknown).assert_error(400, "`$date`");
}

#[test]
fn the_service_describes_and_counts_itself() {
    let service = Service::start();
    let tasks = service.get("/v1/tasks").ok();
    assert_eq!([&tasks["service"], &tasks["tasks"][1]["name"]], ["test", "Slow"]);

    [json!(1), json!(1), json!("one")].into_iter().for_each(|n| drop(service.submit(DOUBLE, n)));
    let metrics = service.get("/metrics").text;
    for line in [
        r#"cypherflow_submissions_total{status="Succeeded"} 2"#,
        r#"cypherflow_submissions_total{status="Failed"} 1"#,
        r#"cypherflow_tasks_total{state="Cached"} 1"#,
        r#"cypherflow_request_duration_seconds_count{protocol="HTTP",operation="submit",result="ok"} 3"#,
        "cypherflow_submissions_running 0",
        "cypherflow_derivations 1",
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} is not in\n{metrics}");
    }
}

#[test]
fn the_openapi_document_is_whole_and_describes_real_answers() {
    let service = Service::start();
    let reply = service.get("/openapi.json");
    let (document, schemas) = (reply.ok(), "\"#/components/schemas/");
    for reference in reply.text.split(schemas).skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document["components"]["schemas"][reference].is_object(), "{reference} is missing");
    }
    let id = service.submit(DOUBLE, 1).ok()["id"].take();
    for path in
        ["/v1/submissions", "/v1/submissions/{id}", "/v1/submissions/{id}/tasks", "/v1/tasks"]
    {
        let content = &document["paths"][path]["get"]["responses"]["200"]["content"];
        let reference = content["application/json"]["schema"]["$ref"].as_str().unwrap();
        let described =
            document.pointer(&reference[1..]).unwrap()["properties"].as_object().unwrap();
        let answer = service.get(&path.replace("{id}", id.as_str().unwrap())).ok();
        assert!(
            answer.as_object().unwrap().keys().all(|key| described.contains_key(key)),
            "{path}"
        );
    }
}
