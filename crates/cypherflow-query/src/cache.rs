use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dashmap::DashMap;

use crate::Query;

/// A longer text is most likely data written out, which will not come again.
const LONGEST_TEXT: usize = 16 * 1024;

/// A bounded map from a statement's text to its compiled form, for many threads at once.
///
/// Texts of over 16 KiB are not kept. A full cache drops the entries that were used least lately.
///
/// ```
/// use cypherflow_query::{Error, PlanCache, Procedures, Query};
///
/// let (cache, procedures) = (PlanCache::default(), Procedures::default());
/// cache.get_or_try_insert("RETURN 1", || Query::new("RETURN 1", &procedures))?;
/// let again = cache.get_or_try_insert::<Error>("RETURN 1", || unreachable!())?;
/// assert_eq!(again.columns()[0], "1");
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct PlanCache<T = Query> {
    entries: DashMap<Box<str>, Entry<T>, foldhash::fast::RandomState>,
    capacity: usize,
}

#[derive(Debug)]
struct Entry<T> {
    value: T,
    /// Whether it has been asked for since the last sweep.
    used: AtomicBool,
}

impl<T> PlanCache<T> {
    /// A cache of at most about `capacity` entries.
    pub fn new(capacity: usize) -> Self {
        Self { entries: DashMap::default(), capacity }
    }

    /// How many entries there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Drops every entry.
    pub fn clear(&self) {
        self.entries.clear();
    }

    /// Frees at least a quarter of the room, so that sweeps are rare.
    fn sweep(&self) {
        let mut room = self.capacity * 3 / 4;
        self.entries.retain(|_, entry| {
            let keep = std::mem::take(entry.used.get_mut()) && room > 0;
            room -= usize::from(keep);
            keep
        });
    }
}

impl<T: Clone> PlanCache<T> {
    /// The entry for `text`, or else what `compile` gives. Errors are not kept, and no lock is held
    /// while `compile` runs.
    pub fn get_or_try_insert<E>(
        &self,
        text: &str,
        compile: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if text.len() > LONGEST_TEXT || self.capacity == 0 {
            return compile();
        }
        if let Some(entry) = self.entries.get(text) {
            entry.used.store(true, Relaxed);
            return Ok(entry.value.clone());
        }
        let value = compile()?;
        if self.len() >= self.capacity {
            self.sweep();
        }
        self.entries.insert(text.into(), Entry { value: value.clone(), used: false.into() });
        Ok(value)
    }
}

/// Room for 1,024 entries.
impl<T> Default for PlanCache<T> {
    fn default() -> Self {
        Self::new(1024)
    }
}
