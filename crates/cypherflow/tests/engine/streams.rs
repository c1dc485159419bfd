//! Reads from async code: in place when they are small, and streamed when they are not.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use cypherflow::{Engine, Error, Value};

use crate::support::*;

/// The answer, if the query needs no other thread: outside a runtime it cannot have one.
fn in_place(engine: &Engine, text: &str) -> Option<String> {
    match pin!(engine.query(text)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(Ok(rows)) => Some(show(&rows)),
        Poll::Ready(Err(Error::NoRuntime)) => None,
        other => panic!("{text}: {other:?}"),
    }
}

#[test]
fn only_small_reads_are_answered_in_place() {
    let engine = engine([]);
    query(
        &engine,
        "CREATE (h:hub) WITH h UNWIND range(1, 5000) AS i CREATE (h)-[:TO]->(:item {key: i})",
    );
    let point = "MATCH (i:item {key: 7})<--(h) RETURN i.key, labels(h)";
    assert_eq!(in_place(&engine, point), None, "its index has to be built first");
    let expected = query(&engine, point);
    assert_eq!(in_place(&engine, point), Some(expected));
    for slow in [
        "MATCH (:hub)-->(i) RETURN i.key LIMIT 1",
        "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a + b)",
        "RETURN 'a' =~ 'a'",
        "CALL cypherflow.derivations()",
        "CREATE (:item)",
    ] {
        assert_eq!(in_place(&engine, slow), None, "{slow}");
    }
}

#[test]
fn a_long_backlog_of_results_is_linked_elsewhere() {
    let (engine, _) = calculator();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(answer(&engine, sum(1, 2)));
    assert_eq!(in_place(&engine, "MATCH (n:Number) RETURN count(n)").as_deref(), Some("3"));
    (0..200).for_each(|n| drop(runtime.block_on(answer(&engine, sum(n, 1000)))));
    assert_eq!(in_place(&engine, "RETURN 1"), None);
}

#[tokio::test]
async fn a_stream_gives_every_row_in_order_and_then_its_error() {
    let engine = engine([]);
    let text = "UNWIND range(1, 30000) AS i RETURN i, 1 / (30000 - i)";
    let mut rows = engine.stream(text).await.unwrap();
    for expected in 1..30000 {
        assert_eq!(rows.next().await.unwrap().unwrap()[0], Value::from(expected));
    }
    assert!(!rows.is_finished());
    assert_mentions(&rows.next().await.unwrap_err().to_string(), &["zero"]);
}

#[tokio::test]
async fn a_stream_keeps_its_snapshot_while_its_transaction_goes_on() {
    let engine = engine([]);
    let mut transaction = engine.begin();
    transaction.query("UNWIND range(1, 20000) AS i CREATE (:item {key: i})").await.unwrap();
    let mut rows = transaction.stream("MATCH (i:item) RETURN i.key").await.unwrap();
    transaction.query("MATCH (i:item) DELETE i").await.unwrap();
    let mut count = 0;
    while rows.next().await.unwrap().is_some() {
        count += 1;
    }
    assert_eq!((count, rows.is_finished()), (20000, true));
}

#[tokio::test]
async fn unread_streams_are_limited_and_dropping_them_makes_room() {
    let engine = engine([]);
    let megabyte = Value::from("x".repeat(1 << 20));
    let open = || {
        let text = "UNWIND range(1, 10) AS i WITH i WHERE 'a' =~ 'a' RETURN $it";
        engine.stream(cypherflow::Query::new(text).param("it", megabyte.clone()))
    };
    let mut streams = Vec::new();
    for _ in 0..1024 {
        streams.push(open().await.unwrap());
    }
    assert!(matches!(open().await, Err(Error::Busy(_))));
    drop(streams);
    soon(async {
        while open().await.is_err() {
            tokio::task::yield_now().await;
        }
    })
    .await;
}
