//! The labels and properties that belong to the engine.

use std::sync::LazyLock;

use cypherflow_graph::{Labels, Properties, Symbol, Value};

pub(crate) static SNAPSHOT: LazyLock<Symbol> = LazyLock::new(|| "Snapshot".into());

/// The labels of the result that a task's expansion is cached as.
pub(crate) static EXPANSION: LazyLock<Labels> = LazyLock::new(|| "Expansion".into());
/// From an expansion to the node that its answer completed.
pub(crate) static EXPANDED: LazyLock<Symbol> = LazyLock::new(|| "EXPANDED".into());
/// From each node in which an expansion ended to that same node.
pub(crate) static RETURNED: LazyLock<Symbol> = LazyLock::new(|| "RETURNED".into());

/// The names that provenance takes on the relationships of results.
pub(crate) const ON_RELS: [&str; 2] = ["task", "version"];

/// What the engine keeps `label` for, if it does.
pub(crate) fn kept_for(label: Symbol) -> Option<&'static str> {
    match label {
        _ if label == *SNAPSHOT => Some("copies of facts"),
        _ if EXPANSION.has(label) => Some("the expansions of tasks"),
        _ => None,
    }
}

/// The properties that the engine answers for.
#[derive(Clone, Copy)]
pub(crate) struct Keys {
    pub graph_id: Symbol,
    pub task_id: Symbol,
    pub derivation: Symbol,
    /// On relationships only.
    pub task: Symbol,
    /// On relationships only.
    pub version: Symbol,
}

pub(crate) static KEYS: LazyLock<Keys> = LazyLock::new(|| Keys {
    graph_id: "graphId".into(),
    task_id: "taskId".into(),
    derivation: "derivation".into(),
    task: "task".into(),
    version: "version".into(),
});

impl Keys {
    /// Whether the engine owns `key` everywhere.
    #[inline]
    pub fn owns(&self, key: Symbol) -> bool {
        key == self.task_id || key == self.graph_id || key == self.derivation
    }

    /// Whether the engine owns `key` on the relationships of results.
    #[inline]
    pub fn owns_on_rels(&self, key: Symbol) -> bool {
        self.owns(key) || key == self.task || key == self.version
    }
}

/// Refuses properties that belong to the engine.
#[inline]
pub(crate) fn check_unowned(
    properties: &Properties,
    is_owned: impl Fn(Symbol) -> bool,
) -> Result<(), String> {
    properties.iter().find(|property| is_owned(property.key)).map_or(Ok(()), |owned| {
        Err(format!("the engine sets `{}` here; give the property another name", owned.key))
    })
}

/// Checks properties that a submission or a task wrote: plain data, and not the engine's.
#[inline]
pub(crate) fn check_written(
    properties: &Properties,
    is_owned: impl Fn(Symbol) -> bool,
) -> Result<(), String> {
    check_unowned(properties, is_owned)?;
    properties.check_storable().map_err(|error| error.to_string())
}

/// The properties, with one more underscore in front of each key that is one of `taken` after any
/// number of underscores. That frees those names, and loses nothing.
pub(crate) fn escape(
    properties: &Properties,
    taken: &[&str],
) -> impl Iterator<Item = (Symbol, Value)> {
    properties.pairs().map(|(key, value)| (escaped(key, taken), value))
}

/// What [`escape`] makes of one key.
pub(crate) fn escaped(key: Symbol, taken: &[&str]) -> Symbol {
    let clashes = taken.contains(&key.as_str().trim_start_matches('_'));
    if clashes { format!("_{key}").into() } else { key }
}

/// Undoes [`escape`], and leaves out the names that it freed.
pub(crate) fn unescape(properties: &Properties, taken: &[&str]) -> Properties {
    let own = |(key, value): (Symbol, Value)| match taken
        .contains(&key.as_str().trim_start_matches('_'))
    {
        true => Some((key.as_str().strip_prefix('_')?.into(), value)),
        false => Some((key, value)),
    };
    properties.pairs().filter_map(own).collect()
}
