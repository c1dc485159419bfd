//! The log of facts is rewritten before it grows large.

use std::fs;

use cypherflow_graph::{Changes, Record};
use cypherflow_store::{Commit, Store};
use fastrand::Rng;

use crate::model::{Model, listing};

const VALUE_BYTES: usize = 500_000;

/// Overwrites one fact with 64 MB in all, beside others that must survive each rewrite.
fn check_levels_off(updates_for_each_opening: usize) {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(1));
    let (mut model, mut largest) = (Model::default(), 0);
    for opening in 0..128 / updates_for_each_opening {
        let (mut store, _) = Store::open(&folder).unwrap();
        for update in 0..updates_for_each_opening {
            let text = format!("{opening} {update} {}", "x".repeat(VALUE_BYTES));
            model.0.facts.put_node(100, Some(Record::new("Note", [("text", text)])));
            let fact_changes = &[Changes { nodes: vec![100], ..Changes::default() }];
            store
                .commit(&Commit { fact_changes, ..Commit::new(&model.0.results, &model.0.facts) })
                .unwrap();
            largest = largest.max(fs::metadata(folder.path().join("store.redb")).unwrap().len());
        }
        model.step(&mut rng, &mut store).unwrap();
    }
    assert!(largest < 20 << 20, "the file reached {largest} bytes");
    assert!(listing(&Store::open(&folder).unwrap().1) == listing(&model.0));
}

#[test]
fn updates_in_one_process_do_not_grow_the_file_for_ever() {
    check_levels_off(128);
}

#[test]
fn nor_do_updates_by_many_short_processes() {
    check_levels_off(4);
}
