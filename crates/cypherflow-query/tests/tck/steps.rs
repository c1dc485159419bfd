//! What each step of a scenario means.

use std::{collections::BTreeMap, fs, path::Path};

use cypherflow_graph::{Graph, Value};
use cypherflow_query::{
    Context, Error, ErrorKind, Params, Procedures, Query, Rows, Signature, Types,
};

use crate::{
    effects::Snapshot,
    scenario::Step,
    values::{canonical, parse},
};

type Verdict<T = ()> = Result<T, String>;

#[derive(Default)]
struct World {
    graph: Graph,
    params: Params,
    procedures: Procedures,
    outcome: Option<Result<Rows, Failure>>,
    effects: BTreeMap<String, usize>,
}

struct Failure {
    error: Error,
    /// Whether it came before anything ran.
    early: bool,
}

pub fn run(steps: &[Step], kit: &Path) -> Verdict {
    let mut world = World::default();
    steps.iter().try_for_each(|step| world.step(step, kit))
}

impl World {
    fn step(&mut self, Step { text, docstring, table }: &Step, kit: &Path) -> Verdict {
        let between = |start, end| text.strip_prefix(start)?.strip_suffix(end);
        let (head, inline) = text.split_once(':').unwrap_or((text, ""));
        let query = if docstring.is_empty() { inline } else { docstring };
        match head {
            "an empty graph" | "any graph" => {}
            "having executed" | "after having executed" => self.prepare(query)?,
            "parameters are" | "parameter values are" => {
                for row in table {
                    self.params.insert(row[0].clone(), parse(&row[1])?);
                }
            }
            "executing query" => {
                let before = Snapshot::of(&self.graph);
                self.outcome = Some(self.execute(query));
                self.effects = before.changes_to(&Snapshot::of(&self.graph));
            }
            "executing control query" => self.outcome = Some(self.execute(query)),
            "the result should be empty" => same(&[][..], &self.rows()?.rows)?,
            "no side effects" | "the side effects should be" => self.check_effects(table)?,
            _ if head.starts_with("the result should be") => {
                self.check_rows(
                    table,
                    head.contains(", in order"),
                    head.contains("ignoring element order"),
                )?;
            }
            _ => {
                if let Some(name) = between("the ", " graph") {
                    let script = kit.join(format!("graphs/{name}/{name}.cypher"));
                    let script =
                        fs::read_to_string(script).map_err(|error| format!("{name}: {error}"))?;
                    self.prepare(&script)?;
                } else if let Some(signature) = between("there exists a procedure ", ":") {
                    self.register(signature, table)?;
                } else if let Some((class, phase)) = head.split_once(" should be raised at ") {
                    self.check_error(
                        class.rsplit(' ').next().unwrap_or(class),
                        phase,
                        inline.trim(),
                    )?;
                } else {
                    return Err(format!("unknown step: {text}"));
                }
            }
        }
        Ok(())
    }

    fn execute(&mut self, text: &str) -> Result<Rows, Failure> {
        let query =
            Query::new(text, &self.procedures).map_err(|error| Failure { error, early: true })?;
        let mut changes = self.graph.begin();
        let outcome = query.write(&mut changes, &Context::new(&self.params));
        let outcome = outcome.and_then(|rows| Ok(changes.commit().map(|_| rows)?));
        outcome
            .map_err(|error| Failure { early: *error.kind() == ErrorKind::MissingParameter, error })
    }

    fn prepare(&mut self, script: &str) -> Verdict {
        let (statements, rest) = cypherflow_cypher::split_statements(script);
        for statement in statements.into_iter().chain([rest]).filter(|text| !text.trim().is_empty())
        {
            self.execute(statement).map_err(|failure| format!("setting up: {}", failure.error))?;
        }
        Ok(())
    }

