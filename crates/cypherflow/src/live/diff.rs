//! The rows to take out of one list and put in, to make it another.

use std::collections::VecDeque;

use cypherflow_graph::Value;
use foldhash::HashMap;

pub(super) type Row = Vec<Value>;

/// Each row comes with its place: in the old list if it is removed, and in the new one if it is added.
#[derive(Debug, Default)]
pub(super) struct Diff {
    pub removed: Vec<(usize, Row)>,
    pub added: Vec<(usize, Row)>,
}

impl Diff {
    /// Appends the difference between two stretches that start at these places.
    pub fn add(&mut self, (old_start, old): (usize, &[Row]), (new_start, new): (usize, &[Row])) {
        if old == new {
            return;
        }
        let mut places = HashMap::<&Row, VecDeque<usize>>::default();
        old.iter().enumerate().for_each(|(at, row)| places.entry(row).or_default().push_back(at));
        let origins = Vec::from_iter(new.iter().map(|row| places.get_mut(row)?.pop_front()));

        let (mut old_stays, mut new_stays) = (vec![false; old.len()], vec![false; new.len()]);
        for (at, origin) in longest_rising(&origins) {
            (new_stays[at], old_stays[origin]) = (true, true);
        }
        let others = |start: usize, rows: &[Row], stays: Vec<bool>| {
            let rows = (start..).zip(rows).zip(stays).filter(|(_, stays)| !stays);
            Vec::from_iter(rows.map(|((at, row), _)| (at, row.clone())))
        };
        self.removed.extend(others(old_start, old, old_stays));
        self.added.extend(others(new_start, new, new_stays));
    }

    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.added.is_empty()
    }
}

/// The places and numbers of a longest rising subsequence, last first: the rows that need not move.
fn longest_rising(numbers: &[Option<usize>]) -> impl Iterator<Item = (usize, usize)> {
    // For each length, the subsequence of that length that ends lowest.
    let (mut ends, mut before) = (Vec::<(usize, usize)>::new(), vec![None; numbers.len()]);
    for (at, number) in numbers.iter().enumerate().filter_map(|(at, it)| Some((at, (*it)?))) {
        let length = ends.partition_point(|end| end.1 < number);
        before[at] = length.checked_sub(1).map(|shorter| ends[shorter]);
        match ends.get_mut(length) {
            Some(end) => *end = (at, number),
            None => ends.push((at, number)),
        }
    }
    std::iter::successors(ends.last().copied(), move |&(at, _)| before[at])
}
