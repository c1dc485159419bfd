//! Finding the NATS server that the tests start, or unpacking Debian's.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The `nats-server` on the PATH. Failing that, Debian's package of it is unpacked in cargo's target
/// folder, which needs no root and changes nothing elsewhere.
pub fn nats_server() -> &'static Path {
    static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path).chain(["/usr/sbin".into()]);
        let found = folders.map(|folder| folder.join("nats-server")).find(|it| it.is_file());
        // A test's program is in `<profile>/deps`.
        let own = || env::current_exe().unwrap().ancestors().nth(2).unwrap().join("nats-server");
        found.unwrap_or_else(|| unpack(&own()))
    });
    &PROGRAM
}

fn unpack(folder: &Path) -> PathBuf {
    fs::create_dir_all(folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let program = folder.join("nats-server");
    if !program.is_file() {
        let scratch = tempfile::tempdir_in(folder).unwrap();
        let script = r#"
            mkdir -p lists/partial
            apt() { apt-get -q -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD" "$@"; }
            apt update; apt download nats-server && dpkg -x nats-server_*.deb . &&
            mv usr/*bin/nats-server .."#;
        let shell = Command::new("sh").args(["-c", script]).current_dir(&scratch).output();
        let why =
            shell.map_or_else(|it| it.to_string(), |it| String::from_utf8_lossy(&it.stderr).into());
        assert!(
            program.is_file(),
            "these tests need `nats-server` on the PATH, and apt could not fetch it:\n{why}"
        );
    }
    program
}
