//! The methods for MCP servers.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::join_all;
use reasonix_base::blocking;
use reasonix_config::{MCP_JSON, save};
use reasonix_core::tool_catalog::ToolCatalog;
use reasonix_peers::{PeerContext, PeerErrorKind, mcp::McpServerHandle};
use reasonix_proto::{
    Code, Environment, Problem, SessionView,
    method::{McpAdd, McpAuthorize, McpList, McpRemove, SessionLend},
    peer::{Check, McpServer, ServerScope, ServerState},
};

use crate::{rpc::Host, scheduler::Scheduler};

/// Each with whether it is trusted.
fn written(caller: &PeerContext) -> impl Iterator<Item = (&reasonix_config::McpServerConfig, bool)> {
    let config = &caller.config;
    config
        .servers
        .values()
        .map(|server| (server, true))
        .chain(config.untrusted_servers.values().map(|server| (server, false)))
}

fn named<'a>(caller: &'a PeerContext, name: &str) -> Result<(&'a reasonix_config::McpServerConfig, bool), Problem> {
    written(caller).find(|(server, _)| server.name == name).ok_or_else(|| {
        let unknown = || {
            Problem::new(Code::NotFound, format!("there is no MCP server {name:?}"), "See `rx mcp list` for the names.")
        };
        caller.config.server_fault.clone().unwrap_or_else(unknown)
    })
}

/// One that may be started.
pub async fn server(
    host: &Host,
    folder: PathBuf,
    name: &str,
    env: Option<Environment>,
) -> Result<McpServerHandle, Problem> {
    let caller = host.caller(folder, env).await?;
    match named(&caller, name)? {
        (written, true) => Ok(host.peers.servers.one(written, &caller)),
        _ => Err(Problem::new(
            Code::Config,
            format!("{name} is named by a repository that is not trusted"),
            "`rx trust` shows its settings and allows them.",
        )),
    }
}

pub async fn list(host: Host, McpList { workspace, env, check, name }: McpList) -> Result<Vec<McpServer>, Problem> {
    let caller = host.caller(workspace, env).await?;
    let wanted = match name {
        Some(name) => vec![named(&caller, &name)?],
        None => caller.config.server_fault.clone().map_or_else(|| Ok(written(&caller).collect()), Err)?,
    };
    Ok(join_all(wanted.into_iter().map(|(written, is_trusted)| describe(&host, &caller, written, is_trusted, check)))
        .await)
}

async fn describe(
    host: &Host,
    caller: &Arc<PeerContext>,
    written: &reasonix_config::McpServerConfig,
    is_trusted: bool,
    check: Check,
) -> McpServer {
    let server = host.peers.servers.one(written, caller);
    let is_doubtful = server.listing().is_none() || server.trouble().is_some();
    if is_trusted && written.is_enabled() && (check == Check::All || check == Check::Doubtful && is_doubtful) {
        drop(server.connect().await);
    }
    let (listing, trouble) = (server.listing().filter(|_| is_trusted), server.trouble());
    let (state, detail) = match &trouble {
        _ if !is_trusted => {
            (ServerState::Untrusted, Some("`rx trust` shows this repository's settings and allows them.".into()))
        }
        _ if !written.is_enabled() => (ServerState::Disabled, None),
        Some(trouble) => {
            let state = if matches!(trouble.kind, PeerErrorKind::Login(_)) {
                ServerState::NeedsLogin
            } else {
                ServerState::Unavailable
            };
            (state, Some(format!("It {}. {}", trouble.why.trim_end_matches('.'), server.explain(trouble).hint)))
        }
        None if listing.is_some() => (ServerState::Ready, None),
        None => (ServerState::Unchecked, None),
    };
    let (listing, source) = (listing.unwrap_or_default(), server.source());
    McpServer {
        name: written.name.clone(),
        scope: written.scope,
        transport: written.transport(),
        target: written.target(),
        state,
        detail,
        running: server.running(),
        tools: ToolCatalog::of([(source.clone(), &listing.tools[..], None)].into_iter()).tools.into_keys().collect(),
        prompts: listing.prompts.iter().map(|prompt| source.name_for(&prompt.name)).collect(),
        resources: listing.resources.iter().map(|uri| format!("{}:{uri}", written.name)).collect(),
    }
}

