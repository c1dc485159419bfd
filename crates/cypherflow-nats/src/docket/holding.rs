//! The owner's side of a submission: entering it, noticing its loss, and parting with it.

use std::{sync::Arc, time::Duration};

use cypherflow::cluster::{Charge, Filing, Parting, Running};
use tokio::{
    sync::{Notify, oneshot},
    time::timeout,
};

use super::{Desk, Entry, Standing, off_link};
use crate::{Error, objects::Objects, table::ABSENT};

/// A submission whose client waits is entered once it has run this long. Most have ended by then.
const ENTRY_AGE: Duration = Duration::from_millis(50);
/// How much longer the client of one that could not be entered waits for its outcome to be stored.
const LAST_CHANCE: Duration = Duration::from_secs(1);

type Stored = oneshot::Sender<Result<(), cypherflow::Error>>;

struct Holder {
    desk: Arc<Desk>,
    run: Running,
    /// Its row in `running` and the revision of that, once it has one.
    row: Option<(Entry, u64)>,
    stored: Option<Stored>,
}

impl Desk {
    pub(super) fn hold(
        self: &Arc<Self>,
        Charge { run, parting }: Charge,
        row: Option<(Entry, u64)>,
        stored: Option<Stored>,
    ) {
        let (id, doubt, desk) = (run.id(), Arc::new(Notify::new()), Arc::clone(self));
        self.held.insert(id, (run.clone(), Arc::clone(&doubt)));
        let holder = Holder { desk: Arc::clone(self), run, row, stored };
        self.link.runtime.spawn(async move {
            if let Err(error) = holder.see_through(parting, &doubt).await {
                tracing::warn!(%error, %id, "cannot tell the cluster of a submission");
                desk.sweep_is_due.notify_one();
            }
            desk.held.remove(&id);
        });
    }
}

impl Holder {
    async fn see_through(
        mut self,
        mut parting: oneshot::Receiver<Parting>,
        doubt: &Notify,
    ) -> Result<(), Error> {
        let delay = if self.run.is_accepted() { Duration::ZERO } else { ENTRY_AGE };
        let parting = loop {
            let is_new = self.row.is_none() && self.stored.is_some();
            let is_due = async {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
            };
            tokio::select! {
                biased;
                parting = &mut parting => break parting,
                () = is_due, if is_new => {
                    let (link, standing) = (&self.desk.link, Standing::Owned(self.desk.link.member));
                    let entered = within(link.options.log.patience, self.enter(standing)).await;
                    self.tell(entered);
                }
                () = doubt.notified(), if self.row.is_some() => self.check().await,
            }
        };
        let is_large =
            self.row.as_ref().is_some_and(|row| Objects::named_by(&row.0.body).is_some());
        let parted = match parting {
            Ok(Parting::Ended(filing, report)) => self.end(&filing, report).await,
            Ok(Parting::Suspended) => self.hand_over().await,
            Err(_) => match self.row {
                Some((_, revision)) => self.desk.running.remove(revision).await,
                None => Ok(()),
            },
        };
        if is_large {
            self.desk.tidying_is_due.notify_one();
        }
        parted
    }

    fn tell(&mut self, stored: Result<(), Error>) {
        self.stored.take().map(|sender| sender.send(stored.map_err(Into::into)));
    }

    async fn enter(&mut self, standing: Standing) -> Result<(), Error> {
        let (id, run) = (self.run.id(), self.run.clone());
        let entry = self.desk.entry(id, &off_link(move || run.filing()).await?, standing).await?;
        let revision = self.desk.running.swap(&id.to_string(), ABSENT, entry.to_bytes()).await?;
        // Without one, it was stored and has been taken since. No swap expects this revision.
        self.row = Some((entry, revision.unwrap_or(u64::MAX)));
        Ok(())
    }

    async fn check(&self) {
        let own = self.row.as_ref().map(|row| row.1);
        if self.desk.current(self.run.id()).await.is_ok_and(|it| it.map(|row| row.1) != own) {
            let run = self.run.clone();
            off_link(move || run.give_up()).await.ok();
        }
    }

    async fn hand_over(&mut self) -> Result<(), Error> {
        match &self.row {
            None => self.enter(Standing::Free).await?,
            Some((entry, revision)) => {
                let free = Entry { standing: Standing::Free, ..entry.clone() }.to_bytes();
                self.desk.running.swap(&self.run.id().to_string(), *revision, free).await?;
            }
        }
        self.tell(Ok(()));
        self.desk.announce("moved").await;
        Ok(())
    }

    async fn end(
        &mut self,
        filing: &Filing,
        report: Box<dyn FnOnce(Result<bool, cypherflow::Error>) + Send>,
    ) -> Result<(), Error> {
        // Its client has then waited for NATS once already.
        let is_unentered = self.row.is_none() && self.stored.is_none();
        let mut committed = match is_unentered {
            true => within(LAST_CHANCE, self.commit(filing)).await,
            false => self.commit(filing).await,
        };
        let verdict = match &committed {
            Ok(stored) => Ok(stored.is_some()),
            // No other engine knows of it, so none can tell its client anything else.
            Err(_) if self.row.is_none() => Ok(true),
            Err(error) => Err(error.clone().into()),
        };
        self.tell(committed.as_ref().map(drop).map_err(Clone::clone));
        off_link(|| report(verdict)).await?;
        if is_unentered && committed.is_err() {
            committed = self.commit(filing).await;
        }
        // Nobody takes it over from an engine that lives.
        while committed.is_err() && self.row.is_some() && !*self.desk.is_closed.borrow() {
            committed = self.commit(filing).await;
        }
        match committed? {
            Some((_, ABSENT)) | None => Ok(()),
            Some((outcome, revision)) => self.desk.archive(self.run.id(), &outcome, revision).await,
        }
    }

    /// Stores the outcome unless the submission has been lost, and gives its revision in `running`.
    async fn commit(&self, filing: &Filing) -> Result<Option<(Entry, u64)>, Error> {
        let (desk, id) = (&self.desk, self.run.id());
        let outcome = desk.entry(id, filing, Standing::Ended).await?;
        let revision = match self.row {
            Some((_, own)) => desk.running.swap(&id.to_string(), own, outcome.to_bytes()).await?,
            None => desk.archive(id, &outcome, ABSENT).await.map(|()| Some(ABSENT))?,
        };
        Ok(revision.map(|revision| (outcome, revision)))
    }
}

async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let silence = || Error::Nats(format!("NATS has not stored the submission within {limit:?}"));
    timeout(limit, request).await.unwrap_or_else(|_| Err(silence()))
}
