//! Rolls findings up the dependency edges, to projects and then to the report.

use std::collections::{BTreeSet, HashMap, VecDeque};

use cypherflow::{AnyTask, Input, Inputs, Output, Spec, TaskError, Value};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::lockfile::{Locked, Lockfile};

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub package: String,
    pub source: Option<String>,
    pub detail: String,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Row {
    project: String,
    kind: String,
    package: Option<String>,
    detail: String,
    path: Vec<String>,
}

/// Sorted and without repeats, so that equal findings stop a change from spreading.
pub fn output<T: Ord + Serialize>(
    findings: impl IntoIterator<Item = T>,
) -> Result<Output, TaskError> {
    Ok(Output::new().set("findings", Value::from_serde(&BTreeSet::from_iter(findings))?))
}

/// A task that reads the findings of its parts.
fn over_parts(name: &str, label: &str) -> Spec {
    Spec::new(name, format!("(whole:{label})"), "whole.findings IS NOT NULL")
        .input("parts", Input::many("(part)-[r:ROLLS_UP_TO]->(whole)"))
        .version("1")
}

fn of_parts<T: DeserializeOwned + Ord>(inputs: &Inputs) -> Result<BTreeSet<T>, TaskError> {
    let mut all = BTreeSet::new();
    for part in inputs.matches("parts")? {
        all.extend(part.get::<Vec<T>>("part", "findings")?);
    }
    Ok(all)
}

/// A group is one package, or all those of a cycle.
pub fn roll_up() -> AnyTask {
    over_parts("RollUp", "Group").compute(|inputs| output(of_parts::<Finding>(inputs)?))
}

pub fn report() -> AnyTask {
    over_parts("Report", "Report").compute(|inputs| output(of_parts::<Row>(inputs)?))
}

pub fn trace() -> AnyTask {
    over_parts("Trace", "Project").compute(|inputs| {
        let project: &str = inputs.get("whole", "lockfile")?;
        let Lockfile { packages, problem } = inputs.read("whole")?;
        let parents = parents(&packages);
        let places: HashMap<_, _> = packages
            .iter()
            .enumerate()
            .map(|(at, it)| ((it.to_string(), it.source.clone()), at))
            .collect();
        let row = |kind, package, detail, path| Row {
            project: project.into(),
            kind,
            package,
            detail,
            path,
        };
        let traced =
            of_parts(inputs)?.into_iter().map(|Finding { kind, package, source, detail }| {
                let steps =
                    std::iter::successors(places.get(&(package.clone(), source)).copied(), |&at| {
                        parents[at]
                    });
                let mut path = Vec::from_iter(steps.map(|at| packages[at].to_string()));
                path.reverse();
                row(kind, Some(package), detail, path)
            });
        output(traced.chain(problem.map(|why| row("bad lockfile".into(), None, why, Vec::new()))))
    })
}

/// Each package's step towards the nearest of the project's own packages.
fn parents(packages: &[Locked]) -> Vec<Option<usize>> {
    let mut is_seen = Vec::from_iter(packages.iter().map(|it| it.source.is_none()));
    let mut queue = VecDeque::from_iter((0..packages.len()).filter(|&at| is_seen[at]));
    let mut parents = vec![None; packages.len()];
    while let Some(at) = queue.pop_front() {
        for &next in &packages[at].dependencies {
            if !std::mem::replace(&mut is_seen[next], true) {
                parents[next] = Some(at);
                queue.push_back(next);
            }
        }
    }
    parents
}