    /// A procedure that looks its arguments up in `table`.
    fn register(&mut self, signature: &str, table: &[Vec<String>]) -> Verdict {
        let parts: Vec<_> = signature.split(['(', ')']).collect();
        let [name, inputs, _, outputs, _] = *parts else {
            return Err(format!("bad signature: {signature}"));
        };
        let signature = Signature { inputs: fields(inputs)?, outputs: fields(outputs)? };
        let rows = table.iter().skip(1).map(|row| row.iter().map(|cell| parse(cell)).collect());
        let rows: Vec<Vec<Value>> = rows.collect::<Verdict<_>>()?;
        self.procedures.register(name.trim(), signature, move |_, arguments| {
            let fits =
                |row: &&Vec<Value>| row.iter().zip(arguments).all(|(a, b)| a.order(b).is_eq());
            Ok(rows.iter().filter(fits).map(|row| row[arguments.len()..].to_vec()).collect())
        });
        Ok(())
    }

    fn rows(&self) -> Verdict<&Rows> {
        let outcome = self.outcome.as_ref().ok_or("no query has run")?;
        outcome.as_ref().map_err(|Failure { error, .. }| {
            format!("{} {}: {error}", error.class(), error.detail())
        })
    }

    fn check_rows(&self, table: &[Vec<String>], ordered: bool, sort_lists: bool) -> Verdict {
        let (found, (header, cells)) = (self.rows()?, table.split_first().ok_or("no table")?);
        // Columns are compared by name.
        let (mut wanted_names, mut found_names) = (header.clone(), found.columns.to_vec());
        wanted_names.sort();
        found_names.sort();
        same(&wanted_names, &found_names)?;
        let positions =
            header.iter().filter_map(|name| found.columns.iter().position(|column| column == name));
        let text = |row: &Vec<Value>| {
            positions.clone().map(|at| canonical(&row[at], sort_lists)).collect()
        };
        let mut found: Vec<Vec<String>> = found.rows.iter().map(text).collect();
        let text = |row: &Vec<String>| {
            row.iter().map(|cell| Ok(canonical(&parse(cell)?, sort_lists))).collect()
        };
        let mut wanted: Vec<Vec<String>> = cells.iter().map(text).collect::<Verdict<_>>()?;
        if !ordered {
            wanted.sort();
            found.sort();
        }
        same(&wanted, &found)
    }

    fn check_effects(&self, table: &[Vec<String>]) -> Verdict {
        let counts = table.iter().filter(|row| row[1] != "0");
        let counts =
            counts.map(|row| Ok((row[0].clone(), row[1].parse().map_err(|_| "bad count")?)));
        same(&counts.collect::<Verdict<_>>()?, &self.effects)
    }

    fn check_error(&self, class: &str, phase: &str, detail: &str) -> Verdict {
        let Some(Err(Failure { error, early })) = &self.outcome else {
            return Err(format!("expected {class} {detail}, but the query succeeded"));
        };
        let found_phase = if *early { "compile time" } else { "runtime" };
        let is_timely = phase == found_phase || phase == "any time";
        if is_timely && error.class() == class && (detail == "*" || error.detail() == detail) {
            return self.check_effects(&[]);
        }
        let found = format!("{} {} at {found_phase}", error.class(), error.detail());
        Err(format!("expected {class} {detail} at {phase}, found {found}: {error}"))
    }
}

fn same<T: PartialEq + std::fmt::Debug + ?Sized>(wanted: &T, found: &T) -> Verdict {
    if wanted == found { Ok(()) } else { Err(format!("expected {wanted:?}\n   found {found:?}")) }
}

/// Reads `name :: TYPE?, ...`.
fn fields(text: &str) -> Verdict<Vec<(String, Types)>> {
    let field = |(name, type_name): (&str, &str)| {
        let types = match type_name.trim().split([' ', '?']).next().unwrap_or_default() {
            "ANY" => Types::ANY,
            "BOOLEAN" => Types::BOOLEAN,
            "FLOAT" => Types::FLOAT,
            "INTEGER" => Types::INTEGER,
            "LIST" => Types::LIST,
            "MAP" => Types::MAP,
            "NODE" => Types::NODE,
            "NUMBER" => Types::NUMBER,
            "PATH" => Types::PATH,
            "RELATIONSHIP" => Types::RELATIONSHIP,
            "STRING" => Types::STRING,
            other => return Err(format!("unknown type {other}")),
        };
        Ok((name.trim().to_owned(), types))
    };
    text.split(',').filter_map(|field| field.split_once("::")).map(field).collect()
}
