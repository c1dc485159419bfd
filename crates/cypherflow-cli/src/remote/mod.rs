//! Commands through a server: the [`Client`] sends a job, and the server's [`routes`] perform it.

mod client;
mod credentials;
mod holder;
mod landmark;
mod relay;
mod routes;
mod sharing;
mod upload;
mod wire;

pub(crate) use client::Client;
pub(crate) use credentials::Credentials;
pub(crate) use holder::Holder;
pub(crate) use landmark::Landmark;
pub(crate) use routes::routes;
pub(crate) use sharing::sharing_folder;
pub(crate) use wire::Greeting;
