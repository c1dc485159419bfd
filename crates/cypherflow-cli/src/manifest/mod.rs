//! Task manifests: tasks and parsers that a TOML file declares.

#[cfg_attr(not(unix), path = "no_command.rs")]
mod command;
mod cypher;
mod imports;
mod schema;
mod survey;
mod task;
mod text;
mod watch;

use std::{fmt, path::Path, sync::Arc};

use command::{CommandParser, Pool};
use cypherflow::{AnyTask, EngineBuilder};
pub use text::ManifestError;
use text::Text;
use watch::Watch;

/// The manifest that is read if none is named.
pub(crate) const DEFAULT: &str = "cypherflow.toml";

/// The tasks and parsers of a manifest, checked and ready for an engine. No process starts before it
/// is needed.
///
/// ```no_run
/// use cypherflow::Engine;
/// use cypherflow_cli::Manifest;
///
/// let engine = Manifest::load("cypherflow.toml")?.add_to(Engine::builder()).build()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Manifest {
    tasks: Vec<AnyTask>,
    parsers: Vec<CommandParser>,
    pools: Vec<Arc<Pool>>,
    watches: Vec<Arc<Watch>>,
    digest: blake3::Hasher,
}

/// The processes of a manifest, for a program that exits without dropping its engine.
#[derive(Default)]
pub(crate) struct Processes(Vec<Arc<Pool>>);

impl Manifest {
    /// Reads and checks a manifest, and hashes the files that its commands name.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, ManifestError> {
        let (text, watch) = Text::read(path.as_ref())?;
        let declared = text.parse()?;
        let mut manifest = Self { watches: vec![watch.into()], ..Self::default() };
        for task in &declared.task {
            let (task, pool) = task::build(&text, task)?;
            manifest.tasks.push(task);
            manifest.pools.extend(pool);
        }
        for parser in &declared.parser {
            let (parser, pool) = command::parser(&text, parser)?;
            manifest.parsers.push(parser);
            manifest.pools.push(pool);
        }
        manifest.watches.extend(manifest.pools.iter().map(|pool| pool.watch()));
        let versions = manifest.pools.iter().map(|pool| pool.version());
        manifest.digest.update(
            serde_json::json!([text.text, Vec::from_iter(versions)]).to_string().as_bytes(),
        );
        Ok(manifest)
    }

    /// Registers its tasks and parsers. The engine refuses submissions while the manifest, or a file
    /// in a task's version, differs from what was loaded.
    pub fn add_to(self, engine: EngineBuilder) -> EngineBuilder {
        let Self { tasks, parsers, watches, .. } = self;
        let engine = parsers.into_iter().fold(engine.tasks(tasks), EngineBuilder::parser);
        engine.precondition(move || watches.iter().try_for_each(|watch| watch.check().map(drop)))
    }

    /// Equal for two manifests only if they have the same text, and their tasks the same versions.
    pub(crate) fn digest(&self) -> String {
        self.digest.finalize().to_string()
    }

    pub(crate) fn processes(&self) -> Processes {
        Processes(self.pools.clone())
    }
}

impl Processes {
    /// Lets the idle ones end by themselves.
    pub fn stop(self) {
        Pool::stop_all(self.0.iter().map(Arc::as_ref));
    }
}

impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Manifest").field("tasks", &self.tasks.len()).finish_non_exhaustive()
    }
}
