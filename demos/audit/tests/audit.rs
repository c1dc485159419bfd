//! Audits folders that each test writes.

use std::{fs, path::Path, process::Command};

use cypherflow::{Engine, GraphName, Query, TaskState};
use flate2::{Compression, write::GzEncoder};
use serde_json::json;

const SOURCE: &str = "registry+https://registry.example/index";

struct Scene {
    folder: tempfile::TempDir,
    engine: Engine,
}

impl Scene {
    /// `one` reaches `old` 1 through a cycle, and `two` uses `old` 2.
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let engine = audit::engine(folder.path().join("cargo")).build().unwrap();
        let scene = Self { folder, engine };
        scene.lock(
            "one",
            &[
                ("one", 0, "'a', 'old 2.0.0'"),
                ("a", 1, "'b'"),
                ("b", 1, "'a', 'old 1.0.0'"),
                ("old", 1, ""),
                ("old", 2, ""),
            ],
        );
        scene.lock("two", &[("two", 0, "'old'"), ("old", 2, "")]);
        scene.write("advisories.toml", "");
        scene
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Version 0 stands for a path package.
    fn lock(&self, project: &str, packages: &[(&str, u32, &str)]) {
        let mut text = "version = 4\n".to_owned();
        for (name, major, needs) in packages {
            text += &format!(
                "[[package]]\nname = '{name}'\nversion = '{major}.0.0'\ndependencies = [{needs}]\n"
            );
            if *major > 0 {
                text += &format!("source = '{SOURCE}'\n");
            }
        }
        self.write(&format!("projects/{project}/Cargo.lock"), text);
    }

    fn advise(&self) {
        let text =
            "[[advisory]]\nid = 'TEST-1'\npackage = 'old'\nversions = ['<2']\nsummary = 'made up'";
        self.write("advisories.toml", text);
    }

    /// The rows, and the names of the tasks that ran.
    async fn audit(&self) -> (String, String) {
        let root = self.folder.path();
        let ask =
            json!({"folder": root.join("projects"), "advisories": root.join("advisories.toml")});
        let outcome = self.engine.run(ask.to_string()).await.unwrap();
        let computed = outcome.tasks().into_iter().filter(|it| it.state == TaskState::Computed);
        let mut ran = Vec::from_iter(computed.map(|it| it.name.to_string()));
        ran.sort();
        (self.show(outcome.success().unwrap()), ran.join(" "))
    }

    fn exposed(&self) -> String {
        self.show(
            &self
                .engine
                .query_blocking(Query::new(audit::EXPOSED).on(GraphName::Submissions))
                .unwrap(),
        )
    }

    fn show(&self, rows: &cypherflow::Rows) -> String {
        let rows = rows
            .values()
            .iter()
            .map(|row| Vec::from_iter(row.iter().map(ToString::to_string)).join(" "));
        Vec::from_iter(rows).join("\n").replace(self.folder.path().to_str().unwrap(), "")
    }
}

#[tokio::test]
async fn an_advisory_recomputes_only_what_it_affects() {
    let scene = Scene::new();
    assert_eq!(scene.audit().await.1.matches("Examine").count(), 6);
    assert_eq!(scene.audit().await.1, "Survey");
    scene.advise();
    assert_eq!(scene.audit().await.1, "Judge Report RollUp RollUp RollUp Survey Trace");
    let path = "['one 0.0.0', 'a 1.0.0', 'b 1.0.0', 'old 1.0.0']";
    assert_eq!(scene.exposed(), format!("'/projects/one/Cargo.lock' 'TEST-1: made up' {path}"));

    scene.write("advisories.toml", "");
    assert_eq!((scene.audit().await.1, scene.exposed()), ("Survey".into(), String::new()));
    scene.advise();
    scene.lock("one", &[("one", 0, "")]);
    scene.audit().await;
    assert_eq!(scene.exposed(), "");
}

