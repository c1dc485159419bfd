//! How a live submission's owner changes it.

use std::{
    fmt,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use cypherflow_graph::{Properties, Symbol, Value};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    Error, NodeKey, Submission,
    names::{self, KEYS},
    run::Run,
    submission::Source,
};

/// The edits since the last update. A later one takes the place of any that it undoes.
#[derive(Default)]
pub(super) struct Edits {
    /// The others apply to this.
    pub replacement: Option<Box<Submission>>,
    pub properties: HashMap<(u32, Symbol), Value>,
    pub params: HashMap<String, Value>,
    pub refreshes: bool,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.replacement.is_none()
            && self.properties.is_empty()
            && self.params.is_empty()
            && !self.refreshes
    }
}

/// What a watch, its editors and its updates share.
pub(super) struct Inbox {
    pending: Mutex<Pending>,
    pub edited: Notify,
    pub is_dropped: AtomicBool,
    running: Mutex<Weak<Run>>,
}

struct Pending {
    edits: Edits,
    /// How many nodes can be set, once those edits are made.
    nodes: u32,
}

fn nodes_of(submission: &Submission) -> u32 {
    if let Source::Graph(graph) = &submission.source { graph.node_count() } else { 0 }
}

impl Inbox {
    pub fn new(submission: &Submission) -> Self {
        let pending = Pending { edits: Edits::default(), nodes: nodes_of(submission) }.into();
        Self { pending, edited: Notify::new(), is_dropped: false.into(), running: Mutex::default() }
    }

    pub fn has_edits(&self) -> bool {
        !self.pending.lock().edits.is_empty()
    }

    pub fn take_edits(&self) -> Edits {
        std::mem::take(&mut self.pending.lock().edits)
    }

    /// Has `run` cancelled if the watch is dropped.
    pub fn follow(&self, run: &Arc<Run>) {
        *self.running.lock() = Arc::downgrade(run);
        if self.is_dropped.load(SeqCst) {
            run.cancel();
        }
    }

    pub fn close(&self) {
        self.is_dropped.store(true, SeqCst);
        let running = self.running.lock().upgrade();
        running.iter().for_each(Run::cancel);
    }
}

/// Changes a live submission. What one call changes is never split between two updates.
///
/// ```
/// # use cypherflow::{Engine, Spec, Subgraph};
/// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
/// # let twice = Spec::new("Twice", "(t:Twice)", "t.value IS NOT NULL").input("n", "(n)-[r:IN]->(t)")
/// #     .compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("n", "value")?)]));
/// # let engine = Engine::builder().task(twice).build()?;
/// let mut graph = Subgraph::new();
/// let (given, twice) = (graph.node("Given", [("value", 1)]), graph.node("Twice", ()));
/// graph.relate(given, "IN", twice);
/// graph.column("value", twice, "value");
///
/// let mut watch = engine.watch(graph);
/// watch.next().await?;
/// watch.editor().set([(given, "value", 21)])?;
/// assert_eq!(watch.next().await?.added, [(0, vec![42.into()])]);
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Editor(pub(super) Arc<Inbox>);

impl Editor {
    /// Sets properties of the nodes of a [`Subgraph`](crate::Subgraph). Null removes one.
    pub fn set(
        &self,
        properties: impl IntoIterator<Item = (NodeKey, impl Into<Symbol>, impl Into<Value>)>,
    ) -> Result<(), Error> {
        let all = properties.into_iter().map(|(node, key, value)| (node, key.into(), value.into()));
        let all = Vec::from_iter(all);
        self.edit(|pending| {
            for (node, key, value) in &all {
                if node.0 >= pending.nodes {
                    return Err(Error::Refused(
                        "the node is not of the subgraph that is watched".into(),
                    ));
                }
                let alone = Properties::from([(*key, value.clone())]);
                names::check_written(&alone, |key| KEYS.owns(key)).map_err(Error::Refused)?;
            }
            let all = all.into_iter().map(|(node, key, value)| ((node.0, key), value));
            pending.edits.properties.extend(all);
            Ok(())
        })
    }

    /// Sets parameters. The graph is then built anew, and only what has changed is computed.
    pub fn set_params(
        &self,
        params: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) {
        let edits =
            Vec::from_iter(params.into_iter().map(|(name, value)| (name.into(), value.into())));
        self.edit(|pending| pending.edits.params.extend(edits));
    }

    /// Watches another submission in its place.
    pub fn replace(&self, submission: impl Into<Submission>) {
        let submission = submission.into();
        self.edit(|pending| {
            pending.nodes = nodes_of(&submission);
            pending.edits = Edits { replacement: Some(Box::new(submission)), ..Edits::default() };
        });
    }

    /// Has it submitted anew, as for a change that the engine cannot see.
    pub fn refresh(&self) {
        self.edit(|pending| pending.edits.refreshes = true);
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Pending) -> T) -> T {
        let mut pending = self.0.pending.lock();
        let done = edit(&mut pending);
        if self.0.is_dropped.load(SeqCst) {
            pending.edits = Edits::default();
        }
        drop(pending);
        self.0.edited.notify_waiters();
        done
    }
}

impl fmt::Debug for Editor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Editor").finish_non_exhaustive()
    }
}
