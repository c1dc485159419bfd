//! A live submission's graph between updates, and the spreading of changed values through it.
//!
//! The nodes to run again are taken in the order of their ranks, in rounds. Each round is a small
//! submission. So that a long chain does not need a round for each link, a round also takes some nodes
//! downstream on a guess; those whose inputs turn out the same are found cached. It guesses about as
//! many as changed in the round before, which keeps the work in proportion to what does change.

use std::{collections::BTreeSet, sync::Arc};

use cypherflow_graph::{
    Direction, Draft, Ends, GraphRead, Hop, NodeId, Properties, Record, RelId, Symbol, Value,
};
use cypherflow_store::FACTS_SPACE;
use foldhash::{HashMap, HashSet};

use super::{reads::changed_keys, table::Evaluator};
use crate::{
    Error, File,
    files::Pins,
    forward::forward,
    lifecycle::{Excerpt, Machine, Wiring},
    names::KEYS,
    submission::{Projection, Site, over_experience},
    syntax,
    task::TaskSet,
};

/// The least number of nodes that a round takes on a guess.
const GUESSES: usize = 32;

pub(super) struct Settled {
    base: Arc<Machine>,
    projection: Projection,
    written: Vec<Record>,
    /// The nodes whose values are no longer those of the base.
    revised: HashMap<u32, Record>,
    /// `None` if the base failed, which leaves nothing to build on.
    wiring: Option<Wiring>,
    /// The properties that decide which paths match.
    matched_keys: HashSet<Symbol>,
    pins: Pins,
}

impl Settled {
    pub fn new(
        (base, written, projection): (Arc<Machine>, Vec<Record>, Projection),
        has_succeeded: bool,
        tasks: &TaskSet,
        pins: Pins,
    ) -> Self {
        let records = (0..base.own_node_count()).map(|node| base.record_of(node));
        records.flat_map(values_with_files).for_each(|value| pins.add(value));
        let (wiring, matched_keys) = (has_succeeded.then(|| base.wiring()), matched_keys(tasks));
        Self { base, projection, written, revised: HashMap::default(), wiring, matched_keys, pins }
    }

    /// How many nodes and relationships it keeps in memory.
    pub fn size(&self) -> u64 {
        self.base.size()
    }

    pub fn parts(&self) -> usize {
        self.projection.parts()
    }

    pub fn can_be_revised(&self) -> bool {
        self.wiring.is_some()
    }

    /// The node that is the submission's own copy of a fact.
    pub fn copy_of(&self, fact: u32) -> Option<u32> {
        self.base.copies()?.number_of(NodeId::new(FACTS_SPACE, fact))
    }

    /// Whether the same tasks would be open and eligible, had `node` been written as `new`.
    pub fn keeps_shape(&self, node: u32, new: &Record, is_copy: bool, tasks: &TaskSet) -> bool {
        let old = &self.written[node as usize];
        let is_computed = |record: &Record| {
            let (mut alone, id) = (Draft::default(), NodeId::new(Draft::SPACE, 0));
            alone.add_node(record.clone());
            let own = tasks.for_labels(record.labels);
            let tests =
                own.map(|(_, task)| task.computed_when.test(&alone, &[Value::NodeRef(id)]).ok());
            Option::<Vec<_>>::from_iter(tests)
        };
        let keeps_tasks = || {
            old.properties.is_empty() == new.properties.is_empty()
                && is_computed(new).is_some_and(|now| Some(now) == is_computed(old))
        };
        !changed_keys(old, new).any(|key| self.matched_keys.contains(&key))
            && (is_copy || keeps_tasks())
    }

    /// Writes nodes anew, and has `run` compute what depends on them. Returns the nodes whose values
    /// have changed, or `None` if `run` gives up, after which this is of no further use.
    pub fn revise(
        &mut self,
        edits: HashMap<u32, Record>,
        mut run: impl FnMut(Excerpt) -> Option<Arc<Machine>>,
    ) -> Option<Vec<NodeId>> {
        let wiring = self.wiring.take()?;
        let ranked = |&node: &u32| (wiring.ranks[node as usize], node);
        let (mut due, mut changed) = (BTreeSet::new(), Vec::new());
        for (node, record) in edits {
            self.written[node as usize] = record.clone();
            if self.base.is_produced(node) {
                due.insert(ranked(&node));
            } else if self.set(node, record) {
                changed.push(node);
                due.extend(wiring.readers(node).iter().map(ranked));
            }
        }
        let mut guesses = GUESSES;
        while !due.is_empty() {
            let round = self.next_round(&wiring, &mut due, guesses);
            let written = |node: u32| &self.written[node as usize];
            let machine =
                run(Excerpt::new(&self.base, &round, written, |node| self.current(node)))?;
            let (before, done) = (changed.len(), HashSet::from_iter(round.iter().copied()));
            for (number, &node) in (0..).zip(&round) {
                if self.set(node, machine.record_of(number).clone()) {
                    changed.push(node);
                    due.extend(
                        wiring.readers(node).iter().filter(|it| !done.contains(it)).map(ranked),
                    );
                }
            }
            guesses = GUESSES.max(2 * (changed.len() - before));
        }
        self.wiring = Some(wiring);
        let changed =
            Vec::from_iter(changed.into_iter().map(|node| NodeId::new(Draft::SPACE, node)));
        let is_early =
            |&node: &NodeId| self.projection.has_read_early(node, self.current(node.index()));
        (!changed.iter().any(is_early)).then_some(changed)
    }

