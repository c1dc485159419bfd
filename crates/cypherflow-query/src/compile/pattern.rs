//! A pattern as a graph of slots and a list of conditions, in no order yet.

use std::ops::Range;

use cypherflow_cypher::{
    Function, Span,
    ast::{self, ComparisonOp, ExprKind, LabelExpr, Length, Name, Quantifier, Shortest},
};
use cypherflow_graph::{Direction, Symbol};
use foldhash::{HashMap, HashSet};

use super::{
    Compiler,
    expr::{label_test, on_slot, property, symbol},
    order::SMALL_PATTERN,
};
use crate::{
    Pass,
    error::Result,
    plan::{Expr, Operation, PathPart, Program, Slot},
};

#[derive(Default)]
pub(super) struct Pattern {
    /// The slots that matching binds.
    pub slots: Range<Slot>,
    /// The node, relationship, node, ... of each path.
    pub elements: Vec<Vec<Slot>>,
    pub edges: Vec<Edge>,
    pub conditions: Vec<Expr>,
    /// The paths and lists of relationships, which are made from the elements.
    pub derived: Vec<(Slot, Expr)>,
}

#[derive(Clone)]
pub(super) struct Edge {
    pub left: Slot,
    pub rel: Slot,
    pub right: Slot,
    /// Seen from the left.
    pub direction: Direction,
    pub types: Vec<Symbol>,
    pub length: Option<Length>,
    pub shortest: Option<Shortest>,
    /// Whether another edge could match the same relationship.
    pub contested: bool,
    /// For a variable length: its list of relationships, and the path that is this edge alone.
    pub list: Option<Slot>,
    pub path: Option<Slot>,
}

impl Pattern {
    pub fn nodes(&self) -> impl Iterator<Item = Slot> {
        self.elements.iter().flat_map(|path| path.iter().step_by(2)).copied()
    }

    fn mark_contested(&mut self) {
        let mut users: HashMap<Symbol, usize> = HashMap::default();
        let (mut all, mut untyped) = (0, 0);
        for edge in self.edges.iter().filter(|edge| edge.shortest.is_none()) {
            all += 1;
            untyped += usize::from(edge.types.is_empty());
            edge.types.iter().for_each(|&rel_type| *users.entry(rel_type).or_default() += 1);
        }
        for edge in self.edges.iter_mut().filter(|edge| edge.shortest.is_none()) {
            edge.contested = all > 1 && (untyped > 0 || edge.types.iter().any(|t| users[t] > 1));
        }
    }
}

impl<'a> Compiler<'a> {
    /// The program that matches `path`, and the slots of its elements.
    pub fn matcher(&mut self, path: &'a ast::Path) -> Result<(Program, Vec<Slot>)> {
        self.program(true, |this| {
            let mut pattern = this.pattern(std::slice::from_ref(path), None)?;
            this.emit_pattern(&pattern);
            Ok(pattern.elements.remove(0))
        })
    }

    pub(super) fn emit_pattern(&mut self, pattern: &Pattern) {
        let ops = self.order(pattern);
        self.unfinished.stage.ops.extend(ops);
        self.unfinished.reads = true;
    }

    /// Declares the new variables of `paths`, and gathers what a match must satisfy.
    pub(super) fn pattern(
        &mut self,
        paths: &'a [ast::Path],
        filter: Option<&'a ast::Expr>,
    ) -> Result<Pattern> {
        let first = self.layout.slots;
        let mut pattern = Pattern::default();
        for path in paths {
            self.add_path(path, &mut pattern)?;
        }
        pattern.slots = first..self.layout.slots;
        pattern.mark_contested();
        self.note_trail(&pattern);

        let (mut edges, mut tests) = (pattern.edges.iter(), Vec::new());
        let conditions = &mut pattern.conditions;
        for (path, elements) in paths.iter().zip(&pattern.elements) {
            for (node, &slot) in path.nodes().zip(elements.iter().step_by(2)) {
                if slot < first && (path.hops.is_empty() || self.deletes) {
                    conditions.push(on_slot(Operation::IsNode, slot, node.span));
                }
            }
        }
        for (path, elements) in paths.iter().zip(&pattern.elements) {
            for (node, &slot) in path.nodes().zip(elements.iter().step_by(2)) {
                self.describe(slot, node.labels.as_ref(), &node.properties, node.span, conditions)?;
                tests.extend(node.filter.as_deref());
            }
            for (rel, edge) in path.relationships().zip(&mut edges) {
                let types = rel.types.as_ref().filter(|_| edge.types.is_empty());
                tests.extend(rel.filter.as_deref());
                let Some(list) = edge.list else {
                    self.describe(edge.rel, types, &rel.properties, rel.span, conditions)?;
                    continue;
                };
                let (item, mut each) = (self.new_slot(), Vec::new());
                self.describe(item, types, &rel.properties, rel.span, &mut each)?;
                let all = Operation::Quantified(Quantifier::All, item);
                let all = |test| Expr::new(all.clone(), [Expr::slot(list), test], rel.span);
                conditions.extend(each.into_iter().map(all));
            }
        }
        for test in tests.into_iter().chain(filter) {
            self.expr(test)?.split_conjuncts(conditions);
        }
        Ok(pattern)
    }

