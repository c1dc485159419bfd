use cypherflow_cypher::ast::{self, Clause, ClauseKind, Imports, Match};
use foldhash::HashMap;

use super::{Compiler, scope::Outer};
use crate::{
    Pass,
    error::Result,
    plan::{Branch, End, Op, Slot, Union},
};

/// The name and slot of each column.
pub(super) type Columns<'a> = Vec<(&'a str, Slot)>;

impl<'a> Compiler<'a> {
    /// A whole statement, and the names of its columns.
    pub fn statement(&mut self, query: &'a ast::Query) -> Result<(Union, Vec<&'a str>)> {
        if let [branch] = &*query.branches
            && let [Clause { kind: ClauseKind::Call(call), .. }] = &*branch.clauses
        {
            let (branch, names) = self.branch(true, |this| this.call(call, true))?;
            return Ok((Union { branches: vec![branch], distinct: false }, names));
        }
        self.union(query, true, |_| Outer::Hidden)
    }

    pub(super) fn union(
        &mut self,
        query: &'a ast::Query,
        repeats_matter: bool,
        outer: impl Fn(&[Clause]) -> Outer,
    ) -> Result<(Union, Vec<&'a str>)> {
        let mut union = Union { branches: Vec::new(), distinct: query.distinct };
        let mut first_names = Vec::new();
        let computed = std::mem::take(&mut self.computed);
        for ast::SingleQuery { clauses } in &query.branches {
            self.scope.push(outer(clauses));
            let repeats_matter = repeats_matter && !query.distinct;
            let (mut branch, names) = self.branch(repeats_matter, |this| this.clauses(clauses))?;
            self.scope.pop();
            if union.branches.is_empty() {
                first_names = names;
            } else {
                let slots: HashMap<_, _> = names.into_iter().zip(branch.columns).collect();
                branch.columns =
                    first_names.iter().filter_map(|name| slots.get(name).copied()).collect();
            }
            union.branches.push(branch);
        }
        self.computed = computed;
        Ok((union, first_names))
    }

    fn branch(
        &mut self,
        repeats_matter: bool,
        body: impl FnOnce(&mut Self) -> Result<Columns<'a>>,
    ) -> Result<(Branch, Vec<&'a str>)> {
        let mut names = Vec::new();
        let (program, columns) = self.program(repeats_matter, |this| {
            let slots;
            (names, slots) = body(this)?.into_iter().unzip();
            Ok(slots)
        })?;
        Ok((Branch { program, columns }, names))
    }

    /// Each clause sees all the writes of those before it, and none of those after it.
    pub(super) fn clauses(&mut self, clauses: &'a [Clause]) -> Result<Columns<'a>> {
        let mut columns = Vec::new();
        for clause in clauses {
            let writes = match &clause.kind {
                ClauseKind::Subquery { query, .. } => query.writes(),
                kind => kind.is_update(),
            };
            let streams = self.passes.has(Pass::StreamWrites) && !self.unfinished.reads;
            if writes && !streams && !self.unfinished.stage.ops.is_empty() {
                self.end_stage(End::Hold);
            }
            // Before the clause, since a subquery or a loop runs again after it has deleted.
            self.deletes = self.deletes || deletes(clause);
            columns = self.clause(clause)?;
            if writes {
                self.unfinished.writes = true;
                self.end_stage(End::Hold);
            }
        }
        Ok(columns)
    }

    fn clause(&mut self, clause: &'a Clause) -> Result<Columns<'a>> {
        match &clause.kind {
            ClauseKind::Return(projection) => return self.projection(projection, None, true),
            ClauseKind::With { projection, filter } => {
                self.projection(projection, filter.as_ref(), false)?;
            }
            ClauseKind::Match(clause) => self.match_clause(clause)?,
            ClauseKind::Unwind { list, variable } => {
                let list = self.expr(list)?;
                let item = self.declare(variable.as_str());
                self.emit(Op::Unwind(item, list));
            }
            ClauseKind::Call(call) => drop(self.call(call, false)?),
            ClauseKind::Subquery { imports, query } => self.subquery(imports, query)?,
            ClauseKind::Merge(merge) => self.merge(merge)?,
            ClauseKind::Create(paths) => paths.iter().try_for_each(|path| self.create(path))?,
            ClauseKind::Set(items) => self.set(items).map(|all| self.emit_updates(all))?,
            ClauseKind::Remove(items) => self.remove(items)?,
            ClauseKind::Delete { detach, targets } => self.delete(targets, *detach)?,
            ClauseKind::Foreach { variable, list, body } => self.foreach(variable, list, body)?,
        }
        Ok(Vec::new())
    }

    fn match_clause(&mut self, clause: &'a Match) -> Result<()> {
        let pattern = self.pattern(&clause.paths, clause.filter.as_ref())?;
        let matched = clause.optional.then(|| self.new_slot());
        if let Some(matched) = matched {
            self.emit(Op::Optional { slots: pattern.slots.clone(), matched, after: 0 });
        }
        self.emit_pattern(&pattern);
        self.unfinished.stage.ops.extend(matched.map(Op::Matched));
        Ok(())
    }

    fn subquery(&mut self, imports: &'a Imports, query: &'a ast::Query) -> Result<()> {
        let listed = if let Imports::Variables(names) = imports { Some(names) } else { None };
        let imported = listed.into_iter().flatten().map(ast::Name::as_str);
        let imported: Columns =
            imported.filter_map(|name| Some((name, self.scope.get(name)?))).collect();
        self.scope.push(if listed.is_some() { Outer::Hidden } else { Outer::Visible });
        imported.into_iter().for_each(|(name, slot)| self.scope.bind(name, slot));
        let (union, names) =
            self.union(query, true, |clauses| match (imports, clauses.first()) {
                (Imports::All | Imports::Variables(_), _) => Outer::Visible,
                (_, Some(Clause { kind: ClauseKind::With { .. }, .. })) => Outer::UntilReplaced,
                _ => Outer::Hidden,
            })?;
        self.scope.pop();
        let first = self.layout.slots;
        for name in names {
            self.declare(name);
        }
        self.emit(Op::Subquery { union, slots: first..self.layout.slots });
        Ok(())
    }

    pub(super) fn filter(&mut self, test: Option<&'a ast::Expr>) -> Result<()> {
        let mut conjuncts = Vec::new();
        self.exprs(test)?.into_iter().for_each(|test| test.split_conjuncts(&mut conjuncts));
        self.unfinished.stage.ops.extend(conjuncts.into_iter().map(Op::Filter));
        Ok(())
    }
}

fn deletes(clause: &Clause) -> bool {
    match &clause.kind {
        ClauseKind::Delete { .. } => true,
        ClauseKind::Foreach { body, .. } => body.iter().any(deletes),
        ClauseKind::Subquery { query, .. } => {
            query.branches.iter().flat_map(|branch| &branch.clauses).any(deletes)
        }
        _ => false,
    }
}
