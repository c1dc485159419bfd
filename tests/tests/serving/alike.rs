//! Each command prints the same and ends the same, with a server as without.

use std::fs;

use cypherflow_tests::{Finished, Sandbox};

use crate::{count_nodes, probe, write};

/// Runs the scripts in order, in each format, both on a folder and through `--url`. Each must end
/// with its status.
fn assert_alike(scripts: &[(i32, &str)]) {
    for format in ["table", "json", "csv"] {
        let (local, remote, host) = (probe(), probe(), probe());
        let server = host.serve(&[]);
        for &(status, script) in scripts {
            let script = script.replace("probe ", &format!("probe --format {format} "));
            let here = seen(&local, &script, "");
            assert_eq!(here.0, status, "{script}: {here:?}");
            assert_eq!(seen(&remote, &script, &server.http), here, "{script}");
        }
        assert!(!remote.data_folder().exists());
    }
}

fn seen(sandbox: &Sandbox, script: &str, url: &str) -> (i32, String, String) {
    let Finished { status, mut stdout, stderr } =
        Finished::of(sandbox.shell(script).env("CYPHERFLOW_URL", url));
    // No two submissions have the same id.
    let starts = Vec::from_iter(stdout.match_indices("{\"id\":\"00000000").map(|(at, _)| at + 7));
    starts.into_iter().for_each(|at| stdout.replace_range(at..at + 32, &"x".repeat(32)));
    (status, stdout, stderr)
}

#[test]
fn run() {
    let square = "probe run 'CREATE (:Root {value: $n})-[:SQUARED]->(s:Square) RETURN s.value, $m'";
    assert_alike(&[
        (
            0,
            &format!(
                r#"{square} --param n=3 --param 'm=[1.0, 9007199254740993, {{"$int": "1"}}]' --events"#
            ),
        ),
        (0, &format!("{square} --param n=3 --param m=text")),
        (1, &format!("{square} --param n=three --param m=1 --events")),
        (2, square),
        (0, "probe run 'UNWIND range(1, 99) AS i CREATE (:Root {value: i})-[:SQUARED]->(:Square)'"),
        (0, "echo 'MATCH (s:Square) RETURN count(s)' | probe run -"),
        (2, "probe run 'CREATE ('"),
        (2, "probe run --parser none 1"),
        (0, "probe query --graph submissions 'MATCH (s:Submission) RETURN s.status ORDER BY s.id'"),
        (0, "probe tasks"),
    ]);
}

#[test]
fn query_and_shell() {
    assert_alike(&[
        (
            0,
            r#"probe query 'CREATE p = (a:A {x: 1.0, t: "=1\u001b"})-[r:R]->(:B) RETURN p, [a, r], a.t, 0.0 / 0.0'"#,
        ),
        (0, "probe query 'UNWIND range(1, 9000) AS i RETURN i, toString(i / 7.0)'"),
        (0, "probe query 'MATCH (n:None) RETURN n'"),
        (0, "probe query 'EXPLAIN MATCH (n) RETURN n'"),
        (1, "probe query 'UNWIND [1, 0] AS i RETURN 1 / i'"),
        (2, "probe query 'RETURN nope'"),
        (2, "probe query --graph submissions 'CREATE (:A)'"),
        (
            0,
            "printf ':param n = 2\\n:param\\nRETURN $n;\\n:tasks\\n:run MATCH (a:A) RETURN a.x\\n:use submissions\\nMATCH (s:Submission) RETURN count(s)' | probe shell",
        ),
        (2, "echo 'CREATE (:C); RETURN nope; CREATE (:C)' | probe shell"),
        (0, "probe query 'MATCH (c:C) RETURN count(c)'"),
    ]);
}

#[test]
fn import_and_export() {
    let mut scripts = vec![
        (0, "probe export"),
        (
            0,
            r"printf '\357\273\277name;zip\r\nAda;01\r\nAlan;20\r\n' > a.csv; : > b.jsonl; probe import a.csv b.jsonl --label P",
        ),
        (
            0,
            r#"echo '{"a": "Ada", "b": "Alan"}' | probe import - --as jsonl --type K --from a=P.name --to b=P.name"#,
        ),
        (
            0,
            r"printf 'title\nx|y\n1,5|2\n' | probe import - --as csv --label Q --skip 1 --separator '|' --decimal-comma --column y:string",
        ),
        (2, r"printf '{}\n{\n' > bad.jsonl; probe import a.csv bad.jsonl --label P"),
        (2, "probe import missing.csv"),
        (2, "mkdir folder.jsonl; probe import folder.jsonl"),
        (0, "probe export out.jsonl && cat out.jsonl && probe import out.jsonl"),
        (1, "probe export /dev/null/out.csv"),
    ];
    let exports = ["jsonl", "csv", "graphml", "dot"].map(|it| format!("probe export --as {it}"));
    scripts.extend(exports.iter().map(|script| (0, script.as_str())));
    assert_alike(&scripts);
}

#[test]
fn files_are_the_clients_and_may_exceed_the_body_limit() {
    let (client, host) = (probe(), probe());
    let server = host.serve(&["--max-body", "1k"]);
    write(&host, "rows.jsonl", "{}\n");
    write(&client, "rows.jsonl", format!("{{\"text\": \"{}\"}}\n", "x".repeat(10_000)).repeat(500));
    for arguments in [&["import", "rows.jsonl", "--label", "Row"][..], &["export", "out.jsonl"]] {
        let finished = client.call(&[arguments, &["--url", &server.http]].concat());
        assert_eq!(finished.status, 0, "{finished:?}");
    }
    assert_eq!(count_nodes(&host), 500);
    assert_eq!(
        fs::read_to_string(client.scratch().join("out.jsonl")).unwrap().lines().count(),
        500
    );
    assert!(!host.scratch().join("out.jsonl").exists());
}
