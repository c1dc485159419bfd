use cypherflow_cypher::{
    DiagnosticKind, Types,
    ast::{self, ExprKind, PatternComprehension},
    check_expression,
};
use cypherflow_graph::{GraphRead, Hop, Labels, NodeId, Value};

use crate::{
    Context, Error, Passes,
    compile::Compiler,
    error::Result,
    plan::{Expand, Link, Op, Program, Slot},
    run::{Access, Flow, Machine, Table},
};

/// The slot of the anchor, which is declared first.
const ANCHOR: Slot = 0;

/// Finds the matches of one path of fixed length around a given node.
///
/// ```
/// use cypherflow_graph::{Draft, NodeId, Record};
/// use cypherflow_query::{MatchScratch, PathMatcher};
///
/// let mut graph = Draft::default();
/// let [two, sum] = [Record::new("Number", [("value", 2)]), Record::new("Number", ())].map(|record| graph.add_node(record));
/// graph.add_rel(two, "AUGEND".into(), sum, ().into());
///
/// let path = cypherflow_cypher::parse_pattern("(a:Number)-[r:AUGEND]->(sum)")?;
/// let (sum, mut ids) = (NodeId::new(Draft::SPACE, sum), Vec::new());
/// PathMatcher::new(&path, "sum")?.matches(&graph, sum, &mut MatchScratch::default(), &mut ids)?;
/// assert_eq!((ids.len(), ids[2]), (3, sum.0));
/// # Ok::<(), cypherflow_query::Error>(())
/// ```
#[derive(Debug)]
pub struct PathMatcher {
    program: Program,
    slots: usize,
    /// The slot of each element, in path order.
    elements: Vec<Slot>,
    /// The same plan, if it is short and tests only labels and types, and so needs no values.
    plain: Option<Plain>,
}

#[derive(Debug, Default)]
struct Plain {
    anchor: Labels,
    /// Each step, and the labels of the node that it reaches.
    steps: Vec<(Link, Labels)>,
}

/// Memory that [`PathMatcher::matches`] uses again from call to call, for any matcher.
#[derive(Debug, Default)]
pub struct MatchScratch {
    ids: Vec<u64>,
    hops: Vec<Hop>,
    slots: Vec<Value>,
}

impl PathMatcher {
    /// Checks and compiles `path`, one of whose nodes is named `anchor`. It can have no parameters.
    pub fn new(path: &ast::Path, anchor: &str) -> Result<Self> {
        let refuse =
            |message: String| Err(Error::invalid(DiagnosticKind::Unsupported, message, path.span));
        if path.shortest.is_some() || path.relationships().any(|rel| rel.length.is_some()) {
            return refuse("the path must have a fixed length".into());
        }
        if !path
            .nodes()
            .filter_map(|node| node.variable.as_ref())
            .any(|name| name.as_str() == anchor)
        {
            return refuse(format!("the path must contain the node `{anchor}`"));
        }
        let matches = PatternComprehension {
            path: path.clone(),
            filter: None,
            map: ast::Expr::variable(anchor),
        };
        check_expression(
            &ExprKind::PatternComprehension(Box::new(matches)).into(),
            &[(anchor, Types::NODE)],
        )?;

        let mut compiler = Compiler::new(None, Passes::ALL, false);
        compiler.declare(anchor);
        let (program, elements) = compiler.matcher(path)?;
        let layout = compiler.into_layout();
        super::refuse_parameters(&layout)?;
        Ok(Self { plain: Plain::new(&program), program, slots: layout.slots, elements })
    }

    /// Appends, for each match, the ids of its elements in path order: node, relationship, node, ...
    pub fn matches(
        &self,
        graph: &dyn GraphRead,
        anchor: NodeId,
        scratch: &mut MatchScratch,
        out: &mut Vec<u64>,
    ) -> Result<()> {
        let Some(plain) = &self.plain else { return self.run(graph, anchor, scratch, out) };
        if has_labels(graph, anchor, plain.anchor) {
            if scratch.ids.len() < self.slots {
                scratch.ids.resize(self.slots, 0);
            }
            scratch.ids[ANCHOR] = anchor.0;
            self.extend(graph, &plain.steps, 0, scratch, out);
        }
        Ok(())
    }

