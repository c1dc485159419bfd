use std::{
    ffi::OsStr,
    fmt::Debug,
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::{Command, ExitStatus},
};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use tempfile::TempDir;

/// A service, and a scratch folder in which each call starts it anew.
#[derive(Debug)]
pub struct Sandbox {
    program: PathBuf,
    scratch: TempDir,
}

/// A process that has ended by itself.
#[derive(Debug)]
pub struct Finished {
    /// Its exit status.
    pub status: i32,
    /// What it wrote to standard output.
    pub stdout: String,
    /// What it wrote to standard error.
    pub stderr: String,
}

/// What `run --format json` prints. The fields are its keys.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[expect(missing_docs)]
pub struct Answer {
    pub id: String,
    pub status: String,
    pub columns: Vec<String>,
    pub rows: Value,
    pub counts: Counts,
    pub errors: Vec<String>,
    pub notice: Option<String>,
}

/// How many tasks ended in each state.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase")]
#[expect(missing_docs)]
pub struct Counts {
    pub computed: u64,
    pub cached: u64,
    pub aborted: u64,
    pub not_eligible: u64,
}

impl Sandbox {
    /// A sandbox for the binary at this path.
    pub fn new(program: &str) -> Self {
        Self { program: program.into(), scratch: tempfile::tempdir().unwrap() }
    }

    /// The service's name.
    pub fn name(&self) -> &str {
        self.program.file_stem().unwrap().to_str().unwrap()
    }

    /// The service's default data folder.
    pub fn data_folder(&self) -> PathBuf {
        self.scratch().join(".cypherflow").join(self.name())
    }

    /// The folder in which commands run.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The service with these arguments.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.start(&self.program);
        command.args(arguments);
        command
    }

    /// Whoever runs the tests may have variables that name a server of their own.
    fn start(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let variables = std::env::vars_os().map(|(name, _)| name);
        for variable in variables.filter(|it| it.as_encoded_bytes().starts_with(b"CYPHERFLOW_")) {
            command.env_remove(variable);
        }
        command.current_dir(self.scratch()).env("no_proxy", "*");
        command
    }

    /// A shell script, in which the service goes by its name.
    pub fn shell(&self, script: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap();
        let own = self.program.parent().map(PathBuf::from);
        let path = std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited)));
        let mut command = self.start("sh");
        command.args(["-c", script]).env("PATH", path.unwrap());
        command
    }

    /// Runs the service to its end.
    pub fn call(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments))
    }

    /// Runs the service to its end, with `input` on its standard input.
    pub fn call_with_input(&self, arguments: &[&str], input: &str) -> Finished {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).unwrap();
        Finished::of(self.command(arguments).stdin(file))
    }

    /// The command `run`, with these arguments.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Answer {
        self.call(&[&["run", "--format", "json"], arguments].concat()).answer()
    }

    /// The rows that the command `query` finds, with these arguments.
    #[track_caller]
    pub fn query(&self, arguments: &[&str]) -> Value {
        self.call(&[&["query", "--format", "json"], arguments].concat()).rows()
    }
}

impl Finished {
    /// Runs `command` to its end, which must not be a signal or a panic.
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self::checked(command, output.status, stdout, stderr)
    }

    pub(crate) fn checked(
        what: &dyn Debug,
        exit: ExitStatus,
        stdout: String,
        stderr: String,
    ) -> Self {
        assert!(!stderr.contains("panicked at"), "{what:?}: {stderr}");
        let status = exit.code().unwrap_or_else(|| panic!("{what:?}: {exit}: {stderr}"));
        Self { status, stdout, stderr }
    }

    /// Its output, as JSON.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The submission that it printed, whose status its own must agree with.
    #[track_caller]
    pub fn answer(&self) -> Answer {
        let answer: Answer = self.json();
        assert_eq!(self.status, i32::from(answer.status != "Succeeded"), "{self:?}");
        answer
    }

    /// The rows that it printed.
    #[track_caller]
    pub fn rows(&self) -> Value {
        assert_eq!(self.status, 0, "{self:?}");
        self.json::<Value>()["rows"].take()
    }

    /// Checks that it ended with `status` and no answer, and that its complaint includes `text`.
    #[track_caller]
    pub fn assert_refused(&self, status: i32, text: &str) {
        let is_refused = self.status == status && self.stdout.is_empty();
        assert!(
            is_refused && self.stderr.contains(text),
            "expected {status} and {text:?}: {self:?}"
        );
    }
}

impl Answer {
    /// How many tasks were Computed, and how many Cached.
    pub fn ran(&self) -> (u64, u64) {
        (self.counts.computed, self.counts.cached)
    }

    /// Checks that it failed with one error, which includes each of `texts`.
    #[track_caller]
    pub fn assert_failed(&self, texts: &[&str]) {
        let has_all = |error: &String| texts.iter().all(|text| error.contains(text));
        let is_named = matches!(&*self.errors, [error] if has_all(error));
        assert!(self.status == "Failed" && is_named, "expected {texts:?}: {self:?}");
    }
}
