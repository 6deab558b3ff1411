//! A process that a test starts, and what it printed.

use std::{
    fs,
    process::{Child, Command},
    thread,
    time::{Duration, Instant},
};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::wait::{PATIENCE, eventually};

/// How a process ended, and what it printed.
#[derive(Debug)]
pub struct ProcessOutput {
    /// Its exit code, or -1 if a signal ended it.
    pub code: i32,
    /// All of its standard output.
    pub stdout: String,
    /// All of its standard error.
    pub stderr: String,
}

impl ProcessOutput {
    /// Asserts the exit code, and shows what was printed if it is another.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\nstdout: {}\nstderr: {}", self.stdout, self.stderr);
        self
    }

    /// Its standard output as one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Its standard output as a JSON value on each line.
    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// A process that the test started. Dropping it kills it.
pub struct RunningProcess {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl RunningProcess {
    /// Starts a command. Its output goes to files, so it never waits for a reader.
    pub fn start(command: &mut Command) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        let child = command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap()).spawn().unwrap();
        Self { child, stdout, stderr }
    }

    /// Sends the process a signal.
    #[cfg(unix)]
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits until its standard output holds this text.
    #[track_caller]
    pub fn await_stdout(&self, text: &str) {
        eventually(&format!("{text:?} is printed"), || printed(&self.stdout).contains(text));
    }

    /// Waits for the process to end.
    #[track_caller]
    pub fn finish(mut self) -> ProcessOutput {
        let began = Instant::now();
        while self.child.try_wait().unwrap().is_none() && began.elapsed() < PATIENCE * 3 {
            thread::sleep(Duration::from_millis(2));
        }
        let (stdout, stderr) = (printed(&self.stdout), printed(&self.stderr));
        let status = self.child.try_wait().unwrap().unwrap_or_else(|| panic!("it never ended\n{stdout}\n{stderr}"));
        ProcessOutput { code: status.code().unwrap_or(-1), stdout, stderr }
    }
}

fn printed(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap()).into()
}

impl Drop for RunningProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
