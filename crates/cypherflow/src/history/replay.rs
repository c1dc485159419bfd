//! The events of a submission that has ended, from its trace.

use cypherflow_store::{Trace, TraceTask};

use crate::Event;

/// How many of a task's states it enters as its submission is built.
const FIRST_STATES: usize = 2;

/// The events in the order in which a listener got them live, so that one who lost the connection
/// can go on by their count. Where the order was not kept, each task's later events come together.
pub(crate) fn replay(trace: &[u8]) -> impl Iterator<Item = Event> + use<> {
    let Trace { tasks, order, sections, .. } = Trace::read(trace).unwrap_or_default();
    let mut by_node = Vec::from_iter(0..tasks.len() as u32);
    by_node.sort_by_key(|&task| tasks[task as usize].node);
    let mut ends = sections.iter().map(|section| section.first_node).filter(|_| !order.is_empty());
    let (mut by_node, mut steps) = (by_node.into_iter().peekable(), Vec::new());
    for &step in [Trace::NEXT_SECTION].iter().chain(&order) {
        if step != Trace::NEXT_SECTION {
            steps.push(step);
            continue;
        }
        let end = ends.next().unwrap_or(u32::MAX);
        while let Some(task) = by_node.next_if(|&task| tasks[task as usize].node < end) {
            steps.extend([task; FIRST_STATES]);
        }
    }
    let unordered = if order.is_empty() { 0..tasks.len() as u32 } else { 0..0 };
    // No task has more than three further states.
    let steps = steps.into_iter().chain(unordered.flat_map(|task| [task; 3]));

    let mut told = vec![0u8; tasks.len()];
    steps.filter_map(move |task| {
        let TraceTask { id, node, verdict, .. } = tasks.get(task as usize)?;
        let state = verdict.transitions.iter().nth(told[task as usize].into())?;
        told[task as usize] += 1;
        Some(Event {
            task_id: *id,
            task: verdict.name.clone(),
            node: *node,
            state,
            reason: verdict.reason.clone().filter(|_| state.is_final()),
        })
    })
}
