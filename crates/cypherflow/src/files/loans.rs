//! Snapshots of the facts that work is still reading. Their files stay, even if the facts have gone.

use std::sync::{Arc, Weak};

use cypherflow_graph::Graph;
use parking_lot::Mutex;

use crate::engine::Shared;

/// The second `Arc` spares the graph a weak reference, which would keep writers from reusing it.
pub(crate) type Loan = Arc<Arc<Graph>>;

#[derive(Debug, Default)]
pub(super) struct Loans(Mutex<Vec<Weak<Arc<Graph>>>>);

impl Shared {
    /// The facts as they are now. No collection removes their files while the loan lives.
    pub fn borrow_facts(&self) -> Loan {
        let mut loans = self.files.0.loans.0.lock();
        if loans.len() == loans.capacity() {
            loans.retain(|loan| loan.strong_count() > 0);
            let kept = loans.len();
            loans.reserve(kept);
        }
        let loan = Arc::new(self.facts.snapshot());
        loans.push(Arc::downgrade(&loan));
        loan
    }

    /// The facts as they are now, and the other snapshots that are on loan.
    pub fn facts_in_use(&self) -> (Arc<Graph>, Vec<Arc<Graph>>) {
        let loans = self.files.0.loans.0.lock();
        let now = self.facts.snapshot();
        let mut lent = Vec::from_iter(loans.iter().filter_map(|it| Some((*it.upgrade()?).clone())));
        lent.retain(|it| !Arc::ptr_eq(it, &now));
        lent.dedup_by(|one, other| Arc::ptr_eq(one, other));
        (now, lent)
    }
}
