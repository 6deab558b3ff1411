//! Tells a goal's owner when it waits or ends: on their desktop, and through `notify_command`.

use std::{fs, path::PathBuf, process::Stdio, time::Duration};

use reasonix_base::programs::find_program;
use reasonix_proto::{Environment, Goal, SessionView, Standing, WaitReason};
use reasonix_sandbox::script;
use serde_json::json;
use tokio::{io::AsyncWriteExt, process::Command};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::loaded::LoadedSession;

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Sends one notification for each time that a goal stops.
pub struct OwnerNotifier {
    tasks: TaskTracker,
    /// A file that exists from the goal's work until its owner has been told, so that a crash loses no notification.
    /// A chat has none.
    mark: Option<PathBuf>,
    last_stop: Option<GoalStop>,
    /// Whether the goal has done work of its own since its owner was last told. A rewind changes the counts of a goal
    /// that has not, and that is no news.
    has_worked: bool,
}

/// Tells one stop of a goal from another. An outage that the goal keeps waking into is a single stop.
#[derive(PartialEq)]
struct GoalStop {
    standing: Standing,
    turns: u32,
    steps: u32,
    request_number: Option<u32>,
}

impl GoalStop {
    fn of(goal: &Goal) -> Option<Self> {
        let overview = &goal.overview;
        let request_number = overview.request.as_ref().map(|request| request.id.number);
        goal.standing.is_settled().then_some(Self {
            standing: goal.standing,
            turns: overview.turns,
            steps: overview.steps,
            request_number,
        })
    }
}

impl OwnerNotifier {
    /// The owner is taken to know of `view` already, unless the goal has a mark in `marks_folder`.
    pub fn new(view: &SessionView, tasks: TaskTracker, marks_folder: PathBuf) -> Self {
        let mark = view.goal().map(|_| marks_folder.join(view.id().to_string()));
        let has_worked = mark.as_ref().is_some_and(|mark| mark.exists());
        Self { tasks, mark, last_stop: view.goal().and_then(GoalStop::of).filter(|_| !has_worked), has_worked }
    }

    pub fn note_work(&mut self) {
        if !std::mem::replace(&mut self.has_worked, true)
            && let Some(mark) = &self.mark
        {
            let _ = reasonix_base::files::write_unsynced(mark, b"");
        }
    }

    /// Tells the owner, if `view` is of a goal that has stopped since they were last told.
    pub(super) fn notify(&mut self, session: &LoadedSession, view: &SessionView) {
        let Some(goal) = view.goal() else { return };
        let stop = GoalStop::of(goal);
        if stop.is_some()
            && stop == self.last_stop
            && self.has_worked
            && let Some(mark) = &self.mark
        {
            // The goal has woken into the same outage, of which its owner knows.
            self.has_worked = false;
            let _ = fs::remove_file(mark);
        }
        if stop.is_none() || stop == self.last_stop {
            return;
        }
        self.last_stop = stop;
        if !std::mem::take(&mut self.has_worked) {
            return;
        }
        let (config, env) = (session.config(), session.env.for_commands());
        let mut deliveries = Vec::new();
        if let Some(line) = &config.notify_command {
            let whole = json!(goal);
            let keys = ["id", "objective", "state", "reason", "detail"];
            let news = serde_json::Map::from_iter(keys.map(|key| (key.to_owned(), whole[key].clone())));
            deliveries.push(
                self.tasks
                    .spawn(deliver(script(line, &env), env.clone(), format!("{}\n", json!(news))).in_current_span()),
            );
        }
        let was_stopped_by_person = goal.standing == Standing::Waiting(WaitReason::Paused)
            || session.state().goal.as_ref().is_some_and(|goal| goal.cancelled);
        if config.desktop_notifications
            && !was_stopped_by_person
            && let Some(command) = desktop_command(goal, &env)
        {
            deliveries.push(self.tasks.spawn(deliver(command, env, String::new()).in_current_span()));
        }
        let Some(mark) = self.mark.clone() else { return };
        let stamp = reasonix_base::paths::stamp_at(&mark);
        if deliveries.is_empty() {
            return drop(fs::remove_file(mark));
        }
        self.tasks.spawn(async move {
            for delivery in deliveries {
                let _ = delivery.await;
            }
            // The goal may be at work again by now, with a new mark.
            if reasonix_base::paths::stamp_at(&mark) == stamp {
                let _ = fs::remove_file(mark);
            }
        });
    }
}

/// The command that shows a notification on this desktop. The words go in as arguments, never as part of a script.
fn desktop_command(goal: &Goal, env: &Environment) -> Option<Command> {
    let title = format!("Goal {} is {}", goal.overview.id, goal.standing);
    let one_line =
        |text: &String| text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect::<String>();
    let body = [&goal.objective].into_iter().chain(&goal.detail).map(one_line).collect::<Vec<_>>().join("\n");
    let command_for = |name| {
        let mut command = Command::new(find_program(name, std::env::var_os("PATH").as_deref())?);
        command.env_clear().envs(env);
        Some(command)
    };
    if cfg!(target_os = "macos") {
        let mut command = command_for("osascript")?;
        let show = "display notification (item 2 of words) with title (item 1 of words)";
        command.args(["-e", "on run words", "-e", show, "-e", "end run", &title, &body]);
        return Some(command);
    }
    if !["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env.contains_key(*name)) {
        return None;
    }
    let mut command = command_for("notify-send")?;
    // notify-send reads the body as markup, and its backslashes as escapes.
    let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
    command.args(["--app-name=reasonixd", "--", &title, &body]);
    Some(command)
}

/// The command runs outside the sandbox, so it does not run in the workspace, whose files the model may have written.
async fn deliver(mut command: Command, env: Environment, input: String) {
    let home = env.get("HOME").map_or("/", String::as_str);
    command.current_dir(home).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).kill_on_drop(true);
    let run = async {
        let mut child = command.spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // The command need not read its input.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
        child.wait().await
    };
    match tokio::time::timeout(DELIVERY_TIMEOUT, run).await {
        Ok(Ok(status)) if status.success() => {}
        outcome => tracing::warn!(?outcome, "a notification failed"),
    }
}
