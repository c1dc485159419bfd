//! Who may use a server, whatever the protocol.

use std::net::{IpAddr, SocketAddr};

use crate::ServeError;

pub(crate) struct Access {
    /// Hashes compare in constant time.
    token: Option<blake3::Hash>,
    /// Names under which the server may be reached, besides those of the loopback interface.
    hosts: Vec<String>,
}

impl Access {
    pub fn new(token: Option<&str>, hosts: Vec<String>) -> Result<Self, ServeError> {
        if token.is_some_and(|it| it.is_empty() || !it.bytes().all(|c| c.is_ascii_graphic())) {
            return Err(ServeError::BadToken);
        }
        Ok(Self { token: token.map(|token| blake3::hash(token.as_bytes())), hosts })
    }

    pub fn check_address(&self, address: SocketAddr) -> Result<(), ServeError> {
        let is_safe = is_loopback(address.ip()) || self.needs_token();
        if is_safe { Ok(()) } else { Err(ServeError::NeedsToken(address)) }
    }

    pub fn needs_token(&self) -> bool {
        self.token.is_some()
    }

    /// Whether a client that shows this token, or none, may come in.
    pub fn admits(&self, token: Option<&[u8]>) -> bool {
        self.token.is_none_or(|own| token.is_some_and(|shown| blake3::hash(shown) == own))
    }

    /// Whether `host`, without a port, was named as one of the server's.
    pub fn lists(&self, host: &str) -> bool {
        self.hosts.iter().any(|listed| listed.eq_ignore_ascii_case(host))
    }

    /// Whether `host` is a name that no stranger's DNS can point here.
    pub fn answers_to(&self, host: &str) -> bool {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
            || self.lists(host)
    }
}

fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}
