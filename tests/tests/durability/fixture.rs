//! A data folder that an earlier build wrote must open with all that it held, and every hit.
//!
//! If this fails, the format or the cache keys have changed, and users would lose their data: make
//! the code read the old form. A stored folder is never made again. After raising `FORMAT_VERSION`,
//! add one with `cargo test -p cypherflow-tests -- --ignored store_the_fixture`.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use cypherflow_tests::{Nats, Sandbox};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use serde_json::json;

use crate::{FILES, probe, square};

const VALUES: &str = "[true, false, -9223372036854775808, 1, 1.0, -0.0, 0.0 / 0.0, 1.0 / 0.0, '', 'é🦀',
                       [], [1, null, ['a']], {b: {c: null}, a: 'long enough to be hashed in a key'}]";

/// Each with the number of its tasks that produce a node.
fn submissions() -> [(String, u64); 3] {
    let gather_facts = "CREATE (w:Whole {note: 'a parameter'}) WITH w MATCH (s:Sample)
                        CREATE (s)-[:PART_OF {order: s.number}]->(w) RETURN w.values";
    let gather_squares = "CREATE (w:Whole) WITH w UNWIND [3, 4] AS n
                          CREATE (:Root {value: n})-[:SQUARED]->(:Square)-[:PART_OF]->(w)";
    [(square("value: 2"), 1), (gather_facts.into(), 1), (gather_squares.into(), 3)]
}

fn fill(probe: &Sandbox) {
    for write in [
        "CREATE CONSTRAINT one_number FOR (s:Sample) REQUIRE s.number IS UNIQUE",
        "CREATE (:Gone)-[:GONE]->(:Gone)",
        &format!(
            "WITH {VALUES} AS values UNWIND range(0, size(values) - 1) AS number
             CREATE (:Sample {{number: number, value: values[number]}})"
        ),
        "CREATE (:City:Port {name: 'Oslo'})-[:ROAD {km: 1}]->(:City {name: 'Hamar'})",
        "MATCH ()-[r:ROAD]->() SET r.km = 130",
        "MATCH (g:Gone) DETACH DELETE g",
    ] {
        probe.query(&[write]);
    }
    for (submission, tasks) in submissions() {
        assert_eq!(probe.run(&[&submission]).ran(), (tasks, 0));
    }
    probe.run(&[&square("value: 'two'")]).assert_failed(&["Square"]);
}

fn check(probe: &Sandbox) {
    let values = probe.query(&[&format!("RETURN {VALUES}")]).to_string();
    for stored in [
        "MATCH (s:Sample) WITH s ORDER BY s.number RETURN collect(s.value)",
        "MATCH (w:Whole {note: 'a parameter'}) RETURN w.values",
    ] {
        assert_eq!(probe.query(&[stored]).to_string(), values);
    }
    let roads = "MATCH (a:City:Port)-[r:ROAD]->(b) RETURN a.name, r.km, b.name";
    assert_eq!(probe.query(&[roads]), json!([["Oslo", 130, "Hamar"]]));
    assert_eq!(probe.query(&["MATCH (g:Gone) RETURN g"]), json!([]));
    probe.call(&["query", "CREATE (:Sample {number: 0})"]).assert_refused(1, "one_number");

    let history = "MATCH (s:Submission)-[:HAS_TASK]->(t:Task)-[:OUTPUTS]->(n) WHERE NOT n:Whole
                   RETURN s.status, t.name, t.state, n.value ORDER BY s.id, n.value";
    let tasks = json!([
        ["Succeeded", "Square", "Computed", 4],
        ["Succeeded", "Square", "Computed", 9],
        ["Succeeded", "Square", "Computed", 16],
        ["Failed", "Square", "Aborted", null],
    ]);
    assert_eq!(probe.query(&["--graph", "submissions", history]), tasks);

    for (submission, tasks) in submissions() {
        assert_eq!(probe.run(&[&submission]).ran(), (0, tasks), "{submission}");
    }
    for ran in [(1, 0), (0, 1)] {
        assert_eq!(probe.run(&[&square("value: 5")]).ran(), ran);
    }
}

fn stored(version: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/format-{version}/{name}.gz"))
}

fn unpack(version: &str) -> io::Result<Sandbox> {
    let probe = probe();
    fs::create_dir_all(probe.data_folder())?;
    for name in FILES {
        let mut packed = GzDecoder::new(File::open(stored(version, name))?);
        io::copy(&mut packed, &mut File::create(probe.data_folder().join(name))?)?;
    }
    Ok(probe)
}

#[test]
fn a_folder_of_format_1_opens_and_is_upgraded_by_the_first_write() -> io::Result<()> {
    let probe = unpack("1")?;
    let format = || fs::read_to_string(probe.data_folder().join("format"));
    probe.query(&["MATCH (n) RETURN count(n)"]);
    assert_eq!(format()?, "cypherflow 1\n");
    check(&probe);
    assert_eq!(format()?, "cypherflow 3\n");

    let collected = unpack("1")?;
    collected.call(&["gc", "--format", "json"]).json::<serde_json::Value>();
    check(&collected);
    Ok(())
}

