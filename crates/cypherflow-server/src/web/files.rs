//! Serves the files of the main page and of a service's own.

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use bytes::Bytes;
use foldhash::HashMap;
use percent_encoding::percent_decode_str;

use super::{Page, assets::ASSETS};
use crate::{ApiError, app::App};

/// Only this server's own files may run or load, and no string can be assigned as markup.
const POLICY: &str = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'";

pub(super) fn routes(pages: &[Page]) -> Router<Arc<App>> {
    let main = ASSETS.iter().map(|&(name, text)| {
        let path =
            if name == "index.html" { format!("/{name}") } else { format!("/assets/{name}") };
        (path, Bytes::from(text))
    });
    let own = pages.iter().flat_map(|Page { slug, files, .. }| {
        files.iter().map(move |(name, content)| (format!("/pages/{slug}/{name}"), content.clone()))
    });
    let files = main.chain(own).map(|(path, content)| (path.clone(), File::new(&path, content)));
    let files = Arc::new(HashMap::from_iter(files));
    let serve =
        get(move |uri: Uri, headers: HeaderMap| async move { find(&files, &uri, &headers) });
    let paths = ["/", "/assets/{*file}", "/pages/{*file}"];
    paths.into_iter().fold(Router::new(), |router, path| router.route(path, serve.clone()))
}

fn find(files: &HashMap<String, File>, uri: &Uri, request: &HeaderMap) -> Response {
    let path = percent_decode_str(uri.path()).decode_utf8_lossy();
    let name = if path.ends_with('/') { "index.html" } else { "" };
    match files.get(&format!("{path}{name}")) {
        Some(file) => file.answer(request),
        // A page's relative links need the slash.
        None if files.contains_key(&format!("{path}/index.html")) => {
            Redirect::temporary(&format!("{}/", uri.path())).into_response()
        }
        None => ApiError::not_found(format!("there is no file {path}")).into_response(),
    }
}

struct File {
    content: Bytes,
    media_type: String,
    tag: String,
}

impl File {
    fn new(name: &str, content: Bytes) -> Self {
        let guess = mime_guess::from_path(name).first_or_octet_stream();
        let charset = if guess.type_() == "text" { "; charset=utf-8" } else { "" };
        let tag = format!("\"{:.32}\"", blake3::hash(&content).to_hex());
        Self { content, media_type: format!("{guess}{charset}"), tag }
    }

    fn answer(&self, request: &HeaderMap) -> Response {
        let headers = [
            (header::CONTENT_TYPE, self.media_type.as_str()),
            (header::ETAG, &self.tag),
            // The browser asks each time, so a rebuilt service never runs with old scripts.
            (header::CACHE_CONTROL, "no-cache"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
        ];
        let held = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        if held.is_some_and(|tags| tags.contains(&self.tag)) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, self.content.clone()).into_response()
        }
    }
}
