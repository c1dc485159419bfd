//! The two ends of a submission: building its graph, and reading its rows once tasks have run.

use std::sync::{Arc, atomic::AtomicBool};

use cypherflow_graph::{Draft, GraphRead};
use cypherflow_query::{Context, Params, Paused, Query};
use cypherflow_store::SubmissionId;

use super::{
    Copies, Prepared, Subgraph,
    overlay::{Overlay, Own, Reading},
    prepare::{Program, Read},
    projection::{self, Projection},
    subgraph::Column,
};
use crate::{
    Error, Rows,
    engine::{Share, Shared},
    experience::{Claims, Experience, Versions},
    lifecycle::{Excerpt, Machine},
    live::Observed,
    task::TaskSet,
};

/// A graph of up to this many elements is quick to instantiate.
const QUICK_ELEMENTS: u32 = 4096;

/// A submission whose text, if it had any, has been compiled.
pub(crate) enum Work {
    Cypher(Prepared, Params),
    Graph(Box<Subgraph>),
    /// Part of a live submission.
    Excerpt(Box<Excerpt>),
}

/// What building needs to know of the run.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub shared: &'a Shared,
    pub tasks: &'a Arc<TaskSet>,
    pub id: SubmissionId,
    pub cancelled: &'a AtomicBool,
    /// Whether events may be asked for.
    pub logged: bool,
    pub share: &'a Share,
    pub reading: &'a crate::files::Reading,
    /// For a live submission, the facts that all of it reads.
    pub observed: Option<&'a Observed>,
}

#[expect(
    clippy::large_enum_variant,
    reason = "made once for each submission, and unpacked at once"
)]
pub(crate) enum Built {
    Tasks(Machine, Ending),
    /// There is nothing to compute.
    Recall(Recall),
}

/// A read of Experience in place of a computation.
pub(crate) struct Recall {
    query: Read,
    params: Params,
    why: String,
}

/// What is left to do once the tasks have run.
pub(crate) struct Ending {
    returns: Returns,
    params: Params,
    /// For a `MATCH`, what to read instead if no task turns out to be fireable.
    fallback: Option<Read>,
    /// Whether it wrote something that no task is eligible for.
    is_idle: bool,
    claims: Claims,
    pub is_quick: bool,
}

enum Returns {
    Columns(Vec<Column>),
    Cypher(Box<Paused>, Reading),
}

/// A submission's graph, as written.
struct Written {
    draft: Draft,
    copies: Option<Arc<Copies>>,
    has_created: bool,
    returns: Returns,
}

impl Site<'_> {
    pub fn experience(&self) -> Experience {
        let Some(observed) = self.observed else {
            let loan = self.shared.borrow_facts();
            let (facts, results) = (Arc::clone(&*loan), self.shared.ledger.view(Versions::Current));
            return Experience { facts, results, observed: None, _loan: Some(loan) };
        };
        let (facts, results) =
            (Arc::clone(&observed.facts), self.shared.ledger.view(Versions::Current));
        Experience { facts, results, observed: Some(observed.clone()), _loan: None }
    }

    pub(super) fn context<'a>(&'a self, params: &'a Params) -> Context<'a> {
        let (limits, cancel) = (self.shared.limits, Some(self.cancelled));
        Context {
            params,
            limits,
            cancel,
            files: Some(self.reading),
            clock: Some(&self.shared.clock),
        }
    }

    fn write(&self, query: &Query, searches: bool, params: &Params) -> Result<Written, Error> {
        let (own, reading) =
            (Own { graph: Draft::with_capacity(8, 8), copies: None }, Reading::default());
        let mut overlay = Overlay::new(own, *self, &reading);
        if searches {
            overlay.inner();
        }
        let paused = query.start(&mut overlay, &self.context(params));
        let paused = overlay.refusal.take().map_or(paused.map_err(Error::from), Err)?;
        overlay.copy_matched()?;
        let Overlay { own: Own { graph: draft, copies }, has_created, .. } = overlay;
        reading.unset.lock().retain(|&(node, key)| draft.node_property(node, key).is_null());
        Ok(Written {
            draft,
            copies,
            has_created,
            returns: Returns::Cypher(Box::new(paused), reading),
        })
    }
}

impl Work {
    /// Whether [`build`](Self::build) is sure to be short enough for an async thread.
    pub fn is_quick(&self) -> bool {
        match self {
            Self::Cypher(prepared, _) => prepared.0.is_quick,
            // A live submission has a thread of its own.
            Self::Excerpt(_) => true,
            Self::Graph(graph) => {
                graph.draft.node_count() + graph.draft.rel_count() <= QUICK_ELEMENTS
            }
        }
    }

