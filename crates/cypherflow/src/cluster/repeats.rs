//! Telling a message that the log has stored twice. A log remembers ids only for so long, and an engine
//! that missed an acknowledgement may send its message again much later.

use std::collections::VecDeque;

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};

/// How many authors are remembered.
const AUTHORS: usize = 1024;

/// Each author with the number of its latest message, the most recent author last.
#[derive(Clone, Default)]
pub(super) struct Repeats(VecDeque<(u64, u64)>);

impl Repeats {
    /// Notes a message, and returns whether it has not been seen before. Author 0 numbers at random.
    pub fn is_new(&mut self, author: u64, number: u64) -> bool {
        match self.0.iter().rposition(|it| it.0 == author) {
            _ if author == 0 => return true,
            Some(at) if self.0[at].1 >= number => return false,
            Some(at) => drop(self.0.remove(at)),
            None if self.0.len() >= AUTHORS => drop(self.0.pop_front()),
            None => {}
        }
        self.0.push_back((author, number));
        true
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        self.0.iter().flat_map(|it| [it.0, it.1]).for_each(|count| out.put_count(count));
    }

    /// Takes all that is left.
    pub fn read(from: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let mut all = VecDeque::new();
        while !from.is_finished() {
            all.push_back((from.count()?, from.count()?));
        }
        Ok(Self(all))
    }
}
