//! Real NATS servers with JetStream, on free loopback ports.

use std::{
    fs,
    net::{TcpListener, TcpStream, UdpSocket},
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

use crate::{nats_server, wait_until};

/// One server, or three in a cluster. Dropping it kills them.
#[derive(Debug)]
pub struct Nats {
    nodes: Vec<Node>,
    folder: TempDir,
    _held: Vec<UdpSocket>,
}

#[derive(Debug)]
struct Node {
    port: u16,
    process: Option<Child>,
}

impl Nats {
    /// One server.
    pub fn single() -> Self {
        Self::with_settings(1, "")
    }

    /// Three servers, named `n0` to `n2`. They may still be electing a leader.
    pub fn cluster() -> Self {
        Self::with_settings(3, "")
    }

    /// So many servers, each with these further lines in its configuration.
    pub fn with_settings(count: usize, settings: &str) -> Self {
        let held = Vec::from_iter(reserved_ports().take(2 * count));
        let ports = Vec::from_iter(held.iter().map(|it| it.local_addr().unwrap().port()));
        let (clients, routes) = ports.split_at(count);
        let nodes = clients.iter().map(|&port| Node { port, process: None }).collect();
        let mut nats = Self { nodes, folder: TempDir::new().unwrap(), _held: held };
        let peers = Vec::from_iter(routes.iter().map(|port| format!("nats://127.0.0.1:{port}")));
        for (node, (port, route)) in clients.iter().zip(routes).enumerate() {
            let mut config = format!(
                "server_name: n{node}\nlisten: 127.0.0.1:{port}\njetstream {{ store_dir: n{node} }}\n\
                 {settings}\n"
            );
            if count > 1 {
                config += &format!(
                    "cluster {{ name: c, listen: 127.0.0.1:{route}, routes: {peers:?} }}\n"
                );
            }
            fs::write(nats.folder.path().join(format!("n{node}.conf")), config).unwrap();
            nats.start(node);
        }
        nats
    }

    /// The address of each server, with commas between.
    pub fn url(&self) -> String {
        let urls = self.nodes.iter().map(|node| format!("nats://127.0.0.1:{}", node.port));
        Vec::from_iter(urls).join(",")
    }

    /// Starts a server that has been killed, with what it had stored.
    pub fn start(&mut self, node: usize) {
        let mut command = Command::new(nats_server());
        command.args(["--config", &format!("n{node}.conf")]).current_dir(&self.folder);
        let Node { port, process } = &mut self.nodes[node];
        let child = process.insert(command.stderr(Stdio::null()).spawn().unwrap());
        wait_until("NATS listens", || {
            assert_eq!(child.try_wait().unwrap(), None, "nats-server has ended");
            TcpStream::connect(("127.0.0.1", *port)).is_ok()
        });
    }

    /// As `kill -9` does.
    pub fn kill(&mut self, node: usize) {
        if let Some(mut process) = self.nodes[node].process.take() {
            process.kill().unwrap();
            process.wait().unwrap();
        }
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        (0..self.nodes.len()).for_each(|node| self.kill(node));
    }
}

/// Free TCP ports below those that the system hands out, so that a server can come back on its own. The
/// UDP port of the same number keeps other tests, in any process, from choosing one.
fn reserved_ports() -> impl Iterator<Item = UdpSocket> {
    // Not the last ones again, since a client of a test that has ended may still be reconnecting.
    let start = fastrand::u16(20_000..30_000);
    (start..32_000).filter_map(|port| {
        let held = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).ok().map(|_| held)
    })
}
