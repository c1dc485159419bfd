//! The game's command line: the usual commands, `explore`, and a page for `serve` to show.

use std::process::ExitCode;

use cypherflow_cli::{Page, Service, clap::Command};

fn main() -> ExitCode {
    let explore = Command::new("explore").about("Play every legal move, and count the boards");
    Service::new("tictactoe", tictactoe::engine())
        .about("Tic-tac-toe as a graph of boards and moves")
        .example(r#"{"board": [0,0,0, 0,0,0, 0,0,0], "move": "X4"}"#)
        .example(r#"{"board": [1,1,0, 2,2,0, 0,0,0], "move": "X2"}"#)
        .example(r#"{"board": [1,0,0, 0,0,0, 0,0,0], "move": "O0"}"#)
        .page(page())
        .command(explore, async |invocation| {
            let progress = invocation.progress("Playing", tictactoe::LEGAL_MOVES);
            let totals =
                tictactoe::explore(invocation.engine(), |moves| progress.inc(moves)).await?;
            invocation.print(&totals)
        })
        .main()
}

fn page() -> Page {
    Page::new("play", "Play")
        .file("index.html", include_str!("../page/index.html"))
        .file("game.css", include_str!("../page/game.css"))
        .file("app.js", include_str!("../page/app.js"))
        .file("advice.js", include_str!("../page/advice.js"))
        .file("board.js", include_str!("../page/board.js"))
        .file("game.js", include_str!("../page/game.js"))
        .file("words.js", include_str!("../page/words.js"))
        .file("recommend.cypher", include_str!("../page/recommend.cypher"))
}
