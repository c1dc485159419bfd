//! The two ways of checking a submission against the cache: a dry run, and verification.

use std::collections::BTreeSet;

use cypherflow_graph::{Properties, Value};
use cypherflow_store::TaskState;
use foldhash::HashMap;

use super::{Detail, FailureKind, Machine, Produced, explain::brief, settle::merge};
use crate::{Output, Prospect, names::EXPANSION};

/// How many of the properties that differ a message shows.
const SHOWN: usize = 5;

impl Machine {
    /// Ends a fireable task that a dry run does not compute.
    pub fn withhold(&mut self, instance: u32) {
        let node = self.instances[instance as usize].node;
        let message =
            format!("{} on {}, which would run", self.task(instance).name, self.describe(node));
        let failure = self.add_failure(node, FailureKind::Withheld, message, Default::default());
        self.end_active(instance, TaskState::NotEligible, Detail::WouldRun, failure);
    }

    pub(super) fn is_withheld(&self, failure: u32) -> bool {
        self.failures[failure as usize].kind == FailureKind::Withheld
    }

    /// What a dry run has found, by the tasks' ids.
    pub fn prospects(&self) -> HashMap<u64, Prospect> {
        let prospect = |instance: u32| match self.instances[instance as usize].detail {
            Detail::WouldRun => Some(Prospect::WouldRun),
            Detail::Upstream(failure) if self.is_withheld(failure) => Some(Prospect::Depends),
            _ => (self.state(instance) == TaskState::Cached).then_some(Prospect::Cached),
        };
        let all = 0..self.instances.len() as u32;
        all.filter_map(|instance| Some((self.task_id(instance), prospect(instance)?))).collect()
    }

    /// Notes an error if what a task has just computed is not what is `cached` for it.
    pub fn compare(&mut self, instance: u32, cached: &Produced, fresh: Output) {
        let node = self.instances[instance as usize].node;
        let was_expansion = cached.record.labels == *EXPANSION;
        let difference = match (was_expansion, fresh.is_expansion) {
            (true, true) => differences(&cached.record.properties, &fresh.properties),
            (true, false) => Some("it used to return an expansion".into()),
            (false, true) => Some("it now returns an expansion".into()),
            (false, false) => merge(&self.graph.node(node).properties, fresh.properties)
                .map_or_else(Some, |fresh| differences(&cached.record.properties, &fresh)),
        };
        let Some(difference) = difference else { return };
        let message = format!(
            "{} no longer gives its cached result for {}: {difference}; change its version, forget \
             its results, or mark it volatile",
            self.task(instance).name,
            self.describe(node)
        );
        self.add_failure(node, FailureKind::Mismatch, message, difference.into());
    }
}

fn differences(cached: &Properties, fresh: &Properties) -> Option<String> {
    let keys = BTreeSet::from_iter(cached.iter().chain(fresh.iter()).map(|it| it.key));
    let show = |value: Option<&Value>| value.map_or_else(|| "not set".into(), brief);
    let differing = keys.into_iter().filter(|&key| cached.get(key) != fresh.get(key)).take(SHOWN);
    let parts = Vec::from_iter(differing.map(|key| {
        format!("`{key}` was {}, and is now {}", show(cached.get(key)), show(fresh.get(key)))
    }));
    (!parts.is_empty()).then(|| parts.join("; "))
}
