//! A result that a client takes in pages, and the summary at its end.

use std::borrow::Cow;

use cypherflow::{ArcStr, Error, Map, Outcome, RowStream, Rows, Stats, Value};

pub(super) enum Cursor {
    Submission { outcome: Outcome, taken: usize },
    Query(Box<RowStream>),
}

pub(super) fn map<K: Into<ArcStr>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into()
}

fn count(count: u64) -> Value {
    Value::Integer(count as i64)
}

impl Cursor {
    pub fn fields(&self) -> Value {
        self.table().columns().iter().map(String::as_str).collect()
    }

    pub async fn next(&mut self) -> Result<Option<Cow<'_, [Value]>>, Error> {
        match self {
            Self::Query(rows) => Ok(rows.next().await?.map(Cow::Owned)),
            Self::Submission { outcome, taken } => {
                *taken += 1;
                Ok(outcome.rows().values().get(*taken - 1).map(|row| Cow::Borrowed(&row[..])))
            }
        }
    }

    /// Whether it is known to have no more rows.
    pub fn is_finished(&self) -> bool {
        match self {
            Self::Query(rows) => rows.is_finished(),
            Self::Submission { outcome, taken } => *taken >= outcome.rows().values().len(),
        }
    }

    pub fn has_changed_facts(&self) -> bool {
        matches!(self, Self::Query(rows) if !rows.summary().stats().is_empty())
    }

    pub fn summarise(&self, summary: &mut Vec<(&'static str, Value)>) {
        let table = self.table();
        let kind = match (self.has_changed_facts(), table.columns().is_empty()) {
            (false, _) => "r",
            (true, true) => "w",
            (true, false) => "rw",
        };
        summary.push(("type", kind.into()));
        summary.extend(self.has_changed_facts().then(|| ("stats", counters(table.stats()))));
        summary.extend(table.plan().map(|text| ("plan", plan(text))));
        if let Self::Submission { outcome, .. } = self {
            let counts =
                outcome.counts().by_state().map(|(state, n)| (state.to_string(), count(n)));
            summary.push(("submission", outcome.id().to_string().into()));
            summary.push(("counts", map(counts)));
            summary.extend(outcome.notice().map(|it| ("notifications", [notification(it)].into())));
        }
    }

    fn table(&self) -> &Rows {
        match self {
            Self::Query(rows) => rows.summary(),
            Self::Submission { outcome, .. } => outcome.rows(),
        }
    }
}

fn counters(stats: &Stats) -> Value {
    let all = [
        ("nodes-created", stats.nodes_created),
        ("nodes-deleted", stats.nodes_deleted),
        ("relationships-created", stats.relationships_created),
        ("relationships-deleted", stats.relationships_deleted),
        ("properties-set", stats.properties_set),
        ("labels-added", stats.labels_added),
        ("labels-removed", stats.labels_removed),
        ("indexes-added", stats.indexes_added.into()),
        ("indexes-removed", stats.indexes_removed.into()),
        ("constraints-added", stats.constraints_added.into()),
        ("constraints-removed", stats.constraints_removed.into()),
    ];
    let changed = all.into_iter().filter(|(_, n)| *n > 0).map(|(name, n)| (name, count(n)));
    map(changed.chain([("contains-updates", true.into())]))
}

fn plan(text: String) -> Value {
    map([
        ("operatorType", "Plan".into()),
        ("args", map([("string-representation", text.into())])),
        ("identifiers", Value::List(Default::default())),
        ("children", Value::List(Default::default())),
    ])
}

fn notification(notice: &str) -> Value {
    let (code, title) = match notice.starts_with("answered from Experience") {
        true => ("Neo.ClientNotification.Submission.NotComputed", "Answered from Experience"),
        false => ("Neo.ClientNotification.Submission.Recomputed", "A stored file was damaged"),
    };
    let texts = [
        ("code", code),
        ("title", title),
        ("description", notice),
        ("severity", "INFORMATION"),
        ("category", "GENERIC"),
    ];
    map(texts.map(|(key, text)| (key, text.into())))
}
