//! The service under launchd: a LaunchAgent.

use super::definition::{ServiceSpec, USUAL_PROGRAM, UserService, command_line, escape_xml};

const AGENT: &str = include_str!("../../../launchd/reasonixd.plist");
const FIRST_VARIABLE: &str = "<key>REASONIX_SERVICE</key><string>1</string>";

pub(super) fn service(ServiceSpec { places, program, env }: &ServiceSpec) -> UserService {
    let variables: String = env
        .iter()
        .map(|(name, value)| format!("\n    <key>{name}</key><string>{}</string>", escape_xml(value)))
        .collect();
    let label = places.name();
    let agent = AGENT
        .replace("<string>reasonixd</string>", &format!("<string>{label}</string>"))
        .replace(USUAL_PROGRAM, &escape_xml(program))
        .replace(FIRST_VARIABLE, &format!("{FIRST_VARIABLE}{variables}"));
    let path = std::env::home_dir().unwrap_or_default().join(format!("Library/LaunchAgents/{label}.plist"));
    let domain = format!("gui/{}", crate::platform::user());
    let target = format!("{domain}/{label}");
    UserService {
        manager: "launchd",
        enable: vec![command_line(["launchctl", "bootstrap", &domain, &path.to_string_lossy()])],
        disable: vec![command_line(["launchctl", "bootout", &target])],
        check_manager: command_line(["launchctl", "print", &domain]),
        start: command_line(["launchctl", "kickstart", &target]),
        check_enabled: command_line(["launchctl", "print", &target]),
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
        let service = service(&ServiceSpec {
            places,
            program: "/opt/<x>/rx".into(),
            env: vec![("REASONIX_HOME", "/a & b".into())],
        });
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
