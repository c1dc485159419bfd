use std::{collections::BTreeMap, collections::BTreeSet, fmt, sync::Arc};

use cypherflow_cypher::Types;
use cypherflow_graph::{GraphRead, Symbol, Value};

use crate::{
    Error, ErrorKind,
    error::{Result, described},
    schema,
};

type Body = dyn Fn(&dyn GraphRead, &[Value]) -> Result<Vec<Vec<Value>>, String> + Send + Sync;

/// The procedures that `CALL` can name. The default has `db.labels`, `db.relationshipTypes`,
/// `db.propertyKeys`, `db.indexes` and `db.constraints`.
///
/// ```
/// use cypherflow_graph::{Graph, Value};
/// use cypherflow_query::{Context, Procedures, Query, Signature, Types};
///
/// let mut procedures = Procedures::default();
/// let signature = Signature::new([("x", Types::ANY)], [("copy", Types::ANY)]);
/// procedures.register("demo.twice", signature, |_graph, x| Ok(vec![x.to_vec(); 2]));
///
/// let query = Query::new("CALL demo.twice(4) YIELD copy RETURN sum(copy)", &procedures)?;
/// assert_eq!(query.read(&Graph::new(0), &Context::default())?.rows, [[Value::from(8)]]);
/// # Ok::<(), cypherflow_query::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Procedures(BTreeMap<String, Arc<Procedure>>);

/// The names and types of a procedure's arguments and columns. Any of them may be null.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature {
    /// The arguments.
    pub inputs: Vec<(String, Types)>,
    /// The columns. A procedure without any leaves the rows of a query as they are.
    pub outputs: Vec<(String, Types)>,
}

pub(crate) struct Procedure {
    pub name: String,
    pub signature: Signature,
    body: Box<Body>,
}

impl Signature {
    /// A signature from its arguments and columns.
    pub fn new<'a>(
        inputs: impl IntoIterator<Item = (&'a str, Types)>,
        outputs: impl IntoIterator<Item = (&'a str, Types)>,
    ) -> Self {
        let owned = |(name, types): (&str, Types)| (name.to_owned(), types);
        Self {
            inputs: inputs.into_iter().map(owned).collect(),
            outputs: outputs.into_iter().map(owned).collect(),
        }
    }
}

impl Procedures {
    /// Adds a procedure, or replaces the one of that name. `body` is given arguments of the declared
    /// types, and returns its rows or a message.
    pub fn register(
        &mut self,
        name: impl Into<String>,
        signature: Signature,
        body: impl Fn(&dyn GraphRead, &[Value]) -> Result<Vec<Vec<Value>>, String>
        + Send
        + Sync
        + 'static,
    ) {
        let name = name.into();
        self.0.insert(name.clone(), Arc::new(Procedure { name, signature, body: Box::new(body) }));
    }

    /// Each procedure's name and signature, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &Signature)> {
        self.0.iter().map(|(name, procedure)| (name.as_str(), &procedure.signature))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Arc<Procedure>> {
        self.0.get(name)
    }

    fn register_names(
        &mut self,
        name: &str,
        column: &str,
        add: fn(&dyn GraphRead, &mut BTreeSet<Symbol>),
    ) {
        self.register(name, Signature::new([], [(column, Types::STRING)]), move |graph, _| {
            let mut names = BTreeSet::new();
            add(graph, &mut names);
            Ok(names.into_iter().map(|name| vec![name.into()]).collect())
        });
    }
}

impl Default for Procedures {
    fn default() -> Self {
        let mut all = Self(BTreeMap::new());
        all.register_names("db.labels", "label", |graph, out| graph.labels(out));
        all.register_names("db.relationshipTypes", "relationshipType", |graph, out| {
            graph.rel_types(out)
        });
        all.register_names("db.propertyKeys", "propertyKey", |graph, out| graph.property_keys(out));
        for (name, constraints) in [("db.indexes", false), ("db.constraints", true)] {
            let signature = Signature::new([], schema::COLUMNS);
            all.register(name, signature, move |graph, _| Ok(schema::list(graph, constraints)));
        }
        all
    }
}

impl Procedure {
    /// `value` as the type of argument `position`.
    pub fn argument(&self, position: usize, value: Value) -> Result<Value> {
        let (name, types) = &self.signature.inputs[position];
        match value {
            _ if types.overlaps(type_of(&value)) => Ok(value),
            Value::Integer(integer) if types.overlaps(Types::FLOAT) => Ok((integer as f64).into()),
            _ => {
                let (procedure, found) = (&self.name, described(&value));
                let message = format!("{procedure}() takes {types} for `{name}`, not {found}");
                Err(Error::new(ErrorKind::OperandType, message))
            }
        }
    }

    pub fn call(&self, graph: &dyn GraphRead, arguments: &[Value]) -> Result<Vec<Vec<Value>>> {
        let failed = |why| Error::new(ErrorKind::ProcedureFailed, format!("{}: {why}", self.name));
        let rows = (self.body)(graph, arguments).map_err(failed)?;
        if rows.iter().any(|row| row.len() != self.signature.outputs.len()) {
            return Err(failed("a row does not have the declared columns".into()));
        }
        Ok(rows)
    }
}

impl fmt::Debug for Procedure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.signature.fmt(f)
    }
}

fn type_of(value: &Value) -> Types {
    match value {
        Value::Null => Types::ANY,
        Value::Boolean(_) => Types::BOOLEAN,
        Value::Integer(_) => Types::INTEGER,
        Value::Float(_) => Types::FLOAT,
        Value::String(_) => Types::STRING,
        Value::List(_) => Types::LIST,
        Value::Map(_) => Types::MAP,
        Value::Node(_) | Value::NodeRef(_) => Types::NODE,
        Value::Relationship(_) | Value::RelRef(_) => Types::RELATIONSHIP,
        Value::Path(_) | Value::PathRef(_) => Types::PATH,
    }
}
