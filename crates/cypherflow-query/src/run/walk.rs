//! Every trail of a variable-length pattern, depth first, on a stack of its own.
//!
//! Where there are many trails, they mostly pass through the same nodes again and again. So a long
//! walk remembers what it has learnt of each node, and soon runs without asking the graph.

use cypherflow_graph::{Hop, NodeId, Value};
use foldhash::HashMap;

use super::Machine;
use crate::{
    error::Result,
    plan::{Link, Traversal},
};

/// A walk remembers nothing of its first nodes, since most walks end there.
const WARM_UP: usize = 256;
/// Beyond this many nodes, it remembers more only while it keeps meeting them again.
const TRIAL: usize = 1 << 13;
const MAX_REMEMBERED_STEPS: usize = 1 << 20;
const UNKNOWN: u32 = u32::MAX;

pub(super) struct Walk {
    /// The steps of the remembered nodes, up to `floor`, and of each level's node.
    steps: Vec<Step>,
    floor: usize,
    levels: Vec<Level>,
    places: Vec<Place>,
    numbers: HashMap<NodeId, u32>,
    hops: Vec<Hop>,
    /// How often the graph was asked about a node, and how often that was spared.
    asked: usize,
    spared: usize,
    /// The length of the trail before the walk.
    base: usize,
    /// The first node, until the walk has begun.
    origin: Option<NodeId>,
    target: Option<NodeId>,
    pub min: usize,
    pub max: usize,
    /// Whether any trail has been `max` long.
    pub reached_max: bool,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Step {
    hop: Hop,
    /// The number of the node that it reaches, once that is known.
    place: u32,
}

/// What is known of a node.
#[derive(Clone, Copy)]
struct Place {
    /// Its steps.
    first: u32,
    end: u32,
    /// Whether a trail may end there.
    accepted: bool,
    /// Whether its steps were asked for. They are not where a trail is as long as it may be.
    goes_on: bool,
}

/// The steps that are still to be tried from one node of the trail.
struct Level {
    next: u32,
    end: u32,
    /// How many steps there were before it.
    below: u32,
}

impl Machine<'_> {
    /// Where a link starts, and where it must end if that is bound; `None` if either is null.
    #[inline]
    pub(super) fn link_ends(&self, link: &Link) -> Result<Option<(NodeId, Option<NodeId>)>> {
        let Some(from) = self.node(link.from)? else { return Ok(None) };
        Ok(if link.closes {
            self.node(link.to)?.map(|to| (from, Some(to)))
        } else {
            Some((from, None))
        })
    }

    /// [`link_ends`](Self::link_ends), if they satisfy the traversal's conditions on every node.
    pub(super) fn traversal_ends(
        &mut self,
        traversal: &Traversal,
    ) -> Result<Option<(NodeId, Option<NodeId>)>> {
        let Some((from, to)) = self.link_ends(&traversal.link)? else { return Ok(None) };
        for step in traversal.steps.iter().filter(|step| step.on_nodes) {
            for node in [from].into_iter().chain(to) {
                self.set(step.item, Value::NodeRef(node));
                if !self.holds(&step.test)? {
                    return Ok(None);
                }
            }
        }
        Ok((traversal.min <= traversal.max).then_some((from, to)))
    }

