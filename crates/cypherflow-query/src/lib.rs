//! Plans and runs Cypher on any graph that implements the traits of `cypherflow-graph`. This crate
//! knows nothing of tasks.
//!
//! ```
//! use cypherflow_graph::{Graph, Value};
//! use cypherflow_query::{Context, Params, Procedures, Query};
//!
//! let (procedures, mut graph) = (Procedures::default(), Graph::new(0));
//! let params = Params::from([("last", 4)]);
//! let context = Context::new(&params);
//!
//! let fill = Query::new("UNWIND range(1, $last) AS i CREATE (:Number {value: i})", &procedures)?;
//! let mut changes = graph.begin();
//! fill.write(&mut changes, &context)?;
//! changes.commit()?;
//!
//! let total = Query::new("MATCH (n:Number) RETURN sum(n.value)", &procedures)?;
//! assert_eq!(total.read(&graph, &context)?.rows, [[Value::from(10)]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A statement passes through these modules:
//!
//! - `compile` turns its syntax tree into a `plan`, applying each [`Pass`]. It sees no graph.
//! - `plan` is plain data: stages of operators over numbered slots, one slot per variable.
//! - `run` steps through the operators, backtracking, and keeps rows only between stages.
//! - `eval` computes the expressions.

mod cache;
mod compile;
mod context;
mod error;
mod eval;
mod explain;
mod params;
mod passes;
mod paused;
mod plan;
mod procedures;
mod query;
mod rows;
mod run;
mod schema;
mod spec;

pub use cache::PlanCache;
pub use context::{Clock, Context, FileSource, Limits};
pub use cypherflow_cypher::Types;
pub use error::{Category, Error, ErrorKind};
pub use explain::{Operator, Plan};
pub use params::Params;
pub use passes::{Pass, Passes};
pub use paused::Paused;
pub use procedures::{Procedures, Signature};
pub use query::Query;
pub use rows::{Rows, Stats};
pub use spec::{Expression, MatchScratch, PathMatcher, Predicate};
