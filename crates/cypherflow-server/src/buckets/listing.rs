//! The routes about whole buckets.

use std::collections::BTreeMap;

use axum::{body::Body, response::Response};
use cypherflow::buckets::{Bucket, BucketSummary, KeyPage};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Options;
use crate::{
    ApiError,
    app::App,
    http::{self, wire},
};

const USUAL_PAGE: usize = 1000;
const LONGEST_PAGE: usize = 10_000;

#[derive(Serialize, ToSchema)]
struct BucketList {
    buckets: Vec<BucketInfo>,
}

#[derive(Serialize, ToSchema)]
struct BucketInfo {
    name: String,
    /// How many keys it has.
    count: u64,
    references: BTreeMap<String, String>,
}

#[derive(Serialize, ToSchema)]
struct KeyList {
    keys: Vec<String>,
    /// The `after` of the next page, if there is one.
    next: Option<String>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `references`")]
struct BucketSettings {
    /// Each field that holds keys, such as `items[].stock`, with the bucket that they are of.
    references: BTreeMap<String, String>,
}

/// List the buckets.
#[utoipa::path(get, path = "/{db}", tag = "buckets", operation_id = "list_buckets",
    params(("db" = String, Path, description = "The service's name")),
    responses((status = 200, body = BucketList, description = "Those with keys or references")))]
pub(super) async fn buckets(app: &App) -> Result<Response, ApiError> {
    let info = |BucketSummary { name, count, references }| BucketInfo { name, count, references };
    let buckets = app.engine.buckets().await?.into_iter().map(info).collect();
    Ok(wire::json(&BucketList { buckets }))
}

/// List a bucket's keys, in the order of their bytes.
#[utoipa::path(get, path = "/{db}/{bucket}", tag = "buckets", operation_id = "list_keys",
    params(
        ("db" = String, Path), ("bucket" = String, Path),
        ("prefix" = Option<String>, Query, description = "Only keys that start with this"),
        ("after" = Option<String>, Query, description = "Only keys that come after this"),
        ("limit" = Option<usize>, Query, description = "By default 1,000, and at most 10,000"),
    ),
    responses((status = 200, body = KeyList, description = "One page")))]
pub(super) async fn list(bucket: Bucket<'_>, options: Options) -> Result<Response, ApiError> {
    let Options { prefix, after, limit, .. } = options;
    let limit = limit.unwrap_or(USUAL_PAGE).min(LONGEST_PAGE);
    let KeyPage { keys, next } =
        bucket.list(&prefix.unwrap_or_default(), after.as_deref(), limit).await?;
    Ok(wire::json(&KeyList { keys, next }))
}

/// Replace a bucket's references. They are then relationships, also for the keys that it has.
#[utoipa::path(put, path = "/{db}/{bucket}", tag = "buckets", operation_id = "declare_references",
    params(("db" = String, Path), ("bucket" = String, Path)), request_body = BucketSettings,
    responses(
        (status = 200, body = BucketSettings, description = "What it declares now"),
        (status = 400, body = ApiError, description = "A field or bucket is wrong"),
    ))]
pub(super) async fn declare(
    app: &App,
    bucket: Bucket<'_>,
    body: Body,
) -> Result<Response, ApiError> {
    let http::Body(settings, _room) = http::Body::<BucketSettings>::read(body, app).await?;
    bucket.set_references(settings.references.clone()).await?;
    Ok(wire::json(&settings))
}
