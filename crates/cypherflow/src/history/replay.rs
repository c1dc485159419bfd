//! The events of a submission that has ended, from its trace.

use cypherflow_store::{Trace, TraceTask};

use crate::Event;

/// How many of a task's states it enters as its submission is built.
const FIRST_STATES: u8 = 2;

/// The events in the order in which a listener got them live, so that one who lost the connection
/// can go on by their count. Where the order was not kept, each task's later events come together.
pub(crate) fn replay(trace: &[u8]) -> impl Iterator<Item = Event> + use<> {
    let Trace { first_task_id, tasks, order, .. } = Trace::read(trace).unwrap_or_default();
    let mut by_node = Vec::from_iter(0..tasks.len() as u32);
    by_node.sort_by_key(|&task| tasks[task as usize].node);
    let first = by_node.into_iter().flat_map(|task| [task; FIRST_STATES as usize]);
    let unordered = if order.is_empty() { 0..tasks.len() as u32 } else { 0..0 };
    // No task has more than three further states.
    let steps = first.chain(order).chain(unordered.flat_map(|task| [task; 3]));

    let mut told = vec![0u8; tasks.len()];
    steps.filter_map(move |task| {
        let TraceTask { node, verdict, .. } = tasks.get(task as usize)?;
        let state = verdict.transitions.iter().nth(told[task as usize].into())?;
        told[task as usize] += 1;
        Some(Event {
            task_id: first_task_id + u64::from(task),
            task: verdict.name.clone(),
            node: *node,
            state,
            reason: verdict.reason.clone().filter(|_| state.is_final()),
        })
    })
}
