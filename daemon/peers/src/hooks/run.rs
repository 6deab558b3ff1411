//! Runs the hooks of one event, and reads what they say.

use std::{
    fs::File,
    io,
    io::{Seek, Write},
    path::PathBuf,
    process::ExitStatus,
};

use reasonix_base::{Redactor, files};
use reasonix_config::{Hook, HookEvent};
use reasonix_core::host_text::abridge;
use reasonix_proto::{Code, Environment, Problem};
use reasonix_sandbox::{ProcessGroup, WorktreeView, with_worktree_mounted, wrapped_script};
use reasonix_workspace::worktree::{GitFolder, WorktreeManifest};
use serde_json::{Map, Value};

use super::claude;

const MAX_OUTPUT_BYTES: usize = 64 << 10;
/// A hook that exits with this code objects to what is about to happen.
const OBJECTION_EXIT_CODE: i32 = 2;
/// From this code up, the shell says that a program was not found, could not be run, or was killed.
const FIRST_SHELL_EXIT_CODE: i32 = 126;

/// The hooks that are due at one event, and what they run with.
pub struct HookRun {
    /// The hooks, in the order in which they run.
    pub hooks: Vec<Hook>,
    /// The event's own part of each hook's input, as a JSON object.
    pub input: Value,
    /// The folder that the session works in.
    pub root: PathBuf,
    /// The environment that the hooks get.
    pub env: Environment,
    /// Takes provider keys out of what they print.
    pub redactor: Redactor,
}

/// What the hooks of one event said.
#[derive(Default)]
pub struct HookResults {
    /// What the hooks that passed printed for the model.
    pub outputs: Vec<String>,
    /// Why what was about to happen must not, if a hook said so.
    pub objection: Option<String>,
    /// A line for each hook that failed.
    pub warnings: Vec<String>,
}

impl HookResults {
    /// Fails if a hook objected to a person's message, with the error for that person.
    pub fn admit(&self) -> Result<(), Problem> {
        let Some(why) = &self.objection else { return Ok(()) };
        let hint = "Change the message, or that hook in settings.json.";
        Err(Problem::new(Code::Config, format!("a hook refused the message: {why}"), hint))
    }
}

/// A hook's process that ended by itself.
struct HookExit {
    status: ExitStatus,
    stdout: String,
    stderr: String,
}

/// What one hook's run comes to.
enum HookOutcome {
    /// It passed, and printed this for the model.
    Passed(String),
    /// It objects, in these words. At an event that cannot be stopped, that is only a failure.
    Objected(String),
    Failed(String),
}

impl HookRun {
    /// Runs the hooks in order, up to the first one whose objection counts.
    pub async fn run(mut self) -> HookResults {
        let mut results = HookResults::default();
        let worktree = self.enter_worktree();
        for hook in &self.hooks {
            match self.outcome_of(hook, worktree.as_ref()).await {
                HookOutcome::Passed(output) if output.is_empty() => {}
                HookOutcome::Passed(output) => results.outputs.push(output),
                HookOutcome::Objected(why) if hook.event.can_block() => {
                    results.objection = Some(abridge(&why, 4000));
                    break;
                }
                HookOutcome::Objected(why) | HookOutcome::Failed(why) => {
                    let mut warning =
                        format!("the hook `{}` failed: {}", abridge(&hook.command, 100), abridge(&why, 500));
                    self.redactor.redact(&mut warning);
                    results.warnings.push(warning);
                }
            }
        }
        results
    }

    /// If the session works in a goal's worktree, has the hooks see that as its commands do, but with the host's git.
    fn enter_worktree(&mut self) -> Option<WorktreeView> {
        let manifest = WorktreeManifest::of(&self.root)?;
        if let Err(error) = manifest.point_at(GitFolder::Host) {
            tracing::warn!(%error, "cannot restore .git in {}", self.root.display());
        }
        manifest.adapt_env(&mut self.env);
        if !manifest.is_mounted() {
            manifest.repoint_paths_in(&mut self.input);
        }
        let view = WorktreeView { overlay_work: None, ..manifest.view(GitFolder::Host) };
        self.root = view.seen_root().into();
        Some(view)
    }

    async fn outcome_of(&self, hook: &Hook, worktree: Option<&WorktreeView>) -> HookOutcome {
        if let Some(defect) = &hook.defect {
            return HookOutcome::Objected(format!("it cannot run: {defect}"));
        }
        let HookExit { status, stdout, stderr } = match self.run_one(hook, worktree).await {
            Ok(Some(exit)) => exit,
            Ok(None) => return HookOutcome::Objected(format!("it did not end within {} ms", hook.timeout.as_millis())),
            Err(error) => {
                let folder = self.root.join(&hook.cwd);
                return HookOutcome::Objected(format!("it could not start in {}: {error}", folder.display()));
            }
        };
        if !status.success() {
            let why = [stderr, stdout].into_iter().find(|text| !text.is_empty()).unwrap_or(status.to_string());
            // A guard that could not run, or was killed, has allowed nothing.
            let objects = status.code().is_none_or(|code| code == OBJECTION_EXIT_CODE || code >= FIRST_SHELL_EXIT_CODE);
            return if objects { HookOutcome::Objected(why) } else { HookOutcome::Failed(why) };
        }
        if hook.is_claude_format {
            claude::objection(&stdout).map_or(HookOutcome::Passed(stdout), HookOutcome::Objected)
        } else if hook.event == HookEvent::UserPromptSubmit {
            // What Reasonix's own hooks print at this event is for people, and not for the model.
            HookOutcome::Passed(String::new())
        } else {
            HookOutcome::Passed(stdout)
        }
    }

    /// Gives `None` if the hook timed out. All three streams are files, so nothing that the hook leaves running or
    /// leaves unread can hold the session up.
    async fn run_one(&self, hook: &Hook, worktree: Option<&WorktreeView>) -> io::Result<Option<HookExit>> {
        let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        stdin.write_all(format!("{}\n", Value::Object(self.input_for(hook))).as_bytes())?;
        stdin.rewind()?;
        let folder = self.root.join(&hook.cwd);
        let wrapper = worktree.map(|view| with_worktree_mounted(view, &folder)).transpose()?.unwrap_or_default();
        let mut command = wrapped_script(wrapper, &hook.command, &self.env);
        command
            .current_dir(worktree.map_or(folder.clone(), |view| view.own_path(&folder)))
            .env("CLAUDE_PROJECT_DIR", &self.root)
            .envs(&hook.env);
        let mut group =
            ProcessGroup::start(command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?))?;
        let Ok(status) = tokio::time::timeout(hook.timeout, group.leader.wait()).await else { return Ok(None) };
        Ok(Some(HookExit { status: status?, stdout: self.text_of(&stdout)?, stderr: self.text_of(&stderr)? }))
    }

    fn input_for(&self, hook: &Hook) -> Map<String, Value> {
        let mut input = self.input.as_object().cloned().unwrap_or_default();
        input.insert("event".into(), serde_json::json!(hook.event));
        input.insert("cwd".into(), self.root.to_string_lossy().into());
        input.retain(|_, value| !value.is_null() && *value != "" && *value != false);
        if hook.is_claude_format { claude::input(input, &self.root) } else { input }
    }

    fn text_of(&self, file: &File) -> io::Result<String> {
        let mut bytes = vec![0; MAX_OUTPUT_BYTES];
        let length = files::read_start(file, &mut bytes)?;
        let mut text = String::from_utf8_lossy(&bytes[..length]).trim().to_owned();
        self.redactor.redact(&mut text);
        Ok(text)
    }
}
