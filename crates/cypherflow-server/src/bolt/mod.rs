//! Bolt.

use std::{net::SocketAddr, sync::Arc};

use crate::{app::App, listener::Stream};

pub(crate) async fn converse(_: Arc<App>, _: Stream, _: SocketAddr) {}
