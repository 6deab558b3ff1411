//! Runs the user's hooks. They are the user's own programs, so they run outside the sandbox.

mod claude;

use std::{
    fs::File,
    io,
    io::{Seek, Write},
    path::PathBuf,
    process::ExitStatus,
};

pub use claude::context_in;
use reasonix_base::{Redactor, files};
use reasonix_config::{Hook, HookEvent};
use reasonix_core::host_text::abridge;
use reasonix_proto::{Code, Environment, Problem};
use reasonix_sandbox::{ProcessGroup, script};
use serde_json::Value;

const MAX_OUTPUT_BYTES: usize = 64 << 10;
const BLOCKS: i32 = 2;

/// The hooks that are due on one occasion, and what they run with.
pub struct HookRun {
    pub hooks: Vec<Hook>,
    /// The occasion's own part of the input.
    pub facts: Value,
    pub root: PathBuf,
    pub env: Environment,
    pub redactor: Redactor,
}

#[derive(Default)]
pub struct HookResults {
    /// What those that passed printed.
    pub outputs: Vec<String>,
    /// Why what was about to happen must not.
    pub objection: Option<String>,
    pub warnings: Vec<String>,
}

impl HookResults {
    /// For a person whose message a hook may have refused.
    pub fn admit(&self) -> Result<(), Problem> {
        let hint = "Change the message, or that hook in settings.json.";
        let refusal = |why| Problem::new(Code::Config, format!("a hook refused the message: {why}"), hint);
        self.objection.as_ref().map(refusal).map_or(Ok(()), Err)
    }
}

impl HookRun {
    pub async fn run(self) -> HookResults {
        let mut heard = HookResults::default();
        for hook in &self.hooks {
            let (blocks, words) = match self.run_one(hook).await {
                Ok(Some((status, [output, _]))) if status.success() => {
                    match hook.is_claudes.then(|| claude::objection(&output)).flatten() {
                        Some(why) => (true, why),
                        // Reasonix's own hooks at this event print for people.
                        None if hook.occasion == HookEvent::UserPromptSubmit && !hook.is_claudes => continue,
                        None => {
                            heard.outputs.extend((!output.is_empty()).then_some(output));
                            continue;
                        }
                    }
                }
                Ok(Some((status, outputs))) => {
                    let words = outputs.into_iter().rfind(|text| !text.is_empty());
                    (status.code() == Some(BLOCKS), words.unwrap_or(status.to_string()))
                }
                Ok(None) => (true, format!("it did not end within {} ms", hook.timeout.as_millis())),
                Err(error) => {
                    (false, format!("it could not start in {}: {error}", self.root.join(&hook.cwd).display()))
                }
            };
            if blocks && hook.occasion.can_block() {
                heard.objection = Some(abridge(&words, 4000));
                break;
            }
            let mut warning = format!("the hook `{}` failed: {}", abridge(&hook.command, 100), abridge(&words, 500));
            self.redactor.clean(&mut warning);
            heard.warnings.push(warning);
        }
        heard
    }

    /// Its status, stdout and stderr; `None` if it timed out. With files for all three streams, nothing that it
    /// leaves running or leaves unread can hold the session up.
    async fn run_one(&self, hook: &Hook) -> io::Result<Option<(ExitStatus, [String; 2])>> {
        let mut input = self.facts.as_object().cloned().unwrap_or_default();
        input.extend([
            ("event".into(), serde_json::json!(hook.occasion)),
            ("cwd".into(), self.root.to_string_lossy().into()),
        ]);
        input.retain(|_, value| !value.is_null() && *value != "" && *value != false);
        let input = if hook.is_claudes { claude::input(input, &self.root) } else { input };
        let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        stdin.write_all(format!("{}\n", Value::Object(input)).as_bytes()).and_then(|()| stdin.rewind())?;
        let mut command = script(&hook.command, &self.env);
        command.current_dir(self.root.join(&hook.cwd)).env("CLAUDE_PROJECT_DIR", &self.root).envs(&hook.env);
        let mut group =
            ProcessGroup::start(command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?))?;
        let Ok(status) = tokio::time::timeout(hook.timeout, group.leader.wait()).await else { return Ok(None) };
        Ok(Some((status?, [self.text_of(&stdout)?, self.text_of(&stderr)?])))
    }

    fn text_of(&self, file: &File) -> io::Result<String> {
        let mut bytes = vec![0; MAX_OUTPUT_BYTES];
        let length = files::read_start(file, &mut bytes)?;
        let mut text = String::from_utf8_lossy(&bytes[..length]).trim().to_owned();
        self.redactor.clean(&mut text);
        Ok(text)
    }
}
