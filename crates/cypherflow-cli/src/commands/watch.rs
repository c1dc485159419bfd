//! `watch`: submits an expression, and shows each change to its answer.

use std::{
    io::{self, IsTerminal},
    time::Duration,
};

use clap::{ArgMatches, Command};
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site, run::Expression};
use crate::{error::Error, output::UpdatePrinter, remote, session::Session};

/// A screen is drawn at most this often.
const FRAME: Duration = Duration::from_millis(100);

pub(super) fn describe(command: Command) -> Command {
    command
        .about("Submit an expression, and keep its answer current as facts and files change")
        .args(Expression::describe())
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let is_screen =
        io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|it| it != "dumb");
    let watch = Watch { expression: Expression::read(matches)?, is_screen };
    #[cfg(unix)]
    session.interrupts.request_when_output_closes();
    remote::sharing_folder(session, || session.perform(Job::Watch(watch), Occasion::Last))
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Watch {
    expression: Expression,
    /// Whether the command's output can be drawn over.
    is_screen: bool,
}

impl Watch {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let _runtime = site.runtime.enter();
        let mut watch = site.engine.watch(self.expression.submission(site));
        let mut printer = UpdatePrinter::new(site.console, site.format, self.is_screen);
        let mut is_first = true;
        loop {
            let pause = if printer.redraws() && !is_first { FRAME } else { Duration::ZERO };
            let next = site.runtime.block_on(async {
                let next = async {
                    tokio::time::sleep(pause).await;
                    watch.next().await
                };
                tokio::select! {
                    biased;
                    () = site.interrupt.wait() => Ok(None),
                    () = site.closing.wait() => Err(Error::Other("the server is stopping".into())),
                    next = next => Ok(Some(next)),
                }
            })?;
            match next {
                None => return Ok(()),
                Some(Ok(update)) => printer.update(&update)?,
                Some(Err(error)) if is_first => return Err(error.into()),
                Some(Err(error @ (cypherflow::Error::Internal(_) | cypherflow::Error::Closed))) => {
                    return Err(error.into());
                }
                Some(Err(error)) => printer.refusal(&error)?,
            }
            is_first = false;
        }
    }
}
