//! Whether a request goes through a proxy.

use std::net::IpAddr;

use reasonix_proto::Environment;
use reqwest::Url;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ProxyRoute {
    Direct,
    /// As the daemon's own environment, or the system's settings, say.
    System,
    /// `except` is as `NO_PROXY` has it.
    Proxy {
        url: String,
        except: String,
    },
}

impl ProxyRoute {
    pub fn is_here(url: &Url) -> bool {
        url.host_str() == Some("localhost") || address(url).is_some_and(|address| address.is_loopback())
    }

    /// The way to `url` for a session with this environment. This machine is never reached through a proxy.
    pub fn to(url: &Url, env: &Environment) -> Self {
        let proxy = |variable: Lookup| {
            either_case(&format!("{}_proxy", url.scheme()), variable).or_else(|| either_case("all_proxy", variable))
        };
        let (sessions, daemons): (Lookup, Lookup) = (&|name| env.get(name).cloned(), &|name| std::env::var(name).ok());
        match (proxy(sessions), either_case("no_proxy", sessions)) {
            _ if Self::is_here(url) => Self::Direct,
            (Some(url), except) => Self::Proxy { url, except: except.unwrap_or_default() },
            (None, Some(except)) => proxy(daemons).map_or(Self::System, |url| {
                let except = either_case("no_proxy", daemons).map_or(except.clone(), |more| format!("{except},{more}"));
                Self::Proxy { url, except }
            }),
            (None, None) => Self::System,
        }
    }
}

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

fn either_case(name: &str, variable: Lookup) -> Option<String> {
    [name.to_lowercase(), name.to_uppercase()].iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
}

pub fn address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}
