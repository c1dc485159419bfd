//! What a computation read, by the names in its task's spec.
//!
//! A derivation keeps relationships, not matches, so the spec's paths are laid over them again. That
//! goes hop by hop: equal nodes are one result, and whole paths through them would multiply.

use std::{hash::BuildHasher, sync::Arc};

use cypherflow_cypher::{ast, parse_pattern};
use cypherflow_graph::{
    ArcStr, Draft, Labels, NodeId, Numbering, Properties, Record, RelId, Symbol, Value,
};
use cypherflow_query::{MatchScratch, PathMatcher};
use foldhash::{HashMap, HashSet, quality::FixedState};

use super::recorded::Recorded;
use crate::{
    File, SubmissionGraph,
    experience::fact_of,
    names::{self, EXPANDED, RETURNED},
    syntax,
};

/// Properties that say which thing a node is about, where others say what state it is in.
const NAMING: [&str; 7] = ["path", "id", "key", "name", "url", "file", "title"];
/// How many features one property gives at most.
const MAX_FEATURES: usize = 32;

pub(super) fn hash(of: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(of)
}

/// One relationship of an input's path, and the node on its far side from the output.
pub(super) struct Hop {
    pub input: ArcStr,
    pub is_many: bool,
    pub rel: String,
    /// `None` if the path has come back to the output node.
    pub node: Option<String>,
    matcher: PathMatcher,
    is_leftward: bool,
}

/// A task's inputs, as chains of hops that lead away from the output.
#[derive(Default)]
pub(super) struct Layout(Vec<Vec<Hop>>);

impl Layout {
    /// From the `spec` of a definition. It was checked when its engine was built.
    pub fn new(spec: &Value) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Stored {
            output: String,
            inputs: Vec<StoredInput>,
        }
        #[derive(serde::Deserialize)]
        struct StoredInput {
            name: String,
            path: String,
            cardinality: String,
        }
        let Stored { output, inputs } = spec.to().ok()?;
        let output = parse_pattern(&output).ok()?.start.variable?.text;
        let mut chains = Vec::new();
        for input in inputs {
            let path = parse_pattern(&input.path).ok()?;
            let at = path.nodes().position(|node| syntax::text(&node.variable) == output)?;
            let hop = |(number, (left, rel, right)): (usize, _)| {
                let (left, right): (&ast::NodePattern, &ast::NodePattern) = (left, right);
                let is_leftward = number < at;
                let (near, far) = if is_leftward { (right, left) } else { (left, right) };
                let hop = ast::Hop { relationship: Clone::clone(rel), node: right.clone() };
                let rel = syntax::text(&hop.relationship.variable).into();
                let path = ast::Path { start: left.clone(), hops: vec![hop], ..Default::default() };
                Some(Hop {
                    input: input.name.as_str().into(),
                    is_many: input.cardinality == "many",
                    rel,
                    node: Some(syntax::text(&far.variable).into()).filter(|far| *far != output),
                    matcher: PathMatcher::new(&path, syntax::text(&near.variable)).ok()?,
                    is_leftward,
                })
            };
            let mut left: Vec<_> =
                syntax::steps(&path).enumerate().map(hop).collect::<Option<_>>()?;
            let right = left.split_off(at);
            left.reverse();
            chains.extend([left, right]);
        }
        Some(Self(chains))
    }

    pub fn hops(&self) -> impl Iterator<Item = &Hop> {
        self.0.iter().flatten()
    }
}

/// A value in a place, which two computations may have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Feature {
    pub hash: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Plain,
    Name,
    FilePath,
    FileContent,
}

/// A node or relationship, with what is worked out once however many tasks read it.
pub(super) struct Element {
    /// A relationship's type stands as its label.
    pub record: Record,
    pub hash: u64,
    pub features: Vec<Feature>,
}

