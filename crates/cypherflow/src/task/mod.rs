//! Tasks: how users declare them, and what the engine compiles them into.

mod batch;
mod compile;
mod conditions;
mod gate;
mod govern;
mod inputs;
mod log;
mod output;
mod policy;
mod profile;
mod remote;
mod roster;
mod spec;
mod variables;
mod version;

use std::{pin::Pin, sync::Arc, time::Duration};

use async_trait::async_trait;
pub(crate) use compile::{CompiledInput, CompiledTask, digest};
use cypherflow_graph::ArcStr;
pub(crate) use inputs::{Element, Given};
pub use inputs::{InputError, Inputs, Match};
pub(crate) use log::Logs;
pub use output::Output;
pub(crate) use policy::Policy;
pub use policy::Transient;
pub(crate) use profile::{Profile, SetId, Signature, TaskSet};
pub(crate) use roster::Roster;
pub use spec::{Cardinality, Input, Spec};
pub use variables::{SpecMistake, SpecPart, Variables};

/// Why a compute function failed. Any error converts into it with `?`, and text with `.into()`.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// A computation that completes a node from the nodes around it.
///
/// The result must depend on the [`Inputs`] and the [`Spec`] alone, because it is cached under
/// those. For a task with no state of its own, [`Spec::compute`] takes a closure instead.
///
/// ```
/// use cypherflow::{Inputs, Output, Spec, Task, TaskError, async_trait};
///
/// struct Scale(i64);
///
/// #[async_trait]
/// impl Task for Scale {
///     fn spec(&self) -> Spec {
///         Spec::new("Scale", "(out:Scaled)", "out.value IS NOT NULL")
///             .input("source", "(n:Number)-[r:SCALED_TO]->(out)")
///             .config(self.0)
///     }
///
///     async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
///         Ok([("value", self.0 * inputs.get::<i64>("n", "value")?)].into())
///     }
/// }
///
/// let engine = cypherflow::Engine::builder().task(Scale(3)).build()?;
/// # Ok::<(), cypherflow::Error>(())
/// ```
#[async_trait]
pub trait Task: Send + Sync + 'static {
    /// The task's name, version and patterns. Called once, when the engine is built.
    fn spec(&self) -> Spec;

    /// Works out the properties to add to the output node. An error or a panic aborts the task.
    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError>;

    /// Is called in place of [`compute`](Self::compute) if the spec has a [`batch`](Spec::batch), and
    /// gives a result for each of `batch`, in order. By default it calls `compute` on each in turn.
    async fn compute_batch(
        &self,
        batch: Vec<Inputs>,
    ) -> Result<Vec<Result<Output, TaskError>>, TaskError> {
        let mut results = Vec::with_capacity(batch.len());
        for inputs in batch {
            results.push(self.compute(inputs).await);
        }
        Ok(results)
    }
}

pub(crate) type Computed = Result<Output, TaskError>;
type Boxed<T> = Pin<Box<dyn Future<Output = T> + Send>>;
/// Gives its usage too, if that is not simply the time that it took here.
pub(crate) type Computation = Boxed<(Computed, Option<Usage>)>;
type ComputeBatch =
    Arc<dyn Fn(Vec<Inputs>) -> Boxed<Result<Vec<Computed>, TaskError>> + Send + Sync>;

/// How long a call ran, and where.
pub(crate) struct Usage {
    pub cost: Duration,
    /// `None` for this process.
    pub worker: Option<ArcStr>,
}

#[derive(Clone)]
pub(crate) enum Compute {
    /// Needs no future, and so no allocation.
    Plain(Arc<dyn Fn(&Inputs) -> Computed + Send + Sync>),
    Async(Arc<dyn Fn(Inputs) -> Computation + Send + Sync>),
}

impl Compute {
    pub fn start(&self, inputs: Inputs) -> Computation {
        match self {
            Self::Plain(compute) => Box::pin(std::future::ready((compute(&inputs), None))),
            Self::Async(compute) => compute(inputs),
        }
    }
}

/// A compute function as its author gave it.
#[derive(Clone)]
enum Function {
    Single(Compute),
    Batch(ComputeBatch),
    Remote(Arc<dyn crate::cluster::Remote>),
}

/// A task that is ready to be registered: any [`Task`], or a [`Spec`] with a closure.
#[derive(Clone)]
pub struct AnyTask {
    spec: Spec,
    function: Function,
}

impl<T: Task> From<T> for AnyTask {
    fn from(task: T) -> Self {
        let task = Arc::new(task);
        let spec = task.spec();
        if spec.policy.batch.is_some() {
            return spec.compute_batch(move |batch| {
                let task = Arc::clone(&task);
                async move { task.compute_batch(batch).await }
            });
        }
        spec.compute_async(move |inputs| {
            let task = Arc::clone(&task);
            async move { task.compute(inputs).await }
        })
    }
}

impl Spec {
    /// Makes a task of this spec and a closure.
    ///
    /// The closure may use the processor for as long as it likes: slow calls run on their own
    /// threads, one for each core. If it waits instead, mark the spec [`blocking`](Self::blocking).
    pub fn compute<O: Into<Output>>(
        self,
        compute: impl Fn(&Inputs) -> Result<O, TaskError> + Send + Sync + 'static,
    ) -> AnyTask {
        let compute = Compute::Plain(Arc::new(move |inputs| compute(inputs).map(Into::into)));
        AnyTask { spec: self, function: Function::Single(compute) }
    }

    /// Makes a task of this spec and a closure that returns a future.
    pub fn compute_async<O, F>(
        self,
        compute: impl Fn(Inputs) -> F + Send + Sync + 'static,
    ) -> AnyTask
    where
        O: Into<Output>,
        F: Future<Output = Result<O, TaskError>> + Send + 'static,
    {
        let compute = Compute::Async(Arc::new(move |inputs| {
            let future = compute(inputs);
            Box::pin(async move { (future.await.map(Into::into), None) })
        }));
        AnyTask { spec: self, function: Function::Single(compute) }
    }

    /// Makes a task of this spec and a closure that takes up to [`batch`](Self::batch) cache misses
    /// at a time, and gives a result for each, in order. An error of the whole call fails them all.
    pub fn compute_batch<F>(
        self,
        compute: impl Fn(Vec<Inputs>) -> F + Send + Sync + 'static,
    ) -> AnyTask
    where
        F: Future<Output = Result<Vec<Result<Output, TaskError>>, TaskError>> + Send + 'static,
    {
        let function = Function::Batch(Arc::new(move |batch| Box::pin(compute(batch))));
        AnyTask { spec: self, function }
    }
}
