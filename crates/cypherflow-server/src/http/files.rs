//! Downloading a stored file.

use std::io::{self, Read};

use axum::{
    body::Body,
    extract::{Path, State},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use cypherflow::{FileError, FileReader};
use futures_util::stream;

use super::{ApiError, Shared, off_thread};

const CHUNK: u64 = 256 << 10;

/// Download a stored file
///
/// Its content is verified on the way. If that fails, the response breaks off short of its length.
#[utoipa::path(
    get,
    path = "/v1/files/{blake3}",
    params(("blake3" = String, Path, description = "The file's digest")),
    responses(
        (status = 200, content_type = "application/octet-stream", description = "The content"),
        (status = 404, body = ApiError, description = "No such file is stored"),
        (status = 410, body = ApiError, description = "It is damaged; submit again what made it"),
    ),
)]
pub(super) async fn download(
    State(app): Shared,
    Path(blake3): Path<String>,
) -> Result<Response, ApiError> {
    let files = app.engine.files().clone();
    let open = move || files.find(&blake3).and_then(|file| Ok((files.open(&file)?, file)));
    let (reader, file) = off_thread(open).await??;
    // Anyone who submits can choose the content, so a browser must never take it for a page.
    let headers = [
        (header::CONTENT_TYPE, "application/octet-stream".into()),
        (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{}\"", file.blake3())),
        (header::CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'".into()),
        (header::CONTENT_LENGTH, file.size().to_string()),
    ];
    let chunks = stream::try_unfold(reader, async |reader| {
        tokio::task::spawn_blocking(|| next_chunk(reader)).await?
    });
    Ok((headers, Body::from_stream(chunks)).into_response())
}

fn next_chunk(mut reader: FileReader) -> io::Result<Option<(Vec<u8>, FileReader)>> {
    let mut chunk = Vec::with_capacity(CHUNK as usize);
    let count = reader.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
    Ok((count > 0).then_some((chunk, reader)))
}

impl From<FileError> for ApiError {
    fn from(error: FileError) -> Self {
        let status = match error {
            FileError::Path { .. } => StatusCode::BAD_REQUEST,
            FileError::Missing(_) => StatusCode::NOT_FOUND,
            FileError::Damaged { .. } => StatusCode::GONE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}