impl Element {
    fn new(record: Record) -> Self {
        let mut features = Vec::new();
        for property in record.properties.iter() {
            let (key, limit) = (property.key.as_str(), features.len() + MAX_FEATURES);
            gather(hash(key), key, &property.value, limit, &mut features);
        }
        Self { hash: hash(&record), record, features }
    }

    /// What says which thing it is about.
    pub fn name(&self) -> Option<(&'static str, Value)> {
        let properties = &self.record.properties;
        let named = NAMING.iter().find_map(|&key| {
            properties.named(key).filter(|it| File::of(it).is_none()).map(|it| (key, it.clone()))
        });
        let path = |value: &Value| Some(("file", File::of(value)?.path()?.into()));
        named.or_else(|| properties.iter().find_map(|property| path(&property.value)))
    }
}

fn gather(place: u64, key: &str, value: &Value, limit: usize, out: &mut Vec<Feature>) {
    if out.len() >= limit {
        return;
    }
    if let Some(file) = File::of(value) {
        let path = file.path().map(|path| (hash((place, path)), Kind::FilePath));
        let both = path.into_iter().chain([(hash((place, file.content())), Kind::FileContent)]);
        return out.extend(both.map(|(hash, kind)| Feature { hash, kind }));
    }
    match value {
        Value::Map(map) => {
            map.iter().for_each(|(key, item)| gather(hash((place, key)), key, item, limit, out));
        }
        Value::List(items) => items.iter().for_each(|item| gather(place, key, item, limit, out)),
        _ => {
            let kind = if NAMING.contains(&key) { Kind::Name } else { Kind::Plain };
            out.push(Feature { hash: hash((place, value)), kind });
        }
    }
}

/// One match of a [`Hop`].
pub(super) struct Member {
    pub rel: Element,
    pub node: Arc<Element>,
    /// The node's number in its submission, or its index among the results.
    pub source: u32,
}

impl Member {
    pub fn hash(&self) -> u64 {
        hash((self.rel.hash, self.node.hash))
    }
}

/// All that a key covers but the task itself.
pub(super) struct Sketch {
    /// The output node, as it was written.
    pub written: Element,
    /// The matches of each of the layout's hops.
    pub hops: Vec<Vec<Member>>,
}

impl Sketch {
    /// Equal for equal inputs.
    pub fn hash(&self) -> u64 {
        let sum =
            |members: &Vec<Member>| members.iter().map(Member::hash).fold(0, u64::wrapping_add);
        hash((self.written.hash, Vec::from_iter(self.hops.iter().map(sum))))
    }

    /// Sorted, and each bound to its role.
    pub fn features(&self) -> Vec<Feature> {
        let elements = self.hops.iter().zip(1..).flat_map(|(members, hop)| {
            members.iter().flat_map(move |it| [(2 * hop, &it.rel), (2 * hop + 1, &*it.node)])
        });
        let bound = elements.chain([(0, &self.written)]).flat_map(|(role, element): (u32, _)| {
            element.features.iter().map(move |it| Feature { hash: hash((role, it.hash)), ..*it })
        });
        let mut features = Vec::from_iter(bound);
        features.sort_unstable();
        features.dedup();
        features
    }
}

/// Makes sketches from one graph: a submission's, or the results.
#[derive(Default)]
pub(super) struct Sketcher {
    nodes: HashMap<u32, Arc<Element>>,
    scratch: MatchScratch,
}

/// A submission's graph without the links that record the answers of expansions.
pub(super) fn draft_of(graph: &SubmissionGraph) -> Draft {
    let mut draft = Draft::with_capacity(graph.nodes.len(), graph.relationships.len());
    graph.nodes.iter().for_each(|node| _ = draft.add_node(node.record.clone()));
    for rel in graph.relationships.iter().filter(|rel| !is_answer_link(rel.rel_type)) {
        draft.add_rel(rel.from, rel.rel_type, rel.to, rel.properties().clone());
    }
    draft
}

