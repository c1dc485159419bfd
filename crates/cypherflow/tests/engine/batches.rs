//! Tasks that take several cache misses in one call.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use cypherflow::{AnyTask, Inputs, Output, Spec, Task, TaskError, Transient, async_trait};

use crate::support::*;

/// Doubles `n`, in a second for each batch, and notes the batches' sizes.
#[derive(Clone, Default)]
struct Double {
    sizes: Arc<Mutex<Vec<usize>>>,
    busy: Runs,
}

impl Double {
    fn sizes(&self) -> Vec<usize> {
        self.sizes.lock().unwrap().clone()
    }
}

#[async_trait]
impl Task for Double {
    fn spec(&self) -> Spec {
        own("Double").batch(4).retries(1).concurrency(1)
    }

    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
        match inputs.get::<i64>("out", "n")? {
            -1 => Err("negative".into()),
            0 if self.busy.tick() == 0 => Err(Transient::new("busy").into()),
            n => Ok([("value", 2 * n)].into()),
        }
    }

    async fn compute_batch(
        &self,
        batch: Vec<Inputs>,
    ) -> Result<Vec<Result<Output, TaskError>>, TaskError> {
        self.sizes.lock().unwrap().push(batch.len());
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut results = Vec::new();
        for inputs in batch {
            results.push(self.compute(inputs).await);
        }
        Ok(results)
    }
}

fn sum_of(label: &str, range: &str) -> String {
    format!("UNWIND range({range}) AS n CREATE (x:{label} {{n: n}}) RETURN sum(x.value)")
}

#[tokio::test(start_paused = true)]
async fn members_are_cached_retried_and_aborted_singly() {
    let double = Double::default();
    let engine = engine([double.clone().into()]);
    let outcome = run(&engine, sum_of("Double", "-1, 2")).await;
    assert_eq!((outcome.counts().computed, outcome.counts().aborted), (3, 1));
    assert_eq!(double.sizes(), [4, 1]);
    assert_eq!(answer(&engine, sum_of("Double", "0, 8")).await, "72");
    assert_eq!(double.sizes(), [4, 1, 4, 2]);
}

#[tokio::test(start_paused = true)]
async fn misses_are_gathered_from_expansions_and_submissions() {
    let double = Double::default();
    let via = Runs::default().expander("Via", "CREATE (d:Double {n: $n}) RETURN d.value AS value");
    let engine = engine([double.clone().into(), via]);
    let sum = |range| answer(&engine, sum_of("Via", range));
    assert_eq!(tokio::join!(sum("1, 3"), sum("4, 8")), ("12".into(), "60".into()));
    assert_eq!(double.sizes(), [4, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_cancelled_member_does_not_harm_the_others() {
    let double = Double::default();
    let engine = engine([double.clone().into()]);
    let [leaves, stays] = [1, 2].map(|n| engine.submit(ask("Double", n)).unwrap());
    until(|| !double.sizes().is_empty()).await;
    leaves.cancel();
    assert_eq!(soon(stays.wait()).await.unwrap().value::<i64>().unwrap(), 4);
    assert_eq!(double.sizes(), [2]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_call_fails_each_member_and_frees_its_slot() {
    let spec = || own("T").batch(2).concurrency(1).retries(1).timeout(Duration::from_secs(1));
    let cases: [(AnyTask, _); 4] = [
        (spec().compute_batch(async |_| Ok(Vec::new())), "0 results for 2 inputs"),
        (spec().compute_batch(async |_| panic!("ouch")), "it panicked: ouch"),
        (spec().compute_batch(|_| std::future::pending()), "timed out"),
        (spec().compute_batch(async |_| Err(Transient::new("busy").into())), "2 attempts: busy"),
    ];
    for (task, reason) in cases {
        let errors = failure(&engine([task]), sum_of("T", "1, 4")).await;
        assert_eq!(errors.matches(reason).count(), 4, "{errors}");
    }
}
