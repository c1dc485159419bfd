//! Reading back what Experience keeps of a fact.

use cypherflow_graph::{Labels, Record, Value};

use crate::names::{self, SNAPSHOT};

/// The fact that `result` is the snapshot of. Any other result is itself.
pub(crate) fn fact_of(result: &Record) -> Record {
    if !result.labels.has(*SNAPSHOT) {
        return result.clone();
    }
    let buckets = result
        .properties
        .named("bucket")
        .map(|bucket| bucket.as_list().unwrap_or(std::slice::from_ref(bucket)));
    let labels: Labels = buckets.unwrap_or_default().iter().filter_map(Value::as_str).collect();
    Record::new(labels, names::unescape(&result.properties, &["bucket"]))
}
