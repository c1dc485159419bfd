use bytes::Bytes;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// A page of a service's own. It is served under `/pages/{slug}/`, and the main page links to it.
///
/// Its files may use the main page's stylesheet and modules, from `/assets/`. They are under the same
/// policy: no inline scripts or styles, and nothing from another origin.
///
/// ```
/// use cypherflow_server::{Page, Server};
///
/// let page = Page::new("hello", "Hello")
///     .file("index.html", r#"<!doctype html><script type="module" src="app.js"></script><main>"#)
///     .file("app.js", r#"import { showHeader } from "/assets/header.js"; showHeader();"#);
/// let server = Server::new("example", cypherflow::Engine::builder().build()?).page(page);
/// # Ok::<(), cypherflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Page {
    pub(super) slug: String,
    pub(super) title: String,
    pub(super) files: Vec<(String, Bytes)>,
}

impl Page {
    /// A page with no files yet. `title` is its name in the navigation.
    pub fn new(slug: impl Into<String>, title: impl Into<String>) -> Self {
        Self { slug: slug.into(), title: title.into(), files: Vec::new() }
    }

    /// Adds a file of text or bytes, whose extension gives its media type. `index.html` is the page.
    pub fn file(mut self, name: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        self.files.push((name.into(), Bytes::copy_from_slice(content.as_ref())));
        self
    }

    pub(super) fn path(&self) -> String {
        format!("/pages/{}/", utf8_percent_encode(&self.slug, ESCAPED))
    }
}
