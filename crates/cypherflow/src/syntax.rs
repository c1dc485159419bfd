//! Small helpers for reading and building Cypher syntax trees.

use cypherflow_cypher::ast::{
    Aggregate, ComparisonOp, Expr, ExprKind, LogicalOp, Name, NodePattern, Path, Projection,
    ProjectionItem, RelationshipPattern, UnaryOp, is_hidden,
    visit::{self, Visitor},
};

/// `left = right`
pub(crate) fn equal(left: Expr, right: Expr) -> Expr {
    ExprKind::Comparison { first: Box::new(left), rest: vec![(ComparisonOp::Equal, right)] }.into()
}

/// `operand IS NULL`
pub(crate) fn is_null(operand: Expr) -> Expr {
    ExprKind::Unary { op: UnaryOp::IsNull, operand: Box::new(operand) }.into()
}

/// `collect(item)`
pub(crate) fn collect(item: Expr) -> Expr {
    ExprKind::Aggregate { function: Aggregate::Collect, distinct: false, arguments: vec![item] }
        .into()
}

/// `operands` joined by `op`, or nothing if there are none.
pub(crate) fn join(op: LogicalOp, operands: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    let mut operands: Vec<_> = operands.into_iter().collect();
    if operands.len() > 1 {
        Some(ExprKind::Logical { op, operands }.into())
    } else {
        operands.pop()
    }
}

/// The operands of `expr` if it is a chain of `AND`s, however parenthesised; otherwise `expr`.
pub(crate) fn conjuncts(expr: &Expr) -> Vec<&Expr> {
    match &expr.kind {
        ExprKind::Logical { op: LogicalOp::And, operands } => {
            operands.iter().flat_map(conjuncts).collect()
        }
        _ => vec![expr],
    }
}

/// The variable and the key, if `expr` is `variable.key`.
pub(crate) fn as_property(expr: &Expr) -> Option<(&Name, &Name)> {
    let ExprKind::Property { target, key } = &expr.kind else { return None };
    Some((target.as_variable()?, key))
}

/// The entries of a pattern's property map.
pub(crate) fn entries(properties: &Option<Box<Expr>>) -> &[(Name, Expr)] {
    match properties.as_deref() {
        Some(Expr { kind: ExprKind::Map(entries), .. }) => entries,
        _ => &[],
    }
}

/// The first expression in `expr`, itself included, that passes `test`.
pub(crate) fn find<'a>(expr: &'a Expr, test: &mut impl FnMut(&Expr) -> bool) -> Option<&'a Expr> {
    let mut found = test(expr).then_some(expr);
    expr.for_each_child(|child| found = found.or_else(|| find(child, test)));
    found
}

/// Every variable that a part of a tree mentions.
#[derive(Default)]
pub(crate) struct Mentions<'a>(pub Vec<&'a Name>);

impl<'a> Visitor<'a> for Mentions<'a> {
    fn variable(&mut self, name: &'a Name) {
        self.0.push(name);
    }
}

impl<'a> Mentions<'a> {
    /// The variables that `expr` reads from outside itself.
    pub fn free(expr: &'a Expr) -> Vec<&'a Name> {
        let mut mentions = Self::default();
        match &expr.kind {
            ExprKind::Variable(name) => return vec![name],
            _ if expr.is_search() => visit::walk_expr(&mut mentions, expr),
            _ => expr.for_each_child(|child| mentions.0.extend(Self::free(child))),
        }
        let bound = match &expr.kind {
            ExprKind::ListComprehension(list) => [Some(&list.iteration.variable), None],
            ExprKind::Quantified { iteration, .. } => [Some(&iteration.variable), None],
            ExprKind::Reduce(reduce) => [Some(&reduce.variable), Some(&reduce.accumulator)],
            _ => [None, None],
        };
        mentions.0.retain(|&name| !bound.contains(&Some(name)));
        mentions.0
    }
}

/// Gives anonymous elements of patterns names that `*` leaves out.
pub(crate) struct Namer {
    purpose: &'static str,
    count: usize,
}

impl Namer {
    pub fn new(purpose: &'static str) -> Self {
        Self { purpose, count: 0 }
    }

    /// The name in `variable`, which gets one if it has none.
    pub fn name(&mut self, variable: &mut Option<Name>) -> Name {
        self.count += 1;
        variable
            .get_or_insert_with(|| Name::hidden(format_args!("{}{}", self.purpose, self.count)))
            .clone()
    }

    /// Names every element of `path`.
    pub fn name_all(&mut self, path: &mut Path) {
        path.nodes_mut().for_each(|node| drop(self.name(&mut node.variable)));
        path.hops.iter_mut().for_each(|hop| drop(self.name(&mut hop.relationship.variable)));
    }
}

/// Each relationship of `path`, with the nodes on its left and right.
pub(crate) fn steps(
    path: &Path,
) -> impl Iterator<Item = (&NodePattern, &RelationshipPattern, &NodePattern)> {
    path.nodes().zip(&path.hops).map(|(left, hop)| (left, &hop.relationship, &hop.node))
}

/// Whether `WITH projection` keeps its rows one for one, so that it can carry further variables.
pub(crate) fn can_carry(projection: &Projection) -> bool {
    !projection.distinct && !projection.items.iter().any(|item| item.expr.has_aggregate())
}

/// Makes `WITH projection` keep `variable`, and returns the hidden name that it has afterwards.
pub(crate) fn carry(projection: &mut Projection, variable: Name, namer: &mut Namer) -> Name {
    let alias = (!is_hidden(variable.as_str())).then(|| namer.name(&mut None));
    let name = alias.clone().unwrap_or_else(|| variable.clone());
    if !projection.items.iter().any(|item| item.name() == name.as_str()) {
        projection.items.push(ProjectionItem {
            expr: Expr::variable(variable),
            alias,
            text: String::new(),
        });
    }
    name
}

/// The text of a variable, or nothing for an anonymous element.
pub(crate) fn text(variable: &Option<Name>) -> &str {
    variable.as_ref().map_or("", Name::as_str)
}

/// Whether `expr` itself is a call that waits for the disk.
pub(crate) fn reads_files(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Function { function, .. } if function.reads_files())
}
