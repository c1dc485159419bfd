//! The first things that are asked of a large data folder.

use anyhow::{Result, ensure};
use cypherflow::Query;

use super::shapes::Laps;
use crate::{
    dataflow::{self, Circuit},
    memory,
    runtime::RUNTIME,
    workload::{Job, Sample, sample},
};

pub fn measure(job: &Job) -> Result<Sample> {
    let (ours, known, mut figures) = dataflow::reopen(job)?;
    let resident = memory::resident()?;

    let mut lap = Laps::start();
    // No leaf of the stored tree is negative.
    let unknown = Circuit::tree(vec![-1, -2]);
    RUNTIME.block_on(ours.evaluate(&unknown))?.check(unknown.cold())?;
    let new = lap.seconds();
    let mut find = |value: i64| {
        let query = Query::new("MATCH (n:Number {value: $value}) RETURN n.value");
        let found = ours.engine.query_blocking(query.param("value", value))?.value::<i64>()?;
        ensure!(found == value, "expected {value}, found {found}");
        Ok(lap.seconds())
    };
    let (query, next) = (find(known.leaves[0])?, find(known.leaves[1])?);
    figures.extend(sample([
        ("resident", resident),
        ("new", new),
        ("query", query),
        ("next", next),
        ("peak", memory::peak()?),
    ]));
    Ok(figures)
}
