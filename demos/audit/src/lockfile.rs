//! Reads a `Cargo.lock` of any format version.

use std::{collections::HashMap, fmt};

use cypherflow::{AnyTask, File, Output, Spec, TaskError};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Lockfile {
    pub packages: Vec<Locked>,
    /// Why it has no packages. That is a finding, so that the other projects are still audited.
    pub problem: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Locked {
    pub name: String,
    pub version: String,
    /// `None` for a path package.
    pub source: Option<String>,
    /// Places in the lockfile's list.
    pub dependencies: Vec<usize>,
}

impl fmt::Display for Locked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

pub fn task() -> AnyTask {
    let spec = Spec::new("ReadLockfile", "(l:Lockfile)", "l.packages IS NOT NULL");
    spec.input("itself", "(l)").version("1").compute(|inputs| {
        let bytes = inputs.files().read(&inputs.get::<File>("l", "file")?)?;
        Ok(Output::from_serde(&match parse(&bytes) {
            Ok(packages) => Lockfile { packages, problem: None },
            Err(error) => Lockfile { packages: Vec::new(), problem: Some(error.to_string()) },
        })?)
    })
}

fn parse(bytes: &[u8]) -> Result<Vec<Locked>, TaskError> {
    let lockfile: cargo_lock::Lockfile = str::from_utf8(bytes)?.parse()?;
    let all = Vec::from_iter(lockfile.packages.iter().chain(&lockfile.root));
    if all.is_empty() {
        return Err("it lists no packages".into());
    }
    let mut places = HashMap::<_, Vec<_>>::new();
    for (at, package) in all.iter().enumerate() {
        places.entry((&package.name, &package.version)).or_default().push(at);
    }
    // A dependency on a git package leaves out the commit that the package's own source has.
    let origin = |source: &Option<cargo_lock::SourceId>| {
        source.as_ref().map(|source| source.to_string().split('#').next().map(str::to_owned))
    };
    let place = |wanted: &cargo_lock::Dependency| {
        let found =
            match places.get(&(&wanted.name, &wanted.version)).map_or(&[][..], Vec::as_slice) {
                [only] => Some(only),
                several => {
                    several.iter().find(|&&at| origin(&all[at].source) == origin(&wanted.source))
                }
            };
        found.copied().ok_or_else(|| format!("it does not list the dependency {wanted}"))
    };
    let locked = |package: &&cargo_lock::Package| {
        Ok(Locked {
            name: package.name.to_string(),
            version: package.version.to_string(),
            source: package.source.as_ref().map(ToString::to_string),
            dependencies: package.dependencies.iter().map(place).collect::<Result<_, _>>()?,
        })
    };
    all.iter().map(locked).collect()
}
