//! Finding an expression again by its structure.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    mem::discriminant,
};

use cypherflow_cypher::ast::{Chains, Expr, ExprKind, Literal};
use foldhash::{HashMap, fast::RandomState};

use crate::plan::Slot;

/// The expressions that a projection has computed, which stand for their slots in its later parts.
#[derive(Default)]
pub(super) struct Computed<'a> {
    by_hash: HashMap<u64, Vec<(&'a Expr, Slot)>>,
    pub chains: Chains<'a, (&'a Expr, Slot)>,
    hasher: RandomState,
    /// A variable of this layer of the scope, or of a later one, is not one that they meant.
    pub layers: usize,
}

impl<'a> Computed<'a> {
    pub fn get(&self, expr: &Expr) -> Option<Slot> {
        if self.by_hash.is_empty() {
            return None;
        }
        let similar = self.by_hash.get(&self.hash(expr))?;
        similar.iter().find(|known| known.0 == expr).map(|known| known.1)
    }

    /// Variables are left to the scope.
    pub fn insert(&mut self, expr: &'a Expr, slot: Slot) {
        if expr.as_variable().is_none() && self.get(expr).is_none() {
            self.by_hash.entry(self.hash(expr)).or_default().push((expr, slot));
            self.chains.insert(expr, (expr, slot));
        }
    }

    fn hash(&self, expr: &Expr) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        feed(expr, &mut hasher);
        hasher.finish()
    }
}

fn feed(expr: &Expr, hasher: &mut impl Hasher) {
    discriminant(&expr.kind).hash(hasher);
    match &expr.kind {
        ExprKind::Literal(Literal::Integer(integer)) => integer.hash(hasher),
        ExprKind::Literal(Literal::Float(float)) => float.to_bits().hash(hasher),
        ExprKind::Literal(Literal::String(text)) | ExprKind::Parameter(text) => text.hash(hasher),
        ExprKind::Variable(name) | ExprKind::Property { key: name, .. } => name.text.hash(hasher),
        _ => {}
    }
    expr.for_each_child(|child| feed(child, hasher));
}
