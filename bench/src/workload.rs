//! What is measured, by whom, and against which goals.

use std::{collections::BTreeMap, path::Path, time::Instant};

use anyhow::Result;

/// The contender that ratios and goals refer to. Its variants have names that start with this.
pub const OURS: &str = "cypherflow";

pub struct Workload {
    pub name: &'static str,
    pub figures: Vec<Figure>,
    pub entries: Vec<Entry>,
}

/// One of the numbers that a workload yields.
pub struct Figure {
    /// Its name in a [`Sample`].
    pub key: &'static str,
    pub title: &'static str,
    pub unit: Unit,
    pub goals: Vec<Goal>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// The only unit of which more is better.
    PerSecond,
    Seconds,
    Bytes,
}

#[derive(Clone, Copy)]
pub enum Goal {
    /// Cypherflow does at least this many times as well as that contender.
    Times(f64, &'static str),
    /// Cypherflow's figure is at most this.
    AtMost(f64),
}

/// One contender's part in a workload.
pub struct Entry {
    pub contender: &'static str,
    pub size: Size,
    pub need: Option<Need>,
    /// Whether its figures vary too little to be worth repeating.
    pub is_measured_once: bool,
    pub measure: Measure,
}

pub type Measure = Box<dyn Fn(&Job) -> Result<Sample>>;

#[derive(Clone, Copy)]
pub enum Size {
    Scaled(usize),
    Fixed(usize),
}

/// What a contender needs beside this binary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Python,
}

/// One measurement to take.
pub struct Job<'a> {
    pub size: usize,
    pub seed: u64,
    /// An empty folder, which is deleted afterwards.
    pub scratch: &'a Path,
    /// When processes that the job started are killed.
    pub deadline: Instant,
}

/// The figures of one measurement by key, each a number or the reason why there is none.
pub type Sample = BTreeMap<String, Result<f64, String>>;

pub fn sample<const N: usize>(figures: [(&str, f64); N]) -> Sample {
    figures.into_iter().map(|(key, value)| (key.to_owned(), Ok(value))).collect()
}

impl Figure {
    pub fn new(key: &'static str, title: &'static str, unit: Unit) -> Self {
        Self { key, title, unit, goals: Vec::new() }
    }

    pub fn goal(mut self, goal: Goal) -> Self {
        self.goals.push(goal);
        self
    }
}

impl Unit {
    /// How many times as good `ours` is as `theirs`.
    pub fn advantage(self, ours: f64, theirs: f64) -> f64 {
        if self == Self::PerSecond { ours / theirs } else { theirs / ours }
    }
}

impl Entry {
    pub fn new(
        contender: &'static str,
        size: Size,
        measure: impl Fn(&Job) -> Result<Sample> + 'static,
    ) -> Self {
        Self { contender, size, need: None, is_measured_once: false, measure: Box::new(measure) }
    }

    pub fn needing(self, need: Need) -> Self {
        Self { need: Some(need), ..self }
    }

    pub fn once(self) -> Self {
        Self { is_measured_once: true, ..self }
    }

    pub fn is_ours(&self) -> bool {
        self.contender.starts_with(OURS)
    }
}

impl Size {
    pub fn at(self, scale: f64) -> usize {
        /// Below this, some inputs lose their shape.
        const SMALLEST: usize = 64;
        match self {
            Self::Scaled(size) => ((size as f64 * scale) as usize).max(SMALLEST),
            Self::Fixed(size) => size,
        }
    }
}