/// The user's own change to a workspace's servers does not cost it the trust that it had, or had no need of.
fn keeping_trust(
    host: &Scheduler,
    workspace: &Path,
    change: impl FnOnce() -> Result<(), Problem>,
) -> Result<(), Problem> {
    let trust = || reasonix_config::trust_of(workspace, host.store.ledger.trusted(workspace).as_deref());
    let before = trust()?;
    change()?;
    let after = trust()?;
    if (before.trusted || before.settings.is_empty()) && before.fingerprint != after.fingerprint {
        host.store.ledger.set_trust(workspace.into(), Some(after.fingerprint))?;
    }
    Ok(())
}

pub async fn add(host: Host, request: McpAdd) -> Result<PathBuf, Problem> {
    let caller = host.caller(request.workspace.clone(), None).await?;
    let (scope, file) = match request.project {
        true => (ServerScope::Project, caller.workspace.join(MCP_JSON)),
        false => (ServerScope::User, host.places.config.join("config.toml")),
    };
    // A user's server may be hidden by the project's, so that scope is looked at alone.
    let user = reasonix_config::Config::of_user(&host.places)?;
    let taken = written(&caller).map(|(server, _)| server).chain(user.servers.values());
    if let Some(old) = taken.into_iter().find(|server| server.name == request.name && server.scope == scope) {
        let hint = format!("Choose another name, or first run `rx mcp remove {}`.", old.name);
        return Err(Problem::new(
            Code::WrongState,
            format!("{} has a server {} already", old.file.display(), old.name),
            hint,
        ));
    }
    blocking(move || keeping_trust(&host, &caller.workspace, || save::add_server(&file, request)).map(|()| file)).await
}

pub async fn remove(host: Host, McpRemove { workspace, name, env }: McpRemove) -> Result<PathBuf, Problem> {
    let caller = host.caller(workspace, env).await?;
    let (written, is_trusted) = named(&caller, &name)?;
    let file = written.file.clone();
    let hint = match written.scope {
        ServerScope::Extension => Some("It goes with its extension: see `rx ext list`."),
        ServerScope::User if !file.starts_with(&host.places.config) => {
            Some("That file is Reasonix's, and rx never writes it. Edit it yourself.")
        }
        _ => None,
    };
    if let Some(hint) = hint {
        return Err(Problem::new(Code::WrongState, format!("{name} is defined in {}", file.display()), hint));
    }
    let server = host.peers.servers.one(written, &caller);
    let removed =
        blocking(move || keeping_trust(&host, &caller.workspace, || save::remove_server(&file, &name)).map(|()| file))
            .await?;
    if is_trusted {
        server.log_out().await;
    }
    Ok(removed)
}

pub async fn authorize(
    host: Host,
    McpAuthorize { workspace, name, env, callback_url }: McpAuthorize,
) -> Result<McpServer, Problem> {
    server(&host, workspace.clone(), &name, env.clone()).await?.end_login(callback_url.trim()).await?;
    let listed = list(host, McpList { workspace, env, check: Check::All, name: Some(name) }).await?;
    listed.into_iter().next().ok_or_else(|| Problem::internal("a server was not listed"))
}

pub async fn lend(host: Host, SessionLend { id, servers }: SessionLend) -> Result<SessionView, Problem> {
    let read = |(name, written): (String, serde_json::Value)| {
        let server =
            serde_json::from_value(written).map(|server: reasonix_config::McpServerConfig| server.named(name.clone()));
        let faultless =
            server.map_err(|error| error.to_string()).and_then(|server| server.fault().map_or(Ok(server), Err));
        let hint = "Write it as in a .mcp.json.";
        faultless.map_err(|why| Problem::new(Code::InvalidParams, format!("the server {name:?} is wrong: {why}"), hint))
    };
    let (servers, view) = (servers.into_iter().map(read).collect::<Result<_, _>>()?, host.view(id).await?);
    host.board.lend_servers(id, servers);
    Ok(view)
}
