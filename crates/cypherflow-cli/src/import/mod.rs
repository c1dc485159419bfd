//! Reads files into facts. A reader for each type of file makes [`Row`]s, and the loader stores them.

mod csv;
mod json_lines;
mod loader;
mod source;
mod span;

use cypherflow::{Labels, Properties, Record, Stats, Symbol, Value, graph::Contribution};
use loader::Loader;
pub(crate) use source::{FileType, Source};
pub(crate) use span::Span;

use crate::{ProgressBar, commands::Site, error::Error, interrupt::Interrupt};

/// How to read the files.
pub(crate) struct Options {
    /// Added to every node.
    pub labels: Labels,
    /// For relationships whose rows name no type.
    pub rel_type: Option<Symbol>,
    /// If given, every row is a relationship between the nodes that these columns name.
    pub ends: Option<(KeyColumn, KeyColumn)>,
    /// The names of CSV columns, each with the suffix that its header is taken to have.
    pub columns: Vec<(String, String)>,
    pub separator: Option<u8>,
    pub skip: u64,
    pub decimal_comma: bool,
}

/// A column that names stored nodes by one of their properties.
#[derive(Clone, Debug)]
pub(crate) struct KeyColumn {
    pub column: String,
    pub label: Symbol,
    pub key: Symbol,
}

pub(crate) struct Report {
    pub stats: Stats,
    /// What was read in a way that the user might not expect.
    pub notes: Vec<String>,
}

enum Row {
    Node {
        id: Option<Id>,
        record: Record,
    },
    Relationship {
        ends: [End; 2],
        rel_type: Symbol,
        properties: Properties,
        contributions: Vec<Contribution>,
    },
}

/// Names a node within the files of one import. It is not stored.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Id {
    /// Ids of different groups are different ids.
    group: Option<Symbol>,
    name: Box<str>,
}

/// How a relationship names one of its nodes.
enum End {
    Id(Id),
    Key { label: Symbol, key: Symbol, value: Value },
}

impl KeyColumn {
    fn end(&self, value: Value) -> End {
        End::Key { label: self.label, key: self.key, value }
    }
}

impl Options {
    fn relationship(
        &self,
        ends: [End; 2],
        own_type: Option<Symbol>,
        properties: Properties,
        contributions: Vec<Contribution>,
    ) -> Result<Row, String> {
        let rel_type =
            own_type.or(self.rel_type).ok_or("the relationship has no type; add --type")?;
        Ok(Row::Relationship { ends, rel_type, properties, contributions })
    }
}

/// What the readers of one import share.
struct Context<'a> {
    options: &'a Options,
    interrupt: &'a Interrupt<'a>,
    bar: &'a ProgressBar,
    notes: Vec<String>,
    /// Those of [`Options::columns`] that no file has had so far.
    unused_columns: Vec<&'a str>,
}

/// Stores everything in `sources` in one transaction.
pub(crate) fn load(
    site: &Site<'_>,
    sources: &[Source],
    options: &Options,
) -> Result<Report, Error> {
    let &Site { engine, interrupt, bar, .. } = site;
    if let Some(total) = sources.iter().map(Source::work).sum() {
        bar.set_total(total);
    }
    let unused_columns = options.columns.iter().map(|(name, _)| name.as_str()).collect();
    let mut context = Context { options, interrupt, bar, notes: Vec::new(), unused_columns };
    engine.edit_facts(|facts| {
        let mut loader = Loader::new(facts, interrupt);
        for source in sources {
            let mut rows = 0u64;
            let mut store = |line, row| {
                rows += 1;
                loader.add(&source.name, line, row)
            };
            match source.file_type {
                FileType::JsonLines => json_lines::read(source, &context, &mut store)?,
                FileType::Csv => csv::read(source, &mut context, &mut store)?,
            }
            context.notes.extend((rows == 0).then(|| format!("{} has no rows", source.name)));
        }
        if let Some(name) = context.unused_columns.first() {
            return Err(Error::BadInput(format!("--column: no CSV file has a column `{name}`")));
        }
        Ok(Report { stats: loader.finish()?, notes: context.notes })
    })
}

/// Takes a row, and the line on which it starts.
type Store<'a> = &'a mut dyn FnMut(u64, Row) -> Result<(), Error>;
