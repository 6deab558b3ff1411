//! A sandbox policy as a Seatbelt profile, for macOS. Of two rules that match, the later wins.

use std::{collections::BTreeSet, ffi::OsString, process::Command};

use crate::{path_rule::PathAccess, policy::SandboxPolicy, settings::NetworkAccess};

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// The system marks each pseudo-terminal that is made inside the sandbox with that extension. The security server stays
/// within reach, since programs need it to check certificates.
const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-write* (literal "/dev/ptmx") (literal "/dev/tty"))
(deny file-read-data (regex #"^/dev/ttys[0-9]+$"))
(allow file-read-data file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.pasteboard.1"))
(deny network*)
"#;
const NETWORK_PROFILE: &str = r#"(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
"#;

/// The arguments for `sandbox-exec` that enforce `policy`. Paths go in as parameters, so that none is ever read as part
/// of the profile.
///
/// Commands share the machine's loopback. If the ports of the user's own services are known, commands may connect to any
/// other port there, so that a test can reach the server that it has started.
pub(super) fn arguments(policy: &SandboxPolicy, users_ports: Option<&BTreeSet<u16>>) -> Vec<OsString> {
    let mut profile = String::from(BASE_PROFILE);
    match policy.network {
        NetworkAccess::Off => {}
        NetworkAccess::Listed => {
            let connections = |verdict: &str, port: &dyn ToString| {
                format!("({verdict} network-outbound (remote tcp \"localhost:{}\"))\n", port.to_string())
            };
            profile += "(allow network-bind network-inbound (local ip \"localhost:*\"))\n";
            if let Some(users_ports) = users_ports {
                profile += &connections("allow", &"*");
                let closed = users_ports.iter().filter(|port| !policy.local_ports.contains(port));
                profile.extend(closed.map(|port| connections("deny", port)));
            }
            profile.extend(policy.local_ports.iter().map(|port| connections("allow", port)));
        }
        NetworkAccess::Open => profile += NETWORK_PROFILE,
    }
    let own_folders = policy.own_folders().map(|folder| (folder, PathAccess::Cache));
    let mut arguments = Vec::new();
    let rules = policy.rules.iter().map(|rule| (rule.path.clone(), rule.access)).chain(own_folders);
    for (nth, (path, access)) in rules.enumerate() {
        let place = format!("(subpath (param \"P{nth}\"))");
        let verdict = |is_allowed| if is_allowed { "allow" } else { "deny" };
        let (reading, writing) = (verdict(access != PathAccess::Hidden), verdict(access <= PathAccess::Cache));
        // A Unix socket counts as a command's own if it is where commands could have made it.
        profile += &format!(
            "({reading} file-read-data {place})\n\
             ({writing} file-write* {place})\n\
             ({writing} network-bind network-inbound (local unix-socket {place}))\n\
             ({writing} network-outbound (remote unix-socket {place}))\n"
        );
        let mut definition = OsString::from(format!("P{nth}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}

/// The TCP ports that anything listens on now. `None` if the system lists no TCP socket, which means that it keeps them
/// from us.
pub(super) fn listening_ports() -> Option<BTreeSet<u16>> {
    let output = Command::new("/usr/sbin/netstat").args(["-a", "-n", "-p", "tcp"]).output().ok()?;
    ports_in_netstat_listing(&String::from_utf8_lossy(&output.stdout))
}

fn ports_in_netstat_listing(listing: &str) -> Option<BTreeSet<u16>> {
    let mut sockets = listing.lines().filter(|line| line.starts_with("tcp")).peekable();
    sockets.peek()?;
    let listening = sockets.filter(|line| line.trim_end().ends_with("LISTEN"));
    listening.map(|line| line.split_whitespace().nth(3)?.rsplit('.').next()?.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::path_rule::PathRule;

    fn profile(network: NetworkAccess, users_ports: Option<&BTreeSet<u16>>) -> (Vec<OsString>, String) {
        let scratch = tempfile::Builder::new().prefix("a \") (allow").tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("secret")).unwrap();
        let rules = [("", PathAccess::Work), ("secret", PathAccess::Hidden)]
            .map(|(name, access)| PathRule::at(&scratch.path().join(name), access).unwrap());
        let policy = SandboxPolicy {
            rules: rules.into(),
            temp: "/own/temp".into(),
            home: None,
            network,
            local_ports: vec![3128],
            worktree: None,
        };
        let mut arguments = arguments(&policy, users_ports);
        let profile = arguments.pop().unwrap().into_string().unwrap();
        (arguments, profile)
    }

    #[test]
    fn sockets_are_reached_only_where_files_are_written_and_no_path_is_in_the_profile() {
        let (definitions, profile) = profile(NetworkAccess::Off, None);
        let verdicts = |operation: &str| -> Vec<&str> {
            let lines = profile.lines().filter(|line| line.contains("param") && line.contains(operation));
            lines.map(|line| line.split(' ').next().unwrap()).collect()
        };
        for operation in ["file-read-data", "file-write*", "network-bind", "network-outbound"] {
            assert_eq!(verdicts(operation), ["(allow", "(deny", "(allow"], "{operation}");
        }
        assert_eq!(definitions[5], "P2=/own/temp");
        assert!(!profile.contains("secret") && !profile.contains("localhost"));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
    }

    #[test]
    fn the_loopback_is_open_only_where_the_users_services_are_known_not_to_be() {
        let connections = |users_ports| -> Vec<String> {
            let (_, profile) = profile(NetworkAccess::Listed, users_ports);
            let lines = profile.lines().filter(|line| line.contains("remote tcp"));
            lines.map(|line| line.replace("network-outbound (remote tcp ", "").replace(['(', ')', '"'], "")).collect()
        };
        let users_ports = BTreeSet::from([3128, 5432]);
        assert_eq!(connections(None), ["allow localhost:3128"]);
        assert_eq!(
            connections(Some(&users_ports)),
            ["allow localhost:*", "deny localhost:5432", "allow localhost:3128"]
        );
    }

    #[test]
    fn netstats_listing_gives_the_listening_ports_or_nothing() {
        let heading = "Active Internet connections (including servers)\n\
                       Proto Recv-Q Send-Q  Local Address          Foreign Address        (state)\n";
        let sockets = "tcp4       0      0  192.168.1.5.50112      192.0.2.7.443          ESTABLISHED\n\
                       tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN     \n\
                       tcp6       0      0  ::1.6379               *.*                    LISTEN     \n\
                       tcp46      0      0  *.8080                 *.*                    LISTEN     \n";
        assert_eq!(ports_in_netstat_listing(&format!("{heading}{sockets}")), Some([5432, 6379, 8080].into()));
        assert_eq!(ports_in_netstat_listing(heading), None);
        assert_eq!(ports_in_netstat_listing("tcp4 0 0 127.0.0.1:22 *.* LISTEN"), None);
    }
}
