//! Whether a request goes through a proxy.

use std::net::IpAddr;

use reasonix_proto::Environment;
use reqwest::Url;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Route {
    Direct,
    /// As the daemon's own environment, or the system's settings, say.
    System,
    /// `except` is as `NO_PROXY` has it.
    Proxy {
        url: String,
        except: String,
    },
}

impl Route {
    pub fn is_here(url: &Url) -> bool {
        url.host_str() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback())
    }

    /// The way to `url` for a session with this environment. This machine is never reached through a proxy.
    pub fn to(url: &Url, env: &Environment) -> Self {
        let variable = |name: &str| {
            [name.to_lowercase(), name.to_uppercase()]
                .iter()
                .find_map(|name| env.get(name).filter(|value| !value.is_empty()).cloned())
        };
        match variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy")) {
            _ if Self::is_here(url) => Self::Direct,
            Some(url) => Self::Proxy { url, except: variable("no_proxy").unwrap_or_default() },
            None => Self::System,
        }
    }
}

pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}
