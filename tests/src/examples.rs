//! Runs the console examples of the documentation.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::{Finished, Sandbox};

/// The README and every page of the manual.
fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let manual = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    manual
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain([root.join("README.md")])
        .collect()
}

/// In the output that a page shows, this stands for any text.
const ANYTHING: char = '…';

/// Runs the commands that use `program` in the pages' `console` blocks, and compares what they
/// print, on both streams, with what is shown.
///
/// A command is a shell script that follows `$ `, and goes on to the next line after `\` or inside
/// double quotes. The commands of one page share a scratch folder.
pub fn check_examples(program: &str) {
    let (mut checked, mut mismatches) = (0, Vec::new());
    for page in pages() {
        let (text, page) = (fs::read_to_string(&page), page.display());
        let sandbox = Sandbox::new(program);
        let name = sandbox.name();
        for Example { command, shown } in examples(&text.unwrap()) {
            let script = command
                .replace(&format!("cargo run --release -p {name} --"), name)
                .replace(&format!("cargo run -p {name} --"), name);
            if !script.split('|').any(|stage| stage.split_whitespace().next() == Some(name)) {
                continue;
            }
            let printed = Finished::of(&mut sandbox.shell(&format!("exec 2>&1; {script}"))).stdout;
            if !fits(&tidy(&shown), &tidy(&printed)) {
                mismatches
                    .push(format!("{page} shows\n$ {command}{shown}but it prints\n{printed}"));
            }
            checked += 1;
        }
    }
    assert!(checked > 0, "no example uses {program}");
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

struct Example {
    command: String,
    shown: String,
}

fn examples(markdown: &str) -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    for block in markdown.split("```console\n").skip(1) {
        assert!(block.starts_with("$ "), "a console block starts with a command: {block}");
        for line in block.split_inclusive('\n').take_while(|line| !line.starts_with("```")) {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (None, Some(last)) if goes_on(&last.command) => last.command.push_str(line),
                (None, Some(last)) => last.shown.push_str(line),
                (command, _) => examples
                    .extend(command.map(|it| Example { command: it.into(), shown: String::new() })),
            }
        }
    }
    examples
}

fn goes_on(command: &str) -> bool {
    command.ends_with("\\\n") || command.matches('"').count() % 2 == 1
}

/// Editors strip the spaces that end a line.
fn tidy(text: &str) -> String {
    Vec::from_iter(text.trim_end().lines().map(str::trim_end)).join("\n")
}

fn fits(shown: &str, printed: &str) -> bool {
    let Some((start, more)) = shown.split_once(ANYTHING) else { return shown == printed };
    printed.strip_prefix(start).is_some_and(|rest| {
        (0..=rest.len()).filter_map(|skipped| rest.get(skipped..)).any(|rest| fits(more, rest))
    })
}
