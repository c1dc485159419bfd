//! Several statements that change facts together or not at all.

use std::{
    fmt,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    Engine, GraphName, Query, RowStream,
    execute::{Statement, off_thread},
    premises::Premises,
};
use crate::{
    Error, Rows,
    experience::{Facts, Turn},
};

/// Statements whose writes nobody else sees until [`commit`](Self::commit). Dropping it rolls it back.
///
/// From its first write on it is the only writer, within the [`WriteLimits`](crate::WriteLimits).
/// Before that, its statements see one snapshot of the facts. If their rows are out of date by the first
/// write, that fails with [`Error::Contended`], and the transaction can be tried again. Any other statement
/// that fails is undone alone; dropping the future of one that is writing rolls back all.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
/// let engine = cypherflow::Engine::builder().build()?;
/// let count = "MATCH (c:City) RETURN count(c)";
///
/// let mut transaction = engine.begin();
/// transaction.query("CREATE (:City {name: 'Lyon'})").await?;
/// assert_eq!(transaction.query(count).await?.value::<u32>()?, 1);
/// assert_eq!(engine.query(count).await?.value::<u32>()?, 0);
/// transaction.commit().await?;
/// assert_eq!(engine.query(count).await?.value::<u32>()?, 1);
/// # Ok(()) }
/// ```
#[must_use = "a transaction is rolled back unless it is committed"]
pub struct Transaction {
    engine: Engine,
    /// `None` until the first write.
    writing: Option<Arc<Mutex<Writing>>>,
    /// What it has read until then.
    premises: Option<Premises>,
}

enum Writing {
    Idle {
        turn: Turn,
        since: Instant,
    },
    /// A statement has the turn. If it is dropped, it never gives it back.
    Lent,
    /// Rolled back for the sake of another writer.
    Lost(Error),
}

impl Transaction {
    pub(super) fn new(engine: Engine) -> Self {
        Self { engine, writing: None, premises: None }
    }

    /// [`Engine::query`], within the transaction.
    pub async fn query<'a>(&mut self, query: impl Into<Query<'a>>) -> Result<Rows, Error> {
        let statement = self.plan(query.into()).await?;
        match statement.writes() {
            true => self.write(statement).await.map(Rows::from),
            false => statement.run().await.map(Rows::from),
        }
    }

    /// [`Engine::stream`], within the transaction. Later statements do not change its rows.
    pub async fn stream<'a>(&mut self, query: impl Into<Query<'a>>) -> Result<RowStream, Error> {
        let statement = self.plan(query.into()).await?;
        match statement.writes() {
            true => self.write(statement).await.map(RowStream::from_rows),
            false => RowStream::read(statement).await,
        }
    }

    /// Keeps all the writes. They are on disk when this returns.
    pub async fn commit(self) -> Result<(), Error> {
        let Some(turn) = self.take_turn()? else { return Ok(()) };
        off_thread(move || self.engine.0.shared.commit(turn)).await
    }

    /// Undoes all the writes, as dropping it does.
    pub fn roll_back(self) {}

    async fn plan(&mut self, query: Query<'_>) -> Result<Statement, Error> {
        let may_be_premise = self.writing.is_none() && query.graph == GraphName::Experience;
        let cost = may_be_premise.then(|| Premises::cost(&query));
        let mut statement = Statement::plan(&self.engine, query).await?;
        if statement.writes() {
            return Ok(statement);
        }
        if let Some(turn) = self.take_turn()? {
            statement.facts = turn.snapshot();
            self.keep(turn);
        } else if let Some(cost) = cost {
            let first = || Premises::new(self.engine.0.shared.facts.snapshot());
            self.premises.get_or_insert_with(first).add(&mut statement, cost);
        }
        Ok(statement)
    }

    async fn write(&mut self, statement: Statement) -> Result<cypherflow_query::Rows, Error> {
        let mut turn = match self.take_turn()? {
            Some(turn) => turn,
            None => statement.turn().await?,
        };
        self.writing();
        let premises = self.premises.take();
        let written = statement.hand_over(move |it| {
            premises.into_iter().try_for_each(|premises| premises.check(&turn, it))?;
            Ok((it.write(&mut turn), turn))
        });
        let (rows, turn) =
            written.await.inspect_err(|why| *self.writing().lock() = Writing::Lost(why.clone()))?;
        self.keep(turn);
        rows
    }

    fn take_turn(&self) -> Result<Option<Turn>, Error> {
        let Some(writing) = &self.writing else { return Ok(None) };
        let mut writing = writing.lock();
        match std::mem::replace(&mut *writing, Writing::Lent) {
            Writing::Idle { turn, .. } => Ok(Some(turn)),
            Writing::Lent => Err(Error::Refused(
                "the transaction was rolled back, because a write in it was abandoned".into(),
            )),
            Writing::Lost(why) => {
                *writing = Writing::Lost(why.clone());
                Err(why)
            }
        }
    }

    fn keep(&mut self, turn: Turn) {
        *self.writing().lock() = Writing::Idle { turn, since: Instant::now() };
    }

    /// Notes that the transaction has a turn, and starts to watch it.
    fn writing(&mut self) -> &Mutex<Writing> {
        self.writing.get_or_insert_with(|| {
            let writing = Arc::new(Mutex::new(Writing::Lent));
            let facts = Arc::downgrade(&self.engine.0.shared.facts);
            if let Ok(runtime) = tokio::runtime::Handle::try_current() {
                runtime.spawn(expire(Arc::downgrade(&writing), facts));
            }
            writing
        })
    }
}

/// Rolls a transaction back once it is idle and in another's way.
async fn expire(writing: Weak<Mutex<Writing>>, facts: Weak<Facts>) {
    loop {
        tokio::time::sleep(Duration::from_millis(100)).await;
        let (Some(writing), Some(facts)) = (writing.upgrade(), facts.upgrade()) else { return };
        let mut writing = writing.lock();
        if matches!(&*writing, Writing::Idle { since, .. } if since.elapsed() > facts.limits.idle)
            && facts.is_wanted()
        {
            *writing = Writing::Lost(Error::Contended(format!(
                "the transaction was rolled back, because it was idle for {:?} and another writer \
                 was waiting; try it again",
                facts.limits.idle
            )));
            return;
        }
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("has_written", &self.writing.is_some()).finish()
    }
}
