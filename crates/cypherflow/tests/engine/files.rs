//! Files as inputs and outputs, and what becomes of damage to the stored ones.

use std::{
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use cypherflow::{
    AnyTask, Cause, Engine, File, FileError, Map, Output, Prospect, Status, Subgraph, Submission,
    Value, WorkingFolder,
};
use tempfile::TempDir;

use crate::support::*;

const SHOUT: &str = "CREATE (:Doc {value: file('a.txt')})-[:IN]->(s:Shout)-[:IN]->(t:Text)
                     RETURN t.value AS text, s.value AS file";
const TEXT: &str = "CREATE (:Doc {value: file('a.txt')})-[:IN]->(t:Text) RETURN t.value";

/// A working folder, with a data folder in it.
pub struct Desk {
    folder: TempDir,
    pub runs: Runs,
}

impl Desk {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let desk = Self { folder: tempfile::tempdir().unwrap(), runs: Runs::default() };
        files.iter().for_each(|(name, content)| desk.write(name, content));
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn write(&self, name: &str, content: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn working_folder(&self, name: &str) -> WorkingFolder {
        WorkingFolder::At(self.path(name).to_str().unwrap().into())
    }

    pub fn ask(&self, cypher: &str) -> Submission {
        Submission::cypher(cypher).working_folder(self.working_folder(""))
    }

    /// `Text` gives a file's content, and `Shout` a file with that in capitals.
    pub fn open(&self, more: impl IntoIterator<Item = AnyTask>) -> Engine {
        let text = self.runs.task(unary("Text"), |inputs| {
            let content = inputs.files().read(&inputs.get("a", "value")?)?;
            Ok([("value", String::from_utf8(content)?)])
        });
        let shout = self.runs.task(unary("Shout"), |inputs| {
            let content = inputs.files().read(&inputs.get("a", "value")?)?;
            Ok([("value", inputs.files().write(content.to_ascii_uppercase())?)])
        });
        let builder = Engine::builder().tasks([text, shout]).tasks(more);
        builder.data_folder(self.path("data")).build().unwrap()
    }

    pub fn blob(&self, content: &str) -> PathBuf {
        self.path(&format!("data/blobs/{}", blake3::hash(content.as_bytes())))
    }

    fn drafts(&self) -> usize {
        fs::read_dir(self.path("data/blobs/drafts")).map_or(0, Iterator::count)
    }
}

fn set_modified(path: &Path, time: SystemTime) {
    fs::File::open(path).unwrap().set_modified(time).unwrap();
}

fn overwrite(path: &Path, content: &str) {
    let mut permissions = fs::metadata(path).unwrap().permissions();
    #[expect(clippy::permissions_set_readonly_false)]
    permissions.set_readonly(false);
    fs::set_permissions(path, permissions).unwrap();
    fs::write(path, content).unwrap();
}

/// Changes the first byte, keeping the size and the time stamp.
pub fn alter_stealthily(path: &Path) {
    // The clock that stamps files moves in ticks.
    std::thread::sleep(Duration::from_millis(30));
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    overwrite(path, &format!("#{}", &fs::read_to_string(path).unwrap()[1..]));
    set_modified(path, modified);
}

type Damage = fn(&Path);

const DAMAGE: [(Damage, &str); 4] = [
    (|path| fs::remove_file(path).unwrap(), "is missing"),
    (|path| overwrite(path, "HE"), "it has 2 bytes instead of 5"),
    (|path| overwrite(path, "JELLO"), "has been altered"),
    (alter_stealthily, "has been altered"),
];

#[tokio::test]
async fn content_alone_decides_a_rerun() {
    let desk = Desk::with(&[("a.txt", "hello")]);
    let (engine, path) = (desk.open([]), desk.path("a.txt"));
    assert_eq!((answer(&engine, desk.ask(TEXT)).await, desk.runs.take()), ("'hello'".into(), 1));
    set_modified(&path, SystemTime::now() + Duration::from_secs(100));
    assert_eq!((answer(&engine, desk.ask(TEXT)).await, desk.runs.take()), ("'hello'".into(), 0));
    alter_stealthily(&path);
    assert_eq!((answer(&engine, desk.ask(TEXT)).await, desk.runs.take()), ("'#ello'".into(), 1));
}

#[tokio::test]
async fn a_renamed_file_is_a_hit_if_only_its_content_is_passed() {
    let desk = Desk::with(&[("a.txt", "hello"), ("b.txt", "hello")]);
    let engine = desk.open([]);
    let whole = "MATCH (:Doc {value: file($path)})-[:IN]->(t:Text) RETURN t.value";
    let content = "WITH file($path) AS f CREATE (:Doc {value: f {.size, .blake3}})-[:IN]->(t:Text)
                   RETURN t.value";
    for (cypher, runs) in [(whole, 2), (content, 1)] {
        for path in ["a.txt", "b.txt"] {
            assert_eq!(answer(&engine, desk.ask(cypher).param("path", path)).await, "'hello'");
        }
        assert_eq!(desk.runs.take(), runs);
    }
}

#[tokio::test]
async fn a_task_reads_the_bytes_that_were_hashed() {
    let desk = Desk::with(&[("a.txt", "one two")]);
    let path = desk.path("a.txt");
    let count = desk.runs.task(unary("WordCount"), move |inputs| {
        fs::write(&path, "now there are five words")?;
        let text = std::io::read_to_string(inputs.files().open(&inputs.get("a", "value")?)?)?;
        Ok([("value", text.split(' ').count() as i64)])
    });
    let engine = desk.open([count]);
    let ask = "CREATE (:Doc {value: file('a.txt')})-[:IN]->(c:WordCount)
               RETURN c.value, file('a.txt').size";
    for runs in [1, 0] {
        assert_eq!((answer(&engine, desk.ask(ask)).await, desk.runs.take()), ("2, 7".into(), runs));
        desk.write("a.txt", "one two");
    }
}

#[tokio::test]
async fn a_damaged_output_is_reported_and_recomputed() {
    let desk = Desk::with(&[("a.txt", "hello")]);
    let first = answer(&desk.open([]), desk.ask(SHOUT)).await;
    assert_eq!(desk.runs.take(), 2);
    for (damage, cause) in DAMAGE {
        damage(&desk.blob("HELLO"));
        let engine = desk.open([]);
        let forecast = engine.dry_run(desk.ask(SHOUT)).await.unwrap();
        let prospects = Vec::from_iter(forecast.tasks.iter().map(|task| task.0));
        assert_eq!(prospects, [Prospect::WouldRun, Prospect::Depends]);
        assert_mentions(&forecast.notice.unwrap(), &["Shout would run again", cause]);
        assert_eq!(forecast.explanations[0].cause, Cause::Damaged);

        let outcome = run(&engine, desk.ask(SHOUT)).await;
        assert_eq!((show(outcome.success().unwrap()), desk.runs.take()), (first.clone(), 1));
        assert_mentions(outcome.notice().unwrap(), &["Shout had to run again", cause]);
        let why = engine.explain(outcome.id()).unwrap().all_that_ran().remove(0);
        assert_eq!(why.cause, Cause::Damaged);
        assert_mentions(&why.task.log.unwrap(), &[cause]);
        assert_eq!(fs::read_to_string(desk.blob("HELLO")).unwrap(), "HELLO");
        engine.close();

        let outcome = run(&desk.open([]), desk.ask(SHOUT)).await;
        assert_eq!((outcome.counts().cached, outcome.notice(), desk.runs.take()), (2, None, 0));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn submissions_that_meet_the_same_damage_mend_it_once() {
    let desk = Desk::with(&[("a.txt", "hello")]);
    let engine = desk.open([]);
    let first = answer(&engine, desk.ask(SHOUT)).await;
    fs::remove_file(desk.blob("HELLO")).unwrap();
    desk.runs.take();
    for handle in Vec::from_iter((0..32).map(|_| engine.submit(desk.ask(SHOUT)).unwrap())) {
        assert_eq!(show(soon(handle.wait()).await.unwrap().success().unwrap()), first);
    }
    assert_eq!(desk.runs.take(), 1);
    assert_eq!((answer(&engine, desk.ask(SHOUT).verifying()).await, desk.runs.take()), (first, 2));
}

#[tokio::test]
async fn a_damaged_input_is_stored_again_from_its_source() {
    let desk = Desk::with(&[("a.txt", "hello")]);
    let engine = desk.open([]);
    answer(&engine, desk.ask(TEXT)).await;
    for (damage, _) in DAMAGE {
        damage(&desk.blob("hello"));
        assert_eq!(answer(&engine, desk.ask(TEXT)).await, "'hello'");
        assert_eq!(fs::read_to_string(desk.blob("hello")).unwrap(), "hello");
    }
    fs::remove_dir_all(desk.path("data/blobs")).unwrap();
    assert_mentions(&answer(&engine, desk.ask(SHOUT)).await, &["'HELLO'"]);
}

#[tokio::test]
async fn the_files_in_a_cached_expansion_are_checked() {
    let desk = Desk::with(&[]);
    let by_text = desk.runs.task(own("ByText"), |inputs| {
        let read = "CREATE (:Doc {value: $all[0]})-[:IN]->(t:Text) RETURN t.value AS value";
        let all = vec![inputs.files().write("HELLO")?];
        Ok(Output::expand(Submission::cypher(read).param("all", all))?)
    });
    let by_graph = desk.runs.task(own("ByGraph"), |inputs| {
        let mut graph = Subgraph::new();
        let doc = graph.node("Doc", [("value", inputs.files().write("HELLO")?)]);
        let text = graph.node("Text", cypherflow::Properties::default());
        graph.relate(doc, "IN", text);
        graph.column("value", text, "value");
        Ok(Output::expand(graph)?)
    });
    let engine = desk.open([by_text, by_graph]);
    for label in ["ByText", "ByGraph"] {
        answer(&engine, ask(label, 1)).await;
        desk.runs.take();
        fs::remove_file(desk.blob("HELLO")).unwrap();
        for runs in [1, 0] {
            let text = answer(&engine, ask(label, 1)).await;
            assert_eq!((&*text, desk.runs.take()), ("'HELLO'", runs));
        }
    }
}

#[tokio::test]
async fn a_cached_expansion_follows_the_files_that_it_names() {
    let desk = Desk::with(&[("docs/a.txt", "a")]);
    let each = "UNWIND files($n) AS f CREATE (:Doc {value: f})-[:IN]->(t:Text)
                RETURN collect(t.value) AS value";
    let engine = desk.open([desk.runs.expander("All", each)]);
    let all = || desk.ask("CREATE (x:All {n: 'docs/*'}) RETURN x.value");
    assert_eq!((answer(&engine, all()).await, desk.runs.take()), ("['a']".into(), 2));
    desk.write("docs/b.txt", "b");
    assert_eq!((answer(&engine, all()).await, desk.runs.take()), ("['a', 'b']".into(), 1));
}

#[tokio::test]
async fn a_written_map_reaches_only_what_is_stored() {
    let desk = Desk::with(&[("a.txt", "hello"), ("secret", "psst")]);
    let engine = desk.open([]);
    answer(&engine, desk.ask(TEXT)).await;
    let hash = |content: &str| blake3::hash(content.as_bytes()).to_string();
    for (blake3, size, complaint) in [
        (hash("psst"), 4, "is missing"),
        ("../../secret".into(), 4, "64 hexadecimal digits"),
        (hash("hello"), i64::MAX, "it has 5 bytes"),
    ] {
        let path = desk.path("secret").to_str().unwrap().into();
        let entries = [("path", path), ("size", size.into()), ("blake3", Value::from(blake3))];
        let map = Map::from_iter(entries.map(|(key, value)| (key.into(), value)));
        assert_mentions(&failure(&engine, apply("Text", map)).await, &[complaint]);
    }
    assert!(desk.blob("hello").exists());
}

#[tokio::test]
async fn a_file_in_a_parameter_does_not_spoil_the_hit() {
    let desk = Desk::with(&[]);
    let engine = desk.open([desk.runs.task(own("Note"), |_| Ok([("value", 1)]))]);
    let gone = engine.files().write("gone").unwrap();
    fs::remove_file(desk.blob("gone")).unwrap();
    for runs in [1, 0] {
        answer(&engine, ask("Note", &gone)).await;
        assert_eq!(desk.runs.take(), runs);
    }
}

#[test]
fn a_change_during_a_read_is_caught_before_the_last_bytes() {
    let desk = Desk::with(&[]);
    let engine = desk.open([]);
    let file = engine.files().write("HELLO").unwrap();
    let mut reader = engine.files().open(&file).unwrap();
    overwrite(&desk.blob("HELLO"), "JELLO");
    let error = reader.read_exact(&mut [0; 5]).unwrap_err();
    assert_mentions(&error.to_string(), &[&file.blake3(), "has been altered"]);
    assert!(matches!(engine.files().local_path(&file), Err(FileError::Damaged { .. })));
}

#[test]
fn each_way_of_storing_gives_one_blob_and_leaves_nothing_else() {
    let desk = Desk::with(&[("own.txt", "same"), ("data/blobs/drafts/crashed/half", "sa")]);
    let engine = desk.open([]);
    let files = engine.files();
    assert_eq!(desk.drafts(), 0);
    let (scratch, mut unfinished) = (files.scratch_dir().unwrap(), files.create().unwrap());
    unfinished.write_all(b"never stored").unwrap();
    let made = scratch.path().join("out");
    fs::write(&made, "same").unwrap();

    let file = files.write("same").unwrap();
    assert_eq!(files.adopt(&made).unwrap(), file);
    assert_eq!(files.adopt(desk.path("own.txt")).unwrap(), file);
    assert_eq!(files.ingest(desk.path("own.txt").to_str().unwrap()).unwrap().content(), file);
    assert!(!made.exists() && desk.path("own.txt").exists());
    drop((scratch, unfinished));
    assert_eq!((files.stored().unwrap(), desk.drafts()), (vec![file.clone()], 0));
    assert!(fs::metadata(files.local_path(&file).unwrap()).unwrap().permissions().readonly());
    assert_eq!(Value::from(&file).to::<File>().unwrap(), file);
    assert_eq!(files.read(&files.write("").unwrap()).unwrap(), b"");
}

#[test]
fn without_a_data_folder_the_files_go_with_the_engine() {
    let engine = engine([]);
    let path = engine.files().local_path(&engine.files().write("brief").unwrap()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "brief");
    drop(engine);
    assert!(!path.ancestors().nth(2).unwrap().exists());
}

#[tokio::test]
async fn a_sweep_spares_what_running_work_has_used() {
    let desk = Desk::with(&[("a.txt", "hello")]);
    let gate = Gate::new();
    let engine = desk.open([gate.task(unary("Slow"))]);
    let old = engine.files().write("old").unwrap();
    let slow = "CREATE (:Doc {value: 1, file: file('a.txt')})-[:IN]->(s:Slow) RETURN s.value";
    let handle = engine.submit(desk.ask(slow)).unwrap();
    until(|| gate.started.get() == 1).await;

    let sweep = engine.sweep_files();
    engine.files().write("new").unwrap();
    let mut removed = engine.files().stored().unwrap();
    removed.retain(|file| sweep.remove(file).unwrap());
    assert_eq!(removed, [old]);
    drop(sweep);
    gate.open();
    soon(handle.wait()).await.unwrap();
    let sweep = engine.sweep_files();
    assert!(engine.files().stored().unwrap().iter().all(|file| sweep.remove(file).unwrap()));
}

#[tokio::test]
async fn hashing_leaves_the_async_thread_free_and_can_be_cancelled() {
    let desk = Desk::with(&[]);
    // It is all one hole, and would take a quarter of an hour.
    fs::File::create(desk.path("a.txt")).unwrap().set_len(1 << 40).unwrap();
    let engine = desk.open([]);
    let handle = engine.submit(desk.ask(TEXT)).unwrap();
    let flag = Arc::default();
    let query = cypherflow::Query::new("RETURN files('*')").cancel_on(Arc::clone(&flag));
    let cancel = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        handle.cancel();
        flag.store(true, std::sync::atomic::Ordering::SeqCst);
    };
    let query = engine.query(query.working_folder(desk.working_folder("")));
    let (rows, ()) = tokio::join!(soon(query), cancel);
    assert_mentions(&rows.unwrap_err().to_string(), &["cancelled"]);
    assert_eq!(soon(handle.wait()).await.unwrap().status(), Status::Cancelled);
    assert_eq!(engine.files().stored().unwrap(), []);
}

#[test]
fn a_spec_cannot_read_files() {
    for condition in ["file('a').size > 0", "size(files('*')) > 0"] {
        let spec = cypherflow::Spec::new("T", "(n:N)", condition).input("own", "(n)");
        let built = Engine::builder().task(spec.compute(|_| Ok([("value", 1)]))).build();
        assert_mentions(&built.unwrap_err().to_string(), &["a spec cannot use", "files"]);
    }
}
