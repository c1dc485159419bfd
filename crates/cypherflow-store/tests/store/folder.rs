//! Creating and locking a folder, and its format version.

use std::{fs, process};

use cypherflow_store::{Contents, FORMAT_VERSION, Store, StoreError};
use fastrand::Rng;

use crate::model::{Files, Model, Sample, folder_with, listing, read_files};

#[test]
fn a_new_folder_is_created_with_those_above_it() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("a/b/c");
    assert_eq!(listing(&Store::open(&folder).unwrap().1), listing(&Contents::default()));

    let files = read_files(&folder);
    assert_eq!(Vec::from_iter(files.keys()), ["format", "store.redb"]);
    assert_eq!(files["format"], b"cypherflow 3\n");
}

#[test]
fn a_creation_that_stopped_at_any_step_starts_again() {
    let whole = Sample::new().closed;
    let (database, format) = (&whole["store.redb"][..], &whole["format"][..]);
    let steps = [
        (&[][..], None),
        (&database[..100], None),
        (database, None),
        (database, Some(&[][..])),
        (database, Some(format)),
    ];
    for (database, format) in steps {
        let mut files = Files::from([("store.redb.new".into(), database.into())]);
        files.extend(format.map(|format| ("format".into(), format.into())));
        let folder = folder_with(&files);
        let (mut store, contents) = Store::open(&folder).unwrap();
        assert_eq!(listing(&contents), listing(&Contents::default()));
        Model::default().step(&mut Rng::with_seed(1), &mut store).unwrap();
    }
}

#[test]
fn a_folder_has_one_holder_at_a_time() {
    let folder = tempfile::tempdir().unwrap();
    let first = Store::open(&folder).unwrap();
    for _ in 0..2 {
        let Err(StoreError::Locked { holder, .. }) = Store::open(&folder) else {
            panic!("the folder is not locked");
        };
        assert!(holder.starts_with(&format!("process {} (store-", process::id())), "{holder}");
    }
    drop(first);
    Store::open(&folder).unwrap();
}

#[test]
fn reading_changes_no_file() {
    let sample = Sample::new();
    for files in [sample.closed, sample.crashed] {
        let folder = folder_with(&files);
        assert_eq!(listing(&Store::open(&folder).unwrap().1), sample.listing);
        assert!(read_files(folder.path()) == files);
    }
}

#[test]
fn a_folder_that_was_not_closed_opens_whole_and_can_be_written() {
    let sample = Sample::new();
    let folder = folder_with(&sample.crashed);
    let (mut store, contents) = Store::open(&folder).unwrap();
    assert_eq!(listing(&contents), sample.listing);

    let mut model = Model(contents);
    model.step(&mut Rng::with_seed(2), &mut store).unwrap();
    drop(store);
    assert_eq!(listing(&Store::open(&folder).unwrap().1), listing(&model.0));
}

#[test]
fn a_newer_format_is_refused_whatever_its_files_are_called() {
    let found = FORMAT_VERSION + 1;
    for name in ["store.redb", "store.redb.new", "other"] {
        let format = ("format".into(), format!("cypherflow {found}\n").into());
        let files = Files::from([format, (name.into(), b"from the future".into())]);
        let folder = folder_with(&files);
        let newer = StoreError::Newer { folder: folder.path().into(), found };
        assert_eq!(Store::open(&folder).err(), Some(newer), "{name}");
        assert_eq!(read_files(folder.path()), files);
    }
}

#[test]
fn a_file_is_not_a_folder() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "precious").unwrap();
    assert!(matches!(Store::open(&file), Err(StoreError::Io { .. })));
    assert_eq!(fs::read(&file).unwrap(), b"precious");
}
