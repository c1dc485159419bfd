//! Writes a file so that it is either whole or as it was.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use crate::error::Error;

pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    write_and_rename(path, write).map_err(|error| match error {
        Error::Output(cause) => Error::Write { file: path.display().to_string(), cause },
        other => other,
    })
}

fn write_and_rename(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A pipe or a device has no contents to protect, and must stay what it is.
        return write(&mut BufWriter::new(File::create(path)?));
    }
    // A link stays a link, to the new contents.
    let path = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    // Made by hand, so that it has the permissions of any new file and not those of a private one.
    let draft = tempfile::Builder::new()
        .prefix(".export-")
        .make_in(path.parent().unwrap_or(&path), |path| File::create_new(path))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    write(&mut BufWriter::with_capacity(1 << 16, draft.as_file()))?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(|refused| refused.error)?;
    Ok(())
}
