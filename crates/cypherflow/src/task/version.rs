//! Versions that are hashes: of named parts, or of the program for a task that pins none.

use std::{collections::BTreeMap, fs::File, io, sync::LazyLock};

use cypherflow_graph::{Map, Value, encoding::Encoder};
use cypherflow_store::Definition;

use super::Spec;

impl Spec {
    /// Pins the version to a hash of named parts, in any order. They are kept with the task's
    /// results, so that an explanation can name the part that changed: give a digest in place of
    /// anything long or secret. A name that is repeated has all its values, in order.
    ///
    /// ```
    /// let spec = cypherflow::Spec::new("Ask", "(a:Answer)", "a.text IS NOT NULL");
    /// let with = |model: &str| spec.clone().version_of([("model".into(), model.into())]).version;
    /// assert_ne!(with("small"), with("large"));
    /// ```
    #[must_use]
    pub fn version_of(mut self, parts: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut named = BTreeMap::<_, Vec<_>>::new();
        parts.into_iter().for_each(|(name, value)| named.entry(name).or_default().push(value));
        let mut bytes = Vec::new();
        for (name, values) in &named {
            bytes.put_text(name);
            bytes.put_value(&values.iter().collect());
        }
        self.version = Some(blake3::hash(&bytes).to_hex()[..16].into());
        self.version_parts = named.into_iter().map(|(name, all)| (name, all.join("\n"))).collect();
        self
    }

    pub(crate) fn definition(&self) -> Definition {
        let spec = Map::from([
            ("output".into(), (&self.output).into()),
            ("computed_when".into(), (&self.computed_when).into()),
            ("inputs".into(), self.inputs_value()),
        ]);
        let parts = self.version_parts.iter().map(|(name, it)| (name.into(), Value::from(it)));
        Definition {
            config: self.config.clone(),
            spec: spec.into(),
            version_parts: Map::from_iter(parts).into(),
        }
    }
}

/// A hash of the running program. If that cannot be read, a value that no other process has, since
/// computing again is safe and reusing is not.
pub(super) fn of_this_program() -> &'static str {
    static VERSION: LazyLock<String> = LazyLock::new(|| match hash_program() {
        Ok(hash) => format!("build-{}", &hash.to_hex()[..16]),
        Err(error) => {
            tracing::warn!(%error, "cannot read this program; unpinned tasks will start afresh");
            format!("process-{:016x}", crate::random())
        }
    });
    &VERSION
}

fn hash_program() -> io::Result<blake3::Hash> {
    // On Linux this is the code that is running, even if a new build has replaced the file.
    let program = File::open("/proc/self/exe").or_else(|_| File::open(std::env::current_exe()?))?;
    Ok(blake3::Hasher::new().update_reader(program)?.finalize())
}