#[tokio::test]
async fn sources_are_picked_up_when_they_appear_or_change() {
    let scene = Scene::new();
    assert!(scene.audit().await.0.contains("'unknown' 'a 1.0.0'"));
    scene.write("cargo/registry/src/r/a-1.0.0/Cargo.toml", "[package]\nlicense = 'MIT'");
    scene.write(
        "cargo/registry/src/r/a-1.0.0/src/lib.rs",
        "// unsafe\nunsafe fn f() { \"unsafe\"; }",
    );
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for path in ["b-1.0.0/Cargo.toml", "b-1.0.0/build.rs"] {
        let mut header = tar::Header::new_gnu();
        header.set_size(0);
        archive.append_data(&mut header, path, std::io::empty()).unwrap();
    }
    scene.write(
        "cargo/registry/cache/r/b-1.0.0.crate",
        archive.into_inner().unwrap().finish().unwrap(),
    );
    scene.write("projects/two/Cargo.toml", "[package]\nname = 'two'");
    let (rows, ran) = scene.audit().await;
    assert_eq!(ran.matches("Examine").count(), 3);
    for found in ["'unsafe' 'a 1.0.0' 'uses: 1'", "'build script' 'b 1.0.0'", "'licence' 'b 1.0.0'"]
    {
        assert!(rows.contains(found), "{rows}");
    }
    assert!(!rows.contains("'unknown' 'a 1.0.0'") && !rows.contains("'unsafe' 'two"), "{rows}");
    scene.write("projects/two/src/lib.rs", "unsafe fn f() {}");
    assert!(scene.audit().await.0.contains("'unsafe' 'two 0.0.0'"));
}

#[tokio::test]
async fn a_bad_lockfile_is_a_finding_and_an_old_one_is_read() {
    let scene = Scene::new();
    scene.advise();
    scene.write("projects/one/Cargo.lock", "<<<<<<< HEAD");
    let first_format = format!(
        "\u{feff}[root]\r\nname = 'two'\r\nversion = '0.0.0'\r\ndependencies = ['old 1.0.0 ({SOURCE})']\r\n\
         [[package]]\r\nname = 'old'\r\nversion = '1.0.0'\r\nsource = '{SOURCE}'\r\n"
    );
    scene.write("projects/two/Cargo.lock", first_format);
    let rows = scene.audit().await.0;
    assert!(rows.contains("one/Cargo.lock' 'bad lockfile'"), "{rows}");
    assert!(scene.exposed().ends_with("['two 0.0.0', 'old 1.0.0']"), "{rows}");
}

#[tokio::test]
async fn a_confined_engine_reads_nothing_outside_its_folder() {
    let scene = Scene::new();
    scene.write("cargo/registry/src/r/a-1.0.0/Cargo.toml", "[package]");
    scene.engine.files().confine(Some(&scene.folder.path().join("projects")), &[]).unwrap();
    let outcome = scene.engine.run(".").await.unwrap();
    assert!(scene.show(outcome.success().unwrap()).contains("'unknown' 'a 1.0.0'"));
    let refused = scene.engine.run("../cargo").await.unwrap();
    assert!(refused.errors().join("").contains("outside"), "{refused:?}");
}

#[test]
fn with_no_folder_it_audits_the_project_that_it_is_in() {
    let scene = Scene::new();
    scene.write("projects/one/src/lib.rs", "");
    let mut command = Command::new(env!("CARGO_BIN_EXE_audit"));
    command.args(["--memory", "--format", "csv", "--advisories"]);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("example-advisories.toml"));
    let ran = command.current_dir(scene.folder.path().join("projects/one/src")).output().unwrap();
    let out = String::from_utf8_lossy(&ran.stdout);
    assert!(
        out.contains("../Cargo.lock,unknown,one 0.0.0") && !out.contains("two 0.0.0"),
        "{ran:?}"
    );
}

#[cfg(unix)]
#[test]
fn the_example_in_the_docs_names_an_exposed_project() {
    let page = include_str!("../../../docs/demos.md");
    let script = page.rsplit("```sh\n").next().unwrap().split("```").next().unwrap();
    let scene = Scene::new();
    scene.lock("one", &[("one", 0, "'syn'"), ("syn", 1, "")]);
    scene.write("demos/audit/example-advisories.toml", include_str!("../example-advisories.toml"));
    scene.write("demos/audit/exposed.cypher", audit::EXPOSED);
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("audit() {{ \"$0\" \"$@\" --format csv; }}\n{script}")]);
    command.arg(env!("CARGO_BIN_EXE_audit")).current_dir(scene.folder.path());
    let ran = command.output().unwrap();
    let last = String::from_utf8_lossy(&ran.stdout).lines().last().map(str::to_owned);
    assert!(
        last.is_some_and(|it| it.starts_with("./projects/one/Cargo.lock,EXAMPLE-1")),
        "{ran:?}"
    );
}
