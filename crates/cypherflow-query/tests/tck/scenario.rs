//! Feature files, as plain scenarios with their backgrounds and examples filled in.

use std::{fs, path::Path, sync::LazyLock};

use gherkin::{Feature, GherkinEnv};
use regex::Regex;

pub struct Scenario {
    pub name: String,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub text: String,
    pub docstring: String,
    pub table: Vec<Vec<String>>,
}

impl Scenario {
    pub fn uses_temporal_values(&self) -> bool {
        static CALL: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)(^|[^.\w])(date|(local)?(date)?time|duration)(\.\w+)?\(").unwrap()
        });
        self.steps.iter().any(|step| CALL.is_match(&step.docstring))
    }
}

pub fn load(file: &Path) -> Result<Vec<Scenario>, String> {
    let text = fs::read_to_string(file).map_err(|error| error.to_string())?;
    let feature = Feature::parse(normalise(&text), GherkinEnv::default())
        .map_err(|error| error.to_string())?;
    let title = feature.name.split(' ').next().unwrap_or_default();
    let mut scenarios = Vec::new();
    for scenario in
        feature.scenarios.iter().chain(feature.rules.iter().flat_map(|rule| &rule.scenarios))
    {
        let steps = || feature.background.iter().flat_map(|it| &it.steps).chain(&scenario.steps);
        let mut add = |suffix: String, names: &[String], values: &[String]| {
            let fill = |text: &String| {
                let pairs = names.iter().zip(values);
                pairs.fold(text.clone(), |text, (name, value)| {
                    text.replace(&format!("<{name}>"), value)
                })
            };
            let step = |step: &gherkin::Step| Step {
                text: fill(&step.value).trim().to_owned(),
                docstring: step.docstring.as_ref().map(fill).unwrap_or_default(),
                table: step
                    .table
                    .iter()
                    .flat_map(|table| &table.rows)
                    .map(|row| row.iter().map(fill).collect())
                    .collect(),
            };
            let name = format!("{title} {}{suffix}", fill(&scenario.name));
            scenarios.push(Scenario { name, steps: steps().map(step).collect() });
        };
        if scenario.examples.is_empty() {
            add(String::new(), &[], &[]);
        }
        for table in scenario.examples.iter().filter_map(|examples| examples.table.as_ref()) {
            for (number, row) in table.rows.iter().enumerate().skip(1) {
                add(format!(" (example {number})"), &table.rows[0], row);
            }
        }
    }
    Ok(scenarios)
}

/// The library is stricter than Cucumber, which allows comments among the rows of a table and keeps
/// a backslash that escapes nothing.
fn normalise(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\\[\\n|])|(\\)").unwrap());
    let (mut lines, mut in_docstring) = (String::new(), false);
    for line in text.lines() {
        let content = line.trim_start();
        in_docstring ^= content.starts_with(r#"""""#);
        match content.chars().next().filter(|_| !in_docstring) {
            Some('#') => continue,
            Some('|') => lines += &ESCAPE.replace_all(line.trim_end(), "$1$2$2"),
            _ => lines += line,
        }
        lines.push('\n');
    }
    lines
}
