//! The file `store.log`: frames that take one sync each.
//!
//! With one sync, a write that a crash tore looks like one that was damaged later. Two things tell
//! them apart. The file's head counts the frames that have been synced, so none of those can go missing
//! unnoticed. That count reaches the disk only with the next frame, so each frame is written twice, on
//! pages of its own, and either copy will do.
//!
//! The file has a fixed size and is overwritten in *rounds*, so a sync has no metadata to write.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Seek, SeekFrom, Write},
};

use blake3::OUT_LEN;

use crate::{
    error::Fault,
    folder::{Folder, LOG, sync_directory},
};

const PAGE: usize = 4096;
const FILE_BYTES: usize = 2 << 20;

/// One filling of the file.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Round {
    /// Later rounds have higher ones.
    pub number: u64,
    /// Starts each of its frames. It is random, so that no stored text can pass for a frame.
    pub salt: u64,
}

#[derive(Debug)]
pub(crate) struct Frames {
    file: File,
    /// `None` while nothing may be appended.
    round: Option<Round>,
    count: u64,
    end: usize,
}

/// Two numbers and some bytes, with their length and their hash.
fn seal(numbers: [u64; 2], body: &[u8]) -> Vec<u8> {
    let mut out = [numbers[0], numbers[1], body.len() as u64].map(u64::to_le_bytes).concat();
    out.extend_from_slice(body);
    out.extend_from_slice(blake3::hash(&out).as_bytes());
    out
}

/// What [`seal`] has put at the start of `bytes`, if that is whole.
fn unseal(bytes: &[u8]) -> Option<([u64; 2], &[u8])> {
    let (head, rest) = bytes.split_first_chunk::<24>()?;
    let number = |at: usize| u64::from_le_bytes(head.as_chunks().0[at]);
    let (body, rest) = rest.split_at_checked(number(2).try_into().ok()?)?;
    let hash = blake3::hash(&bytes[..head.len() + body.len()]);
    (hash == *rest.first_chunk::<OUT_LEN>()?).then(|| ([number(0), number(1)], body))
}

impl Frames {
    /// Replaces the file, which the database must not be counting on.
    pub fn create(folder: &Folder) -> io::Result<Self> {
        let mut file = File::create(folder.log())?;
        file.set_permissions(folder.database().metadata()?.permissions())?;
        // In one write, the system might cache it in larger pages, and later sync those whole.
        (0..FILE_BYTES / PAGE).try_for_each(|_| file.write_all(&[0; PAGE]))?;
        let mut frames = Self { file, round: None, count: 0, end: PAGE };
        frames.write_at(0, &seal([0, 0], &[]))?;
        frames.file.sync_all()?;
        sync_directory(&folder.path).map(|()| frames)
    }

    /// Starts afresh in `round`, or with none takes no more frames.
    pub fn restart(&mut self, round: Option<Round>) {
        (self.round, self.count, self.end) = (round, 0, PAGE);
    }

    pub fn is_started(&self) -> bool {
        self.round.is_some()
    }

    /// Returns once `body` is on disk, or with false if there is no room for it.
    pub fn append(&mut self, body: &[u8]) -> io::Result<bool> {
        let Some(Round { number, salt }) = self.round else { return Ok(false) };
        let mut frame = seal([salt, self.count], body);
        frame.resize(frame.len().next_multiple_of(PAGE), 0);
        frame.extend_from_within(..);
        if self.end + frame.len() > FILE_BYTES {
            return Ok(false);
        }
        self.write_at(self.end, &frame)?;
        self.file.sync_data()?;
        (self.count, self.end) = (self.count + 1, self.end + frame.len());
        self.write_at(0, &seal([number, self.count], &[])).map(|()| true)
    }

    fn write_at(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.seek(SeekFrom::Start(offset as u64))?;
        self.file.write_all(bytes)
    }
}

/// The bodies of the frames of round `number`, which has some only if it has a `salt`.
pub(crate) fn read(folder: &Folder, number: u64, salt: Option<u64>) -> Result<Vec<Vec<u8>>, Fault> {
    let damaged = |how: &str| Err(Fault::Damaged(format!("the file `{LOG}` {how}")));
    let bytes = match fs::read(folder.log()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return if salt.is_some() { damaged("is missing") } else { Ok(Vec::new()) };
        }
        bytes => bytes?,
    };
    let (salt, synced) = match (salt, unseal(&bytes)) {
        (_, Some(([round, _], _))) if round > number => {
            return damaged("is newer than the database");
        }
        // A crash has left it, before it was taken into use or after.
        (None, _) => return Ok(Vec::new()),
        (Some(salt), Some(([round, count], _))) if bytes.len() == FILE_BYTES => {
            (salt, if round == number { count } else { 0 })
        }
        _ => return damaged("has a wrong checksum or length"),
    };
    let starts = (PAGE..FILE_BYTES).step_by(PAGE).map(|start| &bytes[start..]);
    let whole = starts.filter(|rest| rest.starts_with(&salt.to_le_bytes())).filter_map(unseal);
    let frames: BTreeMap<_, _> = whole.map(|([_, place], body)| (place, body)).collect();
    if !frames.keys().copied().eq(0..synced.max(frames.len() as u64)) {
        return damaged("has lost a commit");
    }
    Ok(frames.into_values().map(Vec::from).collect())
}
