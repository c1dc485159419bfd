//! `run`: submits an expression and shows how it went.

use std::{
    future::poll_fn,
    io::{self, Write},
    mem,
    pin::pin,
};

use clap::{Arg, ArgMatches, Command};
use cypherflow::{Handle, Params, Status, Submission};
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{option, param_argument, read_params, read_text, switch, text_argument},
    error::Error,
    output::{self, Cue, Stream},
    progress::Reading,
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    command.about("Submit an expression, computing what is not cached").args(Expression::describe()).args([
        switch("events").help("Print each transition of each task on standard error"),
        switch("dry-run").conflicts_with_all(["events", "verify"]).help(
            "Compute nothing: say what is cached, what would run and why, and what depends on that",
        ),
        switch("verify").help("Compute what is cached too, and fail if a result differs"),
    ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let run = Run {
        expression: Expression::read(matches)?,
        shows_events: matches.get_flag("events"),
        is_dry: matches.get_flag("dry-run"),
        verifies: matches.get_flag("verify"),
    };
    session.perform(Job::Run(run), Occasion::Last)
}

/// What is to be submitted.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Expression {
    pub text: String,
    pub parser: Option<String>,
    #[serde(with = "crate::json::params")]
    pub params: Params,
}

impl Expression {
    pub(super) fn describe() -> [Arg; 3] {
        [
            text_argument("EXPR", "The expression"),
            option("parser", "NAME").help("Read it with this parser; `cypher` is always there"),
            param_argument(),
        ]
    }

    pub(super) fn read(matches: &ArgMatches) -> Result<Self, Error> {
        let (parser, params) = (matches.get_one("parser").cloned(), read_params(matches));
        Ok(Self { text: read_text(matches)?, parser, params })
    }

    pub(super) fn submission(self, site: &Site<'_>) -> Submission {
        let submission = match self.parser {
            Some(parser) => Submission::parsed_by(parser, self.text),
            None => self.text.into(),
        };
        submission.params(self.params).working_folder(site.folder.clone())
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Run {
    pub expression: Expression,
    pub shows_events: bool,
    pub is_dry: bool,
    pub verifies: bool,
}

impl Run {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let submission = self.expression.submission(site);
        if self.is_dry {
            return forecast(site, submission);
        }
        let submission = if self.verifies { submission.verifying() } else { submission };
        let submission =
            if site.occasion == Occasion::Server { submission.tracked() } else { submission };
        let handle = {
            let _runtime = site.runtime.enter();
            site.engine.submit(submission)?
        };
        let result = follow(site, &handle, self.shows_events);
        if site.occasion == Occasion::Last {
            mem::forget(handle);
        }
        result
    }
}

fn forecast(site: &Site<'_>, submission: Submission) -> Result<(), Error> {
    let forecast = site.runtime.block_on(async {
        tokio::select! {
            () = site.interrupt.wait() => Err(Error::Cancelled),
            forecast = site.engine.dry_run(submission) => Ok(forecast?),
        }
    })?;
    site.console.cue(Cue::ClearBar)?;
    let printed = output::print_forecast(site.console, site.format, &forecast);
    output::tell_remarks(site.console, forecast.notice.as_deref(), &forecast.errors);
    if forecast.errors.is_empty() { Ok(printed?) } else { Err(Error::unsuccessful(printed)) }
}

/// Waits for a submission, or cancels it on Ctrl-C, and prints its outcome.
fn follow(site: &Site<'_>, handle: &Handle, shows_events: bool) -> Result<(), Error> {
    let followed = handle.clone();
    site.bar.follow(move || {
        let progress = followed.progress();
        Reading { done: progress.counts.total(), total: Some(progress.tasks).filter(|&it| it > 0) }
    });
    let watch = async {
        if shows_events {
            // The submission is worth finishing even if nobody reads its events.
            print_events(site, handle).await.ok();
        }
        handle.wait().await
    };
    // Not the runtime's own `block_on`, inside which a console could not wait for a slow client.
    let outcome = pollster::block_on(async {
        let mut watch = pin!(watch);
        tokio::select! {
            biased;
            () = site.interrupt.wait() => {
                handle.cancel();
                watch.await
            }
            outcome = &mut watch => outcome,
        }
    })?;
    site.console.cue(Cue::ClearBar)?;
    let printed = output::print_outcome(site.console, site.format, &outcome);
    match outcome.status() {
        Status::Succeeded => Ok(printed?),
        _ => Err(Error::unsuccessful(printed)),
    }
}

async fn print_events(site: &Site<'_>, handle: &Handle) -> io::Result<()> {
    /// How many more events are printed after Ctrl-C. A large submission may be millions ahead.
    const MAX_LATE: usize = 1000;
    let (mut events, mut out, mut late) = (handle.events(), site.console.writer(Stream::Errors), 0);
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
        output::write_event(&mut out, site.format, &event)?;
        late += usize::from(site.interrupt.check().is_err());
    }
    out.flush()
}
