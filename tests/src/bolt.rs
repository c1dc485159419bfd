//! A Bolt client that says exactly what it is told to. Its PackStream is `boltr`'s.
//!
//! The methods whose names start with `try_` return an error where the others panic.
#![expect(missing_docs)]

use std::{
    io::{self, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use boltr::{
    packstream::{decode_value, encode::encode_struct_header, encode_value},
    types::BoltValue,
};
use bytes::BytesMut;
use serde_json::{Value, json};

pub const HELLO: u8 = 0x01;
pub const RESET: u8 = 0x0F;
pub const RUN: u8 = 0x10;
pub const BEGIN: u8 = 0x11;
pub const COMMIT: u8 = 0x12;
pub const DISCARD: u8 = 0x2F;
pub const PULL: u8 = 0x3F;
pub const LOGON: u8 = 0x6A;
pub const SUCCESS: u8 = 0x70;
pub const RECORD: u8 = 0x71;
pub const IGNORED: u8 = 0x7E;

pub struct Client(pub TcpStream);

impl Client {
    /// Makes one offer, and returns the server's choice too.
    pub fn offer(address: SocketAddr, offer: [u8; 4]) -> (Self, [u8; 4]) {
        Self::try_offer(address, offer).unwrap()
    }

    pub fn try_offer(address: SocketAddr, offer: [u8; 4]) -> io::Result<(Self, [u8; 4])> {
        let (mut socket, mut choice) = (TcpStream::connect(address)?, [0; 4]);
        socket.set_read_timeout(Some(Duration::from_secs(120)))?;
        socket.set_nodelay(true)?;
        let greeting = [[0x60, 0x60, 0xB0, 0x17], [0, 0, 1, 0xFF], offer, [0; 4], [0; 4]];
        socket.write_all(greeting.as_flattened())?;
        socket.read_exact(&mut choice)?;
        Ok((Self(socket), choice))
    }

    pub fn connect(address: SocketAddr) -> Self {
        let (mut client, _) = Self::offer(address, [0, 0, 4, 5]);
        client.ask(HELLO, json!([{}]));
        client.ask(LOGON, json!([{"scheme": "none"}]));
        client
    }

    pub fn send(&mut self, tag: u8, fields: Value) {
        self.send_bytes(&pack(tag, fields));
    }

    pub fn send_bytes(&mut self, message: &[u8]) {
        self.0.write_all(&frame(message)).unwrap();
    }

    pub fn receive_bytes(&mut self) -> Vec<u8> {
        self.try_receive_bytes().unwrap()
    }

    pub fn try_receive_bytes(&mut self) -> io::Result<Vec<u8>> {
        let (mut message, mut size) = (Vec::new(), [0; 2]);
        loop {
            self.0.read_exact(&mut size)?;
            if size == [0, 0] {
                return Ok(message);
            }
            (&self.0).take(u16::from_be_bytes(size).into()).read_to_end(&mut message)?;
        }
    }

    /// A message's tag and its field.
    pub fn receive(&mut self) -> (u8, Value) {
        unpack(&self.receive_bytes())
    }

    /// Sends a request that must succeed, and returns its metadata with the records as `rows`.
    #[track_caller]
    pub fn ask(&mut self, tag: u8, fields: Value) -> Value {
        self.try_ask(tag, fields).unwrap()
    }

    pub fn try_ask(&mut self, tag: u8, fields: Value) -> io::Result<Value> {
        self.0.write_all(&frame(&pack(tag, fields)))?;
        let mut rows = Vec::new();
        loop {
            match unpack(&self.try_receive_bytes()?) {
                (RECORD, row) => rows.push(row),
                (SUCCESS, mut metadata) => {
                    metadata["rows"] = rows.into();
                    return Ok(metadata);
                }
                other => return Err(io::Error::other(format!("{other:?}"))),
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

/// The message with this tag and this list of fields.
pub fn pack(tag: u8, fields: Value) -> Vec<u8> {
    let (mut message, fields) = (BytesMut::new(), fields.as_array().unwrap());
    encode_struct_header(&mut message, tag, fields.len());
    fields.iter().for_each(|field| encode_value(&mut message, &to_bolt(field)));
    message.into()
}

/// A message in chunks, as it is sent.
pub fn frame(message: &[u8]) -> Vec<u8> {
    let chunks = message.chunks(5000).chain([&[][..]]);
    chunks.flat_map(|it| [&(it.len() as u16).to_be_bytes(), it].concat()).collect()
}

fn unpack(message: &[u8]) -> (u8, Value) {
    (message[1], decode_value(&mut &message[2..]).map_or(Value::Null, from_bolt))
}

fn to_bolt(value: &Value) -> BoltValue {
    match value {
        Value::Null => BoltValue::Null,
        Value::Bool(boolean) => BoltValue::Boolean(*boolean),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| BoltValue::Float(number.as_f64().unwrap()), BoltValue::Integer),
        Value::String(text) => BoltValue::String(text.clone()),
        Value::Array(items) => BoltValue::List(items.iter().map(to_bolt).collect()),
        Value::Object(map) => {
            BoltValue::Dict(map.iter().map(|(key, it)| (key.clone(), to_bolt(it))).collect())
        }
    }
}

fn from_bolt(value: BoltValue) -> Value {
    match value {
        BoltValue::Null => Value::Null,
        BoltValue::Boolean(boolean) => boolean.into(),
        BoltValue::Float(float) => float.into(),
        BoltValue::Integer(integer) => integer.into(),
        BoltValue::String(text) => text.into(),
        BoltValue::List(items) => items.into_iter().map(from_bolt).collect(),
        BoltValue::Dict(map) => map.into_iter().map(|(key, it)| (key, from_bolt(it))).collect(),
        other => panic!("{other:?}"),
    }
}
