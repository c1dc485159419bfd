//! The shell's input: how lines become steps, and the line editor that reads them at a terminal.

mod complete;
mod editor;
mod script;

pub(crate) use complete::Names;
pub(crate) use editor::Editor;
pub(crate) use script::{Script, Step};

/// Each colon command, with its argument and what it does.
pub(crate) const COMMANDS: &[(&str, &str, &str)] = &[
    (":run", "EXPR", "Submit an expression to the service's parser"),
    (":cypher", "CYPHER", "Submit Cypher, computing what is not cached"),
    (":use", "experience|submissions", "Choose the graph that statements read"),
    (":param", "[K=V]", "Set the parameter $K, or show them all"),
    (":tasks", "", "List the tasks"),
    (":help", "", "Show this"),
    (":quit", "", "Leave"),
];
