//! Finding an expression at the start of a longer chain of operators.

use foldhash::HashMap;

use super::{ArithmeticOp, Expr, ExprKind, LogicalOp};

/// Chains of operators, each with a value.
///
/// `a + b + 1` means `(a + b) + 1`, but the tree is flat and has no node for `a + b`. This finds such
/// a part in time linear in the chain.
pub struct Chains<'a, T> {
    /// A trie. Its root is 0, and its other nodes are numbered as they are added.
    next: HashMap<(usize, Link<'a>), usize>,
    values: HashMap<usize, T>,
}

#[derive(PartialEq, Eq, Hash)]
enum Link<'a> {
    First(&'a Expr),
    Arithmetic(ArithmeticOp, &'a Expr),
    Logical(LogicalOp, &'a Expr),
}

impl<T> Default for Chains<'_, T> {
    fn default() -> Self {
        Self { next: HashMap::default(), values: HashMap::default() }
    }
}

impl<'a, T> Chains<'a, T> {
    /// Adds `expr`, if it is a new arithmetic or logical chain.
    pub fn insert(&mut self, expr: &'a Expr, value: T) {
        let mut node = 0;
        for link in links(expr) {
            let unused = self.next.len() + 1;
            node = *self.next.entry((node, link)).or_insert(unused);
        }
        if node != 0 {
            self.values.entry(node).or_insert(value);
        }
    }

    /// The longest chain that `expr` starts with and goes beyond: its number of operands, and its value.
    pub fn start_of(&self, expr: &'a Expr) -> Option<(usize, &T)> {
        if self.values.is_empty() {
            return None;
        }
        let (mut node, mut longest) = (0, None);
        for (operands, link) in links(expr).into_iter().enumerate() {
            longest = self.values.get(&node).map(|value| (operands, value)).or(longest);
            let Some(&next) = self.next.get(&(node, link)) else { break };
            node = next;
        }
        longest
    }
}

fn links(expr: &Expr) -> Vec<Link<'_>> {
    match &expr.kind {
        ExprKind::Arithmetic { first, rest } => {
            let rest = rest.iter().map(|(op, operand)| Link::Arithmetic(*op, operand));
            std::iter::once(Link::First(first)).chain(rest).collect()
        }
        ExprKind::Logical { op, operands } => {
            operands.iter().map(|operand| Link::Logical(*op, operand)).collect()
        }
        _ => Vec::new(),
    }
}
