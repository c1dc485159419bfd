//! What a command and a server say to each other. It is private to them, and no part of the HTTP API.
//!
//! Both bodies of a job's request are frames: a byte for the kind, a length in four, and the content.
//! The request is the [`Order`], then each file's bytes, with an empty frame after each file. The
//! response is what the job prints, with a [`Report`] of its progress now and then, and of its end.

use std::io::{self, Read};

use cypherflow::WorkingFolder;
use serde::{Deserialize, Serialize};

use crate::{
    commands::Job,
    error::Error,
    output::{Cue, Format},
    progress::Reading,
};

/// GET gives the [`Greeting`], POST starts a job, and DELETE with a job's id cancels it. The number
/// changes with anything that an older release would misread.
pub(super) const PATH: &str = "/commands/1";
/// A request header with the [`Greeting::instance`] that is meant. Any other server refuses it.
pub(super) const INSTANCE: &str = "cypherflow-instance";
/// A response header with the job's id.
pub(super) const JOB: &str = "cypherflow-job";

/// The kinds of frame.
pub(super) const JSON: u8 = b'j';
pub(super) const DATA: u8 = b'd';
pub(super) const ERRORS: u8 = b'e';

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Greeting {
    /// Random for each start of a server.
    pub instance: String,
    /// The most bytes in an [`Order`].
    pub max_body: u64,
    /// The most bytes in a job's files.
    pub max_import: u64,
    /// The digest of its manifest.
    pub manifest: Option<String>,
    /// The name of its cluster.
    pub cluster: Option<String>,
    /// Its `--files` folder.
    pub files: Option<super::Landmark>,
}

impl Greeting {
    pub(super) fn check_order(&self, size: u64) -> Result<(), Error> {
        check_size("the command is", size, self.max_body, "--max-body")
    }

    pub(super) fn check_files(&self, size: u64) -> Result<(), Error> {
        check_size("the files are", size, self.max_import, "--max-import")
    }
}

fn check_size(subject: &str, size: u64, limit: u64, flag: &str) -> Result<(), Error> {
    if size <= limit {
        return Ok(());
    }
    Err(Error::TooLarge(format!(
        "{subject} larger than the server's limit of {limit} bytes, which `serve {flag}` sets"
    )))
}

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub job: Job,
    pub format: Format,
    #[serde(default = "unknown_folder")]
    pub folder: WorkingFolder,
}

fn unknown_folder() -> WorkingFolder {
    WorkingFolder::Elsewhere
}

#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Cue(Cue),
    Progress(Reading),
    Succeeded,
    /// A submission did not succeed, and its outcome has been shown.
    Unsuccessful,
    Failed {
        message: String,
        is_bad_input: bool,
    },
}

pub(super) fn put(frames: &mut Vec<u8>, kind: u8, content: &[u8]) -> io::Result<()> {
    let length = u32::try_from(content.len()).map_err(|_| io::Error::other("it exceeds 4 GiB"))?;
    frames.push(kind);
    frames.extend(length.to_be_bytes());
    frames.extend_from_slice(content);
    Ok(())
}

pub(super) fn put_json(frames: &mut Vec<u8>, content: &impl Serialize) -> io::Result<()> {
    put(frames, JSON, &serde_json::to_vec(content)?)
}

/// The kind and the length of the next frame.
pub(super) fn read_head(frames: &mut impl Read) -> io::Result<(u8, u64)> {
    let mut head = [0; 5];
    frames.read_exact(&mut head)?;
    let [kind, length @ ..] = head;
    Ok((kind, u32::from_be_bytes(length).into()))
}

/// Copies the content of the frame whose head has just been read.
pub(super) fn read_content(
    frames: &mut impl Read,
    length: u64,
    out: &mut impl io::Write,
) -> io::Result<()> {
    let is_whole = io::copy(&mut frames.take(length), out)? == length;
    if is_whole { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}
