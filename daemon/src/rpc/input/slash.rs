//! The slash commands.

use reasonix_base::blocking;
use reasonix_core::{Adjustment, Session, UserCommand, host_text::INIT};
use reasonix_proto::{
    Code, Problem, SessionId, SessionView,
    authority::Mode,
    input::{Choice, Effect, Show, SlashCommand},
    method::{CostGet, GoalAdd, GoalDiff, McpList, MemoryRemove},
    peer::Check,
};

use super::{Typed, custom, report, report::plain, told};
use crate::rpc::{context, goal, mcp, params::wish};

const BUILT_IN: &[(&str, &str, &str)] = &[
    ("goal", "[--worktree] [TEXT]", "Queue work that goes on by itself, or show the goals"),
    ("plan", "[TASK]", "Enter or leave plan mode, which only reads"),
    ("model", "[REF]", "Change the model"),
    ("pro", "TEXT", "Send one turn to the strong model"),
    ("effort", "[LEVEL]", "Change how hard the model thinks"),
    ("permissions", "[MODE]", "Change what runs without asking"),
    ("diff", "", "Show what this session has changed"),
    ("rewind", "", "Take files and conversation back"),
    ("fork", "", "Go on in a copy of this session"),
    ("compact", "[FOCUS]", "Summarise the conversation"),
    ("context", "", "Show what fills the prompt"),
    ("cost", "", "Show tokens and money"),
    ("memory", "[forget NAME]", "Show what is remembered"),
    ("init", "", "Have the model write an AGENTS.md"),
    ("new", "", "Start a new chat"),
    ("resume", "[ID]", "Open an earlier session"),
    ("export", "[FILE]", "Save this session as Markdown"),
    ("mcp", "", "Show the MCP servers"),
    ("skills", "", "Show the skills and subagents"),
    ("detach", "", "Leave; the work goes on"),
    ("help", "", "Show commands and keys"),
];
const MODES: [(Mode, &str); 4] = [
    (Mode::ReadOnly, "Changes nothing"),
    (Mode::Ask, "Asks before each edit and command"),
    (Mode::WorkspaceWrite, "Edits and runs commands in the sandbox"),
    (Mode::DangerFullAccess, "No sandbox, and no questions"),
];
const RARE_EFFORTS: [&str; 4] = ["off", "none", "minimal", "xhigh"];
const EFFORTS: [&str; 5] = ["auto", "low", "medium", "high", "max"];
const MAX_SESSIONS: usize = 100;

fn shown(show: Show) -> Effect {
    Effect { show: Some(show), ..Effect::default() }
}

/// Each option is an argument for `command`, its label, what to say of it, and whether it holds now.
fn choose(command: &str, title: &str, options: impl Iterator<Item = (String, String, bool)>) -> Effect {
    let option = |(label, detail, current)| Choice { input: format!("/{command} {label}"), label, detail, current };
    shown(Show::Choice { title: title.into(), options: options.map(option).collect() })
}

impl Typed {
    async fn expand(&self, name: String, arguments: String) -> Option<Result<String, SlashCommand>> {
        self.on_shelves(move |shelves| custom::expand(&shelves, &name, &arguments)).await
    }

    pub(super) async fn commands(&self) -> Vec<SlashCommand> {
        let built_in = BUILT_IN.iter().map(|(name, arguments, description)| SlashCommand {
            name: name.to_string(),
            arguments: arguments.to_string(),
            description: description.to_string(),
        });
        let own = self.on_shelves(|shelves| custom::all(&shelves)).await.into_values().map(|custom| custom.command);
        let own = own.filter(|command| BUILT_IN.iter().all(|(name, ..)| *name != command.name));
        built_in.chain(own).chain(self.action_commands().await).chain(self.prompt_commands().await).collect()
    }

    fn id(&self) -> Result<SessionId, Problem> {
        self.session
            .as_ref()
            .map(SessionView::id)
            .ok_or_else(|| Problem::new(Code::WrongState, "this chat has not begun", "Write a message first."))
    }

    async fn adjust(&mut self, adjustment: Adjustment) -> Result<Effect, Problem> {
        self.order(UserCommand::Adjust(adjustment)).await.map(|()| Effect::default())
    }

