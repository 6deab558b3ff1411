//! Tells a goal's owner when it waits or ends: on their desktop, and through `notify_command`.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use futures_util::future::join_all;
use reasonix_base::programs::find_program;
use reasonix_core::report::report_on;
use reasonix_proto::{Environment, Goal, SessionId, SessionView, Standing, WaitReason};
use reasonix_sandbox::script;
use serde_json::{Value, json};
use tokio::{io::AsyncWriteExt, process::Command};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use crate::{
    loaded::LoadedSession,
    shared::{SessionDirectory, SessionIndex, SessionServices},
};

const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);

/// Sends one notification for each time that a goal stops, or for a goal of a group, that the whole group has.
pub struct OwnerNotifier {
    tasks: TaskTracker,
    index: Arc<SessionIndex>,
    directory: Arc<SessionDirectory>,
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
    /// The owner is taken to know of `view` already, unless the goal has a mark.
    pub fn new(view: &SessionView, services: &SessionServices) -> Self {
        let (tasks, index, directory) = (services.tasks.clone(), services.index.clone(), services.directory.clone());
        let mark = view.goal().map(|_| services.store.owed_notifications().join(view.id().to_string()));
        let has_worked = mark.as_ref().is_some_and(|mark| mark.exists());
        Self {
            tasks,
            index,
            directory,
            mark,
            last_stop: view.goal().and_then(GoalStop::of).filter(|_| !has_worked),
            has_worked,
        }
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
        if let Some(group) = &goal.terms.group {
            return self.notify_of_group(session, goal, group);
        }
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
        self.tell(session, goal, std::future::ready(News::of_goal(goal)));
    }

    /// The goal that is the last of its group to stop tells of them all.
    fn notify_of_group(&mut self, session: &LoadedSession, goal: &Goal, group: &str) {
        if goal.standing == Standing::Active || goal.until.is_some() || goal.is_in_landing_queue() {
            return;
        }
        let has_worked = goal.standing.is_settled() && std::mem::take(&mut self.has_worked);
        if self.index.take_news_of_group(group, has_worked) {
            let (directory, group, last) = (self.directory.clone(), group.to_owned(), goal.overview.id);
            self.tell(session, goal, async move {
                News::of_group(&group, last, &directory.goals_of_group(&group).await.unwrap_or_default())
            });
        } else if has_worked {
            self.mark.iter().for_each(|mark| drop(fs::remove_file(mark)));
        }
    }

    fn tell(&self, session: &LoadedSession, goal: &Goal, news: impl Future<Output = News> + Send + 'static) {
        let (config, env) = (session.config(), session.env.for_commands());
        let was_stopped_by_person = goal.standing == Standing::Waiting(WaitReason::Paused) || goal.was_cancelled;
        let desktop_program =
            if config.desktop_notifications && !was_stopped_by_person { desktop_program(&env) } else { None };
        let own_command = config.notify_command.as_ref().map(|line| script(line, &env));
        let Some(mark) = self.mark.clone() else { return };
        let stamp = reasonix_base::paths::stamp_at(&mark);
        if desktop_program.is_none() && own_command.is_none() {
            return drop(fs::remove_file(mark));
        }
        let deliver_all = async move {
            let news = news.await;
            let on_desktop = desktop_program
                .map(|program| deliver(desktop_command(&program, &news, &env), env.clone(), String::new()));
            let to_command = own_command.map(|command| deliver(command, env.clone(), format!("{}\n", news.json)));
            join_all(on_desktop.into_iter().chain(to_command)).await;
            // The goal may be at work again by now, with a new mark.
            if reasonix_base::paths::stamp_at(&mark) == stamp {
                let _ = fs::remove_file(mark);
            }
        };
        self.tasks.spawn(deliver_all.in_current_span());
    }
}

/// What one notification says.
struct News {
    title: String,
    lines: Vec<String>,
    /// What `notify_command` reads.
    json: Value,
}

impl News {
    fn of_goal(goal: &Goal) -> Self {
        let whole = json!(goal);
        let keys = ["id", "objective", "state", "reason", "detail"];
        Self {
            title: format!("Goal {} is {}", goal.overview.id, goal.standing),
            lines: [&goal.objective].into_iter().chain(&goal.detail).cloned().collect(),
            json: Value::Object(keys.into_iter().map(|key| (key.to_owned(), whole[key].clone())).collect()),
        }
    }

    /// It has a goal's keys too, so that one command can take both.
    fn of_group(name: &str, last_goal: SessionId, goals: &[Goal]) -> Self {
        let counts = report_on(goals, Some(name)).counts_in_words();
        let state = if goals.iter().all(|goal| goal.standing.has_ended()) { "completed" } else { "waiting" };
        let objective = format!("the group {name}");
        Self {
            title: "A group of goals is done".into(),
            json: json!({"id": last_goal, "objective": objective, "state": state, "reason": null, "detail": counts, "group": name}),
            lines: vec![name.into(), counts],
        }
    }
}

/// The program that shows a notification on this desktop, if there is one.
fn desktop_program(env: &Environment) -> Option<PathBuf> {
    let has_desktop =
        ["DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| env.contains_key(*name));
    let name = if cfg!(target_os = "macos") { "osascript" } else { has_desktop.then_some("notify-send")? };
    find_program(name, std::env::var_os("PATH").as_deref())
}

/// The words go in as arguments, never as part of a script.
fn desktop_command(program: &Path, news: &News, env: &Environment) -> Command {
    let one_line =
        |text: &String| text.chars().map(|c| if c.is_control() { ' ' } else { c }).take(200).collect::<String>();
    let body = news.lines.iter().map(one_line).collect::<Vec<_>>().join("\n");
    let mut command = Command::new(program);
    command.env_clear().envs(env);
    if cfg!(target_os = "macos") {
        let show = "display notification (item 2 of words) with title (item 1 of words)";
        command.args(["-e", "on run words", "-e", show, "-e", "end run", &news.title, &body]);
    } else {
        // notify-send reads the body as markup, and its backslashes as escapes.
        let body = body.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\\', "\\\\");
        command.args(["--app-name=reasonixd", "--", &news.title, &body]);
    }
    command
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
