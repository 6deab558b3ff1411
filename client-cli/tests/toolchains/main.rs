//! Goals with real toolchains and real git filters. `.ci/run` installs them, so only `--features toolchains` builds this.

mod git_filters;
mod in_place;
mod verdicts;
mod worktrees;

use std::process::Command;

use reasonix_testkit::*;

/// Variables by which this machine's package managers reach their registries, and rustup finds its toolchain.
const INHERITED_ENDINGS: [&str; 7] = ["_CA_CERTS", "_CERT_FILE", "_CERT", "_CAINFO", "_PROXY", "_proxy", "_INDEX_URL"];

/// A project in a home of its own, whose model runs each objective as a command. It gives up if its check fails.
struct Project {
    model: ScriptedModel,
    home: Home,
}

impl Project {
    fn with_files(files: &[(&str, &str)]) -> Self {
        let model = ScriptedModel::with(|request| match request.step() {
            0 => bash(request.task().lines().next().unwrap()),
            1 => complete(),
            _ => claim("abandoned", "The check failed."),
        });
        Self::served_by(model, files)
    }

    fn served_by(model: ScriptedModel, files: &[(&str, &str)]) -> Self {
        let home = Home::new(env!("CARGO_BIN_EXE_rx"), &model);
        files.iter().for_each(|(name, content)| drop(home.write(name, content)));
        Self { model, home }
    }

    fn shell_command(&self, line: &str) -> Command {
        let mut shell = self.home.program("bash", &["-ec", line]);
        let rustup =
            std::env::var("RUSTUP_HOME").unwrap_or_else(|_| format!("{}/.rustup", std::env::var("HOME").unwrap()));
        // Version managers' shims write to their own folders, so the system's programs go before them.
        let path = std::env::var("PATH").unwrap();
        let path =
            std::env::join_paths(std::env::split_paths(&path).filter(|folder| !folder.ends_with("shims"))).unwrap();
        shell.envs(std::env::vars().filter(|(name, _)| INHERITED_ENDINGS.iter().any(|ending| name.ends_with(ending))));
        shell.env("PATH", path).env("RUSTUP_HOME", rustup).env("RX", env!("CARGO_BIN_EXE_rx"));
        shell
    }

    /// Runs a line as the user would in their checkout, which must succeed, and returns its stdout.
    #[track_caller]
    fn run(&self, line: &str) -> String {
        RunningProcess::start(&mut self.shell_command(line)).finish().exits(0).stdout
    }

    /// Adds a goal after `prelude` has run in the user's shell. Returns whether it was verified, and its command's output.
    #[track_caller]
    fn goal(&self, prelude: &str, command: &str, flags: &[&str]) -> (bool, String) {
        (self.finished_goal(prelude, command, flags)["verified"] == true, self.model.results().remove(0))
    }

    /// Like [`Self::goal`], and returns the goal's view.
    #[track_caller]
    fn finished_goal(&self, prelude: &str, command: &str, flags: &[&str]) -> serde_json::Value {
        let mut shell = self.shell_command(&format!("{prelude}\n\"$RX\" goal add \"$@\""));
        let id = RunningProcess::start(shell.args(["bash", command]).args(flags)).finish().exits(0).stdout;
        let state = self.home.settled(id.trim());
        assert!(["completed", "abandoned"].contains(&&*state), "{}", self.home.ok(&["session", "show", id.trim()]));
        assert_ne!(self.home.sandbox(id.trim()), "none");
        self.home.goal(id.trim())
    }

    /// What the check of the last goal printed, if it failed.
    fn failure(&self) -> String {
        self.model.last().said_by("user").pop().unwrap()
    }
}
