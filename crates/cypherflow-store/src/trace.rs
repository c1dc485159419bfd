//! The compact form of a submission's graph and tasks.
//!
//! A trace is the first task id, then three counted lists: nodes, relationships and tasks. What
//! repeats (types, verdicts, lists of rejections) is numbered in order of first use and spelt out
//! only then. Indexes are written as the difference from a nearby one, which is usually one byte.
//! Three more lists may follow: the order in which the tasks moved on, the sections that expansions
//! added, and the workers that ran tasks.

use std::{hash::Hash, ops::Deref};

use cypherflow_graph::{
    ArcStr, Numbering, Properties, Record, Rel, Symbol,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::Transitions;

/// How a task fared, without saying on which node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict<Text = ArcStr> {
    /// The task's name.
    pub name: Text,
    /// The task's version.
    pub version: Text,
    /// The states that it has been in.
    pub transitions: Transitions,
    /// Why it did not produce its node.
    pub reason: Option<Text>,
}

/// A node of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content<R = Record> {
    /// The index of an equal node among the results.
    Result(u32),
    /// The node itself.
    Own(R),
}

/// A task of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceTask {
    /// Its id.
    pub id: u64,
    /// The node that it is for.
    pub node: u32,
    /// How it fared.
    pub verdict: Verdict,
    /// The index of the derivation that it made or found.
    pub derivation: Option<u32>,
    /// The worker that ran it.
    pub worker: Option<ArcStr>,
}

/// The nodes that one expansion added to a submission. They end where the next section starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    /// The first of them.
    pub first_node: u32,
    /// The id of their first task; the others follow in order.
    pub first_task_id: u64,
}

/// A submission's graph and tasks, expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trace {
    /// The nodes.
    pub nodes: Vec<Content>,
    /// The relationships.
    pub rels: Vec<Rel>,
    /// The tasks that were written one by one, then those that were rejected with their node.
    pub tasks: Vec<TraceTask>,
    /// For each transition after a task's first two, in order, that task's place in `tasks`. Empty if
    /// the order was not kept. [`NEXT_SECTION`](Self::NEXT_SECTION) marks where a section was added.
    pub order: Vec<u32>,
    /// The sections after the nodes that the submission itself wrote.
    pub sections: Vec<Section>,
}

/// Writes the number of `key`, and returns whether it is new and must be spelt out.
#[inline]
pub(crate) fn put_number<K: Eq + Hash>(
    out: &mut Vec<u8>,
    numbering: &mut Numbering<K>,
    key: K,
) -> bool {
    let (number, is_new) = numbering.number(key);
    out.put_count(number as u64);
    is_new
}

/// Writes a trace: [`nodes`](Self::nodes), [`rels`](Self::rels), [`tasks`](Self::tasks), then
/// [`finish`](Self::finish).
#[derive(Debug)]
pub struct TraceWriter {
    out: Vec<u8>,
}

impl TraceWriter {
    /// Starts a trace of about `elements` nodes, relationships and tasks.
    pub fn new(first_task_id: u64, elements: usize) -> Self {
        let mut out = Vec::with_capacity(128 + 8 * elements);
        out.put_count(first_task_id);
        Self { out }
    }

    /// Writes the nodes. Each comes with a key, for which `rejected` gives the tasks that were
    /// rejected on the node's shape.
    #[must_use]
    pub fn nodes<'a, List, Text>(
        mut self,
        nodes: impl ExactSizeIterator<Item = (Content<&'a Record>, u32)>,
        rejected: impl Fn(u32) -> List,
    ) -> Self
    where
        List: IntoIterator<Item = Verdict<Text>, IntoIter: ExactSizeIterator>,
        Text: Deref<Target = str>,
    {
        let (out, mut lists, mut last_result) = (&mut self.out, Numbering::default(), 0);
        out.put_count(nodes.len() as u64);
        for (content, list) in nodes {
            match content {
                Content::Result(result) => out.put_count(1 + step(&mut last_result, result)),
                Content::Own(record) => {
                    out.put_count(0);
                    out.put_record(record);
                }
            }
            if put_number(out, &mut lists, list) {
                let verdicts = rejected(list).into_iter();
                out.put_count(verdicts.len() as u64);
                verdicts.for_each(|verdict| put_verdict(out, &verdict));
            }
        }
        self
    }

