//! The state of one connection, and what each request does to it.

use std::{
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use cypherflow::{ArcStr, Value};
use tokio::time::Instant;

use super::{
    Stop,
    cursor::map,
    failure::Failure,
    inbox::Allowance,
    request::{Fields, Request},
    unit::{Database, Unit, until},
    wire::Wire,
};
use crate::{app::App, metrics};

/// Some drivers refuse a server whose name does not start like this.
const AGENT: &str = concat!("Neo4j/5.26.0 (Cypherflow/", env!("CARGO_PKG_VERSION"), ")");
/// For how many seconds a driver may keep the routing table.
const ROUTE_TTL: i64 = 300;

pub(super) struct Session<'a> {
    app: &'a App,
    service: ArcStr,
    local_address: SocketAddr,
    wire: &'a mut Wire,
    state: State,
}

enum State {
    New,
    LoggedOff,
    Ready,
    Working(Box<Unit>),
    /// The unit's time ran out between requests. The next one is told so.
    TimedOut,
    /// Requests are ignored until RESET.
    Failed,
}

impl<'a> Session<'a> {
    pub fn new(app: &'a App, wire: &'a mut Wire, local_address: SocketAddr) -> Self {
        Self { app, service: app.name.as_str().into(), local_address, wire, state: State::New }
    }

    pub async fn log_in(&mut self) -> Result<(), Stop> {
        self.wire.inbox.allowance = None;
        while !matches!(self.state, State::Ready) {
            match (Request::read(&mut self.wire.receive().await?).await?, &self.state) {
                (Request::Hello(fields), State::New) => {
                    static CONNECTIONS: AtomicU64 = AtomicU64::new(0);
                    self.state = State::LoggedOff;
                    if self.wire.version < (5, 1) {
                        self.authenticate(&fields)?;
                    }
                    let id = format!("bolt-{}", CONNECTIONS.fetch_add(1, Relaxed));
                    self.succeed(&[("server", AGENT.into()), ("connection_id", id.into())])?;
                }
                (Request::Logon(fields), State::LoggedOff) => {
                    self.authenticate(&fields)?;
                    self.succeed(&[])?;
                }
                (Request::Goodbye, _) => return Err(Stop::Closed),
                _ => return Err(Failure::invalid("log in first").into()),
            }
        }
        let (limit, room) = (self.app.limits.body, Arc::clone(&self.app.body_room.0));
        self.wire.inbox.allowance = Some(Allowance { limit, room });
        Ok(())
    }

    fn authenticate(&mut self, fields: &Fields) -> Result<(), Failure> {
        if !self.app.access.admits(fields.text("credentials")?.as_ref().map(|it| it.as_bytes())) {
            return Err(Failure::unauthorized());
        }
        self.state = State::Ready;
        Ok(())
    }

    /// Answers requests until the client logs off.
    pub async fn serve(&mut self) -> Result<(), Stop> {
        let mut stopping = pin!(self.app.stopping.cancelled());
        while !matches!(self.state, State::LoggedOff) {
            let mut message = if let State::Working(unit) = &self.state {
                match until(unit.deadline, self.wire.receive()).await {
                    Ok(message) => message?,
                    Err(_) => {
                        self.state = State::TimedOut;
                        continue;
                    }
                }
            } else {
                // A server that is stopping hangs up between units of work.
                tokio::select! {
                    biased;
                    () = &mut stopping => return Err(Stop::Closed),
                    message = self.wire.receive() => message?,
                }
            };
            match self.answer(Request::read(&mut message).await).await {
                Ok(()) => continue,
                Err(Stop::Interrupted) => self.wire.send(|out| out.ignored()),
                Err(Stop::Failed(failure)) => self.wire.send(|out| out.failure(&failure)),
                Err(stop) => return Err(stop),
            }
            self.state = State::Failed;
        }
        Ok(())
    }

    async fn answer(&mut self, request: Result<Request, Failure>) -> Result<(), Stop> {
        let is_void = self.wire.is_interrupted() || matches!(self.state, State::Failed);
        let request = match request {
            Ok(request @ (Request::Reset | Request::Goodbye)) => request,
            _ if is_void => return Err(Stop::Interrupted),
            request => request?,
        };
        let is_late = |unit: &Unit| unit.deadline.is_some_and(|at| at <= Instant::now());
        let state = match std::mem::replace(&mut self.state, State::Ready) {
            State::Working(unit) if is_late(&unit) => State::TimedOut,
            state => state,
        };
        let (engine, wire) = (&self.app.engine, &mut *self.wire);
        let unit = match (request, state) {
            (Request::Goodbye, _) => return Err(Stop::Closed),
            (Request::Reset, _)
            | (Request::Rollback, State::Working(_) | State::TimedOut)
            | (Request::Telemetry, State::Ready) => return self.succeed(&[]),
            (_, State::TimedOut) => return Err(Failure::timed_out().into()),
            (Request::Begin(options), State::Ready) => {
                let unit = Unit::new(options, &self.service, Some(engine.begin()))?;
                self.succeed(&[])?;
                Box::new(unit)
            }
            (Request::Run { text, params, options }, state) => {
                let mut unit = match state {
                    State::Working(unit) if unit.transaction.is_some() => unit,
                    State::Ready => Box::new(Unit::new(options, &self.service, None)?),
                    _ => return Err(Failure::invalid("read or discard the result first").into()),
                };
                let started = Instant::now();
                let ran = unit.run(wire, engine, text, params).await;
                let result = match &ran {
                    Ok(()) => "ok",
                    Err(Stop::Failed(failure)) => failure.result(),
                    Err(_) => "refused",
                };
                let request =
                    metrics::Request { protocol: "Bolt", operation: unit.operation(), result };
                self.app.metrics.observe(request, started.elapsed());
                ran.map(|()| unit)?
            }
            (Request::Pull(demand), State::Working(mut unit)) => {
                unit.take(wire, demand, true).await.map(|()| unit)?
            }
            (Request::Discard(demand), State::Working(mut unit)) => {
                unit.take(wire, demand, false).await.map(|()| unit)?
            }
            (Request::Commit, State::Working(unit)) => {
                let none = || Failure::invalid("there is no transaction to commit");
                unit.transaction.ok_or_else(none)?.commit().await?;
                return self.succeed(&[]);
            }
            (Request::Route { address, database }, State::Ready) => {
                let table = self.routing_table(address, database)?;
                return self.succeed(&[("rt", table)]);
            }
            (Request::Logoff, State::Ready) => {
                self.state = State::LoggedOff;
                return self.succeed(&[]);
            }
            _ => return Err(Failure::invalid("this request is out of place").into()),
        };
        if !unit.is_over() {
            self.state = State::Working(unit);
        }
        Ok(())
    }

    /// This server has every role. The address that the client dialled is the one that it can reach,
    /// and that a certificate names.
    fn routing_table(
        &self,
        dialled: Option<ArcStr>,
        database: Option<ArcStr>,
    ) -> Result<Value, Failure> {
        let address = dialled.unwrap_or_else(|| self.local_address.to_string().into());
        let server = |role: &str| map([("role", role.into()), ("addresses", [&*address].into())]);
        Ok(map([
            ("ttl", ROUTE_TTL.into()),
            ("db", Database::find(database, &self.service)?.name.into()),
            ("servers", ["ROUTE", "READ", "WRITE"].map(server).into()),
        ]))
    }

    fn succeed(&mut self, metadata: &[(&str, Value)]) -> Result<(), Stop> {
        self.wire.send(|out| out.success(metadata));
        Ok(())
    }
}
