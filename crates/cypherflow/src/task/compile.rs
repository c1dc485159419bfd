//! Parses and checks a spec, once, when the engine is built.

use std::collections::HashSet;

use cypherflow_cypher::{
    Diagnostic, Types,
    ast::{self, ClauseKind, Expr, LabelExpr, LogicalOp, Path},
    check, check_expression, parse_expression, parse_pattern,
};
use cypherflow_graph::{ArcStr, Direction, Labels, Symbol, Value, encoding::Encoder};
use cypherflow_query::{PathMatcher, Predicate};

use super::{
    AnyTask, Cardinality, Compute, Input, Spec, SpecMistake, SpecPart,
    conditions::{self, check_is_local, mistake},
    version,
};
use crate::{Error, Files, names, run::Lane, syntax};

pub(crate) struct CompiledTask {
    pub spec: Spec,
    pub name: ArcStr,
    pub version: ArcStr,
    /// Covers all that gives a result its meaning: name, version, configuration and patterns.
    pub digest: [u8; 32],
    pub output_variable: String,
    pub labels: Labels,
    pub computed_when: Predicate,
    /// The properties that `computed_when` reads, and whether it asks only if they are set.
    pub computed_keys: Vec<Symbol>,
    pub tests_presence_only: bool,
    pub inputs: Vec<CompiledInput>,
    pub compute: Compute,
    /// Where `compute` sends its calls, unless it runs here.
    pub remote: Option<std::sync::Arc<dyn crate::cluster::Remote>>,
    pub lane: Lane,
    pub files: Files,
}

pub(crate) struct CompiledInput {
    pub name: String,
    pub cardinality: Cardinality,
    pub matcher: PathMatcher,
    /// How many elements the path has.
    pub length: usize,
    /// The elements other than the output node.
    pub slots: Vec<Slot>,
    /// Sees the output node, then the slots of each input in turn.
    pub fireable_when: Option<Predicate>,
    /// Relationships that the output node must have for the path to match.
    pub needs: Vec<(Symbol, Direction)>,
    /// Why a task is not eligible: no match, too many, or a condition that does not hold.
    pub lacks: ArcStr,
    pub surplus: ArcStr,
    pub unfireable: ArcStr,
}

pub(crate) struct Slot {
    pub variable: String,
    /// Its place in the path, where nodes are even and relationships odd.
    pub position: usize,
    /// Whether it is a relationship that can have one type only.
    pub has_fixed_type: bool,
}

impl Slot {
    #[inline]
    pub fn is_node(&self) -> bool {
        self.position.is_multiple_of(2)
    }
}

/// An input whose path has been checked.
struct Shape {
    path: Path,
    slots: Vec<Slot>,
    /// What its property maps ask of nodes that may not be computed yet.
    deferred: Vec<Expr>,
}

impl CompiledTask {
    pub fn new(AnyTask { mut spec, function }: AnyTask, files: &Files) -> Result<Self, Error> {
        let version = spec.version.get_or_insert_with(|| version::of_this_program().into()).clone();
        let checker = Checker(&spec);
        checker.check_outline()?;
        let remote = function.remote();
        let (compute, lane) = function.govern(&spec).map_err(|why| checker.error(why))?;

        let (variable, labels) = checker.part(SpecPart::Output, &spec.output, output_of)?;
        let computed_when = checker.part(SpecPart::ComputedWhen, &spec.computed_when, |text| {
            condition(text, &[(variable.as_str(), Types::NODE)])
        })?;
        let (mut shapes, mut taken) = (Vec::new(), HashSet::new());
        for (number, (_, input)) in spec.inputs.iter().enumerate() {
            let part = SpecPart::Path(number);
            let shape =
                checker.part(part, &input.path, |text| shape_of(text, &variable, &taken))?;
            taken.extend(shape.slots.iter().map(|slot| slot.variable.clone()));
            shapes.push(shape);
        }
        let inputs = (0..shapes.len()).map(|number| checker.input(number, &variable, &shapes));

        Ok(Self {
            inputs: inputs.collect::<Result<_, _>>()?,
            name: spec.name.as_str().into(),
            digest: digest(&spec),
            version: version.into(),
            labels,
            computed_keys: conditions::keys(&computed_when),
            tests_presence_only: conditions::tests_presence_only(&computed_when),
            computed_when: Predicate::new(&computed_when, &[&variable])
                .map_err(|error| checker.error(error))?,
            output_variable: variable,
            files: files.clone(),
            compute,
            remote,
            lane,
            spec,
        })
    }
}

