//! The user service: the files that define it, and the commands that its manager takes.

mod definition;
mod launchd;
mod systemd;
mod task;

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

pub use definition::UserService;
use definition::{ServiceSpec, USUAL_PROGRAM};
use reasonix_proto::{Code, Problem, socket::Places};

/// The variables that say where a home is, and how it reaches the network.
const INHERITED_VARIABLES: [&str; 5] =
    ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR", "REASONIX_SANDBOX"];

impl UserService {
    pub fn of(places: &Places) -> Self {
        let carried = INHERITED_VARIABLES.into_iter().filter_map(|name| Some((name, env::var(name).ok()?)));
        let home = places.home.iter().map(|home| ("REASONIX_HOME", home.to_string_lossy().into()));
        let wanted =
            ServiceSpec { places, program: program().to_string_lossy().into(), env: home.chain(carried).collect() };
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
        run(&self.check_manager)
    }

    pub fn check_enabled(&self) -> Result<(), Problem> {
        run(&self.check_enabled)
    }

    /// Writes the files and enables the service. If the manager refuses, the files are removed again.
    pub fn install(&self) -> Result<(), Problem> {
        for (path, content) in &self.files {
            let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content));
            written.map_err(|error| unwritable(path, error))?;
        }
        self.enable.iter().try_for_each(|command| run(command)).inspect_err(|_| drop(self.uninstall()))
    }

    pub fn uninstall(&self) -> Result<(), Problem> {
        // Failures are ignored: a manager refuses to disable a service that it does not know, and the files must still
        // go.
        self.disable.iter().for_each(|command| drop(run(command)));
        let there = self.files.iter().filter(|(path, _)| path.exists());
        there.into_iter().try_for_each(|(path, _)| fs::remove_file(path).map_err(|error| unwritable(path, error)))
    }

    pub fn start(&self) -> Result<(), Problem> {
        run(&self.start)
    }
}

/// The path that the service runs. A link on the `PATH` is preferred, since a package manager's link outlasts the
/// upgrades that move the file behind it.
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
