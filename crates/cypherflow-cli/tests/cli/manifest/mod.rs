//! Manifests. Only the tests with `python` in their names need more than `sh`.

mod commands;
mod cypher;
mod mistakes;
mod processes;
mod python;
mod versions;

use std::fs;

use cypherflow_tests::{Answer, Sandbox};

use crate::{cypherflow, read, write};

/// A task that completes a `Job`, without its work.
const JOB: &str = r#"[[task]]
name = "Work"
output = "(j:Job)"
computed_when = "j.out IS NOT NULL"
inputs.own = { path = "(j)" }
"#;

/// A project whose task is `work.sh`. That runs `body` for each `$call`, which `calls` records.
fn project(settings: &str, body: &str) -> Sandbox {
    let sandbox = cypherflow();
    declare(&sandbox, settings);
    write(&sandbox, "work.sh", script(body));
    sandbox
}

fn declare(sandbox: &Sandbox, settings: &str) {
    write(sandbox, "cypherflow.toml", format!("{JOB}command = [\"sh\", \"work.sh\"]\n{settings}"));
}

/// `$n` is the job's number, and `out VALUE` answers.
fn script(body: &str) -> String {
    format!(
        r#"out() {{ printf '{{"properties": {{"out": %s}}}}\n' "$1"; }}
while read -r call; do
  printf '%s\n' "$call" >> calls
  n=${{call##*'"n":'}}; n=${{n%%[!0-9]*}}
  {body}
done
"#
    )
}

fn ask(n: u32) -> String {
    format!("CREATE (j:Job {{n: {n}}}) RETURN j.out")
}

#[track_caller]
fn job(sandbox: &Sandbox, n: u32) -> Answer {
    sandbox.run(&[&ask(n)])
}

/// Jobs 1 to `count`, in one submission.
#[track_caller]
fn jobs(sandbox: &Sandbox, count: u32) -> Answer {
    let all =
        format!("UNWIND range(1, {count}) AS n CREATE (j:Job {{n: n}}) RETURN j.out ORDER BY n");
    sandbox.run(&[&all])
}

fn lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    let text = fs::read_to_string(sandbox.scratch().join(file)).unwrap_or_default();
    text.lines().map(Into::into).collect()
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = read(sandbox, file);
    assert!(text.contains(old), "{file} has no {old}");
    write(sandbox, file, text.replacen(old, new, 1));
}
