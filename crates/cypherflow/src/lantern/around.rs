//! The neighbourhood of any node.

use cypherflow_graph::{GraphRead, Node, NodeId, Relationship};

use super::{
    Degree, look,
    walk::{Along, Arm, Found, Walk},
};
use crate::{Engine, Error};

/// What [`Engine::illuminate`] has found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Neighbourhood {
    /// The seed, and then the others from near to far.
    pub nodes: Vec<(Node, Degree)>,
    /// The relationships that were followed.
    pub relationships: Vec<Relationship>,
}

impl Engine {
    /// The part of Experience within `step` relationships of a fact or result, of any type and in
    /// either direction. It is empty if there is no such node.
    ///
    /// Unless `top_k` is 0, only that many are followed from each node: those with the highest
    /// `weight`, which is 0 where it is missing. More than [`MAX_NEIGHBOURHOOD`](super::MAX_NEIGHBOURHOOD)
    /// nodes and relationships are refused.
    pub async fn illuminate(
        &self,
        node: NodeId,
        step: u32,
        top_k: u32,
    ) -> Result<Neighbourhood, Error> {
        let walk = Walk { along: Along::Everything, step, top_k };
        look(self, move |graph, effort| match graph.record(node) {
            Some(_) => Ok(copy(graph, walk.from(graph, node, effort)?)),
            None => Ok(Neighbourhood::default()),
        })
        .await
    }
}

fn copy(graph: &dyn GraphRead, Found { nodes, arms }: Found) -> Neighbourhood {
    let node = |(id, degree)| Some((Node { id, record: graph.record(id)?.clone() }, degree));
    let relationship = |Arm { rel: id, .. }| {
        Some(Relationship { id, ends: graph.ends(id)?, properties: graph.rel_properties(id) })
    };
    Neighbourhood {
        nodes: nodes.into_iter().filter_map(node).collect(),
        relationships: arms.into_iter().filter_map(relationship).collect(),
    }
}
