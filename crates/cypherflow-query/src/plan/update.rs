//! The steps that change the graph.

use std::ops::Range;

use cypherflow_cypher::Span;
use cypherflow_graph::{Labels, Symbol};

use super::{Expr, Input, Program, Slot};

#[derive(Debug)]
pub(crate) enum Update {
    CreateNode {
        slot: Slot,
        labels: Labels,
        properties: NewProperties,
        span: Span,
    },
    CreateRel {
        slot: Slot,
        ends: [Slot; 2],
        rel_type: Symbol,
        properties: NewProperties,
        span: Span,
    },
    SetProperty {
        target: Expr,
        key: Symbol,
        value: Expr,
    },
    SetByKey {
        target: Expr,
        key: Expr,
        value: Expr,
    },
    SetProperties {
        target: Expr,
        value: Expr,
        replace: bool,
    },
    SetLabels {
        target: Expr,
        labels: Labels,
        present: bool,
    },
    Delete {
        target: Expr,
        detach: bool,
    },
    Foreach {
        item: Slot,
        list: Expr,
        body: Program,
    },
}

/// The properties of an element that is being created.
#[derive(Debug)]
pub(crate) enum NewProperties {
    Listed(Vec<(Symbol, Expr)>),
    FromMap(Expr),
}

#[derive(Debug)]
pub(crate) struct Merge {
    /// The values of the pattern's properties, each computed once for finding and creating.
    pub values: Vec<(Slot, Symbol, Expr)>,
    pub find: Program,
    /// The elements that the pattern binds, and its path if that is named.
    pub slots: Range<Slot>,
    pub create: Vec<Update>,
    pub path: Option<(Slot, Expr)>,
    pub on_create: Vec<Update>,
    pub on_match: Vec<Update>,
}

impl Update {
    pub fn span(&self) -> Span {
        match self {
            Self::CreateNode { span, .. } | Self::CreateRel { span, .. } => *span,
            Self::SetProperty { target, .. }
            | Self::SetByKey { target, .. }
            | Self::SetProperties { target, .. }
            | Self::SetLabels { target, .. }
            | Self::Delete { target, .. }
            | Self::Foreach { list: target, .. } => target.span,
        }
    }

    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        match self {
            Self::CreateNode { properties, .. } => properties.for_each_input(visit),
            Self::CreateRel { ends, properties, .. } => {
                ends.iter().for_each(|&end| visit(Input::Slot(end)));
                properties.for_each_input(visit);
            }
            Self::SetProperty { target, value, .. } | Self::SetProperties { target, value, .. } => {
                visit(Input::Expr(target));
                visit(Input::Expr(value));
            }
            Self::SetByKey { target, key, value } => {
                [target, key, value].map(Input::Expr).into_iter().for_each(visit);
            }
            Self::SetLabels { target, .. } | Self::Delete { target, .. } => {
                visit(Input::Expr(target))
            }
            Self::Foreach { list, body, .. } => {
                visit(Input::Expr(list));
                visit(Input::Program(body));
            }
        }
    }
}

impl NewProperties {
    fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        match self {
            Self::Listed(entries) => entries.iter().for_each(|entry| visit(Input::Expr(&entry.1))),
            Self::FromMap(map) => visit(Input::Expr(map)),
        }
    }
}

impl Merge {
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        self.values.iter().for_each(|value| visit(Input::Expr(&value.2)));
        visit(Input::Program(&self.find));
        self.path.iter().for_each(|path| visit(Input::Expr(&path.1)));
        let updates = self.create.iter().chain(&self.on_create).chain(&self.on_match);
        updates.for_each(|update| update.for_each_input(visit));
    }
}
