//! The main page's files, embedded in the binary.

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(($name, include_str!(concat!("../../web/", $name))),)*]
    };
}

/// Each file of `web/`, by its path there.
pub(super) const ASSETS: &[(&str, &str)] = embed![
    "api.js",
    "buckets/entry.js",
    "buckets/references.js",
    "buckets/store.js",
    "dom.js",
    "header.js",
    "icon.svg",
    "icons.js",
    "index.html",
    "links.js",
    "main.js",
    "parts/card.js",
    "parts/details.js",
    "parts/edges.js",
    "parts/editor.js",
    "parts/graph.css",
    "parts/graph.js",
    "parts/messages.js",
    "parts/rows-graph.js",
    "parts/rows.js",
    "parts/table.js",
    "parts/viewport.js",
    "run/frame.js",
    "run/groups.js",
    "run/large.js",
    "run/lifecycle.js",
    "run/nodes.js",
    "run/outcome.js",
    "run/picture.js",
    "run/player.js",
    "run/slow-motion.js",
    "run/submission.js",
    "run/task-table.js",
    "run/whole.js",
    "run/why.js",
    "style.css",
    "text.js",
    "values.js",
    "views/buckets.js",
    "views/cluster.js",
    "views/history.js",
    "views/index.js",
    "views/neighbourhood.js",
    "views/provenance.js",
    "views/query.js",
    "views/run.js",
    "views/tasks.js",
    "views/views.css",
    "waiting.js",
    "watch.js",
];

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, path::Path};

    #[test]
    fn every_file_is_embedded() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
        let (mut waiting, mut files) = (vec![root.clone()], BTreeSet::new());
        while let Some(path) = waiting.pop() {
            match fs::read_dir(&path) {
                Ok(entries) => waiting.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) if path.extension().is_some() => drop(files.insert(path)),
                Err(_) => {}
            }
        }
        assert_eq!(files, super::ASSETS.iter().map(|(name, _)| root.join(name)).collect());
    }
}
