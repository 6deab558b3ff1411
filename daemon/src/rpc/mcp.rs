//! The methods for MCP servers.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use futures_util::future::join_all;
use reasonix_base::blocking;
use reasonix_config::{Config, MCP_JSON, McpServerConfig, save};
use reasonix_core::tool_catalog::{SourceTools, ToolCatalog};
use reasonix_peers::{PeerContext, PeerErrorKind, Peers, mcp::McpServerHandle};
use reasonix_proto::{
    Code, Environment, Problem, SessionView,
    method::{McpAdd, McpAuthorize, McpList, McpLogin, McpLogout, McpLogs, McpRemove, SessionLend},
    peer::{Check, Login, McpServer, ServerScope, ServerState},
};
use reasonix_session::{ClientLoans, ConfigLoader, SessionDirectory};

#[derive(Clone)]
pub struct McpMethods {
    pub configs: ConfigLoader,
    pub peers: Arc<Peers>,
}

/// A server as some config file declares it.
struct DeclaredServer<'a> {
    config: &'a McpServerConfig,
    /// False for one that a repository names, until the user trusts that repository. It is never started.
    is_trusted: bool,
}

fn declared_servers(config: &Config) -> impl Iterator<Item = DeclaredServer<'_>> {
    let trusted = config.servers.values().map(|config| DeclaredServer { config, is_trusted: true });
    trusted.chain(config.untrusted_servers.values().map(|config| DeclaredServer { config, is_trusted: false }))
}

fn declared_server<'a>(config: &'a Config, name: &str) -> Result<DeclaredServer<'a>, Problem> {
    declared_servers(config).find(|server| server.config.name == name).ok_or_else(|| {
        // If `.mcp.json` cannot be read, that is the likelier cause.
        config.mcp_json_problem.clone().unwrap_or_else(|| {
            Problem::new(Code::NotFound, format!("there is no MCP server {name:?}"), "See `rx mcp list` for the names.")
        })
    })
}

impl McpMethods {
    pub async fn list(self, McpList { workspace, env, check, name }: McpList) -> Result<Vec<McpServer>, Problem> {
        let client = self.configs.client_context(workspace, env).await?;
        let wanted = match (name, &client.config.mcp_json_problem) {
            (Some(name), _) => vec![declared_server(&client.config, &name)?],
            (None, Some(problem)) => return Err(problem.clone()),
            (None, None) => declared_servers(&client.config).collect(),
        };
        Ok(join_all(wanted.into_iter().map(|server| self.describe(&client, server, check))).await)
    }

    async fn describe(
        &self,
        client: &Arc<PeerContext>,
        DeclaredServer { config, is_trusted }: DeclaredServer<'_>,
        check: Check,
    ) -> McpServer {
        let server = self.peers.servers.handle(config, client);
        let is_doubtful = server.listing().is_none() || server.last_error().is_some();
        if is_trusted && config.is_enabled() && (check == Check::All || check == Check::Doubtful && is_doubtful) {
            drop(server.connect().await);
        }
        let listing = if is_trusted { server.listing() } else { None };
        let (state, detail) = match server.last_error() {
            _ if !is_trusted => {
                (ServerState::Untrusted, Some("`rx trust` shows this repository's settings and allows them.".into()))
            }
            _ if !config.is_enabled() => (ServerState::Disabled, None),
            Some(error) => {
                let state = if matches!(error.kind, PeerErrorKind::Login(_)) {
                    ServerState::NeedsLogin
                } else {
                    ServerState::Unavailable
                };
                (state, Some(format!("It {}. {}", error.why.trim_end_matches('.'), server.explain(&error).hint)))
            }
            None if listing.is_some() => (ServerState::Ready, None),
            None => (ServerState::Unchecked, None),
        };
        let (listing, source) = (listing.unwrap_or_default(), server.source());
        McpServer {
            name: config.name.clone(),
            scope: config.scope,
            transport: config.transport(),
            target: config.target(),
            state,
            detail,
            running: server.running_copies(),
            tools: ToolCatalog::of([SourceTools { source: source.clone(), tools: &listing.tools, instructions: None }])
                .tools
                .into_keys()
                .collect(),
            prompts: listing.prompts.iter().map(|prompt| source.name_for(&prompt.name)).collect(),
            resources: listing.resources.iter().map(|uri| format!("{}:{uri}", config.name)).collect(),
        }
    }

