//! All of Experience as a stream of frames: a kind, a length and that many bytes. A checkpoint is one,
//! and so is the entry that seeds a cluster.

use std::io::{self, Read, Write};

use cypherflow_graph::Graph;
use cypherflow_store::{FACTS_SPACE, read_facts, write_facts};

use super::results::{Restorer, Snapshot};

const FACTS: u8 = 0;
const RESULTS: u8 = 1;
/// It holds whatever else the image's writer has to say.
const LAST: u8 = 2;

/// Returns how many bytes it wrote.
pub(super) fn write(
    (results, facts): (Snapshot, &Graph),
    rest: &[u8],
    out: &mut dyn Write,
) -> io::Result<u64> {
    let mut size = 0;
    let mut frame = |kind: u8, bytes: &[u8]| {
        size += bytes.len() as u64;
        [&[kind][..], &(bytes.len() as u64).to_le_bytes(), bytes]
            .iter()
            .try_for_each(|part| out.write_all(part))
    };
    write_facts(facts, None, |batch| frame(FACTS, batch))?;
    results.write(|piece| frame(RESULTS, piece))?;
    frame(LAST, rest)?;
    Ok(size)
}

/// Gives the results to `results`. Returns the facts, and what else was written.
pub(super) fn read(
    results: &mut Restorer<'_>,
    from: &mut dyn Read,
    on_frame: impl Fn(),
) -> io::Result<(Graph, Vec<u8>)> {
    let (mut facts, mut bytes) = (Graph::new(FACTS_SPACE), Vec::new());
    loop {
        let mut head = [0; 9];
        from.read_exact(&mut head)?;
        let [kind, length @ ..] = head;
        let length = u64::from_le_bytes(length);
        bytes.clear();
        if from.take(length).read_to_end(&mut bytes)? as u64 != length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match kind {
            FACTS => read_facts(&mut facts, &bytes, None).map_err(io::Error::other)?,
            RESULTS => results.add(&bytes).map_err(io::Error::other)?,
            LAST => return Ok((facts, bytes)),
            _ => return Err(io::Error::other("a part of it is of an unknown kind")),
        }
        on_frame();
    }
}
