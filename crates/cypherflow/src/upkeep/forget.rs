//! Revoking derivations.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    ops::ControlFlow,
    sync::Arc,
};

use cypherflow_graph::{ArcStr, Node, NodeId, Value};
use cypherflow_store::{Derivation, Key, RESULTS_SPACE, Results};
use foldhash::HashSet;
use roaring::RoaringBitmap;

use crate::{
    Engine, Error, GraphName, Query, Rows,
    cluster::Choice,
    engine::off_thread,
    experience::Linked,
    names::{EXPANDED, EXPANSION, KEYS},
};

/// Which derivations to [forget](Engine::forget): those that meet every condition given.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Forget {
    choice: Choice,
    query: Option<Query<'static>>,
    is_preview: bool,
}

impl Forget {
    /// No condition yet. At least one is needed.
    pub fn new() -> Self {
        Self::default()
    }

    /// Those of the task with this name, or of any that has been named.
    pub fn task(mut self, name: impl Into<ArcStr>) -> Self {
        self.choice.tasks.push(name.into());
        self
    }

    /// Those of this version.
    pub fn version(mut self, version: impl Into<ArcStr>) -> Self {
        self.choice.version = Some(version.into());
        self
    }

    /// The one with this key, or with any that has been given.
    pub fn key(mut self, key: Key) -> Self {
        self.choice.keys.get_or_insert_default().insert(key);
        self
    }

    /// Those that a query returns: their keys, their relationships, or the nodes that they produced.
    pub fn matching(self, query: impl Into<Query<'static>>) -> Self {
        Self { query: Some(query.into()), ..self }
    }

    /// If true, only says what would be forgotten.
    pub fn preview(self, is_preview: bool) -> Self {
        Self { is_preview, ..self }
    }
}

/// What [`Engine::forget`] revoked, or would have.
pub struct Forgotten {
    results: Arc<Linked>,
    derivations: RoaringBitmap,
    in_flight: usize,
}

impl Forgotten {
    /// How many derivations.
    pub fn count(&self) -> u64 {
        self.derivations.len()
    }

    /// How many computations were under way that it applies to. The result of each goes only to the
    /// task that began it, and is not cached.
    pub fn in_flight(&self) -> usize {
        self.in_flight
    }

    /// How many derivations of each task and version.
    pub fn by_task(&self) -> BTreeMap<(&str, &str), u64> {
        let (results, mut counts) = (&self.results.results, BTreeMap::new());
        for index in &self.derivations {
            let recipe = &results.recipes[results.derivations[index as usize].recipe as usize];
            *counts.entry((&*recipe.task, &*recipe.version)).or_default() += 1;
        }
        counts
    }

    /// The first `limit` of them, as `derivation`, `task`, `version`, `inputs` and `output`.
    pub fn rows(&self, limit: usize) -> Rows {
        /// A task may have read a million nodes.
        const INPUTS: usize = 10;
        let results = &self.results.results;
        let node = |index| {
            let id = NodeId::new(RESULTS_SPACE, index);
            Value::Node(Node { id, record: results.node(index).clone() }.into())
        };
        let row = |index: u32| {
            let Derivation { key, recipe, output, .. } = results.derivations[index as usize];
            let (recipe, mut seen) = (&results.recipes[recipe as usize], HashSet::default());
            let inputs = results.nodes_of(index).filter(|&it| it != output && seen.insert(it));
            let (task, version) = (recipe.task.clone().into(), recipe.version.clone().into());
            vec![
                key.to_string().into(),
                task,
                version,
                inputs.take(INPUTS).map(node).collect(),
                node(output),
            ]
        };
        let columns = ["derivation", "task", "version", "inputs", "output"].map(String::from);
        Rows::new(columns.into(), self.derivations.iter().take(limit).map(row).collect())
    }
}

impl fmt::Debug for Forgotten {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forgotten")
            .field("by_task", &self.by_task())
            .field("in_flight", &self.in_flight)
            .finish()
    }
}

/// What a query has returned.
#[derive(Default)]
struct Matches {
    keys: HashSet<Key>,
    outputs: RoaringBitmap,
}

impl Matches {
    fn add(&mut self, value: &Value, graph: GraphName) -> Result<(), Error> {
        let mut add_key = |key: Option<&Value>| key.map_or(Ok(()), |key| self.add(key, graph));
        match value {
            Value::Null => {}
            Value::List(items) => items.iter().try_for_each(|item| add_key(Some(item)))?,
            Value::Path(path) => path
                .relationships
                .iter()
                .try_for_each(|it| add_key(it.properties.get(KEYS.derivation)))?,
            Value::Node(node) if graph == GraphName::Submissions => {
                add_key(node.record.properties.get(KEYS.derivation))?
            }
            Value::Node(node) if node.id.space() == RESULTS_SPACE => {
                _ = self.outputs.insert(node.id.index())
            }
            Value::Relationship(rel)
                if graph == GraphName::Experience && rel.id.space() == RESULTS_SPACE =>
            {
                add_key(rel.properties.get(KEYS.derivation))?
            }
            other => {
                let key =
                    other.as_str().filter(|text| text.len() == 32).and_then(|it| it.parse().ok());
                self.keys.insert(key.ok_or_else(|| {
                    Error::Refused(format!(
                        "the query returned {:.80}, which names no derivation; return results, the \
                         relationships between them, or their property `derivation`",
                        other.to_string()
                    ))
                })?);
            }
        }
        Ok(())
    }

