//! What a machine tells the outside: events for listeners, and a trace for the history.

use cypherflow_graph::{ArcStr, Properties, Record};
use cypherflow_store::{Content, TaskState, Trace, TraceWriter, Transitions, Verdict};

use super::{Detail, Machine, is_small};
use crate::experience::Ledger;

/// A task has entered a state.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The task's id, as in the Submissions graph and in its node's `taskId`.
    pub task_id: u64,
    /// The task's name.
    pub task: ArcStr,
    /// The number of its node, counted from 0 in the order of writing.
    pub node: u32,
    /// The state that it entered.
    pub state: TaskState,
    /// Why, if that is Aborted or NotEligible.
    pub reason: Option<ArcStr>,
}

/// How far a listener has read. Events are built from the machine's state as they are asked for, so
/// a listener may start late or fall behind without missing any or holding the machine up.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct EventCursor {
    node: u32,
    /// How many sections of expansions it has entered.
    sections: usize,
    /// How many tasks the profiles of its section's earlier nodes rejected.
    rejected: u64,
    log: usize,
}

impl Machine {
    /// Appends about `limit` further events, or as many as there are.
    pub fn events(&self, cursor: &mut EventCursor, limit: usize, out: &mut impl Extend<Event>) {
        let (mut events, log) = (Vec::new(), self.log.as_deref().unwrap_or_default());
        while events.len() < limit {
            let next_section = self.grafts().get(cursor.sections);
            if cursor.node < next_section.map_or(self.graph.node_count(), |it| it.nodes.start) {
                self.first_events(cursor, &mut events);
                continue;
            }
            match log.get(cursor.log) {
                None => break,
                Some(&(Trace::NEXT_SECTION, _)) => {
                    (cursor.sections, cursor.rejected) = (cursor.sections + 1, 0);
                }
                Some(&(instance, state)) => events.push(self.event_of(instance, state)),
            }
            cursor.log += 1;
        }
        out.extend(events);
    }

    /// What keeps its active tasks from being computed elsewhere, if anything does.
    pub fn obstacles(&self) -> Option<String> {
        let is_awaited = |task: usize| {
            let mut all = self.instances.iter().zip(0..);
            all.any(|(it, instance)| usize::from(it.task) == task && self.is_active(instance))
        };
        let obstacles = self.tasks.tasks.iter().enumerate().filter_map(|(number, task)| {
            task.remote.as_ref()?.obstacle().filter(|_| is_awaited(number))
        });
        obstacles.reduce(|all, next| format!("{all}\n{next}"))
    }

    /// The id of the first task that a profile rejects, in the cursor's section.
    fn first_rejected_id(&self, cursor: &EventCursor) -> u64 {
        match cursor.sections.checked_sub(1).map(|at| &self.grafts()[at]) {
            Some(graft) => graft.first_task_id + graft.instances.len() as u64,
            None => {
                let own = self.grafts().first().map(|graft| graft.instances.start as usize);
                self.first_task_id + own.unwrap_or(self.instances.len()) as u64
            }
        }
    }

    /// The instantiation of the tasks of the cursor's node.
    fn first_events(&self, cursor: &mut EventCursor, events: &mut Vec<Event>) {
        let node = cursor.node;
        for instance in self.instances_of(node) {
            let states = self.instances[instance as usize].transitions.iter().take(2);
            events.extend(states.map(|state| self.event_of(instance, state)));
        }
        for &(task, input) in &self.profiles[self.nodes[node as usize].profile as usize].rejected {
            let id = self.first_rejected_id(cursor) + cursor.rejected;
            let event = |state| self.event(id, task, node, state, Detail::Lacks(input));
            events.extend(REJECTED.iter().map(event));
            cursor.rejected += 1;
        }
        cursor.node += 1;
    }

    fn event_of(&self, instance: u32, state: TaskState) -> Event {
        let entry = &self.instances[instance as usize];
        self.event(self.task_id(instance), entry.task, entry.node, state, entry.detail)
    }

    fn event(&self, task_id: u64, task: u16, node: u32, state: TaskState, detail: Detail) -> Event {
        let reason = if state.is_final() { self.reason(task, detail) } else { None };
        Event {
            task_id,
            task: self.tasks.tasks[usize::from(task)].name.clone(),
            node,
            state,
            reason,
        }
    }

    fn verdict(&self, task: u16, transitions: Transitions, detail: Detail) -> Verdict {
        let compiled = &self.tasks.tasks[usize::from(task)];
        let (name, version) = (compiled.name.clone(), compiled.version.clone());
        Verdict { name, version, transitions, reason: self.reason(task, detail) }
    }

    /// The graph and the tasks as they are now, in their compact form.
    pub fn trace(&self, ledger: &Ledger) -> Vec<u8> {
        let graph = &self.graph;
        let nodes = self.nodes.iter().enumerate().map(|(node, state)| {
            let content = match self.results.get(node as u32) {
                // What Experience holds of a fact is its snapshot, which has other labels.
                Some(result) if !self.is_copy_of_fact(node as u32) => Content::Result(result),
                _ => content_of(graph.node(node as u32), ledger),
            };
            (content, state.profile)
        });
        // Borrowed, since there is one for each task that has the node's labels.
        let rejection = |&(task, input): &(u16, u16)| {
            let task = &self.tasks.tasks[usize::from(task)];
            let reason = Some(&*task.inputs[usize::from(input)].lacks);
            Verdict { name: &*task.name, version: &*task.version, transitions: REJECTED, reason }
        };
        let rejected =
            |profile: u32| self.profiles[profile as usize].rejected.iter().map(rejection);
        let (links, none) = (self.answer_links(), Properties::default());
        let rels = (0..graph.rel_count() + links.len() as u32).map(|rel| {
            match rel.checked_sub(graph.rel_count()) {
                None => (graph.rel(rel), graph.properties_of(rel)),
                Some(link) => (links[link as usize], &none),
            }
        });
        let tasks = self.instances.iter().map(|it| match it.detail {
            Detail::Derivation(made) => {
                (it.node, (it.task, it.transitions, Detail::None), Some(made))
            }
            detail => (it.node, (it.task, it.transitions, detail), None),
        });
        TraceWriter::new(self.first_task_id, nodes.len() + rels.len() + tasks.len())
            .nodes(nodes, rejected)
            .rels(rels)
            .tasks(tasks, |(task, transitions, detail)| self.verdict(task, transitions, detail))
            .finish(
                self.log.as_deref().unwrap_or_default().iter().map(|entry| entry.0),
                self.sections(),
                &self.workers,
            )
    }
}

const REJECTED: Transitions = Transitions::START.then(TaskState::NotEligible);

/// A node that could be large is worth looking for among the results, so that resubmitting it does
/// not store it again.
#[inline]
fn content_of<'a>(record: &'a Record, ledger: &Ledger) -> Content<&'a Record> {
    let found = if is_small(record) { None } else { ledger.find_node(record) };
    found.map_or(Content::Own(record), Content::Result)
}
