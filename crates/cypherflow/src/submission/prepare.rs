//! Deciding what a Cypher statement means as a submission, and compiling it.

use std::{fmt, sync::Arc};

use cypherflow_cypher::ast::{
    self, Clause, ClauseKind, Mode, Statement, StatementKind,
    visit::{self, Visitor},
};
use cypherflow_graph::ArcStr;
use cypherflow_query::{Params, Procedures, Query};

use super::{Submission, copying, pattern, recall};
use crate::{
    Error,
    engine::Shared,
    task::{SetId, TaskSet},
};

/// A Cypher submission that has been parsed, checked and planned by
/// [`Engine::prepare`](crate::Engine::prepare), for that engine.
#[derive(Clone)]
pub struct Prepared(pub(super) Arc<Compiled>);

pub(super) struct Compiled {
    pub text: ArcStr,
    pub program: Program,
    /// Whether the work of building its graph and rows is bounded by its short text.
    pub is_quick: bool,
    /// The tasks that it was planned for.
    tasks: SetId,
    origin: Origin,
}

/// What a statement is planned from again, once the engine's tasks have changed.
enum Origin {
    /// It only writes, which means the same with any tasks.
    Unneeded,
    Text,
    Tree(Box<Statement>),
}

pub(super) enum Program {
    /// Its writes build the graph. `searches` says whether it looks into Experience.
    Write { query: Query, searches: bool },
    /// `write` builds the graph of a `MATCH`, and `recall` reads Experience if tasks do not fit that.
    AnswerOrCompute { write: Query, recall: Read },
    /// It reads Experience, for this reason.
    Recall { query: Read, why: &'static str },
}

/// A read of Experience, or why it is refused.
pub(super) type Read = Result<Query, ArcStr>;

impl Prepared {
    /// A submission of this statement with these parameters.
    pub fn with(&self, params: impl Into<Params>) -> Submission {
        Submission::from(self).params(params)
    }

    pub(crate) fn text(&self) -> &ArcStr {
        &self.0.text
    }

    /// The same statement, as it is planned for `tasks`.
    #[inline]
    pub(super) fn for_tasks(self, tasks: &TaskSet, shared: &Shared) -> Result<Self, Error> {
        match &self.0.origin {
            _ if self.0.tasks == tasks.id => Ok(self),
            _ if self.0.tasks.engine != tasks.id.engine => {
                Err(Error::Refused("the statement was prepared by another engine".into()))
            }
            Origin::Unneeded => Ok(self),
            Origin::Text => shared.prepare(&self.0.text, tasks),
            Origin::Tree(tree) => Self::new((**tree).clone(), "", tasks, &shared.procedures),
        }
    }

    pub(crate) fn parse(
        text: &str,
        tasks: &TaskSet,
        procedures: &Procedures,
    ) -> Result<Self, Error> {
        let statement =
            cypherflow_cypher::parse(text).map_err(|mistake| Error::syntax(mistake, text))?;
        Self::new(statement, text, tasks, procedures)
    }

    /// `text` is what the statement was parsed from, or empty.
    pub(crate) fn new(
        statement: Statement,
        text: &str,
        tasks: &TaskSet,
        procedures: &Procedures,
    ) -> Result<Self, Error> {
        cypherflow_cypher::check(&statement).map_err(|mistake| Error::syntax(mistake, text))?;
        let Statement { mode, kind: StatementKind::Query(mut query), span } = statement else {
            return Err(Error::Refused("indexes and constraints are managed with `query`".into()));
        };
        let mut survey = Survey::default();
        survey.query(&query);
        let whole = |query| Statement { mode, kind: StatementKind::Query(query), span };
        let compile = |query| {
            Query::from_ast(whole(query), Some(text).filter(|text| !text.is_empty()), procedures)
        };
        let origin = match text {
            _ if query.writes() && !survey.searches => Origin::Unneeded,
            "" => Origin::Tree(whole(query.clone()).into()),
            _ => Origin::Text,
        };

        let (program, is_quick) = if query.writes() {
            survey.check_writes(mode)?;
            if survey.searches {
                recall::keep_derivations_apart(&mut query, tasks).map_err(Error::Refused)?;
                copying::mark_matched_relationships(&mut query);
            }
            (
                Program::Write { query: compile(query)?, searches: survey.searches },
                survey.is_quick(),
            )
        } else {
            let written = match mode {
                Mode::Run => pattern::as_writes(&query, tasks),
                _ => Err("EXPLAIN and PROFILE describe reads"),
            };
            let recall = match recall::keep_derivations_apart(&mut query, tasks) {
                Ok(()) => Ok(compile(query)?),
                Err(why) if written.is_err() => return Err(Error::Refused(why)),
                Err(why) => Err(why.into()),
            };
            match written {
                Err(why) => (Program::Recall { query: recall, why }, false),
                Ok(write) => {
                    let mut survey = Survey::default();
                    survey.query(&write);
                    (Program::AnswerOrCompute { write: compile(write)?, recall }, survey.is_quick())
                }
            }
        };
        Ok(Self(Arc::new(Compiled {
            text: text.into(),
            program,
            is_quick,
            tasks: tasks.id,
            origin,
        })))
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prepared").field(&self.0.text).finish()
    }
}

/// What kinds of thing a statement does.
#[derive(Default)]
struct Survey {
    creates: bool,
    deletes: bool,
    searches: bool,
    loops: bool,
    size: usize,
}

impl Survey {
    fn is_quick(&self) -> bool {
        !self.searches && !self.loops && self.size < 1000
    }

    fn check_writes(&self, mode: Mode) -> Result<(), Error> {
        let why = if self.deletes {
            "a submission cannot delete; facts are deleted with `query`"
        } else if !self.creates {
            "a submission that writes needs CREATE or MERGE; facts are changed with `query`"
        } else if mode != Mode::Run {
            "EXPLAIN and PROFILE do not apply to a submission that writes"
        } else {
            return Ok(());
        };
        Err(Error::Refused(why.into()))
    }
}

impl<'a> Visitor<'a> for Survey {
    fn clause(&mut self, clause: &'a Clause) {
        match clause.kind {
            ClauseKind::Create(_) | ClauseKind::Merge(_) => self.creates = true,
            ClauseKind::Delete { .. } => self.deletes = true,
            ClauseKind::Set(_)
            | ClauseKind::Remove(_)
            | ClauseKind::With { .. }
            | ClauseKind::Return(_) => {}
            ClauseKind::Match(_) | ClauseKind::Call(_) => self.searches = true,
            _ => self.loops = true,
        }
        visit::walk_clause(self, clause);
    }

    fn node(&mut self, node: &'a ast::NodePattern) {
        self.size += 1;
        visit::walk_node(self, node);
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        self.size += 1;
        self.searches |= expr.is_search();
        self.loops |= matches!(
            expr.kind,
            ast::ExprKind::ListComprehension(_)
                | ast::ExprKind::Quantified { .. }
                | ast::ExprKind::Reduce(_)
                | ast::ExprKind::Function { function: ast::Function::Range, .. }
        );
        self.loops |= crate::syntax::reads_files(expr);
        visit::walk_expr(self, expr);
    }
}