    /// Writes the relationships: start, type, end and properties.
    #[must_use]
    pub fn rels<'a>(
        mut self,
        rels: impl ExactSizeIterator<Item = ((u32, Symbol, u32), &'a Properties)>,
    ) -> Self {
        let (out, mut types, mut last) = (&mut self.out, Numbering::default(), (0, 0));
        out.put_count(rels.len() as u64);
        for ((from, rel_type, to), properties) in rels {
            out.put_count(step(&mut last.0, from));
            if put_number(out, &mut types, rel_type) {
                out.put_text(rel_type.as_str());
            }
            out.put_count(step(&mut last.1, to));
            out.put_properties(properties);
        }
        self
    }

    /// Writes the tasks. Each is its node, a key for which `verdict` gives how it fared, and its
    /// derivation.
    #[must_use]
    pub fn tasks<K: Copy + Eq + Hash>(
        mut self,
        tasks: impl ExactSizeIterator<Item = (u32, K, Option<u32>)>,
        verdict: impl Fn(K) -> Verdict,
    ) -> Self {
        let (out, mut verdicts, mut last) = (&mut self.out, Numbering::default(), (0, 0));
        out.put_count(tasks.len() as u64);
        for (node, key, derivation) in tasks {
            out.put_count(step(&mut last.0, node));
            if put_number(out, &mut verdicts, key) {
                put_verdict(out, &verdict(key));
            }
            out.put_count(derivation.map_or(0, |derivation| 1 + step(&mut last.1, derivation)));
        }
        self
    }

    /// Writes the [order](Trace::order) of transitions, the sections, and the workers of tasks by their
    /// places. Returns the trace.
    pub fn finish(
        mut self,
        order: impl ExactSizeIterator<Item = u32>,
        sections: impl ExactSizeIterator<Item = Section>,
        workers: &[(u32, ArcStr)],
    ) -> Vec<u8> {
        let (out, mut last) = (&mut self.out, 0);
        if order.len() + sections.len() + workers.len() > 0 {
            out.put_count(order.len() as u64);
            order.for_each(|task| out.put_count(step(&mut last, task)));
        }
        if sections.len() + workers.len() > 0 {
            out.put_count(sections.len() as u64);
            for Section { first_node, first_task_id } in sections {
                out.put_count(first_node.into());
                out.put_count(first_task_id);
            }
        }
        if !workers.is_empty() {
            let (mut names, mut last) = (Numbering::default(), 0);
            out.put_count(workers.len() as u64);
            for (task, worker) in workers {
                out.put_count(step(&mut last, *task));
                if put_number(out, &mut names, worker) {
                    out.put_text(worker);
                }
            }
        }
        if out.capacity() > 4096 {
            out.shrink_to_fit();
        }
        self.out
    }
}

/// The zigzag difference from `last` to `next`, which becomes the last.
#[inline]
fn step(last: &mut u32, next: u32) -> u64 {
    let difference = next.wrapping_sub(std::mem::replace(last, next)) as i32;
    u64::from((difference << 1 ^ difference >> 31) as u32)
}

fn take_step(last: &mut u32, step: u64) -> u32 {
    *last = last.wrapping_add((step >> 1) as u32 ^ (step as u32 & 1).wrapping_neg());
    *last
}

fn put_verdict(out: &mut Vec<u8>, verdict: &Verdict<impl Deref<Target = str>>) {
    out.put_text(&verdict.name);
    out.put_text(&verdict.version);
    out.push(verdict.transitions.0);
    out.put_text(verdict.reason.as_deref().unwrap_or_default());
}

fn read_verdict(from: &mut Decoder<'_>) -> Result<Verdict, Malformed> {
    Ok(Verdict {
        name: from.text()?.into(),
        version: from.text()?.into(),
        transitions: Transitions(from.array::<1>()?[0]),
        reason: Some(from.text()?).filter(|reason| !reason.is_empty()).map(Into::into),
    })
}