    pub async fn add(self, request: McpAdd) -> Result<PathBuf, Problem> {
        let client = self.configs.client_context(request.workspace.clone(), None).await?;
        let places = self.configs.places();
        let (scope, file) = if request.project {
            (ServerScope::Project, client.workspace.join(MCP_JSON))
        } else {
            (ServerScope::User, places.config.join("config.toml"))
        };
        // A project's server hides the user's of the same name, so the user's config is also looked at alone.
        let of_user = Config::of_user(places)?;
        let mut known = declared_servers(&client.config).map(|server| server.config).chain(of_user.servers.values());
        if let Some(old) = known.find(|server| server.name == request.name && server.scope == scope) {
            let hint = format!("Choose another name, or first run `rx mcp remove {}`.", old.name);
            return Err(Problem::new(
                Code::WrongState,
                format!("{} has a server {} already", old.file.display(), old.name),
                hint,
            ));
        }
        drop(known);
        blocking(move || self.keeping_trust(&client.workspace, || save::add_server(&file, request)).map(|()| file))
            .await
    }

    pub async fn remove(self, McpRemove { workspace, name, env }: McpRemove) -> Result<PathBuf, Problem> {
        let client = self.configs.client_context(workspace, env).await?;
        let DeclaredServer { config, is_trusted } = declared_server(&client.config, &name)?;
        let file = config.file.clone();
        let refuse =
            |hint| Err(Problem::new(Code::WrongState, format!("{name} is defined in {}", file.display()), hint));
        if config.scope == ServerScope::Extension {
            return refuse("It goes with its extension: see `rx ext list`.");
        } else if config.scope == ServerScope::User && !file.starts_with(&self.configs.places().config) {
            return refuse("That file is Reasonix's, and rx never writes it. Edit it yourself.");
        }
        let server = self.peers.servers.handle(config, &client);
        let file = blocking(move || {
            self.keeping_trust(&client.workspace, || save::remove_server(&file, &name)).map(|()| file)
        })
        .await?;
        if is_trusted {
            server.log_out().await;
        }
        Ok(file)
    }

    /// Makes the user's own change to a workspace's servers, which must not cost it the trust that it had or did not need.
    fn keeping_trust(&self, workspace: &Path, change: impl FnOnce() -> Result<(), Problem>) -> Result<(), Problem> {
        let before = self.configs.trust_of(workspace)?;
        change()?;
        let after = self.configs.trust_of(workspace)?;
        if (before.trusted || before.settings.is_empty()) && before.fingerprint != after.fingerprint {
            self.configs.set_trust(workspace.into(), Some(after.fingerprint))?;
        }
        Ok(())
    }

    pub async fn logs(self, McpLogs { workspace, name, env }: McpLogs) -> Result<String, Problem> {
        Ok(self.trusted_server(workspace, &name, env).await?.logs())
    }

    pub async fn log_in(self, McpLogin { workspace, name, env, redirect_uri }: McpLogin) -> Result<Login, Problem> {
        self.trusted_server(workspace, &name, env).await?.begin_login(redirect_uri).await
    }

    pub async fn authorize(
        self,
        McpAuthorize { workspace, name, env, callback_url }: McpAuthorize,
    ) -> Result<McpServer, Problem> {
        self.trusted_server(workspace.clone(), &name, env.clone()).await?.end_login(callback_url.trim()).await?;
        let listed = self.list(McpList { workspace, env, check: Check::All, name: Some(name) }).await?;
        listed.into_iter().next().ok_or_else(|| Problem::internal("a server was not listed"))
    }

    pub async fn log_out(self, McpLogout { workspace, name, env }: McpLogout) -> Result<bool, Problem> {
        Ok(self.trusted_server(workspace, &name, env).await?.log_out().await)
    }

    async fn trusted_server(
        &self,
        folder: PathBuf,
        name: &str,
        env: Option<Environment>,
    ) -> Result<McpServerHandle, Problem> {
        let client = self.configs.client_context(folder, env).await?;
        let server = declared_server(&client.config, name)?;
        if !server.is_trusted {
            let message = format!("{name} is named by a repository that is not trusted");
            return Err(Problem::new(Code::Config, message, "`rx trust` shows its settings and allows them."));
        }
        Ok(self.peers.servers.handle(server.config, &client))
    }
}

pub async fn lend(
    (directory, loans): (Arc<SessionDirectory>, Arc<ClientLoans>),
    SessionLend { id, servers }: SessionLend,
) -> Result<SessionView, Problem> {
    let read = |(name, written): (String, serde_json::Value)| {
        let wrong = |why: &dyn std::fmt::Display| {
            Problem::new(
                Code::InvalidParams,
                format!("the server {name:?} is wrong: {why}"),
                "Write it as in a .mcp.json.",
            )
        };
        let server =
            serde_json::from_value::<McpServerConfig>(written).map_err(|error| wrong(&error))?.named(name.clone());
        server.validate().map_err(|error| wrong(&error))?;
        Ok::<_, Problem>(server)
    };
    let servers = servers.into_iter().map(read).collect::<Result<_, _>>()?;
    let view = directory.view(id).await?;
    loans.lend_servers(id, servers);
    Ok(view)
}
