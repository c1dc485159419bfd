//! Recursion by expansion.

use std::time::Instant;

use anyhow::{Result, ensure};
use cypherflow::{Engine, Output, Spec, Submission};

use crate::{
    runtime::RUNTIME,
    workload::{Entry, Figure, Job, OURS, Sample, Size, Unit, Workload, sample},
};

/// Fibonacci numbers are taken modulo this, which is above the 90th.
const MODULUS: i64 = 1 << 62;

pub fn workloads() -> [Workload; 2] {
    [("fib", Size::Fixed(90)), ("fib-deep", Size::Scaled(90_000))].map(|(name, size)| Workload {
        name,
        figures: vec![
            Figure::new("cold", "a Fibonacci number, by expansion", Unit::Seconds),
            Figure::new("warm", "the same again", Unit::Seconds),
        ],
        entries: vec![Entry::new(OURS, size, measure)],
    })
}

fn measure(job: &Job) -> Result<Sample> {
    let smaller = "CREATE (a:Fib {n: $n - 1}), (b:Fib {n: $n - 2})
                   RETURN (a.value + b.value) % $modulus AS value";
    let fib = Spec::new("Fib", "(f:Fib)", "f.value IS NOT NULL").input("own", "(f)").version("1");
    let fib = fib.compute(move |inputs| match inputs.get::<i64>("f", "n")? {
        n @ ..2 => Ok(Output::new().set("value", n)),
        n => Ok(Output::expand(
            Submission::cypher(smaller).params([("n", n), ("modulus", MODULUS)]),
        )?),
    });
    let engine = Engine::builder().task(fib).build()?;
    let (expected, _) = (0..job.size).fold((0, 1), |(a, b), _| (b, (a + b) % MODULUS));
    let ask =
        Submission::cypher("CREATE (f:Fib {n: $n}) RETURN f.value").param("n", job.size as i64);

    let time = |calls: usize| {
        let start = Instant::now();
        let outcome = RUNTIME.block_on(engine.run(ask.clone()))?;
        let seconds = start.elapsed().as_secs_f64();
        let found = (outcome.value::<i64>()?, outcome.counts().computed);
        ensure!(found == (expected, calls as u64), "wrong answer or count: {found:?}");
        Ok(seconds)
    };
    Ok(sample([("cold", time(job.size + 1)?), ("warm", time(0)?)]))
}