    /// Whether a traversal may take `hop`.
    #[inline]
    pub(super) fn allows(&mut self, traversal: &Traversal, hop: Hop) -> Result<bool> {
        for step in &traversal.steps {
            self.set(
                step.item,
                if step.on_nodes { Value::NodeRef(hop.node) } else { Value::RelRef(hop.rel) },
            );
            if !self.holds(&step.test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Binds the traversal's last node, and returns whether it may end there.
    #[inline]
    pub(super) fn ends_at(&mut self, traversal: &Traversal, node: NodeId) -> Result<bool> {
        self.set(traversal.link.to, Value::NodeRef(node));
        for test in &traversal.accept {
            if !self.holds(test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Walk {
    pub fn new(machine: &mut Machine, traversal: &Traversal) -> Result<Option<Self>> {
        Ok(machine.traversal_ends(traversal)?.map(|(origin, target)| Self {
            steps: Vec::new(),
            floor: 0,
            levels: Vec::new(),
            places: Vec::new(),
            numbers: HashMap::default(),
            hops: Vec::new(),
            asked: 0,
            spared: 0,
            base: machine.trail.len(),
            origin: Some(origin),
            target,
            min: traversal.min,
            max: traversal.max,
            reached_max: false,
            bytes: 0,
        }))
    }

    /// Puts the next trail on the machine's, and binds its end.
    pub fn next(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<bool> {
        if let Some(origin) = self.origin.take() {
            let place = self.ask(machine, traversal, origin, self.max > 0)?;
            if self.enter(place, 0) {
                return Ok(self.bind(machine, traversal, origin));
            }
        }
        while let Some(level) = self.levels.last_mut() {
            if level.next == level.end {
                self.steps.truncate(self.floor.max(level.below as usize));
                self.levels.pop();
                continue;
            }
            let at = level.next as usize;
            level.next += 1;
            machine.tick(1)?;
            let (Step { hop, place }, below) = (self.steps[at], self.steps.len());
            let known = self.place(place);
            self.spared += usize::from(known.is_some());
            if known
                .is_some_and(|place| place.goes_on && place.first == place.end && !place.accepted)
            {
                continue;
            }
            machine.trail.truncate(self.base + self.levels.len() - 1);
            if !machine.trail.take(hop) {
                continue;
            }
            let place = known.map_or_else(|| self.learn(machine, traversal, at), Ok)?;
            if self.enter(place, below) {
                return Ok(self.bind(machine, traversal, hop.node));
            }
        }
        machine.release(std::mem::take(&mut self.bytes));
        Ok(false)
    }

    /// What is remembered under `number`, if that is enough for the next step's depth.
    #[inline]
    fn place(&self, number: u32) -> Option<Place> {
        self.places
            .get(number as usize)
            .copied()
            .filter(|place| place.goes_on || self.levels.len() == self.max)
    }

    /// Goes on from a node that has been reached, and returns whether the trail to it is a match.
    #[inline]
    fn enter(&mut self, Place { first, end, accepted, .. }: Place, below: usize) -> bool {
        let depth = self.levels.len();
        if depth == self.max {
            self.reached_max = true;
        } else if first < end {
            self.levels.push(Level { next: first, end, below: below as u32 });
        }
        accepted && depth >= self.min
    }

    #[inline]
    fn bind(&self, machine: &mut Machine, traversal: &Traversal, node: NodeId) -> bool {
        machine.set(traversal.link.to, Value::NodeRef(node));
        machine.set(traversal.link.rel, machine.trail.stretch(self.base, traversal.reversed));
        true
    }

    /// Finds out about the node that step `at` reaches, and remembers it if that seems worthwhile.
    #[inline(never)]
    fn learn(&mut self, machine: &mut Machine, traversal: &Traversal, at: usize) -> Result<Place> {
        let (node, goes_on) = (self.steps[at].hop.node, self.levels.len() < self.max);
        if let Some(&number) = self.numbers.get(&node)
            && let Some(place) = self.place(number)
        {
            self.steps[at].place = number;
            self.spared += 1;
            return Ok(place);
        }
        let place = self.ask(machine, traversal, node, goes_on)?;
        let pays =
            self.places.len() < TRIAL.max(self.spared) && self.steps.len() < MAX_REMEMBERED_STEPS;
        if self.asked > WARM_UP && pays && machine.has_room(self.bytes * 16) {
            self.steps[at].place = self.places.len() as u32;
            self.numbers.insert(node, self.places.len() as u32);
            self.places.push(place);
            self.floor = self.steps.len();
        }
        Ok(place)
    }

    /// The node's steps are added only if the walk `goes_on`.
    fn ask(
        &mut self,
        machine: &mut Machine,
        traversal: &Traversal,
        node: NodeId,
        goes_on: bool,
    ) -> Result<Place> {
        self.asked += 1;
        let first = self.steps.len() as u32;
        if goes_on {
            traversal.link.hops(machine.graph(), node, None, &mut self.hops);
            machine.tick(self.hops.len())?;
            for hop in self.hops.drain(..) {
                if machine.allows(traversal, hop)? {
                    self.steps.push(Step { hop, place: UNKNOWN });
                }
            }
            let bytes = (self.steps.capacity() + 2 * self.places.capacity()) * size_of::<Step>();
            if bytes > self.bytes {
                machine.hold(bytes - std::mem::replace(&mut self.bytes, bytes))?;
            }
        }
        let accepted =
            self.target.is_none_or(|target| target == node) && machine.ends_at(traversal, node)?;
        Ok(Place { first, end: self.steps.len() as u32, accepted, goes_on })
    }
}
