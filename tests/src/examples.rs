//! Runs the console examples of the documentation.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Finished, Sandbox, Served};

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
/// quotes. The commands of one page share a scratch folder.
///
/// A `serve` that is not shown to fail goes on in the background, until the page's next one. Free
/// ports stand in for 4000, 7687 and 6380, in commands and in what they print. A page that uses a
/// server without showing its start means the calculator's.
///
/// A `toml` or `python` block that starts with a comment such as `# add.py` is added to that file.
pub fn check_examples(program: &str) {
    check(program, None);
}

/// [`check_examples`] for the pages that it leaves out: those on which `curl` calls this program.
pub fn check_examples_with_curl(program: &str) {
    check(program, Some("curl"));
}

/// [`check_examples`] for the other pages that it leaves out: those with Python on them.
pub fn check_examples_with_python(program: &str) {
    check(program, Some("python3"));
}

fn check(program: &str, tool: Option<&str>) {
    if let Some(tool) = tool {
        let found = Command::new(tool).arg("--version").output();
        assert!(found.is_ok_and(|it| it.status.success()), "these examples need {tool}");
    }
    let with_curl = tool == Some("curl");
    let (mut checked, mut mismatches) = (0, Vec::new());
    for page in pages() {
        let (text, page) = (fs::read_to_string(&page), page.display());
        let (examples, mut stage) = (examples(&text.unwrap()), Stage::new(program));
        let name = stage.sandbox.name().to_owned();
        let server = examples.iter().find_map(Example::server).unwrap_or("calculator");
        let has_curl = server == name && examples.iter().any(|it| it.uses("curl"));
        let has_python =
            examples.iter().flat_map(|it| &it.files).any(|file| file.0.ends_with(".py"));
        if tool != has_curl.then_some("curl").or(has_python.then_some("python3")) {
            continue;
        }
        let is_ours = |it: &&Example| it.uses(&name) || with_curl && it.uses("curl");
        for example in examples.iter().filter(is_ours) {
            let (Example { command, shown, .. }, printed) = (example, stage.run(example));
            if !fits(&tidy(shown), &tidy(&printed)) {
                mismatches
                    .push(format!("{page} shows\n$ {command}{shown}but it prints\n{printed}"));
            }
            checked += 1;
        }
    }
    assert!(checked > 0, "no example uses {program}");
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

/// Where the commands of one page run.
struct Stage {
    server: Option<Served>,
    sandbox: Sandbox,
}

const PORTS: [&str; 3] = [":4000", ":7687", ":6380"];

impl Stage {
    fn new(program: &str) -> Self {
        Self { server: None, sandbox: Sandbox::new(program) }
    }

    fn run(&mut self, example: &Example) -> String {
        for (name, text) in &example.files {
            let path = self.sandbox.scratch().join(name);
            fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
        }
        let printed = if example.server().is_some() {
            self.serve(&example.command)
        } else {
            if self.server.is_none() && PORTS.iter().any(|port| example.command.contains(port)) {
                self.server = Some(self.sandbox.serve(&[]));
            }
            let real = |script: String, (shown, real)| script.replace(shown, real);
            let script = self.ports().fold(example.command.clone(), real);
            Finished::of(&mut self.sandbox.shell(&format!("exec 2>&1; {script}"))).stdout
        };
        self.ports().fold(printed, |printed, (shown, real)| printed.replace(real, shown))
    }

    fn serve(&mut self, script: &str) -> String {
        self.server = None;
        let script = script.trim_end().trim_end_matches('&');
        let mut command = self.sandbox.shell(&format!("exec env {script} \"$@\""));
        command.arg("sh");
        let Served { http, bolt, grpc, .. } = self.server.insert(Served::start(command));
        format!("HTTP  {http}\nBolt  {bolt}\ngRPC  {grpc}\n")
    }

    /// Each port that pages show, with the real one.
    fn ports(&self) -> impl Iterator<Item = (&str, &str)> {
        let urls = self.server.iter().flat_map(|server| [&server.http, &server.bolt, &server.grpc]);
        PORTS.into_iter().zip(urls.map(|url| &url[url.rfind(':').unwrap()..]))
    }
}

struct Example {
    command: String,
    shown: String,
    /// The name and text of each file that is shown between the last command and this one.
    files: Vec<(String, String)>,
}

impl Example {
    /// The words of each simple command, without the variables that are set for it.
    fn calls(&self) -> impl Iterator<Item = Vec<&str>> {
        let calls = self.command.split(['|', ';', '(']);
        calls.map(|call| call.split_whitespace().skip_while(|word| word.contains('=')).collect())
    }

    fn uses(&self, program: &str) -> bool {
        self.calls().any(|words| words.first() == Some(&program))
    }

    /// The program, if this starts a server.
    fn server(&self) -> Option<&str> {
        let words = self.calls().next()?;
        (words.get(1) == Some(&"serve") && !self.shown.starts_with("error")).then(|| words[0])
    }
}

/// `cargo run -p NAME --` as the program's name, so that a test need not build it again.
fn without_cargo(command: &str) -> String {
    let direct = |start| {
        let (before, rest) = command.split_once(start)?;
        let (name, after) = rest.split_once(" --")?;
        Some(format!("{before}{name}{}", without_cargo(after)))
    };
    direct("cargo run --release -p ").or_else(|| direct("cargo run -p ")).unwrap_or(command.into())
}

fn examples(markdown: &str) -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    let mut files = Vec::new();
    for block in markdown.split("\n```").skip(1).step_by(2) {
        let (language, block) = block.split_once('\n').unwrap_or_default();
        let block = format!("{block}\n");
        let heading = block.strip_prefix("# ").and_then(|rest| rest.split_once('\n'));
        if let ("toml" | "python", Some((name, text))) = (language, heading)
            && !name.contains(' ')
        {
            files.push((name.to_owned(), text.to_owned()));
        }
        if language != "console" {
            continue;
        }
        assert!(block.starts_with("$ "), "a console block starts with a command: {block}");
        for line in block.split_inclusive('\n') {
            match (line.strip_prefix("$ "), examples.last_mut()) {
                (None, Some(last)) if goes_on(&last.command) => last.command.push_str(line),
                (None, Some(last)) => last.shown.push_str(line),
                (command, _) => examples.extend(command.map(|it| Example {
                    command: it.into(),
                    shown: String::new(),
                    files: std::mem::take(&mut files),
                })),
            }
        }
    }
    examples.into_iter().map(|it| Example { command: without_cargo(&it.command), ..it }).collect()
}

fn goes_on(command: &str) -> bool {
    let (mut quote, mut characters) = (None, command.chars());
    while let Some(c) = characters.next() {
        match (c, quote) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('"' | '\'', None) => quote = Some(c),
            _ => drop(quote.take_if(|open| *open == c)),
        }
    }
    command.ends_with("\\\n") || quote.is_some()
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
