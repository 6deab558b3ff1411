//! `bash`, `job_output` and `job_kill`.

use std::{sync::Arc, time::Duration};

use reasonix_base::lock;
use reasonix_proto::{authority::Confinement, event::Outcome, live::Delta};
use reasonix_sandbox::CommandExit;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use crate::{
    command_launch,
    context::CallContext,
    jobs::{Job, JobStatus, MAX_JOBS},
    output::{Refusal, ToolOutput, cannot, refuse},
    sandbox_hints,
    shorten::shortened_command_output,
};

/// How long a shell's last children get to finish before they count as a job.
const STRAGGLER_WAIT: Duration = Duration::from_millis(250);
/// Linux takes no longer argument than this.
const MAX_COMMAND_BYTES: usize = (128 << 10) - 1;
const PREVIEW_INTERVAL: Duration = Duration::from_millis(80);
const PREVIEW_BYTES: usize = 8 << 10;

/// Run a command in a fresh shell in the workspace, with no terminal and no input. It is sandboxed: it can write
/// only to the workspace (but not .git), $TMPDIR and a $HOME of its own, and reach only package registries unasked.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Bash {
    pub(crate) command: String,
    /// Default 120, or none in the background.
    timeout_seconds: Option<f64>,
    /// Return at once with a job id. For servers and long builds; it ends when your work does.
    run_in_background: Option<bool>,
    /// Your reason, if it must run unconfined, as git commit must. A person has to approve.
    #[serde(default, deserialize_with = "deserialize_reason")]
    #[schemars(with = "Option<String>")]
    pub(crate) outside_sandbox: Option<String>,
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

/// Reads `outside_sandbox`, which models often send as a flag whatever the schema says.
fn deserialize_reason<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(reason) if reason != "false" => Some(reason),
        Value::Bool(true) => Some("none given".into()),
        _ => None,
    })
}

/// The time that the model gave, up to a week. Zero or less is the same as none.
fn duration(given: Option<f64>) -> Option<Duration> {
    given.filter(|seconds| *seconds > 0.0).map(|seconds| Duration::from_secs_f64(seconds.min(7.0 * 24.0 * 3600.0)))
}

impl Bash {
    /// Fails if the command is too long to run, so that nobody need be asked about it.
    pub fn check_length(&self) -> Result<(), Refusal> {
        if self.command.len() > MAX_COMMAND_BYTES {
            return refuse("the command is too long to run. Put it in a file with write_file, and run that.");
        }
        Ok(())
    }

    pub(crate) async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        self.check_length()?;
        if let Some(mask) = context.redactor.mask_in(&self.command) {
            return refuse(format!(
                "{mask} only stands for a value that you are not shown. Have the command read the variable or its file."
            ));
        }
        let in_background = self.run_in_background == Some(true);
        let has_room_for_job = context.shell.running() < MAX_JOBS;
        if in_background && !has_room_for_job {
            return refuse(format!("{MAX_JOBS} jobs are running already. Stop one with job_kill."));
        }
        let default_limit = if in_background { None } else { context.bash_timeout };
        let limit = duration(self.timeout_seconds).or(default_limit);
        let sandbox_policy = (context.sandbox != Some(Confinement::None)).then_some(&context.gate.sandbox_policy);
        let job = command_launch::start(context, &self.command, sandbox_policy, limit)
            .await
            .map_err(cannot("start", "the command"))?;
        let number = context.seen.last_job + 1;

        let mut result = if in_background {
            ToolOutput::ok(format!("Started job {number}. Use job_output to check on it and job_kill to stop it."))
        } else {
            let mut result = wait_in_foreground(context, &job, has_room_for_job).await;
            result.output.extend(sandbox_policy.and_then(|_| sandbox_hints::hint_for(&context.gate, &result)));
            if job.status().is_over || result.facts.exit_code.is_none() {
                return Ok(result);
            }
            result.output += &format!("\n[It left processes running, as job {number}.]");
            result
        };
        result.facts.job = Some(number);
        context.shell.keep(number, job);
        Ok(result)
    }
}

/// Waits for a command's shell to end. What it leaves running is ended too, unless that can go on as a job.
async fn wait_in_foreground(context: &CallContext, job: &Job, has_room_for_job: bool) -> ToolOutput {
    if !preview_until(context, job, job.until(|status| status.exit.is_some())).await {
        job.kill().await;
        // The way that the shell ended is only a result of the interrupt.
        return report_exit(context, job, JobStatus { exit: None, ..job.status() }).await;
    }
    let _ = timeout(STRAGGLER_WAIT, job.until(|status| status.is_over)).await;
    if !has_room_for_job || job.status().timed_out || job.status().exceeded.is_some() {
        job.kill().await;
    }
    report_exit(context, job, job.status()).await
}

