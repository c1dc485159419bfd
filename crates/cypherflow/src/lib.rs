//! A dataflow engine driven by Cypher.
//!
//! Ask for a subgraph. What is known comes from the cache; what is missing is computed by the tasks
//! whose patterns fit, in dataflow order; and all of it stays in a graph that you can query.
//!
//! ```
//! use cypherflow::{Engine, Spec};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), cypherflow::Error> {
//!     let add = Spec::new("Add", "(sum:Number)", "sum.value IS NOT NULL")
//!         .input("augend", "(a:Number)-[r:AUGEND]->(sum)")
//!         .input("addend", "(b:Number)-[s:ADDEND]->(sum)")
//!         .compute(|inputs| {
//!             let (a, b): (i64, i64) = (inputs.get("a", "value")?, inputs.get("b", "value")?);
//!             Ok([("value", a.checked_add(b).ok_or("overflow")?)])
//!         });
//!     let engine = Engine::builder().task(add).build()?;
//!
//!     let ask = "MATCH (:Number {value: 2})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4})
//!                RETURN s.value";
//!     assert_eq!(engine.run(ask).await?.value::<i64>()?, 6);
//!     assert_eq!(engine.run(ask).await?.counts().cached, 1);
//!     Ok(())
//! }
//! ```
//!
//! | To | See |
//! |---|---|
//! | declare a task | [`Spec`], [`Task`], [`Inputs`], [`Output`] |
//! | set up an engine, in memory or on disk | [`EngineBuilder`] |
//! | ask for something | [`Engine::run`], [`Submission`], [`Prepared`], [`Subgraph`], [`ExpressionParser`] |
//! | follow or cancel it | [`Engine::submit`], [`Handle`] |
//! | come back for it later, even after a crash | [`Engine::accept`], [`Engine::outcome`], [`Engine::resume`] |
//! | keep an answer current | [`Engine::watch`] |
//! | read the answer | [`Outcome`], [`Rows`] |
//! | ask why a task ran, or how a result was made | [`Engine::explain`], [`Engine::lineage`], [`Engine::dry_run`] |
//! | query results, facts and history | [`Engine::query`], [`Query`], [`RowStream`] |
//! | keep documents under keys | [`Engine::bucket`], [`buckets`] |
//! | store weighted edges, and look around a node | [`Engine::lantern`], [`Engine::illuminate`] |
//! | read and write files | [`File`], [`Files`] |
//! | change facts in several statements | [`Engine::begin`], [`Transaction`] |
//! | revoke results, free space, back up | [`Engine::forget`], [`Engine::collect`], [`Engine::backup`], [`restore`] |

pub mod buckets;
mod clock;
pub mod cluster;
mod engine;
mod error;
mod experience;
mod explain;
mod files;
mod forward;
mod history;
mod json;
pub mod lantern;
mod lifecycle;
mod live;
mod names;
mod rows;
mod run;
mod submission;
mod syntax;
mod task;
mod upkeep;

pub use async_trait::async_trait;
pub use cypherflow_cypher::{ast, split_statements};
/// The traits and types behind [`Engine::snapshot`] and [`Engine::edit_facts`].
pub use cypherflow_graph as graph;
pub use cypherflow_graph::{
    ArcStr, ConversionError, Json, Labels, Map, Node, NodeId, Path, Properties, Property, Record,
    RelId, Relationship, Symbol, Value,
};
pub use cypherflow_query::{Category, Limits, Params, Stats};
pub use cypherflow_store::{
    Counts, Key, RestoreError, Status, StoreError, SubmissionId, TaskState, Transitions, restore,
};
pub use engine::{
    Engine, EngineBuilder, Forecast, GraphName, LoadLimits, Prospect, Query, RowStream, Totals,
    Transaction,
};
pub use error::Error;
pub use experience::WriteLimits;
pub use explain::{
    Aspect, Bounds, Cause, Derivation, Difference, Explanation, Inquiry, Lineage, Reached, Step,
};
pub use files::{
    File, FileError, FileReader, FileSweep, FileWriter, Files, ScratchDir, WorkingFolder,
};
pub use history::{Retention, SubmissionGraph, SubmissionNode, TaskReport};
pub use json::parse_json;
pub use lifecycle::Event;
pub use live::{Editor, Update, Watch};
pub use rows::Rows;
pub use run::{Events, Handle, Outcome, Progress};
pub use submission::{ExpressionParser, NodeKey, ParseError, Prepared, Subgraph, Submission};
pub use task::{
    AnyTask, Cardinality, Input, InputError, Inputs, Match, Output, Spec, Task, TaskError,
};
pub use task::{SpecMistake, SpecPart, Transient, Variables};
pub use upkeep::{Amounts, BackupSummary, Collected, Collection, Forget, Forgotten};

/// A number from the system's source of randomness, by way of the standard library's hash keys.
fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}
