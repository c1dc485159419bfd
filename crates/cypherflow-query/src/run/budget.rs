//! The limits on time and memory.
//!
//! Memory is counted, not measured. What an expression allocates is *loose*: most of it is soon
//! freed, unseen. When a row is kept, its values are charged up to what is loose, so a list that
//! many rows share is charged once. When too much is loose, the slots are weighed to see how much
//! of it is still there.
//!
//! Besides, no one value may weigh more than the limit, counting shared parts each time they
//! appear. That bounds the time of comparing, hashing or copying it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use cypherflow_graph::{MAX_NESTING, Value};
use foldhash::HashSet;

use super::{Machine, is_inline};
use crate::{Context, Error, ErrorKind, Limits, error::Result};

/// The size of a value, apart from what it points to.
pub(crate) const CELL: usize = size_of::<Value>();
/// About what an allocation or a map's entry costs beyond its contents.
const OVERHEAD: usize = 48;
/// The steps between two looks at the clock.
const INTERVAL: usize = 1024;

pub(super) struct Budget<'a> {
    steps_left: usize,
    started: Option<Instant>,
    limits: Limits,
    cancel: Option<&'a AtomicBool>,
    /// The tables and sets of the programs that are running.
    pub held: usize,
    /// Writes and returned rows.
    kept: usize,
    loose: usize,
}

impl<'a> Budget<'a> {
    #[inline]
    pub fn new(&Context { limits, cancel, .. }: &Context<'a>) -> Self {
        Self { steps_left: INTERVAL, started: None, limits, cancel, held: 0, kept: 0, loose: 0 }
    }

    /// Goes back to holding `held` bytes. What the rest pointed to may live on in the slots.
    #[inline]
    pub fn release_to(&mut self, held: usize) {
        self.loose = self.loose.saturating_add(self.held.saturating_sub(held));
        self.held = held;
    }

    #[inline]
    fn room(&self) -> usize {
        self.limits.memory.saturating_sub(self.held.saturating_add(self.kept))
    }

    #[cold]
    fn out_of_memory(&self) -> Error {
        let limit = match self.limits.memory {
            bytes if bytes < 1 << 20 => format!("{bytes} bytes"),
            bytes => format!("{} MiB", bytes >> 20),
        };
        Error::new(
            ErrorKind::MemoryLimit,
            format!("the query needs more than its {limit} of memory"),
        )
    }
}

