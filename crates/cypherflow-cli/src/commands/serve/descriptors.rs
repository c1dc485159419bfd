//! Room for the server's connections among the files that a process may have open.

use rustix::process::{Resource::Nofile, Rlimit, getrlimit, setrlimit};

const PROTOCOLS: u64 = 3;
/// For the data folder, stored files and the pipes of commands.
const OTHERS: u64 = 1024;

/// Raises the soft limit as far as it needs and may. At the usual 1,024, connections would take every
/// descriptor long before their own limit, and whatever opens a file would fail.
pub(super) fn reserve(connections: usize) {
    let needed = (connections as u64).saturating_mul(PROTOCOLS).saturating_add(OTHERS);
    let Rlimit { current, maximum } = getrlimit(Nofile);
    let wanted = maximum.map_or(needed, |maximum| maximum.min(needed));
    if current.is_some_and(|current| current < wanted) {
        setrlimit(Nofile, Rlimit { current: Some(wanted), maximum }).ok();
    }
}
