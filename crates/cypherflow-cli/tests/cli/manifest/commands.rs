//! The protocol.

use serde_json::{Value, json};

use super::*;

#[test]
fn a_call_has_the_inputs_and_numbers_keep_their_types() {
    let settings = r#"inputs.parts = { path = "(p:Part)-[r:IN]->(j)", cardinality = "many" }
        inputs.extra = { path = "(e:Extra)-[s:ON]->(j)", cardinality = "optional" }
        config = { size = 2 }"#;
    let sandbox = project(settings, "out '[1, 1.0, 1e3, 9223372036854775807]'");
    let answer = sandbox
        .run(&[r"CREATE (:Part {v: 2.0, t: 'é\n'})-[:IN {at: 1}]->(j:Job {n: 1}) RETURN j.out"]);
    assert_eq!(answer.rows, json!([[[1, 1.0, 1000.0, i64::MAX]]]));
    let parts = json!([{"p": {"v": 2.0, "t": "é\n"}, "r": {"at": 1}}]);
    let inputs = json!({"extra": [], "own": [{"j": {"n": 1}}], "parts": parts});
    let call: Value = serde_json::from_str(&read(&sandbox, "calls")).unwrap();
    assert_eq!(call, json!({"inputs": inputs, "output": {"n": 1}, "config": {"size": 2}}));
    sandbox.run(&["CREATE (j:Job {n: 0.0 / 0}) RETURN j.out"]).assert_failed(&["NaN", "JSON"]);
}

