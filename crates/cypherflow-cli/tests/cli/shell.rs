use crate::adder;

#[test]
fn runs_a_piped_script() {
    let script = "\u{feff}// a comment\r\nCREATE (n\r\n:Note {text: 'a;b'}); MATCH (n:Note)\n\
                  RETURN n.text; // another\n:param x = 40\n:run 1 + 1\n:use submissions;\n\
                  MATCH (s:Submission) RETURN count(s) + $x AS y";
    let finished = adder().call_with_input(&["shell", "--format", "csv"], script);
    assert_eq!(finished.stdout, "n.text\na;b\nvalue\n2\ny\n41\n", "{finished:?}");
    assert_eq!(finished.status, 0);
}

#[test]
fn a_script_stops_at_quit_or_at_its_first_error() {
    let adder = adder();
    let cases = [
        (":quit", 0, ""),
        ("RETURN 1 / 0;", 1, "zero"),
        (":nope", 2, ":help"),
        (":use x", 2, "expected"),
    ];
    for (line, status, complaint) in cases {
        adder
            .call_with_input(&["shell"], &format!("{line}\nRETURN 1;\n"))
            .assert_refused(status, complaint);
    }
}