    pub fn build(mut self, site: Site<'_>) -> Result<Built, Error> {
        if let Self::Cypher(prepared, params) = self {
            self = Self::Cypher(prepared.for_tasks(site.tasks, site.shared)?, params);
        }
        let (is_quick, tasks) = (self.is_quick(), site.tasks);
        let mut pattern = None;
        let (written, params) = match self {
            Self::Excerpt(excerpt) => {
                let machine = excerpt.into_machine(site.id, site.logged);
                let claims = site.shared.kinds.claim_for_results(machine.written_labels())?;
                let (returns, params) = (Returns::Columns(Vec::new()), Params::default());
                let ending =
                    Ending { returns, params, fallback: None, is_idle: false, claims, is_quick };
                return Ok(Built::Tasks(machine, ending));
            }
            Self::Graph(graph) => {
                graph.check_keys()?;
                let Subgraph { draft, columns, .. } = *graph;
                let (has_created, returns) = (draft.node_count() > 0, Returns::Columns(columns));
                (Written { draft, copies: None, has_created, returns }, Params::default())
            }
            Self::Cypher(prepared, params) => match &prepared.0.program {
                Program::Recall { query, why } => {
                    return Ok(Built::Recall(Recall {
                        query: query.clone(),
                        params,
                        why: why.to_string(),
                    }));
                }
                Program::Write { query, searches } => {
                    (site.write(query, *searches, &params)?, params)
                }
                Program::AnswerOrCompute { write, recall } => {
                    pattern = Some(recall.clone());
                    (site.write(write, false, &params)?, params)
                }
            },
        };

        let Written { draft, copies, has_created, returns } = written;
        site.share.grow_to(u64::from(draft.node_count()) + u64::from(draft.rel_count()))?;
        let machine = Machine::new(tasks, site.id, draft, copies, site.logged)?;
        let is_idle = has_created && !machine.has_eligible_task();
        let fallback = match pattern {
            Some(query) if is_idle || !machine.is_well_formed() => {
                let why = machine.errors().into_iter().next();
                let why = why
                    .unwrap_or_else(|| "tasks would not compute or read all of the pattern".into());
                return Ok(Built::Recall(Recall { query, params, why }));
            }
            pattern => pattern,
        };
        let labels = machine.written_labels().filter(|_| !is_idle);
        let claims = site.shared.kinds.claim_for_results(labels)?;
        Ok(Built::Tasks(machine, Ending { returns, params, fallback, is_idle, claims, is_quick }))
    }
}

impl Recall {
    /// The rows, and the notice that goes with them.
    pub fn read(self, site: Site<'_>) -> Result<(Rows, String), Error> {
        let experience = site.experience();
        let query = self.query.map_err(|why| Error::Refused(why.to_string()))?;
        let rows = query.read(&experience, &site.context(&self.params))?;
        Ok((rows.into(), format!("answered from Experience, without computing: {}", self.why)))
    }
}

impl Ending {
    /// Its `RETURN`, to be evaluated again and again.
    pub fn projection(&self) -> Projection {
        match &self.returns {
            Returns::Columns(columns) => Projection::Columns(columns.clone()),
            Returns::Cypher(paused, reading) => Projection::Cypher(
                paused.clone(),
                self.params.clone(),
                reading.unset.lock().clone(),
            ),
        }
    }

    pub fn may_recall(&self) -> bool {
        self.fallback.is_some()
    }

    /// The read that answers a `MATCH` whose nodes failed only on their tasks' conditions.
    pub fn take_recall(&mut self, machine: &Machine) -> Option<Recall> {
        let query = self.fallback.take().filter(|_| machine.failed_on_conditions_only())?;
        let why = machine.errors().into_iter().next()?;
        Some(Recall { query, params: std::mem::take(&mut self.params), why })
    }

    /// Holds the labels that an expansion wrote until this submission ends.
    pub fn take_over_claims(&mut self, of: &mut Self) {
        self.claims.take_over(&mut of.claims);
    }

    /// Keeps for results the labels of the nodes that the submission has recorded.
    pub fn settle_claims(&self, machine: &Machine) {
        self.claims.keep(machine.recorded_labels());
    }

    /// Why a settled submission has failed so far.
    pub fn errors(&self, machine: &Machine) -> Vec<String> {
        let mut errors = machine.errors();
        if self.is_idle {
            errors.push(
                "no task is eligible for what it creates; facts are stored with `query`".into(),
            );
        }
        errors
    }

    /// The rows of a settled submission, and why it failed.
    pub fn read(self, machine: &Machine, site: Site<'_>) -> (Rows, Vec<String>) {
        let (graph, mut errors) = (machine.settled(&site.shared.ledger), self.errors(machine));
        let rows = match self.returns {
            Returns::Columns(columns) => {
                let rows = projection::row_of(&columns, &graph);
                Rows::new(columns.into_iter().map(|column| column.name).collect(), rows)
            }
            Returns::Cypher(paused, mut reading) => {
                let unset = std::mem::take(reading.unset.get_mut()).into_iter();
                if let Some((node, key)) =
                    unset.filter(|&(node, key)| !graph.node_property(node, key).is_null()).min()
                {
                    errors.push(format!(
                        "`{key}` of node {} was read before it was computed; only the clauses after \
                         the last write see computed values",
                        node.index()
                    ));
                }
                let overlay = Overlay::new(Own { graph, copies: machine.copies() }, site, &reading);
                let rows = paused.finish(&overlay, &site.context(&self.params));
                // What the writes built is the submission's own, and changed nothing.
                rows.map(|rows| Rows::new(rows.columns, rows.rows))
                    .map_err(|error| errors.push(error.to_string()))
                    .unwrap_or_default()
            }
        };
        (rows, errors)
    }
}
