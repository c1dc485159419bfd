//! One thing that differs between two computations, and the words for it.

use std::fmt;

use cypherflow_graph::{ArcStr, Value};

use crate::File;

/// How many characters of a value are shown, and how many of those precede the first that differs.
const WIDTH: usize = 72;
const LEAD: usize = 24;

/// What a [`Difference`] lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Aspect {
    /// The task's version, or [a part of it](crate::Spec::version_of).
    Version,
    /// Its configuration.
    Config,
    /// Its patterns and conditions.
    Spec,
    /// What was written on its output node.
    Parameter,
    /// A property, the labels or the type of an element of an input.
    Input,
    /// A whole element of an input, which has been added or removed. It is given as its properties.
    Member,
}

impl Aspect {
    /// Its name, such as `config`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Version => "version",
            Self::Config => "config",
            Self::Spec => "spec",
            Self::Parameter => "parameter",
            Self::Input => "input",
            Self::Member => "member",
        }
    }
}

/// Something that was `old` in the nearest earlier derivation, and is `new` in this task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// What it lies in.
    pub aspect: Aspect,
    /// The name of the input, if it lies in one.
    pub input: Option<ArcStr>,
    /// Where in that, such as `a.value` or `limits.sizes[2]`; empty for the whole.
    pub place: String,
    /// In a `many` input, what tells the match from the others, such as `path: 'a.txt'`.
    pub member: Option<String>,
    /// `None` if it was not there.
    pub old: Option<Value>,
    /// `None` if it is gone.
    pub new: Option<Value>,
}

impl Difference {
    /// The path of the file whose content differs, if that is what this is.
    pub fn file(&self) -> Option<String> {
        let (old, new) = (File::of(self.old.as_ref()?)?, File::of(self.new.as_ref()?)?);
        new.path().filter(|_| old.path() == new.path()).map(Into::into)
    }

    /// What differs, such as ``input `left`, a.value``.
    pub fn subject(&self) -> String {
        let Self { place, .. } = self;
        let subject = match &self.input {
            Some(input) => format!("input `{input}`, {place}"),
            None => format!("{} {place}", self.aspect.name()).trim_end().into(),
        };
        let which = self.file().map(|path| format!("file {path}")).or(self.member.clone());
        which.map_or_else(|| subject.clone(), |which| format!("{subject} ({which})"))
    }

    /// The old value and the new as Cypher, cut down to the place where they first differ.
    pub fn excerpts(&self) -> [String; 2] {
        let [old, new] = [&self.old, &self.new].map(|it| it.as_ref().map_or("(none)".into(), show));
        let alike = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
        let fits = [&old, &new].iter().all(|text| text.chars().nth(WIDTH).is_none());
        let start = if fits { 0 } else { alike.saturating_sub(LEAD) };
        [excerpt(&old, start), excerpt(&new, start)]
    }
}

/// `value` as Cypher, but with files in a few words.
fn show(value: &Value) -> String {
    if let Some(file) = File::of(value) {
        let path = file.path().map(|path| format!("{path}, ")).unwrap_or_default();
        return format!("<{path}{} bytes, blake3 {:.8}>", file.size(), file.blake3());
    }
    match value {
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| format!("{key}: {}", show(value)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

pub(super) fn excerpt(text: &str, start: usize) -> String {
    let mut rest = text.chars().skip(start);
    let shown = String::from_iter(rest.by_ref().take(WIDTH));
    let mark = |is_cut| if is_cut { "…" } else { "" };
    [mark(start > 0), &shown, mark(rest.next().is_some())].concat()
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([old, new], subject) = (self.excerpts(), self.subject());
        match (&self.old, &self.new) {
            (None, _) => write!(f, "{subject}: added {new}"),
            (_, None) => write!(f, "{subject}: removed {old}"),
            _ => write!(f, "{subject}: {old} → {new}"),
        }
    }
}
