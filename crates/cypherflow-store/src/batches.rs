use redb::Table;

use crate::error::Fault;

/// redb rounds a large value up to a power of two, so a batch ends just short of one.
const BATCH_BYTES: usize = (1 << 20) - (8 << 10);

/// Where a log ends.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct End {
    /// The key of the next batch.
    pub key: u64,
    /// The size of the batches before it.
    pub bytes: u64,
}

/// Appends items to a log, many to a value.
pub(crate) struct Batches<'t> {
    table: Table<'t, u64, &'static [u8]>,
    end: End,
    buffer: Vec<u8>,
}

impl<'t> Batches<'t> {
    /// Goes on from `end`, dropping any batches beyond it.
    pub fn new(mut table: Table<'t, u64, &'static [u8]>, end: End) -> Result<Self, Fault> {
        table.retain_in(end.key.., |_, _| false)?;
        Ok(Self { table, end, buffer: Vec::new() })
    }

    /// Starts an item with its tag, and returns where to write the rest.
    #[inline]
    pub fn item(&mut self, tag: u8) -> Result<&mut Vec<u8>, Fault> {
        if self.buffer.len() >= BATCH_BYTES {
            self.flush()?;
        }
        self.buffer.push(tag);
        Ok(&mut self.buffer)
    }

    fn flush(&mut self) -> Result<(), Fault> {
        if !self.buffer.is_empty() {
            self.table.insert(self.end.key, self.buffer.as_slice())?;
            self.end.key += 1;
            self.end.bytes += self.buffer.len() as u64;
            self.buffer.clear();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<End, Fault> {
        self.flush()?;
        Ok(self.end)
    }
}
