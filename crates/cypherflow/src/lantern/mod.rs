//! Vertices and weighted edges that expire, after [LanternDB](https://github.com/lantern-db/lantern).
//!
//! They are a view on the facts: a vertex is a `(:Vertex {key, value})`, and an edge a
//! `[:LINK {weight}]`.
//!
//! ```
//! use cypherflow::{Engine, lantern::Edge};
//!
//! # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
//! let lantern = Engine::builder().build()?.lantern();
//! lantern.put_edges([Edge::new("tea", "milk", 1.0), Edge::new("tea", "milk", 2.0)]).await?;
//! assert_eq!(lantern.illuminate("tea", 1, 0).await?.edges, [Edge::new("tea", "milk", 3.0)]);
//! # Ok(()) }
//! ```

mod around;
mod model;
mod stored;
mod timestamp;
mod walk;
mod write;

use std::sync::atomic::Ordering::Relaxed;

pub use around::Neighbourhood;
use cypherflow_graph::{ArcStr, GraphRead, GraphWrite, NodeId};
pub use model::{Degree, Edge, Illumination, Scalar, Vertex};
use stored::NAMES;
pub use timestamp::Timestamp;
pub use walk::MAX_NEIGHBOURHOOD;
use walk::{Along, Arm, Found, Walk};

use crate::{
    Engine, Error, GraphName,
    engine::off_thread,
    experience::{Experience, Glance},
};

/// A read may look at this many relationships on an async thread.
const QUICK_EFFORT: usize = 4096;
/// A put of up to this many vertices and edges shares its turn with other small writes.
const SMALL_PUT: usize = 64;

/// An engine's vertices and edges.
#[derive(Clone, Debug)]
pub struct Lantern(Engine);

/// How much is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Census {
    /// The facts labelled `Vertex`.
    pub vertices: usize,
    /// The `LINK`s between facts.
    pub edges: usize,
    /// All facts.
    pub facts: usize,
    /// All relationships between facts.
    pub relationships: usize,
}

impl Engine {
    /// The facts as [vertices and weighted edges](crate::lantern).
    pub fn lantern(&self) -> Lantern {
        Lantern(self.clone())
    }
}

impl Lantern {
    /// Puts the vertices and then the edges, all or none. They are on disk when this returns.
    pub async fn put(&self, vertices: Vec<Vertex>, edges: Vec<Edge>) -> Result<(), Error> {
        let (engine, size) = (self.0.clone(), vertices.len() + edges.len());
        let now = engine.now();
        let put = move |graph: &mut dyn GraphWrite| -> Result<(), Error> {
            if let Some(at) = edges.iter().position(|edge| !edge.weight.is_finite()) {
                return Err(Error::Refused(format!("edges[{at}]: the weight is not finite")));
            }
            Ok(write::put(graph, &vertices, &edges, now)?)
        };
        match size {
            0 => Ok(()),
            1..=SMALL_PUT => engine.write_facts(put).await,
            _ => off_thread(move || engine.edit_facts(put)).await,
        }
    }

    /// Replaces the value and the expiration of each vertex. Its edges and other properties stay.
    pub async fn put_vertices(&self, all: impl IntoIterator<Item = Vertex>) -> Result<(), Error> {
        self.put(all.into_iter().collect(), Vec::new()).await
    }

    /// Adds each contribution to its edge. A missing end becomes an *implicit* vertex, which lives
    /// as long as the edges that are put on it.
    pub async fn put_edges(&self, all: impl IntoIterator<Item = Edge>) -> Result<(), Error> {
        self.put(Vec::new(), all.into_iter().collect()).await
    }

    /// The vertex with this key, unless it is missing or has expired.
    pub async fn vertex(&self, key: impl Into<ArcStr>) -> Result<Option<Vertex>, Error> {
        let key = key.into();
        let read =
            move |graph: &dyn GraphRead| stored::read(graph.record(stored::find(graph, &key)?)?);
        look(&self.0, move |graph, _| Ok(read(graph))).await
    }

    /// Its id as a node, for [`Engine::illuminate`].
    pub async fn node(&self, key: impl Into<ArcStr>) -> Result<Option<NodeId>, Error> {
        let key = key.into();
        look(&self.0, move |graph, _| Ok(stored::find(graph, &key))).await
    }

    /// The vertices within `step` outgoing edges of `seed`, and the edges that leave those nearer
    /// than that. It is empty if there is no such vertex.
    ///
    /// Unless `top_k` is 0, only that many edges are followed from each vertex, the heaviest. More
    /// than [`MAX_NEIGHBOURHOOD`] vertices and edges are refused.
    pub async fn illuminate(
        &self,
        seed: impl Into<ArcStr>,
        step: u32,
        top_k: u32,
    ) -> Result<Illumination, Error> {
        let (seed, walk) = (seed.into(), Walk { along: Along::Edges, step, top_k });
        look(&self.0, move |graph, effort| match stored::find(graph, &seed) {
            Some(seed) => Ok(copy(graph, walk.from(graph, seed, effort)?)),
            None => Ok(Illumination::default()),
        })
        .await
    }

    /// Counts what has not expired, with no search.
    pub fn census(&self) -> Census {
        let facts = self.0.shared().facts.snapshot();
        Census {
            vertices: facts.count_nodes(Some(NAMES.vertex)),
            edges: facts.count_rels(Some(NAMES.link)),
            facts: facts.count_nodes(None),
            relationships: facts.count_rels(None),
        }
    }
}

fn copy(graph: &dyn GraphRead, Found { nodes, arms }: Found) -> Illumination {
    let key = |node| stored::key_of(graph.record(node)?).cloned();
    let vertex = |(node, degree)| Some((stored::read(graph.record(node)?)?, degree));
    let edge = |Arm { from, to, weight, expiration, .. }| {
        Some(Edge { tail: key(from)?, head: key(to)?, weight, expiration })
    };
    Illumination {
        vertices: nodes.into_iter().filter_map(vertex).collect(),
        edges: arms.into_iter().filter_map(edge).collect(),
    }
}

/// Has `read` work on one snapshot: in place with little effort, or failing that on a blocking
/// thread with any.
async fn look<T: Send + 'static>(
    engine: &Engine,
    read: impl Fn(&dyn GraphRead, usize) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::coop::consume_budget().await;
    engine.catch_up().await?;
    let shared = engine.shared();
    if let Some(results) = shared.ledger.quick_view() {
        let glance = Glance::new(Experience::new(shared.facts.snapshot(), results));
        if let Ok(found) = read(&glance, QUICK_EFFORT)
            && !glance.has_declined.load(Relaxed)
        {
            return Ok(found);
        }
    }
    let engine = engine.clone();
    off_thread(move || read(&*engine.snapshot(GraphName::Experience), usize::MAX)).await
}
