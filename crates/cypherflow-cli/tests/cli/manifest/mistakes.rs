use super::*;

/// `line` counts from the end of `JOB`.
#[track_caller]
fn check(more: &str, line: usize, problem: &str, marked: &str) {
    check_whole(&format!("{JOB}{more}"), JOB.lines().count() + line, problem, marked);
}

#[track_caller]
fn check_whole(manifest: &str, line: usize, problem: &str, marked: &str) {
    let sandbox = cypherflow();
    write(&sandbox, "cypherflow.toml", manifest);
    let finished = sandbox.call(&["tasks"]);
    finished.assert_refused(2, &format!("error: cypherflow.toml, line {line}: "));
    finished.assert_refused(2, problem);
    let mut shown = finished.stderr.lines().rev();
    let (carets, text) = (shown.next().unwrap(), shown.next().unwrap());
    assert!(text[carets.find('^').unwrap()..].starts_with(marked), "{}", finished.stderr);
}

#[test]
fn mistakes_in_the_keys_point_at_their_line() {
    check("compute = '{}'\ntimeot = 1", 2, "unknown key `timeot`", "timeot");
    check("inputs.b = { path = '(j)', when = 'x' }", 1, "unknown key `when`", "when");
    check("inputs.b = { path = '(j)', cardinality = 'few' }", 1, "`many`", "'few'");
    check("compute = '{}'\ntimeout = 'soon'", 2, "expected a time", "'soon'");
    check("compute = '{}'\nrate = '0/s'", 2, "10/s", "'0/s'");
    check("compute = '{}'\nconcurrency = 0", 2, "nonzero", "0");
    check("compute = '{}'\nbatch = 2", 2, "only for a task with `command`", "2");
    check("command = ['sh']\npipeline = 2\nbatch = 3", 2, "cannot be used with", "2");
    check("compute = {", 1, "", "");
    check(&format!("compute = '{{}}'\n{JOB}"), 3, "already a task named `Work`", "\"Work\"");
    check(
        "compute = '{}'\n[[parser]]\nname = 'cypher'\ncommand = ['sh']",
        3,
        "already a parser",
        "'cypher'",
    );
    check_whole(JOB, 2, "exactly one of", "\"Work\"");
    check_whole("\n[[task]]\nname = 'A'", 2, "missing key `output`", "[[task]]");
    check_whole("[[tasks]]", 1, "unknown key `tasks`", "tasks");
}

#[test]
fn mistakes_in_cypher_point_into_it() {
    check("compute = '''\n{\n  out: k.n\n}'''", 3, "`k`", "k.n");
    check(r#"compute = "{a: \"x\", b: k}""#, 1, "`k`", "\"{a");
    check("compute = '{out: rand()}'", 1, "volatile", "rand()");
    check("compute = '{out: file(\"a\")}'", 1, "only the labels and properties", "file(");
    check("compute = '{out: $size}'", 1, "$config", "$size");
    check("compute = '[1]'", 1, "expected a Cypher map", "'[1]'");
    check("expand = 'CREATE (a) RETURN b'", 1, "`b`", "b'");
    check("inputs.a = { path = '(a)-->(j)' }", 1, "needs a variable", "-->");
    check("inputs.z = { path = '(j)', fireable_when = 'q.x' }", 1, "`q`", "q.x");
    check_whole(&JOB.replace("IS NOT NULL", "IS NUT"), 4, "expected", "NUT");
    check_whole(&JOB.replace("(j:Job)", "(j)"), 3, "variable and labels", "(j)");
}

#[test]
fn what_a_command_needs_must_be_there() {
    check("command = []", 1, "expected a program", "[]");
    check("command = [\n'no-such-program']", 2, "cannot find the program", "'no-such");
    check("command = ['sh work.sh']", 1, "no shell is used", "'sh work");
    check("command = ['./cypherflow.toml']", 1, "not executable", "'./");
    check("command = ['sh', 'gone.sh']", 1, "there is no gone.sh", "'gone");
    check("command = ['sh']\nfiles = ['*.csv']", 2, "matches this", "'*.csv'");
    check("command = ['sh']\ninherit_env = ['A=1']", 2, "name of a variable", "'A=1'");
    cypherflow()
        .call(&["tasks", "--tasks", "gone.toml"])
        .assert_refused(2, "cannot read gone.toml");
}

#[test]
fn init_never_overwrites() {
    let sandbox = cypherflow();
    write(&sandbox, "words.py", "mine");
    sandbox.call(&["init"]).assert_refused(2, "words.py exists already");
    assert_eq!(fs::read_dir(sandbox.scratch()).unwrap().count(), 1);
    assert_eq!(read(&sandbox, "words.py"), "mine");
    crate::output(&sandbox, &["init", "new/project"]);
    assert!(read(&sandbox, "new/project/cypherflow.toml").contains("words.py"));
}
