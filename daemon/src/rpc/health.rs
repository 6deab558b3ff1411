//! `workspace.check` and `config.get`.

use std::sync::Arc;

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
use reasonix_workspace::git;

use crate::{
    process::ends_at_logout,
    rpc::{Host, mcp},
};

const MAX_DAMAGED: usize = 10;

pub async fn settings(host: Host, ConfigGet { workspace, env }: ConfigGet) -> Result<Vec<Setting>, Problem> {
    let caller = host.caller(workspace, env).await?;
    blocking(move || reasonix_config::settings(&host.places, &caller.workspace, &caller.config, &caller.env)).await
}

pub async fn check(
    host: Host,
    WorkspaceCheck { workspace, env, offline }: WorkspaceCheck,
) -> Result<Vec<Finding>, Problem> {
    let mut findings = match host.caller(workspace, env).await {
        Ok(caller) => {
            let (model, sandbox, servers) =
                tokio::join!(model(&host, &caller, offline), sandbox(&host, &caller), servers(&host, &caller, offline));
            [files(&host, &caller), model, vec![sandbox], servers].concat()
        }
        Err(problem) => vec![Finding::of("config", Err(problem))],
    };
    findings.extend(blocking(move || [vec![git()], store(&host)].concat()).await);
    let logout = |remedy| Finding::warning("log-out", "logging out stops the daemon", format!("{remedy}."));
    Ok(findings.into_iter().chain(ends_at_logout().map(logout)).collect())
}

fn files(host: &Host, caller: &PeerContext) -> Vec<Finding> {
    let read = Finding::ok("config", format!("read from {}", host.places.config.display()));
    let warnings = caller
        .config
        .warnings()
        .map(|warning| Finding::warning("config", warning, "`rx config` shows what is in force."));
    [read].into_iter().chain(warnings).chain(reasonix_config::unknown_keys(&host.places, &caller.workspace)).collect()
}

async fn model(host: &Host, caller: &Arc<PeerContext>, offline: bool) -> Vec<Finding> {
    let model = match caller.config.model(None, &caller.env) {
        Ok(model) => model,
        Err(problem) => {
            let lacks_key = caller
                .config
                .models(&caller.env)
                .is_ok_and(|all| all.iter().any(|(_, lack)| lack.as_ref() == Some(&problem)));
            return vec![Finding::of(if lacks_key { "key" } else { "provider" }, Err(problem))];
        }
    };
    let key = match (&model.key, caller.config.key_warning(&model)) {
        (Some((_, source)), Some(_)) => {
            Finding::warning("key", format!("{source}, and not saved"), "`rx setup` saves it, for after a restart.")
        }
        (Some((_, source)), None) => Finding::ok("key", source.to_string()),
        (None, _) => Finding::ok("key", "none is needed"),
    };
    let answer = match offline {
        true => Ok(format!("{} was not asked", model.reference())),
        false => {
            let extension = host.peers.serving(&model, || caller.clone());
            host.providers
                .prove((&model, extension), &host.store.blobs)
                .await
                .map(|()| format!("{} answered", model.reference()))
        }
    };
    vec![key, Finding::of("provider", answer)]
}

async fn sandbox(host: &Host, caller: &PeerContext) -> Finding {
    let install = "Install bubblewrap, allow user namespaces, and run `rx daemon restart`.";
    let name = match reasonix_sandbox::available() {
        _ if !caller.config.sandbox.is_enabled => {
            return Finding::warning("sandbox", "it is turned off", "Remove `bash = \"off\"` under [sandbox].");
        }
        Confinement::None => {
            let remedy = if cfg!(windows) { "Use WSL for work that you leave alone." } else { install };
            return Finding::warning("sandbox", "there is none here, so each command asks first", remedy);
        }
        name => name,
    };
    match (run_confined(host, caller).await, name) {
        (Err(why), _) => Finding::failed("sandbox", format!("a command did not run in it: {why}"), install),
        (Ok(()), Confinement::Landlock) => {
            Finding::warning("sandbox", "Landlock, which hides less than bubblewrap", install)
        }
        (Ok(()), name) => Finding::ok("sandbox", format!("{name:?} ran a command")),
    }
}

async fn run_confined(host: &Host, PeerContext { config, env, workspace, .. }: &PeerContext) -> Result<(), String> {
    let (places, temp) = (&host.places, host.places.data.join("tmp/check"));
    let walls = SandboxInputs {
        places,
        settings: &config.sandbox,
        env,
        workspace,
        mode: Mode::ReadOnly,
        temp,
        caches: &[],
        nested: &[],
    }
    .walls();
    let launch =
        LaunchRequest { program: Program::Shell("exit 0".into()), folder: workspace.clone(), env: Environment::new() };
    let mut process =
        SessionSandbox::default().start(&launch, Some(&walls)).await.map_err(|error| error.to_string())?;
    match process.keeper.report().await {
        Some(CommandExit::Code(0)) => Ok(()),
        exit => Err(format!("{exit:?}")),
    }
}

async fn servers(host: &Host, caller: &PeerContext, offline: bool) -> Vec<Finding> {
    let (workspace, env) = (caller.workspace.clone(), Some(caller.env.clone()));
    let all = McpList { workspace, env, check: if offline { Check::None } else { Check::All }, name: None };
    let describe = |McpServer { name, state, detail, tools, .. }| match (state, detail) {
        (ServerState::Unavailable | ServerState::NeedsLogin, why) => Finding::failed(
            "mcp",
            format!("{name}: {}", why.unwrap_or_default()),
            "Mend it, or take it out with `rx mcp remove`.",
        ),
        (_, Some(why)) => Finding::warning("mcp", format!("{name}: {why}"), "See `rx mcp list`."),
        (_, None) => Finding::ok("mcp", format!("{name} has {} tools", tools.len())),
    };
    match mcp::list(host.clone(), all).await {
        Ok(servers) if servers.is_empty() => vec![Finding::ok("mcp", "no server is configured")],
        Ok(servers) => servers.into_iter().map(describe).collect(),
        Err(problem) => vec![Finding::of("mcp", Err(problem))],
    }
}

fn git() -> Finding {
    match git::run(git::command(&std::env::temp_dir()).arg("--version"), b"") {
        Ok(version) => Finding::ok("git", String::from_utf8_lossy(&version).trim()),
        Err(error) => Finding::failed(
            "git",
            format!("it did not run: {error}"),
            "Install git, and run `rx daemon restart`. Worktrees need it.",
        ),
    }
}

fn store(host: &Host) -> Vec<Finding> {
    let (store, folder) = (&host.store, host.places.data.display());
    let room = match store.is_nearly_full() {
        true => {
            Finding::failed("store", format!("the disk of {folder} is full"), "Free some space there, as with `rx gc`.")
        }
        false => Finding::ok("store", format!("{folder}; sessions: {}", store.sessions().len())),
    };
    let remedy = "The other records are read as usual. `rx doctor --rebuild` makes the catalogue anew from them.";
    let damage = store.damage().into_iter().take(MAX_DAMAGED).map(|damage| Finding::warning("store", damage, remedy));
    [room].into_iter().chain(damage).collect()
}
