//! A sandbox policy as a Seatbelt profile, for macOS. Of two rules that match, the later wins.

use std::ffi::OsString;

use crate::{path_rule::PathAccess, policy::SandboxPolicy, settings::NetworkAccess};

pub(super) const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE_PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (literal "/dev/ptmx") (subpath "/dev/fd"))
(deny signal)
(allow signal (target same-sandbox))
(deny appleevent-send lsopen job-creation)
(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.pasteboard.1"))
(deny network*)
"#;
const NETWORK_PROFILE: &str = r#"(allow network-bind network-inbound (local ip))
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
"#;

/// The arguments for `sandbox-exec` that enforce `policy`. Paths go in as parameters, so that none is ever read as part
/// of the profile.
pub(super) fn arguments(policy: &SandboxPolicy) -> Vec<OsString> {
    let mut profile = String::from(BASE_PROFILE);
    match policy.network {
        NetworkAccess::Off => {}
        NetworkAccess::Listed => {
            profile += "(allow network-bind network-inbound (local ip \"localhost:*\"))\n";
            profile.extend(
                policy
                    .local_ports
                    .iter()
                    .map(|port| format!("(allow network-outbound (remote tcp \"localhost:{port}\"))\n")),
            );
        }
        NetworkAccess::Open => profile += NETWORK_PROFILE,
    }
    let own_home = policy.home.as_ref().map(|home| home.own());
    let own_folders = own_home.iter().chain([&policy.temp]).map(|folder| (folder, PathAccess::Cache));
    let mut arguments = Vec::new();
    let rules = policy.rules.iter().map(|rule| (&rule.path, rule.access)).chain(own_folders);
    for (nth, (path, access)) in rules.enumerate() {
        let place = format!("(subpath (param \"P{nth}\"))");
        profile += &match access {
            PathAccess::Work | PathAccess::Cache => format!("(allow file-read-data file-write* {place})\n"),
            PathAccess::Read | PathAccess::CopyOnWrite => {
                format!("(allow file-read-data {place})\n(deny file-write* {place})\n")
            }
            PathAccess::Hidden => format!("(deny file-read-data file-write* {place})\n"),
        };
        let mut definition = OsString::from(format!("P{nth}="));
        definition.push(path);
        arguments.extend(["-D".into(), definition]);
    }
    arguments.extend(["-p".into(), profile.into()]);
    arguments
}
