//! Visits the elements of the part of a graph that is exported.

use std::io;

use cypherflow::{
    GraphName, NodeId, Record, RelId, Relationship, Value,
    graph::{Direction, GraphRead},
};
use cypherflow_store::{FACTS_SPACE, RESULTS_SPACE};

use crate::{
    ProgressBar, commands::Site, error::Error, interrupt::Interrupt, notation::write_contributions,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Part {
    Facts,
    Results,
    Experience,
    Submissions,
}

impl Part {
    pub const NAMES: &[(&str, Self)] = &[
        ("facts", Self::Facts),
        ("results", Self::Results),
        ("experience", Self::Experience),
        ("submissions", Self::Submissions),
    ];
}

pub(super) struct Walk<'a> {
    graph: Box<dyn GraphRead + Send + Sync>,
    /// The only space of ids to visit, if not all.
    space: Option<u32>,
    interrupt: &'a Interrupt<'a>,
    bar: &'a ProgressBar,
}

impl<'a> Walk<'a> {
    /// The bar expects `passes` visits to every node and relationship.
    pub fn new(site: &Site<'a>, part: Part, passes: u64) -> Self {
        let (graph, space) = match part {
            Part::Facts => (GraphName::Experience, Some(FACTS_SPACE)),
            Part::Results => (GraphName::Experience, Some(RESULTS_SPACE)),
            Part::Experience => (GraphName::Experience, None),
            Part::Submissions => (GraphName::Submissions, None),
        };
        let &Site { engine, interrupt, bar, .. } = site;
        let walk = Self { graph: engine.snapshot(graph), space, interrupt, bar };
        // Nodes are visited once for themselves, and once for their relationships.
        walk.bar.set_total(2 * passes * walk.ids().count() as u64);
        walk
    }

    pub fn is_empty(&self) -> bool {
        self.ids().next().is_none()
    }

    pub fn nodes(
        &self,
        mut visit: impl FnMut(NodeId, &Record) -> io::Result<()>,
    ) -> Result<(), Error> {
        for node in self.ids() {
            self.interrupt.check()?;
            self.graph.record(node).map_or(Ok(()), |record| visit(node, record))?;
            self.bar.inc(1);
        }
        Ok(())
    }

    pub fn relationships(
        &self,
        mut visit: impl FnMut(Relationship) -> io::Result<()>,
    ) -> Result<(), Error> {
        let mut hops = Vec::new();
        self.nodes(|node, _| {
            self.graph.expand(node, Direction::Outgoing, &[], &mut hops);
            // On import, contributions would go to a plain relationship that came before them.
            hops.sort_by_cached_key(|hop| self.graph.contributions(hop.rel).is_empty());
            let mut rels =
                hops.drain(..).filter_map(|hop| Some((hop.rel, self.graph.ends(hop.rel)?)));
            rels.try_for_each(|(id, ends)| {
                visit(Relationship { id, ends, properties: self.graph.rel_properties(id) })
            })
        })
    }

    /// What `import` needs to make the weight of `rel` add up and expire as it does here.
    pub fn contributions(&self, rel: RelId) -> Option<Value> {
        let all = self.graph.contributions(rel);
        (!all.is_empty()).then(|| write_contributions(&all))
    }

    pub fn has_contributions(&self) -> bool {
        let mut hops = Vec::new();
        self.ids().take_while(|node| node.space() == FACTS_SPACE).any(|node| {
            self.graph.expand(node, Direction::Outgoing, &[], &mut hops);
            hops.drain(..).any(|hop| !self.graph.contributions(hop.rel).is_empty())
        })
    }

    fn ids(&self) -> impl Iterator<Item = NodeId> {
        let is_wanted = |node: &NodeId| self.space.is_none_or(|space| node.space() == space);
        let mut position = Some(NodeId::new(self.space.unwrap_or(0), 0));
        let batches = std::iter::from_fn(move || {
            let mut batch = Vec::new();
            position = self.graph.scan(None, position.filter(is_wanted)?, &mut batch);
            Some(batch)
        });
        batches.flatten()
    }
}
