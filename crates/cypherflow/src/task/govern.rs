//! Wraps a compute function in its task's policy. A task without one is left as it is.

use std::sync::Arc;

use super::{
    Compute, Computed, Function, Inputs, Output, Spec, Transient, Usage,
    batch::Batcher,
    gate::{Attempt, Gate},
    policy::Policy,
    remote,
};
use crate::run::{Lane, describe};

impl Function {
    /// What the scheduler is to call, and where; or what is wrong with the policy.
    pub(super) fn govern(self, spec: &Spec) -> Result<(Compute, Lane), String> {
        let policy = spec.policy;
        policy.check()?;
        let compute = match (self, policy.batch) {
            (Self::Single(compute), None) if policy == Policy::default() => {
                return Ok((compute, Lane::new(spec.blocking)));
            }
            (Self::Single(compute), None) => {
                let gate = Arc::new(Gate::new(spec, matches!(compute, Compute::Plain(_))));
                let compute = Arc::new(compute);
                with_retries(policy, move |inputs| {
                    call_once(Arc::clone(&gate), Arc::clone(&compute), inputs)
                })
            }
            (Self::Batch(compute), Some(size)) => {
                let batcher = Batcher::new(Gate::new(spec, false), size, compute);
                with_retries(policy, move |inputs| Arc::clone(&batcher).call(inputs))
            }
            // Retries stay here, so that a call that backs off holds no worker's slot.
            (Self::Remote(to), _) => {
                with_retries(policy, move |inputs| remote::call(Arc::clone(&to), inputs))
            }
            (Self::Single(_), Some(_)) => return Err("`batch` needs `compute_batch`".into()),
            (Self::Batch(_), None) => return Err("`compute_batch` needs `batch`".into()),
        };
        // The gate gives a call its thread, so that none is held during the wait for a turn.
        Ok((compute, Lane::new(false)))
    }
}

async fn call_once(gate: Arc<Gate>, compute: Arc<Compute>, inputs: Inputs) -> Attempt<Output> {
    let slot = gate.slot().await;
    gate.pace().await;
    let start = move || {
        let computation = compute.start(inputs);
        async move { computation.await.0 }
    };
    gate.call(slot, start).await
}

fn with_retries<F>(policy: Policy, call: impl Fn(Inputs) -> F + Send + Sync + 'static) -> Compute
where
    F: Future<Output = Attempt<Output>> + Send + 'static,
{
    let call = Arc::new(call);
    Compute::Async(Arc::new(move |inputs| {
        let call = Arc::clone(&call);
        Box::pin(async move {
            let mut attempts = 1;
            for wait in policy.backoffs() {
                let attempt = call(inputs.clone()).await;
                if !attempt.result.as_ref().is_err_and(|error| Transient::marks(&**error)) {
                    return conclude(attempt, attempts);
                }
                tokio::time::sleep(wait.saturating_add((wait / 2).mul_f64(attempt.jitter))).await;
                attempts += 1;
            }
            conclude(call(inputs).await, attempts)
        })
    }))
}

fn conclude(last: Attempt<Output>, attempts: u64) -> (Computed, Option<Usage>) {
    let computed = last.result.map_err(|error| match attempts {
        1 => error,
        _ => format!("after {attempts} attempts: {}", describe(&*error)).into(),
    });
    (computed, Some(Usage { cost: last.cost, worker: last.worker }))
}
