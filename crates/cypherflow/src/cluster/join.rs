//! Which data folders may join a cluster, and from where they go on.

use std::{
    path::Path,
    sync::{Arc, atomic::Ordering::SeqCst},
};

use cypherflow_graph::{Graph, GraphRead};
use cypherflow_store::{Contents, FACTS_SPACE};

use super::{
    Kind, Read, Replica,
    apply::{Stamp, unreadable},
    image,
    message::{Opened, open},
    mirror::{State, Unsaved},
    replica::{PAUSE, lost_messages},
    results::{Restorer, Snapshot},
};
use crate::{Error, engine::Shared};

/// What an engine brings to its cluster.
pub(crate) struct Arrival {
    facts: Arc<Graph>,
    origin: Origin,
}

enum Origin {
    Empty,
    /// A folder of this cluster.
    Member(State),
    /// A folder that has stood alone, with the refusal for it if the cluster has data too.
    Alone(Error),
}

impl Replica {
    /// Takes the facts out of `contents`, unless their folder is another cluster's.
    pub fn admit(&self, contents: &mut Contents, folder: Option<&Path>) -> Result<Arrival, Error> {
        *self.mirror.unsaved.lock() = folder.map(|_| Unsaved::default());
        let facts = Arc::new(std::mem::replace(&mut contents.facts, Graph::new(FACTS_SPACE)));
        let has_facts = facts.estimate_nodes(None) > 0 || !facts.indexes().is_empty();
        let folder = folder.unwrap_or(Path::new("")).display();
        let origin = match &contents.membership {
            Some(own) if own.cluster == self.mirror.cluster => {
                Origin::Member(State::read(&own.state).map_err(unreadable)?)
            }
            Some(_) => {
                return Err(Error::Refused(format!(
                    "the data folder {folder} belongs to another cluster, or to one of this name that \
                     NATS has lost; use another folder, or `backup` this one and `restore` it as one \
                     that can start a new cluster"
                )));
            }
            None if has_facts || contents.results.whole(0).next().is_some() => {
                Origin::Alone(Error::Refused(format!(
                    "the data folder {folder} has facts or results of its own, and so has the cluster; \
                     use another folder, and `export` and `import` the facts that the cluster needs"
                )))
            }
            None => Origin::Empty,
        };
        Ok(Arrival { facts, origin })
    }

    /// Returns once the engine has caught up with the log.
    pub fn join(&self, shared: &Arc<Shared>, arrival: Arrival) -> Result<(), Error> {
        match arrival.origin {
            Origin::Empty => {
                self.mirror.note_replacement();
                self.start(shared)?;
            }
            Origin::Member(state) => {
                self.check_is_in_log(&state)?;
                self.mirror.restore(shared, state, arrival.facts);
                self.start(shared)?;
            }
            Origin::Alone(refusal) => {
                let results = Snapshot::take(shared);
                self.start(shared)?;
                if !self.is_empty(shared) {
                    return Err(refusal);
                }
                let sent = shared.files.stored().and_then(|files| shared.files.share(&files));
                sent.map_err(|error| Error::Io(std::io::Error::other(error).into()))?;
                let mut seed = Vec::new();
                image::write((results, &arrival.facts), &[], &mut seed)
                    .map_err(|error| Error::Io(error.into()))?;
                drop(arrival.facts);
                if !self.append(Kind::Seed, seed).wait_blocking()? {
                    return Err(refusal);
                }
            }
        }
        self.mirror.has_joined.store(true, SeqCst);
        shared
            .writer
            .iter()
            .filter(|_| self.mirror.has_unsaved_facts())
            .try_for_each(|it| it.flush())
    }

    /// A log that has lost its end and grown again has another message at the folder's position. One
    /// that is still too short shows when the engine appends.
    fn check_is_in_log(&self, state: &State) -> Result<(), Error> {
        let (position, start) = (state.standing.position, std::time::Instant::now());
        let read = loop {
            match self.log.read(position.saturating_sub(1)) {
                Err(_) if start.elapsed() < self.log.limits().patience => std::thread::sleep(PAUSE),
                read => break read?,
            }
        };
        let Read::Messages(messages) = read else { return Ok(()) };
        let Some(message) = messages.first() else { return Ok(()) };
        let Opened { stamp, first, .. } = open(message).map_err(unreadable)?;
        if (stamp.author, first) == state.standing.mark { Ok(()) } else { Err(lost_messages()) }
    }

    /// Whether the cluster has never had a fact or a result.
    fn is_empty(&self, shared: &Shared) -> bool {
        shared.facts.accepted().1 == 0 && self.mirror.standing.lock().result_labels.is_empty()
    }

    /// Applies what a folder has brought, if the cluster is still empty.
    pub(super) fn seed(
        &self,
        shared: &Arc<Shared>,
        stamp: Stamp,
        mut image: &[u8],
    ) -> Result<bool, Error> {
        if !self.is_empty(shared) {
            return Ok(false);
        }
        let mut results = Restorer::new(shared);
        let (facts, _) = image::read(&mut results, &mut image, || self.outbox.note_headway())
            .map_err(|error| Error::Cluster(format!("its log cannot be read: {error}")))?;
        results.finish();
        shared.facts.replace(facts.into(), stamp.position);
        self.mirror.note_replacement();
        Ok(true)
    }
}
