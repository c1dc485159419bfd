//! Adding derivations to the results, whose nodes are merged by content.

use std::{hash::BuildHasher, sync::Arc};

use cypherflow_graph::{GraphRead, Labels, Properties, Record, Rel, Value};
use cypherflow_store::{Derivation, Key, Portable, Recipe, Results};
use foldhash::{HashMap, quality::RandomState};
use smallvec::SmallVec;

use super::{BATCH, table::Table};
use crate::{
    names::{self, SNAPSHOT},
    task::CompiledTask,
};

/// By digest, parameters and whether they are foreign.
pub(super) type Recipes = HashMap<([u8; 32], Labels, bool), u32>;

pub(super) struct ByContent {
    pub table: Table,
    hasher: RandomState,
}

impl ByContent {
    pub fn new(results: &Results) -> Self {
        let (graph, hasher) = (results.graph.graph(), RandomState::default());
        let entries =
            graph.nodes_from(0).map(|(index, node)| (hasher.hash_one(node) as u32, index));
        Self { table: Table::new(graph.estimate_nodes(None), entries), hasher }
    }

    #[inline]
    pub fn hash(&self, record: &Record) -> u32 {
        self.hasher.hash_one(record) as u32
    }

    #[inline]
    pub fn find(&self, results: &Results, hash: u32, record: &Record) -> Option<u32> {
        self.table.find(hash, |index| results.node(index) == record)
    }
}

/// Adds derivations: first their nodes, then for each its relationships and itself.
pub(crate) struct Recorder<'a> {
    results: &'a mut Results,
    by_content: &'a mut ByContent,
    recipes: &'a mut Recipes,
    /// The task whose derivation without parameters was added last, and its recipe.
    last_recipe: Option<([u8; 32], u32)>,
}

/// A node of a submission, on its way to the results.
pub(crate) struct Listed {
    pub number: u32,
    /// Whether no task of the submission produced it.
    pub is_given: bool,
    pub record: Record,
}

/// What a derivation records beside its task, nodes and relationships.
pub(crate) struct Computation {
    pub instance: u32,
    pub task_id: u64,
    pub key: Key,
    /// What was written on the output node.
    pub parameters: Properties,
    pub time: u64,
    /// In seconds.
    pub cost: f32,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        results: &'a mut Results,
        by_content: &'a mut ByContent,
        recipes: &'a mut Recipes,
    ) -> Self {
        Self { results, by_content, recipes, last_recipe: None }
    }

    /// Says how many more tasks may soon be recorded, each with about two new nodes.
    pub fn expect(&mut self, tasks: usize) {
        self.by_content.table.expected = 2 * tasks;
    }

    /// Gives `added` the number of each of `nodes` and its index. Those that are new are added.
    pub fn add_nodes(&mut self, nodes: Vec<Listed>, mut added: impl FnMut(u32, u32)) {
        let (mut nodes, mut hashes) = (nodes.into_iter(), [0; BATCH]);
        while nodes.len() > 0 {
            let hashes = &mut hashes[..nodes.len().min(BATCH)];
            hashes
                .iter_mut()
                .zip(nodes.as_slice())
                .for_each(|(hash, node)| *hash = self.by_content.hash(&node.record));
            self.by_content.table.warm(hashes.iter().copied());
            for (&hash, Listed { number, is_given, record }) in hashes.iter().zip(&mut nodes) {
                added(number, self.add_node(hash, record, is_given));
            }
        }
    }

    #[inline]
    fn add_node(&mut self, hash: u32, record: Record, is_given: bool) -> u32 {
        let known = self.by_content.find(self.results, hash, &record);
        if let Some(index) = known.filter(|_| is_given) {
            self.results.given_again.push(index);
        }
        known.unwrap_or_else(|| {
            let index = self.results.graph.push_node(record);
            self.by_content.table.insert(hash, index);
            index
        })
    }

    /// Adds a derivation that a cluster's log has brought, with its nodes and relationships.
    pub(super) fn import(&mut self, recipe: &Recipe, derivation: Portable, is_foreign: bool) {
        let Portable { key, task_id, time, cost, nodes, output, rels } = derivation;
        let mut indexes = SmallVec::<[u32; 8]>::with_capacity(nodes.len());
        for ((record, is_given), place) in nodes.into_iter().zip(0..) {
            let next = self.results.graph.graph().node_slots();
            let index = self.add_node(self.by_content.hash(&record), record, is_given);
            // A new node is taken for a given unless it is the output, which may be wrong either way.
            match (index == next, is_given, place == output) {
                (true, true, true) => self.results.given_again.push(index),
                (true, false, false) => self.results.orphans.push(index),
                _ => {}
            }
            indexes.push(index);
        }
        for mut rel in rels {
            (rel.from, rel.to) = (indexes[rel.from as usize], indexes[rel.to as usize]);
            self.add_rel(rel);
        }
        let named = (recipe.digest, recipe.parameters, is_foreign);
        let recipe = self.number(named, || Recipe { is_foreign, ..recipe.clone() });
        let (output, rels_end) = (indexes[output as usize], self.results.graph.graph().rel_slots());
        let derivation = Derivation { key, recipe, output, rels_end, cost, task_id, time };
        self.results.derivations.push(derivation);
    }

    #[inline]
    pub fn add_rel(&mut self, rel: Rel) {
        self.results.graph.push_rel(rel);
    }

    /// Adds a derivation that read the relationships added since the last.
    #[inline]
    pub fn add_derivation(&mut self, of: &Computation, task: &CompiledTask, output: u32) {
        let recipe = match self.last_recipe {
            Some((digest, recipe)) if of.parameters.is_empty() && digest == task.digest => recipe,
            _ => self.recipe(task, &of.parameters),
        };
        let Computation { key, task_id, time, cost, .. } = *of;
        let rels_end = self.results.graph.graph().rel_slots();
        self.results.derivations.push(Derivation {
            key,
            recipe,
            output,
            rels_end,
            cost,
            task_id,
            time,
        });
    }

    fn recipe(&mut self, task: &CompiledTask, parameters: &Properties) -> u32 {
        let (digest, parameters) =
            (task.digest, parameters.iter().map(|it| it.key).collect::<Labels>());
        let recipe = self.number((digest, parameters, false), || task.recipe(parameters));
        self.last_recipe = parameters.is_empty().then_some((digest, recipe));
        recipe
    }

    fn number(&mut self, named: ([u8; 32], Labels, bool), new: impl FnOnce() -> Recipe) -> u32 {
        *self.recipes.entry(named).or_insert_with(|| {
            self.results.recipes.push(new());
            self.results.recipes.len() as u32 - 1
        })
    }
}

impl CompiledTask {
    /// The recipe of its derivations on nodes that have these `parameters`.
    pub(crate) fn recipe(&self, parameters: Labels) -> Recipe {
        let definition = Some(Arc::new(self.spec.definition()));
        let (task, version, digest) = (self.name.clone(), self.version.clone(), self.digest);
        Recipe { task, version, digest, parameters, definition, is_foreign: false }
    }
}

/// What Experience keeps of a fact that a task read: `(:Snapshot {bucket, …})`.
pub(crate) fn snapshot_of(fact: &Record) -> Record {
    let bucket = match *fact.labels {
        [] => Value::Null,
        [label] => label.into(),
        _ => fact.labels.iter().copied().collect(),
    };
    let escaped = names::escape(&fact.properties, &["bucket"]);
    Record::new(*SNAPSHOT, escaped.chain([("bucket".into(), bucket)]).collect::<Properties>())
}
