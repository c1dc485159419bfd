//! Moving an expansion's graph and tasks into its submission's machine, and its values back out.

use std::{
    ops::Range,
    sync::{Arc, LazyLock},
};

use cypherflow_store::{Section, TaskState, Trace};

use super::{
    Detail, Failure, FailureKind, Instance, Machine, NONE, NodeState, Progress, Setback, Step,
    reads,
};
use crate::task::Profile;

/// The profile of an `:Expansion` node.
static NO_TASKS: LazyLock<Arc<Profile>> = LazyLock::new(Arc::default);

/// Where one expansion lies in the machine.
pub(super) struct Graft {
    pub expansion: u32,
    /// Its `:Expansion` node, and then its own.
    pub nodes: Range<u32>,
    pub instances: Range<u32>,
    pub first_task_id: u64,
    pub unsettled: usize,
    /// Its nodes that none of its tasks read, if they were produced or copied.
    pub sinks: Vec<u32>,
    /// The machine that it was built as, on which its `RETURN` will be evaluated.
    own: Option<Box<Machine>>,
}

/// Where an expansion's numbers start among the submission's.
#[derive(Clone, Copy)]
struct Offsets {
    node: u32,
    rel: u32,
    instance: u32,
    failure: u32,
}

impl Offsets {
    fn instance(self, mut instance: Instance) -> Instance {
        instance.node += self.node;
        if let Detail::Failed(failure) | Detail::Upstream(failure) = &mut instance.detail {
            *failure += self.failure;
        }
        instance
    }

    fn failure(self, failure: &Failure) -> Failure {
        let (node, own) = (failure.node + self.node, format!("node {} ", failure.node));
        let message = failure.message.replacen(&own, &format!("node {node} "), 1);
        Failure { node, message, ..failure.clone() }
    }
}

impl Machine {
    /// How many nodes the submission wrote itself.
    pub fn own_node_count(&self) -> u32 {
        self.grafts().first().map_or(self.graph.node_count(), |graft| graft.nodes.start)
    }

    #[inline]
    pub(super) fn grafts(&self) -> &[Graft] {
        self.expansions.as_ref().map_or(&[], |expansions| &expansions.grafts)
    }

    pub(super) fn sections(&self) -> impl ExactSizeIterator<Item = Section> {
        let section = |graft: &Graft| Section {
            first_node: graft.nodes.start,
            first_task_id: graft.first_task_id,
        };
        self.grafts().iter().map(section)
    }

    /// The first instance of the section that has `instance`, and its id.
    #[inline]
    pub(super) fn numbering_of(&self, instance: u32) -> (u32, u64) {
        let grafts = self.grafts();
        let before = &grafts[..grafts.partition_point(|graft| graft.instances.start <= instance)];
        before.last().map_or((0, self.first_task_id), |it| (it.instances.start, it.first_task_id))
    }

    /// Whether [`graft`](Self::graft) can take `own` while a batch is being recorded.
    pub fn has_room_for(&self, own: Option<&Self>) -> bool {
        self.nodes.len() + 1 + own.map_or(0, |own| own.nodes.len()) <= self.results.capacity()
    }

    /// Takes in an expansion that has been built as `own`, whose tasks are numbered. Without one, it
    /// has nothing to compute.
    pub fn graft(&mut self, expansion: u32, mut own: Option<Box<Self>>) {
        let stored = self.expansions().all[expansion as usize].produced.clone();
        let (head, first_instance) =
            (self.graph.add_node(stored.record), self.instances.len() as u32);
        self.results.reserve(head as usize + 1 + own.as_ref().map_or(0, |own| own.nodes.len()));
        self.results.set(head, stored.result);
        let profile = self.profile_number(&NO_TASKS);
        let (progress, first_dependent) = (Progress::Given, NONE);
        self.nodes.push(NodeState { progress, profile, first_instance, first_dependent });
        self.log
            .iter_mut()
            .for_each(|log| log.push((Trace::NEXT_SECTION, TaskState::Instantiated)));

        let sinks = own.as_mut().map(|own| self.absorb(own)).unwrap_or_default();
        let graft = Graft {
            expansion,
            nodes: head..self.graph.node_count(),
            instances: first_instance..self.instances.len() as u32,
            first_task_id: own.as_ref().map_or(0, |own| own.first_task_id),
            unsettled: own.as_ref().map_or(0, |own| own.unsettled),
            sinks,
            own,
        };
        let expansions = self.expansions();
        let at = expansions.grafts.len();
        expansions.all[expansion as usize].graft = Some(at as u32);
        expansions.grafts.push(graft);
        expansions.come_back();
        expansions.check_settled(at);
    }

    /// Adds everything that `own` has, and returns its sinks. It keeps what its `RETURN` will need.
    fn absorb(&mut self, own: &mut Self) -> Vec<u32> {
        let at = Offsets {
            node: self.graph.node_count(),
            rel: self.graph.rel_count(),
            instance: self.instances.len() as u32,
            failure: self.failures.len() as u32,
        };
        self.absorb_graph(own, at);
        let is_read = self.absorb_instances(own, at);
        self.failures.extend(own.failures.iter().map(|failure| at.failure(failure)));
        self.ready.extend(std::mem::take(&mut own.ready).into_iter().map(|node| node + at.node));
        if let Some((log, early)) = self.log.as_mut().zip(own.log.take()) {
            log.extend(early.into_iter().map(|(instance, state)| (instance + at.instance, state)));
        }
        self.unsettled += own.unsettled;
        self.counts += own.counts;
        self.task_count += own.task_count;

        let has_provenance =
            |node: u32| own.nodes[node as usize].progress != Progress::Given || own.is_copy(node);
        let sinks =
            (0..own.graph.node_count()).filter(|&it| !is_read[it as usize] && has_provenance(it));
        sinks.map(|node| node + at.node).collect()
    }

