//! The OS keyring. A helper process talks to it, so that a locked keyring cannot hang the daemon, nor cost it memory.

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

/// The variable that makes our program the helper.
const HELPER_VARIABLE: &str = "REASONIXD_KEYRING";
/// Time enough to type the password that unlocks the keyring.
const HELPER_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a failure to find a key is remembered, as a multiple of the time that the try took. Each try may put up a
/// prompt.
const MISS_FACTOR: u32 = 20;
const SHORTEST_MISS: Duration = Duration::from_secs(5);

/// What the keyring has answered so far, by the name of the key's variable.
static CACHE: Mutex<BTreeMap<String, CachedKey>> = Mutex::new(BTreeMap::new());

enum CachedKey {
    Key(String),
    MissingUntil(Instant),
}

/// What the daemon asks of the helper.
#[derive(Serialize, Deserialize)]
struct KeyringRequest {
    /// What the keyring knows this home as.
    service: String,
    name: String,
    /// The key to save. With none, the helper prints the saved one.
    key: Option<String>,
}

/// The key that is saved under `name`, or `None` if there is none or no keyring.
pub(crate) fn get(service: &str, name: &str) -> Option<String> {
    let started_at = Instant::now();
    match lock(&CACHE).get(name) {
        Some(CachedKey::Key(key)) => return Some(key.clone()),
        Some(CachedKey::MissingUntil(time)) if started_at < *time => return None,
        _ => {}
    }
    let key = run_helper(KeyringRequest { service: service.into(), name: name.into(), key: None });
    let missing = CachedKey::MissingUntil(Instant::now() + SHORTEST_MISS.max(started_at.elapsed() * MISS_FACTOR));
    lock(&CACHE).insert(name.into(), key.clone().map_or(missing, CachedKey::Key));
    key
}

/// Saves a key under `name`. Returns false if there is no keyring that will take it.
pub(crate) fn set(service: &str, name: &str, key: &str) -> bool {
    let is_saved =
        run_helper(KeyringRequest { service: service.into(), name: name.into(), key: Some(key.into()) }).is_some();
    if is_saved {
        lock(&CACHE).insert(name.into(), CachedKey::Key(key.into()));
    }
    is_saved
}

/// The keys that have been read or saved so far.
pub(crate) fn cached_keys() -> Vec<String> {
    lock(&CACHE)
        .values()
        .filter_map(|cached| if let CachedKey::Key(key) = cached { Some(key.clone()) } else { None })
        .collect()
}

/// What the helper printed, or `None` if it failed or took too long.
fn run_helper(request: KeyringRequest) -> Option<String> {
    let has_bus = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"].iter().any(|name| env::var_os(name).is_some());
    if cfg!(target_os = "linux") && !has_bus {
        return None;
    }
    let mut command = Command::new(reasonix_base::programs::own_program().ok()?);
    command.env(HELPER_VARIABLE, "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    tokio::task::block_in_place(|| {
        let mut helper = command.spawn().ok()?;
        let _ = serde_json::to_writer(helper.stdin.take()?, &request);
        let stdout = helper.stdout.take()?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(io::read_to_string(stdout)));
        let printed = receiver.recv_timeout(HELPER_TIMEOUT);
        if printed.is_err() {
            let _ = helper.kill();
        }
        if helper.wait().ok()?.success() { printed.ok()?.ok() } else { None }
    })
}

/// Whether this process was started to be the helper, and so must call [`serve`].
pub fn is_this_process() -> bool {
    env::var_os(HELPER_VARIABLE).is_some()
}

/// Does the helper's work: reads one request from stdin, and saves or prints the key.
pub fn serve() -> ExitCode {
    let work = || -> Result<(), Box<dyn std::error::Error>> {
        let KeyringRequest { service, name, key } = serde_json::from_reader(io::stdin().take(1 << 20))?;
        let entry = ::keyring::Entry::new(&service, &name)?;
        match key {
            Some(key) => entry.set_password(&key)?,
            None => io::stdout().write_all(entry.get_password()?.as_bytes())?,
        }
        Ok(io::stdout().flush()?)
    };
    work().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
