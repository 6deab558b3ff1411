//! The slash commands.

use reasonix_core::{Adjustment, UserCommand, host_text};
use reasonix_proto::{
    Code, Problem, SessionId, SessionView,
    authority::Mode,
    input::{Choice, Effect, Show, SlashCommand},
    method::{CostGet, GoalAdd, GoalDiff, McpList, MemoryList, MemoryRemove},
    model::Switch,
    peer::Check,
    session::Overview,
};

use super::{
    context::{InputContext, text_effect},
    custom::{self, CustomCommandKind},
    markdown::{self, escape},
};
use crate::rpc::{memory, params::model_change};

/// Each command's name, its arguments and what it does.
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
/// These are taken, and not offered.
const RARE_EFFORTS: [&str; 4] = ["off", "none", "minimal", "xhigh"];
const EFFORTS: [&str; 5] = ["auto", "low", "medium", "high", "max"];
const MAX_OFFERED_SESSIONS: usize = 100;

fn show(show: Show) -> Effect {
    Effect { show: Some(show), ..Effect::default() }
}

fn offer(title: &str, options: impl IntoIterator<Item = Choice>) -> Effect {
    show(Show::Choice { title: title.into(), options: options.into_iter().collect() })
}

/// The option of giving `command` this argument.
fn option(command: &str, argument: impl ToString, detail: impl Into<String>, current: bool) -> Choice {
    let label = argument.to_string();
    Choice { input: format!("/{command} {label}"), label, detail: detail.into(), current }
}

fn misuse(message: impl Into<String>, hint: &str) -> Problem {
    Problem::new(Code::InvalidParams, message, hint)
}

pub(super) fn lacks_arguments(name: &str, usage: &str) -> Problem {
    misuse(format!("/{name} needs more to go on"), &format!("Write /{name} {usage}."))
}

fn unless_empty(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.into())
}

impl InputContext {
    /// Every command that can be typed here: the built-in ones, the user's own, and those of peers.
    pub async fn slash_commands(&self) -> Vec<SlashCommand> {
        let built_in = BUILT_IN.iter().map(|(name, arguments, description)| SlashCommand {
            name: name.to_string(),
            arguments: arguments.to_string(),
            description: description.to_string(),
        });
        let of_user = self
            .read_resources(|dirs, may_read| custom::all(&dirs, may_read))
            .await
            .into_values()
            .map(|custom| custom.command);
        let of_user = of_user.filter(|command| BUILT_IN.iter().all(|(name, ..)| *name != command.name));
        built_in.chain(of_user).chain(self.action_commands().await).chain(self.prompt_commands().await).collect()
    }

