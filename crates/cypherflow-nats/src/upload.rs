//! Writing an object.
//!
//! The client's own `put` ignores the server's largest message, and leaves the chunks of a failed
//! upload behind. One upload too large for the server would thus fill it for the whole cluster.

use std::{error::Error as _, io, time::SystemTime};

use async_nats::jetstream::{
    self, ErrorCode, context::PublishError, message::PublishMessage, object_store::ObjectInfo,
};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use ring::digest::{Context, SHA256};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{Error, link::retry, objects::Objects};

const CHUNK_BYTES: usize = 128 << 10;

impl Objects {
    /// Stores what `open` reads under a name that is new, and gives its size.
    pub async fn upload<R: AsyncRead + Unpin, F: Future<Output = io::Result<R>>>(
        &self,
        what: &str,
        name: &str,
        open: impl Fn() -> F,
    ) -> Result<usize, Error> {
        let attempt = || async {
            let nuid = uuid::Uuid::new_v4().simple().to_string();
            let error = match self.write(name, &nuid, open().await?).await {
                Ok(size) => return Ok(Ok(size)),
                Err(error) => error,
            };
            // If NATS is away, they are left for `clear_unfinished`.
            _ = self.stream.purge().filter(self.chunks_of(&nuid)).await;
            match is_lack_of_room(&error) {
                true => Ok(Err(Error::cannot(what)(format!("NATS has no room for it: {error}")))),
                false => Err(error),
            }
        };
        retry(what, attempt).await?
    }

    fn chunks_of(&self, nuid: &str) -> String {
        format!("$O.{}.C.{nuid}", self.bucket)
    }

    async fn write(
        &self,
        name: &str,
        nuid: &str,
        mut from: impl AsyncRead + Unpin,
    ) -> Result<usize, async_nats::Error> {
        let (jetstream, limit) = (&self.link.jetstream, self.link.max_payload());
        let (limit, mut digest) = (limit.clamp(1, CHUNK_BYTES), Context::new(&SHA256));
        let (mut size, mut chunks) = (0, 0);
        loop {
            let mut chunk = Vec::with_capacity(limit);
            if (&mut from).take(limit as u64).read_to_end(&mut chunk).await? == 0 {
                break;
            }
            digest.update(&chunk);
            (size, chunks) = (size + chunk.len(), chunks + 1);
            jetstream.publish(self.chunks_of(nuid), chunk.into()).await?.await?;
        }
        let info = ObjectInfo {
            name: name.into(),
            description: None,
            metadata: Default::default(),
            headers: None,
            options: None,
            bucket: self.bucket.clone(),
            nuid: nuid.into(),
            size,
            chunks,
            modified: Some(SystemTime::now().into()),
            digest: Some(format!("SHA-256={}", URL_SAFE.encode(digest.finish()))),
            deleted: false,
        };
        let message = PublishMessage::build().payload(serde_json::to_vec(&info)?.into());
        let message = message.header("Nats-Rollup", "sub");
        jetstream.send_publish(self.record_of(name), message).await?.await?;
        Ok(size)
    }
}

fn is_lack_of_room(error: &async_nats::Error) -> bool {
    let refusal = error.downcast_ref::<PublishError>().and_then(|it| it.source());
    let code = refusal.and_then(|it| it.downcast_ref()).map(jetstream::Error::error_code);
    matches!(
        code,
        Some(
            ErrorCode::INSUFFICIENT_RESOURCES
                | ErrorCode::ACCOUNT_RESOURCES_EXCEEDED
                | ErrorCode::STORAGE_RESOURCES_EXCEEDED
        )
    )
}
