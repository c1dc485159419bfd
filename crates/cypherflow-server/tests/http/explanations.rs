//! Explanations, lineage, dry runs and verification.

use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;

use crate::support::*;

#[test]
fn a_submission_and_its_result_are_explained() {
    let service = Service::start();
    service.submit(DOUBLE, 1).ok();
    let path =
        format!("/v1/submissions/{}", service.submit(DOUBLE, 2).ok()["id"].as_str().unwrap());
    let all = service.get(&format!("{path}/explain")).ok();
    let (first, difference) = (&all["explanations"][0], &all["explanations"][0]["differences"][0]);
    assert_eq!(json!([all["total"], first["cause"]]), json!([1, "Changed"]));
    assert_eq!(
        json!([
            difference["input"],
            difference["place"],
            difference["old"]["value"],
            difference["new"]["text"]
        ]),
        json!(["source", "a.value", 1, "2"])
    );
    assert_eq!(service.get(&format!("{path}/explain?task={}", first["task"]["id"])).ok(), all);
    assert_eq!(service.get(&format!("{path}/explain?offset=9")).ok()["explanations"], json!([]));
    service.get(&format!("{path}/explain?task=99")).assert_error(404, "no task 99");

    let start = json!({"derivation": first["task"]["derivation"], "limit": 100});
    let results = service.post("/v1/provenance", start).ok()["results"].take();
    assert_eq!(
        json!([results[0]["properties"], results[1]["properties"]]),
        json!([{"value": 4}, {"value": 2}])
    );
    service
        .post("/v1/provenance", json!({"derivation": "x"}))
        .assert_error(404, "no such derivation");
    assert_eq!(service.doubled.load(SeqCst), 2);
}

#[test]
fn a_dry_run_computes_nothing_and_verifying_computes_hits() {
    let service = Service::start();
    service.submit(DOUBLE, 1).ok();
    let forecast =
        service.post("/v1/dry-run", json!({"expression": SLOW, "params": {"n": 2}})).ok();
    assert_eq!(forecast["counts"], json!({"Cached": 0, "WouldRun": 1, "Depends": 1}));
    assert_eq!(forecast["explanations"][0]["summary"], "input `source`, a.value changed");
    assert_eq!(service.doubled.load(SeqCst), 1);

    let verifying = json!({"expression": DOUBLE, "params": {"n": 1}, "verify": true});
    assert_eq!(service.post("/v1/submissions", verifying.clone()).ok()["status"], "Succeeded");
    service.post("/v1/dry-run", verifying).assert_error(400, "`verify`");
    assert_eq!(service.doubled.load(SeqCst), 2);
}
