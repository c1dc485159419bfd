//! Plans, as `EXPLAIN` and `PROFILE` show them.

use std::fmt;

use cypherflow_graph::{Direction, Value};

use foldhash::HashSet;

use crate::{
    plan::{
        BatchEnd, End, Expr, Input, Key, Link, Op, Operation, Program, Slot, Source, Traversal,
        Union, Update,
    },
    query::{Body, Compiled},
};

/// The operators of a statement, in the order in which a row passes through them. `Display` gives a
/// line for each.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// The operators. Those of a subquery or an alternative follow their owner, one level deeper.
    pub operators: Vec<Operator>,
}

/// One step of a [`Plan`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operator {
    /// What kind of step it is, such as `Seek` or `Expand`.
    pub name: &'static str,
    /// What it works on.
    pub detail: String,
    /// How many operators it is inside.
    pub depth: usize,
    /// How many rows it passed on, after `PROFILE`.
    pub rows: Option<u64>,
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Operator { name, detail, depth, rows } in &self.operators {
            let rows = rows.map(|rows| format!("{rows:>10}  ")).unwrap_or_default();
            writeln!(f, "{}", format!("{rows}{}{name} {detail}", "  ".repeat(*depth)).trim_end())?;
        }
        Ok(())
    }
}

/// `counts` is empty, or has the rows of each operator.
pub(crate) fn describe(query: &Compiled, counts: &[u64]) -> Plan {
    let mut writer =
        Writer { query, counts, depth: 0, shown: HashSet::default(), plan: Plan::default() };
    match &query.body {
        Body::Query(union) => writer.union(union),
        Body::Schema(_) => writer.line(("Schema", String::new()), None),
    }
    writer.plan
}

struct Writer<'q> {
    query: &'q Compiled,
    counts: &'q [u64],
    depth: usize,
    /// Alternatives share their subqueries, which are shown once.
    shown: HashSet<usize>,
    plan: Plan,
}

