//! The clauses that write.

use cypherflow_cypher::{
    DiagnosticKind,
    ast::{self, Clause, Direction, ExprKind, LabelExpr, Name, RemoveItem, SetItem},
};
use cypherflow_graph::{Labels, Symbol, Value};
use foldhash::{HashMap, HashSet};

use super::{
    Compiler,
    expr::{label_set, mentions, symbol},
    pattern::{entries, path_of},
    scope::Outer,
};
use crate::{
    Error,
    error::Result,
    plan::{Expr, Merge, NewProperties, Op, PathPart, Slot, Update},
};

impl<'a> Compiler<'a> {
    pub(super) fn emit_updates(&mut self, updates: Vec<Update>) {
        updates.into_iter().for_each(|update| self.emit(Op::Update(Box::new(update))));
    }

    pub(super) fn create(&mut self, path: &'a ast::Path) -> Result<()> {
        let first = self.layout.slots;
        let elements = self.elements(path);
        let updates = self.creation(path, &elements, first)?;
        self.emit_updates(updates);
        if let Some(name) = &path.variable {
            let slot = self.declare(name.as_str());
            self.emit(Op::Let(slot, path_of(PathPart::Path, &elements, path.span)));
        }
        Ok(())
    }

    /// Creates those of `elements` whose slots are `first` or later.
    fn creation(
        &mut self,
        path: &'a ast::Path,
        elements: &[Slot],
        first: Slot,
    ) -> Result<Vec<Update>> {
        let mut updates = Vec::new();
        // New slots are numbered in order, so one that is not past the last is a repeat.
        let mut unseen = first;
        for (at, node) in path.nodes().enumerate() {
            let slot = elements[2 * at];
            if slot >= unseen {
                unseen = slot + 1;
                let (labels, properties) =
                    (labels(&node.labels)?, self.new_properties(&node.properties)?);
                updates.push(Update::CreateNode { slot, labels, properties, span: node.span });
            }
            let Some(rel) = at.checked_sub(1).map(|at| &path.hops[at].relationship) else {
                continue;
            };
            let Some(rel_type) =
                rel.types.as_ref().and_then(LabelExpr::as_label).map(symbol).transpose()?
            else {
                let message = "a relationship is created with exactly one type";
                return Err(Error::invalid(
                    DiagnosticKind::NoSingleRelationshipType,
                    message,
                    rel.span,
                ));
            };
            let left = elements[2 * at - 2];
            let ends =
                if rel.direction == Direction::Incoming { [slot, left] } else { [left, slot] };
            let (slot, properties) = (elements[2 * at - 1], self.new_properties(&rel.properties)?);
            updates.push(Update::CreateRel { slot, ends, rel_type, properties, span: rel.span });
        }
        Ok(updates)
    }

    fn new_properties(&mut self, map: &'a Option<Box<ast::Expr>>) -> Result<NewProperties> {
        match map {
            Some(map) if !matches!(map.kind, ExprKind::Map(_)) => {
                Ok(NewProperties::FromMap(self.expr(map)?))
            }
            _ => {
                let listed =
                    entries(map).iter().map(|(key, value)| Ok((symbol(key)?, self.expr(value)?)));
                listed.collect::<Result<_>>().map(NewProperties::Listed)
            }
        }
    }

    pub(super) fn merge(&mut self, merge: &'a ast::Merge) -> Result<()> {
        let path = &merge.path;

        let values = self.merge_values(path)?;
        let pattern = self.pattern(std::slice::from_ref(path), None)?;
        let ops = self.order(&pattern);
        let find = self.program_of(ops);
        let elements = &pattern.elements[0];
        let create = self.creation(path, elements, pattern.slots.start)?;
        self.hoisted = HashMap::default();
        let path_slot = path.variable.as_ref().and_then(|name| self.scope.get(name.as_str()));
        let merge = Merge {
            values,
            find,
            slots: pattern.slots.clone(),
            create,
            path: path_slot.map(|slot| (slot, path_of(PathPart::Path, elements, path.span))),
            on_create: self.set(&merge.on_create)?,
            on_match: self.set(&merge.on_match)?,
        };
        self.emit(Op::Merge(Box::new(merge)));
        Ok(())
    }

