//! What a Cypherflow data folder holds, and its format.
//!
//! Everything is kept in memory while a folder is open. On disk are three logs in one
//! [redb](https://docs.rs/redb) file, as batches under sequential keys: results, facts and the
//! history of submissions. This crate knows no Cypher and runs no task.
//!
//! ```
//! use cypherflow_graph::Record;
//! use cypherflow_store::{Commit, Store};
//!
//! let folder = tempfile::tempdir()?;
//! let (mut store, mut contents) = Store::open(folder.path())?;
//! contents.results.graph.push_node(Record::new("Number", [("value", 5)]));
//! store.commit(&Commit::new(&contents.results, &contents.facts))?;
//! drop(store);
//!
//! let (_, reopened) = Store::open(folder.path())?;
//! assert_eq!(reopened.results.node(0).to_string(), "(:Number {value: 5})");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod appendix;
mod backup;
mod batches;
mod blobs;
mod commit;
mod edits;
mod error;
mod facts;
mod folder;
mod frames;
mod header;
mod marks;
mod membership;
mod portable;
mod recency;
mod recent;
mod references;
mod rehearsal;
mod results;
mod results_log;
mod rewrite;
mod state;
mod store;
mod submission;
mod sweep;
mod tables;
mod trace;

pub use appendix::{Answer, Request};
pub use backup::{Backup, RestoreError, restore};
pub use blobs::{Blob, BlobReader, BlobWriter, Blobs, Hold, Stop};
pub use commit::Commit;
pub use error::StoreError;
pub use facts::{read_facts, write_facts};
pub use folder::{DATABASE_FILE, FORMAT_VERSION};
pub use marks::Marks;
pub use membership::Membership;
pub use portable::{Portable, PortableReader, PortableWriter};
pub use recency::Recency;
pub use results::{Definition, Derivation, Extent, Key, Recipe, Remnants, Results};
pub use rewrite::{Rewrite, Rewriter};
pub use state::{Counts, Status, TaskState, Transitions};
pub use store::{Contents, FACTS_SPACE, RESULTS_SPACE, Store};
pub use submission::{SubmissionId, SubmissionRecord};
pub use sweep::{Indexes, Sweep};
pub use trace::{Content, Section, Trace, TraceTask, TraceWriter, Verdict};
