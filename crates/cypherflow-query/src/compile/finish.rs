//! The passes that need a whole program: they go through it backwards, knowing what is read later.

use cypherflow_cypher::{Aggregate, Function};
use foldhash::HashMap;

use super::{Compiler, Unfinished, batch};
use crate::{
    Pass,
    plan::{End, Expr, Input, Op, Operation, Program, Slot, Stage},
};

/// The slots that are read, each with the earliest stage so far that reads it.
type Reads = HashMap<Slot, usize>;

impl Compiler<'_> {
    pub(super) fn finish(
        &mut self,
        program: Unfinished,
        columns: &[Slot],
        repeats_matter: bool,
    ) -> Program {
        let (firsts, mut stages): (Vec<Slot>, Vec<Stage>) = program.stages.into_iter().unzip();
        let (mut reads, mut imports) = (Reads::default(), Vec::new());
        for at in (0..stages.len()).rev() {
            let (earlier, [stage, ..]) = stages.split_at_mut(at) else { continue };
            let (mut loads, mut drops) = (Vec::new(), Vec::new());
            let mut note = |reads: &mut Reads, slot: Slot| match reads.insert(slot, at) {
                Some(reader) if reader == at => {}
                _ if slot >= firsts[at] => {}
                None if slot < firsts[0] => imports.push(slot),
                Some(_) if slot < firsts[0] => {}
                None => {
                    earlier[firsts.partition_point(|&first| first <= slot) - 1].keeps.push(slot);
                    drops.push(slot);
                    loads.push(slot);
                }
                Some(_) => loads.push(slot),
            };
            if matches!(stage.end, End::Emit) {
                columns.iter().for_each(|&slot| note(&mut reads, slot));
            }
            stage.end.for_each_input(&mut |input| {
                input.for_each_slot(&mut |slot| note(&mut reads, slot))
            });
            let mut repeats_matter = counts_repeats(&stage.end, repeats_matter);
            let mut ops = Vec::with_capacity(stage.ops.len());
            while let Some(op) = stage.ops.pop() {
                let Some(op) = self.simplify(op, &reads, repeats_matter) else { continue };
                op.for_each_input(&mut |input| {
                    input.for_each_slot(&mut |slot| note(&mut reads, slot))
                });
                repeats_matter = repeats_matter_before(&op, repeats_matter);
                ops.push(op);
            }
            ops.reverse();
            link(&mut ops);
            (stage.ops, stage.loads, stage.drops) = (ops, loads, drops);
            if self.passes.has(Pass::Batch) {
                batch::apply(stage);
            }
            stage.first_operator = self.layout.operators;
            self.layout.operators += stage.ops.len() + 1;
        }
        let random = stages.iter().any(Stage::is_random);
        Program { stages, writing_stages: program.writing_stages, imports, random }
    }

    fn simplify(&self, op: Op, reads: &Reads, repeats_matter: bool) -> Option<Op> {
        match op {
            Op::Let(slot, value)
                if self.passes.has(Pass::UnusedPaths)
                    && !reads.contains_key(&slot)
                    && is_path(&value) =>
            {
                None
            }
            // The shortest way to a node is a trail, so a search finds the same nodes as long as a
            // trail need not be longer than one hop, nor avoid another part of the pattern.
            Op::Walk(walk)
                if self.passes.has(Pass::Reachability)
                    && !repeats_matter
                    && walk.min <= 1
                    && !walk.link.contested
                    && !reads.contains_key(&walk.link.rel) =>
            {
                Some(Op::Reach(walk))
            }
            op => Some(op),
        }
    }
}

fn is_path(value: &Expr) -> bool {
    matches!(value.op, Operation::Path(_) | Operation::Function(Function::Relationships))
}

/// Whether the outcome changes if a row reaches `end` twice instead of once.
fn counts_repeats(end: &End, when_emitted: bool) -> bool {
    let mut random = false;
    end.for_each_input(&mut |input| random |= input.is_random());
    match end {
        End::Emit => when_emitted,
        End::Hold | End::Sort(_) => true,
        End::Group(grouping) => {
            random
                || grouping.aggregates.iter().any(|aggregate| {
                    !aggregate.distinct
                        && !matches!(aggregate.function, Aggregate::Min | Aggregate::Max)
                })
        }
    }
}

fn repeats_matter_before(op: &Op, after: bool) -> bool {
    match op {
        Op::Distinct(_) => false,
        Op::Skip(_)
        | Op::Limit(_)
        | Op::Call(_)
        | Op::Subquery { .. }
        | Op::Update(_)
        | Op::Merge(_) => true,
        _ if after => true,
        _ => {
            let mut random = false;
            op.for_each_input(&mut |input: Input| random |= input.is_random());
            random
        }
    }
}

/// Fills in where each operator that jumps goes to.
fn link(ops: &mut [Op]) {
    let (mut matched_at, mut jumps) = (0, Vec::new());
    for at in (0..ops.len()).rev() {
        match &mut ops[at] {
            Op::Matched(_) => matched_at = at,
            Op::Optional { after, .. } => *after = matched_at + 1,
            Op::Jump(to) => {
                jumps.push(at);
                *to = jumps[0] + 1;
            }
            Op::Choose { targets, .. } => {
                *targets = jumps.drain(..).skip(1).chain([at]).rev().map(|jump| jump + 1).collect();
            }
            _ => {}
        }
    }
}
