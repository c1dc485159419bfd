//! The value that stands for a file.

use std::fmt;

use cypherflow_graph::{ArcStr, Map, Value};
use cypherflow_store::Blob;
use serde::{Deserialize, Serialize};

const PATH: ArcStr = arcstr::literal!("path");
const SIZE: ArcStr = arcstr::literal!("size");
const BLAKE3: ArcStr = arcstr::literal!("blake3");

/// Names stored content, which [`Files`](crate::Files) reads. In a graph it is the plain map
/// `{path, size, blake3}`, with no `path` for a task's output.
///
/// ```
/// use cypherflow::{Engine, File, Value};
///
/// let engine = Engine::builder().build()?;
/// let file = engine.files().write("hello")?;
/// assert_eq!((file.size(), file.path()), (5, None));
/// assert_eq!(File::of(&Value::from(&file)), Some(file));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub struct File {
    pub(super) path: Option<ArcStr>,
    pub(crate) blob: Blob,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a file, which is a map with `size` and `blake3`")]
struct Fields {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    size: u64,
    blake3: String,
}

impl File {
    /// The file that `value` is, if it is a map with a `size` and a well-formed `blake3`.
    pub fn of(value: &Value) -> Option<Self> {
        let Value::Map(map) = value else { return None };
        let digest = blake3::Hash::from_hex(map.get(&BLAKE3)?.as_str()?).ok()?;
        let size = map.get(&SIZE)?.as_i64()?.try_into().ok()?;
        let path = match map.get(&PATH) {
            Some(Value::String(path)) => Some(path.clone()),
            _ => None,
        };
        Some(Self { path, blob: Blob { digest, size } })
    }

    /// Every file in `value`, however deep in its lists and maps.
    pub fn all_in(value: &Value) -> Vec<Self> {
        let mut files = Vec::new();
        Self::gather(value, &mut files);
        files
    }

    #[inline]
    pub(crate) fn may_be_in(value: &Value) -> bool {
        matches!(value, Value::List(_) | Value::Map(_))
    }

    pub(crate) fn gather(value: &Value, files: &mut Vec<Self>) {
        match value {
            Value::List(items) => items.iter().for_each(|item| Self::gather(item, files)),
            Value::Map(map) => {
                files.extend(Self::of(value));
                map.values().for_each(|item| Self::gather(item, files));
            }
            _ => {}
        }
    }

    /// The path by which it came in, as that was written. It is a label: nothing opens it again.
    pub fn path(&self) -> Option<&str> {
        self.path.as_deref()
    }

    /// Its length in bytes.
    pub fn size(&self) -> u64 {
        self.blob.size
    }

    /// The BLAKE3 hash of its content, as 64 hexadecimal digits.
    pub fn blake3(&self) -> String {
        self.blob.digest.to_string()
    }

    /// The same content with no path, which is equal for equal contents.
    #[must_use]
    pub fn content(&self) -> Self {
        Self::unnamed(self.blob)
    }

    pub(crate) fn unnamed(blob: Blob) -> Self {
        Self { path: None, blob }
    }
}

impl fmt::Display for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.blob.digest)?;
        self.path.iter().try_for_each(|path| write!(f, " ({path:?})"))
    }
}

impl From<&File> for Value {
    fn from(file: &File) -> Self {
        let size = i64::try_from(file.size()).unwrap_or(i64::MAX);
        let content = [(SIZE, size.into()), (BLAKE3, file.blob.digest.to_hex().as_str().into())];
        let path = file.path.clone().map(|path| (PATH, Self::from(path)));
        Map::from_iter(path.into_iter().chain(content)).into()
    }
}

impl From<File> for Value {
    fn from(file: File) -> Self {
        Self::from(&file)
    }
}

impl From<File> for Fields {
    fn from(file: File) -> Self {
        Self { path: file.path().map(Into::into), size: file.size(), blake3: file.blake3() }
    }
}

impl TryFrom<Fields> for File {
    type Error = &'static str;

    fn try_from(Fields { path, size, blake3 }: Fields) -> Result<Self, Self::Error> {
        let digest =
            blake3::Hash::from_hex(blake3).or(Err("a file's `blake3` is 64 hexadecimal digits"))?;
        Ok(Self { path: path.map(Into::into), blob: Blob { digest, size } })
    }
}