    fn has(&self, derivation: &Derivation) -> bool {
        self.keys.contains(&derivation.key) || self.outputs.contains(derivation.output)
    }
}

impl Engine {
    /// Revokes derivations. Their tasks run again when they are next needed, and no query sees them
    /// any more. It is on disk when this returns.
    ///
    /// ```
    /// # use cypherflow::{Engine, Forget, Spec};
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let fetch = Spec::new("Fetch", "(p:Page)", "p.text IS NOT NULL").input("own", "(p)");
    /// let engine = Engine::builder().task(fetch.compute(|_| Ok([("text", "hello")]))).build()?;
    /// let ask = "CREATE (p:Page {name: 'news'}) RETURN p.text";
    /// engine.run(ask).await?;
    ///
    /// let news = Forget::new().matching("MATCH (p:Page {name: 'news'}) RETURN p");
    /// assert_eq!(engine.forget(news).await?.count(), 1);
    /// assert_eq!(engine.run(ask).await?.counts().computed, 1);
    /// # Ok(()) }
    /// ```
    pub async fn forget(&self, which: Forget) -> Result<Forgotten, Error> {
        let engine = self.clone();
        off_thread(move || engine.forget_blocking(which)).await
    }

    fn forget_blocking(&self, mut which: Forget) -> Result<Forgotten, Error> {
        let shared = self.shared();
        // What has been computed but not yet recorded must be there for the query to find.
        shared.doom_flights(|_, _| false, true);
        shared.await_results()?;
        self.check_conditions(&which)?;
        let matches = which.query.take().map(|query| self.matches(query)).transpose()?;
        let mut under_way = which.choice.clone();
        if let Some(Matches { keys, .. }) = &matches {
            under_way.keys.get_or_insert_with(|| keys.clone()).retain(|key| keys.contains(key));
        }
        // First, so that a computation is either caught here or in the snapshot.
        let in_flight = shared.doom(&under_way, which.is_preview)?;

        let snapshot = shared.ledger.snapshot();
        let results = &snapshot.results;
        let chosen = results.whole(0).filter(|(_, it)| {
            let recipe = &results.recipes[it.recipe as usize];
            which.choice.admits(it.key, &recipe.task, &recipe.version)
                && matches.as_ref().is_none_or(|matches| matches.has(it))
        });
        let revoked = results.revoked.all();
        let chosen = RoaringBitmap::from_iter(chosen.map(|it| it.0)) - &revoked;
        let derivations = with_expansions(results, chosen) - revoked;
        if !which.is_preview {
            shared.forget(&derivations)?;
            shared.writer.iter().try_for_each(|writer| writer.flush())?;
        }
        Ok(Forgotten { results: snapshot, derivations, in_flight })
    }

    fn check_conditions(&self, which: &Forget) -> Result<(), Error> {
        let Forget { choice: Choice { tasks, version, keys }, query, .. } = which;
        if tasks.is_empty() && version.is_none() && keys.is_none() && query.is_none() {
            return Err(Error::Refused(
                "say what to forget: a task, a version, a key or a query".into(),
            ));
        }
        let (shared, snapshot) = (self.shared(), self.shared().ledger.snapshot());
        let current = shared.tasks.current();
        let own = current.tasks.iter().map(|task| &*task.name);
        let known =
            BTreeSet::from_iter(own.chain(snapshot.results.recipes.iter().map(|it| &*it.task)));
        match tasks.iter().find(|task| !known.contains(task.as_str())) {
            None => Ok(()),
            Some(task) => Err(Error::Refused(format!(
                "there is no task `{task}`, and no result of one; the names are: {}",
                Vec::from_iter(known).join(", ")
            ))),
        }
    }

    fn matches(&self, query: Query<'static>) -> Result<Matches, Error> {
        let (graph, mut matches, mut added) = (query.graph, Matches::default(), Ok(()));
        self.stream_blocking(query.read_only(), |_, row| {
            added = row.iter().try_for_each(|value| matches.add(value, graph));
            if added.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        added.map(|()| matches)
    }
}

/// Adds the cached expansions that the `chosen` answers came from, without which their tasks would
/// not run again, and the answers of the `chosen` expansions.
fn with_expansions(results: &Results, chosen: RoaringBitmap) -> RoaringBitmap {
    // Equal expansions are one node, so the task's digest tells whose it is.
    let of = |index: u32, node: u32| {
        (results.recipes[results.derivations[index as usize].recipe as usize].digest, node)
    };
    let expansion = |index: u32| {
        let output = results.derivations[index as usize].output;
        (results.node(output).labels == *EXPANSION).then(|| of(index, output))
    };
    let source = |index: u32| {
        let is_source = |from| results.node(from).labels == *EXPANSION;
        let rel =
            results.read_by(index).find(|rel| rel.rel_type == *EXPANDED && is_source(rel.from));
        rel.map(|rel| of(index, rel.from))
    };
    let sources = HashSet::from_iter(chosen.iter().filter_map(source));
    let expansions = HashSet::from_iter(chosen.iter().filter_map(expansion));
    if sources.is_empty() && expansions.is_empty() {
        return chosen;
    }
    let related = results.whole(0).map(|it| it.0).filter(|&index| {
        expansion(index).is_some_and(|it| sources.contains(&it))
            || source(index).is_some_and(|it| expansions.contains(&it))
    });
    RoaringBitmap::from_iter(related) | chosen
}
