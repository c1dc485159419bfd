//! From a written graph to tasks that are Eligible or NotEligible, and who waits for whom.

use std::sync::Arc;

use cypherflow_graph::{Draft, NodeId, Numbering, Value};
use cypherflow_query::MatchScratch;
use cypherflow_store::{Counts, RESULTS_SPACE, SubmissionId, TaskState, Transitions};

use super::{
    Detail, FailureKind, Instance, Machine, NONE, NodeState, Progress, reads, record::ResultIndexes,
};
use crate::{
    Error,
    names::{self, KEYS},
    submission::Copies,
    task::{Cardinality, CompiledInput, CompiledTask, Signature, TaskSet},
};

/// Keeps every index into the bindings within 32 bits, with room to spare.
const MAX_BINDINGS: usize = 1 << 30;

type Profiles = Numbering<Option<Signature>>;

/// What matching needs while it goes through the nodes.
#[derive(Default)]
pub(super) struct Matcher {
    scratch: MatchScratch,
    ids: Vec<u64>,
}

impl Matcher {
    /// The matches of `input` around `node`: the ids of each one's elements.
    #[inline]
    pub fn run(
        &mut self,
        graph: &Draft,
        input: &CompiledInput,
        node: u32,
    ) -> Result<std::slice::ChunksExact<'_, u64>, cypherflow_query::Error> {
        self.ids.clear();
        input.matcher.matches(
            graph,
            NodeId::new(Draft::SPACE, node),
            &mut self.scratch,
            &mut self.ids,
        )?;
        Ok(self.ids.chunks_exact(input.length))
    }
}

impl Machine {
    /// A machine that has `graph`, but knows nothing of its nodes yet.
    pub(super) fn empty(
        tasks: &Arc<TaskSet>,
        id: SubmissionId,
        graph: Draft,
        copies: Option<Arc<Copies>>,
        logged: bool,
    ) -> Self {
        let (nodes, rels) = (graph.node_count() as usize, graph.rel_count() as usize);
        Self {
            tasks: Arc::clone(tasks),
            id,
            first_task_id: 0,
            graph,
            copies,
            inherited: Default::default(),
            nodes: Vec::with_capacity(nodes),
            results: ResultIndexes::new(nodes),
            instances: Vec::with_capacity(nodes),
            bindings: Vec::with_capacity(3 * rels),
            dependents: Vec::with_capacity(rels),
            profiles: Vec::new(),
            ready: Vec::new(),
            reads_every_rel: true,
            unsettled: 0,
            active: 0,
            failures: Vec::new(),
            counts: Counts::default(),
            task_count: 0,
            log: logged.then(Vec::new),
            workers: Vec::new(),
            keying: Default::default(),
            expansions: None,
            values: Vec::new(),
        }
    }

    /// Finds the tasks of every node. `logged` says whether events may be asked for.
    pub fn new(
        tasks: &Arc<TaskSet>,
        id: SubmissionId,
        graph: Draft,
        copies: Option<Arc<Copies>>,
        logged: bool,
    ) -> Result<Self, Error> {
        let mut machine = Self::empty(tasks, id, graph, copies, logged);
        let (mut matcher, mut profiles) = (Matcher::default(), Profiles::default());
        let (mut broken, mut empty, keys) = (Vec::new(), Vec::new(), &*KEYS);
        for node in 0..machine.graph.node_count() {
            let (origin, properties) = (machine.origin(node), &machine.graph.node(node).properties);
            let is_empty = origin.is_none() && properties.is_empty();
            if origin.is_none() {
                names::check_written(properties, |key| keys.owns(key))
                    .map_err(|why| Error::Refused(format!("{}: {why}", machine.describe(node))))?;
            }
            let profile = machine.profile_of(tasks, node, origin, &mut profiles);
            if let Err(reason) = machine.instantiate(tasks, node, profile, &mut matcher) {
                broken.push((node, reason));
            } else if is_empty && machine.nodes[node as usize].progress == Progress::Given {
                empty.push(node);
            }
            if machine.bindings.len().max(machine.instances.len()) > MAX_BINDINGS {
                return Err(Error::Refused("the tasks' inputs match over a billion times".into()));
            }
        }
        machine.check_rels()?;
        machine.task_count += machine.instances.len() as u64;
        let is_read = machine.connect(tasks);
        for (node, reason) in broken {
            machine.fail(node, FailureKind::Other, "cannot be matched", reason);
        }
        machine.reads_every_rel = !is_read.contains(&false);
        machine.check_shapes(&empty, &is_read, &mut matcher);
        Ok(machine)
    }

    fn check_rels(&self) -> Result<(), Error> {
        let keys = &*KEYS;
        self.graph.rels_with_properties().try_for_each(|rel| {
            names::check_written(self.graph.properties_of(rel), |key| keys.owns(key)).map_err(
                |why| Error::Refused(format!("a :{} relationship: {why}", self.graph.rel(rel).1)),
            )
        })
    }

    #[inline]
    fn origin(&self, node: u32) -> Option<NodeId> {
        self.copies.as_ref()?.origin(node)
    }

    #[inline]
    pub(super) fn is_copy(&self, node: u32) -> bool {
        self.origin(node).is_some()
    }

