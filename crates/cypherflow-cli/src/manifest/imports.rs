//! Which other source files a script may load.
//!
//! This reads words and not syntax, so that one rule serves every language. It errs towards too many:
//! a file too many costs a rerun, and one too few a stale result.

use std::path::{Path, PathBuf};

const EXTENSIONS: [&str; 18] = [
    "py", "sh", "bash", "zsh", "js", "mjs", "cjs", "ts", "mts", "rb", "pl", "pm", "R", "jl", "lua",
    "php", "awk", "jq",
];

/// On a line with one of these, any word may be a module's name.
const LOADERS: [&str; 6] = ["import", "require", "include", "sys.path", "use ", " -m "];

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|found| EXTENSIONS.iter().any(|known| found == *known))
}

/// The paths that `script` may mean, from a folder in which it looks. Most will not exist. A folder
/// among them stands for the source files in it.
pub(super) fn mentioned(script: &str) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for line in script.lines() {
        let loads = LOADERS.iter().any(|loader| line.contains(loader));
        let words = line.split(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
        for word in words.map(|word| word.trim_end_matches(['.', '/'])) {
            if !word.contains(char::is_alphanumeric) {
                continue;
            }
            if is_source(word.as_ref()) {
                // What comes before a slash may be a variable, as in "$HERE/lib.sh".
                let rest = word.split_once('/').map(|(_, rest)| rest);
                paths.extend([word].into_iter().chain(rest).map(PathBuf::from));
            }
            if loads || word.starts_with("./") || word.starts_with("../") {
                paths.extend(modules(word));
            }
        }
    }
    paths.sort();
    paths.dedup();
    paths
}

/// `./lib/text` is a path, and `package.module` stands for all of the package.
fn modules(word: &str) -> impl Iterator<Item = PathBuf> {
    let name = match word.contains('/') {
        true => word.trim_start_matches('/'),
        false => word.split('.').find(|part| !part.is_empty()).unwrap_or(word),
    };
    let files = EXTENSIONS.iter().map(move |extension| format!("{name}.{extension}").into());
    files.chain([name.into()])
}
