//! The advisories file, and the verdict on one package.

use cypherflow::{AnyTask, File, Files, Input, Spec, TaskError};
use semver::{Version, VersionReq};
use serde::Deserialize;

use crate::{
    examine::Examined,
    findings::{Finding, output},
    sources::path_of,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advisories {
    #[serde(default)]
    advisory: Vec<Advisory>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Advisory {
    pub id: String,
    pub package: String,
    versions: Vec<VersionReq>,
    pub summary: String,
}

impl Advisory {
    /// A range passes pre-releases over unless it names one, so their releases are tried too.
    pub fn affects(&self, version: &Version) -> bool {
        let release = Version::new(version.major, version.minor, version.patch);
        self.versions.iter().any(|range| range.matches(version) || range.matches(&release))
    }
}

pub fn read(store: &Files, file: &File) -> Result<Vec<Advisory>, TaskError> {
    let read = toml::from_slice::<Advisories>(&store.read(file)?);
    Ok(read.map_err(|error| format!("{}: {error}", path_of(file).display()))?.advisory)
}

pub fn judge() -> AnyTask {
    Spec::new("Judge", "(v:Verdict)", "v.findings IS NOT NULL")
        .input("package", "(p:Package)-[r:JUDGED_AS]->(v)")
        .input("advisories", Input::many("(a:Advisory)-[s:AFFECTS]->(v)"))
        .version("1")
        .compute(|inputs| {
            let it: Examined = inputs.read("p")?;
            let is_unlicensed = it.unknown.is_none() && it.licence.is_none();
            let unread = format!("{} files are not Rust", it.unread_files);
            let mut notes = vec![
                ("unknown", it.unknown),
                ("unknown", (it.unread_files > 0).then_some(unread)),
                ("licence", is_unlicensed.then(|| "none is declared".into())),
                ("build script", it.has_build_script.then(|| "runs code when built".into())),
                ("unsafe", (it.unsafe_uses > 0).then(|| format!("uses: {}", it.unsafe_uses))),
            ];
            for advisory in inputs.matches("advisories")? {
                let (id, summary): (&str, &str) =
                    (advisory.get("a", "id")?, advisory.get("a", "summary")?);
                notes.push(("advisory", Some(format!("{id}: {summary}"))));
            }
            let (package, source): (String, Option<String>) =
                (inputs.get("p", "id")?, inputs.get("p", "source")?);
            output(notes.into_iter().filter_map(|(kind, detail)| {
                let (package, source) = (package.clone(), source.clone());
                Some(Finding { kind: kind.into(), package, source, detail: detail? })
            }))
        })
}
