//! Small writes of facts, applied and committed in groups.
//!
//! One thread takes whatever has been queued while the last group was being saved. So a group costs
//! one turn, one copy of the facts and one sync, however many writes are in it.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, OnceLock, Weak, mpsc},
    thread,
};

use cypherflow_graph::GraphWrite;
use tokio::sync::oneshot;

use super::{Engine, Shared};
use crate::{
    Error,
    experience::{Turn, Versions},
};

/// With no more writes than this in a group, other writers soon get their turn.
const GROUP: usize = 1024;

/// Makes a write, given the turn or the reason why there is none.
type Write = Box<dyn FnOnce(&Shared, Result<&mut Turn, &Error>) -> Reply + Send>;
/// Tells the write's caller, given how the commit went.
type Reply = Box<dyn FnOnce(&Result<(), Error>)>;

/// The way to the thread, which the first write starts and which ends with the engine.
#[derive(Default)]
pub(super) struct Queue(OnceLock<Result<mpsc::Sender<Write>, Error>>);

impl Engine {
    /// [`edit_facts`](Self::edit_facts) for small writes, without blocking. Each is atomic, and on disk
    /// when this returns; those that wait together share one commit. `write` must not wait for anything.
    /// Dropping the future does not take it back.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// use cypherflow::{Engine, Error, Record};
    ///
    /// let engine = Engine::builder().build()?;
    /// let lyon = Record::new("City", [("name", "Lyon")]);
    /// engine.write_facts(|facts| facts.create_node(lyon).map_err(Error::from)).await?;
    /// assert_eq!(engine.query("MATCH (c:City) RETURN count(c)").await?.value::<u32>()?, 1);
    /// # Ok(()) }
    /// ```
    pub async fn write_facts<T: Send + 'static, E: From<Error> + Send + 'static>(
        &self,
        write: impl FnOnce(&mut dyn GraphWrite) -> Result<T, E> + Send + 'static,
    ) -> Result<T, E> {
        self.shared().facts.check_not_writing()?;
        self.catch_up().await?;
        let (reply, answer) = oneshot::channel();
        let write: Write = Box::new(move |shared, turn| {
            let written = match turn {
                Ok(turn) => turn.write(shared.ledger.view(Versions::All), &shared.files, write),
                Err(error) => Err(error.clone().into()),
            };
            // A refusal may rest on an earlier write of the group, so it too stands only once saved.
            Box::new(|saved| drop(reply.send(saved.clone().map_err(E::from).and(written))))
        });
        let shared = self.shared();
        let queue = shared.small_writes.0.get_or_init(|| start(Arc::downgrade(shared)));
        queue.as_ref().map_err(Error::clone)?.send(write).ok();
        let panicked = |_| Err(Error::Internal("a write of facts panicked".into()).into());
        answer.await.unwrap_or_else(panicked)
    }
}

fn start(shared: Weak<Shared>) -> Result<mpsc::Sender<Write>, Error> {
    let (sender, queue) = mpsc::channel();
    let serve = move || {
        while let Ok(first) = queue.recv()
            && let Some(shared) = shared.upgrade()
        {
            write_group(&shared, [first].into_iter().chain(queue.try_iter()));
        }
    };
    let started = thread::Builder::new().name("cypherflow-facts".into()).spawn(serve);
    started
        .map(|_| sender)
        .map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))
}

fn write_group(shared: &Shared, writes: impl Iterator<Item = Write>) {
    let mut turn = shared.facts.turn_blocking(None);
    // Without a turn, all that have waited for it are refused.
    let limit = if turn.is_ok() { GROUP } else { usize::MAX };
    let apply = |write: Write| {
        let turn = turn.as_mut().map_err(|error| &*error);
        catch_unwind(AssertUnwindSafe(|| write(shared, turn))).ok()
    };
    let replies: Vec<Reply> = writes.take(limit).filter_map(apply).collect();
    let saved = turn.and_then(|turn| shared.commit(turn));
    replies.into_iter().for_each(|reply| reply(&saved));
}
