//! The flags of `serve`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
};

use clap::{ArgAction, ArgMatches, Command, builder::RangedU64ValueParser, value_parser};
use cypherflow_server::Limits;

use crate::arguments::{option, parse_size, parse_time};

const MAX_IMPORT: u64 = 4 << 30;

pub(crate) fn describe(command: Command) -> Command {
    let address = |name, default: &'static str, what| {
        let help = format!("Where to serve {what}: an address, a port on loopback, or `off`");
        option(name, "ADDR").value_parser(parse_address).default_value(default).help(help)
    };
    let file = |name| option(name, "FILE").value_parser(value_parser!(PathBuf));
    let protocols = [
        address("http", "127.0.0.1:4000", "HTTP and the web page"),
        #[cfg(feature = "bolt")]
        address("bolt", "127.0.0.1:7687", "Bolt"),
        #[cfg(feature = "grpc")]
        address("grpc", "127.0.0.1:6380", "the LanternDB protocol over gRPC"),
        file("tls-cert").requires("tls-key").help("Encrypt every protocol, with this PEM chain"),
        file("tls-key").requires("tls-cert").help("The certificate's private key, in PEM"),
        option("files", "DIR")
            .value_parser(value_parser!(PathBuf))
            .help("Let file() and files() read under this folder [default: nowhere]"),
        option("allow-host", "NAME")
            .action(ArgAction::Append)
            .value_parser(parse_host)
            .help("Also answer to this host name, as behind a proxy"),
    ];
    let Limits { body, graph, submissions, connections, drain } = Limits::default();
    let size = |name, default: u64| {
        option(name, "SIZE").value_parser(parse_size).default_value(format!("{}MiB", default >> 20))
    };
    let count = |name, default: u64| {
        let positive = RangedU64ValueParser::<u64>::new().range(1..);
        option(name, "N").value_parser(positive).default_value(default.to_string())
    };
    let limits = [
        size("max-body", body as u64).help("The size of a request"),
        size("max-import", MAX_IMPORT).help("The size of the files of one `import`"),
        count("max-graph", graph).help("The nodes and relationships of all running submissions"),
        count("max-submissions", submissions as u64).help("The submissions that run at once"),
        count("max-connections", connections as u64).help("The connections of each protocol"),
        option("budget", "SIZE")
            .value_parser(parse_size)
            .help("The size of results, history and stored files, kept by `gc` in the background"),
        option("drain", "SECONDS")
            .value_parser(parse_time)
            .default_value(drain.as_secs().to_string())
            .help("How long running work may go on after a signal to stop"),
    ];
    command
        .about("Serve HTTP, Bolt, gRPC and a web page, until a signal stops it")
        .args(protocols)
        .args(limits.map(|flag| flag.help_heading("Limits")))
}

/// `None` if the protocol is off.
pub(super) fn read_address(matches: &ArgMatches, flag: &str) -> Option<SocketAddr> {
    *matches.try_get_one(flag).ok()??
}

/// The server's limits, and the one on imports.
pub(super) fn read_limits(matches: &ArgMatches) -> (Limits, u64) {
    let number = |flag| matches.get_one::<u64>(flag).copied().unwrap_or_default();
    let size = |flag| usize::try_from(number(flag)).unwrap_or(usize::MAX);
    let limits = Limits {
        body: size("max-body"),
        graph: number("max-graph"),
        submissions: size("max-submissions"),
        connections: size("max-connections"),
        drain: matches.get_one("drain").copied().unwrap_or_default(),
    };
    (limits, number("max-import"))
}

fn parse_address(text: &str) -> Result<Option<SocketAddr>, &'static str> {
    let text = text.to_ascii_lowercase();
    if text == "off" {
        return Ok(None);
    }
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(&text);
    let address = port.parse().map(|port| SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    address.or_else(|_| text.parse()).map(Some).or(Err(
        "expected a port, localhost:PORT, an IP address and port such as 127.0.0.1:4000, or `off`",
    ))
}

fn parse_host(text: &str) -> Result<String, &'static str> {
    let has_port = text.rsplit(']').next().is_some_and(|rest| rest.contains(':'));
    let is_name = !text.is_empty() && !has_port && !text.contains(['/', '*', ',', ' ']);
    is_name.then(|| text.into()).ok_or("expected one host name, with no scheme or port")
}
