//! The contributions to one relationship's weight.

use std::sync::Arc;

use super::{
    sorted::SortedSet,
    sum::{Sum, join, split},
};

/// The deadline of what does not expire.
pub(super) const NEVER: i64 = i64::MAX;
const MAX_LIST: usize = 16;

/// The exact sum of contributions that expire together and have the same binary exponent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    /// When they expire, or `i64::MAX`.
    pub expires_at: i64,
    /// A unit is 2^(`scale` − 149).
    pub scale: u8,
    /// Their sum.
    pub units: i64,
}

/// A part of a relationship's weight, and when it expires.
pub type Contribution = (f32, Option<i64>);

impl Share {
    /// Contributions whose sum is exactly this.
    pub(super) fn parts(self, out: &mut Vec<Contribution>) {
        let expires_at = Some(self.expires_at).filter(|&time| time < NEVER);
        out.extend(join(self.scale, self.units).map(|weight| (weight, expires_at)));
    }

    pub(super) fn new(weight: f32, expires_at: Option<i64>) -> Self {
        let (scale, units) = split(weight);
        Self { expires_at: expires_at.unwrap_or(NEVER), scale, units }
    }
}

/// A step in the history of a relationship's contributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeightChange {
    /// It gains these.
    Add(Share),
    /// It loses those that expire at this time or before.
    DropThrough(i64),
}

/// Shares in order of expiry. Most relationships need no allocation, and on a busy one neither a new
/// contribution nor reading the weight costs time in proportion to the others.
#[derive(Clone, Debug)]
pub(super) enum Weights {
    One(Share),
    List(Arc<[Share]>),
    Busy(Arc<Busy>),
}

#[derive(Clone, Debug)]
pub(super) struct Busy {
    shares: SortedSet<Share>,
    total: Sum,
}

/// Long lists are equal only if they are shared.
impl PartialEq for Weights {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Busy(own), Self::Busy(theirs)) => Arc::ptr_eq(own, theirs),
            _ => self.view().ok() == other.view().ok(),
        }
    }
}

fn total(shares: impl Iterator<Item = Share>) -> Sum {
    let mut sum = Sum::default();
    shares.for_each(|share| sum.add(share.scale, share.units));
    sum
}

impl Weights {
    fn of(shares: &[Share]) -> Option<Self> {
        Some(match shares {
            [] => return None,
            [only] => Self::One(*only),
            _ if shares.len() <= MAX_LIST => Self::List(shares.into()),
            _ => {
                let total = total(shares.iter().copied());
                Self::Busy(Arc::new(Busy { shares: SortedSet::new(shares.into()), total }))
            }
        })
    }

    fn view(&self) -> Result<&[Share], &Busy> {
        match self {
            Self::One(only) => Ok(std::slice::from_ref(only)),
            Self::List(shares) => Ok(shares),
            Self::Busy(busy) => Err(busy),
        }
    }

    fn starting(&self, expires_at: i64, scale: u8) -> impl Iterator<Item = Share> {
        let (start, view) = (Share { expires_at, scale, units: i64::MIN }, self.view());
        let listed = view.unwrap_or_default().iter().copied().skip_while(move |it| *it < start);
        listed.chain(view.err().into_iter().flat_map(move |busy| busy.shares.iter_from(start)))
    }

    pub fn iter(&self) -> impl Iterator<Item = Share> {
        self.starting(i64::MIN, 0)
    }

    /// When the first share expires.
    pub fn deadline(&self) -> i64 {
        let first = self.view().map_or_else(|busy| busy.shares.first(), |it| it.first().copied());
        first.map_or(NEVER, |share| share.expires_at)
    }

    /// When the first share expires that is live at `now`, if any is.
    pub fn deadline_after(&self, now: i64) -> Option<i64> {
        self.starting(now.saturating_add(1), 0).next().map(|share| share.expires_at)
    }

    /// The sum of the shares that are live at `now`.
    pub fn at(&self, now: i64) -> f32 {
        let Self::Busy(busy) = self else {
            return total(self.starting(now.saturating_add(1), 0)).round();
        };
        let (mut sum, expired) = (busy.total, self.iter().take_while(|it| it.expires_at <= now));
        expired.for_each(|share| sum.add(share.scale, share.units.wrapping_neg()));
        sum.round()
    }

    /// Adds `share`, and returns the one that it was merged with and the result.
    pub fn add(slot: &mut Option<Self>, share: Share) -> (Option<Share>, Share) {
        let Share { expires_at, scale, units } = share;
        let next = slot.as_ref().and_then(|own| own.starting(expires_at, scale).next());
        let old = next.filter(|it| (it.expires_at, it.scale) == (expires_at, scale));
        let new = Share { units: units.wrapping_add(old.map_or(0, |it| it.units)), ..share };
        Self::replace(slot, old, Some(new));
        (old, new)
    }

    pub fn replace(slot: &mut Option<Self>, old: Option<Share>, new: Option<Share>) {
        if let Some(Self::Busy(busy)) = slot {
            let Busy { shares, total } = Arc::make_mut(busy);
            if let Some(old) = old {
                shares.remove(old);
                total.add(old.scale, old.units.wrapping_neg());
            }
            if let Some(new) = new {
                shares.insert(new);
                total.add(new.scale, new.units);
            }
            if shares.len() < MAX_LIST / 2 {
                *slot = Self::of(&Vec::from_iter(slot.iter().flat_map(Self::iter)));
            }
        } else {
            let listed = slot.as_ref().and_then(|own| own.view().ok()).unwrap_or_default();
            let kept = listed.iter().copied().filter(|&share| Some(share) != old);
            let mut shares: smallvec::SmallVec<[Share; 20]> = kept.chain(new).collect();
            shares.sort_unstable();
            *slot = Self::of(&shares);
        }
    }

    pub fn drop_through(slot: &mut Option<Self>, time: i64) {
        match slot.as_ref().map(Self::view) {
            Some(Ok(shares)) => {
                *slot = Self::of(&shares[shares.partition_point(|it| it.expires_at <= time)..]);
            }
            Some(Err(_)) if time < NEVER => {
                let all = slot.iter().flat_map(Self::iter);
                let expired = Vec::from_iter(all.take_while(|it| it.expires_at <= time));
                expired.into_iter().for_each(|share| Self::replace(slot, Some(share), None));
            }
            _ => *slot = None,
        }
    }
}
