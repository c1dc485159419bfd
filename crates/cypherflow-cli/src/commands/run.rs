//! `run`: submits an expression and shows how it went.

use std::{
    future::poll_fn,
    io::{self, Write},
    mem,
    pin::pin,
};

use clap::{ArgMatches, Command};
use cypherflow::{Handle, Status, Submission};

use crate::{
    ProgressBar,
    arguments::{option, param_argument, read_params, read_text, switch, text_argument},
    error::Error,
    interrupt::Interrupt,
    output::{self, Format},
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    command.about("Submit an expression, computing what is not cached").args([
        text_argument("EXPR", "The expression"),
        option("parser", "NAME").help("Read it with this parser; `cypher` is always there"),
        param_argument(),
        switch("events").help("Print each transition of each task on standard error"),
    ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let expression = read_text(matches)?;
    let submission = match matches.get_one::<String>("parser") {
        Some(parser) => Submission::parsed_by(parser, expression),
        None => expression.into(),
    };
    let interrupt = session.interrupts.catch();
    let handle = submit(session, submission.params(read_params(matches)))?;
    let result = follow(session, &handle, matches.get_flag("events"), &interrupt);
    // The process is about to end, which frees a large submission faster than dropping it would.
    mem::forget(handle);
    result
}

pub(super) fn submit(session: &Session, submission: Submission) -> Result<Handle, Error> {
    let _runtime = session.runtime.enter();
    Ok(session.engine.submit(submission)?)
}

/// Waits for a submission, or cancels it on Ctrl-C, and prints its outcome.
pub(super) fn follow(
    session: &Session,
    handle: &Handle,
    shows_events: bool,
    interrupt: &Interrupt<'_>,
) -> Result<(), Error> {
    let watch = async {
        if shows_events {
            // The submission is worth finishing even if nobody reads its events.
            print_events(handle, session.format, interrupt).await.ok();
        }
        let _bar = progress_bar(handle.clone());
        handle.wait().await
    };
    let outcome = session.runtime.block_on(async {
        let mut watch = pin!(watch);
        tokio::select! {
            outcome = &mut watch => outcome,
            () = interrupt.wait() => {
                handle.cancel();
                watch.await
            }
        }
    })?;
    match output::print_outcome(session.format, &outcome) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ if outcome.status() != Status::Succeeded => Err(Error::Unsuccessful),
        printed => Ok(printed?),
    }
}

fn progress_bar(handle: Handle) -> ProgressBar {
    ProgressBar::following("Running tasks", move || {
        let progress = handle.progress();
        (progress.counts.total(), Some(progress.tasks).filter(|&tasks| tasks > 0))
    })
}

async fn print_events(
    handle: &Handle,
    format: Format,
    interrupt: &Interrupt<'_>,
) -> io::Result<()> {
    /// How many more events are printed after Ctrl-C. A large submission may be millions ahead.
    const MAX_LATE: usize = 1000;
    let (mut events, mut out, mut late) = (handle.events(), io::BufWriter::new(io::stderr()), 0);
    while late < MAX_LATE {
        let mut next = pin!(events.next());
        // Flushing only before a wait shows each event at once, without a write for each.
        let next = poll_fn(|context| {
            let polled = next.as_mut().poll(context);
            if polled.is_pending() {
                out.flush()?;
            }
            polled.map(io::Result::Ok)
        });
        let Some(event) = next.await? else { break };
        output::write_event(&mut out, format, &event)?;
        late += usize::from(interrupt.check().is_err());
    }
    out.flush()
}
