//! Files go through the object store.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use cypherflow::{Collection, Engine, File, FileError, Query, Spec, Submission};
use cypherflow_nats::Cluster;
use cypherflow_tests::Nats;
use futures_util::StreamExt;

use crate::{
    checkpoints::connect,
    support::{join, options},
};

fn engine(nats: &Nats, grace: Duration) -> Engine {
    Cluster::connect(options(nats).grace(grace)).unwrap().engine(Engine::builder()).unwrap()
}

/// Stores a file as a statement does, so that it is no upload.
fn ingest(engine: &Engine, content: &[u8], statement: &str) -> File {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, content).unwrap();
    let query = Query::new(statement).param("path", source.path().to_str().unwrap());
    engine.query_blocking(query).unwrap().value().unwrap()
}

const STORE: &str = "CREATE (d:Fact {file: file($path)}) RETURN d.file";
const READ: &str = "RETURN file($path)";

#[test]
fn any_engine_reads_what_one_has_stored() {
    let nats = Nats::single();
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let large = Vec::from_iter((0..3_000_000_u32).map(|at| (at % 251) as u8));
    for content in [&large[..], b""] {
        let file = first.files().write(content).unwrap();
        assert_eq!(second.files().find(&file.blake3()).unwrap(), file);
        second.files().check(&file).unwrap();
        assert!(!second.files().stored().unwrap().contains(&file), "nothing has read it yet");
        assert!(second.files().read(&file).unwrap() == content);

        // A damaged copy is replaced.
        let path = first.files().local_path(&file).unwrap();
        std::fs::remove_file(&path).and_then(|()| std::fs::write(&path, "altered")).unwrap();
        assert!(first.files().read(&file).unwrap() == content);
    }
    assert!(matches!(second.files().find(&"0".repeat(64)), Err(FileError::Missing(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn gc_removes_only_what_no_engine_needs() {
    let nats = Nats::single();
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let of_fact = ingest(&first, b"fact", STORE);
    let (upload, unnamed) =
        (first.files().write("upload").unwrap(), ingest(&first, b"unnamed", READ));

    let patient = engine(&nats, Duration::from_secs(3600));
    let is_shared = |file: &File| patient.files().find(&file.blake3()).is_ok();
    patient.collect(Collection::new()).await.unwrap();
    second.collect(Collection::new().preview(true)).await.unwrap();
    assert!(is_shared(&unnamed));

    second.collect(Collection::new()).await.unwrap();
    assert_eq!([&of_fact, &upload, &unnamed].map(is_shared), [true, true, false]);
    assert_eq!(second.files().read(&of_fact).unwrap(), b"fact");

    let again = ingest(&first, b"unnamed", READ);
    assert_eq!(second.files().read(&again).unwrap(), b"unnamed");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_reads_and_makes_files() {
    let (nats, runs) = (Nats::single(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&runs);
    let shout = Spec::new("Shout", "(loud:Loud)", "loud.file IS NOT NULL")
        .input("text", "(doc:Doc)-[r:SHOUTED]->(loud)")
        .version("1")
        .compute(move |inputs| {
            counted.fetch_add(1, SeqCst);
            let text = inputs.files().read(&inputs.get::<File>("doc", "file")?)?;
            Ok([("file", inputs.files().write(text.to_ascii_uppercase())?)])
        });
    let _worker = join(&nats, "worker").worker(Engine::builder().task(shout)).unwrap();
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let quiet = first.files().write("x".repeat(3 << 20)).unwrap();
    let shouted = async |engine: &Engine| {
        let text = "CREATE (:Doc {file: $file})-[:SHOUTED]->(l:Loud) RETURN l.file";
        let outcome = engine.run(Submission::cypher(text).param("file", &quiet)).await.unwrap();
        outcome.value::<File>().unwrap()
    };

    let loud = shouted(&first).await;
    first.collect(Collection::new()).await.unwrap();
    assert_eq!((shouted(&second).await, runs.load(SeqCst)), (loud.clone(), 1));
    for _ in 0..2 {
        assert!(second.files().read(&loud).unwrap() == "X".repeat(3 << 20).as_bytes());
        second.files().evict(Duration::ZERO).unwrap();
        assert_eq!(second.files().stored().unwrap(), []);
    }
}

#[test]
fn a_folder_that_starts_a_cluster_brings_its_files() {
    let (nats, folder) = (Nats::single(), tempfile::tempdir().unwrap());
    let builder = || Engine::builder().data_folder(folder.path());
    let file = ingest(&builder().build().unwrap(), b"old", STORE);
    drop(join(&nats, "first").engine(builder()).unwrap());
    assert_eq!(engine(&nats, Duration::ZERO).files().read(&file).unwrap(), b"old");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_altered_object_is_refused_and_can_be_stored_again() {
    let nats = Nats::single();
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let file = first.files().write("right").unwrap();
    let store = connect(&nats).await.get_object_store("cypherflow_objects").await.unwrap();
    let object = store.list().await.unwrap().next().await.unwrap().unwrap();
    store.put(&*object.name, &mut &b"wrong"[..]).await.unwrap();

    assert!(matches!(second.files().read(&file), Err(FileError::Damaged { .. })));
    assert!(matches!(second.files().check(&file), Err(FileError::Missing(_))));
    first.files().write("right").unwrap();
    assert_eq!(second.files().read(&file).unwrap(), b"right");
}

#[test]
fn a_file_that_does_not_fit_is_refused_and_takes_no_room() {
    let mut nats = Nats::with_settings(1, "jetstream { store_dir: n0, max_file_store: 4MB }");
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let refusal = first.files().write(&vec![1; 5 << 20][..]).unwrap_err().to_string();
    assert!(refusal.contains("NATS has no room for it"), "{refusal}");
    // Until it starts again, server 2.9.10 counts what has been purged as used.
    nats.kill(0);
    nats.start(0);
    let content = vec![2; 2 << 20];
    let file = ingest(&first, &content, STORE);
    assert!(second.files().read(&file).unwrap() == content);
}

#[test]
fn files_and_writes_pass_a_server_that_takes_only_small_messages() {
    let nats = Nats::with_settings(1, "max_payload: 32KB");
    let (first, second) = (engine(&nats, Duration::ZERO), engine(&nats, Duration::ZERO));
    let text = "x".repeat(300_000);
    let file = ingest(&first, text.as_bytes(), STORE);
    assert!(second.files().read(&file).unwrap() == text.as_bytes());
    first.query_blocking(Query::new("CREATE (:Note {text: $text})").param("text", text)).unwrap();
    let read = second.query_blocking(Query::new("MATCH (n:Note) RETURN size(n.text)"));
    assert_eq!(read.unwrap().value::<i64>().unwrap(), 300_000);
}
