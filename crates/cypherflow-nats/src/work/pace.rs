//! A task's `rate` across workers: its recent starts are one entry of a bucket, swapped atomically.

use std::time::{Duration, SystemTime};

use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use cypherflow::cluster::Profile;
use tokio::sync::Mutex;

use crate::{Error, link::Link};

/// Starts are counted at the next of so many moments in a period, which keeps the entry short.
const MOMENTS: u64 = 128;
const RETRY: Duration = Duration::from_millis(200);

/// How many calls started by each moment, in microseconds since 1970.
type Starts = Vec<(u64, u32)>;

pub(super) struct Pace {
    bucket: Store,
    key: String,
    calls: u32,
    /// In microseconds.
    period: u64,
    /// One worker's calls do not race each other.
    turn: Mutex<()>,
}

impl Pace {
    pub async fn of(task: &Profile, link: &Link) -> Result<Option<Self>, Error> {
        let Some((calls, period)) = task.rate else { return Ok(None) };
        let bucket = link.bucket("rates", Default::default()).await?;
        let period = period.as_micros().try_into().unwrap_or(u64::MAX);
        Ok(Some(Self { bucket, key: task.digest.clone(), calls, period, turn: Mutex::new(()) }))
    }

    /// Waits until the rate allows a start, and counts one.
    pub async fn start(&self) {
        let _turn = self.turn.lock().await;
        while let Err(wait) = self.try_start().await {
            tokio::time::sleep(wait).await;
        }
    }

    async fn try_start(&self) -> Result<(), Duration> {
        let entry = self.bucket.entry(&self.key).await.or(Err(RETRY))?;
        let (value, revision) = entry.map(|it| (it.value, it.revision)).unwrap_or_default();
        let mut starts: Starts = serde_json::from_slice(&value).unwrap_or_default();
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        admit(&mut starts, now, self.calls, self.period).map_err(Duration::from_micros)?;
        let value = serde_json::to_vec(&starts).unwrap_or_default();
        match self.bucket.update(&self.key, value.into(), revision).await {
            Ok(_) => Ok(()),
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Err(Duration::ZERO),
            Err(_) => Err(RETRY),
        }
    }
}

/// Counts a start, or says how long until there may be room for one.
fn admit(starts: &mut Starts, now: u64, calls: u32, period: u64) -> Result<(), u64> {
    let left = |moment: u64| moment.saturating_add(period).saturating_sub(now);
    starts.retain(|&(moment, _)| left(moment) > 0);
    if starts.iter().map(|start| u64::from(start.1)).sum::<u64>() >= calls.into() {
        return Err(starts.first().map_or(period, |first| left(first.0)));
    }
    let moment = now.next_multiple_of((period / MOMENTS).max(1));
    match starts.last_mut() {
        Some((last, count)) if *last >= moment => *count += 1,
        _ => starts.push((moment, 1)),
    }
    Ok(())
}

#[test]
fn no_period_has_too_many_starts_and_few_are_wasted() {
    let (mut starts, mut now, mut times) = (Starts::new(), 1_000_003, Vec::new());
    while times.len() < 5000 {
        match admit(&mut starts, now, 500, 1_000_000) {
            Ok(()) => times.push(now),
            Err(wait) => now += wait,
        }
        now += fastrand::u64(..2000);
        assert!(starts.len() as u64 <= MOMENTS + 2);
    }
    assert!(times.windows(501).all(|run| run[500] - run[0] >= 1_000_000));
    assert!(now - times[0] < 10_500_000);
}