/// Reads what [`put_number`] wrote.
pub(crate) fn numbered<'a, 't, T>(
    from: &mut Decoder<'a>,
    table: &'t mut Vec<T>,
    read: impl FnOnce(&mut Decoder<'a>) -> Result<T, Malformed>,
) -> Result<&'t T, Malformed> {
    let number: usize = from.count()?;
    if number == table.len() {
        table.push(read(from)?);
    }
    table.get(number).ok_or(Malformed("a number stands for something that is missing"))
}

impl Trace {
    /// Stands in [`order`](Self::order) for the addition of a section.
    pub const NEXT_SECTION: u32 = u32::MAX;

    /// Expands a trace.
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::expand(bytes, true)
    }

    /// Leaves out the tasks that were rejected with their node, which have no derivation. There can be
    /// as many of those as nodes times registered tasks.
    pub fn read_tried(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::expand(bytes, false)
    }

    fn expand(bytes: &[u8], with_rejected: bool) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let first_task_id = from.count()?;

        let (mut lists, mut rejected, mut last_result) = (Vec::<Vec<_>>::new(), Vec::new(), 0);
        let mut nodes = Vec::new();
        for node in 0..from.count()? {
            nodes.push(match from.count::<u64>()?.checked_sub(1) {
                Some(step) => Content::Result(take_step(&mut last_result, step)),
                None => Content::Own(from.record()?),
            });
            let verdicts = numbered(&mut from, &mut lists, |from| from.list(read_verdict))?;
            let task = |verdict| TraceTask { id: 0, node, verdict, derivation: None, worker: None };
            if with_rejected {
                rejected.extend(verdicts.iter().cloned().map(task));
            }
        }

        let (mut types, mut last) = (Vec::new(), (0, 0));
        let rels = from.list(|from| {
            let start = take_step(&mut last.0, from.count()?);
            let rel_type = *numbered(from, &mut types, Decoder::symbol)?;
            Ok(Rel::new(start, rel_type, take_step(&mut last.1, from.count()?), from.properties()?))
        })?;

        let (mut verdicts, mut last) = (Vec::new(), (0, 0));
        let mut tasks: Vec<_> = from.list(|from| {
            let node = take_step(&mut last.0, from.count()?);
            let verdict = numbered(from, &mut verdicts, read_verdict)?.clone();
            let step = from.count::<u64>()?.checked_sub(1);
            Ok(TraceTask {
                id: 0,
                node,
                verdict,
                derivation: step.map(|step| take_step(&mut last.1, step)),
                worker: None,
            })
        })?;
        tasks.append(&mut rejected);

        let mut last = 0;
        let order = match from.is_finished() {
            true => Vec::new(),
            false => from.list(|from| Ok(take_step(&mut last, from.count()?)))?,
        };
        let section = |from: &mut Decoder<'_>| {
            Ok(Section { first_node: from.count()?, first_task_id: from.count()? })
        };
        let sections: Vec<_> = if from.is_finished() { Vec::new() } else { from.list(section)? };

        let (mut names, mut last) = (Vec::new(), 0);
        for _ in 0..if from.is_finished() { 0 } else { from.count::<u32>()? } {
            let task = tasks.get_mut(take_step(&mut last, from.count()?) as usize);
            let name = numbered(&mut from, &mut names, |from| from.text().map(ArcStr::from))?;
            task.ok_or(Malformed("a worker ran a task that is missing"))?.worker =
                Some(name.clone());
        }

        let later_ids = sections.iter().map(|section| section.first_task_id);
        let mut next_ids = Vec::from_iter([first_task_id].into_iter().chain(later_ids));
        for task in &mut tasks {
            let next = &mut next_ids[sections.partition_point(|it| it.first_node <= task.node)];
            task.id = std::mem::replace(next, next.wrapping_add(1));
        }
        Ok(Self { nodes, rels, tasks, order, sections })
    }
}