    pub(super) async fn slash(&mut self, name: &str, arguments: &str) -> Result<Effect, Problem> {
        let (host, usual) = (self.host.clone(), Adjustment::default());
        let now = self.session.as_ref().map(|view| view.overview().clone());
        let usage = |form: &str| {
            Problem::new(Code::InvalidParams, format!("/{name} needs more to go on"), format!("Write /{name} {form}."))
        };
        Ok(match (name, arguments) {
            ("goal", "") => shown(Show::Board),
            ("goal", text) if text.trim_start_matches("--worktree").trim_start().starts_with("--") => {
                return Err(Problem::new(
                    Code::InvalidParams,
                    "/goal takes only --worktree",
                    "`rx goal add` has the other flags.",
                ));
            }
            ("goal", text) => self.add_goal(text).await?,
            ("plan", "") => {
                self.adjust(Adjustment { plan: Some(!now.is_some_and(|now| now.authority.plan)), ..usual }).await?
            }
            ("plan", task) => self.say(task.into(), Adjustment { plan: Some(true), ..usual }).await?,
            ("model", "") => self.choose_model().await?,
            ("model", model) => self.switch(model).await?,
            ("pro", "") => return Err(usage("TEXT")),
            ("pro", text) => {
                self.say(text.into(), Adjustment { model: wish(Some("pro".into()), false), ..usual }).await?
            }
            ("effort", "") => {
                let current = now.and_then(|now| now.effort).unwrap_or("auto".into());
                choose(
                    name,
                    "Effort (not every provider has every level)",
                    EFFORTS.iter().map(|level| (level.to_string(), String::new(), *level == current)),
                )
            }
            ("effort", level) if !EFFORTS.iter().chain(&RARE_EFFORTS).any(|known| *known == level) => {
                return Err(Problem::new(
                    Code::InvalidParams,
                    format!("{level:?} is not an effort"),
                    "/effort lists them.",
                ));
            }
            ("effort", level) => self.adjust(Adjustment { effort: Some(level.into()), ..usual }).await?,
            ("permissions", "") => {
                let current = now
                    .map_or(host.config_for(self.workspace.clone()).await?.1.mode, |now| now.authority.permission_mode);
                choose(
                    name,
                    "Permissions",
                    MODES.iter().map(|(mode, detail)| (mode.to_string(), detail.to_string(), *mode == current)),
                )
            }
            ("permissions", mode) => {
                let mode = mode.parse().map_err(|_| {
                    Problem::new(Code::InvalidParams, format!("{mode:?} is not a mode"), "/permissions lists them.")
                })?;
                self.adjust(Adjustment { mode: Some(mode), ..usual }).await?
            }
            ("diff", _) => match goal::diff(host, GoalDiff { id: self.id()?, ..GoalDiff::default() })
                .await?
                .patch
                .filter(|patch| !patch.is_empty())
            {
                Some(patch) => shown(Show::Diff { patch }),
                None => told("This session has changed no file."),
            },
            ("rewind", "") => self.id().map(|_| shown(Show::Rewind))?,
            ("rewind", _) => {
                return Err(Problem::new(
                    Code::InvalidParams,
                    "/rewind takes nothing",
                    "Alone, it shows the points to choose from.",
                ));
            }
            ("fork", _) => {
                self.session = Some(host.fork(self.id()?, None).await?);
                Effect::default()
            }
            ("compact", focus) => {
                self.id()?;
                self.order(UserCommand::Compact(Some(focus.to_owned()).filter(|focus| !focus.is_empty())))
                    .await
                    .map(|()| Effect::default())?
            }
            ("context", _) => {
                let (id, fill) = (self.id()?, now.map(|now| now.context).unwrap_or_default());
                let events = host.events(id).await?;
                told(
                    blocking(move || Session::replay(id, &events).map(|session| report::context(&session, &fill)))
                        .await
                        .unwrap_or_default(),
                )
            }
            ("cost", _) => told(report::cost(&context::cost(host, CostGet { id: Some(self.id()?) }).await?)),
            ("memory", "") => {
                told(context::memory(host, self.workspace.clone(), |memory| Ok(report::memory(&memory.facts()))).await?)
            }
            ("memory", more) => {
                let fact = more
                    .strip_prefix("forget ")
                    .ok_or_else(|| usage("forget NAME, or start a line with # to save a fact"))?
                    .to_owned();
                let fact =
                    context::forget(host, MemoryRemove { workspace: self.workspace.clone(), name: fact }).await?;
                told(format!("Forgot: {}", plain(&fact.body)))
            }
            ("init", _) => self.say(INIT.into(), usual).await?,
            ("new", _) => shown(Show::NewChat),
            ("resume", "") => self.choose_session().await,
            ("resume", id) => {
                self.session = Some(host.view(id.parse()?).await?);
                Effect::default()
            }
            ("export", path) => self
                .id()
                .map(|_| shown(Show::Export { path: Some(path.to_owned()).filter(|path| !path.is_empty()) }))?,
            ("mcp", _) => {
                let all = McpList {
                    workspace: self.workspace.clone(),
                    env: Some(self.env.clone()),
                    check: Check::Doubtful,
                    name: None,
                };
                told(report::servers(&mcp::list(host, all).await?))
            }
            ("skills", _) => {
                let own = self.on_shelves(|shelves| custom::all(&shelves)).await;
                told(report::commands(
                    "Skill",
                    own.values().filter(|custom| custom.kind != custom::Kind::Command).map(|custom| &custom.command),
                ))
            }
            ("detach", _) => shown(Show::Detach),
            ("help", _) => {
                Effect { show: Some(Show::Help), ..told(report::commands("Command", self.commands().await.iter())) }
            }
            _ => match self.expand(name.into(), arguments.into()).await {
                Some(Err(command)) => return Err(usage(&command.arguments)),
                Some(Ok(text)) => self.say(text, usual).await?,
                // What other agents call ours, unless the user has one of that name.
                None if name == "board" => shown(Show::Board),
                None if name == "clear" => shown(Show::NewChat),
                None if matches!(name, "exit" | "quit") => shown(Show::Detach),
                None => self.ask_peers(name, arguments).await?,
            },
        })
    }

