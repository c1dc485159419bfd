use cypherflow_cypher::{
    Types,
    ast::{self, UnaryOp},
    check_expression,
};
use cypherflow_graph::{GraphRead, Symbol, Value};

use crate::{
    Context, Passes,
    compile::Compiler,
    error::Result,
    plan::{Expr, Layout, Operation},
    run::{Access, Machine, discard},
};

/// An expression over named values.
///
/// ```
/// use cypherflow_graph::{Graph, Value};
/// use cypherflow_query::{Context, Expression};
///
/// let sum = Expression::new(&cypherflow_cypher::parse_expression("a + b")?, &["a", "b"])?;
/// let values = [2.into(), 3.into()];
/// assert_eq!(sum.evaluate(&Graph::new(0), &values, &Context::default())?, Value::from(5));
/// # Ok::<(), cypherflow_query::Error>(())
/// ```
#[derive(Debug)]
pub struct Expression {
    expr: Expr,
    layout: Layout,
    variables: usize,
    /// Patterns need the values in slots. Otherwise they are read where the caller has them.
    in_slots: bool,
}

/// A condition on named values. It can have no parameters.
///
/// ```
/// use cypherflow_graph::{Graph, Value};
/// use cypherflow_query::Predicate;
///
/// let positive = Predicate::new(&cypherflow_cypher::parse_expression("x > 0")?, &["x"])?;
/// assert!(positive.test(&Graph::new(0), &[1.into()])?);
/// assert!(!positive.test(&Graph::new(0), &[Value::Null])?);
/// # Ok::<(), cypherflow_query::Error>(())
/// ```
#[derive(Debug)]
pub struct Predicate {
    expression: Expression,
    /// The whole condition, if it only asks which properties are there, as most do.
    presences: Option<Vec<Presence>>,
}

/// `variable.key IS [NOT] NULL`
#[derive(Debug)]
struct Presence {
    variable: usize,
    key: Symbol,
    present: bool,
}

impl Expression {
    /// Checks and compiles `expr`, which may name `variables`.
    pub fn new(expr: &ast::Expr, variables: &[&str]) -> Result<Self> {
        check_expression(
            expr,
            &variables.iter().map(|&name| (name, Types::ANY)).collect::<Vec<_>>(),
        )?;
        let (mut compiler, in_slots) = (Compiler::new(None, Passes::ALL, false), has_pattern(expr));
        compiler.take_arguments(variables);
        if in_slots {
            variables.iter().for_each(|name| _ = compiler.declare(name));
        }
        let expr = compiler.expr(expr)?;
        Ok(Self { expr, layout: compiler.into_layout(), variables: variables.len(), in_slots })
    }

    /// The value, given one value for each variable. Elements of `graph` are passed as
    /// [`Value::NodeRef`] and [`Value::RelRef`], and returned as copies.
    ///
    /// # Panics
    ///
    /// If there are fewer values than variables.
    pub fn evaluate(
        &self,
        graph: &dyn GraphRead,
        values: &[Value],
        context: &Context,
    ) -> Result<Value> {
        let (mut values, joined) =
            (&values[..self.variables], self.layout.arguments(context.params)?);
        let joined = if joined.is_empty() { Vec::new() } else { [values, &joined].concat() };
        if !joined.is_empty() {
            values = &joined;
        }
        let mut machine = self.machine(graph, values, context);
        let value = machine.eval(&self.expr)?;
        machine.detach(&value)
    }

    #[inline]
    fn machine<'a>(
        &self,
        graph: &'a dyn GraphRead,
        values: &'a [Value],
        context: &Context<'a>,
    ) -> Machine<'a> {
        let mut machine = Machine::new(Access::Read(graph), values, context);
        if self.layout.slots > 0 {
            let given = if self.in_slots { &values[..self.variables] } else { &[] };
            machine.state.slots = given.to_vec();
            machine.state.slots.resize(self.layout.slots, Value::Null);
        }
        machine
    }
}

impl Predicate {
    /// Checks and compiles `expr`, which may name `variables`.
    pub fn new(expr: &ast::Expr, variables: &[&str]) -> Result<Self> {
        let expression = Expression::new(expr, variables)?;
        super::refuse_parameters(&expression.layout)?;
        let mut conjuncts = Vec::new();
        expression.expr.clone().split_conjuncts(&mut conjuncts);
        Ok(Self { expression, presences: conjuncts.iter().map(Presence::of).collect() })
    }

    /// Whether it is true, given one value for each variable, within the default limits.
    ///
    /// # Panics
    ///
    /// If there are fewer values than variables.
    #[inline]
    pub fn test(&self, graph: &dyn GraphRead, values: &[Value]) -> Result<bool> {
        let Some(presences) = &self.presences else { return self.evaluate(graph, values) };
        for &Presence { variable, key, present } in presences {
            let Value::NodeRef(node) = values[variable] else {
                return self.evaluate(graph, values);
            };
            let value = graph.node_property(node, key);
            let fails = value.is_null() == present;
            discard(value);
            if fails {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn evaluate(&self, graph: &dyn GraphRead, values: &[Value]) -> Result<bool> {
        self.expression.machine(graph, values, &Context::default()).holds(&self.expression.expr)
    }
}

impl Presence {
    fn of(test: &Expr) -> Option<Self> {
        let Operation::Unary(op @ (UnaryOp::IsNull | UnaryOp::IsNotNull)) = test.op else {
            return None;
        };
        let Expr { op: Operation::Property(key), args, .. } = &test.args[0] else { return None };
        let Operation::Parameter(variable) = args[0].op else { return None };
        Some(Self { variable, key: *key, present: op == UnaryOp::IsNotNull })
    }
}

fn has_pattern(expr: &ast::Expr) -> bool {
    let mut found = expr.is_search();
    expr.for_each_child(|child| found |= has_pattern(child));
    found
}
