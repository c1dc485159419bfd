//! A way to a server that can be held up. To its cluster, a member behind it is then paused or dead.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use cypherflow_nats::Options;
use cypherflow_tests::Nats;

pub struct Relay {
    port: u16,
    is_held: Arc<AtomicBool>,
}

impl Relay {
    /// It takes one connection.
    pub fn to(nats: &Nats) -> Self {
        let server = nats.url().trim_start_matches("nats://").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { port: listener.local_addr().unwrap().port(), is_held: Arc::default() };
        let is_held = Arc::downgrade(&relay.is_held);
        thread::spawn(move || {
            let ends = [listener.accept().unwrap().0, TcpStream::connect(server).unwrap()];
            ends.iter().for_each(|end| end.set_nodelay(true).unwrap());
            thread::scope(|scope| {
                scope.spawn(|| pass(&ends[0], &ends[1], &is_held));
                pass(&ends[1], &ends[0], &is_held);
            });
        });
        relay
    }

    pub fn options(&self) -> Options {
        Options::new(format!("nats://127.0.0.1:{}", self.port)).lease(Duration::from_secs(1))
    }

    pub fn hold(&self, is_held: bool) {
        self.is_held.store(is_held, SeqCst);
    }
}

fn pass(mut from: &TcpStream, mut to: &TcpStream, is_held: &Weak<AtomicBool>) {
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        while is_held.upgrade().is_some_and(|it| it.load(SeqCst)) {
            thread::sleep(Duration::from_millis(5));
        }
        if to.write_all(&buffer[..count]).is_err() {
            break;
        }
    }
    to.shutdown(Shutdown::Both).ok();
}
