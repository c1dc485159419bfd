//! Bolt 5 on a bare socket. As drivers do, it sends RUN and PULL in one write.

use anyhow::{Context, Result, bail};
use boltr::{
    chunk::{ChunkReader, ChunkWriter},
    message::{
        ClientMessage, ServerMessage, decode::decode_server_message, encode::encode_client_message,
    },
    server::handshake::{client_handshake, default_client_proposals},
    types::{BoltDict, BoltValue},
};
use bytes::BytesMut;
use tokio::{
    io::{BufReader, BufWriter},
    net::tcp::{OwnedReadHalf, OwnedWriteHalf},
};

use super::{
    load::{self, Client},
    request::{Answer, Counts, Kind, Request},
    server::Server,
};

pub struct Bolt {
    reader: ChunkReader<BufReader<OwnedReadHalf>>,
    writer: ChunkWriter<BufWriter<OwnedWriteHalf>>,
    message: BytesMut,
}

impl Client for Bolt {
    type Request = Request;

    async fn connect(server: &Server) -> Result<Self> {
        let mut stream = load::open(server.address("bolt")?).await?;
        client_handshake(&mut stream, &default_client_proposals()).await?;
        let (reader, writer) = stream.into_split();
        let mut bolt = Self {
            reader: ChunkReader::new(BufReader::new(reader)),
            writer: ChunkWriter::new(BufWriter::new(writer)),
            message: BytesMut::new(),
        };
        bolt.send([
            ClientMessage::Hello { extra: text("user_agent", "bench") },
            ClientMessage::Logon { auth: text("scheme", "none") },
        ])
        .await?;
        bolt.success().await?;
        bolt.success().await?;
        Ok(bolt)
    }

    async fn ask(&mut self, request: Request) -> Result<()> {
        let parameters = [("a", request.a), ("b", request.b)];
        let run = ClientMessage::Run {
            query: request.cypher().into(),
            parameters: parameters.map(|(name, it)| (name.into(), BoltValue::Integer(it))).into(),
            extra: match request.kind {
                Kind::Point => text("db", "experience"),
                Kind::Cold | Kind::Cached => BoltDict::new(),
            },
        };
        self.send([run, ClientMessage::pull_all()]).await?;
        self.success().await?;
        let value = match self.receive().await? {
            ServerMessage::Record { data } if data.len() == 1 => data[0].as_int(),
            other => bail!("expected one value, found {other:?}"),
        };
        let rows = [[value.context("the value is not an integer")?]];
        request.check(&Answer { rows, counts: counts(&self.success().await?) })
    }
}

impl Bolt {
    async fn send(&mut self, messages: [ClientMessage; 2]) -> Result<()> {
        for message in messages {
            self.message.clear();
            encode_client_message(&mut self.message, &message);
            self.writer.write_message(&self.message).await?;
        }
        Ok(self.writer.flush().await?)
    }

    async fn receive(&mut self) -> Result<ServerMessage> {
        Ok(decode_server_message(&self.reader.read_message().await?)?)
    }

    async fn success(&mut self) -> Result<BoltDict> {
        match self.receive().await? {
            ServerMessage::Success { metadata } => Ok(metadata),
            other => bail!("expected SUCCESS, found {other:?}"),
        }
    }
}

fn text(key: &str, value: &str) -> BoltDict {
    [(key.into(), BoltValue::String(value.into()))].into()
}

/// What the summary of a submission says of its tasks.
fn counts(summary: &BoltDict) -> Option<Counts> {
    let BoltValue::Dict(counts) = summary.get("counts")? else { return None };
    let count = |state| counts.get(state)?.as_int()?.try_into().ok();
    Some(Counts { computed: count("Computed")?, cached: count("Cached")? })
}