    pub async fn run_slash_command(&mut self, name: &str, arguments: &str) -> Result<Effect, Problem> {
        let methods = self.methods.clone();
        let unchanged = Adjustment::default();
        match (name, arguments) {
            ("goal", "") => Ok(show(Show::Board)),
            ("goal", text) => self.add_goal(text).await,
            ("plan", "") => {
                let is_planning = self.overview().is_some_and(|overview| overview.authority.plan);
                self.command(UserCommand::Adjust(Adjustment { plan: Some(!is_planning), ..unchanged })).await
            }
            ("plan", task) => self.say(task.into(), Adjustment { plan: Some(true), ..unchanged }).await,
            ("model", "") => self.offer_models().await,
            ("model", model) => self.switch_model(model).await,
            ("pro", "") => Err(lacks_arguments(name, "TEXT")),
            ("pro", text) => {
                self.say(text.into(), Adjustment { model: model_change(Some("pro".into()), Switch::Turn), ..unchanged })
                    .await
            }
            ("effort", level) => self.set_or_offer_effort(level).await,
            ("permissions", mode) => self.set_or_offer_mode(mode).await,
            ("diff", _) => {
                let diff = methods.goals.diff(GoalDiff { id: self.session_id()?, ..GoalDiff::default() }).await?;
                let patch = diff.patch.filter(|patch| !patch.is_empty());
                Ok(patch.map_or_else(
                    || text_effect("This session has changed no file."),
                    |patch| show(Show::Diff { patch }),
                ))
            }
            ("rewind", "") => self.session_id().map(|_| show(Show::Rewind)),
            ("rewind", _) => Err(misuse("/rewind takes nothing", "Alone, it shows the points to choose from.")),
            ("fork", _) => Ok(self.move_to(methods.sessions.factory.fork(self.session_id()?, None).await?)),
            ("compact", focus) => {
                self.session_id()?;
                self.command(UserCommand::Compact(unless_empty(focus))).await
            }
            ("context", _) => {
                let session = methods.sessions.directory.replay(self.session_id()?).await?;
                Ok(text_effect(markdown::context(&session, &session.view().overview().context)))
            }
            ("cost", _) => Ok(text_effect(markdown::cost(
                &methods.history.cost(CostGet { days: None, id: Some(self.session_id()?) }).await?,
            ))),
            ("memory", arguments) => self.show_or_forget_facts(arguments).await,
            ("init", _) => self.say(host_text::INIT.into(), unchanged).await,
            ("new", _) => Ok(show(Show::NewChat)),
            ("resume", "") => Ok(self.offer_sessions().await),
            ("resume", id) => Ok(self.move_to(methods.sessions.directory.view(id.parse()?).await?)),
            ("export", path) => self.session_id().map(|_| show(Show::Export { path: unless_empty(path) })),
            ("mcp", _) => {
                let all = McpList {
                    workspace: self.workspace.clone(),
                    env: Some(self.env.clone()),
                    check: Check::Doubtful,
                    name: None,
                };
                Ok(text_effect(markdown::servers(&methods.mcp.list(all).await?)))
            }
            ("skills", _) => {
                let of_user = self.read_resources(|dirs, may_read| custom::all(&dirs, may_read)).await;
                let skills = of_user.values().filter(|custom| custom.kind != CustomCommandKind::Command);
                Ok(text_effect(markdown::commands("Skill", skills.map(|custom| &custom.command))))
            }
            ("detach", _) => Ok(show(Show::Detach)),
            ("help", _) => Ok(Effect {
                show: Some(Show::Help),
                ..text_effect(markdown::commands("Command", self.slash_commands().await.iter()))
            }),
            _ => self.run_added_command(name, arguments).await,
        }
    }

    /// A command that is not built in is the user's own, another agent's name for one of ours, or a peer's.
    async fn run_added_command(&mut self, name: &str, arguments: &str) -> Result<Effect, Problem> {
        let (wanted, given) = (name.to_owned(), arguments.to_owned());
        match (self.read_resources(move |dirs, may_read| custom::expand(&dirs, &wanted, &given, may_read)).await, name)
        {
            (Some(Ok(text)), _) => return self.say(text, Adjustment::default()).await,
            (Some(Err(command)), _) => return Err(lacks_arguments(name, &command.arguments)),
            (None, "board") => return Ok(show(Show::Board)),
            (None, "clear") => return Ok(show(Show::NewChat)),
            (None, "exit" | "quit") => return Ok(show(Show::Detach)),
            (None, _) => {}
        }
        if let Some(effect) = self.run_action(name, arguments).await? {
            return Ok(effect);
        }
        let hint = "/help lists them. To send it as a message, put a space first.";
        self.run_prompt(name, arguments)
            .await?
            .ok_or_else(|| Problem::new(Code::NotFound, format!("there is no command /{name}"), hint))
    }

    fn overview(&self) -> Option<&Overview> {
        self.session.as_ref().map(SessionView::overview)
    }

    /// For the commands that make no sense before there is a session.
    fn session_id(&self) -> Result<SessionId, Problem> {
        self.overview()
            .map(|overview| overview.id)
            .ok_or_else(|| Problem::new(Code::WrongState, "this chat has not begun", "Write a message first."))
    }

    fn move_to(&mut self, session: SessionView) -> Effect {
        self.session = Some(session);
        Effect::default()
    }

    /// The goal gets the model and the mode of the chat that it is typed in.
    async fn add_goal(&self, text: &str) -> Result<Effect, Problem> {
        let after_flag = text.strip_prefix("--worktree");
        let objective = after_flag.unwrap_or(text).trim();
        if objective.starts_with("--") {
            return Err(misuse("/goal takes only --worktree", "`rx goal add` has the other flags."));
        }
        let request = GoalAdd {
            objective: objective.into(),
            workspace: self.workspace.clone(),
            env: Some(self.env.clone()),
            model: self.overview().map(|chat| chat.model.clone()),
            permission_mode: self.overview().map(|chat| chat.authority.permission_mode),
            add_dirs: self.add_dirs.clone(),
            worktree: Some(after_flag.is_some()),
            ..GoalAdd::default()
        };
        let goal = Box::pin(self.methods.goals.add_with_images(request, self.images.clone())).await?;
        let (id, standing) = (goal.overview.id, goal.standing);
        let notes: String =
            goal.detail.iter().chain(&goal.overview.warnings).map(|note| format!("\n\n{}", escape(note))).collect();
        let text = format!("Goal {id} is {standing}. `/resume {id}` opens it, and `/goal` shows all.{notes}");
        Ok(Effect { took_images: true, ..text_effect(text) })
    }

