//! Data folders in a cluster.

use std::{path::Path, time::Duration};

use cypherflow::{Engine, EngineBuilder, lantern::Edge};
use cypherflow_nats::Cluster;
use cypherflow_tests::{Nats, wait_until};
use tempfile::TempDir;

use crate::{
    facts::{computed, doubler, engine, engines, number},
    support::options,
};

const NOTES: &str = "MATCH (n:Note) RETURN sum(n.value)";

fn at(folder: impl AsRef<Path>) -> EngineBuilder {
    doubler().data_folder(folder.as_ref())
}

fn refusal(nats: &Nats, cluster: &str, folder: impl AsRef<Path>) -> String {
    let cluster = Cluster::connect(options(nats).cluster(cluster)).unwrap();
    cluster.engine(at(folder)).unwrap_err().to_string()
}

#[tokio::test]
async fn a_returning_engine_reads_on_from_its_position() {
    let (nats, folder) = (Nats::single(), TempDir::new().unwrap());
    let [other] = engines(&nats);
    // A contribution that was applied twice, or not at all, shows in the sum.
    let add = async |to: &Engine| to.lantern().put_edges([Edge::new("a", "b", 1.0)]).await.unwrap();
    let weight = "MATCH ()-[l:LINK]->() RETURN toInteger(l.weight)";
    for round in 1..=3 {
        add(&other).await;
        let own = engine(options(&nats), at(&folder));
        add(&own).await;
        add(&other).await;
        assert_eq!(number(&own, weight).await, 3 * round);
        drop(own);
        let alone = at(&folder).for_backup().build().unwrap();
        assert_eq!(number(&alone, weight).await, 3 * round);
    }
}

#[tokio::test]
async fn a_folder_with_data_seeds_an_empty_cluster_and_no_other() {
    let (nats, folders) = (Nats::single(), [(); 2].map(|()| TempDir::new().unwrap()));
    for (folder, value) in folders.iter().zip([1, 2]) {
        let alone = at(folder).build().unwrap();
        alone.query(format!("CREATE (:Note {{value: {value}}})")).await.unwrap();
        assert_eq!(computed(&alone, value).await, 1);
    }
    let early = engine(options(&nats), doubler());
    drop(engine(options(&nats), at(&folders[0])));
    assert_eq!(number(&early, NOTES).await, 1);
    assert_eq!((computed(&early, 1).await, computed(&early, 5).await), (0, 1));
    early.query("CREATE (:Note {value: 10})").await.unwrap();
    assert_eq!(number(&engine(options(&nats), at(&folders[0])), NOTES).await, 11);

    assert!(refusal(&nats, "cypherflow", &folders[1]).contains("has facts or results of its own"));
    let refused = at(&folders[1]).build().unwrap();
    assert_eq!(number(&refused, NOTES).await, 2);
    assert_eq!((computed(&refused, 2).await, computed(&refused, 5).await), (0, 1));
    assert_eq!(computed(&early, 2).await, 1);
    assert_eq!(number(&early, NOTES).await, 11);
}

#[tokio::test]
async fn a_folder_outlives_its_cluster_by_way_of_a_backup() {
    let (nats, folder, restored) =
        (Nats::single(), TempDir::new().unwrap(), TempDir::new().unwrap());
    engine(options(&nats), at(&folder)).query("CREATE (:Note {value: 7})").await.unwrap();
    assert!(refusal(&nats, "other", &folder).contains("belongs to another cluster"));
    let nats = Nats::single();
    assert!(refusal(&nats, "cypherflow", &folder).contains("belongs to another cluster"));
    assert!(at(&folder).build().unwrap_err().to_string().contains("belongs to a cluster"));

    let (alone, mut backup) = (at(&folder).for_backup().build().unwrap(), Vec::new());
    let write = alone.query("CREATE (:Note {value: 1})").await.unwrap_err();
    assert!(write.to_string().contains("belongs to a cluster"), "{write}");
    alone.backup(&mut backup).unwrap();
    cypherflow::restore(&backup[..], &restored).unwrap();
    assert_eq!(number(&at(&restored).build().unwrap(), NOTES).await, 7);
    let _first = engine(options(&nats), at(&restored));
    assert_eq!(number(&engines::<1>(&nats)[0], NOTES).await, 7);
}

#[tokio::test]
async fn an_engine_stops_when_its_log_has_been_made_anew() {
    let nats = Nats::single();
    let old = engine(options(&nats).patience(Duration::from_secs(2)), Engine::builder());
    old.query("CREATE (:Note {value: 1})").await.unwrap();
    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    jetstream.delete_stream("cypherflow_log").await.unwrap();
    let [new] = engines(&nats);
    wait_until("it has noticed", || {
        old.query_blocking(NOTES).unwrap_err().to_string().contains("made anew")
    });
    assert_eq!(number(&new, NOTES).await, 0);
}

#[tokio::test]
async fn a_folder_is_refused_by_a_log_that_has_lost_what_it_read() {
    let (nats, folder) = (Nats::single(), TempDir::new().unwrap());
    engine(options(&nats), at(&folder)).query("CREATE (:Note {value: 1})").await.unwrap();
    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    let log = jetstream.get_stream("cypherflow_log").await.unwrap().cached_info().clone();
    jetstream.delete_stream("cypherflow_log").await.unwrap();
    jetstream.create_stream(log.config).await.unwrap();
    assert!(refusal(&nats, "cypherflow", &folder).contains("has lost messages"));

    let [other] = engines(&nats);
    (0..log.state.last_sequence).for_each(|_| other.catch_up_blocking().unwrap());
    assert!(refusal(&nats, "cypherflow", &folder).contains("has lost messages"));
    assert_eq!(number(&at(&folder).for_backup().build().unwrap(), NOTES).await, 1);
}
