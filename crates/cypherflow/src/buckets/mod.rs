//! Facts as documents under keys in buckets. A bucket is a label, and a key its unique `key` property.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use cypherflow::{Engine, buckets::Document};
//!
//! let engine = Engine::builder().build()?;
//! let stock = engine.bucket("stock");
//! stock.put("32323", Document::json(r#"{"quantity": 15, "price": 20.50}"#)).await?;
//!
//! engine.query("MATCH (s:stock {key: '32323'}) SET s.quantity = s.quantity - 2").await?;
//! let entry = stock.get("32323").await?.ok_or("it is gone")?;
//! assert_eq!(entry.document.body, r#"{"quantity": 13, "price": 20.50}"#);
//! # Ok(()) }
//! ```

mod document;
mod keys;
mod layout;
mod linking;
mod listing;
mod read;
mod references;
mod syntax;
mod version;
mod write;

use std::sync::LazyLock;

use arcstr::ArcStr;
use cypherflow_graph::Symbol;
pub use document::Document;
pub(crate) use keys::make_unique;
pub(crate) use linking::{relink, unlink};
pub use listing::{BucketSummary, BucketTotals, KeyPage};
pub use read::Entry;
pub use version::{Condition, Version, Versions};
pub use write::{Put, Stored};

use crate::{Engine, Error};

/// One bucket of an engine. It comes into being with its first key.
#[derive(Clone, Copy, Debug)]
pub struct Bucket<'a> {
    engine: &'a Engine,
    name: &'a str,
}

/// Why a write to a bucket changed nothing.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BucketError {
    /// A key that was to be created is taken.
    #[error("the key `{0:.200}` exists already")]
    Exists(ArcStr),
    /// The write's [`Condition`] does not hold.
    #[error("the key `{0:.200}` is not at a version that the request allows; read it again")]
    Unmet(ArcStr),
    /// Any other reason.
    #[error(transparent)]
    Engine(#[from] Error),
}

impl Engine {
    /// The bucket with this name.
    pub fn bucket<'a>(&'a self, name: &'a str) -> Bucket<'a> {
        Bucket { engine: self, name }
    }
}

impl Bucket<'_> {
    /// Its label, if anything has ever used that. Names live for ever, so a read makes none.
    fn known_label(&self) -> Result<Option<Symbol>, Error> {
        let (name, label) = (self.name, Symbol::existing(self.name));
        if name.is_empty() {
            return Err(Error::Refused("a bucket needs a name".into()));
        }
        if label.is_some_and(|label| self.engine.shared().kinds.is_of_results(label)) {
            return Err(Error::Refused(format!(
                ":{name} is a label of results, which only tasks write, so it cannot be a bucket; \
                 read it with a query, or choose another name"
            )));
        }
        Ok(label)
    }

    fn label(&self) -> Result<Symbol, Error> {
        Ok(self.known_label()?.map_or_else(|| Symbol::try_new(self.name), Ok)?)
    }
}

struct Names {
    key: Symbol,
    value: Symbol,
    as_put: Symbol,
    /// The label of the facts that declare references.
    declaration: Symbol,
    field: Symbol,
    vertex: Symbol,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| Names {
    key: "key".into(),
    value: "value".into(),
    as_put: "asPut".into(),
    declaration: "BucketReference".into(),
    field: "field".into(),
    vertex: "Vertex".into(),
});
