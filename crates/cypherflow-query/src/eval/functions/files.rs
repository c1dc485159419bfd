//! `file` and `files`, which the [`FileSource`](crate::FileSource) of the context answers.

use cypherflow_cypher::Function;
use cypherflow_graph::Value;

use super::Call;
use crate::{
    Error, ErrorKind,
    error::Result,
    run::{CELL, Machine},
};

/// About the memory of one file's map.
const FILE: usize = 32 * CELL;

pub(super) fn apply(machine: &mut Machine, call: Call) -> Result<Value> {
    let Some(source) = machine.files else {
        let message = format!("{}() cannot be used here", call.function.name());
        return Err(Error::new(ErrorKind::File, message));
    };
    machine.check_limits()?;
    let (text, stop) = (call.text(0)?, machine.stop_signal());
    let found = match call.function {
        Function::File => source.file(text, &stop),
        _ => source.files(text, &stop),
    };
    machine.check_limits()?;
    let found = found.map_err(|message| Error::new(ErrorKind::File, message))?;
    machine.allocate(found.as_list().map_or(0, <[_]>::len) * FILE)?;
    Ok(found)
}
