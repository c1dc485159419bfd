//! What `file()` and `files()` find, with and without a folder that confines them.
#![cfg(unix)]

use std::{
    fs,
    os::unix::fs::symlink,
    process::Command,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use cypherflow::{Engine, Query, WorkingFolder};

use crate::{files::Desk, support::*};

const OUTSIDE: &str = "it leads outside the server";
const PRIVATE: &str = "are private";

/// The value of `expression` with `$p`, or the error.
fn find(engine: &Engine, from: &WorkingFolder, expression: &str, path: &str) -> String {
    let query = Query::new(format!("RETURN {expression}")).param("p", path);
    let rows = engine.query_blocking(query.working_folder(from.clone()));
    rows.map_or_else(|error| error.to_string(), |rows| show(&rows))
}

fn size(engine: &Engine, from: &WorkingFolder, path: &str) -> String {
    find(engine, from, "file($p).size", path)
}

fn list(engine: &Engine, from: &WorkingFolder, glob: &str) -> String {
    find(engine, from, "[f IN files($p) | f.path]", glob).replace('\'', "")
}

#[test]
fn globs_are_sorted_and_alike_with_and_without_confinement() {
    let names =
        ["b.txt", "a.txt", "B.md", ".dot.txt", "d/e/f.txt", "d/g.md", "d.txt", ".git/h.txt"];
    let desk = Desk::with(&names.map(|name| (name, "x")));
    symlink("..", desk.path("d/loop")).unwrap();
    symlink("a.txt", desk.path("link.txt")).unwrap();
    symlink("nothing", desk.path("dangling.txt")).unwrap();
    assert!(Command::new("mkfifo").arg(desk.path("pipe.txt")).status().unwrap().success());
    let (engine, here) = (desk.open([]), desk.working_folder(""));
    for _ in 0..2 {
        for (glob, found) in [
            ("*.txt", "[a.txt, b.txt, d.txt, link.txt]"),
            ("**/*.txt", "[a.txt, b.txt, d.txt, d/e/f.txt, link.txt]"),
            ("**", "[B.md, a.txt, b.txt, d.txt, d/e/f.txt, d/g.md, link.txt]"),
            ("d/**/**/*.{md,t{x,y}t}", "[d/e/f.txt, d/g.md]"),
            ("./d/?.md", "[./d/g.md]"),
            ("*/g.md", "[d/g.md]"),
            ("d/loop/[!a]*.md", "[d/loop/B.md]"),
            ("d/../a.txt", "[d/../a.txt]"),
            (".*", "[.dot.txt]"),
            ("*.png", "[]"),
        ] {
            assert_eq!(list(&engine, &here, glob), found, "{glob}");
        }
        for (glob, complaint) in [
            ("dcos/*.md", "No such file"),
            ("d/", "only folders"),
            ("a**", "recursive wildcards"),
            ("[a", "invalid range"),
            (&"{a,b}".repeat(40), "1024 alternatives"),
        ] {
            assert_mentions(&list(&engine, &here, glob), &["cannot read", glob, complaint]);
        }
        for (path, complaint) in [
            ("none.txt", "No such file"),
            ("d", "it is a folder"),
            (".", "it is a folder"),
            ("pipe.txt", "not a regular file"),
        ] {
            assert_mentions(&size(&engine, &here, path), &["cannot read", path, complaint]);
        }
        assert_eq!(find(&engine, &here, "file(null), files(null)", ""), "null, null");
        engine.files().confine(Some(&desk.path("")), &[]).unwrap();
    }
}

#[test]
fn nothing_leaves_the_folder_or_tells_what_is_outside() {
    let desk = Desk::with(&[("open/a.txt", "abc"), ("open/d/b.txt", "b"), ("shut/there", "psst")]);
    symlink("../shut", desk.path("open/d/../relative")).unwrap();
    symlink(desk.path("shut"), desk.path("open/absolute")).unwrap();
    symlink("../a.txt", desk.path("open/d/inside")).unwrap();
    let (engine, root) = (desk.open([]), WorkingFolder::Default);
    engine.files().confine(Some(&desk.path("open")), &[]).unwrap();

    let shut = desk.path("shut").display().to_string();
    for from in [&root, &desk.working_folder("open")] {
        for way in ["../shut", "d/../../shut", "relative", "absolute", &shut] {
            for path in ["there", "not-there", "../open/a.txt"].map(|it| format!("{way}/{it}")) {
                assert_mentions(&size(&engine, from, &path), &[OUTSIDE]);
                assert_mentions(
                    &engine.files().resolve(&path).unwrap_err().to_string(),
                    &[OUTSIDE],
                );
            }
            assert_mentions(&list(&engine, from, &format!("{way}/*")), &[OUTSIDE]);
        }
        for glob in ["*/there", "*/not-there", "{..,d}/*", "[d]/../../*/*"] {
            assert_mentions(&list(&engine, from, glob), &[OUTSIDE]);
        }
        assert_eq!(list(&engine, from, "**/*.txt"), "[a.txt, d/b.txt]");
        assert_eq!(size(&engine, from, "d/inside"), "3");
    }
    assert_eq!(engine.files().resolve("d/inside").unwrap(), desk.path("open/a.txt"));
    assert_eq!(engine.files().resolve(".").unwrap(), desk.path("open"));
    assert_eq!(size(&engine, &desk.working_folder("shut"), "../open/a.txt"), "3");
    assert_mentions(&size(&engine, &desk.working_folder("shut"), "there"), &[OUTSIDE]);
    assert_mentions(&size(&engine, &WorkingFolder::Elsewhere, "a.txt"), &["does not share"]);

    engine.files().confine(None, &[]).unwrap();
    assert_mentions(&size(&engine, &root, "a.txt"), &["serve --files DIR"]);
    assert_mentions(&list(&engine, &root, "*"), &["serve --files DIR"]);
}

#[test]
fn data_folders_and_secrets_stay_private() {
    let desk = Desk::with(&[("a.txt", "a"), ("token", "psst")]);
    let (engine, root) = (desk.open([]), WorkingFolder::Default);
    drop(Engine::builder().data_folder(desk.path("other")).build().unwrap());
    symlink("data/format", desk.path("to-file")).unwrap();
    symlink("data", desk.path("to-folder")).unwrap();
    fs::hard_link(desk.path("token"), desk.path("twin")).unwrap();
    engine.files().confine(Some(&desk.path("")), &[desk.path("token")]).unwrap();

    for path in ["data/format", "other/format", "to-file", "to-folder/format", "token", "twin"] {
        assert_mentions(&size(&engine, &root, path), &[PRIVATE]);
        assert_mentions(&engine.files().resolve(path).unwrap_err().to_string(), &[PRIVATE]);
    }
    assert_eq!(list(&engine, &root, "**"), "[a.txt]");
    assert_eq!(list(&engine, &root, "*/format"), "[]");
    for folder in ["data", "data/blobs"] {
        let refusal = engine.files().confine(Some(&desk.path(folder)), &[]).unwrap_err();
        assert_mentions(&refusal.to_string(), &["a data folder cannot be served"]);
    }
}

#[test]
fn a_link_that_keeps_changing_never_leads_astray() {
    let desk = Desk::with(&[("real/format", "x")]);
    let (engine, outside) = (desk.open([]), Desk::with(&[("format", "psst")]));
    engine.files().confine(Some(&desk.path("")), &[]).unwrap();
    let is_done = AtomicBool::new(false);
    let sizes = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(SeqCst) {
                for target in [outside.path(""), "data".into()] {
                    symlink(target, desk.path("way")).unwrap();
                    fs::remove_file(desk.path("way")).unwrap();
                    fs::rename(desk.path("real"), desk.path("way")).unwrap();
                    fs::rename(desk.path("way"), desk.path("real")).unwrap();
                }
            }
        });
        let read = std::iter::repeat_with(|| engine.files().ingest("way/format"));
        let sizes = Vec::from_iter(read.flatten().map(|file| file.size()).take(200));
        is_done.store(true, SeqCst);
        sizes
    });
    assert_eq!(sizes, [1; 200]);
}
