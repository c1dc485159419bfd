//! A graph is read at a *moment*, and what has expired by then reads as absent.
//!
//! So a million elements expire as fast as one, and [reclaiming](super::Transaction::reclaim) them
//! changes nothing that a reader sees. Reads check deadlines only while something is *overdue*: expired
//! and not yet reclaimed.

use std::sync::{Arc, LazyLock};

use roaring::RoaringBitmap;

use super::{
    Changes, Graph, Rel,
    adjacency::Link,
    sorted::SortedSet,
    weights::{NEVER, Share, WeightChange, Weights},
};
use crate::{GraphRead, Properties, Record, Symbol, Value};

/// The property that says when a node or relationship expires, in milliseconds since 1970.
pub static EXPIRES_AT: LazyLock<Symbol> = LazyLock::new(|| "expiresAt".into());
/// The property that reads as the sum of a relationship's live contributions.
pub static WEIGHT: LazyLock<Symbol> = LazyLock::new(|| "weight".into());

/// The moment of a graph that has not been given one. It is before every deadline.
const TIMELESS: i64 = i64::MIN;

#[inline]
pub(super) fn deadline_of(properties: &Properties) -> i64 {
    match properties.get(*EXPIRES_AT) {
        Some(&Value::Integer(time)) => time.max(TIMELESS + 1),
        _ => NEVER,
    }
}

/// The nodes or the relationships that will expire or lose weight, soonest first.
#[derive(Clone, Debug)]
pub(super) struct Deadlines {
    queue: Option<Arc<SortedSet<(i64, u32)>>>,
    earliest: i64,
    /// Those that the open transaction wrote already expired. It may go on using them.
    pub spared: RoaringBitmap,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { queue: None, earliest: NEVER, spared: RoaringBitmap::new() }
    }
}

impl Deadlines {
    #[inline]
    pub fn update(&mut self, index: u32, old: i64, new: i64) {
        if old != new {
            self.requeue(index, old, new);
        }
    }

    fn requeue(&mut self, index: u32, old: i64, new: i64) {
        let empty = || Arc::new(SortedSet::new(Vec::new()));
        let queue = Arc::make_mut(self.queue.get_or_insert_with(empty));
        if old != NEVER {
            queue.remove((old, index));
        }
        if new != NEVER {
            queue.insert((new, index));
        }
        self.earliest = queue.first().map_or(NEVER, |first| first.0);
    }

    /// Those with a deadline after `start`, and no later than `end`.
    pub fn within(&self, start: i64, end: i64) -> impl Iterator<Item = u32> {
        let later = self.queue.iter().flat_map(move |queue| queue.iter_from((start + 1, 0)));
        later.take_while(move |entry| entry.0 <= end).map(|entry| entry.1)
    }

