//! Decides whether a request goes through a proxy.

use std::net::IpAddr;

use reasonix_proto::Environment;
use reqwest::Url;

/// How a request leaves this machine.
#[derive(Clone, PartialEq, Eq, Hash)]
// A proxy's URL may hold a password.
#[cfg_attr(test, derive(Debug))]
pub enum ProxyRoute {
    /// Through no proxy.
    Direct,
    /// As the daemon's own environment, or the system's settings, say.
    System,
    /// Through a given proxy.
    Proxy {
        /// The proxy's address.
        url: String,
        /// The hosts that are reached directly all the same, written as in `NO_PROXY`.
        except: String,
    },
}

impl ProxyRoute {
    /// Whether `url` names this machine.
    pub fn is_loopback(url: &Url) -> bool {
        url.host_str() == Some("localhost") || ip_address(url).is_some_and(|address| address.is_loopback())
    }

    /// The route to `url` for a session with this environment. This machine is never reached through a proxy.
    pub fn for_url(url: &Url, env: &Environment) -> Self {
        let session = ProxyVariables::read(url, |name| env.get(name).cloned());
        Self::choose(url, session, ProxyVariables::read(url, |name| std::env::var(name).ok()))
    }

    fn choose(url: &Url, session: ProxyVariables, daemon: ProxyVariables) -> Self {
        if Self::is_loopback(url) {
            return Self::Direct;
        }
        if let Some(proxy) = session.proxy {
            return Self::Proxy { url: proxy, except: session.no_proxy.unwrap_or_default() };
        }
        // A session with no proxy of its own can still add exceptions to the daemon's.
        let (Some(mut except), Some(proxy)) = (session.no_proxy, daemon.proxy) else { return Self::System };
        if let Some(more) = daemon.no_proxy {
            except = format!("{except},{more}");
        }
        Self::Proxy { url: proxy, except }
    }
}

/// What one environment says of the proxy for a URL.
struct ProxyVariables {
    proxy: Option<String>,
    no_proxy: Option<String>,
}

impl ProxyVariables {
    fn read(url: &Url, lookup: impl Fn(&str) -> Option<String>) -> Self {
        let in_either_case = |name: &str| {
            [name.to_lowercase(), name.to_uppercase()]
                .iter()
                .filter_map(|name| lookup(name))
                .find(|value| !value.is_empty())
        };
        Self {
            proxy: in_either_case(&format!("{}_proxy", url.scheme())).or_else(|| in_either_case("all_proxy")),
            no_proxy: in_either_case("no_proxy"),
        }
    }
}

/// The host of `url`, if it is written as an IP address and not as a name.
pub fn ip_address(url: &Url) -> Option<IpAddr> {
    url.host_str()?.trim_matches(['[', ']']).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each environment is written as `NAME=value NAME=value`.
    #[track_caller]
    fn check(url: &str, session: &str, daemon: &str, expected: ProxyRoute) {
        let url = Url::parse(url).unwrap();
        let read = |env: &str| {
            ProxyVariables::read(&url, |name| {
                env.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
            })
        };
        assert_eq!(ProxyRoute::choose(&url, read(session), read(daemon)), expected);
    }

    fn proxy(url: &str, except: &str) -> ProxyRoute {
        ProxyRoute::Proxy { url: url.into(), except: except.into() }
    }

    #[test]
    fn this_machine_is_reached_directly() {
        for url in ["http://localhost:1", "http://127.0.0.2", "https://[::1]"] {
            check(url, "ALL_PROXY=ours", "", ProxyRoute::Direct);
        }
    }

    #[test]
    fn a_sessions_variables_come_before_the_daemons() {
        let url = "https://example.test";
        check(url, "", "HTTPS_PROXY=theirs", ProxyRoute::System);
        check(url, "HTTP_PROXY=ours", "", ProxyRoute::System);
        check(url, "https_proxy= HTTPS_PROXY=ours all_proxy=any", "https_proxy=theirs", proxy("ours", ""));
        check(url, "all_proxy=any NO_PROXY=a", "no_proxy=b", proxy("any", "a"));
        check(url, "NO_PROXY=a", "https_proxy=theirs no_proxy=b", proxy("theirs", "a,b"));
        check(url, "NO_PROXY=a", "", ProxyRoute::System);
    }
}
