//! `bash`, `job_output` and `job_kill`.

use std::{sync::Arc, time::Duration};

use reasonix_base::lock;
use reasonix_proto::{authority::Confinement, event::Outcome, live::Delta};
use reasonix_sandbox::{CommandExit, LaunchRequest, PathAccess, Program, SandboxPolicy};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    CallContext, Refusal, ToolOutput, cannot,
    jobs::{Job, MAX_JOBS, Status},
    recall::shorten,
    refuse,
};

/// Nobody is there to page through output or to type into an editor.
const UNATTENDED: [(&str, &str); 5] =
    [("TERM", "dumb"), ("PAGER", "cat"), ("GIT_PAGER", "cat"), ("GIT_EDITOR", "true"), ("GIT_TERMINAL_PROMPT", "0")];
/// How long a shell's last children get to finish before they count as a job.
const STRAGGLERS: Duration = Duration::from_millis(250);
/// Linux takes no longer argument.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;
const PREVIEW_EVERY: Duration = Duration::from_millis(80);
const PREVIEW_BYTES: usize = 8 << 10;

/// Run a command in a fresh shell in the workspace, with no terminal and no input. It is sandboxed: it can write
/// only to the workspace (but not .git), $TMPDIR and build caches.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Bash {
    pub command: String,
    /// Default 120, or none in the background.
    timeout_seconds: Option<f64>,
    /// Return at once with a job id. For servers and long builds; it ends when your work does.
    run_in_background: Option<bool>,
    /// Your reason, if it must run unconfined, as git commit must. A person has to approve.
    #[serde(default, deserialize_with = "reason")]
    #[schemars(with = "Option<String>")]
    pub outside_sandbox: Option<String>,
}

/// Get a background job's new output and its state.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct JobOutput {
    job_id: u32,
    /// First wait up to this long for it to end.
    wait_seconds: Option<f64>,
}

/// Stop a background job.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct JobKill {
    job_id: u32,
}

/// Models take it for a flag, whatever the schema says.
fn reason<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(reason) if reason != "false" => Some(reason),
        Value::Bool(true) => Some("none given".into()),
        _ => None,
    })
}

fn seconds(given: Option<f64>) -> Option<Duration> {
    given.filter(|seconds| *seconds > 0.0).map(|seconds| Duration::from_secs_f64(seconds.min(7.0 * 24.0 * 3600.0)))
}

impl Bash {
    pub fn check_length(&self) -> Result<(), Refusal> {
        if self.command.len() > MAX_COMMAND_BYTES {
            return refuse("the command is too long to run. Put it in a file with write_file, and run that.");
        }
        Ok(())
    }

    pub async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let background = self.run_in_background == Some(true);
        self.check_length()?;
        let has_room = context.shell.running() < MAX_JOBS;
        if background && !has_room {
            return refuse(format!("{MAX_JOBS} jobs are running already. Stop one with job_kill."));
        }
        let limit = seconds(self.timeout_seconds).or(context.bash_timeout.filter(|_| !background));
        let mut env = context.env.clone();
        env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        let walls = Some(&context.gate.walls).filter(|_| context.sandbox != Some(Confinement::None));
        if let Some(walls) = walls {
            let temp = if context.sandbox == Some(Confinement::Bubblewrap) {
                "/tmp".into()
            } else {
                walls.temp.to_string_lossy()
            };
            env.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), temp.to_string())));
        }
        let launch = LaunchRequest {
            program: Program::Shell(self.command.clone()),
            folder: context.gate.workspace.root().into(),
            env,
        };
        let job = context.shell.start(&launch, walls, limit).await.map_err(cannot("start", "the command"))?;
        let number = context.known.last_job + 1;
        let mut answer =
            ToolOutput::ok(format!("Started job {number}. Use job_output to check on it and job_kill to stop it."));
        if !background {
            let ended = watch(context, &job, job.until(|status| status.exit.is_some())).await;
            let _ = timeout(STRAGGLERS, job.until(|status| status.gone || !ended)).await;
            if !ended || !has_room || job.status().timed_out {
                job.kill().await;
            }
            answer = report(context, &job, !ended).await;
            let note = walls.and_then(|walls| wall_note(walls, &answer));
            answer.output.extend(note);
            if job.status().gone || answer.facts.exit_code.is_none() {
                return Ok(answer);
            }
            answer.output += &format!("\n[It left processes running, as job {number}.]");
        }
        answer.facts.job = Some(number);
        context.shell.keep(number, job);
        Ok(answer)
    }
}

impl JobOutput {
    pub async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let job = find(context, self.job_id)?;
        let wait = seconds(self.wait_seconds);
        watch(context, &job, timeout(wait.unwrap_or_default(), job.until(|status| status.gone))).await;
        if job.status().gone {
            return Ok(report(context, &job, false).await);
        }
        // The time makes each patient wait a new result, where an eager poll repeats itself and stalls.
        let state = match wait {
            Some(_) => format!("[still running after {} s]", job.started.elapsed().as_secs()),
            None => "[still running; wait_seconds waits for it]".into(),
        };
        Ok(with_output(context, &job, Outcome::Ok, &state).await)
    }
}

