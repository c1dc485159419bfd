//! A damaged folder is refused and left as it is. It never opens with less than was committed.

use cypherflow_store::{Store, StoreError};
use fastrand::Rng;

use crate::model::{Files, Model, Sample, folder_with, listing, read_files};

const DATABASE: &str = "store.redb";
const LOG: &str = "store.log";
const PAGE: usize = 4096;
/// The part of the first page that holds redb's header.
const HEADER: usize = 320;
/// The byte of the header in which each bit has a meaning of its own.
const FLAGS: usize = 9;

/// Opens a folder with `files`. Returns why it was refused, or `None` if it is whole and can be written.
fn open(sample: &Sample, files: &Files, case: &str) -> Option<String> {
    let folder = folder_with(files);
    match Store::open(&folder) {
        Ok((mut store, contents)) => {
            assert!(listing(&contents) == sample.listing, "{case}: opened with other contents");
            let mut model = Model(contents);
            model.step(&mut Rng::with_seed(1), &mut store).expect(case);
            drop(store);
            assert!(listing(&Store::open(&folder).expect(case).1) == listing(&model.0), "{case}");
            None
        }
        Err(StoreError::Damaged { cause, .. }) => {
            assert!(read_files(folder.path()) == *files, "{case}: changed, after {cause}");
            Some(cause)
        }
        Err(other) => panic!("{case}: {other}"),
    }
}

fn with_database(files: &Files, edit: impl FnOnce(&mut Vec<u8>)) -> Files {
    let mut files = files.clone();
    edit(files.get_mut(DATABASE).unwrap());
    files
}

/// Flips bits throughout the header, and in the head and the body of each page that is not blank.
fn check_flips(sample: &Sample, files: &Files) {
    let (mut rng, database) = (Rng::with_seed(1), &files[DATABASE]);
    let mut flips: Vec<_> = (0..HEADER).map(|place| (place, rng.u8(..8))).collect();
    flips.extend((0..8).map(|bit| (FLAGS, bit)));
    for (number, page) in database.chunks(PAGE).enumerate().skip(1) {
        if let Some(last) = page.iter().rposition(|&byte| byte != 0) {
            let offsets = [0, 2, rng.usize(..64), rng.usize(..=last), rng.usize(..=last)];
            flips.extend(offsets.map(|offset| (number * PAGE + offset, rng.u8(..8))));
        }
    }
    let is_refused = |&(place, bit): &(usize, u8)| {
        let flipped = with_database(files, |bytes| bytes[place] ^= 1 << bit);
        open(sample, &flipped, &format!("bit {bit} of byte {place}")).is_some()
    };
    let refused = flips.into_iter().filter(is_refused).count();
    assert!(refused > 100, "only {refused} flips were refused");
}

#[test]
fn a_flipped_bit_is_refused_or_harmless() {
    let sample = Sample::new();
    check_flips(&sample, &sample.closed);
}

#[test]
fn a_flipped_bit_after_a_crash_is_refused_or_harmless() {
    let sample = Sample::new();
    check_flips(&sample, &sample.crashed);
}

#[test]
fn the_newer_of_two_commits_counts_if_it_is_whole_whatever_the_header_says() {
    let (folder, mut model) = (tempfile::tempdir().unwrap(), Model::default());
    let (mut store, mut rng) = (Store::open(&folder).unwrap().0, Rng::with_seed(1));
    let [before, after] = [(); 2].map(|()| {
        model.step(&mut rng, &mut store).unwrap();
        let crashed = read_files(folder.path());
        Sample { listing: listing(&model.0), closed: Files::new(), crashed }
    });
    assert!(before.listing != after.listing);
    let flipped = with_database(&after.crashed, |bytes| bytes[FLAGS] ^= 1);
    assert_eq!(open(&after, &flipped, "flipped"), None);
    // A power cut in the commit's first sync, after which only the header has arrived.
    let torn = with_database(&before.crashed, |bytes| {
        bytes[..HEADER].copy_from_slice(&flipped[DATABASE][..HEADER]);
    });
    assert_eq!(open(&before, &torn, "torn"), None);
}

#[test]
fn a_blanked_page_is_refused_or_harmless() {
    let sample = Sample::new();
    for files in [&sample.closed, &sample.crashed] {
        let pages = files[DATABASE].chunks(PAGE).enumerate();
        let is_refused = |&(number, page): &(usize, &[u8])| {
            let blanked = || with_database(files, |bytes| bytes[number * PAGE..][..PAGE].fill(0));
            page != [0; PAGE] && open(&sample, &blanked(), &format!("page {number}")).is_some()
        };
        assert!(pages.filter(is_refused).count() > 5);
    }
}

#[test]
fn a_truncated_database_is_refused_or_lost_only_free_space() {
    let sample = Sample::new();
    for files in [&sample.closed, &sample.crashed] {
        let whole = files[DATABASE].len();
        for length in [0, 1, 9, 100, HEADER, PAGE, 3 * PAGE, whole / 2, whole - PAGE, whole - 1] {
            let truncated = with_database(files, |bytes| bytes.truncate(length));
            let cause = open(&sample, &truncated, &format!("{length} of {whole} bytes"));
            assert!(cause.is_some() || length > 3 * PAGE, "{length} bytes were accepted");
        }
    }
}

