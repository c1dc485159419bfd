//! What a package's sources say: its licence, its build script and its use of `unsafe`.

use std::{io::Read, path::Path};

use cypherflow::{AnyTask, File, Files, Output, Spec, TaskError};
use flate2::read::GzDecoder;
use proc_macro2::{TokenStream, TokenTree};
use serde::{Deserialize, Serialize};

use crate::sources::{Sources, field, manifest};

/// An archive that unpacks to more is taken to be damaged.
const MAX_UNPACKED: u64 = 512 << 20;

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Examined {
    /// Why nothing is known of it.
    pub unknown: Option<String>,
    pub licence: Option<String>,
    pub has_build_script: bool,
    pub unsafe_uses: usize,
    /// Files that end in `.rs`, but are not made of Rust's tokens.
    pub unread_files: usize,
}

pub fn task() -> AnyTask {
    let spec = Spec::new("Examine", "(p:Package)", "p.unsafeUses IS NOT NULL");
    spec.input("itself", "(p)").version("1").compute(|inputs| {
        Ok(Output::from_serde(&examine(inputs.files(), &inputs.get("p", "sources")?)?)?)
    })
}

fn examine(store: &Files, sources: &Sources) -> Result<Examined, TaskError> {
    let unknown = |why: String| Examined { unknown: Some(why), ..Examined::default() };
    let (mut found, mut cargo_toml, mut has_build_rs) = (Examined::default(), None, false);
    let mut visit = |path: &Path, bytes: &[u8]| {
        has_build_rs |= path == Path::new("build.rs");
        if path == Path::new("Cargo.toml") {
            cargo_toml = manifest(bytes);
        } else if path.extension().is_some_and(|it| it == "rs") {
            match count_unsafe(bytes) {
                Some(uses) => found.unsafe_uses += uses,
                None => found.unread_files += 1,
            }
        }
    };
    for (path, file) in &sources.files {
        visit(Path::new(path), &store.read(file)?);
    }
    if let Some(archive) = &sources.archive
        && let Err(error) = unpack(store, archive, &mut visit)?
    {
        return Ok(unknown(format!("its archive is damaged: {error}")));
    }
    let Some(cargo_toml) = cargo_toml else {
        return Ok(unknown("its sources are not available".into()));
    };
    let package = |key| field(&cargo_toml, &["package", key]);
    found.has_build_script =
        package("build").map_or(has_build_rs, |it| it.as_bool() != Some(false));
    found.licence = match package("license") {
        Some(toml::Value::String(licence)) => Some(licence.clone()),
        Some(_) => sources.workspace_licence.clone(),
        None => package("license-file").map(|_| "in a licence file".into()),
    };
    Ok(found)
}

/// The outer error is the store's, which must not be cached. The inner one follows from the content.
fn unpack(
    store: &Files,
    archive: &File,
    mut visit: impl FnMut(&Path, &[u8]),
) -> Result<std::io::Result<()>, TaskError> {
    let packed = store.read(archive)?;
    let mut archive = tar::Archive::new(GzDecoder::new(&packed[..]).take(MAX_UNPACKED));
    Ok(archive.entries().and_then(|mut entries| {
        entries.try_for_each(|entry| {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            entry.read_to_end(&mut bytes)?;
            visit(&entry.path()?.iter().skip(1).collect::<std::path::PathBuf>(), &bytes);
            Ok(())
        })
    }))
}

/// Counts the keyword, and so nothing in a comment or a string.
fn count_unsafe(source: &[u8]) -> Option<usize> {
    let source = String::from_utf8_lossy(source);
    if !source.contains("unsafe") {
        return Some(0);
    }
    let (mut streams, mut uses) = (vec![source.parse::<TokenStream>().ok()?], 0);
    while let Some(stream) = streams.pop() {
        for token in stream {
            match token {
                TokenTree::Group(group) => streams.push(group.stream()),
                TokenTree::Ident(word) if word == "unsafe" => uses += 1,
                _ => {}
            }
        }
    }
    Some(uses)
}
