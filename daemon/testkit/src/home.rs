//! A private home and workspace in which the real `rx` runs.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::{
    model::ScriptedModel,
    process::{ProcessOutput, RunningProcess},
};

/// The provider key that [`Home::new`] saves.
pub const KEY: &str = "sk-test-0123456789abcdef";
/// What programs get of the test's own environment, besides its `PATH`. Windows cannot do without the last four.
const INHERITED_VARIABLES: &[&str] =
    if cfg!(windows) { &["REASONIX_SHELL", "COMSPEC", "PATHEXT", "SYSTEMROOT", "TEMP"] } else { &["REASONIX_SANDBOX"] };

/// The folders of one test, with a daemon of their own. Dropping it stops that daemon and removes the files, and fails
/// the test if the daemon panicked.
pub struct Home {
    rx: PathBuf,
    /// The folder that holds the three below. Anything else in it is outside all of them.
    pub root: PathBuf,
    /// The folder that `REASONIX_HOME` names.
    pub config: PathBuf,
    /// The folder that `HOME` names.
    pub user: PathBuf,
    /// The workspace, in which programs are run.
    pub work: PathBuf,
    _scratch: TempDir,
}

impl Home {
    /// A home with no config at all. `rx` is the path of the program to test.
    pub fn bare(rx: impl Into<PathBuf>) -> Self {
        // The sandbox replaces /tmp, and what is outside the workspace must still be there for a test to see it
        // refused.
        let scratch =
            tempfile::Builder::new().prefix("rx-").tempdir_in("/var/tmp").or_else(|_| tempfile::tempdir()).unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let [config, user, work] = ["config", "user", "work"].map(|name| root.join(name));
        for folder in [&config, &user, &work] {
            fs::create_dir(folder).unwrap();
        }
        Self { rx: rx.into(), root, config, user, work, _scratch: scratch }
    }

    /// A home whose provider is `model`, with a price and a saved key.
    pub fn new(rx: impl Into<PathBuf>, model: &ScriptedModel) -> Self {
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
    pub fn add_provider(&self, name: &str, model: &ScriptedModel, more: &str) {
        self.configure(&format!(
            "[[providers]]\nname = \"{name}\"\nbase_url = \"{}\"\nmodel = \"{name}\"\nprice = {{ cache_hit = 0.1, input = 1, output = 4 }}\n{more}",
            model.url
        ));
    }

    /// Writes a file in the workspace.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Reads a file in the workspace.
    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.work.join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// Whether the workspace has a file, a folder or a link of this name.
    pub fn has(&self, name: &str) -> bool {
        self.work.join(name).symlink_metadata().is_ok()
    }

    /// A program set to run in the workspace, with this home's environment and no other.
    pub fn program(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(&self.work).stdin(Stdio::null()).env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.envs(INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.env(if cfg!(windows) { "USERPROFILE" } else { "HOME" }, &self.user).env("REASONIX_HOME", &self.config);
        command
    }

    /// `rx` with these arguments, set up as [`Self::program`] does.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.rx, arguments)
    }

    /// Starts `rx`, and does not wait for it.
    pub fn spawn(&self, arguments: &[&str]) -> RunningProcess {
        RunningProcess::start(&mut self.command(arguments))
    }

    /// Runs `rx` to its end.
    #[track_caller]
    pub fn rx(&self, arguments: &[&str]) -> ProcessOutput {
        self.spawn(arguments).finish()
    }

    /// Runs `rx` to its end, with these further variables.
    #[track_caller]
    pub fn rx_with(&self, env: &[(&str, &str)], arguments: &[&str]) -> ProcessOutput {
        RunningProcess::start(self.command(arguments).envs(env.iter().copied())).finish()
    }

    /// Runs `rx`, which must succeed, and returns its stdout without the last newline.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        self.rx(arguments).exits(0).stdout.trim_end().into()
    }

    /// A goal's view, as `rx goal show --json` gives it.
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

    /// All of a session's stored events.
    #[track_caller]
    pub fn events(&self, id: &str) -> Vec<Value> {
        self.rx(&["session", "export", id, "--json"]).exits(0).json_lines()
    }

    /// A session's stored events of one type.
    #[track_caller]
    pub fn events_of(&self, id: &str, kind: &str) -> Vec<Value> {
        self.events(id).into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The sandbox that a session's first command ran in.
    #[track_caller]
    pub fn sandbox(&self, id: &str) -> String {
        self.events(id).iter().find_map(|event| event["sandbox"].as_str()).expect("a command ran").into()
    }

    /// The folder of the daemon's store.
    pub fn data(&self) -> PathBuf {
        self.config.join("daemon")
    }

    /// The file of a session's log.
    pub fn log(&self, id: &str) -> PathBuf {
        self.data().join(format!("sessions/{id}.jsonl"))
    }

    /// The daemon's status. The daemon is started if need be.
    pub(crate) fn status(&self) -> Value {
        self.rx(&["daemon", "start", "--json"]).exits(0).json()
    }

    /// Kills the daemon with no warning, and returns when it is gone.
    #[cfg(windows)]
    pub fn crash(&self) {
        let id = self.status()["pid"].to_string();
        RunningProcess::start(&mut self.program("taskkill", &["/F", "/PID", &id])).finish().exits(0);
        crate::eventually("the daemon is gone", || self.rx(&["daemon", "status"]).code != 0);
    }

    /// Runs git in the workspace, which must succeed, and returns its stdout.
    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let mut command = self.program("git", &["-c", "user.name=test", "-c", "user.email=test@localhost"]);
        RunningProcess::start(command.args(arguments)).finish().exits(0).stdout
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

    /// The size of all the files in one folder of the store.
    pub fn stored_bytes(&self, folder: &str) -> u64 {
        files_under(&self.data().join(folder)).iter().map(|path| path.metadata().unwrap().len()).sum()
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.is_dir() {
            files.extend(files_under(&path));
        } else if path.is_file() {
            files.push(path);
        }
    }
    files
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