impl JobKill {
    pub async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let job = find(context, self.job_id)?;
        if job.status().gone {
            return Ok(report(context, &job, false).await);
        }
        job.kill().await;
        Ok(with_output(context, &job, Outcome::Ok, "[stopped]").await)
    }
}

/// The kernel does not say that a sandbox was the cause, so this goes by the words that programs use.
fn wall_note(walls: &SandboxPolicy, answer: &ToolOutput) -> Option<String> {
    const DENIED: &[&str] =
        &["permission denied", "operation not permitted", "eacces", "eperm", "device or resource busy"];
    const OFFLINE: &[&str] = &[
        "network is unreachable",
        "could not resolve",
        "name resolution",
        "eai_again",
        "connection refused",
        "failed to connect",
        "couldn't connect",
    ];
    let output = answer.output.to_lowercase();
    let says = |signs: &[&str]| answer.outcome != Outcome::Ok && signs.iter().any(|sign| output.contains(sign));
    let mut hidden = walls.layers.iter().filter(|layer| layer.access == PathAccess::Hidden);
    let names_hidden =
        answer.outcome != Outcome::Ok && hidden.any(|layer| answer.output.contains(&*layer.path.to_string_lossy()));
    let network = if walls.network { "" } else { " The network is off." };
    (output.contains("read-only file system") || says(DENIED) || names_hidden || !walls.network && says(OFFLINE)).then(|| {
        format!(
            "\n[The sandbox may have stopped this: it hides credentials, and .git and most places outside the workspace are \
             read-only.{network} If the command must do this, call it again with outside_sandbox.]"
        )
    })
}

fn find(context: &CallContext, number: u32) -> Result<Arc<Job>, Refusal> {
    let gone = format!(
        "there is no job {number}. Jobs end with the turn or the goal, on a pause, and when the host restarts."
    );
    context.shell.job(number).ok_or(Refusal::mistake(gone))
}

/// Shows clients a job's output until `end`. False if the call was interrupted first.
async fn watch(context: &CallContext, job: &Job, end: impl Future) -> bool {
    let preview = async {
        let (mut shown, mut pending) = (0, Vec::new());
        loop {
            sleep(PREVIEW_EVERY).await;
            {
                let output = lock(&job.output);
                pending.extend(output.last(PREVIEW_BYTES.min((output.total() - shown) as usize)));
                shown = output.total();
            }
            // A character, or a key, may be cut in two by a read.
            let unfinished = pending.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            let rest = pending.split_off(pending.len() - unfinished);
            let mut text = String::from_utf8_lossy(&pending).into_owned();
            context.redactor.clean(&mut text);
            pending = [text.split_off(context.redactor.safe_len(&text)).into_bytes(), rest].concat();
            if !text.is_empty() {
                context.feed.preview(Delta::OutputDelta { call: context.call.clone(), text });
            }
        }
    };
    tokio::select! {
        biased;
        _ = end => true,
        () = context.cancel.cancelled() => false,
        () = preview => false,
    }
}

/// The answer for a command whose shell has ended.
async fn report(context: &CallContext, job: &Job, interrupted: bool) -> ToolOutput {
    let Status { exit, timed_out, .. } = job.status();
    let (outcome, state, exit_code) = match exit {
        _ if timed_out => {
            let advice = "Raise timeout_seconds, or use run_in_background.";
            (Outcome::TimedOut, format!("[timed out, and was stopped. {advice}]"), None)
        }
        Some(CommandExit::Code(code)) if !interrupted => {
            (if code == 0 { Outcome::Ok } else { Outcome::Error }, format!("[exit {code}]"), Some(code))
        }
        Some(CommandExit::Signal(signal)) if !interrupted => {
            (Outcome::Error, format!("[killed by signal {signal}]"), None)
        }
        Some(CommandExit::Failed(why)) if !interrupted => {
            (Outcome::Error, format!("[the command failed to run: {why}]"), None)
        }
        _ => (Outcome::Interrupted, "[interrupted before it finished; it may have done part of its work]".into(), None),
    };
    let mut answer = with_output(context, job, outcome, &state).await;
    answer.facts.exit_code = exit_code;
    answer
}

/// The output since it was last taken, then `state`.
async fn with_output(context: &CallContext, job: &Job, outcome: Outcome, state: &str) -> ToolOutput {
    let capture = std::mem::take(&mut *lock(&job.output));
    let mut text = capture.into_text();
    context.redactor.clean(&mut text);
    // Failures are at the end.
    let (text, full_output) = shorten(context, text, 0.3).await;
    let mut answer = ToolOutput::new(outcome, if text.is_empty() { state.into() } else { format!("{text}\n{state}") });
    answer.facts.full_output = full_output;
    answer
}