pub(crate) fn digest(spec: &Spec) -> [u8; 32] {
    let texts =
        [Some(&spec.name), spec.version.as_ref(), Some(&spec.output), Some(&spec.computed_when)];
    let mut bytes = Vec::new();
    bytes.put_value(&Value::from(texts));
    bytes.put_value(&spec.config);
    bytes.put_value(&spec.inputs_value());
    blake3::derive_key("cypherflow task digest 1", &bytes)
}

struct Checker<'a>(&'a Spec);

impl Checker<'_> {
    fn error(&self, message: impl ToString) -> Error {
        Error::Spec { task: self.0.name.clone(), message: message.to_string(), mistake: None }
    }

    fn part<T>(
        &self,
        part: SpecPart,
        text: &str,
        check: impl FnOnce(&str) -> Result<T, Diagnostic>,
    ) -> Result<T, Error> {
        check(text).map_err(|found| Error::Spec {
            task: self.0.name.clone(),
            message: format!("{}: {}", part.name(self.0), found.render(text)),
            mistake: Some(
                SpecMistake { part, bytes: found.span.range(), problem: found.message }.into(),
            ),
        })
    }

    fn check_outline(&self) -> Result<(), Error> {
        let Spec { name, inputs, config, .. } = self.0;
        let mut names = HashSet::new();
        let repeated = inputs.iter().position(|(name, _)| !names.insert(name));
        if name.is_empty() {
            Err(self.error("a task needs a name"))
        } else if inputs.is_empty() {
            Err(self.error("it needs an input; to read only the output node, make that the input"))
        } else if inputs.len() > usize::from(u16::MAX) {
            Err(self.error("it has more than 65,535 inputs"))
        } else if let Some(at) = repeated {
            Err(self.error(format!("two inputs are named `{}`", inputs[at].0)))
        } else if let Some(why) = config.unstorable() {
            Err(self.error(format!("config: {why}")))
        } else {
            Ok(())
        }
    }

    fn input(&self, number: usize, output: &str, shapes: &[Shape]) -> Result<CompiledInput, Error> {
        let (name, Input { path, cardinality, fireable_when }) = &self.0.inputs[number];
        let shape = &shapes[number];

        let (mut variables, mut scope) = (vec![output], vec![(output, Types::NODE)]);
        // Only a condition sees the other inputs.
        let has_conditions = fireable_when.is_some() || !shape.deferred.is_empty();
        let seen = if has_conditions { shapes } else { &[] };
        for (other, (shape, (_, input))) in seen.iter().zip(&self.0.inputs).enumerate() {
            variables.extend(shape.slots.iter().map(|slot| slot.variable.as_str()));
            if other == number || input.cardinality == Cardinality::One {
                let types =
                    |slot: &Slot| if slot.is_node() { Types::NODE } else { Types::RELATIONSHIP };
                scope.extend(shape.slots.iter().map(|slot| (slot.variable.as_str(), types(slot))));
            }
        }
        let part = SpecPart::FireableWhen(number);
        let written =
            fireable_when.iter().map(|text| self.part(part, text, |text| condition(text, &scope)));
        let conditions = written.chain(shape.deferred.iter().cloned().map(Ok));
        let conditions = syntax::join(LogicalOp::And, conditions.collect::<Result<Vec<_>, _>>()?);
        let predicate = conditions.map(|all| Predicate::new(&all, &variables)).transpose();

        let needed = fireable_when.as_deref().into_iter();
        let needed: Vec<_> = needed.chain(shape.deferred.first().map(|_| path.as_str())).collect();
        Ok(CompiledInput {
            name: name.clone(),
            cardinality: *cardinality,
            matcher: PathMatcher::new(&shape.path, output).map_err(|error| self.error(error))?,
            length: 2 * shape.path.hops.len() + 1,
            slots: slots_of(&shape.path, output),
            fireable_when: predicate.map_err(|error| self.error(error))?,
            needs: needs_of(&shape.path, output),
            lacks: format!("input `{name}` has no match for {path}").into(),
            surplus: format!("input `{name}` has more than one match for {path}").into(),
            unfireable: format!("input `{name}` does not satisfy {}", needed.join(" and ")).into(),
        })
    }
}

fn condition(text: &str, scope: &[(&str, Types)]) -> Result<Expr, Diagnostic> {
    let expr = parse_expression(text)?;
    check_is_local(&expr)?;
    check_expression(&expr, scope)?;
    Ok(expr)
}