    /// Takes nodes from `due` and their readers, by rank, so that none is left out that one of them
    /// reads and that may yet change.
    fn next_round(
        &self,
        wiring: &Wiring,
        due: &mut BTreeSet<(u32, u32)>,
        mut guesses: usize,
    ) -> Vec<u32> {
        // Once a node is left out, nothing of a higher rank may be taken.
        let (mut round, mut guessed, mut horizon) = (Vec::new(), BTreeSet::new(), u32::MAX);
        while let Some(&next @ (rank, node)) = due.first().into_iter().chain(guessed.first()).min()
            && rank <= horizon
        {
            guessed.remove(&next);
            if !due.remove(&next) {
                if guesses == 0 || !self.base.is_cheap_to_repeat(node) {
                    horizon = rank;
                    continue;
                }
                guesses -= 1;
            }
            round.push(node);
            match wiring.readers(node) {
                readers if readers.len() > guesses => horizon = rank,
                readers => {
                    guessed.extend(readers.iter().map(|&it| (wiring.ranks[it as usize], it)))
                }
            }
        }
        round
    }

    fn current(&self, node: u32) -> &Record {
        self.revised.get(&node).unwrap_or_else(|| self.base.record_of(node))
    }

    /// Returns whether the value is new.
    fn set(&mut self, node: u32, record: Record) -> bool {
        let is_new = *self.current(node) != record;
        if is_new {
            values_with_files(&record).for_each(|value| self.pins.add(value));
            values_with_files(self.current(node)).for_each(|value| self.pins.remove(value));
            self.revised.insert(node, record);
        }
        is_new
    }

    /// Gives `read` the means to evaluate the `RETURN` on the current values.
    pub fn evaluating<T>(
        &self,
        site: Site<'_>,
        read: impl FnOnce(&Evaluator<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let current =
            Current { base: &self.base.settled(&site.shared.ledger), revised: &self.revised };
        let finish = |part, graph: &dyn GraphRead| self.projection.finish(part, graph, site);
        over_experience(current, self.base.copies(), site, |graph| {
            read(&Evaluator { graph, finish: &finish })
        })
    }
}

fn values_with_files(record: &Record) -> impl Iterator<Item = &Value> {
    record.properties.iter().map(|property| &property.value).filter(|value| File::may_be_in(value))
}

fn matched_keys(tasks: &TaskSet) -> HashSet<Symbol> {
    let inputs = tasks.tasks.iter().flat_map(|task| &task.spec.inputs);
    let paths = inputs.filter_map(|(_, input)| cypherflow_cypher::parse_pattern(&input.path).ok());
    let mut keys = HashSet::default();
    for path in paths {
        let entries = path.nodes().flat_map(|node| syntax::entries(&node.properties));
        keys.extend(entries.map(|(key, _)| Symbol::new(key.as_str())));
    }
    keys
}

struct Current<'a> {
    base: &'a dyn GraphRead,
    revised: &'a HashMap<u32, Record>,
}

impl Current<'_> {
    fn inner(&self) -> &dyn GraphRead {
        self.base
    }

    fn revised(&self, node: NodeId) -> Option<&Record> {
        self.revised.get(&node.index()).filter(|_| node.space() == Draft::SPACE)
    }
}

/// A `RETURN` searches Experience alone, so it does not matter that scans see the old values.
impl GraphRead for Current<'_> {
    forward!(ends, rel_properties, expand, degree, scan, seek, estimates);

    fn record(&self, node: NodeId) -> Option<&Record> {
        self.revised(node).or_else(|| self.base.record(node))
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        match self.revised(node).filter(|_| !KEYS.owns(key)) {
            Some(record) => record.properties.get(key).into(),
            None => self.base.node_property(node, key),
        }
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.base.rel_property(rel, key)
    }
}
