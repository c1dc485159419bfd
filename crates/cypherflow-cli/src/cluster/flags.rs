//! The flags that name a cluster, and say how to reach it.

use std::{env, fs, path::PathBuf, process, time::Duration};

use clap::{Arg, ArgMatches, builder::RangedU64ValueParser, value_parser};
use cypherflow_nats::Options;

use crate::{
    arguments::{option, parse_time, switch},
    error::Error,
};

const VARIABLE: &str = "CYPHERFLOW_NATS";
const DEFAULT_NAME: &str = "cypherflow";

/// Which cluster to join, and as what.
pub(crate) struct Settings {
    pub name: String,
    /// What people call this process.
    pub(super) member: String,
    pub(super) options: Options,
    pub(super) works: bool,
}

impl Settings {
    pub fn describe() -> impl Iterator<Item = Arg> {
        let file = |name| option(name, "FILE").value_parser(value_parser!(PathBuf));
        let time = |name| option(name, "TIME").value_parser(parse_time);
        let flags = [
            // It may hold a password, which clap would repeat if it could refuse the value.
            option("nats", "URL[,URL]")
                .help(format!("Join a cluster through these NATS servers [env: {VARIABLE}]")),
            option("cluster", "NAME").help(format!(
                "The cluster's name [env: CYPHERFLOW_CLUSTER] [default: {DEFAULT_NAME}]"
            )),
            switch("work").help("Also compute this service's tasks, as `worker` does"),
            option("slots", "N")
                .value_parser(RangedU64ValueParser::<usize>::new().range(1..))
                .help("How many calls a worker computes at once [default: by task]"),
            option("member", "NAME").help("This process's name [default: <service>-<pid>@<host>]"),
            time("lease").help("How long it may be silent before it counts as gone [default: 10s]"),
            time("worker-wait").help("How long a task waits while no worker has it [default: 60s]"),
            file("nats-creds").help("A NATS credentials file [env: CYPHERFLOW_NATS_CREDS]"),
            file("nats-ca").help("Demand TLS, and trust these certificates, in PEM"),
            file("nats-cert").help("Demand TLS, and show NATS this certificate, in PEM"),
            file("nats-key").help("The certificate's private key, in PEM"),
        ];
        flags.into_iter().map(|flag| flag.global(true).help_heading("Cluster options"))
    }

    /// Whether the command line itself names a cluster.
    pub fn is_given(matches: &ArgMatches) -> bool {
        matches.contains_id("nats")
    }

    pub fn read(matches: &ArgMatches, service: &str) -> Result<Option<Self>, Error> {
        let text = |flag| matches.get_one::<String>(flag).cloned();
        let file = |flag| matches.get_one::<PathBuf>(flag).cloned();
        let time = |flag| matches.get_one::<Duration>(flag).copied();
        let Some(urls) = text("nats").or_else(|| variable(VARIABLE)) else {
            return Self::refuse_stray(matches).map(|()| None);
        };
        let name = text("cluster").or_else(|| variable("CYPHERFLOW_CLUSTER"));
        let name = name.unwrap_or_else(|| DEFAULT_NAME.into());
        let member = text("member").unwrap_or_else(|| default_member(service));

        let mut options = Options::new(urls).cluster(&name).name(&member);
        options = time("lease").into_iter().fold(options, Options::lease);
        options = time("worker-wait").into_iter().fold(options, Options::worker_wait);
        options = matches.get_one("slots").copied().into_iter().fold(options, Options::slots);
        options = file("nats-ca").into_iter().fold(options, Options::tls_ca);
        options = match (file("nats-cert"), file("nats-key")) {
            (Some(certificate), Some(key)) => options.tls_identity(certificate, key),
            (None, None) => options,
            _ => return Err(Error::BadInput("--nats-cert and --nats-key go together".into())),
        };
        let creds =
            file("nats-creds").or_else(|| variable("CYPHERFLOW_NATS_CREDS").map(Into::into));
        options = creds.into_iter().fold(options, Options::credentials);
        options = variable("CYPHERFLOW_NATS_TOKEN").into_iter().fold(options, Options::token);
        options = match (variable("CYPHERFLOW_NATS_USER"), variable("CYPHERFLOW_NATS_PASSWORD")) {
            (Some(user), Some(password)) => options.user(user, password),
            (None, None) => options,
            _ => {
                let why = "CYPHERFLOW_NATS_USER and CYPHERFLOW_NATS_PASSWORD go together";
                return Err(Error::BadInput(why.into()));
            }
        };
        options.check()?;
        Ok(Some(Self { name, member, options, works: matches.get_flag("work") }))
    }

    /// Refuses the flags of a cluster, for a command that joins none.
    pub fn refuse_stray(matches: &ArgMatches) -> Result<(), Error> {
        let is_given = |flag: &Arg| {
            matches.value_source(flag.get_id().as_str())
                == Some(clap::parser::ValueSource::CommandLine)
        };
        match Self::describe().find(is_given) {
            Some(flag) => Err(Error::BadInput(format!("--{} needs --nats", flag.get_id()))),
            None => Ok(()),
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn default_member(service: &str) -> String {
    let host = fs::read_to_string("/proc/sys/kernel/hostname").ok();
    let host = host.or_else(|| variable("HOSTNAME")).or_else(|| variable("COMPUTERNAME"));
    let host = host.map(|host| format!("@{}", host.trim())).unwrap_or_default();
    format!("{service}-{}{host}", process::id())
}
