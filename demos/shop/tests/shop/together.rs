//! Through the library, where the clock can be set.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use super::*;

#[tokio::test]
async fn what_is_bought_together_rises_and_fades() {
    let (start, seconds) = (SystemTime::now(), Arc::new(AtomicU64::new(0)));
    let passed = Arc::clone(&seconds);
    let clock = move || start + Duration::from_secs(passed.load(SeqCst));
    let engine = shop::engine().clock(clock).build().unwrap();
    shop::seed(&engine).await.unwrap();
    let at = async |time| {
        seconds.store(time, SeqCst);
        let mut edges = engine.lantern().illuminate(KEYBOARD, 1, 5).await.unwrap().edges;
        edges.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        Value::from_iter(edges.iter().map(|edge| json!([edge.head.as_str(), edge.weight])))
    };
    assert_eq!(at(0).await, json!([[MOUSE, 1.0]]));
    assert_eq!(at(20).await, json!([[MOUSE, 0.75]]));

    let items = [MONITOR, KEYBOARD, MONITOR].map(|stock| json!({"stock": stock, "quantity": 1}));
    let order = serde_json::from_value(json!({"customer": "google", "items": items})).unwrap();
    for _ in 0..2 {
        shop::place(&engine, &order).await.unwrap();
    }
    assert_eq!(at(20).await, json!([[MONITOR, 2.0], [MOUSE, 0.75]]));
    assert_eq!(at(61).await, json!([[MONITOR, 1.0]]));
    assert_eq!(at(81).await, json!([]));
}
