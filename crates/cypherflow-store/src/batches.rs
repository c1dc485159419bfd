use std::io;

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

/// Takes a batch and its key.
type Sink<'t> = Box<dyn FnMut(u64, &[u8]) -> Result<(), Fault> + 't>;

/// Appends items to a log, many to a value.
pub(crate) struct Batches<'t> {
    sink: Sink<'t>,
    end: End,
    buffer: Vec<u8>,
    /// Where its last item starts.
    last_item: usize,
}

impl<'t> Batches<'t> {
    /// Goes on from `end`, dropping any batches beyond it.
    pub fn new(mut table: Table<'t, u64, &'static [u8]>, end: End) -> Result<Self, Fault> {
        table.retain_in(end.key.., |_, _| false)?;
        let insert = move |key, batch: &[u8]| Ok(table.insert(key, batch).map(drop)?);
        Ok(Self::to(insert).after(end))
    }

    /// Has the log go on from `end`.
    pub fn after(self, end: End) -> Self {
        Self { end, ..self }
    }

    /// A new log, whose batches go to `sink`.
    pub fn to(sink: impl FnMut(u64, &[u8]) -> Result<(), Fault> + 't) -> Self {
        Self { sink: Box::new(sink), end: End::default(), buffer: Vec::new(), last_item: 0 }
    }

    /// Gives `sink` the batches of a new log that `write` fills.
    pub fn stream(
        write: impl FnOnce(&mut Batches<'_>) -> Result<(), Fault>,
        mut sink: impl FnMut(u64, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut written = Ok(());
        let mut log = Batches::to(|key, batch| {
            written = sink(key, batch);
            written.as_ref().map_err(|error| Fault::Io(error.to_string())).copied()
        });
        // Only the sink can fail, and its error has been kept as it was.
        write(&mut log).and_then(|()| log.finish()).ok();
        written
    }

    /// About how much of the disk `write` takes.
    pub fn measure(write: impl FnOnce(&mut Batches<'_>) -> Result<(), Fault>) -> u64 {
        let mut total = 0;
        let mut log = Batches::to(|_, batch| {
            total += if batch.len() > BATCH_BYTES / 2 {
                batch.len().next_power_of_two()
            } else {
                batch.len()
            };
            Ok(())
        });
        write(&mut log).and_then(|()| log.finish()).ok();
        total as u64
    }

    /// Starts an item with its tag, and returns where to write the rest.
    #[inline]
    pub fn item(&mut self, tag: u8) -> Result<&mut Vec<u8>, Fault> {
        if self.buffer.len() >= BATCH_BYTES {
            self.cut()?;
        }
        self.last_item = self.buffer.len();
        self.buffer.push(tag);
        Ok(&mut self.buffer)
    }

    /// Sends an overfull batch, without its last item unless that is a batch by itself.
    #[cold]
    fn cut(&mut self) -> Result<(), Fault> {
        let last_item = std::mem::take(&mut self.last_item);
        self.send(last_item)?;
        if self.buffer.len() >= BATCH_BYTES { self.send(self.buffer.len()) } else { Ok(()) }
    }

    fn send(&mut self, length: usize) -> Result<(), Fault> {
        if length > 0 {
            (self.sink)(self.end.key, &self.buffer[..length])?;
            self.end.key += 1;
            self.end.bytes += length as u64;
            self.buffer.drain(..length);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<End, Fault> {
        if self.buffer.len() >= BATCH_BYTES {
            self.cut()?;
        }
        self.send(self.buffer.len())?;
        Ok(self.end)
    }
}

/// How much of the disk an item takes, among others of its size.
pub(crate) fn footprint(bytes: usize) -> u64 {
    match BATCH_BYTES / bytes {
        0 => bytes.next_power_of_two() as u64,
        in_batch => (BATCH_BYTES.next_power_of_two() / in_batch) as u64,
    }
}
