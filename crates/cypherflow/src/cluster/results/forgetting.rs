//! Forgetting work that other engines have in flight.
//!
//! Each engine dooms its own, and answers. Its entries keep their order, so what it has offered before
//! its answer is in the ledger by then, and what it offers later is marked.

use std::time::Duration;

use cypherflow_graph::{
    ArcStr,
    encoding::{Decoder, Encoder, Malformed},
};
use cypherflow_store::Key;
use foldhash::HashSet;

use super::{DOOM, DOOMED, FORGOTTEN, State};
use crate::{Error, cluster::Replica, engine::Shared, task::CompiledTask};

/// How long an engine that has work in flight may take to answer, or to be found gone.
const PATIENCE: Duration = Duration::from_secs(60);

/// Which derivations to forget: those that meet every condition given.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choice {
    pub tasks: Vec<ArcStr>,
    pub version: Option<ArcStr>,
    pub keys: Option<HashSet<Key>>,
}

impl Choice {
    pub fn admits(&self, key: Key, task: &ArcStr, version: &ArcStr) -> bool {
        (self.tasks.is_empty() || self.tasks.contains(task))
            && self.version.as_ref().is_none_or(|wanted| wanted == version)
            && self.keys.as_ref().is_none_or(|keys| keys.contains(&key))
    }

    fn write(&self, out: &mut Vec<u8>) {
        for texts in [&self.tasks, self.version.as_slice()] {
            out.put_count(texts.len() as u64);
            texts.iter().for_each(|text| out.put_text(text));
        }
        out.push(self.keys.is_some().into());
        if let Some(keys) = &self.keys {
            out.put_count(keys.len() as u64);
            keys.iter().for_each(|key| out.extend_from_slice(&key.0));
        }
    }

    fn read(from: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let mut texts = || from.list::<_, Vec<_>>(|from| from.text().map(ArcStr::from));
        let (tasks, version) = (texts()?, texts()?.pop());
        let keys = (from.array()? != [0]).then(|| from.list(|from| from.array().map(Key)));
        Ok(Self { tasks, version, keys: keys.transpose()? })
    }
}

#[derive(Default)]
pub(super) struct Answers {
    /// The engines that have yet to answer. `None` until the doom has been applied.
    awaited: Option<HashSet<u64>>,
    in_flight: usize,
}

impl Answers {
    pub fn add(&mut self, member: u64, in_flight: usize) {
        self.awaited.iter_mut().for_each(|awaited| _ = awaited.remove(&member));
        self.in_flight += in_flight;
    }

    fn are_whole(&self) -> bool {
        self.awaited.as_ref().is_some_and(HashSet::is_empty)
    }
}

impl Shared {
    /// [Dooms](Self::doom_flights) the chosen computations, in every engine, and counts them. What has
    /// been computed is then in the ledger.
    pub fn doom(&self, choice: &Choice, is_preview: bool) -> Result<usize, Error> {
        let Some(replica) = &self.replica else { return Ok(self.doom_here(choice, is_preview)) };
        let (exchange, number) = (&replica.results, crate::random());
        exchange.state.lock().dooms.insert(number, Answers::default());
        replica.item(DOOM, |out, _| {
            out.put_count(number);
            out.push(is_preview.into());
            choice.write(out);
        });
        let applied = replica.barrier().wait_blocking();
        let mut state = exchange.state.lock();
        let waits = |state: &mut State| applied.is_ok() && !state.dooms[&number].are_whole();
        exchange.answered.wait_while_for(&mut state, waits, PATIENCE);
        let answers = state.dooms.remove(&number).filter(Answers::are_whole);
        let silence = || Error::Cluster("an engine with work in flight does not answer".into());
        applied.and_then(|_| answers.map(|it| it.in_flight).ok_or_else(silence))
    }

    fn doom_here(&self, choice: &Choice, is_preview: bool) -> usize {
        let is_chosen = |key, task: &CompiledTask| choice.admits(key, &task.name, &task.version);
        self.doom_flights(is_chosen, is_preview)
    }

    /// Revokes derivations, has every engine's watches start again, and waits for that to be applied.
    pub fn forget(&self, derivations: impl IntoIterator<Item = u32>) -> Result<(), Error> {
        self.revoke(derivations);
        match &self.replica {
            Some(replica) => replica.signal(FORGOTTEN),
            None => self.note_forgetting(),
        }
        self.await_results()
    }

    /// Blocks until what this engine has told its cluster of results is in its own ledger.
    pub fn await_results(&self) -> Result<(), Error> {
        self.replica.iter().try_for_each(|replica| replica.barrier().wait_blocking().map(drop))
    }
}

pub(super) fn apply_doom(
    shared: &Shared,
    replica: &Replica,
    state: &mut State,
    from: &mut Decoder<'_>,
) -> Result<(), Malformed> {
    let (number, is_preview) = (from.count()?, from.array()? != [0]);
    let in_flight = shared.doom_here(&Choice::read(from)?, is_preview);
    replica.item(DOOMED, |out, _| {
        out.put_count(number);
        out.put_count(in_flight as u64);
    });
    let awaited = state.dooms.contains_key(&number).then(|| state.holders());
    if let Some((answers, mut awaited)) = state.dooms.get_mut(&number).zip(awaited) {
        awaited.insert(replica.member);
        answers.awaited = Some(awaited);
    }
    Ok(())
}

pub(super) fn apply_answer(
    replica: &Replica,
    state: &mut State,
    author: u64,
    from: &mut Decoder<'_>,
) -> Result<(), Malformed> {
    let (number, in_flight) = (from.count()?, from.count()?);
    if let Some(answers) = state.dooms.get_mut(&number) {
        answers.add(author, in_flight);
        replica.results.answered.notify_all();
    }
    Ok(())
}
