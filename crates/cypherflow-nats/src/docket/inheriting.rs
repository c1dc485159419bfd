//! Taking over the submissions of engines that have stopped or died.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::{Duration, Instant},
};

use async_nats::Subscriber;
use cypherflow::SubmissionId;
use futures_util::{FutureExt, StreamExt, stream::iter};

use super::{Desk, Entry, Standing};
use crate::{Error, table::AT_ONCE};

/// How many leases go by between two sweeps that nothing has prompted.
const ROUTINE: u32 = 6;
/// How long a submission waits for an engine that can run it.
const ORPHAN_WAIT: Duration = Duration::from_secs(60 * 60);

/// What a sweep has left undone about a submission.
#[derive(PartialEq)]
enum Left {
    Nothing,
    /// Its owner has not been heard from, but may yet be.
    Doubt,
    /// It has no owner, and this engine cannot run it.
    Orphan,
}

/// Since when each [orphan](Left::Orphan) has been known.
type Orphans = HashMap<SubmissionId, Instant>;

impl Desk {
    pub(super) async fn watch_over(self: Arc<Self>, mut nudges: Subscriber) {
        let (lease, mut orphans) = (self.link.options.lease, Orphans::new());
        loop {
            let departure = self.departure();
            while let Some(Some(_)) = nudges.next().now_or_never() {}
            let is_settled = self.sweep(&mut orphans).await.unwrap_or_else(|error| {
                tracing::warn!(%error, "cannot look for submissions to take over");
                false
            });
            tokio::select! {
                () = tokio::time::sleep(if is_settled { ROUTINE * lease } else { lease / 4 }) => {}
                () = self.sweep_is_due.notified() => {}
                Some(_) = nudges.next() => {}
                () = departure => {}
            }
        }
    }

    /// Is ready once an engine that is here now, or comes while it is awaited, has gone.
    fn departure(&self) -> impl Future<Output = ()> {
        let engines = || self.members.list().into_iter().filter(|it| it.is_engine).map(|it| it.id);
        let (mut changes, mut known) = (self.members.changes(), BTreeSet::from_iter(engines()));
        async move {
            while changes.changed().await.is_ok() {
                let before = std::mem::replace(&mut known, engines().collect());
                if !before.is_subset(&known) {
                    return;
                }
            }
        }
    }

    /// Returns whether nothing is left in doubt.
    async fn sweep(self: &Arc<Self>, orphans: &mut Orphans) -> Result<bool, Error> {
        if self.heir.lock().is_none() && self.held.is_empty() {
            return Ok(true);
        }
        let keys = self.running.keys().await?;
        let ids =
            HashSet::<SubmissionId>::from_iter(keys.iter().filter_map(|key| key.parse().ok()));
        self.held.iter().filter(|it| !ids.contains(it.key())).for_each(|it| it.1.notify_one());
        let visit = |id| {
            let is_overdue = orphans.get(&id).is_some_and(|since| since.elapsed() > ORPHAN_WAIT);
            self.visit(id, is_overdue).map(move |left| (id, left))
        };
        let visits: Vec<_> = iter(ids).map(visit).buffer_unordered(AT_ONCE).collect().await;
        let since = |id| orphans.get(&id).copied().unwrap_or_else(Instant::now);
        let found = visits.iter().filter(|it| matches!(it.1, Ok(Left::Orphan)));
        *orphans = found.map(|&(id, _)| (id, since(id))).collect();
        visits.into_iter().try_fold(true, |all, (_, left)| Ok(left? != Left::Doubt && all))
    }

    async fn visit(self: &Arc<Self>, id: SubmissionId, is_overdue: bool) -> Result<Left, Error> {
        let Some((entry, revision)) = self.current(id).await? else { return Ok(Left::Nothing) };
        let own = Standing::Owned(self.link.member);
        let held = self.held.get(&id).map(|held| Arc::clone(&held.1));
        let has_crashed = match (entry.standing, held) {
            (standing, Some(_)) if standing == own => return Ok(Left::Nothing),
            (_, Some(doubt)) => {
                doubt.notify_one();
                return Ok(Left::Doubt);
            }
            (Standing::Ended, _) => {
                return self.archive(id, &entry, revision).await.map(|()| Left::Nothing);
            }
            (Standing::Owned(owner), _) if self.members.is_gone(owner) => true,
            (Standing::Owned(owner), _) if owner != self.link.member => {
                let is_heard = self.members.list().iter().any(|it| it.id == owner);
                return Ok(if is_heard { Left::Nothing } else { Left::Doubt });
            }
            _ => false,
        };
        let crashes = entry.crashes + u32::from(has_crashed);
        self.take_over(id, Entry { standing: own, crashes, ..entry }, revision, is_overdue).await
    }

    /// Swaps this revision for `entry`, and starts the submission.
    async fn take_over(
        self: &Arc<Self>,
        id: SubmissionId,
        entry: Entry,
        revision: u64,
        is_overdue: bool,
    ) -> Result<Left, Error> {
        let Some(heir) = self.heir.lock().clone() else { return Ok(Left::Nothing) };
        // Its owner never learnt that the row was stored, and has ended it without.
        if self.archived(id).await?.is_some() {
            return self.running.remove(revision).await.map(|()| Left::Nothing);
        }
        let filing = self.filing(&entry).await?;
        match heir.objection(&filing) {
            Some(why) if is_overdue => {
                let error =
                    format!("its engine has gone, and for an hour no other could run it: {why}");
                return self
                    .end_unrun(id, (revision, filing), Some(error))
                    .await
                    .map(|()| Left::Nothing);
            }
            Some(why) => {
                tracing::info!(%id, why, "cannot take a submission over");
                return Ok(Left::Orphan);
            }
            None => {}
        }
        let Some(revision) = self.running.swap(&id.to_string(), revision, entry.to_bytes()).await?
        else {
            // Whoever has it now may be gone too by the time this engine hears of that.
            return Ok(Left::Doubt);
        };
        // Under the lock, so that an engine which is stopping either suspends it or never starts it.
        let started = self.heir.lock().as_ref().map(|heir| {
            let charge = heir.take_over(filing.clone(), entry.crashes);
            charge.map(|charge| self.hold(charge, Some((entry.clone(), revision)), None))
        });
        match started {
            Some(Ok(())) => tracing::info!(%id, entry.crashes, "took a submission over"),
            Some(Err(why)) => {
                let error = format!("its engine has gone, and it cannot be taken over: {why}");
                self.end_unrun(id, (revision, filing), Some(error)).await?;
            }
            None => {
                let free = Entry { standing: Standing::Free, ..entry }.to_bytes();
                self.running.swap(&id.to_string(), revision, free).await?;
            }
        }
        self.announce("moved").await;
        Ok(Left::Nothing)
    }
}
