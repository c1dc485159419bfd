//! The two halves of a task that runs elsewhere. The engine's half retries, and the worker's makes
//! one attempt.

use std::{sync::Arc, time::Duration};

use super::{AnyTask, Compute, Function, Inputs, Output, Spec, gate::Attempt, policy::Policy};
use crate::cluster::{Call, Executor, Profile, Remote};

impl Spec {
    /// Makes a task of this spec alone, which `executor` computes. Its version must be pinned, or no
    /// worker will have it.
    pub fn compute_on(self, executor: &dyn Executor) -> AnyTask {
        AnyTask { function: Function::Remote(executor.remote(Profile::of(&self))), spec: self }
    }
}

impl AnyTask {
    /// The task's name, version and patterns.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Gives the compute of a pinned task to `executor`. One whose function does not fit its spec is
    /// left to be refused.
    pub(crate) fn send_to(&mut self, executor: &dyn Executor) {
        let fits = matches!(
            (&self.function, self.spec.policy.batch),
            (Function::Single(_), None) | (Function::Batch(_), Some(_))
        );
        if fits && self.spec.version.is_some() {
            self.function = Function::Remote(executor.remote(Profile::of(&self.spec)));
        }
    }

    pub(crate) fn is_closure(&self) -> bool {
        matches!(self.function, Function::Single(Compute::Plain(_)))
    }

    /// With only the limits that apply inside one call. Whoever takes calls keeps the others.
    pub(crate) fn for_one_attempt(&self) -> Self {
        let (mut task, Policy { timeout, batch, .. }) = (self.clone(), self.spec.policy);
        let slots = self.spec.policy.at_once().filter(|_| timeout.is_some() || batch.is_some());
        task.spec.policy = Policy { timeout, batch, slots, ..Policy::default() };
        task
    }
}

impl Function {
    pub(super) fn remote(&self) -> Option<Arc<dyn Remote>> {
        if let Self::Remote(remote) = self { Some(Arc::clone(remote)) } else { None }
    }
}

pub(super) async fn call(remote: Arc<dyn Remote>, inputs: Inputs) -> Attempt<Output> {
    let log = inputs.0.log.clone();
    let reply = match remote.call(Call(inputs)).await {
        Ok(reply) => reply,
        Err(why) => return Attempt::new(Err(why.into()), Duration::ZERO),
    };
    if let Some((logs, task_id)) = log.filter(|_| !reply.log.is_empty()) {
        logs.add(task_id, &reply.log);
    }
    let result = reply.result.map_err(Into::into);
    Attempt { worker: reply.worker, ..Attempt::new(result, reply.cost) }
}
