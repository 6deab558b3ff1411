//! Signals, process settings, the socket, the service manager and sleep on Unix.
#![allow(unsafe_code)]

use std::{
    env, fs, io,
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::Path,
    process::Stdio,
};

use interprocess::{
    local_socket::{GenericFilePath, ListenerOptions, ToFsName, tokio::Listener},
    os::unix::uds_local_socket::tokio::Listener as UnixListener,
};
use listenfd::ListenFd;
use reasonix_base::programs::find_program;
use reasonix_proto::socket::{create_private_dir, widened_path};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sd_notify::NotifyState;
use tokio::{
    process::{Child, Command},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

/// musl's own allocator maps and unmaps memory for most buffers, which would take a large part of each step's time.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The variable by which the service files tell the daemon that it is a service.
const SERVICE: &str = "REASONIX_SERVICE";
/// Each of these programs holds off sleep for as long as `cat` runs. `cat` ends when its input closes, which happens
/// even if the daemon is killed. GNOME heeds only its own. The two of logind are apart, since it may refuse `sleep`.
const INHIBITORS: [(&str, &[&str]); 4] = [
    ("gnome-session-inhibit", &["--inhibit", "suspend", "--app-id", "reasonixd", "--reason", WHY_AWAKE, "cat"]),
    ("systemd-inhibit", &["--what=idle", "--who=reasonixd", "--why", WHY_AWAKE, "cat"]),
    ("systemd-inhibit", &["--what=sleep", "--who=reasonixd", "--why", WHY_AWAKE, "cat"]),
    ("caffeinate", &["-i", "cat"]),
];
const WHY_AWAKE: &str = "A goal is at work or due";

/// The socket, if systemd has made it.
pub struct InheritedSocket(Option<OwnedFd>);

impl InheritedSocket {
    pub fn is_there(&self) -> bool {
        self.0.is_some()
    }
}

/// Sets the process up, and takes over the socket of a service manager. Call it before any thread is started.
pub fn prepare() -> InheritedSocket {
    // `rx daemon run` should show in `ps` as what it is.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(c"reasonixd");
    // Every client, log and command takes descriptors, and macOS starts with 256.
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(10_240, |most| most.min(10_240));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
    // By default glibc gives each thread an arena, and raises its threshold for mapping large blocks as they are freed.
    // Either would keep the memory that a busy hour once took.
    #[cfg(target_env = "gnu")]
    // SAFETY: it only sets two numbers, before any other thread could be allocating.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
    }
    // By default, mimalloc keeps freed pages for a second, in which a long list of goals frees a great many.
    #[cfg(target_env = "musl")]
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 10);
    let socket = ListenFd::from_env().take_unix_listener(0).ok().flatten();
    if socket.is_some() || env::var_os(SERVICE).is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        if let Some(path) = runtime.ok().and_then(|runtime| runtime.block_on(widened_path())) {
            // SAFETY: there is no other thread to read the environment.
            unsafe { env::set_var("PATH", path) };
        }
    }
    InheritedSocket(socket.map(OwnedFd::from))
}

/// Listens on the home's socket. Call it only with the home's lock held: a socket that is there is then a dead daemon's.
pub fn listen(socket: &Path, InheritedSocket(inherited): InheritedSocket) -> io::Result<Listener> {
    if let Some(inherited) = inherited {
        return Ok(UnixListener::try_from(inherited)?.into());
    }
    create_private_dir(socket.parent().unwrap_or(socket))?;
    let _ = fs::remove_file(socket);
    let listener = ListenerOptions::new().name(socket.to_fs_name::<GenericFilePath>()?).create_tokio()?;
    fs::set_permissions(socket, fs::Permissions::from_mode(0o600))?;
    Ok(listener)
}

/// Gives the system the pages that have been freed in the middle of the heap.
pub fn release_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it may be called at any time, and touches nothing that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
    #[cfg(target_env = "musl")]
    mimalloc::collect(true);
}

/// Tells systemd that the daemon takes requests.
pub fn announce_readiness() {
    let _ = sd_notify::notify(&[NotifyState::Ready]);
}

/// What a person can do about it, if logging out would stop this daemon.
pub fn remedy_for_logout() -> Option<&'static str> {
    let is_service = env::var_os(SERVICE).is_some();
    if cfg!(target_os = "macos") {
        return is_service.then_some("Lock the screen instead");
    }
    // Without these variables, the daemon is in no session of logind's.
    let user = env::var_os("XDG_RUNTIME_DIR").and(env::var_os("USER"))?;
    let drop_ins = fs::read_dir("/etc/systemd/logind.conf.d").into_iter().flatten().flatten().map(|entry| entry.path());
    let files =
        ["/etc/systemd/logind.conf".into()].into_iter().chain(drop_ins.collect::<std::collections::BTreeSet<_>>());
    let logind: Vec<String> = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    let group = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    remedy(is_service, &group, &logind.join("\n"), Path::new("/var/lib/systemd/linger").join(user).exists())
}

/// The user's own manager, which also has the terminals of most desktops, ends with their last session unless they
/// linger. A session's processes end only if logind is set to kill them.
fn remedy(is_service: bool, group: &str, logind: &str, lingers: bool) -> Option<&'static str> {
    let kills = logind.lines().filter_map(|line| line.trim().strip_prefix("KillUserProcesses=")).next_back();
    if is_service || group.contains("/user@") {
        (!lingers).then_some("`loginctl enable-linger` keeps it running")
    } else {
        (group.contains("/session-") && matches!(kills, Some("yes" | "true" | "on" | "1")))
            .then_some("`rx service install` and `loginctl enable-linger` keep it running")
    }
}

/// Keeps the machine from sleeping by itself, until it is dropped.
pub struct SleepInhibitor {
    _programs: Vec<Child>,
}

impl SleepInhibitor {
    /// Starts each of the [`INHIBITORS`] that this machine has.
    pub fn start() -> Self {
        let start = |(name, arguments): (&str, &[&str])| {
            let mut command = Command::new(find_program(name, env::var_os("PATH").as_deref())?);
            let needed = ["PATH", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];
            command.args(arguments).env_clear().envs(needed.iter().filter_map(|name| Some((name, env::var_os(name)?))));
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        };
        Self { _programs: INHIBITORS.into_iter().filter_map(start).collect() }
    }
}

/// Cancels `stopping` when the process is asked to end.
pub fn stop_on_signals(stopping: CancellationToken) -> io::Result<()> {
    // With a handler, a write past the file size limit fails like one to a full disk, and kills nothing.
    drop(signal(SignalKind::from_raw(libc::SIGXFSZ))?);
    for kind in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        let (mut signals, stopping) = (signal(kind)?, stopping.clone());
        tokio::spawn(async move {
            signals.recv().await;
            stopping.cancel();
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_some_logouts_end_it() {
        let (terminal, ssh) =
            ("0::/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope", "0::/user.slice/session-4.scope");
        let ends = |group, logind, lingers| remedy(false, group, logind, lingers).is_some();
        assert!(ends(terminal, "", false) && !ends(terminal, "", true));
        assert!(ends(ssh, "KillUserProcesses=yes", true));
        assert!(
            !ends(ssh, "#KillUserProcesses=yes", false)
                && !ends(ssh, "KillUserProcesses=yes\nKillUserProcesses=no", false)
        );
    }
}
