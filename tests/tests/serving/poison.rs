//! Work that kills its worker.

use std::fs;

use cypherflow_tests::{Nats, Running};
use serde_json::json;

use crate::{probe, write};

const MANIFEST: &str = r#"
    [[task]]
    name = "Risky"
    output = "(r:Risky)"
    computed_when = "r.value IS NOT NULL"
    inputs.own = { path = "(r)" }
    command = ["sh", "risky.sh"]
"#;

/// For its first two workers, the innocent call is running when the other kills that worker.
const SCRIPT: &str = r#"
    while read -r call; do
        deaths=$(wc -l < deaths)
        case $call in
        *poison*)
            while [ $deaths -lt 2 ] && [ $(wc -l < starts) -le $deaths ]; do sleep 0.02; done
            echo >> deaths
            kill -9 $PPID
            exit ;;
        *)
            echo >> starts
            while [ $deaths -lt 2 ] && kill -0 $PPID; do sleep 0.02; done
            echo '{"properties": {"value": 1}}' ;;
        esac
    done
"#;

#[test]
fn a_call_that_kills_every_worker_is_aborted_and_its_neighbour_is_not() {
    let (nats, sandbox) = (Nats::single(), probe());
    let files =
        [("cypherflow.toml", MANIFEST), ("risky.sh", SCRIPT), ("deaths", ""), ("starts", "")];
    files.into_iter().for_each(|(name, text)| write(&sandbox, name, text));
    let count = |name| fs::read_to_string(sandbox.scratch().join(name)).unwrap().lines().count();
    let url = nats.url();
    let start = |words: &[&str]| {
        Running::start(sandbox.command(&[words, &["--nats", &url, "--lease", "1s"]].concat()))
    };
    let text =
        "CREATE (a:Risky {kind: 'poison'}), (b:Risky {kind: 'mild'}) RETURN a.value, b.value";
    let client = start(&["run", text, "--format", "json", "--memory"]);
    for death in 1..=3 {
        let doomed = start(&["worker", "--slots", "2", "--member", &format!("w{death}")]);
        doomed.wait_until_killed();
        assert_eq!(count("deaths"), death);
    }
    let _survivor = start(&["worker"]);
    let answer = client.finish().answer();
    answer.assert_failed(&["3 workers were lost while computing it; the last, w3, ran nothing"]);
    assert_eq!((&answer.rows, count("deaths"), count("starts")), (&json!([[null, 1]]), 3, 3));
}