impl JobOutput {
    pub(crate) async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let job = find_job(context, self.job_id)?;
        let wait = duration(self.wait_seconds);
        preview_until(context, &job, timeout(wait.unwrap_or_default(), job.until(|status| status.is_over))).await;
        if job.status().is_over {
            return Ok(report_exit(context, &job, job.status()).await);
        }
        // With the time in it, each wait gives a new result. Polling with no wait repeats one result, and so counts as
        // a stall.
        let state = match wait {
            Some(_) => format!("[still running after {} s]", job.started.elapsed().as_secs()),
            None => "[still running; wait_seconds waits for it]".into(),
        };
        let moved = context.shell.ports.publish_servers().await.into_iter();
        let state = moved.fold(state, |state, (inner, outer)| {
            format!("{state}\n[The user opens port {inner} at http://localhost:{outer}.]")
        });
        Ok(report(context, &job, Outcome::Ok, &state).await)
    }
}

impl JobKill {
    pub(crate) async fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let job = find_job(context, self.job_id)?;
        if job.status().is_over {
            return Ok(report_exit(context, &job, job.status()).await);
        }
        job.kill().await;
        Ok(report(context, &job, Outcome::Ok, "[stopped]").await)
    }
}

fn find_job(context: &CallContext, number: u32) -> Result<Arc<Job>, Refusal> {
    let gone = format!(
        "there is no job {number}. Jobs end with the turn or the goal, before its check, on a pause, and when the host restarts."
    );
    context.shell.job(number).ok_or(Refusal::mistake(gone))
}

/// Shows clients a job's output until `end`. It gives false if the call was interrupted first.
async fn preview_until(context: &CallContext, job: &Job, end: impl Future) -> bool {
    let preview = async {
        let mut shown = 0;
        let mut pending = Vec::new();
        loop {
            sleep(PREVIEW_INTERVAL).await;
            {
                let output = lock(&job.output);
                pending.extend(output.last(PREVIEW_BYTES.min((output.total_bytes() - shown) as usize)));
                shown = output.total_bytes();
            }
            // A read may cut a character or a provider key in two, so the start of either is held back.
            let unfinished = pending.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len());
            let rest = pending.split_off(pending.len() - unfinished);
            let mut text = String::from_utf8_lossy(&pending).into_owned();
            context.redactor.redact(&mut text);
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

/// The result of a command whose shell has ended. With no exit in its status, it was interrupted.
async fn report_exit(context: &CallContext, job: &Job, status: JobStatus) -> ToolOutput {
    if let Some(limit) = status.exceeded {
        let state = format!("[stopped, because {limit}. Do the work in smaller parts, or with fewer jobs at once.]");
        return report(context, job, Outcome::Error, &state).await;
    } else if status.timed_out {
        let state = "[timed out, and was stopped. Raise timeout_seconds, or use run_in_background.]";
        return report(context, job, Outcome::TimedOut, state).await;
    }
    let (outcome, state) = match &status.exit {
        Some(CommandExit::Code(0)) => (Outcome::Ok, "[exit 0]".into()),
        Some(CommandExit::Code(code)) => (Outcome::Error, format!("[exit {code}]")),
        Some(CommandExit::Signal(signal)) => (Outcome::Error, format!("[killed by signal {signal}]")),
        Some(CommandExit::Failed(why)) => (Outcome::Error, format!("[the command failed to run: {why}]")),
        None => (Outcome::Interrupted, "[interrupted before it finished; it may have done part of its work]".into()),
    };
    let mut result = report(context, job, outcome, &state).await;
    if let Some(CommandExit::Code(code)) = status.exit {
        result.facts.exit_code = Some(code);
    }
    result
}

/// A job's output since that was last taken, and then its `state`.
async fn report(context: &CallContext, job: &Job, outcome: Outcome, state: &str) -> ToolOutput {
    let captured = std::mem::take(&mut *lock(&job.output));
    let mut text = captured.into_text();
    context.redactor.redact(&mut text);
    // The end gets most of the room, since that is where a command reports its failures.
    let mut result = shortened_command_output(context, outcome, text).await;
    if !result.output.is_empty() {
        result.output.push('\n');
    }
    result.output += state;
    result
}
