//! A private home and workspace in which the real `rx` runs.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use crate::{Model, Peer, Socket, eventually};

/// The provider key that [`Home::new`] saves.
pub const KEY: &str = "sk-test-0123456789abcdef";

/// Dropping it stops its daemon and removes its files.
pub struct Home {
    rx: PathBuf,
    /// Holds the folders below, and is otherwise outside every one of them.
    pub root: PathBuf,
    /// `REASONIX_HOME`.
    pub config: PathBuf,
    /// `HOME`.
    pub user: PathBuf,
    pub work: PathBuf,
    _scratch: TempDir,
}

#[derive(Debug)]
pub struct Output {
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A process that the test started. Dropping it kills it.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn await_stdout(&self, text: &str) {
        eventually(&format!("{text:?} is printed"), || printed(&self.stdout).contains(text));
    }

    #[track_caller]
    pub fn finish(mut self) -> Output {
        let began = std::time::Instant::now();
        while self.child.try_wait().unwrap().is_none() && began.elapsed() < crate::PATIENCE * 3 {
            std::thread::sleep(std::time::Duration::from_millis(2));
        }
        let (stdout, stderr) = (printed(&self.stdout), printed(&self.stderr));
        let status = self.child.try_wait().unwrap().unwrap_or_else(|| panic!("it never ended\n{stdout}\n{stderr}"));
        Output { code: status.code().unwrap_or(-1), stdout, stderr }
    }
}

