//! The service under launchd: a LaunchAgent.

use super::{Service, USUAL_PROGRAM, Wanted, words, xml};

const AGENT: &str = include_str!("../../../launchd/reasonixd.plist");
const FIRST_VARIABLE: &str = "<key>REASONIX_SERVICE</key><string>1</string>";

pub(super) fn service(Wanted { places, program, env }: &Wanted) -> Service {
    let variables: String =
        env.iter().map(|(name, value)| format!("\n    <key>{name}</key><string>{}</string>", xml(value))).collect();
    let label = places.name();
    let agent = AGENT
        .replace("<string>reasonixd</string>", &format!("<string>{label}</string>"))
        .replace(USUAL_PROGRAM, &xml(program))
        .replace(FIRST_VARIABLE, &format!("{FIRST_VARIABLE}{variables}"));
    let path = std::env::home_dir().unwrap_or_default().join(format!("Library/LaunchAgents/{label}.plist"));
    let domain = format!("gui/{}", crate::link::platform::user());
    let target = format!("{domain}/{label}");
    Service {
        manager: "launchd",
        enable: vec![words(["launchctl", "bootstrap", &domain, &path.to_string_lossy()])],
        disable: vec![words(["launchctl", "bootout", &target])],
        probe: words(["launchctl", "print", &domain]),
        start: words(["launchctl", "kickstart", &target]),
        ask: words(["launchctl", "print", &target]),
        files: vec![(path, agent.into())],
    }
}

#[cfg(test)]
mod tests {
    use reasonix_proto::socket::Places;

    use super::*;

    #[test]
    fn the_agent_names_the_real_program_and_home() {
        let places = &Places::under("/a & b".as_ref());
        let service =
            service(&Wanted { places, program: "/opt/<x>/rx".into(), env: vec![("REASONIX_HOME", "/a & b".into())] });
        let agent = String::from_utf8_lossy(&service.files[0].1);
        for part in [
            "<string>/opt/&lt;x&gt;/rx</string>",
            "<key>REASONIX_HOME</key><string>/a &amp; b</string>",
            &places.name(),
        ] {
            assert!(agent.contains(part), "{part} is not in {agent}");
        }
    }
}
