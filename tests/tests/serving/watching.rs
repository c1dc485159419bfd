//! `watch`, with other processes writing what it follows.

use cypherflow_tests::{Running, Sandbox, Signal, wait_until};
use serde_json::{Value, json};

use crate::{GATED, accept_gated, probe, statuses, write};

const SQUARES: &str = "MATCH (i:Item) CREATE (:Root {value: i.value})-[:SQUARED]->(s:Square) RETURN s.value AS square";
const SIZE: &str = "RETURN file('a.txt').size";

fn watch(probe: &Sandbox, format: &str, expression: &str) -> Running {
    Running::start(probe.command(&["watch", "--format", format, expression]))
}

#[track_caller]
fn update(watch: &mut Running) -> Value {
    serde_json::from_str(&watch.line()).unwrap()
}

#[track_caller]
fn interrupt(watch: Running) {
    watch.signal(Signal::INT);
    let finished = watch.finish();
    assert_eq!(finished.status, 0, "{finished:?}");
}

#[test]
fn other_commands_go_through_a_local_watch() {
    let probe = probe();
    probe.query(&["CREATE (:Item {value: 2})"]);
    let mut holder = watch(&probe, "json", SQUARES);
    assert_eq!(update(&mut holder)["added"], json!([[0, [4]]]));
    let mut csv = watch(&probe, "csv", SQUARES);
    assert_eq!([csv.line(), csv.line()], ["change,place,square", "added,0,4"]);

    // With the files that it could read by itself.
    write(&probe, "a.txt", "abc");
    probe.query(&["MATCH (i:Item) SET i.value = file('a.txt').size"]);
    let changed = update(&mut holder);
    assert_eq!((&changed["removed"], &changed["added"]), (&json!([[0, [4]]]), &json!([[0, [9]]])));
    assert_eq!([csv.line(), csv.line()], ["removed,0,4", "added,0,9"]);

    interrupt(holder);
    let finished = csv.finish();
    assert!(finished.status == 1 && finished.stderr.contains("is stopping"), "{finished:?}");
    assert!(!probe.data_folder().join("server").exists());
    assert_eq!(probe.query(&["MATCH (i:Item) RETURN i.value"]), json!([[3]]));
}

#[test]
fn it_waits_for_a_file_by_itself_and_through_a_server() {
    for is_served in [false, true] {
        let probe = probe();
        let server = is_served.then(|| probe.serve(&["--files", ".", "--drain", "3600"]));
        let mut watch = watch(&probe, "json", SIZE);
        assert_eq!(update(&mut watch)["status"], "Failed");
        write(&probe, "draft", "abc");
        std::fs::rename(probe.scratch().join("draft"), probe.scratch().join("a.txt")).unwrap();
        assert_eq!(update(&mut watch)["added"], json!([[0, [3]]]));
        match server {
            Some(server) => drop(server.stop()),
            None => interrupt(watch),
        }
    }
}

#[test]
fn it_leaves_a_servers_unfinished_submissions_to_the_next_server() {
    let probe = probe();
    let server = probe.serve(&[]);
    let path = accept_gated(&server);
    server.kill();
    let mut idle = watch(&probe, "json", "RETURN 1");
    update(&mut idle);
    probe.query(&["RETURN 1"]);
    assert!(!idle.stderr().contains("gate"));
    interrupt(idle);
    write(&probe, "open", "");
    assert_eq!(probe.serve(&[]).get(&format!("{path}?wait=true")).1["status"], "Succeeded");
}

#[test]
fn it_ends_on_bad_input_a_closed_pipe_or_ctrl_c_in_mid_update() {
    let probe = probe();
    probe.call(&["watch", "CREATE ("]).assert_refused(2, "CREATE (");
    let stuck = watch(&probe, "table", GATED);
    stuck.wait_for(crate::AT_THE_GATE);
    interrupt(stuck);
    assert_eq!(statuses(&probe), json!([["Cancelled"]]));

    let mut command = probe.command(&["watch", "RETURN 1"]);
    let mut idle = command.stdout(std::process::Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(&mut idle.stdout.take().unwrap(), &mut [0]).unwrap();
    wait_until("it ends", || idle.try_wait().unwrap().is_some());
    assert!(idle.wait().unwrap().success());
}