fn printed(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Home {
    /// A home with no config at all.
    pub fn bare(rx: impl Into<PathBuf>) -> Self {
        // Not in /tmp, which the sandbox replaces: what is outside the workspace must still be there to be refused.
        let scratch =
            tempfile::Builder::new().prefix("rx-").tempdir_in("/var/tmp").or_else(|_| tempfile::tempdir()).unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let [config, user, work] = ["config", "user", "work"].map(|name| root.join(name));
        [&config, &user, &work].iter().for_each(|folder| fs::create_dir(folder).unwrap());
        Self { rx: rx.into(), root, config, user, work, _scratch: scratch }
    }

    /// A home whose provider is `model`, with a price and a saved key.
    pub fn new(rx: impl Into<PathBuf>, model: &Model) -> Self {
        let home = Self::bare(rx);
        home.configure(&format!(
            "[[providers]]\nname = \"m\"\nbase_url = \"{}\"\nmodel = \"scripted\"\napi_key_env = \"MODEL_KEY\"\n\
             price = {{ cache_hit = 0.006, input = 0.30, output = 1.20, currency = \"$\" }}",
            model.url
        ));
        fs::write(home.config.join(".env"), format!("MODEL_KEY={KEY}\n")).unwrap();
        home
    }

    /// Adds to the user's `config.toml`.
    pub fn configure(&self, toml: &str) {
        let path = self.config.join("config.toml");
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + toml + "\n").unwrap();
    }

    /// Adds a provider that has a price, and one model of its own name. `more` is further lines of its table.
    pub fn add_provider(&self, name: &str, model: &Model, more: &str) {
        self.configure(&format!(
            "[[providers]]\nname = \"{name}\"\nbase_url = \"{}\"\nmodel = \"{name}\"\nprice = {{ cache_hit = 0.1, input = 1, output = 4 }}\n{more}",
            model.url
        ));
    }

    /// Adds an MCP server. `more` is further lines of its table.
    pub fn add_server(&self, name: &str, peer: &Peer, more: &str) {
        let program = peer.program(&self.root.join(name), "");
        self.configure(&format!("[[plugins]]\nname = \"{name}\"\ncommand = {program:?}\n{more}"));
    }

    /// Writes a file in the workspace.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.work.join(name).symlink_metadata().is_ok()
    }

    /// A program set to run in the workspace, with this home's environment and no other.
    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(&self.work).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs(std::env::var_os("REASONIX_SANDBOX").map(|name| ("REASONIX_SANDBOX", name)));
        command.env("HOME", &self.user).env("REASONIX_HOME", &self.config);
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.rx, arguments)
    }

    pub fn spawn(&self, arguments: &[&str]) -> Running {
        Running::start(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn rx(&self, arguments: &[&str]) -> Output {
        self.spawn(arguments).finish()
    }

    #[track_caller]
    pub fn rx_with(&self, env: &[(&str, &str)], arguments: &[&str]) -> Output {
        Running::start(self.command(arguments).envs(env.iter().copied())).finish()
    }

    /// Runs `rx`, which must succeed, and returns its stdout without the last newline.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.rx(arguments).exits(0).stdout.trim_end().into()
    }

    #[track_caller]
    pub fn goal(&self, id: &str) -> Value {
        self.rx(&["goal", "show", id, "--json"]).exits(0).json()
    }

    /// Waits for a goal to settle, and returns `state` or `state/reason`.
    #[track_caller]
    pub fn settled(&self, id: &str) -> String {
        let goal = self.rx(&["goal", "wait", id, "--json"]).json();
        [&goal["state"], &goal["reason"]].iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join("/")
    }

    #[track_caller]
    pub fn events(&self, id: &str) -> Vec<Value> {
        self.rx(&["session", "export", id, "--json"]).exits(0).json_lines()
    }

    #[track_caller]
    pub fn events_of(&self, id: &str, kind: &str) -> Vec<Value> {
        self.events(id).into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The sandbox that a session's first command ran in.
    #[track_caller]
    pub fn sandbox(&self, id: &str) -> String {
        self.events(id).iter().find_map(|event| event["sandbox"].as_str()).expect("a command ran").into()
    }

    pub fn data(&self) -> PathBuf {
        self.config.join("daemon")
    }

    pub fn log(&self, id: &str) -> PathBuf {
        self.data().join(format!("sessions/{id}.jsonl"))
    }

    /// Starts the daemon if need be.
    fn status(&self) -> Value {
        self.rx(&["daemon", "start", "--json"]).exits(0).json()
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.status()["pid"].as_i64().unwrap() as i32).unwrap()
    }

    pub fn socket(&self) -> Socket {
        Socket::connect(Path::new(self.status()["socket"].as_str().unwrap()))
    }

    /// A connection that is subscribed to all of a session's events.
    #[track_caller]
    pub fn watch(&self, id: &str) -> Socket {
        let mut socket = self.socket();
        socket.call("session.subscribe", json!({"id": id, "after": 0}));
        socket
    }

    /// Signals the daemon, and returns when it is gone.
    pub fn signal_daemon(&self, signal: Signal) {
        let mut socket = self.socket();
        let pid = socket.call("daemon.status", json!({}))["pid"].as_i64().unwrap();
        kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
        assert!(socket.receive().is_null());
    }

    pub fn crash(&self) {
        self.signal_daemon(Signal::KILL);
    }

    /// Runs git in the workspace.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut command = self.program("git", &["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        Running::start(command.args(arguments)).finish().exits(0).stdout
    }

    /// Makes the workspace a repository with all that is in it committed.
    pub fn commit_all(&self) {
        self.git(&["init", "-q", "-b", "main"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    }

    /// Every file of the store that holds `text`, compressed or not.
    pub fn stored_with(&self, text: &str) -> Vec<PathBuf> {
        let holds = |path: &PathBuf| {
            let bytes = File::open(path).and_then(zstd::decode_all).or_else(|_| fs::read(path)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).contains(text)
        };
        files_under(&self.data()).into_iter().filter(holds).collect()
    }

    pub fn stored_bytes(&self, folder: &str) -> u64 {
        files_under(&self.data().join(folder)).iter().map(|path| path.metadata().unwrap().len()).sum()
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths
        .flat_map(
            |path| if path.is_dir() { files_under(&path) } else { Vec::from_iter(path.is_file().then_some(path)) },
        )
        .collect()
}

impl Drop for Home {
    fn drop(&mut self) {
        let _ = self.command(&["daemon", "stop"]).current_dir(&self.root).output();
        let log = fs::read_to_string(self.data().join("reasonixd.log")).unwrap_or_default();
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{log}");
        } else {
            assert!(!log.contains("panicked"), "the daemon panicked:\n{log}");
        }
    }
}
