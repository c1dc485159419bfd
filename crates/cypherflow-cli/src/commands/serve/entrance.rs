//! Where a server listens, and how it is reached there.

use std::{net::SocketAddr, path::PathBuf};

use clap::ArgMatches;
use cypherflow::Engine;
use cypherflow_server::{Server, Tls};

use super::flags;
use crate::{
    arguments::{Common, Place},
    error::Error,
    remote::Holder,
};

pub(crate) struct Entrance {
    pub(super) token: Option<String>,
    http: Option<SocketAddr>,
    bolt: Option<SocketAddr>,
    grpc: Option<SocketAddr>,
    hosts: Vec<String>,
    tls: Option<Tls>,
    /// The folder whose files clients may read, and those that they may not even so.
    files: Option<PathBuf>,
    secrets: Vec<PathBuf>,
}

impl Entrance {
    /// Reads the flags and tries them on an empty engine, since a data folder can take long to load.
    pub fn read(matches: &ArgMatches, common: &Common) -> Result<Self, Error> {
        let [http, bolt, grpc] =
            ["http", "bolt", "grpc"].map(|flag| flags::read_address(matches, flag));
        let tls = match ["tls-cert", "tls-key"].map(|flag| matches.get_one::<PathBuf>(flag)) {
            [Some(certificate), Some(key)] => Some(Tls::from_pem_files(certificate, key)?),
            _ => None,
        };
        let hosts = matches.get_many("allow-host").into_iter().flatten().cloned().collect();
        let path = |flag| matches.get_one::<PathBuf>(flag).cloned();
        let files = path("files");
        let secrets = ["token-file", "tls-key"].into_iter().filter_map(path).collect();
        let entrance = Self {
            token: common.credentials.token()?,
            http,
            bolt,
            grpc,
            hosts,
            tls,
            files,
            secrets,
        };
        if entrance.http.or(entrance.bolt).or(entrance.grpc).is_none() {
            let problem = "every protocol is off, so there is nothing to serve";
            return Err(Error::BadInput(problem.into()));
        }
        // That server most likely has the port too, and naming it says more.
        if matches!(&common.place, Place::Folder(folder) if Holder::find(folder).is_some()) {
            return Ok(entrance);
        }
        let trial = entrance.apply(Server::new(&common.name, Engine::builder().build()?));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build();
        drop(runtime.map_err(|cause| Error::Other(cause.into()))?.block_on(trial.bind())?);
        Ok(entrance)
    }

    pub(super) fn apply(&self, server: Server) -> Server {
        let server = self.http.into_iter().fold(server, Server::http);
        #[cfg(feature = "bolt")]
        let server = self.bolt.into_iter().fold(server, Server::bolt);
        #[cfg(feature = "grpc")]
        let server = self.grpc.into_iter().fold(server, Server::grpc);
        let server = self.token.iter().fold(server, Server::token);
        let server = self.hosts.iter().fold(server, Server::allow_host);
        let server = self.files.iter().fold(server, Server::files);
        let server = self.secrets.iter().fold(server, Server::secret);
        self.tls.iter().cloned().fold(server, Server::tls)
    }
}