#[test]
fn what_is_no_answer_fails_its_call_and_no_other() {
    for (body, problem) in [
        ("echo loading; out 1", "wrote `loading` to standard output"),
        (r#"printf '{"properties": {"out": 1}}\n{"properties": {}}\n'"#, "exactly one line"),
        (r#"echo '{"out": 1}'"#, "unknown key `out`"),
        (r#"echo '{"properties": 1}'"#, "`properties` must be an object"),
        ("out NaN", "JSON has no NaN"),
        ("out 9223372036854775808", "64 bits"),
        (r"printf '\377\n'", "not UTF-8"),
        ("cat /dev/zero", "longer than 64 MiB"),
        ("exec >&-; sleep 600", "closed its standard output"),
        ("sleep 600 & exit 3", "exit status: 3"),
    ] {
        let sandbox =
            project("concurrency = 1", &format!("if [ $n = 2 ]; then {body}; else out $n; fi"));
        let answer = jobs(&sandbox, 3);
        answer.assert_failed(&[problem]);
        assert_eq!(answer.rows, json!([[1], [null], [3]]), "{body}");
    }
}

#[test]
fn standard_error_stays_with_its_task_and_never_blocks() {
    let body = r#"[ $n = 1 ] && yes flood | head -n 100000 >&2; echo "about $n" >&2
        if [ $n = 3 ]; then echo '{"error": "no good"}'; else out $n; fi"#;
    let sandbox = project("concurrency = 1", body);
    jobs(&sandbox, 3).assert_failed(&["no good; standard error:\nabout 3"]);
    let logs = sandbox.query(&[
        "--graph",
        "submissions",
        "MATCH (t:Task) RETURN right(t.log, 13) AS log ORDER BY log",
    ]);
    assert_eq!(logs, json!([["about 2"], ["about 3"], ["flood\nabout 1"]]));
}

#[test]
fn only_transient_errors_are_retried() {
    for (failure, calls, rows) in [
        (r#"echo '{"error": "busy", "retry": true}'"#, 3, json!([[1]])),
        ("exit 1", 3, json!([[1]])),
        (r#"echo '{"error": "wrong", "retry": false}'"#, 1, json!([[null]])),
    ] {
        let body = format!("if [ $(wc -l < calls) -lt 3 ]; then {failure}; else out 1; fi");
        let sandbox = project("retries = 5\nbackoff = '1ms'", &body);
        assert_eq!((job(&sandbox, 1).rows, lines(&sandbox, "calls").len()), (rows, calls));
    }
}

#[test]
fn a_command_can_expand() {
    let expand = r#"{"expand": {"expression": "CREATE (j:Job {n: $n - 1}) RETURN j.out * $n AS out", "params": {"n": %s}}}\n"#;
    let sandbox = project(
        "concurrency = 1",
        &format!("if [ $n = 0 ]; then out 1; else printf '{expand}' $n; fi"),
    );
    assert_eq!(job(&sandbox, 5).rows, json!([[120]]));
    assert_eq!(job(&sandbox, 6).ran(), (1, 6));
}

#[test]
fn a_batch_is_a_list_whose_calls_fail_singly() {
    let body = r#"printf '%s\n' "$call" | sed -e 's/{"inputs":{"own":\[{"j":{"n":[0-9]*}}\]},"output":{"n"/{"properties":{"out"/g' \
        -e 's/{"properties":{"out":7}}/{"error":"seven"}/'"#;
    let sandbox = project("batch = 4", body);
    let answer = jobs(&sandbox, 20);
    answer.assert_failed(&["seven"]);
    assert_eq!(answer.rows, Value::from_iter((1..=20).map(|n| json!([(n != 7).then_some(n)]))));
    let sizes =
        Vec::from_iter(lines(&sandbox, "calls").iter().map(|line| line.matches("inputs").count()));
    assert!(
        sizes.iter().sum::<usize>() == 20
            && sizes.len() < 20
            && sizes.iter().all(|&size| size <= 4),
        "{sizes:?}"
    );

    job(&project("batch = 4", "echo []"), 1).assert_failed(&["0 items for a batch of 1"]);
    job(&project("batch = 4", r#"echo '{"error": "down"}'"#), 1).assert_failed(&["down"]);
}

#[test]
fn a_death_in_a_pipeline_fails_the_call_that_caused_it() {
    let sandbox = project("pipeline = 32", "[ $n = 40 ] && exit 9; out $n");
    let answer = jobs(&sandbox, 100);
    answer.assert_failed(&["exit status: 9"]);
    assert_eq!(answer.rows, Value::from_iter((1..=100).map(|n| json!([(n != 40).then_some(n)]))));
    assert_eq!(lines(&sandbox, "calls").len(), 100);
}

#[test]
fn a_process_that_answers_while_it_reads_is_not_left_stuck() {
    let sandbox = cypherflow();
    let echo = r#"command = ["sh", "-c", "printf '{\"properties\": {\"out\": '; head -n 1 | tr -d '\\n'; echo }}"]"#;
    write(&sandbox, "cypherflow.toml", format!("{JOB}{echo}"));
    let answer =
        sandbox.run(&["CREATE (j:Job {all: range(1, 100000)}) RETURN size(j.out.output.all)"]);
    assert_eq!(answer.rows, json!([[100_000]]));
}

#[test]
fn files_go_in_and_out_by_their_paths() {
    let body = r#"local=${call##*'"local":"'}; local=${local%%'"'*}; given=${call##*'"output":'}
        echo changed > in.txt; tr a-z A-Z < "$local" > "$CYPHERFLOW_SCRATCH/loud"
        printf '{"properties": {"given": %s, "files": {"out": "%s"}}\n' "$given" "$CYPHERFLOW_SCRATCH/loud""#;
    let sandbox = project("", body);
    write(&sandbox, "in.txt", "quiet");
    let answer =
        sandbox.run(&["CREATE (j:Job {f: file('in.txt')}) RETURN j.out.blake3, j.given.f = j.f"]);
    assert_eq!(answer.rows, json!([[blake3::hash(b"QUIET").to_string(), true]]));

    let missing = project("", r#"echo '{"files": {"out": "gone.txt"}}'"#);
    job(&missing, 1).assert_failed(&["cannot read", "gone.txt"]);
}

#[test]
fn a_parser_can_be_a_command() {
    let parser = "[[parser]]\nname = 'number'\ncommand = ['sh', 'parse.sh']";
    let sandbox = project(parser, "out $n");
    let parse = r#"while read -r line; do case $line in
        *'"7"'*) echo '{"cypher": "CREATE (j:Job {n: $n}) RETURN j.out", "params": {"n": 7}}';;
        *crash*) echo oops >&2; exit 1;;
        *hang*) sleep 600;;
        *) echo '{"error": "not a number", "start": 2, "end": 4}';;
        esac; done"#;
    write(&sandbox, "parse.sh", parse);
    assert_eq!(sandbox.run(&["7"]).rows, json!([[7]]));
    sandbox
        .call(&["run", "é xy"])
        .assert_refused(2, "not a number (line 1, column 3)\n  é xy\n    ^^");
    sandbox.call(&["run", "crash"]).assert_refused(1, "standard error:\noops");
    declare(&sandbox, &format!("{parser}\ntimeout = '50ms'"));
    sandbox
        .call(&["run", "hang"])
        .assert_refused(1, "the parser `number` failed: no answer within 50ms");
}
