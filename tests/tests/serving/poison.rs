//! Work that kills its worker, and work whose engine is killed.

use std::fs;

use cypherflow_tests::{Nats, Running, Sandbox, wait_until};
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

struct Site(Nats, Sandbox);

impl Site {
    fn new() -> Self {
        let sandbox = probe();
        let files =
            [("cypherflow.toml", MANIFEST), ("risky.sh", SCRIPT), ("deaths", ""), ("starts", "")];
        files.into_iter().for_each(|(name, text)| write(&sandbox, name, text));
        Self(Nats::single(), sandbox)
    }

    fn count(&self, file: &str) -> usize {
        fs::read_to_string(self.1.scratch().join(file)).unwrap().lines().count()
    }

    fn start(&self, words: &[&str]) -> Running {
        Running::start(
            self.1.command(&[words, &["--nats", &self.0.url(), "--lease", "1s"]].concat()),
        )
    }

    fn run(&self, text: &str) -> Running {
        self.start(&["run", text, "--format", "json", "--memory"])
    }
}

#[test]
fn a_call_that_kills_every_worker_is_aborted_and_its_neighbour_is_not() {
    let site = Site::new();
    let client = site.run("CREATE (a:Risky {kind: 'poison'}), (b:Risky) RETURN a.value, b.value");
    for death in 1..=3 {
        site.start(&["worker", "--slots", "2", "--member", &format!("w{death}")])
            .wait_until_killed();
        assert_eq!(site.count("deaths"), death);
    }
    let _survivor = site.start(&["worker"]);
    let answer = client.finish().answer();
    answer.assert_failed(&["3 workers were lost while computing it; the last, w3, ran nothing"]);
    assert_eq!(answer.rows, json!([[null, 1]]));
    assert_eq!((site.count("deaths"), site.count("starts")), (3, 3));
}

#[test]
fn the_call_of_a_killed_engine_gives_up_its_slot() {
    let site = Site::new();
    let _worker = site.start(&["worker", "--slots", "1"]);
    let endless = site.run("CREATE (r:Risky {n: 1}) RETURN r.value");
    wait_until("it has started", || site.count("starts") == 1);
    drop(endless);
    // Later calls answer at once.
    write(&site.1, "deaths", "\n\n");
    let answer = site.run("CREATE (r:Risky {n: 2}) RETURN r.value").finish().answer();
    assert_eq!((answer.rows, site.count("starts")), (json!([[1]]), 2));
}
