//! The web page: its files, a service's own pages, and the routes that only it needs.

mod assets;
mod files;
mod layout;
mod page;
mod picture;
mod provenance;

use std::sync::Arc;

use axum::{extract::State, response::Response};
use cypherflow::{Record, Value};
pub use page::Page;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    http::{Shared, wire},
    typed,
};

pub(crate) fn routes(app: &App) -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(site))
        .routes(routes!(layout::lay_out))
        .routes(routes!(picture::picture))
        .routes(routes!(provenance::provenance))
        .merge(files::routes(&app.pages).into())
}

#[derive(Serialize, ToSchema)]
struct Site<'a> {
    /// The service's name.
    service: &'a str,
    /// The name of its cluster, if it is in one.
    cluster: Option<&'a str>,
    /// The first is the default.
    parsers: Vec<&'a str>,
    /// Expressions to try.
    examples: &'a [String],
    /// The service's own pages.
    pages: Vec<PageLink<'a>>,
}

#[derive(Serialize, ToSchema)]
struct PageLink<'a> {
    title: &'a str,
    path: String,
}

/// What the web page offers.
#[utoipa::path(get, path = "/v1/site", tag = "web page",
    responses((status = 200, body = Site, description = "The service's examples and pages")))]
async fn site(State(app): Shared) -> Response {
    let pages = app.pages.iter().map(|page| PageLink { title: &page.title, path: page.path() });
    wire::json(&Site {
        service: &app.name,
        cluster: app.cluster.as_ref().map(|cluster| &*cluster.name),
        parsers: app.engine.parsers().collect(),
        examples: &app.examples,
        pages: pages.collect(),
    })
}

/// What a node holds.
#[derive(Serialize, ToSchema)]
struct Content {
    labels: Vec<&'static str>,
    /// In typed JSON.
    #[schema(value_type = Object)]
    properties: Value,
}

impl From<&Record> for Content {
    fn from(record: &Record) -> Self {
        Self {
            labels: record.labels.iter().map(|label| label.as_str()).collect(),
            properties: typed::tag_properties(&record.properties),
        }
    }
}
