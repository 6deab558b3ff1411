//! The methods behind `rx doctor` and `rx config`.

use std::{io, sync::Arc};

use reasonix_base::blocking;
use reasonix_peers::PeerContext;
use reasonix_proto::{
    Environment, Problem,
    authority::{Confinement, Mode},
    health::{Finding, Setting},
    method::{ConfigGet, McpList, WorkspaceCheck},
    peer::{Check, McpServer, ServerState},
};
use reasonix_sandbox::{CommandExit, LaunchRequest, Program, SandboxInputs, SessionSandbox};
use reasonix_session::ConfigLoader;
use reasonix_store::{LogFault, Store};
use reasonix_workspace::git;

use super::{mcp::McpMethods, model::ModelMethods};
use crate::platform::remedy_for_logout;

const MAX_REPORTED_LOGS: usize = 10;

#[derive(Clone)]
pub struct HealthMethods {
    pub configs: ConfigLoader,
    pub store: Arc<Store>,
    pub models: ModelMethods,
    pub mcp: McpMethods,
}

/// Why a trial command did not run in the sandbox.
#[derive(Debug, thiserror::Error)]
enum SandboxTrialError {
    #[error(transparent)]
    NotStarted(#[from] io::Error),
    #[error("{0:?}")]
    Failed(Option<CommandExit>),
}

impl HealthMethods {
    pub async fn settings(self, ConfigGet { workspace, env }: ConfigGet) -> Result<Vec<Setting>, Problem> {
        let client = self.configs.client_context(workspace, env).await?;
        blocking(move || {
            reasonix_config::settings(self.configs.places(), &client.workspace, &client.config, &client.env)
        })
        .await
    }

    pub async fn check(
        self,
        WorkspaceCheck { workspace, env, offline, sandbox_only }: WorkspaceCheck,
    ) -> Result<Vec<Finding>, Problem> {
        let client = self.configs.client_context(workspace, env).await;
        if sandbox_only {
            return Ok(vec![self.check_sandbox(&*client?).await]);
        }
        let mut findings = match client {
            Ok(client) => {
                let (model, sandbox, servers) = tokio::join!(
                    self.check_model(&client, offline),
                    self.check_sandbox(&client),
                    self.check_servers(&client, offline)
                );
                [self.check_config(&client), model, vec![sandbox], servers].concat()
            }
            Err(problem) => vec![Finding::of("config", Err(problem))],
        };
        findings.extend(blocking(move || [vec![check_git()], self.check_store()].concat()).await);
        findings.extend(
            remedy_for_logout()
                .map(|remedy| Finding::warning("log-out", "logging out stops the daemon", format!("{remedy}."))),
        );
        Ok(findings)
    }

    fn check_config(&self, client: &PeerContext) -> Vec<Finding> {
        let places = self.configs.places();
        let read = Finding::ok("config", format!("read from {}", places.config.display()));
        let warnings = client
            .config
            .warnings()
            .chain(client.config.unset_server_variables(&client.env))
            .map(|warning| Finding::warning("config", warning, "`rx config` shows what is in force."));
        [read].into_iter().chain(warnings).chain(reasonix_config::unknown_keys(places, &client.workspace)).collect()
    }

    async fn check_model(&self, client: &Arc<PeerContext>, offline: bool) -> Vec<Finding> {
        let PeerContext { config, env, .. } = &**client;
        let model = match config.model(None, env) {
            Ok(model) => model,
            Err(problem) => {
                // A model that is listed with this very problem is configured well, and lacks only its key.
                let lacks_key =
                    config.models(env).is_ok_and(|all| all.iter().any(|(_, lack)| lack.as_ref() == Some(&problem)));
                return vec![Finding::of(if lacks_key { "key" } else { "provider" }, Err(problem))];
            }
        };
        let key = match (&model.key, config.key_warning(&model)) {
            (Some((_, source)), Some(_)) => {
                Finding::warning("key", format!("{source}, and not saved"), "`rx setup` saves it, for after a restart.")
            }
            (Some((_, source)), None) => Finding::ok("key", source.to_string()),
            (None, _) => Finding::ok("key", "none is needed"),
        };
        let answer = if offline {
            Ok(format!("{} was not asked", model.reference()))
        } else {
            self.models.prove(Some(client), &model).await.map(|()| format!("{} answered", model.reference()))
        };
        vec![key, Finding::of("provider", answer)]
    }

