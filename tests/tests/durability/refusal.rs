//! Folders that a process must leave alone. The store's own tests try far more kinds of damage.

use std::fs;

use cypherflow_tests::Sandbox;
use serde_json::json;

use crate::{FILES, conversation::Conversation, probe, square};

#[test]
fn a_second_process_is_refused_until_the_first_has_ended() {
    let probe = probe();
    let mut first = Conversation::start(probe.command(&["converse"]));
    assert_eq!(first.run(&square("value: 2")).ran(), (1, 0));

    let holder = format!("in use by process {} (probe)", first.process_id());
    probe.call(&["run", &square("value: 2")]).assert_refused(1, &holder);
    probe.call(&["query", "RETURN 1"]).assert_refused(1, &holder);
    assert_eq!(first.run(&square("value: 3")).rows, json!([[9]]));

    first.kill();
    assert_eq!(probe.run(&[&square("value: 3")]).ran(), (0, 1));
}

fn read_files(probe: &Sandbox) -> [Option<Vec<u8>>; 2] {
    FILES.map(|name| fs::read(probe.data_folder().join(name)).ok())
}

/// Replaces or removes a file, both after an orderly end and after a kill.
fn check_refused(name: &str, cause: &str, damage: impl Fn(Vec<u8>) -> Option<Vec<u8>>) {
    for is_killed in [false, true] {
        let (probe, submission) = (probe(), square("value: 2, padding: 100"));
        match is_killed {
            true => Conversation::start(probe.command(&["converse"])).run(&submission),
            false => probe.run(&[&submission]),
        };
        let path = probe.data_folder().join(name);
        let whole = fs::read(&path).unwrap();
        match damage(whole.clone()) {
            Some(bytes) => fs::write(&path, bytes).unwrap(),
            None => fs::remove_file(&path).unwrap(),
        }

        let damaged = read_files(&probe);
        probe.call(&["run", &submission]).assert_refused(1, cause);
        probe.call(&["query", "CREATE (:Note)"]).assert_refused(1, cause);
        assert!(read_files(&probe) == damaged, "the files were changed");

        fs::write(&path, whole).unwrap();
        assert_eq!(probe.run(&[&submission]).ran(), (0, 1));
    }
}

#[test]
fn a_newer_format_is_refused() {
    check_refused("format", "has format version 4", |_| Some(b"cypherflow 4\n".into()));
}

#[test]
fn a_missing_file_is_refused() {
    for name in FILES {
        check_refused(name, &format!("the file `{name}` is missing"), |_| None);
    }
}

#[test]
fn an_emptied_truncated_or_overwritten_file_is_refused() {
    for name in FILES {
        check_refused(name, "is damaged: ", |_| Some(Vec::new()));
        check_refused(name, "is damaged: ", |bytes| Some(bytes[..bytes.len() / 4].into()));
        check_refused(name, "is damaged: ", |bytes| Some(vec![b'?'; bytes.len()]));
    }
}

#[test]
fn a_changed_result_is_refused() {
    check_refused("store.redb", "is damaged: ", |mut bytes| {
        let padding = bytes.windows(100).position(|window| window == [b'x'; 100]);
        bytes[padding.unwrap()] ^= 1;
        Some(bytes)
    });
}