pub(super) fn is_answer_link(rel_type: Symbol) -> bool {
    rel_type == *EXPANDED || rel_type == *RETURNED
}

impl Sketcher {
    pub fn derivation(&mut self, layout: &Layout, recorded: &Recorded, index: u32) -> Sketch {
        let (entry, mut draft) = (recorded.entry(index), Draft::with_capacity(4, 2));
        let (mut numbering, mut sources) = (Numbering::default(), Vec::new());
        let mut number = |draft: &mut Draft, result: u32| {
            let (number, is_new) = numbering.number(result);
            if is_new {
                sources.push(result);
                draft.add_node(fact_of(recorded.node(result)));
            }
            number as u32
        };
        let output = number(&mut draft, entry.stored.output);
        for rel in recorded.reads(index).filter(|rel| !is_answer_link(rel.rel_type)) {
            let (from, to) = (number(&mut draft, rel.from), number(&mut draft, rel.to));
            draft.add_rel(
                from,
                rel.rel_type,
                to,
                names::unescape(rel.properties(), &names::ON_RELS),
            );
        }
        let source = |node: u32| sources[node as usize];
        self.sketch(layout, &draft, output, Some(entry.recipe.parameters), source)
    }

    /// Without `parameters`, the output node is as it was written.
    pub fn sketch(
        &mut self,
        layout: &Layout,
        draft: &Draft,
        output: u32,
        parameters: Option<Labels>,
        source: impl Fn(u32) -> u32,
    ) -> Sketch {
        let Record { labels, properties } = draft.node(output);
        let kept = properties.pairs().filter(|it| parameters.is_none_or(|keys| keys.has(it.0)));
        let written = Element::new(Record::new(*labels, Properties::from_iter(kept)));
        let mut hops = Vec::new();
        for chain in &layout.0 {
            for (hop, found) in chain.iter().zip(self.follow(chain, draft, output)) {
                let member = |[_, rel, far]: [u32; 3]| {
                    let node = match hop.node {
                        None => Arc::new(Element::new(Record::default())),
                        Some(_) => Arc::clone(
                            self.nodes
                                .entry(source(far))
                                .or_insert_with(|| Element::new(draft.node(far).clone()).into()),
                        ),
                    };
                    let rel = Record::new(draft.rel(rel).1, draft.properties_of(rel).clone());
                    Member { rel: Element::new(rel), node, source: source(far) }
                };
                hops.push(found.into_iter().map(member).collect());
            }
        }
        Sketch { written, hops }
    }

    /// For each hop, the near node, relationship and far node of its matches that lie on whole paths.
    fn follow(&mut self, chain: &[Hop], draft: &Draft, output: u32) -> Vec<Vec<[u32; 3]>> {
        let (mut all, mut frontier) = (Vec::<Vec<[u32; 3]>>::new(), vec![output]);
        for hop in chain {
            let mut ids = Vec::new();
            for near in frontier.drain(..).map(|near| NodeId::new(Draft::SPACE, near)) {
                // A pattern that cannot be evaluated matched nothing when the task ran, either.
                hop.matcher.matches(draft, near, &mut self.scratch, &mut ids).ok();
            }
            let used = HashSet::from_iter(all.iter().flatten().map(|found| found[1]));
            let found = ids.as_chunks().0.iter().map(|&[left, rel, right]| {
                let (near, far) = if hop.is_leftward { (right, left) } else { (left, right) };
                [NodeId(near).index(), RelId(rel).index(), NodeId(far).index()]
            });
            let found = Vec::from_iter(found.filter(|found| !used.contains(&found[1])));
            frontier.extend(found.iter().map(|found| found[2]));
            frontier.sort_unstable();
            frontier.dedup();
            all.push(found);
        }
        for at in (1..all.len()).rev() {
            let continued = HashSet::from_iter(all[at].iter().map(|found| found[0]));
            all[at - 1].retain(|found| continued.contains(&found[2]));
        }
        all
    }
}
