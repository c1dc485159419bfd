//! The game's command line: the usual commands, and `explore`.

use std::process::ExitCode;

use cypherflow_cli::{Service, clap::Command};

fn main() -> ExitCode {
    let explore = Command::new("explore").about("Play every legal move, and count the boards");
    Service::new("tictactoe", tictactoe::engine())
        .about("Tic-tac-toe as a graph of boards and moves")
        .command(explore, async |invocation| {
            let progress = invocation.progress("Playing", tictactoe::LEGAL_MOVES);
            let totals =
                tictactoe::explore(invocation.engine(), |moves| progress.inc(moves)).await?;
            invocation.print(&totals)
        })
        .main()
}
