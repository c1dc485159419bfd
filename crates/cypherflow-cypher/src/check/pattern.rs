//! Patterns to match, to test and to create.

use foldhash::HashSet;

use super::scope::already_bound;
use super::typing::Type;
use super::{Checked, Checker, fail, well_formed};
use crate::ast::{Direction, Expr, ExprKind, Name, NodePattern, Path, RelationshipPattern};
use crate::diagnostic::quoted;
use crate::{DiagnosticKind, Span, Types};

/// The clauses that create a pattern.
#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    Create,
    Merge,
}

impl<'a> Checker<'a> {
    /// Binds the variables of one `MATCH`, then checks the expressions inside it, which see them all.
    pub fn matched_paths(&mut self, paths: &'a [Path]) -> Checked {
        self.bind_matched(paths)?;
        for path in paths {
            for node in path.nodes() {
                self.matched_element(&node.properties, &node.filter)?;
            }
            for relationship in path.relationships() {
                self.matched_element(&relationship.properties, &relationship.filter)?;
            }
        }
        Ok(())
    }

    /// A pattern used as a predicate, which cannot bind variables.
    pub fn tested_path(&mut self, path: &'a Path) -> Checked {
        let nodes = path.nodes().map(|node| &node.variable);
        let relationships = path.relationships().map(|relationship| &relationship.variable);
        for name in nodes.chain(relationships).chain([&path.variable]).flatten() {
            if self.read_if_bound(name)?.is_none() {
                let message = format!(
                    "the variable {} is not defined; to bind it, put the pattern in EXISTS {{ }}",
                    quoted(name.as_str())
                );
                return fail(DiagnosticKind::UndefinedVariable, message, name.span);
            }
        }
        self.per_item(|checker| checker.matched_paths(std::slice::from_ref(path)))
    }

    fn bind_matched(&mut self, paths: &'a [Path]) -> Checked {
        let mut relationships = HashSet::default();
        for path in paths {
            shortest(path)?;
            self.bind_element(&path.start.variable, Types::NODE.into())?;
            for hop in &path.hops {
                self.bind_relationship(&hop.relationship, &mut relationships)?;
                self.bind_element(&hop.node.variable, Types::NODE.into())?;
            }
            self.declare_path(path)?;
        }
        Ok(())
    }

    fn bind_relationship(
        &mut self,
        pattern: &'a RelationshipPattern,
        seen: &mut HashSet<&'a str>,
    ) -> Checked {
        let ty = match (pattern.length, &pattern.filter) {
            (None, _) => Types::RELATIONSHIP.into(),
            (Some(_), None) => Type::list_of(Types::RELATIONSHIP),
            (Some(_), Some(filter)) => {
                let message = "WHERE inside a variable-length relationship is not supported; \
                               use all(r IN relationships WHERE ...)";
                return fail(DiagnosticKind::Unsupported, message, filter.span);
            }
        };
        self.bind_element(&pattern.variable, ty)?;
        match &pattern.variable {
            Some(name) if !seen.insert(name.as_str()) => {
                let message = format!("one pattern cannot use {} twice", quoted(name.as_str()));
                fail(DiagnosticKind::RelationshipUniquenessViolation, message, name.span)
            }
            _ => Ok(()),
        }
    }

    /// Binds the variable, unless it is already bound to something that could be a `ty`.
    fn bind_element(&mut self, variable: &'a Option<Name>, ty: Type) -> Checked {
        let Some(name) = variable else { return Ok(()) };
        // A variable that a projection has just dropped is free to be bound anew.
        let bound = match self.read_if_bound(name) {
            Err(error) if error.kind == DiagnosticKind::UndefinedVariable => None,
            bound => bound?,
        };
        match bound {
            None => self.scope.bind(name.as_str(), ty),
            Some(bound) => {
                bound.require_as(DiagnosticKind::VariableTypeConflict, ty.value, name.span)?;
            }
        }
        Ok(())
    }

