//! A process group, which ends a command together with all that it has started.

use std::{
    io,
    os::unix::process::CommandExt,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use rustix::process::{Pid, Signal, kill_process_group};

/// Waits for the end of a pipe that only this process holds, and then kills its group. The system
/// closes that pipe however this process ends, so it works after `kill -9` too.
const SENTINEL: &str = "trap '' HUP INT TERM; read _; kill -s KILL 0";

/// Dropping it kills its processes.
pub(super) struct Group {
    id: Pid,
    /// It leads the group, whose id cannot be reused until it is reaped. `None` without `/bin/sh`.
    sentinel: Option<Child>,
}

/// Kills a group when it is dropped, unless it has been emptied.
pub(super) struct Fuse(pub Option<Arc<Group>>);

impl Group {
    /// Starts `command` in a new group.
    pub fn start(command: &mut Command) -> io::Result<(Self, Child)> {
        let mut sentinel = Command::new("/bin/sh");
        sentinel.args(["-c", SENTINEL, "cypherflow-sentinel"]).env_clear().process_group(0);
        match sentinel.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
            Ok(sentinel) => {
                let group = Self { id: Pid::from_child(&sentinel), sentinel: Some(sentinel) };
                let child = command.process_group(group.id.as_raw_pid()).spawn()?;
                Ok((group, child))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let child = command.process_group(0).spawn()?;
                Ok((Self { id: Pid::from_child(&child), sentinel: None }, child))
            }
            Err(error) => Err(error),
        }
    }

    pub fn kill(&self) {
        kill_process_group(self.id, Signal::KILL).ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
        self.sentinel.as_mut().map(Child::wait);
    }
}

impl Drop for Fuse {
    fn drop(&mut self) {
        self.0.iter().for_each(|group| group.kill());
    }
}
