//! Choosing each node's one producer.

use cypherflow_graph::{Draft, NodeId, RelId, Value};
use cypherflow_store::TaskState;
use smallvec::SmallVec;

use super::{Detail, FailureKind, Machine, Progress, reads::Matches};

impl Machine {
    /// The next task to look up or compute, now Fireable. `None` means that there is none until an
    /// active one has been reported on, or that the submission [is settled](Self::is_settled).
    pub fn next_fireable(&mut self) -> Option<u32> {
        loop {
            while let Some(node) = self.ready.pop() {
                if let Some(instance) = self.choose(node) {
                    self.nodes[node as usize].progress = Progress::Producing;
                    self.transition(instance, TaskState::Fireable, Detail::None);
                    self.active += 1;
                    return Some(instance);
                }
            }
            if !self.is_stuck() || self.is_settled() {
                return None;
            }
            if !self.fail_cycles() {
                self.fail_recursions();
            }
        }
    }

    /// All that the node's tasks read is settled, so the choice cannot depend on timing.
    fn choose(&mut self, node: u32) -> Option<u32> {
        if self.nodes[node as usize].progress != Progress::Waiting(0) {
            return None;
        }
        if let Some(failure) = self.failure_upstream(node) {
            self.give_up(node, failure, Detail::Upstream(failure));
            return None;
        }
        let mut fireable = SmallVec::<[u32; 4]>::new();
        for instance in self.instances_of(node) {
            if self.state(instance) != TaskState::Eligible {
                continue;
            }
            match self.unfireable_input(instance) {
                Ok(None) => fireable.push(instance),
                Ok(Some(input)) => {
                    self.transition(instance, TaskState::NotEligible, Detail::Unfireable(input));
                }
                Err(error) => {
                    let reason = format!("fireable_when of {}: {error}", self.task(instance).name);
                    self.fail(node, FailureKind::Other, "cannot be computed", reason);
                    return None;
                }
            }
        }
        match *fireable {
            [only] => Some(only),
            [] => {
                let reason = self.explain_unfireable(node);
                self.fail(node, FailureKind::Unfireable, "has no producer", reason);
                None
            }
            _ => self.rank(node, &mut fireable),
        }
    }

    #[inline]
    fn failure_upstream(&self, node: u32) -> Option<u32> {
        if self.failures.is_empty() {
            return None;
        }
        self.nodes_read(node).into_iter().find_map(|read| {
            match self.nodes[read as usize].progress {
                Progress::Failed(failure) => Some(failure),
                _ => None,
            }
        })
    }

    #[cold]
    fn rank(&mut self, node: u32, fireable: &mut [u32]) -> Option<u32> {
        let rank = |instance| (self.task(instance).spec.priority, self.rel_count(instance));
        fireable.sort_by_cached_key(|&instance| std::cmp::Reverse(rank(instance)));
        let (first, second) = (fireable[0], fireable[1]);
        if rank(first) == rank(second) {
            let (first, second) = (&self.task(first).name, &self.task(second).name);
            let reason = format!("{first} and {second} fit it equally; give one a higher priority");
            self.fail(node, FailureKind::Other, "has two producers", reason);
            return None;
        }
        let winner = Detail::Outranked(self.instances[first as usize].task);
        fireable[1..]
            .iter()
            .for_each(|&other| self.transition(other, TaskState::NotEligible, winner));
        Some(first)
    }

    /// The first input of `instance` with a match that does not satisfy its condition.
    #[inline]
    fn unfireable_input(&mut self, instance: u32) -> Result<Option<u16>, cypherflow_query::Error> {
        if self.task(instance).inputs.iter().all(|input| input.fireable_when.is_none()) {
            return Ok(None);
        }
        let mut values = std::mem::take(&mut self.values);
        let found = self.test_conditions(instance, &mut values);
        self.values = values;
        found
    }

    fn test_conditions(
        &self,
        instance: u32,
        values: &mut Vec<Value>,
    ) -> Result<Option<u16>, cypherflow_query::Error> {
        values.clear();
        values.push(Value::NodeRef(NodeId::new(
            Draft::SPACE,
            self.instances[instance as usize].node,
        )));
        for matches in self.matches(instance) {
            match matches.count {
                0 => values.resize(values.len() + matches.input.slots.len(), Value::Null),
                _ => values.extend(row_values(&matches, 0)),
            }
        }
        let (view, mut offset) = (self.view(), 1);
        for (number, matches) in self.matches(instance).enumerate() {
            if let Some(condition) = &matches.input.fireable_when {
                for row in 0..matches.count {
                    if row > 0 {
                        let slots = values[offset..].iter_mut();
                        slots
                            .zip(row_values(&matches, row))
                            .for_each(|(slot, value)| *slot = value);
                    }
                    if !condition.test(&view, values)? {
                        return Ok(Some(number as u16));
                    }
                }
            }
            offset += matches.input.slots.len();
        }
        Ok(None)
    }
}

#[inline]
fn row_values<'a>(matches: &Matches<'a>, row: usize) -> impl Iterator<Item = Value> + use<'a> {
    matches.row(row).iter().zip(&matches.input.slots).map(|(&element, slot)| match slot.is_node() {
        true => Value::NodeRef(NodeId::new(Draft::SPACE, element)),
        false => Value::RelRef(RelId::new(Draft::SPACE, element)),
    })
}
