/// An optimisation. None changes which rows a statement gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    /// Tests each condition as soon as its variables are bound.
    Pushdown,
    /// Finds nodes by property, by id or by label instead of reading them all.
    Seek,
    /// Starts a pattern where it is cheapest, going by the graph's estimates when the plan runs.
    CheapestStart,
    /// Joins unconnected patterns on an equality through a hash table.
    HashJoin,
    /// Tests `all(x IN nodes(p) ...)` and its kin at each step of a traversal.
    StepFilter,
    /// Builds no path or list of relationships that nothing reads.
    UnusedPaths,
    /// Visits each node once when only the distinct ends of a variable-length pattern matter.
    Reachability,
    /// Keeps only the best rows for `ORDER BY ... LIMIT`.
    TopK,
    /// Filters, aggregates and ranks scanned nodes a column at a time.
    Batch,
    /// Holds no rows back before a write when nothing before it touches the graph.
    StreamWrites,
}

impl Pass {
    /// Every pass.
    pub const ALL: [Self; 10] = [
        Self::Pushdown,
        Self::Seek,
        Self::CheapestStart,
        Self::HashJoin,
        Self::StepFilter,
        Self::UnusedPaths,
        Self::Reachability,
        Self::TopK,
        Self::Batch,
        Self::StreamWrites,
    ];
}

/// The optimisations to apply; see [`Query::with_passes`](crate::Query::with_passes).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Passes(u16);

impl Passes {
    /// Every optimisation.
    pub const ALL: Self = Self(u16::MAX);
    /// The statement runs as it was written.
    pub const NONE: Self = Self(0);

    /// These passes, less `pass`.
    #[must_use]
    pub fn without(self, pass: Pass) -> Self {
        Self(self.0 & !(1 << pass as u16))
    }

    /// Whether `pass` is on.
    pub fn has(self, pass: Pass) -> bool {
        self.0 & 1 << pass as u16 != 0
    }
}
