//! `kill -9` at random moments.

use std::{
    collections::BTreeSet,
    io::{BufRead, BufReader},
    process::Stdio,
    thread,
    time::Duration,
};

use cypherflow_tests::Sandbox;
use fastrand::Rng;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{conversation::Conversation, probe, square};

/// The one value that a query returns.
fn only<T: DeserializeOwned>(probe: &Sandbox, arguments: &[&str]) -> T {
    serde_json::from_value(probe.query(arguments)[0][0].take()).unwrap()
}

/// The roots whose squares are stored, once it is checked that no result is there in part.
fn stored_roots(probe: &Sandbox) -> BTreeSet<i64> {
    let (nodes, roots): (usize, Vec<i64>) = only(
        probe,
        &["OPTIONAL MATCH (n) WHERE n:Root OR n:Square WITH count(n) AS nodes
           OPTIONAL MATCH (r:Root)-[d:SQUARED]->(s:Square)
           WHERE s.value = r.value * r.value AND s.derivation = d.derivation
           WITH nodes, collect(r.value) AS roots RETURN [nodes, roots]"],
    );
    assert_eq!(nodes, 2 * roots.len());
    roots.into_iter().collect()
}

/// What has been reported finished.
#[derive(Default)]
struct Reported {
    roots: BTreeSet<i64>,
    submissions: BTreeSet<String>,
    entries: BTreeSet<i64>,
}

impl Reported {
    /// Keeps a few submissions and writes of facts under way, numbered from `first`, until it kills
    /// the process.
    fn work_until_killed(&mut self, probe: &Sandbox, rng: &mut Rng, first: i64) {
        let mut process = Conversation::start(probe.command(&["converse"]));
        let (mut replies, at_once, total) = (Vec::new(), rng.i64(1..8), rng.i64(1..60));
        for sent in 0..total {
            let number = first + sent;
            process.send(&match rng.bool() {
                true => format!("run {}", square(&format!("value: {number}, padding: 3000"))),
                false => format!(
                    "query MATCH (t:Tally) SET t.sum = t.sum + {number}
                     CREATE (:Entry {{number: {number}}})-[:COUNTED_IN]->(t)"
                ),
            });
            if sent >= at_once {
                replies.push(process.receive().unwrap());
            }
        }
        thread::sleep(Duration::from_micros(rng.u64(..3_000)));
        process.kill();

        for (request, reply) in replies.into_iter().chain(std::iter::from_fn(|| process.receive()))
        {
            let number = first + request as i64;
            assert!(reply["error"].is_null(), "{reply}");
            if let Some(id) = reply["id"].as_str() {
                assert_eq!(reply["status"], "Succeeded", "{reply}");
                self.roots.insert(number);
                self.submissions.insert(id.into());
            } else {
                self.entries.insert(number);
            }
        }
    }

    fn assert_stored(&self, probe: &Sandbox) {
        assert!(stored_roots(probe).is_superset(&self.roots), "a result is lost");

        let (sum, linked, entries): (i64, usize, BTreeSet<i64>) = only(
            probe,
            &["MATCH (t:Tally) OPTIONAL MATCH (e:Entry) OPTIONAL MATCH (e)-[r:COUNTED_IN]->(t)
               WITH t, count(r) AS linked, collect(e.number) AS entries RETURN [t.sum, linked, entries]"],
        );
        assert!(entries.is_superset(&self.entries), "a fact is lost");
        assert_eq!(
            (sum, linked),
            (entries.iter().sum(), entries.len()),
            "a write is there in part"
        );

        let finished = "MATCH (s:Submission {status: 'Succeeded'})-[:HAS_TASK]->(t)-[:OUTPUTS]->(n)
                        WHERE t.derivation IS NOT NULL AND n.value > 0 RETURN collect(s.id)";
        let submissions: BTreeSet<String> = only(probe, &["--graph", "submissions", finished]);
        assert!(submissions.is_superset(&self.submissions), "a submission is lost");
    }
}

#[test]
fn nothing_that_was_reported_finished_is_lost() {
    let (probe, mut rng, mut reported) = (probe(), Rng::with_seed(1), Reported::default());
    probe.query(&["CREATE (:Tally {sum: 0})"]);
    for round in 1..=25 {
        reported.work_until_killed(&probe, &mut rng, round * 1000);
        reported.assert_stored(&probe);
    }
    assert!(reported.roots.len() > 100 && reported.entries.len() > 100);
}

#[test]
fn a_long_submission_resumes_and_reruns_no_committed_task() {
    const SLOW: &str = "UNWIND range(1, 1000) AS n
                        CREATE (:Root {value: n, pause: 2})-[:SQUARED]->(s:Square) RETURN sum(s.value)";
    let (probe, mut rng, mut stored) = (probe(), Rng::with_seed(2), BTreeSet::new());
    let root_of = |line: &str| line.strip_prefix("ran ")?.parse::<i64>().ok();

    for round in 0..5 {
        // On a slow disk, the first commit may take longer than the short rounds do.
        let tasks = if round == 4 && stored.is_empty() { 950 } else { rng.usize(50..180) };
        let mut command = probe.command(&["run", "--format", "json", SLOW]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut roots = lines.filter_map(|line| root_of(&line.unwrap()));
        let mut ran: BTreeSet<_> = roots.by_ref().take(tasks).collect();
        child.kill().and_then(|()| child.wait()).unwrap();
        ran.extend(roots);

        let before = std::mem::replace(&mut stored, stored_roots(&probe));
        assert!(ran.is_disjoint(&before), "a committed task ran again");
        assert!(stored.is_superset(&before) && stored.is_subset(&(&before | &ran)));
    }
    assert!(!stored.is_empty(), "nothing was saved while the submission ran");

    let resumed = probe.call(&["run", "--format", "json", SLOW]);
    let mut ran: Vec<_> = resumed.stderr.lines().filter_map(root_of).collect();
    ran.sort_unstable();
    assert_eq!(ran, Vec::from_iter((1..=1000).filter(|root| !stored.contains(root))));
    assert_eq!(resumed.answer().ran(), (ran.len() as u64, stored.len() as u64));
    assert_eq!(resumed.answer().rows, json!([[333_833_500]]));
}

#[test]
fn a_kill_while_the_folder_is_created_leaves_one_that_opens() {
    const STEPS: [&str; 4] = ["lock", "store.redb.new", "format", "store.redb"];
    let mut rng = Rng::with_seed(3);
    for round in 0..40 {
        let probe = probe();
        let mut child = probe.command(&["converse"]).stdin(Stdio::piped()).spawn().unwrap();
        let awaited = &STEPS[round % STEPS.len()..];
        while !awaited.iter().any(|file| probe.data_folder().join(file).exists()) {
            assert_eq!(child.try_wait().unwrap(), None);
            thread::yield_now();
        }
        thread::sleep(Duration::from_micros(rng.u64(..2_000) >> rng.u8(..8)));
        child.kill().and_then(|()| child.wait()).unwrap();

        for ran in [(1, 0), (0, 1)] {
            assert_eq!(probe.run(&[&square("value: 3")]).ran(), ran);
        }
    }
}