    fn absorb_graph(&mut self, own: &mut Self, at: Offsets) {
        let profiles = Vec::from_iter(own.profiles.iter().map(|it| self.profile_number(it)));
        let first_entry = self.dependents.len() as u32;
        let entry = |entry: u32| if entry == NONE { NONE } else { entry + first_entry };
        let dependents = std::mem::take(&mut own.dependents).into_iter();
        self.dependents.extend(dependents.map(|(node, next)| (node + at.node, entry(next))));
        for (node, state) in (0..).zip(&own.nodes) {
            self.graph.add_node(own.graph.node(node).clone());
            own.results.get(node).into_iter().for_each(|it| self.results.set(node + at.node, it));
            self.nodes.push(NodeState {
                progress: match state.progress {
                    Progress::Failed(failure) => Progress::Failed(failure + at.failure),
                    progress => progress,
                },
                profile: profiles[state.profile as usize],
                first_instance: state.first_instance + at.instance,
                first_dependent: entry(state.first_dependent),
            });
        }
        for rel in 0..own.graph.rel_count() {
            let ((from, rel_type, to), properties) =
                (own.graph.rel(rel), own.graph.properties_of(rel));
            self.graph.add_rel(from + at.node, rel_type, to + at.node, properties.clone());
        }
        if let Some(copies) = &own.copies {
            Arc::make_mut(self.copies.get_or_insert_default()).absorb(copies, at.node);
        }
    }

    /// Expansions mostly share a few profiles, and the trace spells each out once.
    fn profile_number(&mut self, profile: &Arc<Profile>) -> u32 {
        /// How many of the latest are looked through.
        const RECENT: usize = 64;
        let mut recent = self.profiles.iter().enumerate().rev().take(RECENT);
        let known = recent.find(|(_, known)| Arc::ptr_eq(known, profile)).map(|(number, _)| number);
        known.unwrap_or_else(|| {
            self.profiles.push(Arc::clone(profile));
            self.profiles.len() - 1
        }) as u32
    }

    /// Returns which of its nodes are read.
    fn absorb_instances(&mut self, own: &mut Self, at: Offsets) -> Vec<bool> {
        let (bindings, mut is_read) =
            (std::mem::take(&mut own.bindings), vec![false; own.nodes.len()]);
        for &instance in &own.instances {
            self.instances
                .push(Instance { bindings: self.bindings.len() as u32, ..at.instance(instance) });
            if !instance.was_eligible() {
                continue;
            }
            let task = &own.tasks.tasks[usize::from(instance.task)];
            for matches in reads::matches(task, &bindings, instance.bindings) {
                self.bindings.push(matches.count as u32);
                matches.for_each(|element, is_node| {
                    self.bindings.push(element + if is_node { at.node } else { at.rel });
                    if is_node {
                        is_read[element as usize] = true;
                    }
                });
            }
        }
        is_read
    }

    /// Gives an expansion whose tasks have all ended their values and failures.
    pub(super) fn hand_back(&mut self, expansion: u32) -> Step {
        let expansions = self.expansions();
        let graft =
            expansions.all[expansion as usize].graft.map(|at| &mut expansions.grafts[at as usize]);
        let Some((nodes, instances, mut own)) =
            graft.and_then(|it| Some((it.nodes.clone(), it.instances.clone(), it.own.take()?)))
        else {
            return Step::Read { expansion, own: None, setback: None };
        };
        let mut failures = Vec::new();
        for (node, here) in (0..).zip(nodes.start + 1..nodes.end) {
            match self.nodes[here as usize].progress {
                Progress::Produced(instance) => {
                    let own_instance = instance - instances.start;
                    own.graph.set_node(node, self.graph.node(here).clone());
                    own.nodes[node as usize].progress = Progress::Produced(own_instance);
                    own.instances[own_instance as usize].detail =
                        self.instances[instance as usize].detail;
                }
                Progress::Failed(failure) => failures.push(failure),
                _ => {}
            }
        }
        failures.sort_unstable();
        failures.dedup();
        own.failures = failures.iter().map(|&it| self.failures[it as usize].clone()).collect();
        let first = own
            .failures
            .iter()
            .filter(|it| it.kind != FailureKind::Withheld)
            .min_by_key(|it| it.node);
        let failed =
            first.map(|it| it.origin.clone().unwrap_or_else(|| it.message.as_str().into()));
        // Their nodes have the submission's numbers, which mean nothing there.
        own.failures.iter_mut().for_each(|failure| failure.node = 0);
        let setback =
            failed.map(Setback::Failed).or(failures.first().map(|&it| Setback::Withheld(it)));
        Step::Read { expansion, own: Some(own), setback }
    }
}