    #[inline]
    pub(super) fn is_copy_of_fact(&self, node: u32) -> bool {
        self.origin(node).is_some_and(|origin| origin.space() != RESULTS_SPACE)
    }

    /// The number of the node's profile. A copy is never open, so its profile is empty.
    #[inline]
    fn profile_of(
        &mut self,
        tasks: &TaskSet,
        node: u32,
        origin: Option<NodeId>,
        known: &mut Profiles,
    ) -> u32 {
        let signature = origin.is_none().then(|| tasks.signature(&self.graph, node));
        let (number, is_new) = known.number(signature);
        if is_new {
            let is_open = |task: &CompiledTask| self.is_computed(task, node).is_ok_and(|is| !is);
            let profile = signature.map(|signature| tasks.profile(signature, is_open));
            self.profiles.push(profile.unwrap_or_default());
        }
        number as u32
    }

    #[inline]
    fn instantiate(
        &mut self,
        tasks: &TaskSet,
        node: u32,
        profile: u32,
        matcher: &mut Matcher,
    ) -> Result<(), String> {
        let first_instance = self.instances.len() as u32;
        self.nodes.push(NodeState {
            progress: Progress::Given,
            profile,
            first_instance,
            first_dependent: NONE,
        });
        let rejected = self.profiles[profile as usize].rejected.len() as u64;
        self.counts.not_eligible += rejected;
        self.task_count += rejected;
        for candidate in 0..self.profiles[profile as usize].candidates.len() {
            let (number, known_open) = self.profiles[profile as usize].candidates[candidate];
            let task = &tasks.tasks[usize::from(number)];
            let broken = |error| format!("task {}: {error}", task.name);
            if known_open || !self.is_computed(task, node).map_err(broken)? {
                self.add_instance(number, task, node, matcher).map_err(broken)?;
            }
        }
        Ok(())
    }

    /// Whether the `computed_when` of `task` is true of `node`.
    #[inline]
    pub(super) fn is_computed(
        &self,
        task: &CompiledTask,
        node: u32,
    ) -> Result<bool, cypherflow_query::Error> {
        task.computed_when.test(&self.view(), &[Value::NodeRef(NodeId::new(Draft::SPACE, node))])
    }

    fn add_instance(
        &mut self,
        number: u16,
        task: &CompiledTask,
        node: u32,
        matcher: &mut Matcher,
    ) -> Result<(), cypherflow_query::Error> {
        let start = self.bindings.len();
        let mut detail = Detail::None;
        for (number, input) in task.inputs.iter().enumerate() {
            let matches = matcher.run(&self.graph, input, node)?;
            detail = mismatch(input, number, matches.len());
            if detail != Detail::None {
                self.bindings.truncate(start);
                break;
            }
            self.bindings.push(matches.len() as u32);
            for ids in matches {
                self.bindings.extend(input.slots.iter().map(|slot| ids[slot.position] as u32));
            }
        }
        let state =
            if detail == Detail::None { TaskState::Eligible } else { TaskState::NotEligible };
        if state == TaskState::Eligible {
            self.nodes[node as usize].progress = Progress::Waiting(0);
        }
        self.counts.add(state);
        let transitions = Transitions::START.then(state);
        self.instances.push(Instance {
            node,
            bindings: start as u32,
            task: number,
            transitions,
            detail,
        });
        Ok(())
    }

    /// Makes each node wait for what its eligible tasks read, and returns which relationships they
    /// read.
    pub(super) fn connect(&mut self, tasks: &TaskSet) -> Vec<bool> {
        let mut is_read = vec![false; self.graph.rel_count() as usize];
        let Self { instances, bindings, nodes, dependents, .. } = self;
        for instance in instances.iter().filter(|instance| instance.detail == Detail::None) {
            let mut waits = 0;
            let task = &tasks.tasks[usize::from(instance.task)];
            for matches in reads::matches(task, bindings, instance.bindings) {
                matches.for_each(|element, is_node| {
                    if !is_node {
                        is_read[element as usize] = true;
                        return;
                    }
                    let read = &mut nodes[element as usize];
                    if read.progress != Progress::Given {
                        dependents.push((instance.node, read.first_dependent));
                        read.first_dependent = dependents.len() as u32 - 1;
                        waits += 1;
                    }
                });
            }
            if let Progress::Waiting(count) = &mut nodes[instance.node as usize].progress {
                *count += waits;
            }
        }
        // `ready` is a stack, and nodes should start in the order in which they were written.
        for (node, state) in self.nodes.iter().enumerate().rev() {
            self.unsettled += usize::from(state.progress != Progress::Given);
            if state.progress == Progress::Waiting(0) {
                self.ready.push(node as u32);
            }
        }
        is_read
    }
}

impl Instance {
    pub(super) fn was_eligible(&self) -> bool {
        self.transitions.then(TaskState::Eligible) == self.transitions
    }
}

/// Why `count` matches do not suit the cardinality of `input`, which has this `number`.
#[inline]
pub(super) fn mismatch(input: &CompiledInput, number: usize, count: usize) -> Detail {
    match (input.cardinality, count) {
        (Cardinality::One, 0) => Detail::Lacks(number as u16),
        (Cardinality::One | Cardinality::Optional, 2..) => Detail::Surplus(number as u16),
        _ => Detail::None,
    }
}
