//! What clients ask.

use std::{sync::Arc, time::Duration};

use cypherflow::{ArcStr, Map, Params, Value};

use super::{SMALL, decode, failure::Failure, inbox::Message};

pub(super) enum Request {
    Hello(Fields),
    Logon(Fields),
    Logoff,
    Goodbye,
    Reset,
    Run { text: ArcStr, params: Params, options: Options },
    Begin(Options),
    Commit,
    Rollback,
    Pull(Demand),
    Discard(Demand),
    Route { address: Option<ArcStr>, database: Option<ArcStr> },
    Telemetry,
}

/// How a transaction is to run, be it of one statement.
pub(super) struct Options {
    pub database: Option<ArcStr>,
    pub is_read_only: bool,
    pub timeout: Option<Duration>,
}

/// Some rows of a result.
pub(super) struct Demand {
    /// `None` for all.
    pub count: Option<u64>,
    /// `None` for the latest statement's.
    pub statement: Option<i64>,
}

/// A map in a message.
pub(super) struct Fields(Arc<Map>);

impl Request {
    /// Reads a large message off the async threads.
    pub async fn read(message: &mut Message) -> Result<Self, Failure> {
        message.refusal.take().map_or(Ok(()), Err)?;
        let bytes = std::mem::take(&mut message.bytes);
        if bytes.len() <= SMALL {
            return Self::parse(&bytes);
        }
        let parsed = tokio::task::spawn_blocking(move || Self::parse(&bytes)).await;
        parsed.map_err(|error| cypherflow::Error::Internal(error.to_string()))?
    }

    fn parse(message: &[u8]) -> Result<Self, Failure> {
        let (tag, fields) = decode::message(message)?;
        let of = |map: &Arc<Map>| Fields(Arc::clone(map));
        Ok(match (tag, &fields[..]) {
            (0x01, [Value::Map(map)]) => Self::Hello(of(map)),
            (0x6A, [Value::Map(map)]) => Self::Logon(of(map)),
            (0x6B, []) => Self::Logoff,
            (0x02, []) => Self::Goodbye,
            (0x0F, []) => Self::Reset,
            (0x10, [Value::String(text), Value::Map(params), Value::Map(extra)]) => Self::Run {
                text: text.clone(),
                params: params.iter().map(|(name, it)| (name.to_string(), it.clone())).collect(),
                options: of(extra).options()?,
            },
            (0x11, [Value::Map(extra)]) => Self::Begin(of(extra).options()?),
            (0x12, []) => Self::Commit,
            (0x13, []) => Self::Rollback,
            (0x3F, [Value::Map(extra)]) => Self::Pull(of(extra).demand()?),
            (0x2F, [Value::Map(extra)]) => Self::Discard(of(extra).demand()?),
            (0x66, [Value::Map(context), _bookmarks, target]) => Self::Route {
                address: of(context).text("address")?,
                database: match target {
                    Value::Map(extra) => of(extra).options()?.database,
                    // Bolt 4.3 sends the name alone.
                    name => name.as_str().map(ArcStr::from),
                },
            },
            (0x54, [_]) => Self::Telemetry,
            _ => {
                let why = format!("there is no request {tag:#04X} with these fields");
                return Err(Failure::invalid(why));
            }
        })
    }
}

impl Fields {
    /// An empty string counts as absent, as some drivers send one for a default.
    pub fn text(&self, key: &str) -> Result<Option<ArcStr>, Failure> {
        match self.0.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            Some(_) => Err(Failure::invalid(format!("`{key}` must be a string"))),
        }
    }

    fn integer(&self, key: &str) -> Result<Option<i64>, Failure> {
        let given = self.0.get(key).filter(|value| !value.is_null());
        let wrong = || Failure::invalid(format!("`{key}` must be an integer"));
        given.map(|value| value.as_i64().ok_or_else(wrong)).transpose()
    }

    fn options(&self) -> Result<Options, Failure> {
        if self.text("imp_user")?.is_some() {
            return Err(Failure::invalid("there are no users to impersonate"));
        }
        let timeout = self.integer("tx_timeout")?.filter(|&millis| millis > 0);
        Ok(Options {
            database: self.text("db")?,
            is_read_only: self.text("mode")?.is_some_and(|mode| mode == "r"),
            timeout: timeout.map(|millis| Duration::from_millis(millis.unsigned_abs())),
        })
    }

    fn demand(&self) -> Result<Demand, Failure> {
        let count = match self.integer("n")? {
            Some(-1) => None,
            Some(count @ 1..) => Some(count.unsigned_abs()),
            _ => return Err(Failure::invalid("`n` must be positive, or -1 for all rows")),
        };
        Ok(Demand { count, statement: self.integer("qid")?.filter(|&qid| qid != -1) })
    }
}
