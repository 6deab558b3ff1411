//! The service under systemd: a socket unit, and the service that it starts.

use std::{env, path::PathBuf};

use super::definition::{ServiceSpec, USUAL_PROGRAM, UserService, command_line};

const SERVICE: &str = include_str!("../../../systemd/reasonixd.service");
const SOCKET: &str = include_str!("../../../systemd/reasonixd.socket");
const USUAL_SOCKET: &str = "%h/.local/share/reasonixd/reasonixd.sock";

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

pub(super) fn service(ServiceSpec { places, program, env }: &ServiceSpec) -> UserService {
    let (service, socket) = (format!("{}.service", places.name()), format!("{}.socket", places.name()));
    let variables: String =
        env.iter().map(|(name, value)| format!("\nEnvironment={}", quoted(&format!("{name}={value}")))).collect();
    let service_unit = SERVICE
        .replace("reasonixd.socket", &socket)
        .replace(USUAL_PROGRAM, &quoted(program))
        .replace("\nRestart=", &format!("{variables}\nRestart="));
    let socket_unit = SOCKET.replace(USUAL_SOCKET, &places.socket.to_string_lossy().replace('%', "%%"));
    let config = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = config.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".config")).join("systemd/user");
    UserService {
        manager: "systemd",
        files: vec![(folder.join(&service), service_unit.into()), (folder.join(&socket), socket_unit.into())],
        enable: vec![
            command_line(["systemctl", "--user", "daemon-reload"]),
            command_line(["systemctl", "--user", "enable", "--now", &socket, &service]),
        ],
        disable: vec![command_line(["systemctl", "--user", "disable", "--now", &socket, &service])],
        check_manager: command_line(["systemctl", "--user", "daemon-reload"]),
        start: command_line(["systemctl", "--user", "start", &service]),
        check_enabled: command_line(["systemctl", "--user", "is-enabled", &service]),
    }
}