    /// Takes the steps from `at` on.
    fn extend(
        &self,
        graph: &dyn GraphRead,
        steps: &[(Link, Labels)],
        at: usize,
        scratch: &mut MatchScratch,
        out: &mut Vec<u64>,
    ) {
        let Some((link, labels)) = steps.get(at) else { return self.emit(&scratch.ids, out) };
        let (start, to) = (scratch.hops.len(), link.closes.then(|| NodeId(scratch.ids[link.to])));
        link.hops(graph, NodeId(scratch.ids[link.from]), to, &mut scratch.hops);
        for next in start..scratch.hops.len() {
            let (Hop { rel, node }, ids) = (scratch.hops[next], &mut scratch.ids);
            let used =
                link.contested && steps[..at].iter().any(|earlier| ids[earlier.0.rel] == rel.0);
            if used || !has_labels(graph, node, *labels) {
                continue;
            }
            (ids[link.rel], ids[link.to]) = (rel.0, node.0);
            if at + 1 == steps.len() {
                self.emit(ids, out);
            } else {
                self.extend(graph, steps, at + 1, scratch, out);
            }
        }
        scratch.hops.truncate(start);
    }

    #[inline]
    fn emit(&self, ids: &[u64], out: &mut Vec<u64>) {
        self.elements.iter().for_each(|&slot| out.push(ids[slot]));
    }

    fn run(
        &self,
        graph: &dyn GraphRead,
        anchor: NodeId,
        scratch: &mut MatchScratch,
        out: &mut Vec<u64>,
    ) -> Result<()> {
        let mut machine = Machine::new(Access::Read(graph), &[], &Context::default());
        machine.swap_buffers(&mut scratch.slots, &mut scratch.hops);
        machine.state.slots.resize(self.slots, Value::Null);
        machine.set(ANCHOR, Value::NodeRef(anchor));
        let outcome =
            machine.run_stages(&self.program.stages, &mut Table::unit(), &mut |machine| {
                out.extend(self.elements.iter().filter_map(|&slot| match machine.get(slot) {
                    Value::NodeRef(node) => Some(node.0),
                    Value::RelRef(rel) => Some(rel.0),
                    _ => None,
                }));
                machine.keep(self.elements.len() * size_of::<u64>()).map(Flow::Continue)
            });
        machine.swap_buffers(&mut scratch.slots, &mut scratch.hops);
        outcome.map(drop)
    }
}

impl Plain {
    /// Longer paths can have so many matches that they need the limits of a query.
    const MAX_STEPS: usize = 2;

    fn new(program: &Program) -> Option<Self> {
        let mut plain = Self::default();
        for op in &program.stages[0].ops {
            match op {
                Op::NewTrail => {}
                Op::Expand(Expand { link, given: false }) => {
                    plain.steps.push((link.clone(), Labels::default()))
                }
                Op::Filter(test) if matches!(test.op, crate::plan::Operation::IsNode) => {}
                Op::Filter(test) => {
                    let (node, labels) = plain
                        .steps
                        .last_mut()
                        .map_or((ANCHOR, &mut plain.anchor), |(link, labels)| (link.to, labels));
                    let (_, more) = test.as_label_test().filter(|test| test.0 == node)?;
                    *labels = labels.iter().chain(more.iter()).copied().collect();
                }
                _ => return None,
            }
        }
        (plain.steps.len() <= Self::MAX_STEPS).then_some(plain)
    }
}

#[inline]
fn has_labels(graph: &dyn GraphRead, node: NodeId, labels: Labels) -> bool {
    labels.is_empty() || graph.record(node).is_some_and(|record| record.labels.has_all(labels))
}