    async fn ask_peers(&mut self, name: &str, arguments: &str) -> Result<Effect, Problem> {
        let effect = match self.run_action(name, arguments).await? {
            None => self.run_prompt(name, arguments).await?,
            effect => effect,
        };
        let hint = "/help lists them. To send it as a message, put a space first.";
        effect.ok_or_else(|| Problem::new(Code::NotFound, format!("there is no command /{name}"), hint))
    }

    async fn add_goal(&self, text: &str) -> Result<Effect, Problem> {
        let (in_worktree, now) = (text.strip_prefix("--worktree"), self.session.as_ref().map(SessionView::overview));
        let request = GoalAdd {
            objective: in_worktree.unwrap_or(text).trim().into(),
            workspace: self.workspace.clone(),
            env: Some(self.env.clone()),
            model: now.map(|now| now.model.clone()),
            permission_mode: now.map(|now| now.authority.permission_mode),
            worktree: Some(in_worktree.is_some()),
            ..GoalAdd::default()
        };
        let goal = goal::add(self.host.clone(), request).await?;
        let notes: String =
            goal.detail.iter().chain(&goal.overview.warnings).map(|note| format!("\n\n{}", plain(note))).collect();
        Ok(told(format!(
            "Goal {0} is {1}. `/resume {0}` opens it, and `/goal` shows all.{notes}",
            goal.overview.id, goal.standing
        )))
    }

    /// Before there is a session, it begins with that model, whether or not there is a default one.
    async fn switch(&mut self, model: &str) -> Result<Effect, Problem> {
        if self.session.is_some() {
            return self.adjust(Adjustment { model: wish(Some(model.into()), true), ..Adjustment::default() }).await;
        }
        let draft = crate::scheduler::NewSession {
            folder: self.workspace.clone(),
            env: Some(self.env.clone()),
            model: Some(model.into()),
            ..Default::default()
        };
        self.session = Some(self.host.create(draft).await?);
        Ok(Effect::default())
    }

    async fn choose_model(&self) -> Result<Effect, Problem> {
        let (_, config) = self.host.config_for(self.workspace.clone()).await?;
        let current = self
            .session
            .as_ref()
            .map(|view| view.overview().model.clone())
            .or(config.model(None, &self.env).ok().map(|model| model.reference()));
        let options = config.models(&self.env)?.into_iter().map(|(model, problem)| {
            let price = model
                .price()
                .map(|price| format!("{} in, {} out, {} a million", price.input, price.output, price.currency));
            (
                model.reference(),
                problem.map(|problem| problem.message).or(price).unwrap_or_default(),
                Some(model.reference()) == current,
            )
        });
        Ok(choose("model", "Model", options))
    }

    async fn choose_session(&self) -> Effect {
        let mut sessions = self.host.list(true).await;
        sessions.retain(|view| {
            view.overview().workspace == self.workspace && view.overview().parent.is_none() && view.overview().turns > 0
        });
        sessions.sort_by_key(|view| std::cmp::Reverse(view.overview().updated));
        let option = |view: &SessionView| {
            let kind = view.goal().map(|goal| format!("[goal, {}] ", goal.standing)).unwrap_or_default();
            (
                view.id().to_string(),
                kind + view.title().lines().next().unwrap_or_default(),
                self.id().ok() == Some(view.id()),
            )
        };
        match sessions.is_empty() {
            true => told("There is no earlier session in this workspace."),
            false => choose("resume", "Sessions, latest first", sessions.iter().take(MAX_SESSIONS).map(option)),
        }
    }
}
