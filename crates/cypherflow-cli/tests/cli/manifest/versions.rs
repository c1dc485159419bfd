//! What reruns a command, and what does not.

use cypherflow_tests::{Finished, wait_until};
use serde_json::{Value, json};

use super::{processes::submit, *};

/// Job 1's result, and whether it was computed.
#[track_caller]
fn outcome(sandbox: &Sandbox, variables: &[(&str, &str)]) -> (Value, bool) {
    let mut command = sandbox.command(&["run", "--format", "json", &ask(1)]);
    let answer = Finished::of(command.envs(variables.iter().copied())).answer();
    (answer.rows[0][0].clone(), answer.ran() == (1, 0))
}

#[test]
fn editing_the_script_or_what_it_loads_reruns_it() {
    let sandbox =
        project("files = ['data/*.txt']", ". ./lib/first.sh; out $((1 + second + $(cat data/*)))");
    ["lib", "data"]
        .iter()
        .for_each(|folder| fs::create_dir(sandbox.scratch().join(folder)).unwrap());
    write(&sandbox, "lib/first.sh", r#"HERE=lib; . "$HERE/second.sh""#);
    write(&sandbox, "lib/second.sh", "second=10");
    write(&sandbox, "data/a.txt", "100");
    assert_eq!(outcome(&sandbox, &[]), (json!(111), true));
    for (file, old, new, out, reruns) in [
        ("work.sh", "((1", "((2", 112, true),
        ("lib/second.sh", "10", "20", 122, true),
        ("data/a.txt", "100", "200", 222, true),
        ("data/a.txt", "200", "100", 122, false),
    ] {
        edit(&sandbox, file, old, new);
        assert_eq!(outcome(&sandbox, &[]), (json!(out), reruns), "{file}");
    }
    write(&sandbox, "unrelated.sh", "");
    assert_eq!(outcome(&sandbox, &[]), (json!(122), false));
    write(&sandbox, "data/b.txt", "+1000");
    assert_eq!(outcome(&sandbox, &[]), (json!(1122), true));
}

#[test]
fn a_pinned_version_ignores_edits_until_it_changes() {
    let sandbox = project("version = 'one'", "out 1");
    assert_eq!(outcome(&sandbox, &[]), (json!(1), true));
    write(&sandbox, "work.sh", script("out 2"));
    assert_eq!(outcome(&sandbox, &[]), (json!(1), false));
    declare(&sandbox, "version = 'two'");
    assert_eq!(outcome(&sandbox, &[]), (json!(2), true));
}

#[test]
fn only_the_declared_environment_arrives_and_counts() {
    let settings = "env = { SIZE = '200' }\ninherit_env = ['MODEL']\nsecret_env = ['KEY']";
    let sandbox = project(settings, r#"out "\"$SIZE,$MODEL,$KEY,$OTHER\"""#);
    let with = |model, key| outcome(&sandbox, &[("MODEL", model), ("KEY", key), ("OTHER", "leak")]);
    assert_eq!(with("a", "k"), (json!("200,a,k,"), true));
    assert_eq!(with("a", "rotated"), (json!("200,a,k,"), false));
    assert_eq!(with("b", "k"), (json!("200,b,k,"), true));
    edit(&sandbox, "cypherflow.toml", "200", "400");
    assert_eq!(with("a", "k"), (json!("400,a,k,"), true));
    edit(&sandbox, "cypherflow.toml", "400", "200");
    assert_eq!(with("a", "k"), (json!("200,a,k,"), false));
}

#[test]
fn paths_go_by_the_manifest_and_its_place_is_no_part_of_a_version() {
    let sandbox = cypherflow();
    for (is_absolute, computed) in [(false, 1), (false, 0), (true, 0)] {
        let elsewhere = project("", "out 1");
        let [manifest, script] =
            ["cypherflow.toml", "work.sh"].map(|file| elsewhere.scratch().join(file));
        if is_absolute {
            edit(&elsewhere, "cypherflow.toml", "work.sh", script.to_str().unwrap());
        }
        let answer = sandbox.run(&["--tasks", manifest.to_str().unwrap(), &ask(1)]);
        assert_eq!((answer.ran().0, answer.rows), (computed, json!([[1]])));
    }
}

#[test]
fn a_server_never_answers_for_a_script_that_has_been_edited() {
    let sandbox = project("", "out 1; exit");
    let server = sandbox.serve(&[]);
    assert_eq!(job(&sandbox, 1).rows, json!([[1]]));
    edit(&sandbox, "work.sh", "out 1", "out 2");
    for n in [1, 2] {
        let refusal = submit(&server, n).to_string();
        assert!(refusal.contains("work.sh has changed since the tasks were loaded"), "{refusal}");
    }
    sandbox.call(&["run", &ask(1)]).assert_refused(2, "start it again");
    edit(&sandbox, "work.sh", "out 2", "out 1");
    assert_eq!(submit(&server, 2)["rows"], json!([[1]]));
    declare(&sandbox, "config = 1");
    assert!(submit(&server, 2).to_string().contains("cypherflow.toml has changed"));
}

#[test]
fn an_edit_during_a_call_never_reaches_the_cache() {
    let body = "until [ -e go ]; do sleep 0.01; done; . ./value.sh; : > loaded
        until [ -e end ]; do sleep 0.01; done; out $value";
    for is_restored in [false, true] {
        let sandbox = project("", body);
        write(&sandbox, "value.sh", "value=1");
        let answer = std::thread::scope(|scope| {
            let running = scope.spawn(|| job(&sandbox, 1));
            wait_until("it is called", || !lines(&sandbox, "calls").is_empty());
            write(&sandbox, "value.sh", "value=22");
            write(&sandbox, "go", "");
            wait_until("it has loaded the edit", || sandbox.scratch().join("loaded").exists());
            if is_restored {
                write(&sandbox, "value.sh", "value=1");
            }
            write(&sandbox, "end", "");
            running.join().unwrap()
        });
        if !is_restored {
            answer.assert_failed(&["value.sh has changed"]);
            write(&sandbox, "value.sh", "value=1");
        }
        assert_eq!(outcome(&sandbox, &[]), (json!(1), !is_restored));
    }
}