    fn declare_path(&mut self, path: &'a Path) -> Checked {
        path.variable.iter().try_for_each(|name| self.declare(name, Types::PATH))
    }

    fn matched_element(
        &mut self,
        properties: &'a Option<Box<Expr>>,
        filter: &'a Option<Box<Expr>>,
    ) -> Checked {
        self.properties(properties, false)?;
        self.conditions(filter.as_deref())
    }

    fn properties(&mut self, properties: &'a Option<Box<Expr>>, creating: bool) -> Checked {
        let Some(properties) = properties else { return Ok(()) };
        match properties.kind {
            ExprKind::Map(_) => self.expr(properties).map(drop),
            ExprKind::Parameter(_) if creating => Ok(()),
            ExprKind::Parameter(_) => {
                let message = "only CREATE takes a parameter as a whole; write `{key: $map.key}`";
                fail(DiagnosticKind::InvalidParameterUse, message, properties.span)
            }
            _ => well_formed(false, "a map or a parameter as the properties", properties.span),
        }
    }

    /// Checks in the order of creation, so that properties see only the elements that exist.
    pub fn written_path(&mut self, path: &'a Path, writer: Writer) -> Checked {
        well_formed(path.shortest.is_none(), "a plain pattern to create", path.span)?;
        self.written_node(&path.start, writer, path.hops.is_empty())?;
        for hop in &path.hops {
            self.written_node(&hop.node, writer, false)?;
            self.written_relationship(&hop.relationship, writer)?;
        }
        self.declare_path(path)
    }

    fn written_node(&mut self, node: &'a NodePattern, writer: Writer, alone: bool) -> Checked {
        if let Some(name) = &node.variable
            && (alone || node.labels.is_some() || node.properties.is_some())
            && self.scope.find(name.as_str()).is_some()
        {
            return already_bound(name, ", so it cannot be created or given labels or properties");
        }
        let plain = node.labels.as_ref().is_none_or(|labels| labels.as_conjunction().is_some());
        well_formed(plain, "labels such as `:A:B` on a node to create", node.span)?;
        unfiltered(&node.filter, node.span)?;
        self.properties(&node.properties, writer == Writer::Create)?;
        self.bind_element(&node.variable, Types::NODE.into())
    }

    fn written_relationship(
        &mut self,
        pattern: &'a RelationshipPattern,
        writer: Writer,
    ) -> Checked {
        self.properties(&pattern.properties, writer == Writer::Create)?;
        pattern.variable.iter().try_for_each(|name| self.declare(name, Types::RELATIONSHIP))?;
        let (kind, need) = if pattern.length.is_some() {
            (DiagnosticKind::CreatingVarLength, "cannot have a length")
        } else if pattern.types.as_ref().is_none_or(|types| types.as_label().is_none()) {
            (DiagnosticKind::NoSingleRelationshipType, "needs exactly one type, as in `[:TYPE]`")
        } else if pattern.direction == Direction::Either && writer == Writer::Create {
            (DiagnosticKind::RequiresDirectedRelationship, "needs exactly one direction")
        } else {
            return unfiltered(&pattern.filter, pattern.span);
        };
        fail(kind, format!("a relationship to create {need}"), pattern.span)
    }
}

fn unfiltered(filter: &Option<Box<Expr>>, span: Span) -> Checked {
    well_formed(filter.is_none(), "no WHERE inside a pattern to create", span)
}

fn shortest(path: &Path) -> Checked {
    let problem = match &path.hops[..] {
        _ if path.shortest.is_none() => return Ok(()),
        [hop] if hop.relationship.length.is_none_or(|length| length.min <= 1) => return Ok(()),
        [_] => "a shortest path's length must start at 0 or 1",
        _ => "a shortest path needs exactly one relationship, as in `(a)-[*]->(b)`",
    };
    fail(DiagnosticKind::InvalidRelationshipPattern, problem, path.span)
}
