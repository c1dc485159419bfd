//! A server, and a client that says exactly what it is told to. Its PackStream is `boltr`'s.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    thread,
    time::Duration,
};

use boltr::{
    packstream::{decode_value, encode::encode_struct_header, encode_value},
    types::BoltValue,
};
use bytes::BytesMut;
use cypherflow::{Engine, Spec};
use cypherflow_server::Server;
use serde_json::{Value, json};
use tokio::sync::oneshot;

pub const HELLO: u8 = 0x01;
pub const RESET: u8 = 0x0F;
pub const RUN: u8 = 0x10;
pub const BEGIN: u8 = 0x11;
pub const COMMIT: u8 = 0x12;
pub const DISCARD: u8 = 0x2F;
pub const PULL: u8 = 0x3F;
pub const LOGON: u8 = 0x6A;
pub const IGNORED: u8 = 0x7E;

pub struct Served {
    pub engine: Engine,
    pub address: SocketAddr,
    /// Dropping it stops the server.
    pub stop: oneshot::Sender<()>,
}

/// Serves an engine whose one task never ends.
pub fn serve(configure: impl FnOnce(Server) -> Server) -> Served {
    let hang = Spec::new("Hang", "(h:Hang)", "h.done")
        .input("itself", "(h)")
        .compute_async(|_| async { Ok([("done", std::future::pending::<bool>().await)]) });
    let engine = Engine::builder().task(hang).build().unwrap();
    let server =
        configure(Server::new("test", engine.clone()).bolt("127.0.0.1:0".parse().unwrap()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listening = runtime.block_on(server.bind()).unwrap();
    let (address, (stop, stopped)) = (listening.bolt_address().unwrap(), oneshot::channel());
    thread::spawn(move || runtime.block_on(listening.serve(async { _ = stopped.await })));
    Served { engine, address, stop }
}

pub fn eventually(condition: impl Fn() -> bool) {
    let holds = (0..12_000).any(|_| {
        thread::sleep(Duration::from_millis(5));
        condition()
    });
    assert!(holds);
}

pub struct Client(pub TcpStream);

impl Client {
    /// Makes one offer, and returns the server's choice too.
    pub fn offer(address: SocketAddr, offer: [u8; 4]) -> (Self, [u8; 4]) {
        let (mut socket, mut choice) = (TcpStream::connect(address).unwrap(), [0; 4]);
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        socket.set_nodelay(true).unwrap();
        let greeting = [[0x60, 0x60, 0xB0, 0x17], [0, 0, 1, 0xFF], offer, [0; 4], [0; 4]];
        socket.write_all(greeting.as_flattened()).unwrap();
        socket.read_exact(&mut choice).unwrap();
        (Self(socket), choice)
    }

    pub fn connect(address: SocketAddr) -> Self {
        let (mut client, _) = Self::offer(address, [0, 0, 4, 5]);
        client.ask(HELLO, json!([{}]));
        client.ask(LOGON, json!([{"scheme": "none"}]));
        client
    }

    pub fn send(&mut self, tag: u8, fields: Value) {
        let (mut message, fields) = (BytesMut::new(), fields.as_array().unwrap());
        encode_struct_header(&mut message, tag, fields.len());
        fields.iter().for_each(|field| encode_value(&mut message, &to_bolt(field)));
        self.send_bytes(&message);
    }

    pub fn send_bytes(&mut self, message: &[u8]) {
        let chunks = message.chunks(5000).chain([&[][..]]);
        let framed = chunks.flat_map(|it| [&(it.len() as u16).to_be_bytes(), it].concat());
        self.0.write_all(&Vec::from_iter(framed)).unwrap();
    }

    pub fn receive_bytes(&mut self) -> Vec<u8> {
        let (mut message, mut size) = (Vec::new(), [0; 2]);
        loop {
            self.0.read_exact(&mut size).unwrap();
            if size == [0, 0] {
                return message;
            }
            (&self.0).take(u16::from_be_bytes(size).into()).read_to_end(&mut message).unwrap();
        }
    }

    /// A message's tag and its field.
    pub fn receive(&mut self) -> (u8, Value) {
        let message = self.receive_bytes();
        (message[1], decode_value(&mut &message[2..]).map_or(Value::Null, from_bolt))
    }

    /// Sends a request that must succeed, and returns its metadata with the records as `rows`.
    pub fn ask(&mut self, tag: u8, fields: Value) -> Value {
        self.send(tag, fields);
        let mut rows = Vec::new();
        loop {
            match self.receive() {
                (0x71, row) => rows.push(row),
                (0x70, mut metadata) => {
                    metadata["rows"] = rows.into();
                    return metadata;
                }
                other => panic!("{other:?}"),
            }
        }
    }

    /// The next message must be a failure whose code or text has `part`.
    #[track_caller]
    pub fn expect_failure(&mut self, part: &str) {
        let (tag, failure) = self.receive();
        assert!(tag == 0x7F && failure.to_string().contains(part), "{tag:X} {failure}");
    }

    pub fn is_closed(&mut self) -> bool {
        self.0.read(&mut [0]).unwrap() == 0
    }
}

fn to_bolt(value: &Value) -> BoltValue {
    match value {
        Value::Null => BoltValue::Null,
        Value::Bool(boolean) => BoltValue::Boolean(*boolean),
        Value::Number(number) => BoltValue::Integer(number.as_i64().unwrap()),
        Value::String(text) => BoltValue::String(text.clone()),
        Value::Array(items) => BoltValue::List(items.iter().map(to_bolt).collect()),
        Value::Object(map) => {
            BoltValue::Dict(map.iter().map(|(key, it)| (key.clone(), to_bolt(it))).collect())
        }
    }
}

fn from_bolt(value: BoltValue) -> Value {
    match value {
        BoltValue::Boolean(boolean) => boolean.into(),
        BoltValue::Integer(integer) => integer.into(),
        BoltValue::String(text) => text.into(),
        BoltValue::List(items) => items.into_iter().map(from_bolt).collect(),
        BoltValue::Dict(map) => map.into_iter().map(|(key, it)| (key, from_bolt(it))).collect(),
        other => panic!("{other:?}"),
    }
}
