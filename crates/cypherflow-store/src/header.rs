//! The one bit of redb's header that has no checksum: it says which of the last two commits counts.
//!
//! If it names the older, either a crash came between the two syncs of a commit or the bit is damaged.
//! Taking the newer one, if that is whole, is right in both cases.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
};

// From the file format in redb's design document.
pub(crate) const FLAGS: u64 = 9;
const PRIMARY: u8 = 1;
const TRANSACTION_IDS: [usize; 2] = [64 + 104, 192 + 104];
const LENGTH: usize = 320;

/// The flags that would make the newer commit count, unless it does.
pub(crate) fn flags_for_newer(database: &Path) -> io::Result<Option<u8>> {
    let mut header = [0; LENGTH];
    File::open(database)?.read_exact(&mut header)?;
    let ids = TRANSACTION_IDS.map(|at| header[at..].first_chunk().copied().map(u64::from_le_bytes));
    let flags = header[FLAGS as usize];
    let primary = usize::from(flags & PRIMARY);
    Ok((ids[1 - primary] > ids[primary]).then_some(flags ^ PRIMARY))
}

pub(crate) fn write_flags(database: &Path, flags: u8) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(database)?;
    file.seek(SeekFrom::Start(FLAGS))?;
    file.write_all(&[flags])?;
    file.sync_data()
}