type Line = (&'static str, String);

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

impl Writer<'_> {
    fn line(&mut self, (name, detail): Line, number: Option<usize>) {
        let rows = number.and_then(|number| self.counts.get(number)).copied();
        self.plan.operators.push(Operator { name, detail, depth: self.depth, rows });
    }

    fn union(&mut self, union: &Union) {
        let several = union.branches.len() > 1;
        for program in union.programs() {
            if several {
                self.line((if union.distinct { "Union" } else { "UnionAll" }, String::new()), None);
            }
            self.program(program, usize::from(several));
        }
    }

    fn program(&mut self, program: &Program, indent: usize) {
        if !self.shown.insert(program.stages[0].first_operator) {
            return;
        }
        self.depth += indent;
        for stage in &program.stages {
            for (at, op) in stage.ops.iter().enumerate() {
                let number = Some(stage.first_operator + at);
                match op {
                    Op::Matched(_) => self.depth -= 1,
                    Op::Jump(to) if *to == at + 1 => self.depth -= 1,
                    Op::Jump(_) => {
                        self.depth -= 1;
                        self.line(("Or", String::new()), None);
                    }
                    _ => self
                        .op(op, &stage.counts)
                        .into_iter()
                        .for_each(|line| self.line(line, number)),
                }
                op.for_each_input(&mut |input| self.nested(input));
                let opens = matches!(op, Op::Optional { .. } | Op::Choose { .. });
                self.depth += usize::from(opens || matches!(op, Op::Jump(to) if *to != at + 1));
            }
            if let Some(line) = self.end(&stage.end) {
                self.line(line, Some(stage.first_operator + stage.ops.len()));
                stage.end.for_each_input(&mut |input| self.nested(input));
            }
        }
        self.depth -= indent;
    }

    fn nested(&mut self, input: Input) {
        match input {
            Input::Slot(_) => {}
            Input::Program(program) => self.program(program, 1),
            Input::Expr(Expr { op: Operation::Subquery(_, union), .. }) => {
                union.programs().for_each(|program| self.program(program, 1));
            }
            Input::Expr(expr) => expr.args.iter().for_each(|arg| self.nested(Input::Expr(arg))),
        }
    }

    fn op(&self, op: &Op, counts: &[Expr]) -> Option<Line> {
        let binding = |slot, value| format!("{} = {}", self.variable(slot), self.expr(value));
        Some(match op {
            Op::Let(slot, value) => ("Project", binding(*slot, value)),
            Op::Filter(test) | Op::Sieve { test, .. } => ("Filter", self.expr(test)),
            Op::Unwind(slot, items) => ("Unwind", binding(*slot, items)),
            Op::Source(source) => self.source(source),
            Op::BatchScan(scan) => {
                let work = match scan.end {
                    BatchEnd::Rows => "filtering",
                    BatchEnd::Top(_) => "ranking",
                    BatchEnd::Group { .. } => "aggregating",
                };
                ("BatchScan", format!("{}, {work}", self.source(&scan.source).1))
            }
            Op::Endpoint { rel, .. } => ("Endpoint", self.variable(*rel)),
            Op::Expand(expand) => {
                let name = if expand.link.closes { "ExpandInto" } else { "Expand" };
                (name, self.link(&expand.link, self.name(expand.link.rel), ""))
            }
            Op::Walk(traversal) => ("Walk", self.traversal(traversal)),
            Op::Reach(traversal) => ("Reach", self.traversal(traversal)),
            Op::Shortest(shortest) => (
                if shortest.all { "AllShortestPaths" } else { "ShortestPath" },
                self.traversal(&shortest.traversal),
            ),
            Op::HashJoin(join) => (
                "HashJoin",
                format!("{} = {}", self.expr(&join.probe_key), self.expr(&join.build_key)),
            ),
            Op::Choose { .. } => ("Choose", "the start with the fewest nodes".into()),
            Op::Optional { .. } => ("Optional", String::new()),
            Op::Distinct(slots) => {
                ("Distinct", list(slots.iter().map(|&slot| self.variable(slot))))
            }
            Op::Skip(count) => ("Skip", self.expr(&counts[*count])),
            Op::Limit(count) => ("Limit", self.expr(&counts[*count])),
            Op::Call(call) => ("Call", call.procedure.name.clone()),
            Op::Subquery { .. } => ("Subquery", String::new()),
            Op::Merge(_) => ("Merge", String::new()),
            Op::Update(update) => {
                let name = match **update {
                    Update::CreateNode { .. } | Update::CreateRel { .. } => "Create",
                    Update::Delete { .. } => "Delete",
                    Update::Foreach { .. } => "Foreach",
                    _ => "Set",
                };
                (name, self.excerpt(update.span()))
            }
            Op::NewTrail | Op::Claim(_) | Op::Jump(_) | Op::Matched(_) => return None,
        })
    }

    fn end(&self, end: &End) -> Option<Line> {
        Some(match end {
            End::Emit => return None,
            End::Hold => ("Eager", String::new()),
            End::Sort(sort) => {
                let key = |&(slot, down): &(Slot, bool)| {
                    self.variable(slot) + if down { " DESC" } else { "" }
                };
                (if sort.top.is_empty() { "Sort" } else { "Top" }, list(sort.keys.iter().map(key)))
            }
            End::Group(grouping) => {
                let keys = grouping.keys.iter().map(|key| self.expr(&key.1));
                (
                    "Aggregate",
                    list(
                        keys.chain(grouping.aggregates.iter().map(|call| self.excerpt(call.span))),
                    ),
                )
            }
        })
    }

    fn source(&self, Source { slot, labels, lookup }: &Source) -> Line {
        let node = format!("({}{labels})", self.name(*slot));
        let Some(lookup) = lookup else { return ("Scan", node) };
        let wanted =
            format!("{} {}", if lookup.many { "IN" } else { "=" }, self.expr(&lookup.value));
        match lookup.key {
            Key::Property(key) => ("Seek", format!("{node} {key} {wanted}")),
            Key::Id { .. } => ("SeekById", format!("{} {wanted}", self.variable(*slot))),
        }
    }

    fn traversal(&self, Traversal { link, min, max, steps, accept, .. }: &Traversal) -> String {
        let max = if *max == usize::MAX { String::new() } else { max.to_string() };
        let steps = steps.iter().map(|step| format!("each {}", self.expr(&step.test)));
        let link = self.link(link, "", &format!("*{min}..{max}"));
        list([link].into_iter().chain(steps).chain(accept.iter().map(|test| self.expr(test))))
    }

    fn link(&self, link: &Link, rel: &str, length: &str) -> String {
        let types: Vec<_> = link.types.iter().map(|rel_type| rel_type.as_str()).collect();
        let rel = format!(
            "[{rel}{}{}{length}]",
            if types.is_empty() { "" } else { ":" },
            types.join("|")
        );
        let (left, right) = match link.direction {
            Direction::Outgoing => ("-", "->"),
            Direction::Incoming => ("<-", "-"),
            Direction::Both => ("-", "-"),
        };
        format!("({}){left}{rel}{right}({})", self.name(link.from), self.name(link.to))
    }

    fn name(&self, slot: Slot) -> &str {
        self.query.layout.names.get(&slot).map_or("", |name| name.trim_start())
    }

    fn variable(&self, slot: Slot) -> String {
        match self.name(slot) {
            "" => format!("_{slot}"),
            name => name.into(),
        }
    }

    fn expr(&self, expr: &Expr) -> String {
        match (&expr.op, expr.as_label_test()) {
            (_, Some((slot, labels))) => format!("{}{labels}", self.variable(slot)),
            (Operation::Slot(slot), _) => self.variable(*slot),
            (Operation::Constant(value @ (Value::Integer(_) | Value::Null)), _) => {
                value.to_string()
            }
            _ => self.excerpt(expr.span),
        }
    }

    fn excerpt(&self, span: cypherflow_cypher::Span) -> String {
        const LONGEST: usize = 80;
        let text = self.query.text.get(span.range()).unwrap_or_default();
        let end = text.floor_char_boundary(LONGEST);
        let words: Vec<_> = text[..end].split_whitespace().collect();
        words.join(" ") + if end < text.len() { "..." } else { "" }
    }
}
