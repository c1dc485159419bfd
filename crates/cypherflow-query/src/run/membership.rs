//! `IN`, which hashes a long list that it keeps being asked about.

use std::{slice, sync::Arc};

use cypherflow_graph::Value;

use super::{Machine, effort, sets::KeySet};
use crate::{error::Result, plan::Expr};

const LONG: usize = 32;
/// Hashing a list costs about as much as searching it this many times.
const SEARCHES: usize = 16;

/// The list that one `IN` searched last.
#[derive(Default)]
pub(super) struct Searched {
    list: Arc<Vec<Value>>,
    times: usize,
    set: KeySet,
}

impl Machine<'_> {
    /// `wanted IN list`, for the expression `at`.
    pub fn contains(
        &mut self,
        at: &Expr,
        list: &Arc<Vec<Value>>,
        wanted: &Value,
    ) -> Result<Option<bool>> {
        // For these, `=` is not the equivalence of a set.
        let is_odd = matches!(wanted, Value::Null | Value::List(_) | Value::Map(_))
            || wanted.as_f64().is_some_and(f64::is_nan);
        if list.len() < LONG || is_odd {
            return self.search(list, wanted);
        }
        let place = std::ptr::from_ref(at).addr();
        let known = self.rare().searched.remove(&place).filter(|it| Arc::ptr_eq(&it.list, list));
        let mut searched = known
            .unwrap_or_else(|| Box::new(Searched { list: list.clone(), ..Searched::default() }));
        searched.times += 1;
        if searched.times == SEARCHES {
            let held = self.budget.held;
            for item in list.iter() {
                searched.set.insert(self, slice::from_ref(item))?;
            }
            // It is smaller than twice the list, which is charged already, and goes with the next one.
            self.budget.release_to(held);
        }
        let has = |value: &Value| searched.set.find(slice::from_ref(value)).is_some();
        let verdict = match searched.times {
            ..SEARCHES => self.search(list, wanted)?,
            _ if has(wanted) => Some(true),
            _ => (!has(&Value::Null)).then_some(false),
        };
        // A list that nothing else holds will not come again, and must not be kept alive.
        if Arc::strong_count(list) > 2 {
            self.rare().searched.insert(place, searched);
        }
        Ok(verdict)
    }

    fn search(&mut self, items: &[Value], wanted: &Value) -> Result<Option<bool>> {
        self.tick(items.len() + effort(wanted))?;
        let mut verdict = Some(false);
        for item in items {
            match wanted.equals(item) {
                Some(true) => return Ok(Some(true)),
                Some(false) => {}
                None => verdict = None,
            }
        }
        Ok(verdict)
    }
}
