//! Tells a goal's owner when it waits or ends: on their desktop, and through `notify_command`.

use std::{process::Stdio, time::Duration};

use reasonix_base::programs::find_program;
use reasonix_proto::{Environment, Goal, SessionView, Standing, WaitReason};
use reasonix_sandbox::script;
use serde_json::json;
use tokio::{io::AsyncWriteExt, process::Command};

use crate::session::SessionTask;

const PATIENCE: Duration = Duration::from_secs(30);

/// What was last told: where the goal stood, at which step and request. An outage that the goal keeps waking into is one piece of news.
#[derive(PartialEq)]
pub struct Told(Standing, u32, u32, Option<u32>);

impl Told {
    pub fn of(view: &SessionView) -> Option<Self> {
        let goal = view.goal().filter(|goal| goal.standing.is_settled())?;
        let overview = &goal.overview;
        Some(Self(
            goal.standing,
            overview.turns,
            overview.steps,
            overview.request.as_ref().map(|request| request.id.number),
        ))
    }
}

impl SessionTask {
    pub(super) fn notify(&mut self, view: &SessionView) {
        let (Some(goal), news @ Some(_)) = (view.goal(), Told::of(view)) else { return };
        // A rewind moves the counts of a goal that has not moved.
        if std::mem::replace(&mut self.told, news) == self.told || !std::mem::take(&mut self.has_moved) {
            return;
        }
        let (config, env) = (self.config(), self.setting.command_env());
        if let Some(line) = &config.notify_command {
            let whole = json!(goal);
            let news: serde_json::Map<_, _> = ["id", "objective", "state", "reason", "detail"]
                .map(|key| (key.to_owned(), whole[key].clone()))
                .into_iter()
                .collect();
            self.host.errand(deliver(script(line, &env), env.clone(), format!("{}\n", json!(news))));
        }
        let by_a_person = goal.standing == Standing::Waiting(WaitReason::Paused)
            || self.journal.state().goal.as_ref().is_some_and(|goal| goal.cancelled);
        if let Some(command) = desktop(goal, &env).filter(|_| config.desktop_notifications && !by_a_person) {
            self.host.errand(deliver(command, env, String::new()));
        }
    }
}

/// The words go in as arguments, never as part of a script.
fn desktop(goal: &Goal, env: &Environment) -> Option<Command> {
    let title = format!("Goal {} is {}", goal.overview.id, goal.standing);
    let short =
        |text: &String| text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect::<String>();
    let body = [&goal.objective].into_iter().chain(&goal.detail).map(short).collect::<Vec<_>>().join("\n");
    let find = |name| {
        let mut command = Command::new(find_program(name, std::env::var_os("PATH").as_deref())?);
        command.env_clear().envs(env);
        Some(command)
    };
    if cfg!(target_os = "macos") {
        let mut command = find("osascript")?;
        command.args([
            "-e",
            "on run words",
            "-e",
            "display notification (item 2 of words) with title (item 1 of words)",
            "-e",
            "end run",
            &title,
            &body,
        ]);
        return Some(command);
    }
    let mut command = ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"]
        .iter()
        .any(|name| env.contains_key(*name))
        .then(|| find("notify-send"))??;
    // It reads the body as markup, and its backslashes as escapes.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
    command.args(["--app-name=reasonixd", "--", &title, &body]);
    Some(command)
}

/// It runs unconfined, so not in the workspace, whose files the model may have written.
async fn deliver(mut command: Command, env: Environment, input: String) {
    let home = env.get("HOME").map_or("/", String::as_str);
    command.current_dir(home).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let run = async {
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // It need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait().await
    };
    match tokio::time::timeout(PATIENCE, run).await {
        Ok(Ok(status)) if status.success() => {}
        outcome => tracing::warn!(?outcome, "a notification failed"),
    }
}