    /// Notes the short paths, and the lists, that come from a variable-length edge.
    fn note_trail(&mut self, pattern: &Pattern) {
        let walks = pattern.edges.iter().filter(|edge| edge.length.is_some());
        let walks: HashSet<_> = walks.map(|edge| edge.rel).collect();
        let is_walk = |element: &Expr| element.as_slot().is_some_and(|slot| walks.contains(&slot));
        let derived = pattern.derived.iter().filter(|_| self.passes.has(Pass::UnusedPaths));
        let noted = derived.filter(|(_, whole)| {
            whole.args.len() < SMALL_PATTERN && whole.args.iter().any(is_walk)
        });
        self.unfinished.on_trail.extend(noted.cloned());
    }

    /// The slots of a path's nodes and relationships, declaring those that are new.
    pub(super) fn elements(&mut self, path: &'a ast::Path) -> Vec<Slot> {
        let mut elements = Vec::with_capacity(2 * path.hops.len() + 1);
        elements.push(self.element(&path.start.variable));
        for ast::Hop { relationship: rel, node } in &path.hops {
            let single = rel.length.is_none() && path.shortest.is_none();
            elements.push(if single { self.element(&rel.variable) } else { self.new_slot() });
            elements.push(self.element(&node.variable));
        }
        elements
    }

    fn element(&mut self, name: &'a Option<Name>) -> Slot {
        let Some(name) = name.as_ref().map(Name::as_str) else { return self.new_slot() };
        self.scope.get(name).unwrap_or_else(|| self.declare(name))
    }

    fn add_path(&mut self, path: &'a ast::Path, pattern: &mut Pattern) -> Result<()> {
        let elements = self.elements(path);
        let whole = match (&path.variable, path.shortest) {
            (name, Some(_)) => {
                name.iter().for_each(|name| self.bind(name.as_str(), elements[1]));
                Some(elements[1])
            }
            (Some(name), None) => {
                let slot = self.declare(name.as_str());
                pattern.derived.push((slot, path_of(PathPart::Path, &elements, path.span)));
                Some(slot)
            }
            (None, None) => None,
        };
        for (at, rel) in path.relationships().enumerate() {
            let types = rel.types.iter().filter_map(LabelExpr::as_alternatives).flatten();
            let mut types: Vec<_> = types.map(symbol).collect::<Result<_>>()?;
            types.sort_unstable();
            types.dedup();
            let mut edge = Edge {
                left: elements[2 * at],
                rel: elements[2 * at + 1],
                right: elements[2 * at + 2],
                direction: match rel.direction {
                    ast::Direction::Outgoing => Direction::Outgoing,
                    ast::Direction::Incoming => Direction::Incoming,
                    ast::Direction::Either => Direction::Both,
                },
                types,
                length: rel.length.or(path.shortest.map(|_| Length { min: 1, max: Some(1) })),
                shortest: path.shortest,
                contested: false,
                list: None,
                path: whole.filter(|_| path.hops.len() == 1),
            };
            if edge.length.is_some() {
                edge.list = Some(self.add_list(rel, &edge, pattern));
            }
            pattern.edges.push(edge);
        }
        pattern.elements.push(elements);
        Ok(())
    }

    /// Derives the list of an edge's relationships, and ties the pattern's variable to it.
    fn add_list(
        &mut self,
        rel: &'a ast::RelationshipPattern,
        edge: &Edge,
        pattern: &mut Pattern,
    ) -> Slot {
        let rels = match edge.shortest {
            Some(_) => on_slot(Operation::Function(Function::Relationships), edge.rel, rel.span),
            None => path_of(PathPart::Relationships, &[edge.left, edge.rel, edge.right], rel.span),
        };
        let list = self.new_slot();
        pattern.derived.push((list, rels));
        let Some(name) = rel.variable.as_ref().map(Name::as_str) else { return list };
        let mut value = list;
        if rel.length.is_none() {
            value = self.new_slot();
            pattern
                .derived
                .push((value, on_slot(Operation::Function(Function::Head), list, rel.span)));
        }
        match self.scope.get(name) {
            Some(bound) => {
                pattern.conditions.push(equal(Expr::slot(value), Expr::slot(bound), rel.span))
            }
            None => self.bind(name, value),
        }
        list
    }

    /// Appends the conditions that an element's labels and properties stand for.
    fn describe(
        &mut self,
        slot: Slot,
        labels: Option<&LabelExpr>,
        properties: &'a Option<Box<ast::Expr>>,
        span: Span,
        out: &mut Vec<Expr>,
    ) -> Result<()> {
        out.extend(
            labels
                .map(label_test)
                .transpose()?
                .map(|test| on_slot(Operation::HasLabels(test), slot, span)),
        );
        for (key, value) in entries(properties) {
            out.push(equal(property(slot, key)?, self.expr(value)?, key.span.to(value.span)));
        }
        Ok(())
    }
}

fn equal(left: Expr, right: Expr, span: Span) -> Expr {
    Expr::new(Operation::Compare(ComparisonOp::Equal), [left, right], span)
}

pub(super) fn path_of(part: PathPart, elements: &[Slot], span: Span) -> Expr {
    Expr::new(
        Operation::Path(part),
        elements.iter().copied().map(Expr::slot).collect::<Vec<_>>(),
        span,
    )
}

/// The entries of a pattern's map literal.
pub(super) fn entries(map: &Option<Box<ast::Expr>>) -> &[(Name, ast::Expr)] {
    match map.as_deref().map(|map| &map.kind) {
        Some(ExprKind::Map(entries)) => entries,
        _ => &[],
    }
}
