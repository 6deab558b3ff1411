//! The scheme and host by which a browser reaches the server.

use std::{fmt, str::FromStr};

use axum::http::{Uri, uri::Authority};

/// In the form in which browsers send it: lower case, and without its scheme's usual port.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub(crate) is_secure: bool,
    pub(crate) host: String,
}

impl Origin {
    /// Any port will do, since `ssh -L` may forward from another.
    pub(crate) fn on_loopback(host: &str) -> Option<Self> {
        let authority: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
        matches!(authority.host(), "127.0.0.1" | "localhost" | "[::1]")
            .then(|| Self { is_secure: false, host: host.into() })
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "give only a scheme and a host, such as https://box.example.net";
        let uri: Uri = text.to_ascii_lowercase().parse().map_err(|_| FORM)?;
        let (is_secure, usual_port) = match uri.scheme_str() {
            Some("https") => (true, ":443"),
            Some("http") => (false, ":80"),
            _ => return Err(FORM),
        };
        let host = uri.authority().ok_or(FORM)?.as_str();
        if uri.path() != "/" || uri.query().is_some() || host.contains(['@', '*']) {
            return Err(FORM);
        }
        Ok(Self { is_secure, host: host.strip_suffix(usual_port).unwrap_or(host).into() })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}://{}", if self.is_secure { "https" } else { "http" }, self.host)
    }
}
