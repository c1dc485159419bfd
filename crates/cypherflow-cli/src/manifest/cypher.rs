//! Tasks that need no process: `compute` and `expand`.

use std::sync::{Arc, LazyLock};

use cypherflow::{
    AnyTask, ArcStr, Cardinality, Inputs, Map, Match, Node, NodeId, Output, Params, Properties,
    Record, RelId, Relationship, Spec, Submission, TaskError, Value, Variables,
    ast::{Expr, ExprKind, Function},
    graph::{Ends, Graph},
};
use cypherflow_cypher::{Diagnostic, Types, check, check_expression, parse, parse_expression};
use cypherflow_query::{Context, Expression};

use super::{ManifestError, Text, schema::Word, task::versioned};

const CONFIG: &str = "config";

/// A formula is given copies of its elements, and can reach nothing else.
static NOTHING: LazyLock<Graph> = LazyLock::new(|| Graph::new(0));

pub(super) fn compute(
    text: &Text,
    map: &Word,
    spec: Spec,
    variables: Variables,
) -> Result<AnyTask, ManifestError> {
    let formula = Formula::new(text, map, &spec, variables)?;
    let spec = versioned(spec, [("compute".into(), map.get_ref().clone())]);
    Ok(spec.compute(move |inputs| Ok(Properties::try_from_map(&*formula.evaluate(inputs)?)?)))
}

pub(super) fn expand(
    text: &Text,
    statement: &Word,
    params: Option<&Word>,
    spec: Spec,
    variables: Variables,
) -> Result<AnyTask, ManifestError> {
    let checked = parse(statement.get_ref()).and_then(|parsed| check(&parsed));
    checked.map_err(|mistake| blame(text, statement, mistake))?;
    let formula = params.map(|map| Formula::new(text, map, &spec, variables)).transpose()?;
    let parts = [("expand", Some(statement)), ("params", params)].into_iter();
    let parts = parts.filter_map(|(name, word)| Some((name.into(), word?.get_ref().clone())));
    let statement = ArcStr::from(statement.get_ref());
    Ok(versioned(spec, parts).compute(move |inputs| {
        let params = formula.as_ref().map(|formula| formula.evaluate(inputs)).transpose()?;
        let submission = Submission::cypher(statement.clone());
        Ok(Output::expand(submission.params(params_of(&params.unwrap_or_default())))?)
    }))
}

pub(super) fn params_of(map: &Map) -> Params {
    map.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

fn blame(text: &Text, string: &Word, mistake: Diagnostic) -> ManifestError {
    text.blame_within(string, mistake.span.range(), mistake.message)
}

/// An expression that gives a map, over the variables of a spec.
struct Formula {
    expression: Expression,
    text: ArcStr,
    params: Params,
    inputs: Vec<(String, Cardinality)>,
    variables: Variables,
}

impl Formula {
    fn new(
        text: &Text,
        map: &Word,
        spec: &Spec,
        variables: Variables,
    ) -> Result<Self, ManifestError> {
        let inputs = spec.inputs.iter().map(|(name, input)| (name.clone(), input.cardinality));
        let inputs = Vec::from_iter(inputs);
        let mut scope = vec![(variables.output.as_str(), Types::NODE)];
        for (elements, (_, cardinality)) in variables.inputs.iter().zip(&inputs) {
            scope.extend(elements.iter().map(|(variable, is_node)| match (cardinality, is_node) {
                (Cardinality::Many, _) => (variable.as_str(), Types::LIST),
                (_, true) => (variable.as_str(), Types::NODE),
                (_, false) => (variable.as_str(), Types::RELATIONSHIP),
            }));
        }

        let expr = parse_expression(map.get_ref()).map_err(|mistake| blame(text, map, mistake))?;
        if let Some((found, problem)) = find_forbidden(&expr, spec.volatile) {
            return Err(text.blame_within(map, found.span.range(), problem));
        }
        check_expression(&expr, &scope).map_err(|mistake| blame(text, map, mistake))?;
        let keys = ExprKind::Function { function: Function::Keys, arguments: vec![expr.clone()] };
        if check_expression(&keys.into(), &scope).is_err() {
            return Err(text.blame(map, "expected a Cypher map, such as {value: a.value + 1}"));
        }
        let names = Vec::from_iter(scope.iter().map(|variable| variable.0));
        let expression = Expression::new(&expr, &names)
            .map_err(|error| text.blame_within(map, error.span().range(), error.message()))?;
        let params = [(CONFIG, spec.config.clone())].into();
        Ok(Self { expression, text: map.get_ref().into(), params, inputs, variables })
    }

    fn evaluate(&self, inputs: &Inputs) -> Result<Arc<Map>, TaskError> {
        let output = &self.variables.output;
        let labels = inputs.labels(output)?.iter().copied().collect();
        let record = Record { labels, properties: inputs.properties(output)?.clone() };
        let mut values = vec![Value::Node(Node { id: NodeId(0), record }.into())];
        let mut ids = 1..;
        for (elements, (input, cardinality)) in self.variables.inputs.iter().zip(&self.inputs) {
            for (variable, is_node) in elements {
                let matches = inputs.matches(input)?.zip(&mut ids);
                let mut copies = matches.map(|(found, id)| copy(found, variable, *is_node, id));
                values.push(match cardinality {
                    Cardinality::Many => copies.collect::<Result<_, _>>()?,
                    _ => copies.next().transpose()?.unwrap_or_default(),
                });
            }
        }
        let value = self.expression.evaluate(&*NOTHING, &values, &Context::new(&self.params));
        match value.map_err(|error| error.with_text(self.text.clone()))? {
            Value::Map(map) => Ok(map),
            other => {
                Err(format!("expected a map from {}, found {}", self.text, other.type_name())
                    .into())
            }
        }
    }
}

fn copy(found: Match<'_>, variable: &str, is_node: bool, id: u64) -> Result<Value, TaskError> {
    let (labels, properties) = (found.labels(variable)?, found.properties(variable)?.clone());
    Ok(if is_node {
        let record = Record { labels: labels.iter().copied().collect(), properties };
        Value::Node(Node { id: NodeId(id), record }.into())
    } else {
        let ends = Ends { from: NodeId(0), rel_type: labels[0], to: NodeId(0) };
        Value::Relationship(Relationship { id: RelId(id), ends, properties }.into())
    })
}

/// The first part of `expr` whose value does not follow from the cache key.
fn find_forbidden(expr: &Expr, is_volatile: bool) -> Option<(&Expr, &'static str)> {
    use Function::*;
    let elsewhere = "only the labels and properties of the task's inputs can be read here";
    let problem = match &expr.kind {
        ExprKind::Parameter(name) if name != CONFIG => Some("the only parameter here is $config"),
        ExprKind::Function { function: Rand | RandomUuid | Timestamp, .. } if !is_volatile => Some(
            "a result that depends on chance or the time cannot be cached; set volatile = true",
        ),
        ExprKind::Function {
            function: Id | ElementId | StartNode | EndNode | File | Files,
            ..
        } => Some(elsewhere),
        _ => expr.is_search().then_some(elsewhere),
    };
    let mut found = problem.map(|problem| (expr, problem));
    expr.for_each_child(|child| found = found.or_else(|| find_forbidden(child, is_volatile)));
    found
}