    async fn check_sandbox(&self, client: &PeerContext) -> Finding {
        let confinement = reasonix_sandbox::available();
        if !client.config.sandbox.is_enabled {
            return Finding::warning("sandbox", "it is turned off", "Remove `bash = \"off\"` under [sandbox].");
        } else if confinement == Confinement::None {
            return weaker_sandbox(
                "there is none here, so each command asks first",
                "Use WSL for work that you leave alone.",
            );
        }
        match (self.run_trial_command(client).await, confinement) {
            (Err(error), _) => Finding::failed(
                "sandbox",
                format!("a command did not run in it: {error}"),
                "Check the paths under [sandbox] in the config, and run `rx daemon restart`.",
            ),
            (Ok(()), Confinement::Landlock) => weaker_sandbox(
                "Landlock, which hides less than bubblewrap",
                "Unset REASONIX_SANDBOX, and run `rx daemon restart`.",
            ),
            (Ok(()), name) => Finding::ok("sandbox", format!("{name:?} ran a command")),
        }
    }

    async fn run_trial_command(
        &self,
        PeerContext { config, env, workspace, .. }: &PeerContext,
    ) -> Result<(), SandboxTrialError> {
        let places = self.configs.places();
        let temp = places.data.join("tmp/check");
        let inputs = SandboxInputs {
            places,
            settings: &config.sandbox,
            env,
            workspace,
            mode: Mode::ReadOnly,
            temp,
            home: None,
            added_folders: &[],
            protected: &[],
            irreplaceable: &[],
            worktree: None,
        };
        let launch = LaunchRequest {
            program: Program::Shell("exit 0".into()),
            folder: workspace.clone(),
            env: Environment::new(),
        };
        let mut command = SessionSandbox::default().start(&launch, Some(&inputs.into_policy())).await?;
        match command.supervisor.report().await {
            Some(CommandExit::Code(0)) => Ok(()),
            exit => Err(SandboxTrialError::Failed(exit)),
        }
    }

    async fn check_servers(&self, client: &PeerContext, offline: bool) -> Vec<Finding> {
        let check = if offline { Check::None } else { Check::All };
        let all = McpList { workspace: client.workspace.clone(), env: Some(client.env.clone()), check, name: None };
        let finding_of = |McpServer { name, state, detail, tools, .. }| match (state, detail) {
            (ServerState::Unavailable | ServerState::NeedsLogin, why) => Finding::failed(
                "mcp",
                format!("{name}: {}", why.unwrap_or_default()),
                "Mend it, or take it out with `rx mcp remove`.",
            ),
            (_, Some(why)) => Finding::warning("mcp", format!("{name}: {why}"), "See `rx mcp list`."),
            (_, None) => Finding::ok("mcp", format!("{name} has {} tools", tools.len())),
        };
        match self.mcp.clone().list(all).await {
            Ok(servers) if servers.is_empty() => vec![Finding::ok("mcp", "no server is configured")],
            Ok(servers) => servers.into_iter().map(finding_of).collect(),
            Err(problem) => vec![Finding::of("mcp", Err(problem))],
        }
    }

    fn check_store(&self) -> Vec<Finding> {
        let folder = self.configs.places().data.display();
        let room = if self.store.reserve.is_disk_nearly_full() {
            Finding::failed("store", format!("the disk of {folder} is full"), "Free some space there, as with `rx gc`.")
        } else {
            Finding::ok("store", format!("{folder}; sessions: {}", self.store.sessions().len()))
        };
        let finding_of = |fault| match fault {
            LogFault::Damaged(detail) => {
                let remedy =
                    "The other records are read as usual. `rx doctor --rebuild` makes the catalogue anew from them.";
                Finding::warning("store", detail, remedy)
            }
            LogFault::Newer(detail) => {
                Finding::warning("store", detail, "Upgrade rx. Until then, that session is left as it is.")
            }
        };
        [room].into_iter().chain(self.store.faults().into_iter().take(MAX_REPORTED_LOGS).map(finding_of)).collect()
    }
}

/// Warns that the sandbox is not the best one. `remedy` serves if nothing is wrong with bubblewrap itself.
fn weaker_sandbox(detail: &str, remedy: &str) -> Finding {
    match reasonix_sandbox::bubblewrap_obstacle() {
        Some(obstacle) => Finding::warning("sandbox", format!("{detail}; {obstacle}"), obstacle.remedy()),
        None => Finding::warning("sandbox", detail, remedy),
    }
}

fn check_git() -> Finding {
    match git::checked_version() {
        Ok(version) => Finding::ok("git", version),
        Err(error) => Finding::failed(
            "git",
            error.to_string(),
            "Install a recent git, and run `rx daemon restart`. Worktrees need it.",
        ),
    }
}