fn output_of(text: &str) -> Result<(String, Labels), Diagnostic> {
    let path = parse_pattern(text)?;
    let node = &path.start;
    let plain = path.hops.is_empty() && node.properties.is_none() && node.filter.is_none();
    let labels = node.labels.as_ref().and_then(LabelExpr::as_conjunction);
    let (Some(variable), Some(labels), true) = (&node.variable, labels, plain) else {
        let message = "expected one node with a variable and labels, like (sum:Number)";
        return Err(mistake(message, path.span));
    };
    for label in &labels {
        if let Some(purpose) = names::kept_for(label.as_str().into()) {
            return Err(mistake(format!("this label is kept for {purpose}"), label.span));
        }
    }
    Ok((variable.text.clone(), labels.iter().map(|label| label.as_str()).collect()))
}

fn shape_of(text: &str, output: &str, taken: &HashSet<String>) -> Result<Shape, Diagnostic> {
    let mut path = parse_pattern(text)?;
    if path.shortest.is_some() || path.relationships().any(|rel| rel.length.is_some()) {
        return Err(mistake("an input's path must have a fixed length", path.span));
    }
    let nodes =
        path.nodes().map(|node| (&node.variable, &node.properties, &node.filter, node.span));
    let rels =
        path.relationships().map(|rel| (&rel.variable, &rel.properties, &rel.filter, rel.span));
    for (variable, properties, filter, span) in nodes.chain(rels) {
        let Some(variable) = variable else {
            return Err(mistake("every node and relationship of an input needs a variable", span));
        };
        if taken.contains(&variable.text) {
            let message = format!("another input already has a variable `{variable}`");
            return Err(mistake(message, variable.span));
        }
        if let Some(filter) = filter {
            return Err(mistake("give this condition as the input's fireable_when", filter.span));
        }
        if let Some(properties) = properties {
            check_is_local(properties)?;
            check_expression(properties, &[])?;
        }
    }
    if !path.nodes().any(|node| syntax::text(&node.variable) == output) {
        return Err(mistake(
            format!("the path must contain the output node, `{output}`"),
            path.span,
        ));
    }
    check_as_match(&path)?;
    let deferred = defer_properties(&mut path, output);
    Ok(Shape { slots: slots_of(&path, output), path, deferred })
}

fn check_as_match(path: &Path) -> Result<(), Diagnostic> {
    let matched = ast::Match { optional: false, paths: vec![path.clone()], filter: None };
    let everything = ast::Projection { star: true, ..Default::default() };
    let clauses = [ClauseKind::Match(matched), ClauseKind::Return(everything)];
    check(&ast::Query::new(clauses.map(Into::into).into()).into())
}

/// Paths are matched before anything is computed, so a node that lacks a property may yet get it.
/// Such a node matches for now, and the returned conditions test it once it is settled.
fn defer_properties(path: &mut Path, output: &str) -> Vec<Expr> {
    let mut deferred = Vec::new();
    for node in path.nodes_mut().filter(|node| syntax::text(&node.variable) != output) {
        let mut for_now = Vec::new();
        for (key, value) in syntax::entries(&node.properties.take()) {
            let property = Expr::variable(syntax::text(&node.variable)).property(key.clone());
            let equal = syntax::equal(property.clone(), value.clone());
            for_now.extend(syntax::join(LogicalOp::Or, [syntax::is_null(property), equal.clone()]));
            deferred.push(equal);
        }
        node.filter = syntax::join(LogicalOp::And, for_now).map(Box::new);
    }
    deferred
}

fn only_type(rel: &ast::RelationshipPattern) -> Option<Symbol> {
    rel.types.as_ref()?.as_label().map(|name| name.as_str().into())
}

fn slots_of(path: &Path, output: &str) -> Vec<Slot> {
    let mut elements = vec![(&path.start.variable, false)];
    for hop in &path.hops {
        elements.push((&hop.relationship.variable, only_type(&hop.relationship).is_some()));
        elements.push((&hop.node.variable, false));
    }
    let slots = elements.into_iter().enumerate().map(|(position, (variable, has_fixed_type))| {
        Slot { variable: syntax::text(variable).into(), position, has_fixed_type }
    });
    slots.filter(|slot| slot.variable != output).collect()
}

fn needs_of(path: &Path, output: &str) -> Vec<(Symbol, Direction)> {
    let mut needs = Vec::new();
    for (left, rel, right) in syntax::steps(path) {
        let (Some(rel_type), Some(from_left)) = (only_type(rel), direction_of(rel)) else {
            continue;
        };
        for (node, direction) in [(left, from_left), (right, from_left.reversed())] {
            if syntax::text(&node.variable) == output {
                needs.push((rel_type, direction));
            }
        }
    }
    needs
}

fn direction_of(rel: &ast::RelationshipPattern) -> Option<Direction> {
    match rel.direction {
        ast::Direction::Outgoing => Some(Direction::Outgoing),
        ast::Direction::Incoming => Some(Direction::Incoming),
        ast::Direction::Either => None,
    }
}
