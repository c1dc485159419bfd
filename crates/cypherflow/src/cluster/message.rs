//! The form of a message in the log: a head, and then entries.

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};

use super::{Kind, Message, apply::Stamp};

/// The first byte of every message.
const FORMAT: u8 = 1;

pub(super) struct Opened<'a> {
    pub stamp: Stamp,
    /// The number that its author gave the first entry.
    pub first: u64,
    pub entries: Vec<(Kind, &'a [u8])>,
}

pub(super) fn head(author: u64, first: u64, time: u64) -> Vec<u8> {
    let mut message = vec![FORMAT];
    [author, first, time].into_iter().for_each(|it| message.put_count(it));
    message
}

pub(super) fn put_entry(message: &mut Vec<u8>, kind: Kind, bytes: &[u8]) {
    message.push(kind as u8);
    message.put_count(bytes.len() as u64);
    message.extend(bytes);
}

/// One empty entry from a process that is no replica, and so has no number and no say in the time.
pub(super) fn anonymous(kind: Kind) -> Vec<u8> {
    // Its author and number must still tell it from any other message.
    let mut message = head(0, crate::random() >> 1, 0);
    put_entry(&mut message, kind, &[]);
    message
}

pub(super) fn open(message: &Message) -> Result<Opened<'_>, Malformed> {
    let (mut from, mut entries) = (Decoder::new(&message.bytes), Vec::new());
    if from.array()? != [FORMAT] {
        return Err(Malformed("a later release has written to it"));
    }
    let (author, first, time) = (from.count()?, from.count()?, from.count()?);
    while !from.is_finished() {
        entries.push((Kind::read(&mut from)?, from.bytes()?));
    }
    Ok(Opened { stamp: Stamp { position: message.position, time, author }, first, entries })
}