    pub fn due(&self, now: i64) -> impl Iterator<Item = u32> {
        self.within(TIMELESS, now)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Moment(i64);

impl Default for Moment {
    fn default() -> Self {
        Self(TIMELESS)
    }
}

impl Graph {
    /// The time at which the graph is read. Until one is set, nothing expires.
    #[inline]
    pub fn moment(&self) -> i64 {
        self.moment.0
    }

    /// Sets the time at which the graph is read. Going back while something
    /// [is overdue](Self::is_overdue) revives whatever part of it has not been reclaimed.
    pub fn set_moment(&mut self, now: i64) {
        self.moment = Moment(now.min(NEVER - 1));
    }

    /// When the first thing that the graph holds expires, or did.
    #[inline]
    pub fn deadline(&self) -> Option<i64> {
        Some(self.node_deadlines.earliest.min(self.rel_deadlines.earliest)).filter(|&it| it < NEVER)
    }

    /// Whether it holds something that has expired.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.hides_nodes() || self.rel_deadlines.earliest <= self.moment()
    }

    /// Whether it may read differently at the later time `now`.
    pub fn ages_by(&self, now: i64) -> bool {
        now > self.moment() && self.deadline().is_some_and(|deadline| deadline <= now)
    }

    /// A snapshot at another moment. The two share their indexes, also those yet to be built.
    pub fn at(self: &Arc<Self>, now: i64) -> Self {
        let mut later = Self {
            space: self.space,
            nodes: self.nodes.clone(),
            rels: self.rels.clone(),
            outgoing: self.outgoing.clone(),
            incoming: self.incoming.clone(),
            by_label: self.by_label.clone(),
            kinds: self.kinds.clone(),
            kind_of: self.kind_of.clone(),
            vacant_nodes: self.vacant_nodes.clone(),
            vacant_rels: self.vacant_rels.clone(),
            indexes: Default::default(),
            texts: Default::default(),
            lender: Some(Arc::clone(self.lender.as_ref().unwrap_or(self))),
            declared: self.declared.clone(),
            weights: self.weights.clone(),
            node_deadlines: self.node_deadlines.clone(),
            rel_deadlines: self.rel_deadlines.clone(),
            moment: self.moment,
        };
        later.set_moment(now);
        later
    }

    /// Exactly how many nodes have `label`. It takes time in proportion to what is overdue.
    pub fn count_nodes(&self, label: Option<Symbol>) -> usize {
        let hidden = self.node_deadlines.due(self.moment()).filter(|&it| self.node(it).is_none());
        let hidden = hidden.filter_map(|node| self.stored_node(node));
        let counted = |node: &&Record| label.is_none_or(|label| node.labels.has(label));
        self.estimate_nodes(label) - hidden.filter(counted).count()
    }

    /// Likewise, how many relationships have `rel_type`.
    pub fn count_rels(&self, rel_type: Option<Symbol>) -> usize {
        let now = self.moment();
        let of_nodes = self.node_deadlines.due(now).flat_map(|node| self.stored_links(node));
        let suspects = of_nodes.map(|link| link.rel).chain(self.rel_deadlines.due(now));
        let hidden: RoaringBitmap = suspects.filter(|&rel| self.rel(rel).is_none()).collect();
        let hidden = hidden.iter().filter_map(|rel| self.stored_rel(rel));
        let counted = |rel: &&Rel| rel_type.is_none_or(|name| rel.rel_type == name);
        self.estimate_rels(rel_type) - hidden.filter(counted).count()
    }

    /// The contributions that are held for the relationship in slot `index`, expired or not.
    pub fn stored_shares(&self, index: u32) -> impl Iterator<Item = Share> {
        self.weights_of(index).into_iter().flat_map(Weights::iter)
    }

    /// Changes the contributions of the relationship in slot `index`, unchecked. For loading a graph.
    pub fn put_weight(&mut self, index: u32, change: WeightChange) {
        self.reweigh(index, |slot| match change {
            WeightChange::Add(share) => drop(Weights::add(slot, share)),
            WeightChange::DropThrough(time) => Weights::drop_through(slot, time),
        });
    }

    /// Where this graph reads differently from `older`, a snapshot of it. The time that it takes goes by
    /// what has been written or has expired since, and hardly by the graph's size.
    pub fn changes_since(&self, older: &Graph) -> Changes {
        let (mut nodes, mut rels) =
            (self.nodes.differences(&older.nodes), self.rels.differences(&older.rels));
        rels.extend(self.weights.differences(&older.weights));
        if self.is_overdue() || older.is_overdue() {
            let (a, b) = (self.moment(), older.moment());
            if a != b {
                nodes.extend(self.node_deadlines.within(a.min(b), a.max(b)));
                rels.extend(self.rel_deadlines.due(a.max(b)));
            }
            nodes.retain(|&node| self.node(node) != older.node(node));
            let flipped =
                nodes.iter().filter(|&&it| self.node(it).is_some() != older.node(it).is_some());
            rels.extend(flipped.flat_map(|&node| self.stored_links(node)).map(|link| link.rel));
        }
        for slots in [&mut nodes, &mut rels] {
            slots.sort_unstable();
            slots.dedup();
        }
        rels.retain(|&rel| self.reading_of(rel) != older.reading_of(rel));
        Changes { nodes, rels, indexes: self.declared != older.declared, weights: Vec::new() }
    }

    fn reading_of(&self, rel: u32) -> Option<(&Rel, Option<f32>, i64)> {
        Some((self.rel(rel)?, self.weight(rel), self.live_deadline(rel)))
    }

    #[inline]
    pub(super) fn hides_nodes(&self) -> bool {
        self.node_deadlines.earliest <= self.moment()
    }

    #[inline(never)]
    pub(super) fn is_node_live(&self, index: u32, node: &Record) -> bool {
        deadline_of(&node.properties) > self.moment() || self.node_deadlines.spared.contains(index)
    }

    #[inline(never)]
    pub(super) fn is_rel_live(&self, index: u32, rel: &Rel) -> bool {
        let now = self.moment();
        (deadline_of(rel.properties()) > now || self.rel_deadlines.spared.contains(index))
            && self.weights_of(index).is_none_or(|it| it.deadline_after(now).is_some())
            && (!self.hides_nodes() || self.node(rel.from).and(self.node(rel.to)).is_some())
    }

    pub(super) fn stored_links(&self, node: u32) -> impl Iterator<Item = Link> {
        let sides = [&self.outgoing, &self.incoming].into_iter();
        sides.filter_map(move |side| side.get(node as usize)).flat_map(|links| links.iter())
    }

    #[inline]
    pub(super) fn weights_of(&self, rel: u32) -> Option<&Weights> {
        self.weights.get(rel as usize)?.as_ref()
    }

    #[inline]
    pub(super) fn weight(&self, rel: u32) -> Option<f32> {
        self.weights_of(rel).map(|weights| weights.at(self.moment()))
    }

    /// When a relationship next loses weight or expires by itself.
    pub(super) fn live_deadline(&self, rel: u32) -> i64 {
        let share = self.weights_of(rel).and_then(|it| it.deadline_after(self.moment()));
        self.own_deadline(rel).min(share.unwrap_or(NEVER))
    }

    /// A relationship's place in the queue.
    #[inline]
    pub(super) fn stored_deadline(&self, rel: u32) -> i64 {
        self.own_deadline(rel).min(self.weights_of(rel).map_or(NEVER, Weights::deadline))
    }

    #[inline]
    fn own_deadline(&self, rel: u32) -> i64 {
        self.stored_rel(rel).map_or(NEVER, |rel| deadline_of(rel.properties()))
    }

    pub(super) fn reweigh<T>(
        &mut self,
        rel: u32,
        change: impl FnOnce(&mut Option<Weights>) -> T,
    ) -> T {
        let old = self.stored_deadline(rel);
        let value = change(self.weights.slot(rel as usize));
        self.rel_deadlines.update(rel, old, self.stored_deadline(rel));
        value
    }
}