#[test]
fn garbage_is_refused() {
    let (sample, mut rng) = (Sample::new(), Rng::with_seed(2));
    for files in [&sample.closed, &sample.crashed] {
        for start in [0, 9, 64, PAGE] {
            let garbage = with_database(files, |bytes| rng.fill(&mut bytes[start..]));
            assert!(open(&sample, &garbage, &format!("garbage from {start}")).is_some());
        }
    }
}

/// The folder after a crash, with its log changed.
fn with_log(sample: &Sample, edit: impl FnOnce(&mut Vec<u8>)) -> Files {
    let mut files = sample.crashed.clone();
    edit(files.get_mut(LOG).unwrap());
    files
}

/// Where the pages of the log start that are not blank. The first is its head.
fn used_pages(sample: &Sample) -> Vec<usize> {
    let pages = sample.crashed[LOG].chunks(PAGE).enumerate();
    let used = Vec::from_iter(pages.filter(|it| it.1 != [0; PAGE]).map(|it| it.0 * PAGE));
    assert!(used.len() > 6 && !sample.closed.contains_key(LOG));
    used
}

#[test]
fn damage_to_one_page_of_the_log_is_harmless_unless_that_is_its_head() {
    let sample = Sample::new();
    for start in used_pages(&sample) {
        let flips = [0, 8, 16, 23, 30].map(|at| with_log(&sample, |log| log[start + at] ^= 1));
        let blanked = with_log(&sample, |log| log[start..][..PAGE].fill(0));
        for files in flips.iter().chain([&blanked]) {
            assert_eq!(open(&sample, files, &format!("page at {start}")).is_some(), start == 0);
        }
    }
}

#[test]
fn a_log_that_has_lost_a_commit_is_refused() {
    let sample = Sample::new();
    let lost = Some("the file `store.log` has lost a commit");
    for start in [PAGE, 3 * PAGE, 5 * PAGE] {
        let blanked = with_log(&sample, |log| log[start..].fill(0));
        assert_eq!(open(&sample, &blanked, "blanked").as_deref(), lost);
    }
    for length in [0, 100, PAGE, 3 * PAGE] {
        assert!(open(&sample, &with_log(&sample, |log| log.truncate(length)), "cut").is_some());
    }
    let mut files = sample.crashed.clone();
    files.remove(LOG);
    assert_eq!(open(&sample, &files, LOG).as_deref(), Some("the file `store.log` is missing"));
}

#[test]
fn a_commit_that_a_power_cut_has_torn_is_there_whole_or_not_at_all() {
    let (folder, mut model) = (tempfile::tempdir().unwrap(), Model::default());
    let (mut store, mut rng) = (Store::open(&folder).unwrap().0, Rng::with_seed(1));
    (0..12).for_each(|_| model.step(&mut rng, &mut store).unwrap());
    let (before, old) = (listing(&model.0), read_files(folder.path()));
    model.step(&mut rng, &mut store).unwrap();
    let (after, new) = (listing(&model.0), read_files(folder.path()));
    assert!(old[DATABASE] == new[DATABASE]);

    // The head is written only after the sync. Of the other sectors, any may have arrived.
    let sectors = (PAGE..new[LOG].len()).step_by(512).map(|start| start..start + 512);
    let written = Vec::from_iter(sectors.filter(|it| old[LOG][it.clone()] != new[LOG][it.clone()]));
    let survives = |tenths: &u8| {
        let mut files = old.clone();
        for sector in written.iter().filter(|_| rng.u8(..10) < *tenths) {
            files.get_mut(LOG).unwrap()[sector.clone()].copy_from_slice(&new[LOG][sector.clone()]);
        }
        let found = listing(&Store::open(folder_with(&files)).unwrap().1);
        assert!(found == before || found == after);
        found == after
    };
    let survivors = Vec::from_iter((0..=10).filter(survives));
    assert!(!survivors.contains(&0) && survivors.contains(&10));
}

#[test]
fn a_crash_loses_nothing_however_often_the_log_has_filled() {
    let (folder, mut model) = (tempfile::tempdir().unwrap(), Model::default());
    let (mut store, mut rng) = (Store::open(&folder).unwrap().0, Rng::with_seed(3));
    let mut databases = Vec::new();
    for step in 1..=600 {
        model.step(&mut rng, &mut store).unwrap();
        if step % 75 == 0 {
            let mut files = read_files(folder.path());
            assert!(listing(&Store::open(folder_with(&files)).unwrap().1) == listing(&model.0));
            databases.extend(files.remove(DATABASE));
        }
    }
    databases.dedup();
    assert!((3..8).contains(&databases.len()), "it was written {} times", databases.len());
}

#[test]
fn a_missing_file_is_named() {
    let sample = Sample::new();
    for name in [DATABASE, "format"] {
        let mut files = sample.closed.clone();
        files.remove(name);
        assert_eq!(open(&sample, &files, name), Some(format!("the file `{name}` is missing")));
    }
}

#[test]
fn a_format_file_that_cannot_be_read_is_named() {
    let sample = Sample::new();
    for text in [&b""[..], b"cypherflow", b"cypherflow 0", b"cypherflow x", b"other 1", b"\xff\xfe"]
    {
        let mut files = sample.closed.clone();
        files.insert("format".into(), text.into());
        let cause = open(&sample, &files, "format");
        assert_eq!(cause.as_deref(), Some("the file `format` names no format version"));
    }
}
