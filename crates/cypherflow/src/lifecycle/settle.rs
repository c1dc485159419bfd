//! How tasks end, and what that means for the nodes that wait for them.

use cypherflow_graph::{ArcStr, Properties, Record};
use cypherflow_store::TaskState;

use super::{Detail, Failure, FailureKind, Machine, Progress, explain::brief};
use crate::names::{self, EXPANSION, KEYS};

/// A result that Experience holds.
#[derive(Clone)]
pub(crate) struct Produced {
    pub derivation: u32,
    /// The output node's index among the results.
    pub result: u32,
    pub record: Record,
}

impl Machine {
    #[inline]
    pub fn start_computing(&mut self, instance: u32) {
        self.transition(instance, TaskState::Computing, Detail::None);
    }

    /// Notes the worker that ran a task.
    pub fn ran_on(&mut self, instance: u32, worker: ArcStr) {
        self.workers.push((instance, worker));
    }

    /// Lets `look` see a task's `output` on its node, which is then as before, or says what is wrong
    /// with the output.
    pub fn try_out<T>(
        &mut self,
        instance: u32,
        output: Properties,
        look: impl FnOnce(&Self, u32) -> T,
    ) -> Result<T, String> {
        let written = self.output(instance).clone();
        self.apply(instance, output)?;
        let seen = look(self, instance);
        self.take_back(self.instances[instance as usize].node, written);
        Ok(seen)
    }

    fn take_back(&mut self, node: u32, written: Record) {
        self.graph.set_node(node, written);
        self.nodes[node as usize].progress = Progress::Producing;
    }

    /// Puts a task's `output` on its node and returns what was written there before, or leaves the
    /// node alone and says what is wrong with the output.
    #[inline]
    pub fn apply(&mut self, instance: u32, output: Properties) -> Result<Properties, String> {
        let keys = &*KEYS;
        names::check_written(&output, |key| keys.owns(key))?;
        let node = self.instances[instance as usize].node;
        let written = self.graph.node(node).clone();
        let properties = merge(&written.properties, output)?;

        self.graph.set_node(node, Record { labels: written.labels, properties });
        self.nodes[node as usize].progress = Progress::Produced(instance);
        let task = self.task(instance);
        let reason = match self.is_computed(task, node) {
            Ok(true) => return Ok(written.properties),
            Ok(false) => format!("its output does not satisfy {}", task.spec.computed_when),
            Err(error) => format!("computed_when: {error}"),
        };
        self.take_back(node, written);
        Err(reason)
    }

    /// Ends a task whose output has been applied. Its dependents need not wait for it to be recorded.
    #[inline]
    pub fn computed(&mut self, instance: u32) {
        self.produce(instance, Detail::None);
    }

    /// Gives an active task a result that Experience holds. That ends it, unless it is an expansion.
    #[inline]
    pub fn cached(&mut self, instance: u32, produced: Produced) {
        if produced.record.labels == *EXPANSION {
            return self.wait_for_expansion(instance, produced);
        }
        let node = self.instances[instance as usize].node;
        self.graph.set_node(node, produced.record);
        self.results.set(node, produced.result);
        self.produce(instance, Detail::Derivation(produced.derivation));
    }

    #[inline]
    fn produce(&mut self, instance: u32, detail: Detail) {
        // Whichever task's work gave the result, what counts is whether this one's function was called.
        let has_run = self.state(instance) == TaskState::Computing;
        let state = if has_run { TaskState::Computed } else { TaskState::Cached };
        self.transition(instance, state, detail);
        self.active -= 1;
        self.settle(self.instances[instance as usize].node, Progress::Produced(instance));
    }

    /// Ends a task whose computation, its own or one that it shared, failed.
    pub fn abort(&mut self, instance: u32, reason: &str) {
        if self.state(instance) == TaskState::Fireable {
            self.start_computing(instance);
        }
        let node = self.instances[instance as usize].node;
        let message =
            format!("{} aborted on {}: {reason}", self.task(instance).name, self.describe(node));
        let failure = self.add_failure(node, FailureKind::Other, message, reason.into());
        self.end_active(instance, TaskState::Aborted, Detail::Failed(failure), failure);
    }

    /// Ends an active task whose node gets no value because of `failure`.
    pub(super) fn end_active(
        &mut self,
        instance: u32,
        state: TaskState,
        detail: Detail,
        failure: u32,
    ) {
        self.transition(instance, state, detail);
        self.active -= 1;
        self.settle(self.instances[instance as usize].node, Progress::Failed(failure));
    }

    pub(super) fn add_failure(
        &mut self,
        node: u32,
        kind: FailureKind,
        message: String,
        reason: ArcStr,
    ) -> u32 {
        self.failures.push(Failure { node, kind, message, reason, origin: None });
        self.failures.len() as u32 - 1
    }

    /// Ends every task that has not ended.
    pub fn cancel(&mut self) {
        for instance in 0..self.instances.len() as u32 {
            match self.state(instance) {
                TaskState::Computing => {
                    self.transition(instance, TaskState::Aborted, Detail::Cancelled)
                }
                state if state.is_final() => {}
                _ => self.transition(instance, TaskState::NotEligible, Detail::Cancelled),
            }
        }
        self.ready.clear();
        (self.active, self.unsettled) = (0, 0);
    }

    /// Fails a node that has no producer yet, unless it has failed already.
    #[cold]
    pub(super) fn fail(&mut self, node: u32, kind: FailureKind, what: &str, reason: String) {
        if matches!(self.nodes[node as usize].progress, Progress::Failed(_)) {
            return;
        }
        let message = format!("{} {what}: {reason}", self.describe(node));
        let failure = self.add_failure(node, kind, message, reason.into());
        self.give_up(node, failure, Detail::Failed(failure));
    }

    /// Ends the eligible tasks of a node that will get no value because of `failure`.
    pub(super) fn give_up(&mut self, node: u32, failure: u32, detail: Detail) {
        for instance in self.eligible(node).collect::<Vec<_>>() {
            self.transition(instance, TaskState::NotEligible, detail);
        }
        let progress = &mut self.nodes[node as usize].progress;
        if *progress == Progress::Given {
            // Nothing waits for it. Its readers find the failure when their producer is chosen.
            *progress = Progress::Failed(failure);
        } else {
            self.settle(node, Progress::Failed(failure));
        }
    }

    #[inline]
    fn settle(&mut self, node: u32, progress: Progress) {
        self.nodes[node as usize].progress = progress;
        self.unsettled -= 1;
        if let Some(expansions) = &mut self.expansions {
            expansions.count_settled(node);
        }
        let mut entry = self.nodes[node as usize].first_dependent;
        while let Some(&(dependent, next)) = self.dependents.get(entry as usize) {
            if let Progress::Waiting(count) = &mut self.nodes[dependent as usize].progress {
                *count -= 1;
                if *count == 0 {
                    self.ready.push(dependent);
                }
            }
            entry = next;
        }
    }
}

#[inline]
pub(super) fn merge(written: &Properties, output: Properties) -> Result<Properties, String> {
    if written.is_empty() {
        return Ok(output);
    }
    let mut adds = false;
    for property in output.iter() {
        match written.get(property.key) {
            None => adds = true,
            Some(value) if *value == property.value => {}
            Some(value) => {
                let (key, new, old) = (property.key, brief(&property.value), brief(value));
                return Err(format!("it returned {new} for `{key}`, where {old} was written"));
            }
        }
    }
    Ok(if adds { written.pairs().chain(output.pairs()).collect() } else { written.clone() })
}