#[test]
fn folders_of_formats_2_and_3_open() -> io::Result<()> {
    for version in ["2", "3"] {
        let probe = unpack(version)?;
        check(&probe);
        check_gaps(&probe);
    }
    Ok(())
}

/// Makes the usual folder a cluster's.
fn fill_in_a_cluster(probe: &Sandbox) {
    let (nats, folder) = (Nats::single(), probe.data_folder());
    let flags = ["--nats", &nats.url(), "--data", folder.to_str().unwrap(), "--member", "first"];
    probe.query(&[&flags[..], &["CREATE (:City {name: 'Oslo'})"]].concat());
    assert_eq!(probe.run(&[&flags[..], &["--work", &square("value: 2")]].concat()).ran(), (1, 0));
}

/// Its cluster is gone, so it takes a backup to get at it.
fn check_recovery(probe: &Sandbox) {
    let city = "MATCH (c:City) RETURN c.name";
    probe.call(&["query", city]).assert_refused(1, "belongs to a cluster");
    assert_eq!(probe.call(&["backup", "cluster.backup"]).status, 0);
    assert_eq!(probe.call(&["restore", "--data", "new", "cluster.backup"]).status, 0);
    let workers = "MATCH (t:Task {state: 'Computed'}) RETURN t.worker";
    let workers = probe.query(&["--data", "new", "--graph", "submissions", workers]);
    assert_eq!(workers, json!([["first"]]));

    let nats = Nats::single();
    let flags = ["--nats", &nats.url(), "--cluster", "second"];
    probe.query(&[&flags[..], &["--data", "new", "RETURN 1"]].concat());
    assert_eq!(probe.query(&[&flags[..], &[city]].concat()), json!([["Oslo"]]));
    assert_eq!(probe.run(&[&flags[..], &[&square("value: 2")]].concat()).ran(), (0, 1));
}

#[test]
fn the_folder_of_a_lost_cluster_starts_another() -> io::Result<()> {
    let probe = probe();
    fill_in_a_cluster(&probe);
    check_recovery(&probe);
    check_recovery(&unpack("3-cluster")?);
    Ok(())
}

/// Also what format 1 could not hold: a gap, remnants and a revoked derivation. `check` does not look
/// at wholes in the history.
fn fill_with_gaps(probe: &Sandbox) {
    let forget = |n: u8| {
        let pattern = format!("MATCH (w:Whole {{number: {n}}}) RETURN w");
        probe.call(&["forget", "--format", "json", "--match", &pattern]).rows()
    };
    let gc = |history| {
        probe
            .call(&["gc", "--format", "json", "--keep-history", history])
            .json::<serde_json::Value>()
    };
    probe.run(&[&whole(0)]);
    forget(0);
    gc("0");
    fill(probe);
    probe.run(&[&whole(1)]);
    probe.run(&[&whole(2)]);
    forget(1);
    gc("100");
    forget(2);
}

fn whole(number: u8) -> String {
    format!("CREATE (:Part {{value: {number}}})-[:PART_OF]->(:Whole {{number: {number}}})")
}

fn check_gaps(probe: &Sandbox) {
    let numbers =
        "MATCH (w:Whole) WHERE w.number IS NOT NULL RETURN w.number, w.values ORDER BY w.number";
    assert_eq!(probe.query(&[numbers]), json!([]));
    assert_eq!(probe.query(&["--graph", "submissions", numbers]), json!([[1, [1]], [2, [2]]]));
    (0..3).for_each(|number| assert_eq!(probe.run(&[&whole(number)]).ran(), (1, 0)));
}

#[test]
fn a_folder_made_now_holds_the_same() {
    let probe = probe();
    fill_with_gaps(&probe);
    check(&probe);
    check_gaps(&probe);
}

#[test]
#[ignore = "adds to the repository"]
fn store_the_fixture() -> io::Result<()> {
    store(fill_with_gaps, "")?;
    store(fill_in_a_cluster, "-cluster")
}

fn store(fill: fn(&Sandbox), suffix: &str) -> io::Result<()> {
    let probe = probe();
    fill(&probe);
    let format = fs::read_to_string(probe.data_folder().join("format"))?;
    let version = format.trim().trim_start_matches("cypherflow ").to_owned() + suffix;
    for name in FILES {
        let path = stored(&version, name);
        fs::create_dir_all(path.parent().unwrap())?;
        let mut packed = GzEncoder::new(File::create_new(path)?, Compression::best());
        io::copy(&mut File::open(probe.data_folder().join(name))?, &mut packed)?;
        packed.finish()?;
    }
    Ok(())
}
