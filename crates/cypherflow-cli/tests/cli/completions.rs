use cypherflow_tests::{Finished, Sandbox};

use crate::{adder, cypherflow, output, write};

/// Does as Tab does: calls the function that the script registered for the program.
const TAB: &str = r#"
    registered=$(complete -p "$1") || exit
    function=${registered#*-F }
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    "${function%% *}" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
    echo "${COMPREPLY[*]}"
"#;

/// What bash offers for the last word of `line`, with the script that these flags give.
fn offered(sandbox: &Sandbox, flags: &[&str], line: &str) -> String {
    write(sandbox, "tab.bash", output(sandbox, &[&["completions", "bash"], flags].concat()) + TAB);
    let Finished { status, stdout, stderr } =
        Finished::of(&mut sandbox.shell(&format!("bash tab.bash {line}")));
    assert_eq!((status, stderr.as_str()), (0, ""));
    stdout.trim().into()
}

#[test]
fn bash_completes_commands_flags_and_choices() {
    let sandbox = cypherflow();
    assert_eq!(offered(&sandbox, &[], "cypherflow exp"), "explain export");
    assert_eq!(offered(&sandbox, &[], "cypherflow run --memo"), "--memory");
    assert_eq!(offered(&sandbox, &[], "cypherflow query --format c"), "csv");
    assert_eq!(offered(&sandbox, &[], "cypherflow completions z"), "zsh");
    assert!(!sandbox.data_folder().exists());
}

#[test]
fn a_service_completes_its_own_commands() {
    assert_eq!(offered(&adder(), &[], "adder dou"), "doubles");
    assert_eq!(offered(&cypherflow(), &[], "cypherflow dou"), "");
}

#[test]
fn a_name_may_have_hyphens_but_no_code() {
    let sandbox = cypherflow();
    assert_eq!(offered(&sandbox, &["--name", "my-flow"], "my-flow gc --dry"), "--dry-run");
    sandbox.call(&["completions", "bash", "--name", "a;b"]).assert_refused(2, "no plain name");
}

#[test]
fn each_shell_has_a_script() {
    let sandbox = cypherflow();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        assert!(output(&sandbox, &["completions", shell]).contains("dry-run"), "{shell}");
    }
    sandbox.call(&["completions", "csh"]).assert_refused(2, "possible values: bash");
}
