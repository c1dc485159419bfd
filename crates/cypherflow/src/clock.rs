use std::{sync::Arc, time::SystemTime};

/// The wall clock: the system's, unless the engine was [given one](crate::EngineBuilder::clock).
#[derive(Clone, Default)]
pub(crate) struct Clock(pub Option<Arc<dyn Fn() -> SystemTime + Send + Sync>>);

impl Clock {
    /// In milliseconds since 1970.
    #[inline]
    pub fn now(&self) -> u64 {
        let now = self.0.as_ref().map_or_else(SystemTime::now, |clock| clock());
        let since_1970 = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        since_1970.as_secs() * 1000 + u64::from(since_1970.subsec_millis())
    }
}

impl cypherflow_query::Clock for Clock {
    #[inline]
    fn timestamp(&self) -> i64 {
        i64::try_from(self.now()).unwrap_or(i64::MAX)
    }
}

impl std::fmt::Debug for Clock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Clock").finish_non_exhaustive()
    }
}
