//! Lays the audit out as a graph. Only this task looks at what cargo has downloaded, so only it is
//! volatile: the others are keyed by the content that it finds.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use cypherflow::{AnyTask, File, Input, NodeKey, Output, Spec, Subgraph, TaskError, Value};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};

use crate::{
    advisories::{self, Advisory},
    lockfile::{Locked, Lockfile},
    sources::{Downloads, Local, Sources, path_of},
};

const NOTHING: [(&str, Value); 0] = [];

pub fn task(cargo_home: PathBuf) -> AnyTask {
    Spec::new("Survey", "(a:Audit)", "a.findings IS NOT NULL")
        .input("lockfiles", Input::many("(l:Lockfile)-[r:AUDITED_IN]->(a)"))
        .version("1")
        .volatile()
        .compute(move |inputs| {
            let (store, sources) = (inputs.files(), inputs.get::<Vec<File>>("a", "sources")?);
            let advisories = inputs.get::<Option<File>>("a", "advisories")?;
            let mut layout = Layout {
                graph: Subgraph::new(),
                advisories: advisories.map_or(Ok(Vec::new()), |it| advisories::read(store, &it))?,
                downloads: Downloads::new(store, &cargo_home),
                local: Local::new(store, &sources)?,
                verdicts: HashMap::new(),
            };
            let mut projects = Vec::new();
            for lockfile in inputs.matches("lockfiles")? {
                let file: File = lockfile.get("l", "file")?;
                projects.push(layout.project(path_of(&file), &lockfile.read("l")?)?);
            }
            if projects.is_empty() {
                return Err("the folder has no Cargo.lock".into());
            }
            let report = layout.graph.node("Report", NOTHING);
            projects.into_iter().for_each(|it| layout.graph.relate(it, "ROLLS_UP_TO", report));
            layout.graph.column("findings", report, "findings");
            Ok(Output::expand(layout.graph)?)
        })
}

struct Layout<'a> {
    graph: Subgraph,
    advisories: Vec<Advisory>,
    downloads: Downloads<'a>,
    local: Local<'a>,
    /// Of the packages that have a source, which all projects share.
    verdicts: HashMap<(String, String), NodeKey>,
}

impl Layout<'_> {
    fn project(&mut self, path: &Path, lockfile: &Lockfile) -> Result<NodeKey, TaskError> {
        let packages = &lockfile.packages;
        let properties = [
            ("lockfile", Value::from(&*path.to_string_lossy())),
            ("packages", Value::from_serde(packages)?),
            ("problem", lockfile.problem.clone().into()),
        ];
        let project = self.graph.node("Project", properties);

        let mut edges = DiGraph::<(), ()>::new();
        let nodes = Vec::from_iter(packages.iter().map(|_| edges.add_node(())));
        for (package, &from) in packages.iter().zip(&nodes) {
            edges.extend_with_edges(package.dependencies.iter().map(|&to| (from, nodes[to])));
        }
        // Tasks may not form a cycle, so each cycle becomes one group. Dependencies come first.
        let (mut groups, mut group_of) = (Vec::new(), vec![None; packages.len()]);
        let mut roots = BTreeSet::new();
        for members in kosaraju_scc(&edges) {
            let group = self.graph.node("Group", NOTHING);
            let mut below = BTreeSet::new();
            for package in members.iter().map(|member| &packages[member.index()]) {
                let verdict = self.verdict(package, path)?;
                self.graph.relate(verdict, "ROLLS_UP_TO", group);
                below.extend(package.dependencies.iter().filter_map(|&at| group_of[at]));
            }
            for at in below {
                self.graph.relate(groups[at], "ROLLS_UP_TO", group);
                roots.remove(&at);
            }
            members.iter().for_each(|member| group_of[member.index()] = Some(groups.len()));
            roots.insert(groups.len());
            groups.push(group);
        }
        roots
            .into_iter()
            .for_each(|at: usize| self.graph.relate(groups[at], "ROLLS_UP_TO", project));
        Ok(project)
    }

    fn verdict(&mut self, package: &Locked, lockfile: &Path) -> Result<NodeKey, TaskError> {
        let Some(source) = &package.source else {
            return self
                .add_verdict(package, &self.local.find(package, lockfile).unwrap_or_default());
        };
        let key = (package.to_string(), source.clone());
        if let Some(&known) = self.verdicts.get(&key) {
            return Ok(known);
        }
        let verdict = self.add_verdict(package, &self.downloads.find(package))?;
        self.verdicts.insert(key, verdict);
        Ok(verdict)
    }

    fn add_verdict(&mut self, package: &Locked, sources: &Sources) -> Result<NodeKey, TaskError> {
        let properties = [
            ("id", package.to_string().into()),
            ("source", package.source.clone().into()),
            ("sources", Value::from_serde(sources)?),
        ];
        let (examined, verdict) =
            (self.graph.node("Package", properties), self.graph.node("Verdict", NOTHING));
        self.graph.relate(examined, "JUDGED_AS", verdict);
        let version = package.version.parse()?;
        for it in
            self.advisories.iter().filter(|it| it.package == package.name && it.affects(&version))
        {
            let advisory = self.graph.node("Advisory", [("id", &it.id), ("summary", &it.summary)]);
            self.graph.relate(advisory, "AFFECTS", verdict);
        }
        Ok(verdict)
    }
}
