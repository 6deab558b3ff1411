//! The OS keyring. A process of its own talks to it, so that a locked one cannot hang the daemon, nor cost it memory.

use std::{
    collections::BTreeMap,
    env, io,
    io::{Read, Write},
    process::{Command, ExitCode, Stdio},
    sync::{Mutex, mpsc},
    time::{Duration, Instant},
};

use reasonix_base::lock;
use serde::{Deserialize, Serialize};

const ROLE: &str = "REASONIXD_KEYRING";
/// Time enough to type the password that unlocks it.
const PATIENCE: Duration = Duration::from_secs(30);
/// How long a failure to find a key holds, as a multiple of the time that it took: each try may put up a prompt.
const MISS_FACTOR: u32 = 20;
const SHORTEST_MISS: Duration = Duration::from_secs(5);

static KNOWN: Mutex<BTreeMap<String, Known>> = Mutex::new(BTreeMap::new());

enum Known {
    Key(String),
    MissingUntil(Instant),
}

#[derive(Serialize, Deserialize)]
struct Errand {
    vault: String,
    name: String,
    /// The key to save. With none, the saved one is printed.
    key: Option<String>,
}

pub fn get(vault: &str, name: &str) -> Option<String> {
    let began = Instant::now();
    match lock(&KNOWN).get(name) {
        Some(Known::Key(key)) => return Some(key.clone()),
        Some(Known::MissingUntil(time)) if began < *time => return None,
        _ => {}
    }
    let key = run(Errand { vault: vault.into(), name: name.into(), key: None });
    let missing = Known::MissingUntil(Instant::now() + SHORTEST_MISS.max(began.elapsed() * MISS_FACTOR));
    lock(&KNOWN).insert(name.into(), key.clone().map_or(missing, Known::Key));
    key
}

/// False where there is no keyring that will take it.
pub fn set(vault: &str, name: &str, key: &str) -> bool {
    let saved = run(Errand { vault: vault.into(), name: name.into(), key: Some(key.into()) });
    saved.map(|_| lock(&KNOWN).insert(name.into(), Known::Key(key.into()))).is_some()
}

/// Those that have been read or saved so far.
pub fn known() -> Vec<String> {
    lock(&KNOWN)
        .values()
        .filter_map(|known| if let Known::Key(key) = known { Some(key.clone()) } else { None })
        .collect()
}

fn run(errand: Errand) -> Option<String> {
    let has_bus = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"].iter().any(|name| env::var_os(name).is_some());
    if cfg!(target_os = "linux") && !has_bus {
        return None;
    }
    let mut command = Command::new(reasonix_base::programs::own_program().ok()?);
    command.env(ROLE, "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    tokio::task::block_in_place(|| {
        let mut helper = command.spawn().ok()?;
        let _ = serde_json::to_writer(helper.stdin.take()?, &errand);
        let ((sender, printed), stdout) = (mpsc::channel(), helper.stdout.take()?);
        std::thread::spawn(move || sender.send(io::read_to_string(stdout)));
        let printed = printed.recv_timeout(PATIENCE).inspect_err(|_| drop(helper.kill()));
        helper.wait().ok().filter(|status| status.success()).and(printed.ok()?.ok())
    })
}

pub fn is_this_process() -> bool {
    env::var_os(ROLE).is_some()
}

pub fn serve() -> ExitCode {
    let work = || -> Result<(), Box<dyn std::error::Error>> {
        let Errand { vault, name, key } = serde_json::from_reader(io::stdin().take(1 << 20))?;
        let entry = ::keyring::Entry::new(&vault, &name)?;
        match key {
            Some(key) => entry.set_password(&key)?,
            None => io::stdout().write_all(entry.get_password()?.as_bytes())?,
        }
        Ok(io::stdout().flush()?)
    };
    work().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
