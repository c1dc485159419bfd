//! salsa, which is synchronous, uses one core and keeps no provenance.

use std::cell::Cell;

use anyhow::Result;
use salsa::{Database, DatabaseImpl, Setter};

use super::{Contender, Timed, time_each};
use crate::dataflow::circuit::Circuit;

thread_local! {
    static ADDITIONS: Cell<u64> = const { Cell::new(0) };
}

fn counted_sum(a: i64, b: i64) -> i64 {
    ADDITIONS.set(ADDITIONS.get() + 1);
    a + b
}

/// Keyed by the operands' values, so that equal work is found again, as in Cypherflow.
#[derive(Default)]
pub struct Interned(DatabaseImpl);

#[salsa::interned]
struct Operands<'db> {
    #[returns(copy)]
    values: (i64, i64),
}

#[salsa::tracked(returns(copy))]
fn add<'db>(db: &'db dyn Database, operands: Operands<'db>) -> i64 {
    let (a, b) = operands.values(db);
    counted_sum(a, b)
}

impl Contender for Interned {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        let db = &self.0;
        time_each(circuits, async |circuit| {
            let mut values = Vec::with_capacity(circuit.nodes());
            values.extend(&circuit.leaves);
            for &[a, b] in &circuit.sums {
                values.push(add(db, Operands::new(db, (values[a], values[b]))));
            }
            Ok(circuit.tally(values[circuit.outputs.clone()].iter().sum(), ADDITIONS.take()))
        })
    }
}

/// Keyed by identity: faster, but a graph that is built anew is computed anew. It recurses, so it
/// cannot take a long chain.
#[derive(Default)]
pub struct Inputs(DatabaseImpl);

#[derive(Clone, Copy)]
enum Operand {
    Leaf(i64),
    Sum(Sum),
}

#[salsa::input]
struct Sum {
    #[returns(copy)]
    operands: [Operand; 2],
}

#[salsa::tracked(returns(copy))]
fn total(db: &dyn Database, sum: Sum) -> i64 {
    let [a, b] = sum.operands(db);
    counted_sum(a.value(db), b.value(db))
}

impl Operand {
    fn value(self, db: &dyn Database) -> i64 {
        match self {
            Self::Leaf(value) => value,
            Self::Sum(sum) => total(db, sum),
        }
    }
}

/// Gives the circuit's sums, and its outputs.
fn build(db: &dyn Database, circuit: &Circuit) -> (Vec<Sum>, Vec<Operand>) {
    let mut sums = Vec::with_capacity(circuit.sums.len());
    let operand = |sums: &[Sum], node: usize| match circuit.leaves.get(node) {
        Some(&leaf) => Operand::Leaf(leaf),
        None => Operand::Sum(sums[node - circuit.leaves.len()]),
    };
    for operands in &circuit.sums {
        sums.push(Sum::new(db, operands.map(|node| operand(&sums, node))));
    }
    let outputs = circuit.outputs.clone().map(|node| operand(&sums, node)).collect();
    (sums, outputs)
}

fn answer(db: &dyn Database, outputs: &[Operand]) -> (i64, u64) {
    (outputs.iter().map(|output| output.value(db)).sum(), ADDITIONS.take())
}

impl Contender for Inputs {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        time_each(circuits, async |circuit| {
            let (answer, additions) = answer(&self.0, &build(&self.0, circuit).1);
            Ok(circuit.tally(answer, additions))
        })
    }
}

/// A tree that has been computed, and whose leaves can change.
pub struct Editable {
    db: DatabaseImpl,
    sums: Vec<Sum>,
    outputs: Vec<Operand>,
}

impl Editable {
    pub fn new(tree: &Circuit) -> Self {
        let db = DatabaseImpl::default();
        let (sums, outputs) = build(&db, tree);
        answer(&db, &outputs);
        Self { db, sums, outputs }
    }

    /// Returns the new total, and how many additions it took.
    pub fn edit(&mut self, leaf: usize, value: i64) -> (i64, u64) {
        let sum = self.sums[leaf / 2];
        let mut operands = sum.operands(&self.db);
        operands[leaf % 2] = Operand::Leaf(value);
        sum.set_operands(&mut self.db).to(operands);
        answer(&self.db, &self.outputs)
    }
}
