//! The token that a server asks for, and the certificates that a command trusts.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use clap::{Arg, ArgMatches, value_parser};
use ureq::tls::{PemItem, RootCerts, parse_pem};

use crate::{arguments::option, error::Error, text};

/// Nothing is read before it is needed, so a command with no server minds none of it.
pub(crate) struct Credentials {
    token: Option<String>,
    token_file: Option<PathBuf>,
    authorities: Option<PathBuf>,
}

impl Credentials {
    pub fn describe() -> [Arg; 3] {
        let file = |name| option(name, "FILE").value_parser(value_parser!(PathBuf));
        [
            file("token-file").help("A file with the server's token [env: CYPHERFLOW_TOKEN]"),
            option("token", "TOKEN").help("The token itself, which others can see in `ps`"),
            file("tls-ca")
                .help("Trust only the certificates in this PEM file [env: CYPHERFLOW_TLS_CA]"),
        ]
    }

    pub fn read(matches: &ArgMatches) -> Self {
        let from_variable = env::var_os("CYPHERFLOW_TLS_CA").filter(|path| !path.is_empty());
        Self {
            token: matches.get_one("token").cloned(),
            token_file: matches.get_one("token-file").cloned(),
            authorities: matches.get_one("tls-ca").cloned().or(from_variable.map(PathBuf::from)),
        }
    }

    /// An empty token is refused, lest a variable that was never filled leave a server open.
    pub fn token(&self) -> Result<Option<String>, Error> {
        let (origin, token) = match (&self.token, &self.token_file) {
            (Some(_), Some(_)) => return Err(Error::conflict("--token", "--token-file")),
            (Some(token), None) => ("--token".into(), token.clone()),
            (None, Some(path)) => {
                let read = File::open(path).map(text::decode).and_then(io::read_to_string);
                (path.display().to_string(), read.map_err(unreadable(path))?)
            }
            (None, None) => match env::var_os("CYPHERFLOW_TOKEN") {
                Some(token) => ("CYPHERFLOW_TOKEN".into(), token.to_string_lossy().into()),
                None => return Ok(None),
            },
        };
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = "a token is one word of ASCII letters, digits and punctuation";
            return Err(Error::BadInput(format!("{origin} does not hold a token: {rule}")));
        }
        Ok(Some(token.into()))
    }

    pub(super) fn roots(&self) -> Result<RootCerts, Error> {
        let Some(path) = &self.authorities else { return Ok(RootCerts::WebPki) };
        let pem = fs::read(path).map_err(unreadable(path))?;
        let items = parse_pem(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&pem));
        let certificates =
            Vec::from_iter(items.map_while(Result::ok).filter_map(|item| match item {
                PemItem::Certificate(certificate) => Some(certificate),
                _ => None,
            }));
        if certificates.is_empty() {
            let path = path.display();
            return Err(Error::BadInput(format!("--tls-ca: {path} has no certificate in PEM")));
        }
        Ok(RootCerts::new_with_certs(&certificates))
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Read { file: path.display().to_string(), cause }
}
