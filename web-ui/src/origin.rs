//! The scheme and host by which a browser reaches the server.

use std::{fmt, str::FromStr};

use axum::http::{Uri, uri::Authority};

/// A scheme and a host, as a browser sends them in `Origin`: lower case, and without its scheme's usual port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BrowserOrigin {
    pub(crate) is_secure: bool,
    pub(crate) host: String,
}

impl BrowserOrigin {
    /// The origin of a `Host` header that names this machine. Any port will do, since `ssh -L` may forward from
    /// another.
    pub(crate) fn on_loopback(host: &str) -> Option<Self> {
        if host.contains('@') {
            return None;
        }
        let authority: Authority = host.parse().ok()?;
        matches!(authority.host(), "127.0.0.1" | "localhost" | "[::1]")
            .then(|| Self { is_secure: false, host: host.into() })
    }
}

/// The text is not a scheme and a host alone.
#[derive(Debug, thiserror::Error)]
#[error("give only a scheme and a host, such as https://box.example.net")]
pub struct InvalidOrigin;

impl FromStr for BrowserOrigin {
    type Err = InvalidOrigin;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let uri: Uri = text.to_ascii_lowercase().parse().map_err(|_| InvalidOrigin)?;
        let (is_secure, usual_port) = match uri.scheme_str() {
            Some("https") => (true, ":443"),
            Some("http") => (false, ":80"),
            _ => return Err(InvalidOrigin),
        };
        let host = uri.authority().ok_or(InvalidOrigin)?.as_str();
        if uri.path() != "/" || uri.query().is_some() || host.contains(['@', '*']) {
            return Err(InvalidOrigin);
        }
        Ok(Self { is_secure, host: host.strip_suffix(usual_port).unwrap_or(host).into() })
    }
}

impl fmt::Display for BrowserOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.is_secure { "https" } else { "http" }, self.host)
    }
}
