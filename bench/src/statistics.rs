//! Summaries of repeated measurements.

#[derive(Clone, Copy)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    /// There must be at least one value.
    pub fn of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = values[last / 2].midpoint(values[last.div_ceil(2)]);
        Self { least: values[0], median, most: values[last] }
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    Spread::of(Vec::from_iter(values)).median
}
