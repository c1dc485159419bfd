//! The audit's command line: `audit [FOLDER] [--advisories FILE]`, and the usual commands.

use std::{env, ffi::OsString, process::ExitCode};

use cypherflow_cli::Service;

fn main() -> ExitCode {
    let service = Service::new("audit", audit::engine(audit::cargo_home()))
        .about("Audits Rust projects: audit [FOLDER] [--advisories FILE]")
        .example(".")
        .example(r#"{"folder": ".", "advisories": "demos/audit/example-advisories.toml"}"#);
    let words = Vec::from_iter(env::args_os());
    let is_usual = |word: &OsString| {
        word.to_str()
            .is_some_and(|it| matches!(it, "-h" | "--help" | "help") || service.has_command(it))
    };
    let words = if words.iter().skip(1).any(is_usual) { words } else { as_run(words) };
    service.main_with(words)
}

/// Spells the short form as `run`, which also works through a server. Other flags are passed on.
fn as_run(words: Vec<OsString>) -> Vec<OsString> {
    let mut words = words.iter().map(|word| word.to_string_lossy().into_owned()).skip(1).peekable();
    let folder = words.next_if(|word| !word.starts_with('-')).unwrap_or_else(repository);
    let (mut run, mut advisories) = (vec!["audit".into(), "run".into()], None);
    while let Some(word) = words.next() {
        if let Some(file) = word.strip_prefix("--advisories=") {
            advisories = Some(file.to_owned());
        } else if word == "--advisories" && words.peek().is_some() {
            advisories = words.next();
        } else {
            run.push(word.into());
        }
    }
    run.push(serde_json::json!({"folder": folder, "advisories": advisories}).to_string().into());
    run
}

/// The nearest folder with a `Cargo.lock`, from the working folder upwards.
fn repository() -> String {
    let here = env::current_dir().unwrap_or_default();
    match here.ancestors().position(|folder| folder.join("Cargo.lock").is_file()) {
        None | Some(0) => ".".into(),
        Some(levels) => "../".repeat(levels),
    }
}
