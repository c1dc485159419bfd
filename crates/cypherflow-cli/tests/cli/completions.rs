use cypherflow_tests::{Finished, Sandbox};

use crate::{adder, cypherflow, output, write};

/// Loads the script and, as Tab does, calls the function that it registered for the program.
const TAB: &str = r#"
    eval "$("$1" completions bash)"
    registered=$(complete -p "$1") || exit
    function=${registered#*-F }
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    "${function%% *}" "$1" "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
    echo "${COMPREPLY[*]}"
"#;

/// What bash offers for the last of these words.
fn offered(sandbox: &Sandbox, words: &str) -> String {
    write(sandbox, "tab.bash", TAB);
    let line = format!("bash tab.bash {} {words}", sandbox.name());
    let Finished { status, stdout, stderr } = Finished::of(&mut sandbox.shell(&line));
    assert_eq!((status, stderr.as_str()), (0, ""));
    stdout.trim().into()
}

#[test]
fn bash_completes_commands_flags_and_choices() {
    let sandbox = cypherflow();
    assert_eq!(offered(&sandbox, "exp"), "explain export");
    assert_eq!(offered(&sandbox, "run --memo"), "--memory");
    assert_eq!(offered(&sandbox, "query --format c"), "csv");
    assert_eq!(offered(&sandbox, "completions z"), "zsh");
    assert!(!sandbox.data_folder().exists());
}

#[test]
fn a_service_completes_its_own_commands() {
    assert_eq!(offered(&adder(), "dou"), "doubles");
    assert_eq!(offered(&cypherflow(), "dou"), "");
}

#[test]
fn each_shell_has_a_script() {
    let sandbox = cypherflow();
    for shell in ["elvish", "fish", "powershell", "zsh"] {
        assert!(output(&sandbox, &["completions", shell]).contains("dry-run"), "{shell}");
    }
    sandbox.call(&["completions", "csh"]).assert_refused(2, "possible values: bash");
}
