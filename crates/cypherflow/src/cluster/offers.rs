//! Tasks as a worker has them: compute functions with no engine around them.

use std::{
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    time::Instant,
};

use cypherflow_graph::{ArcStr, encoding::Malformed};

use super::{Call, Profile, Reply, call::Failure};
use crate::{
    AnyTask, Error, Files, Output, Spec, Transient,
    engine::Precondition,
    names::{self, KEYS},
    run::{HeldThread, Lane, caught, describe, panicked},
    task::{CompiledTask, Computation, Computed, TaskSet},
};

/// The tasks of an [`EngineBuilder`](crate::EngineBuilder), for a worker.
#[non_exhaustive]
pub struct Offers {
    /// Those whose versions are pinned.
    pub pinned: Vec<Offer>,
    /// The names of the others, which no engine sends to a worker.
    pub unpinned: Vec<String>,
    /// Where they all keep their files: in a temporary folder.
    pub files: Files,
}

/// One task that a worker computes.
#[non_exhaustive]
pub struct Offer {
    /// Its spec.
    pub spec: Spec,
    /// Which it is, and its limits across workers.
    pub profile: Profile,
    /// How many of its calls, or batches, one process should have at once.
    pub slots: usize,
    /// Whether [`compute`](Self::compute) and its future must be kept off the async threads.
    pub holds_thread: bool,
    task: Arc<CompiledTask>,
    /// The name of its service's default parser.
    parser: ArcStr,
    preconditions: Vec<Precondition>,
}

impl Offers {
    pub(crate) fn new(
        tasks: &[AnyTask],
        parser: ArcStr,
        preconditions: Vec<Precondition>,
    ) -> Result<Self, Error> {
        let files = Files::new(None);
        let (pinned, unpinned): (Vec<_>, Vec<_>) =
            tasks.iter().partition(|task| task.spec().version.is_some());
        TaskSet::new(pinned.iter().copied().cloned().collect(), &files)?;
        let offer = |task: &AnyTask| {
            let (spec, is_closure) = (task.spec().clone(), task.is_closure());
            let is_gated = spec.policy.timeout.is_some() || spec.policy.batch.is_some();
            let threads = Lane::threads(spec.blocking || !is_closure);
            Ok(Offer {
                profile: Profile::of(&spec),
                slots: match spec.policy.at_once() {
                    Some(most) if is_closure || spec.blocking => most.min(threads),
                    most => most.unwrap_or(threads),
                },
                holds_thread: (is_closure || spec.blocking) && !is_gated,
                task: CompiledTask::new(task.for_one_attempt(), &files)?.into(),
                parser: parser.clone(),
                preconditions: preconditions.clone(),
                spec,
            })
        };
        let pinned = pinned.into_iter().map(offer).collect::<Result<_, Error>>()?;
        let unpinned = unpinned.into_iter().map(|task| task.spec().name.clone()).collect();
        Ok(Self { pinned, unpinned, files })
    }
}

impl Offer {
    /// Why it may not be computed now, by its service's
    /// [preconditions](crate::EngineBuilder::precondition).
    pub fn objection(&self) -> Option<String> {
        self.preconditions.iter().find_map(|check| check().err())
    }

    /// Reads a call that an engine has [encoded](Call::encode).
    pub fn read(&self, bytes: &[u8]) -> Result<Call, Malformed> {
        Call::decode(bytes, &self.task)
    }

    /// Makes one attempt, within the task's timeout. A closure runs before this returns. Calls whose
    /// futures are polled together make up a batch.
    pub fn compute(&self, Call(inputs): Call) -> impl Future<Output = Reply> + Send {
        let (began, logs) = (Instant::now(), inputs.0.log.clone());
        let mark = || self.holds_thread.then(HeldThread::mark);
        let started = catch_unwind(AssertUnwindSafe(|| {
            let _held = mark();
            self.task.compute.start(inputs)
        }));
        async move {
            // Formatting an error runs its author's code, which may panic too.
            let finish = |mut computation: Computation| async move {
                let (computed, usage) = poll_fn(|context| {
                    let _held = mark();
                    computation.as_mut().poll(context)
                })
                .await;
                (self.portable(computed), usage)
            };
            let finished = match started {
                Ok(computation) => caught(finish(computation)).await,
                Err(panic) => Err(panic),
            };
            let (result, usage): (_, Option<crate::task::Usage>) =
                finished.unwrap_or_else(|panic| (Reply::failure(panicked(&*panic)).result, None));
            let cost = usage.map_or_else(|| began.elapsed(), |usage| usage.cost);
            let log = logs.and_then(|(logs, _)| logs.to_vec().pop()).unwrap_or_default().1;
            Reply { result, cost, log, worker: None }
        }
    }

    /// A result that can be encoded, and means the same in any engine.
    fn portable(&self, computed: Computed) -> Result<Output, Failure> {
        let mut output = computed.map_err(|error| Failure {
            reason: describe(&*error),
            is_transient: Transient::marks(&*error),
        })?;
        let properties = &mut output.properties;
        if !output.is_expansion {
            names::check_written(properties, |key| KEYS.owns(key))
                .map_err(|reason| Failure { reason, is_transient: false })?;
        } else if properties.named("expression").is_some() && properties.named("parser").is_none() {
            properties.set("parser", self.parser.clone());
        }
        Ok(output)
    }
}
