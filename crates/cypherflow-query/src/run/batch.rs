//! A scan that filters, ranks and aggregates its nodes a batch at a time.

use cypherflow_graph::{NodeId, Symbol, Value};

use super::{
    Machine,
    aggregate::Accumulator,
    column::{Column, Nodes},
    group::Groups,
    kernels::{contenders, few_contenders},
    stage::Output,
};
use crate::{
    ErrorKind,
    error::Result,
    plan::{BatchEnd, BatchScan, Kernel, Op, Stage},
};

pub(super) struct Batch {
    nodes: Nodes,
    /// The next of `nodes` to pass on.
    next: usize,
    /// How many filters they have passed.
    passed: usize,
    label: Option<Symbol>,
    more: Option<NodeId>,
}

/// The keys and arguments of an aggregation, for a batch.
type Grouped = (Vec<Column>, Vec<Option<Column>>);

impl Batch {
    pub fn new(machine: &Machine, scan: &BatchScan) -> Self {
        let (nodes, label) =
            (Nodes::new(scan.source.slot, &scan.keys), scan.source.label(machine.graph()));
        Self { nodes, next: 0, passed: 0, label, more: Some(NodeId(0)) }
    }

    /// Binds the next node that must go on by itself, and returns how many operators it may skip.
    pub fn next(
        &mut self,
        machine: &mut Machine,
        scan: &BatchScan,
        stage: &Stage,
        at: usize,
        output: &mut Output,
    ) -> Result<Option<usize>> {
        while self.next == self.nodes.len {
            let Some(from) = self.more else { return Ok(None) };
            (self.next, self.passed) = (0, 0);
            self.more = self.nodes.refill(machine, self.label, from);
            machine.tick(64 + self.nodes.len / 8)?;
            match (self.prepare(machine, scan, stage, at, output), &mut *output) {
                (Ok(Some(columns)), Output::Group(groups)) => {
                    aggregate(machine, groups, columns, self.nodes.len)?;
                    self.nodes.clear();
                }
                (Err(error), _)
                    if matches!(error.kind(), ErrorKind::TimeLimit | ErrorKind::Cancelled) =>
                {
                    return Err(error);
                }
                // After any other error, the nodes go on one by one and meet it only if they should.
                _ => {}
            }
        }
        machine.set(scan.source.slot, Value::NodeRef(self.nodes.ids()[self.next]));
        self.next += 1;
        Ok(Some(self.passed))
    }

    /// Drops the nodes that need not go on, and returns the columns of an aggregation.
    fn prepare(
        &mut self,
        machine: &mut Machine,
        scan: &BatchScan,
        stage: &Stage,
        at: usize,
        output: &Output,
    ) -> Result<Option<Grouped>> {
        let nodes = &mut self.nodes;
        // Few nodes can still make the top rows, and filters that cannot fail need run on those alone.
        if let (BatchEnd::Top(key @ Kernel::Property(_)), Output::Sort(sorter)) =
            (&scan.end, output)
            && let Some([Value::Integer(bound), ..]) = sorter.bound()
            && scan.filters.iter().all(Kernel::is_plain_comparison)
            && let Column::Integers(keys) = nodes.eval(machine, key)?
            && let Some(rows) = few_contenders(&keys, *bound, sorter.descends())
        {
            nodes.select(&rows);
        }
        for (test, op) in scan.filters.iter().zip(&stage.ops[at + 1..]) {
            let keep = nodes.eval(machine, test)?.truths(nodes.len)?;
            if matches!(scan.end, BatchEnd::Rows) && self.passed + 1 == scan.filters.len() {
                nodes.forget();
            }
            nodes.retain(keep);
            if let Op::Sieve { passed, .. } = op {
                machine.set(*passed, Value::Boolean(true));
            }
            self.passed += 1;
            machine.count_rows(stage, at + self.passed, nodes.len);
        }
        match (&scan.end, output) {
            _ if nodes.len == 0 => {}
            (BatchEnd::Top(key), Output::Sort(sorter)) => {
                let (keys, bound) =
                    (nodes.eval(machine, key)?, sorter.bound().map(|keys| &keys[0]));
                let top = sorter.top.unwrap_or(usize::MAX);
                nodes.forget();
                nodes.retain(contenders(&keys, nodes.len, top, bound, sorter.descends()).into());
            }
            (BatchEnd::Group { keys, arguments }, _) => {
                let mut eval = |kernel: &Kernel| nodes.eval(machine, kernel);
                let keys = keys.iter().map(&mut eval).collect::<Result<_>>()?;
                let arguments =
                    arguments.iter().map(|argument| argument.as_ref().map(&mut eval).transpose());
                return Ok(Some((keys, arguments.collect::<Result<_>>()?)));
            }
            _ => {}
        }
        Ok(None)
    }
}

fn aggregate(
    machine: &mut Machine,
    groups: &mut Groups,
    (keys, arguments): Grouped,
    len: usize,
) -> Result<()> {
    let mut numbers = Vec::with_capacity(if keys.is_empty() { 0 } else { len });
    match &*keys {
        [] => {}
        // Few distinct keys are the usual case, and most of them are found here without hashing.
        [Column::Integers(integers)] => {
            let mut recent = [None::<(i64, usize)>; 128];
            for &key in integers.iter() {
                let entry = &mut recent[key as usize % 128];
                numbers.push(match *entry {
                    Some((known, group)) if known == key => group,
                    _ => {
                        entry
                            .insert((
                                key,
                                groups.group_of(machine, |_, _| Ok(Value::Integer(key)))?,
                            ))
                            .1
                    }
                });
            }
        }
        _ => {
            for row in 0..len {
                numbers.push(groups.group_of(machine, |_, at| Ok(keys[at].get(row)))?);
            }
        }
    }
    for (totals, argument) in groups.columns.iter_mut().zip(arguments) {
        let whole = keys.is_empty() && !totals.aggregation.distinct;
        match (&argument, &mut totals.groups[0]) {
            (None, Accumulator::Count(count)) if whole => *count += len as i64,
            (Some(Column::Integers(all)), total) if whole && total.takes_integers() => {
                total.add_integers(all)
            }
            (Some(Column::Floats(all)), Accumulator::Sum { floats, count, .. }) if whole => {
                *floats = Some(all.iter().fold(floats.unwrap_or(0.0), |sum, float| sum + float));
                *count += len as u64;
            }
            (None, _) if !keys.is_empty() => {
                numbers.iter().for_each(|&group| totals.groups[group].add_integers(&[0]));
            }
            (Some(Column::Integers(all)), total)
                if !totals.aggregation.distinct && total.takes_integers() =>
            {
                numbers
                    .iter()
                    .zip(all.chunks(1))
                    .for_each(|(&group, one)| totals.groups[group].add_integers(one));
            }
            (Some(Column::Values(all)), _) => {
                for (row, value) in all.iter().enumerate().filter(|(_, value)| !value.is_null()) {
                    totals.add(machine, numbers.get(row).copied().unwrap_or(0), value.clone())?;
                }
            }
            _ => {
                for row in 0..len {
                    let value =
                        argument.as_ref().map_or(Value::Boolean(true), |column| column.get(row));
                    totals.add(machine, numbers.get(row).copied().unwrap_or(0), value)?;
                }
            }
        }
    }
    Ok(())
}
