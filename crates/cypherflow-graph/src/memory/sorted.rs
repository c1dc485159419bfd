use std::sync::Arc;

const MAX_RUN: usize = 512;

/// A sorted set whose clones share memory: a write copies only the run that it lands in.
#[derive(Clone, Debug)]
pub(super) struct SortedSet<T> {
    /// The first item of each run, apart so that searching them touches little memory.
    firsts: Vec<T>,
    /// None is empty.
    runs: Vec<Arc<Vec<T>>>,
    len: usize,
}

impl<T: Clone + Ord> SortedSet<T> {
    /// `items` must be distinct.
    pub fn new(mut items: Vec<T>) -> Self {
        items.sort_unstable();
        let runs: Vec<_> = items.chunks(MAX_RUN / 2).map(|run| Arc::new(run.to_vec())).collect();
        Self { firsts: runs.iter().map(|run| run[0].clone()).collect(), runs, len: items.len() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn first(&self) -> Option<T> {
        self.firsts.first().cloned()
    }

    fn run_of(&self, item: &T) -> usize {
        self.firsts.partition_point(|first| first <= item).saturating_sub(1)
    }

    pub fn insert(&mut self, item: T) {
        let at = self.run_of(&item);
        let Some(run) = self.runs.get_mut(at) else { return *self = Self::new(vec![item]) };
        let Err(position) = run.binary_search(&item) else { return };
        let run = Arc::make_mut(run);
        run.insert(position, item);
        self.firsts[at] = run[0].clone();
        self.len += 1;
        if run.len() == MAX_RUN {
            let upper = run.split_off(MAX_RUN / 2);
            run.shrink_to_fit();
            self.firsts.insert(at + 1, upper[0].clone());
            self.runs.insert(at + 1, Arc::new(upper));
        }
    }

    pub fn remove(&mut self, item: T) {
        let at = self.run_of(&item);
        let Some(run) = self.runs.get_mut(at) else { return };
        let Ok(position) = run.binary_search(&item) else { return };
        Arc::make_mut(run).remove(position);
        self.len -= 1;
        if let Some(first) = run.first() {
            self.firsts[at] = first.clone();
        } else {
            self.firsts.remove(at);
            self.runs.remove(at);
        }
    }

    /// About how many items lie between `first` and `last`; exact if they are in one run.
    pub fn estimate(&self, first: T, last: T) -> usize {
        let (low, high) = (self.run_of(&first), self.run_of(&last));
        let Some(run) = self.runs.get(low) else { return 0 };
        let through_last = self.runs[high].partition_point(|item| *item <= last);
        let whole_runs = if low == high { 0 } else { run.len() + (high - low - 1) * MAX_RUN / 2 };
        whole_runs + through_last - run.partition_point(|item| *item < first)
    }

    /// The items from `start` on, in order.
    pub fn iter_from(&self, start: T) -> impl Iterator<Item = T> {
        let mut runs = self.runs[self.run_of(&start)..].iter();
        let first = runs.next().map_or(&[][..], |run| &run[run.partition_point(|x| *x < start)..]);
        first.iter().chain(runs.flat_map(|run| run.iter())).cloned()
    }
}
