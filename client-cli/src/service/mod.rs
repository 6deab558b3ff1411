//! The user service: the files that define it, and the commands that its manager takes.

mod launchd;
mod systemd;
mod task;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use reasonix_proto::{Code, Problem, socket::Places};

/// What the files in `systemd/` and `launchd/` call the program.
const USUAL_PROGRAM: &str = "/usr/local/bin/rx";
/// The variables that say where a home is, and how it reaches the network.
const CARRIED: [&str; 5] = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "REASONIX_SANDBOX"];

type Words = Vec<String>;

pub struct Service {
    pub manager: &'static str,
    /// The first is the one that names the program.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    enable: Vec<Words>,
    disable: Vec<Words>,
    start: Words,
    /// It succeeds if the manager will start the service.
    ask: Words,
    /// It succeeds if there is a manager to talk to.
    probe: Words,
}

/// What a service is to run.
struct Wanted<'a> {
    places: &'a Places,
    program: String,
    env: Vec<(&'static str, String)>,
}

fn words<const COUNT: usize>(words: [&str; COUNT]) -> Words {
    words.map(String::from).into()
}

fn xml(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Service {
    pub fn of(places: &Places) -> Self {
        let carried = CARRIED.into_iter().filter_map(|name| Some((name, env::var(name).ok()?)));
        let home = places.home.iter().map(|home| ("REASONIX_HOME", home.to_string_lossy().into()));
        let wanted = Wanted { places, program: program().to_string_lossy().into(), env: home.chain(carried).collect() };
        match env::consts::OS {
            "macos" => launchd::service(&wanted),
            "windows" => task::service(&wanted),
            _ => systemd::service(&wanted),
        }
    }

    pub fn is_installed(&self) -> bool {
        self.files[0].0.exists()
    }

    /// Whether it runs this `rx`, and not another.
    pub fn is_current(&self) -> bool {
        let names_it = |content: &[u8]| {
            // A task's file is UTF-16, and each file escapes the line in its own way.
            let text = String::from_utf8_lossy(content).replace('\0', "");
            text.lines().find(|line| line.contains("/rx") || line.contains("rx.exe")).map(String::from)
        };
        fs::read(&self.files[0].0).is_ok_and(|found| names_it(&found) == names_it(&self.files[0].1))
    }

    pub fn check_manager(&self) -> Result<(), Problem> {
        run(&self.probe)
    }

    pub fn check_enabled(&self) -> Result<(), Problem> {
        run(&self.ask)
    }

    /// Leaves no file behind if the manager will not have it.
    pub fn install(&self) -> Result<(), Problem> {
        for (path, content) in &self.files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
            written.map_err(|error| unwritable(path, error))?;
        }
        self.enable.iter().try_for_each(|command| run(command)).inspect_err(|_| drop(self.uninstall()))
    }

    pub fn uninstall(&self) -> Result<(), Problem> {
        // A manager that has never heard of it refuses, and the files must go all the same.
        self.disable.iter().for_each(|command| drop(run(command)));
        let there = self.files.iter().filter(|(path, _)| path.exists());
        there.into_iter().try_for_each(|(path, _)| fs::remove_file(path).map_err(|error| unwritable(path, error)))
    }

    pub fn start(&self) -> Result<(), Problem> {
        run(&self.start)
    }
}

/// A package manager's link outlasts the upgrades that move the file behind it.
fn program() -> PathBuf {
    let real = env::current_exe().unwrap_or(USUAL_PROGRAM.into());
    let path = env::var_os("PATH").unwrap_or_default();
    let mut named = env::split_paths(&path).filter(|folder| folder.is_absolute()).map(|folder| folder.join("rx"));
    named.find(|link| link.canonicalize().is_ok_and(|target| target == real)).unwrap_or(real)
}

fn unwritable(path: &Path, error: std::io::Error) -> Problem {
    Problem::new(Code::Storage, format!("cannot change {}: {error}", path.display()), "Check that folder.")
}

fn run(command: &[String]) -> Result<(), Problem> {
    let why = match Command::new(&command[0]).args(&command[1..]).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    let hint =
        "A service needs your own login, not `su` or a container. Without one, any `rx` command starts the daemon.";
    Err(Problem::new(Code::Config, format!("`{}` failed: {why}", command.join(" ")), hint))
}