    /// A chat that has not begun begins with that model, whether or not there is a default one.
    async fn switch_model(&mut self, model: &str) -> Result<Effect, Problem> {
        if self.session.is_none() {
            return self.ensure_session(Some(model.into())).await.map(|_| Effect::default());
        }
        self.command(UserCommand::Adjust(Adjustment {
            model: model_change(Some(model.into()), Switch::Session),
            ..Adjustment::default()
        }))
        .await
    }

    async fn offer_models(&self) -> Result<Effect, Problem> {
        let config = self.config().await?;
        let default = || config.model(None, &self.env).ok().map(|model| model.reference());
        let current = self.overview().map(|overview| overview.model.clone()).or_else(default);
        let options = config.models(&self.env)?.into_iter().map(|(model, problem)| {
            let price = model
                .price()
                .map(|price| format!("{} in, {} out, {} a million", price.input, price.output, price.currency));
            let detail = problem.map(|problem| problem.message).or(price).unwrap_or_default();
            option("model", model.reference(), detail, Some(model.reference()) == current)
        });
        Ok(offer("Model", options))
    }

    async fn set_or_offer_effort(&mut self, level: &str) -> Result<Effect, Problem> {
        if level.is_empty() {
            let current = self.overview().and_then(|overview| overview.effort.as_deref()).unwrap_or("auto");
            return Ok(offer(
                "Effort (not every provider has every level)",
                EFFORTS.map(|level| option("effort", level, "", level == current)),
            ));
        } else if !EFFORTS.contains(&level) && !RARE_EFFORTS.contains(&level) {
            return Err(misuse(format!("{level:?} is not an effort"), "/effort lists them."));
        }
        self.command(UserCommand::Adjust(Adjustment { effort: Some(level.into()), ..Adjustment::default() })).await
    }

    async fn set_or_offer_mode(&mut self, mode: &str) -> Result<Effect, Problem> {
        if mode.is_empty() {
            let current = match self.overview() {
                Some(overview) => overview.authority.permission_mode,
                None => self.config().await?.mode,
            };
            return Ok(offer(
                "Permissions",
                MODES.map(|(mode, detail)| option("permissions", mode, detail, mode == current)),
            ));
        }
        let mode = mode.parse().map_err(|_| misuse(format!("{mode:?} is not a mode"), "/permissions lists them."))?;
        self.command(UserCommand::Adjust(Adjustment { mode: Some(mode), ..Adjustment::default() })).await
    }

    async fn show_or_forget_facts(&self, arguments: &str) -> Result<Effect, Problem> {
        let (places, workspace) = (self.methods.configs.places().clone(), self.workspace.clone());
        if arguments.is_empty() {
            return Ok(text_effect(markdown::memory(&memory::list(places, MemoryList { workspace }).await?)));
        }
        let usage = "forget NAME, or start a line with # to save a fact";
        let name = arguments.strip_prefix("forget ").ok_or_else(|| lacks_arguments("memory", usage))?.into();
        let fact = memory::remove(places, MemoryRemove { workspace, name }).await?;
        Ok(text_effect(format!("Forgot: {}", escape(&fact.body))))
    }

    async fn offer_sessions(&self) -> Effect {
        let mut sessions = self.methods.sessions.directory.all_sessions().await;
        sessions.retain(|view| {
            let overview = view.overview();
            overview.workspace == self.workspace && overview.parent.is_none() && overview.turns > 0
        });
        if sessions.is_empty() {
            return text_effect("There is no earlier session in this workspace.");
        }
        sessions.sort_by_key(|view| std::cmp::Reverse(view.overview().updated));
        let option_for = |view: &SessionView| {
            let kind = view.goal().map(|goal| format!("[goal, {}] ", goal.standing)).unwrap_or_default();
            let detail = kind + view.title().lines().next().unwrap_or_default();
            option("resume", view.id(), detail, self.session_id().ok() == Some(view.id()))
        };
        offer("Sessions, latest first", sessions.iter().take(MAX_OFFERED_SESSIONS).map(option_for))
    }
}
