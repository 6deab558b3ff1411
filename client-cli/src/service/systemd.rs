//! The service under systemd: a socket unit, and the service that it starts.

use std::{env, path::PathBuf};

use super::{Service, USUAL_PROGRAM, Wanted, words};

const SERVICE: &str = include_str!("../../../systemd/reasonixd.service");
const SOCKET: &str = include_str!("../../../systemd/reasonixd.socket");
const USUAL_SOCKET: &str = "%h/.local/share/reasonixd/reasonixd.sock";

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('%', "%%").replace('\n', "\\n"))
}

pub(super) fn service(Wanted { places, program, env }: &Wanted) -> Service {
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
    Service {
        manager: "systemd",
        files: vec![(folder.join(&service), service_unit.into()), (folder.join(&socket), socket_unit.into())],
        enable: vec![
            words(["systemctl", "--user", "daemon-reload"]),
            words(["systemctl", "--user", "enable", "--now", &socket, &service]),
        ],
        disable: vec![words(["systemctl", "--user", "disable", "--now", &socket, &service])],
        probe: words(["systemctl", "--user", "daemon-reload"]),
        start: words(["systemctl", "--user", "start", &service]),
        ask: words(["systemctl", "--user", "is-enabled", &service]),
    }
}