impl<'a> Machine<'a> {
    /// Tells work outside the machine when [`check_limits`](Self::check_limits) would fail.
    pub fn stop_signal(&self) -> impl Fn() -> bool + Sync + use<'a> {
        let Budget { started, limits, cancel, .. } = self.budget;
        move || {
            cancel.is_some_and(|flag| flag.load(Relaxed))
                || started.is_some_and(|started| started.elapsed() > limits.time)
        }
    }

    /// Counts `steps` of work, each of some nanoseconds.
    #[inline]
    pub fn tick(&mut self, steps: usize) -> Result<()> {
        match self.budget.steps_left.checked_sub(steps) {
            Some(left) => self.budget.steps_left = left,
            None => self.check_limits()?,
        }
        Ok(())
    }

    /// Counts the work of comparing or hashing `value`.
    #[inline]
    pub fn tick_for(&mut self, value: &Value) -> Result<()> {
        self.tick(effort(value))
    }

    #[cold]
    pub fn check_limits(&mut self) -> Result<()> {
        self.budget.steps_left = INTERVAL;
        self.check_cancel()?;
        let (now, limit) = (Instant::now(), self.budget.limits.time);
        if now.duration_since(*self.budget.started.get_or_insert(now)) > limit {
            let message = format!("the query ran for longer than its limit of {limit:?}");
            return Err(Error::new(ErrorKind::TimeLimit, message));
        }
        self.check_room((self.hops.len() + self.ids.len() + self.trail.len()) * CELL)
    }

    #[inline]
    pub fn check_cancel(&self) -> Result<()> {
        match self.budget.cancel {
            Some(flag) if flag.load(Relaxed) => Err(Error::cancelled()),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn has_room(&self, bytes: usize) -> bool {
        bytes <= self.budget.room()
    }

    #[inline]
    pub fn check_room(&self, bytes: usize) -> Result<()> {
        if self.has_room(bytes) { Ok(()) } else { Err(self.budget.out_of_memory()) }
    }

    /// Charges for memory that lasts until the current program ends.
    #[inline]
    pub fn hold(&mut self, bytes: usize) -> Result<()> {
        self.check_room(bytes)?;
        self.budget.held += bytes;
        Ok(())
    }

    pub fn release(&mut self, bytes: usize) {
        self.budget.held = self.budget.held.saturating_sub(bytes);
    }

    /// Charges for memory that outlasts the statement.
    #[inline]
    pub fn keep(&mut self, bytes: usize) -> Result<()> {
        self.check_room(bytes)?;
        self.budget.kept += bytes;
        Ok(())
    }

    /// What it costs to keep `value`, beyond what has been charged before.
    #[inline]
    pub fn claim(&mut self, value: &Value) -> usize {
        if self.budget.loose == 0 || is_inline(value) {
            return CELL;
        }
        let mut left = self.budget.loose;
        let _ = weigh(value, MAX_NESTING, &mut left);
        CELL + std::mem::replace(&mut self.budget.loose, left) - left
    }

    /// A copy of `value`, charged as [held](Self::hold).
    #[inline]
    pub fn hold_slot(&mut self, slot: usize) -> Result<Value> {
        let value = self.get(slot).clone();
        self.hold_value(&value)?;
        Ok(value)
    }

    #[inline]
    pub fn hold_value(&mut self, value: &Value) -> Result<()> {
        let bytes = self.claim(value);
        self.hold(bytes)
    }

    /// Announces that an expression allocates `bytes`.
    #[inline]
    pub fn allocate(&mut self, bytes: usize) -> Result<()> {
        let bytes = bytes.saturating_add(OVERHEAD);
        if self.budget.loose.saturating_add(bytes) > self.budget.room() {
            self.audit()?;
            self.check_room(self.budget.loose.saturating_add(bytes))?;
        }
        self.budget.loose += bytes;
        self.tick(bytes / CELL)
    }

    /// Lowers what is loose to what the slots still hold.
    #[cold]
    fn audit(&mut self) -> Result<()> {
        let (mut left, mut seen) = (self.budget.loose, HashSet::default());
        for value in &self.state.slots {
            if !matches!(value, Value::List(items) if !seen.insert(Arc::as_ptr(items))) {
                let _ = weigh(value, MAX_NESTING, &mut left);
            }
        }
        self.budget.loose -= left;
        self.tick(self.state.slots.len() + self.budget.loose / CELL)
    }

    /// Adds `item` to the `weight` of a list or map that is being built around it.
    #[inline]
    pub fn nest(&mut self, weight: &mut usize, item: &Value) -> Result<()> {
        *weight += CELL;
        if !is_inline(item) {
            *weight += self.weight_within(item, MAX_NESTING - 1)?;
        }
        if *weight > self.budget.limits.memory { Err(self.budget.out_of_memory()) } else { Ok(()) }
    }

    /// The weight of a value that may nest `levels` deep.
    pub fn weight_within(&mut self, value: &Value, levels: usize) -> Result<usize> {
        let mut left = self.budget.limits.memory;
        match weigh(value, levels, &mut left) {
            Err(Excess::Weight) => Err(self.budget.out_of_memory()),
            Err(Excess::Depth) => Err(too_deep()),
            Ok(()) => {
                let weight = self.budget.limits.memory - left;
                self.tick(weight / CELL).map(|()| weight)
            }
        }
    }
}

pub(super) fn too_deep() -> Error {
    Error::new(ErrorKind::NestingLimit, format!("lists and maps nest more than {MAX_NESTING} deep"))
}

/// A list whose items an expression computes.
#[derive(Default)]
pub(crate) struct ListBuilder {
    items: Vec<Value>,
    weight: usize,
}

impl ListBuilder {
    pub fn with_capacity(items: usize) -> Self {
        Self { items: Vec::with_capacity(items), weight: 0 }
    }

    #[inline]
    pub fn push(&mut self, machine: &mut Machine, item: Value) -> Result<()> {
        machine.nest(&mut self.weight, &item)?;
        self.items.push(item);
        Ok(())
    }

    pub fn finish(self, machine: &mut Machine) -> Result<Value> {
        machine.allocate(self.items.len() * CELL)?;
        Ok(Value::List(Arc::new(self.items)))
    }
}

/// A list or map counts for many steps, because its items may be far larger than it looks.
#[inline]
pub(crate) fn effort(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() / 64,
        Value::List(items) => INTERVAL / 8 + items.len(),
        Value::Map(_) => INTERVAL / 8,
        Value::PathRef(path) => path.hops.len(),
        _ => 0,
    }
}

enum Excess {
    Weight,
    Depth,
}

/// Takes the bytes that `value` points to from `left`, stopping when that runs out.
fn weigh(value: &Value, levels: usize, left: &mut usize) -> Result<(), Excess> {
    let own = match value {
        Value::String(text) => text.len(),
        Value::List(items) => items.len() * CELL,
        Value::Map(map) => map.len() * OVERHEAD + 4 * OVERHEAD,
        Value::PathRef(path) => path.hops.len() * CELL,
        _ => return Ok(()),
    };
    *left = std::mem::take(left).checked_sub(own + OVERHEAD).ok_or(Excess::Weight)?;
    let mut inner =
        |item: &Value| if is_inline(item) { Ok(()) } else { weigh(item, levels - 1, left) };
    match value {
        Value::List(_) | Value::Map(_) if levels == 0 => Err(Excess::Depth),
        Value::List(items) => items.iter().try_for_each(inner),
        Value::Map(map) => map.values().try_for_each(&mut inner),
        _ => Ok(()),
    }
}
