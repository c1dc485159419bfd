//! The server's side: each job gets a thread, as it has the main thread in a command.

use std::{
    collections::HashMap,
    io::{self, Read},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use axum::{
    Extension, Json, Router,
    body::{Body, BodyDataStream, Bytes},
    extract::{Path, State},
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{delete, get},
};
use cypherflow::Engine;
use cypherflow_server::{ApiError, BodyRoom};
use futures_util::{StreamExt, stream};
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{
    relay::Relay,
    upload,
    wire::{self, Greeting, INSTANCE, JOB, Order, PATH, Report},
};
use crate::{
    ProgressBar,
    commands::{Occasion, Site},
    error::Error,
    interrupt::Interrupts,
};

const MAX_JOBS: usize = 256;
/// That of a main thread, on which the same jobs run in a command.
const STACK: usize = 8 << 20;
/// How often progress is reported. A write is also how a client's death shows.
const PULSE: Duration = Duration::from_millis(100);

struct Host {
    engine: Engine,
    greeting: Greeting,
    closing: Interrupts,
    jobs: Mutex<HashMap<String, Interrupts>>,
}

/// The routes by which commands use `engine`. The server's guard must stand in front of them.
/// A request to `closing` ends the jobs that would never end by themselves.
pub(crate) fn routes(engine: Engine, greeting: Greeting, closing: Interrupts) -> Router {
    Router::new()
        .route(PATH, get(greet).post(start))
        .route(&format!("{PATH}/{{job}}"), delete(cancel))
        .with_state(Arc::new(Host { engine, greeting, closing, jobs: Mutex::default() }))
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            error if error.is_bad_input() => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

async fn greet(State(host): State<Arc<Host>>, headers: HeaderMap) -> Result<Response, ApiError> {
    host.check_instance(&headers)?;
    Ok(Json(&host.greeting).into_response())
}

async fn cancel(State(host): State<Arc<Host>>, Path(job): Path<String>) -> StatusCode {
    host.jobs().get(&job).into_iter().for_each(Interrupts::request);
    StatusCode::NO_CONTENT
}

async fn start(
    State(host): State<Arc<Host>>,
    Extension(room): Extension<BodyRoom>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, ApiError> {
    host.check_instance(&headers)?;
    let (seat, runtime) = (Seat::take(host)?, Handle::current());
    let ((relay, batches), (received, receipt)) = (Relay::new(), oneshot::channel());
    let id = seat.id.clone();
    let follower = Follower { batches, bar: seat.bar.clone(), interrupts: seat.interrupts.clone() };
    let work = move || {
        let mut body =
            Blocking { body: body.into_data_stream(), runtime: &runtime, rest: Bytes::new() };
        match upload::receive(&mut body, &seat.host.greeting, &room) {
            Err(error) => drop(received.send(Err(error))),
            Ok((order, held)) => {
                if received.send(Ok(())).is_ok() {
                    let result = seat.perform(order, &relay, &runtime);
                    drop((held, seat));
                    relay.end(result).ok();
                }
            }
        }
    };
    let busy =
        |cause| ApiError::new(StatusCode::SERVICE_UNAVAILABLE, format!("no thread: {cause}"));
    thread::Builder::new().name("command".into()).stack_size(STACK).spawn(work).map_err(busy)?;
    receipt.await.map_err(|lost| Error::Other(lost.into()))??;
    let frames = stream::unfold(follower, async |mut it| Some((it.next().await?, it)));
    let headers = [(JOB, id), ("content-type", "application/octet-stream".into())];
    Ok((headers, Body::from_stream(frames)).into_response())
}

impl Host {
    fn check_instance(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        if headers.get(INSTANCE).is_none_or(|meant| *meant == self.greeting.instance) {
            return Ok(());
        }
        let problem = "the server that held the data folder has gone, and another has its address";
        Err(ApiError::new(StatusCode::CONFLICT, problem))
    }

    fn jobs(&self) -> MutexGuard<'_, HashMap<String, Interrupts>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A job's place among those that are running.
struct Seat {
    host: Arc<Host>,
    id: String,
    interrupts: Interrupts,
    bar: ProgressBar,
}

impl Seat {
    fn take(host: Arc<Host>) -> Result<Self, ApiError> {
        let (id, interrupts) = (uuid::Uuid::new_v4().to_string(), Interrupts::default());
        let mut jobs = host.jobs();
        if jobs.len() >= MAX_JOBS {
            let problem = format!("{MAX_JOBS} commands are running already; try again later");
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }
        jobs.insert(id.clone(), interrupts.clone());
        drop(jobs);
        Ok(Self { host, id, interrupts, bar: ProgressBar::hidden() })
    }

    fn perform(&self, order: Order, console: &Relay, runtime: &Handle) -> Result<(), Error> {
        let site = Site {
            engine: &self.host.engine,
            runtime,
            format: order.format,
            console,
            bar: &self.bar,
            interrupt: &self.interrupts.watch(),
            closing: &self.host.closing.watch(),
            occasion: Occasion::Server,
            folder: order.folder,
        };
        catch_unwind(AssertUnwindSafe(|| order.job.perform(&site)))
            .unwrap_or_else(|_| Err(Error::Other("the command panicked on the server".into())))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.host.jobs().remove(&self.id);
    }
}

/// The response to a job. A client that goes away takes its job with it, as a killed command would.
struct Follower {
    batches: mpsc::Receiver<Vec<u8>>,
    bar: ProgressBar,
    interrupts: Interrupts,
}

impl Follower {
    async fn next(&mut self) -> Option<io::Result<Vec<u8>>> {
        let mut frames = Vec::new();
        let batch = tokio::time::timeout(PULSE, self.batches.recv()).await;
        let progress = wire::put_json(&mut frames, &Report::Progress(self.bar.read()));
        frames.extend(batch.unwrap_or(Some(Vec::new()))?);
        Some(progress.map(|()| frames))
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        self.interrupts.request();
    }
}

/// A request's body, for a thread outside the runtime.
struct Blocking<'a> {
    body: BodyDataStream,
    runtime: &'a Handle,
    rest: Bytes,
}

impl Read for Blocking<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.rest.is_empty() {
            let Some(bytes) = self.runtime.block_on(self.body.next()) else { return Ok(0) };
            self.rest = bytes.map_err(io::Error::other)?;
        }
        (&*self.rest.split_to(buffer.len().min(self.rest.len()))).read(buffer)
    }
}
