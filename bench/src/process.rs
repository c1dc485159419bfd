//! Child processes with a deadline.

use std::{
    fs::File,
    io::{Read, Seek, Write},
    process::Command,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;
use wait_timeout::ChildExt;

/// What a process that succeeded wrote, and how long it lived.
pub struct Finished {
    pub output: String,
    pub elapsed: Duration,
}

/// Runs `command` to its end. If it fails, the error is the last line of its complaint.
pub fn run(command: &mut Command, input: &[u8], deadline: Instant) -> Result<Finished> {
    // Files, unlike pipes, need nobody to drain them while the child is being timed.
    let [mut stdin, stdout, stderr] =
        [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(input)?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    command.env("RUST_BACKTRACE", "0");

    let start = Instant::now();
    let mut child =
        command.spawn().with_context(|| format!("starting {}", command.get_program().display()))?;
    let Some(status) = child.wait_timeout(deadline.saturating_duration_since(start))? else {
        child.kill()?;
        child.wait()?;
        bail!("timed out after {:.0?}", start.elapsed());
    };
    let elapsed = start.elapsed();
    if !status.success() {
        let complaint = read(stderr)?;
        let is_cause = |line: &&str| !line.trim().is_empty() && !line.starts_with("note: ");
        match complaint.lines().rfind(is_cause).filter(|_| status.code().is_some()) {
            Some(line) => bail!("{}", line.trim().trim_start_matches("Error: ")),
            None => bail!("{status}"),
        }
    }
    Ok(Finished { output: read(stdout)?, elapsed })
}

/// [`run`] for a process whose last line of output is JSON.
pub fn json<T: DeserializeOwned>(
    command: &mut Command,
    input: &[u8],
    deadline: Instant,
) -> Result<T> {
    let output = run(command, input, deadline)?.output;
    Ok(serde_json::from_str(output.lines().last().context("it printed nothing")?)?)
}

fn read(mut file: File) -> Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
