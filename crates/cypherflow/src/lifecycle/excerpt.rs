//! Running a few nodes of a settled submission again, as a submission of their own.

use std::sync::Arc;

use cypherflow_graph::{Draft, GraphRead, Labels, NodeId, Numbering, Record};
use cypherflow_store::{SubmissionId, TaskState, Transitions};
use foldhash::HashMap;

use super::{Detail, Instance, Machine, NONE, NodeState, Progress};
use crate::{names::KEYS, submission::Copies, task::Profile};

/// Who reads whom, among the nodes that a submission wrote itself.
pub(crate) struct Wiring {
    /// Each node's is above those of the nodes that it reads.
    pub ranks: Vec<u32>,
    /// Where each node's readers start.
    starts: Vec<u32>,
    readers: Vec<u32>,
}

impl Wiring {
    pub fn readers(&self, node: u32) -> &[u32] {
        &self.readers[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

/// Nodes to run again, of a machine that has settled with no failure.
pub(crate) struct Excerpt {
    base: Arc<Machine>,
    graph: Draft,
    /// For each of its nodes, that of the base. The first `open` are to be computed.
    originals: Vec<u32>,
    open: usize,
    bindings: Vec<u32>,
    instances: Vec<Instance>,
}

impl Machine {
    pub fn record_of(&self, node: u32) -> &Record {
        self.graph.node(node)
    }

    /// Whether a task has produced `node`.
    pub fn is_produced(&self, node: u32) -> bool {
        matches!(self.nodes[node as usize].progress, Progress::Produced(_))
    }

    /// Whether running `node` with the same inputs is sure to be no more than a look into the cache.
    pub fn is_cheap_to_repeat(&self, node: u32) -> bool {
        let is_cheap =
            |it| !self.task(it).spec.volatile && self.answer_sources(it).next().is_none();
        self.once_eligible(node).all(is_cheap)
    }

    fn once_eligible(&self, node: u32) -> impl Iterator<Item = u32> {
        self.instances_of(node).filter(|&instance| self.instances[instance as usize].was_eligible())
    }

    /// Calls `visit` with each node that an eligible task of `node` reads.
    fn for_each_read(&self, node: u32, mut visit: impl FnMut(u32)) {
        for matches in self.once_eligible(node).flat_map(|instance| self.matches(instance)) {
            matches.for_each(|element, is_node| {
                if is_node {
                    visit(element);
                }
            });
        }
    }

    /// For a machine that has settled with no failure, and so has no cycle.
    pub fn wiring(&self) -> Wiring {
        let count = self.own_node_count();
        let (mut starts, mut unranked) = (vec![0; count as usize + 1], vec![0u32; count as usize]);
        for node in 0..count {
            self.for_each_read(node, |read| {
                starts[read as usize] += 1;
                unranked[node as usize] += 1;
            });
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut readers = vec![0; starts[count as usize] as usize];
        for node in 0..count {
            self.for_each_read(node, |read| {
                starts[read as usize] -= 1;
                readers[starts[read as usize] as usize] = node;
            });
        }

        let mut wiring = Wiring { ranks: Vec::new(), starts, readers };
        let mut ranks = vec![0; count as usize];
        let mut ranked = Vec::from_iter((0..count).filter(|&node| unranked[node as usize] == 0));
        while let Some(node) = ranked.pop() {
            for &reader in wiring.readers(node) {
                ranks[reader as usize] = ranks[reader as usize].max(ranks[node as usize] + 1);
                unranked[reader as usize] -= 1;
                ranked.extend((unranked[reader as usize] == 0).then_some(reader));
            }
        }
        wiring.ranks = ranks;
        wiring
    }
}

impl Excerpt {
    /// Takes `nodes` as they were `written`, with the `current` values of what else they read. Their
    /// tasks keep their matches, which a graph with parts left out might not give again.
    pub fn new<'a>(
        base: &Arc<Machine>,
        nodes: &[u32],
        written: impl Fn(u32) -> &'a Record,
        current: impl Fn(u32) -> &'a Record,
    ) -> Self {
        let (mut graph, mut originals) = (Draft::default(), nodes.to_vec());
        let add_written = |&node: &u32| (node, graph.add_node(written(node).clone()));
        let mut numbers = HashMap::from_iter(nodes.iter().map(add_written));
        let mut number = |graph: &mut Draft, node: u32| {
            *numbers.entry(node).or_insert_with(|| {
                originals.push(node);
                graph.add_node(current(node).clone())
            })
        };
        let (mut rels, mut bindings, mut instances) = (HashMap::default(), Vec::new(), Vec::new());
        for (node, &original) in (0..).zip(nodes) {
            for instance in base.once_eligible(original) {
                instances.push(Instance {
                    node,
                    bindings: bindings.len() as u32,
                    task: base.instances[instance as usize].task,
                    transitions: Transitions::START.then(TaskState::Eligible),
                    detail: Detail::None,
                });
                for matches in base.matches(instance) {
                    bindings.push(matches.count as u32);
                    matches.for_each(|element, is_node| {
                        bindings.push(match is_node {
                            true => number(&mut graph, element),
                            false => *rels.entry(element).or_insert_with(|| {
                                let (from, rel_type, to) = base.graph.rel(element);
                                let (from, to) = (number(&mut graph, from), number(&mut graph, to));
                                graph.add_rel(
                                    from,
                                    rel_type,
                                    to,
                                    base.graph.properties_of(element).clone(),
                                )
                            }),
                        });
                    });
                }
            }
        }
        Self { base: Arc::clone(base), graph, originals, open: nodes.len(), bindings, instances }
    }

    pub fn into_machine(self, id: SubmissionId, logged: bool) -> Machine {
        let Self { base, graph, originals, open, bindings, instances } = self;
        let mut machine = Machine::empty(&base.tasks, id, graph, None, logged);
        let (mut copies, mut label_sets) = (Copies::default(), Numbering::<Labels>::default());
        for (node, &original) in (0..).zip(&originals) {
            let is_open = (node as usize) < open;
            let fact = base.copies.as_ref().filter(|_| base.is_copy_of_fact(original));
            fact.into_iter().for_each(|all| copies.take_one(all, original, node));
            if !is_open && fact.is_none() && (base.is_produced(original) || base.is_copy(original))
            {
                let id =
                    base.view().node_property(NodeId::new(Draft::SPACE, original), KEYS.task_id);
                machine.inherited.insert(node, id);
            }
            let is_written = !base.is_copy(original);
            let labels =
                if is_written { machine.graph.node(node).labels } else { Labels::default() };
            let (profile, is_new) = label_sets.number(labels);
            machine
                .profiles
                .extend(is_new.then(|| Arc::new(Profile { labels, ..Profile::default() })));
            machine.nodes.push(NodeState {
                progress: if is_open { Progress::Waiting(0) } else { Progress::Given },
                profile: profile as u32,
                first_instance: instances.partition_point(|it| it.node < node) as u32,
                first_dependent: NONE,
            });
        }
        machine.copies = Some(Arc::new(copies));
        (machine.task_count, machine.instances, machine.bindings) =
            (instances.len() as u64, instances, bindings);
        machine.connect(&base.tasks);
        machine
    }
}