    /// Gives a slot to each property of `path` that does not depend on the path's own elements.
    fn merge_values(&mut self, path: &'a ast::Path) -> Result<Vec<(Slot, Symbol, Expr)>> {
        let nodes = path.nodes().map(|node| (&node.variable, &node.properties));
        let all = nodes.chain(path.relationships().map(|rel| (&rel.variable, &rel.properties)));
        let (names, maps): (Vec<_>, Vec<_>) = all.unzip();
        let names = names.into_iter().flatten().map(Name::as_str);
        let own: HashSet<_> = names.filter(|name| self.scope.get(name).is_none()).collect();
        let mut values = Vec::new();
        for (key, expr) in maps.into_iter().flat_map(entries) {
            if mentions(expr, |name| own.contains(name)) {
                continue;
            }
            let value = self.expr(expr)?;
            let slot = self.new_slot();
            self.hoisted.insert(expr, slot);
            values.push((slot, symbol(key)?, value));
        }
        Ok(values)
    }

    pub(super) fn set(&mut self, items: &'a [SetItem]) -> Result<Vec<Update>> {
        let update = |item: &'a SetItem| match item {
            SetItem::Property { target, key, value } => {
                let (target, value) = (self.expr(target)?, self.expr(value)?);
                Ok(Update::SetProperty { target, key: symbol(key)?, value })
            }
            SetItem::ByKey { target, key, value } => {
                let (target, key) = (self.expr(target)?, self.expr(key)?);
                Ok(Update::SetByKey { target, key, value: self.expr(value)? })
            }
            SetItem::Replace { variable, value } | SetItem::Extend { variable, value } => {
                let (target, value) = (self.variable(variable)?, self.expr(value)?);
                Ok(Update::SetProperties {
                    target,
                    value,
                    replace: matches!(item, SetItem::Replace { .. }),
                })
            }
            SetItem::Labels { variable, labels } => self.set_labels(variable, labels, true),
        };
        items.iter().map(update).collect()
    }

    pub(super) fn remove(&mut self, items: &'a [RemoveItem]) -> Result<()> {
        let update = |item: &'a RemoveItem| match item {
            RemoveItem::Property { target, key } => {
                let (target, value) = (self.expr(target)?, Expr::constant(Value::Null));
                Ok(Update::SetProperty { target, key: symbol(key)?, value })
            }
            RemoveItem::ByKey { target, key } => {
                let (target, key) = (self.expr(target)?, self.expr(key)?);
                Ok(Update::SetByKey { target, key, value: Expr::constant(Value::Null) })
            }
            RemoveItem::Labels { variable, labels } => self.set_labels(variable, labels, false),
        };
        items.iter().map(update).collect::<Result<_>>().map(|all| self.emit_updates(all))
    }

    fn set_labels(&self, variable: &Name, labels: &[Name], present: bool) -> Result<Update> {
        let labels = label_set(labels)?;
        Ok(Update::SetLabels { target: self.variable(variable)?, labels, present })
    }

    pub(super) fn delete(&mut self, targets: &'a [ast::Expr], detach: bool) -> Result<()> {
        // Every target is known before anything goes: `DELETE r, endNode(r)`.
        let mut updates = Vec::new();
        for target in self.exprs(targets)? {
            let span = target.span;
            let target = Expr { span, ..Expr::slot(self.store(target)) };
            updates.push(Update::Delete { target, detach });
        }
        self.emit_updates(updates);
        Ok(())
    }

    pub(super) fn foreach(
        &mut self,
        item: &'a Name,
        list: &'a ast::Expr,
        body: &'a [Clause],
    ) -> Result<()> {
        let list = self.expr(list)?;
        self.scope.push(Outer::Visible);
        let item = self.declare(item.as_str());
        let (body, _) = self.program(true, |this| this.clauses(body).map(|_| Vec::new()))?;
        self.scope.pop();
        self.emit_updates(vec![Update::Foreach { item, list, body }]);
        Ok(())
    }
}

fn labels(labels: &Option<LabelExpr>) -> Result<Labels> {
    label_set(labels.iter().filter_map(LabelExpr::as_conjunction).flatten())
}
