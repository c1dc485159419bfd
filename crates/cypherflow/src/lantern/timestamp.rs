//! A moment, to the nanosecond.

use std::{fmt, str::FromStr, time::SystemTime};

use chrono::{DateTime, SecondsFormat};

use crate::Error;

const NANOS: i128 = 1_000_000_000;
/// The seconds of the years 1 to 9999.
const FIRST: i64 = -62_135_596_800;
const LAST: i64 = 253_402_300_799;

/// A moment in the years 1 to 9999. As text it follows RFC 3339.
///
/// ```
/// let moment: cypherflow::lantern::Timestamp = "1970-01-01T01:00:01.5+01:00".parse()?;
/// assert_eq!((moment.seconds(), moment.nanos()), (1, 500_000_000));
/// assert_eq!(moment.to_string(), "1970-01-01T00:00:01.500Z");
/// # Ok::<(), cypherflow::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp {
    seconds: i64,
    nanos: i32,
}

impl Timestamp {
    /// The moment `nanos` after the start of that second since 1970.
    pub fn new(seconds: i64, nanos: i32) -> Result<Self, Error> {
        if (FIRST..=LAST).contains(&seconds) && (0..NANOS).contains(&nanos.into()) {
            return Ok(Self { seconds, nanos });
        }
        Err(Error::Refused(format!(
            "{seconds} seconds and {nanos} nanoseconds are no time in the years 1 to 9999"
        )))
    }

    /// The nearest to that many milliseconds since 1970, the unit of [`Engine::now`](crate::Engine::now).
    pub fn from_millis(millis: i64) -> Self {
        Self::nearest(i128::from(millis) * 1_000_000)
    }

    fn nearest(nanos: i128) -> Self {
        let nanos = nanos.clamp(i128::from(FIRST) * NANOS, i128::from(LAST + 1) * NANOS - 1);
        Self { seconds: nanos.div_euclid(NANOS) as i64, nanos: nanos.rem_euclid(NANOS) as i32 }
    }

    /// The whole seconds since 1970.
    pub fn seconds(self) -> i64 {
        self.seconds
    }

    /// The nanoseconds after those.
    pub fn nanos(self) -> i32 {
        self.nanos
    }

    /// The `expiresAt` of what is alive through this moment's second.
    pub(super) fn deadline(self) -> i64 {
        (self.seconds + 1) * 1000
    }

    /// Undoes [`deadline`](Self::deadline). One that falls within a second is given as it is.
    pub(super) fn from_deadline(millis: i64) -> Self {
        Self::from_millis(if millis % 1000 == 0 { millis.saturating_sub(1000) } else { millis })
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::nearest(match time.duration_since(SystemTime::UNIX_EPOCH) {
            Ok(after) => after.as_nanos() as i128,
            Err(before) => -(before.duration().as_nanos() as i128),
        })
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|cause| {
            Error::Refused(format!("expected a time such as 2030-01-31T12:00:00Z: {cause}"))
        })?;
        // A leap second has nanoseconds from a thousand million on.
        Self::new(time.timestamp(), (time.timestamp_subsec_nanos() % NANOS as u32) as i32)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = DateTime::from_timestamp(self.seconds, self.nanos as u32).ok_or(fmt::Error)?;
        f.write_str(&time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
    }
}
