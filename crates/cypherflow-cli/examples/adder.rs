//! A small service: a parser, two tasks and a command of its own.
//!
//! `cargo run --example adder -- run "-2 + 3 + 4"`

use std::{process::ExitCode, thread, time::Duration};

use cypherflow::{Engine, ExpressionParser, ParseError, Spec, Submission};
use cypherflow_cli::{
    Invocation, Service,
    clap::{Arg, Command, value_parser},
};

/// Reads `a + b + ...`.
struct Sum;

impl ExpressionParser for Sum {
    fn name(&self) -> &str {
        "sum"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        let terms: Result<Vec<i64>, _> =
            expression.split('+').map(|term| term.trim().parse()).collect();
        let terms = terms.map_err(|_| ParseError::new("expected integers with + between them"))?;
        let cypher = "CREATE (sum:Sum)
                      FOREACH (term IN $terms | CREATE (:Term {value: term})-[:PART_OF]->(sum))
                      RETURN sum.value AS value";
        Ok(Submission::cypher(cypher).param("terms", terms))
    }
}

/// Submits 0 + 0, 1 + 1 and so on.
async fn doubles(invocation: Invocation) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let count = invocation.arguments().get_one("COUNT").copied().unwrap_or(10);
    let progress = invocation.progress("Doubling", count);
    for term in 0..count {
        invocation.engine().run(format!("{term} + {term}")).await?.success()?;
        progress.inc(1);
    }
    invocation.print(&invocation.engine().query("MATCH (s:Sum) RETURN count(s) AS sums").await?)
}

fn main() -> ExitCode {
    let add = Spec::new("Add", "(sum:Sum)", "sum.value IS NOT NULL")
        .input("terms", cypherflow::Input::many("(term:Term)-[r:PART_OF]->(sum)"))
        .version("1")
        .compute(|inputs| {
            let mut total = 0i64;
            for term in inputs.matches("terms")? {
                total = total.checked_add(term.get("term", "value")?).ok_or("overflow")?;
            }
            Ok([("value", total)])
        });
    let nap = Spec::new("Nap", "(nap:Nap)", "nap.slept IS NOT NULL")
        .input("nap", "(nap)")
        .version("1")
        .compute(|inputs| {
            thread::sleep(Duration::from_secs(inputs.get("nap", "seconds")?));
            Ok([("slept", true)])
        });
    let count = Arg::new("COUNT").value_parser(value_parser!(u64));
    Service::new("adder", Engine::builder().parser(Sum).task(add).task(nap))
        .about("Adds integers")
        .command(Command::new("doubles").about("Double the first integers").arg(count), doubles)
        .main()
}
