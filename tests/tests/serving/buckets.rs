//! Buckets in a server that is killed.

use std::{
    sync::atomic::{AtomicUsize, Ordering::SeqCst},
    thread,
};

use cypherflow_tests::wait_until;
use serde_json::json;

use crate::probe;

#[test]
fn every_acknowledged_write_survives_a_kill() {
    let (sandbox, mut acknowledged) = (probe(), Vec::new());
    for round in 0..3 {
        let (server, count) = (sandbox.serve(&[]), AtomicUsize::new(0));
        let base = format!("{}/probe/b", server.http);
        let write_until_killed = |writer| {
            let agent = ureq::Agent::config_builder().proxy(None).build().new_agent();
            let keys = (0..).map(|n| format!("{round}-{writer}-{n}"));
            let is_stored = |key: &String| {
                let stored = agent.put(format!("{base}/{key}")).send_json(json!({"mine": key}));
                stored.is_ok_and(|it| it.status() == 201)
            };
            Vec::from_iter(keys.take_while(is_stored).inspect(|_| _ = count.fetch_add(1, SeqCst)))
        };
        thread::scope(|scope| {
            let writers = [0, 1, 2, 3, 4, 5].map(|it| scope.spawn(move || write_until_killed(it)));
            wait_until("writes are acknowledged", || count.load(SeqCst) >= 100);
            server.kill();
            acknowledged.extend(writers.into_iter().flat_map(|writer| writer.join().unwrap()));
        });
    }
    let server = sandbox.serve(&[]);
    for key in acknowledged {
        assert_eq!(server.get(&format!("/probe/b/{key}")), (200, json!({"mine": key})));
    }
}
