//! The hosts that a session may reach without asking.

use std::{fmt, net::IpAddr, str::FromStr};

use serde::Deserialize;

/// Sites that only publish documentation, and keep nothing that a visitor sends for others to read.
const DOCUMENTATION_SITES: &[&str] = &[
    "developer.mozilla.org",
    "doc.rust-lang.org",
    "docs.oracle.com",
    "docs.python.org",
    "docs.rs",
    "en.cppreference.com",
    "git-scm.com",
    "go.dev",
    "man7.org",
    "nodejs.org",
    "www.typescriptlang.org",
];

/// A host and a port that something wants to connect to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    /// A name in lower case, or an address. Each way to write this machine is `localhost`.
    pub host: String,
    /// The TCP port.
    pub port: u16,
}

impl Endpoint {
    /// `host` is as a URL has it.
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: normalised(host), port }
    }

    /// Whether it is on this machine.
    pub fn is_local(&self) -> bool {
        self.host == "localhost"
    }

    fn is_web_port(&self) -> bool {
        matches!(self.port, 80 | 443)
    }

    /// Whether it is one of the sites that every session may read.
    pub(super) fn is_documentation(&self) -> bool {
        self.is_web_port() && DOCUMENTATION_SITES.contains(&self.host.as_str())
    }
}

/// The host, with its port unless that is one of the web's.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let port = (!self.is_web_port() || self.is_local()).then_some(self.port);
        HostPattern { host: self.host.clone(), port }.fmt(f)
    }
}

fn normalised(host: &str) -> String {
    let host = host.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase();
    let is_local = |address: IpAddr| address.to_canonical().is_loopback() || address.is_unspecified();
    if host.parse().is_ok_and(is_local) { "localhost".into() } else { host }
}

/// One entry of `allow_hosts`: a host, or `*.` and a domain, and perhaps a port.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HostPattern {
    host: String,
    /// `None` stands for every port.
    port: Option<u16>,
}

/// A text that is no entry for `allow_hosts`.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant is")]
pub enum InvalidHost {
    #[error(r#"{0:?} is not a host: write it as "example.com", "*.example.com" or "localhost:5432""#)]
    Malformed(String),
    #[error(r#"{0:?} is this machine, so it needs the port of one service, as in "localhost:5432""#)]
    LocalWithoutPort(String),
}

impl HostPattern {
    pub(super) fn matches(&self, endpoint: &Endpoint) -> bool {
        self.port.is_none_or(|port| port == endpoint.port)
            && self.host.strip_prefix('*').map_or(self.host == endpoint.host, |domain| endpoint.host.ends_with(domain))
    }

    pub(super) fn is_exact(&self) -> bool {
        !self.host.starts_with('*')
    }

    /// The port, if this names a service on this machine.
    pub fn local_port(&self) -> Option<u16> {
        self.port.filter(|_| self.host == "localhost")
    }
}

impl FromStr for HostPattern {
    type Err = InvalidHost;

    fn from_str(text: &str) -> Result<Self, InvalidHost> {
        let malformed = || InvalidHost::Malformed(text.into());
        let (host, port) = match text.trim().rsplit_once(':') {
            Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
                (host, Some(port.parse().ok().filter(|port| *port > 0).ok_or_else(malformed)?))
            }
            _ => (text.trim(), None),
        };
        let host = normalised(host);
        let name = host.strip_prefix("*.").unwrap_or(&host);
        let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        if !is_name && host.parse::<IpAddr>().is_err() {
            Err(malformed())
        } else if host == "localhost" && port.is_none() {
            Err(InvalidHost::LocalWithoutPort(text.into()))
        } else {
            Ok(Self { host, port })
        }
    }
}

impl TryFrom<String> for HostPattern {
    type Error = InvalidHost;

    fn try_from(text: String) -> Result<Self, InvalidHost> {
        text.parse()
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.port {
            Some(port) if self.host.contains(':') => write!(f, "[{}]:{port}", self.host),
            Some(port) => write!(f, "{}:{port}", self.host),
            None => f.write_str(&self.host),
        }
    }
}

/// What the user's config says of one endpoint.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HostVerdict {
    /// It is named exactly, so it is reached whatever address it has.
    Named,
    /// It is reached unless its address is one of this machine's own, or link-local.
    Covered,
    /// Nothing speaks of it.
    Unlisted,
    /// An `ask` rule covers it.
    MustAsk,
    /// This `deny` rule covers it.
    Denied(String),
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_whole_labels_and_its_own_port() {
        for (pattern, host, port, expected) in [
            ("Example.com", "EXAMPLE.com.", 8080, true),
            ("example.com", "a.example.com", 443, false),
            ("*.example.com", "a.b.example.com", 443, true),
            ("*.example.com", "badexample.com", 443, false),
            ("*.example.com", "example.com", 443, false),
            ("example.com:8080", "example.com", 443, false),
            (" 127.0.0.1:5432 ", "[::1]", 5432, true),
            ("[2001:db8::1]:80", "[2001:db8::1]", 80, true),
        ] {
            let pattern: HostPattern = pattern.parse().unwrap();
            assert_eq!(pattern.matches(&Endpoint::new(host, port)), expected, "{pattern} {host}");
        }
    }

    #[test]
    fn what_is_no_host_is_refused() {
        for text in ["", "*", "https://example.com", "example.com/a", "a b", "a:0", "a:http", "a*.com"] {
            assert_eq!(text.parse::<HostPattern>(), Err(InvalidHost::Malformed(text.into())));
        }
        assert_eq!("::1".parse::<HostPattern>(), Err(InvalidHost::LocalWithoutPort("::1".into())));
    }
}
