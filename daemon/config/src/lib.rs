//! The settings in force for a workspace: the user's files, with the project's over them.

mod dotenv;
mod file;
mod hooks;
mod key;
pub mod keyring;
mod model;
pub mod package;
mod provider;
mod roles;
pub mod save;
mod secrets;
mod servers;
mod shown;
mod trust;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use file::{ConfigFile, Enforcement};
pub use file::{SkillSettings, read_text};
pub use hooks::{Hook, HookEvent, Hooks, claudes_name};
use jiff::SignedDuration;
pub use key::KeySource;
pub use model::{BASE_URL, ResolvedModel, ServerLaunch, currency};
pub use package::Package;
use provider::ProviderConfig;
pub use provider::{HttpUrl, Thinking, WireFormatKind, presets};
use reasonix_base::paths::stamp_at;
use reasonix_core::policy::Policy;
use reasonix_proto::{
    Environment, Problem,
    authority::{Mode, Trust},
    peer::ServerScope,
    socket::Places,
};
use reasonix_sandbox::SandboxSettings;
pub use roles::ModelRoles;
pub use secrets::looks_secret;
pub use servers::{LentServers, MCP_JSON, McpServerConfig, McpTimeouts, OAuthConfig};
pub use shown::{settings, unknown_keys};

#[derive(Debug, Clone)]
pub struct Config {
    pub bash_timeout: Option<Duration>,
    pub compact_ratio: f64,
    /// False to prune only under pressure.
    pub prunes_for_cost: bool,
    pub max_active_goals: usize,
    /// A model request with no output for this long has failed.
    pub stall: Duration,
    pub daily_budget: Option<f64>,
    /// How long a session's checkpoints outlive its last event. `None` is for ever.
    pub retention: Option<SignedDuration>,
    pub notify_command: Option<String>,
    pub desktop_notifications: bool,
    /// The machines of `rx goal list --all-hosts`.
    pub hosts: Vec<String>,
    /// Defaults for goals.
    pub verify: Option<String>,
    pub setup: Option<String>,
    pub unattended: bool,
    pub mode: Mode,
    pub policy: Policy,
    pub sandbox: SandboxSettings,
    /// Says which of the project's settings are not in force for lack of trust.
    pub ignored: Option<String>,
    pub roles: ModelRoles,
    pub skills: SkillSettings,
    pub hooks: Hooks,
    /// MCP servers, by name.
    pub servers: BTreeMap<String, McpServerConfig>,
    pub untrusted_servers: BTreeMap<String, McpServerConfig>,
    /// What is wrong with the workspace's `.mcp.json`. It costs only those servers.
    pub server_fault: Option<Problem>,
    /// In the order in which their interceptors are asked.
    pub packages: Vec<Arc<Package>>,
    package_faults: Vec<String>,
    manifests: Vec<PathBuf>,
    claude_hooks: bool,
    pub patience: McpTimeouts,
    /// How much of the prefix the tools of servers and extensions may take.
    pub max_schema_tokens: u32,
    /// Whether the user trusts the project.
    pub trusted: bool,
    default_model: Option<String>,
    /// Whether a file names it, so that it is more than the first provider.
    default_is_stated: bool,
    providers: Vec<ProviderConfig>,
    temperature: Option<f64>,
    dotenv: Environment,
    /// The file that each of those is from.
    dotenv_files: BTreeMap<String, PathBuf>,
    project_dotenv: Environment,
    /// The user's config folder, for hints.
    folder: PathBuf,
    /// What the keyring knows this home as.
    vault: String,
}

impl Config {
    /// What holds when no file says otherwise.
    pub fn defaults(places: &Places) -> Self {
        Self {
            bash_timeout: Some(Duration::from_secs(120)),
            compact_ratio: 0.8,
            prunes_for_cost: true,
            max_active_goals: 32,
            stall: Duration::from_secs(900),
            daily_budget: None,
            retention: Some(SignedDuration::from_hours(30 * 24)),
            notify_command: None,
            desktop_notifications: true,
            hosts: Vec::new(),
            verify: None,
            setup: None,
            unattended: false,
            mode: Mode::default(),
            policy: Policy::default(),
            sandbox: SandboxSettings::default(),
            ignored: None,
            roles: ModelRoles::default(),
            skills: SkillSettings::default(),
            hooks: Hooks::default(),
            servers: BTreeMap::new(),
            untrusted_servers: BTreeMap::new(),
            server_fault: None,
            packages: Vec::new(),
            package_faults: Vec::new(),
            manifests: Vec::new(),
            claude_hooks: true,
            patience: McpTimeouts::default(),
            max_schema_tokens: 6000,
            project_dotenv: Environment::new(),
            trusted: false,
            default_model: None,
            default_is_stated: false,
            providers: Vec::new(),
            temperature: None,
            dotenv: Environment::new(),
            dotenv_files: BTreeMap::new(),
            folder: places.config.clone(),
            vault: places.name(),
        }
    }

    pub fn of_user(places: &Places) -> Result<Self, Problem> {
        let mut config = Self::defaults(places);
        for folder in places.config_folders() {
            let path = folder.join("config.toml");
            let file = ConfigFile::read(&path)?;
            config.take_user(&file);
            config.take_servers(file.plugins, ServerScope::User, &path);
            let path = folder.join(".env");
            for (name, value) in dotenv::parse(&path, &read_text(&path)?)? {
                config.dotenv_files.insert(name.clone(), path.clone());
                config.dotenv.insert(name, value);
            }
            let path = folder.join("settings.json");
            config.hooks.take(&path, &read_text(&path)?)?;
        }
        if let Some(path) = claudes_settings().filter(|_| config.claude_hooks) {
            config.hooks.take_claudes(&path, &trust::claudes_hooks(&path));
        }
        config.take_packages(package::installed(places)?);
        Ok(config)
    }

    /// `trusted` is the fingerprint of the project's settings when the user trusted them.
    pub fn load(places: &Places, workspace: &Path, trusted: Option<&str>) -> Result<Self, Problem> {
        let mut config = Self::of_user(places)?;
        let (project, [servers, settings, claudes @ ..], trust) = project(workspace, trusted)?;
        (config.ignored, config.trusted) = (trust::warning(&trust), trust.trusted);
        config.tighten(&project);
        if trust.trusted {
            config.loosen(&project);
            config.take_providers(&project, true);
            for (path, text) in trust::PROGRAM_FILES[2..].iter().map(|name| workspace.join(name)).zip(claudes) {
                // A workspace may be the home folder.
                if config.claude_hooks && Some(&path) != claudes_settings().as_ref() {
                    config.hooks.take_claudes(&path, &text);
                }
            }
            config.hooks.take(&workspace.join(trust::SETTINGS), &settings)?;
            // It is the project's own, and need not be in a form that we read.
            config.project_dotenv = dotenv::skim(&read_text(&workspace.join(".env")).unwrap_or_default());
        }
        let path = workspace.join(MCP_JSON);
        match servers::from_json(&path, &servers) {
            Ok(servers) => config.take_servers(servers, ServerScope::Project, &path),
            Err(problem) => config.server_fault = Some(problem),
        }
        config.take_servers(project.plugins, ServerScope::Project, &workspace.join("reasonix.toml"));
        Ok(config)
    }

    /// What people should know of it.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let servers = self
            .server_fault
            .iter()
            .filter(|_| self.trusted)
            .map(|problem| format!("{problem}; its servers are left out"));
        self.ignored.iter().chain(&self.hooks.warnings).chain(&self.package_faults).cloned().chain(servers)
    }

    fn take_user(&mut self, file: &ConfigFile) {
        self.tighten(file);
        self.loosen(file);
        self.take_providers(file, false);
        let daemon = &file.daemon;
        self.hosts.extend_from_slice(&daemon.hosts);
        self.daily_budget = daemon.daily_budget.map(|amount| amount.0).or(self.daily_budget);
        let days = |days: u16| (days > 0).then(|| SignedDuration::from_hours(24 * i64::from(days)));
        self.retention = daemon.retention_days.map_or(self.retention, days);
        self.notify_command = daemon.notify_command.clone().or(self.notify_command.take());
        self.desktop_notifications = daemon.desktop_notifications.unwrap_or(self.desktop_notifications);
        self.claude_hooks = daemon.claude_hooks.unwrap_or(self.claude_hooks);
        self.unattended = daemon.unattended.unwrap_or(self.unattended);
        self.max_active_goals = file.daemon.max_active_goals.map_or(self.max_active_goals, usize::from);
        self.stall = file.daemon.stall_seconds.map_or(self.stall, |seconds| Duration::from_secs(seconds.get().into()));
    }

    /// Takes what only the user, or a project that they trust, may say.
    fn loosen(&mut self, file: &ConfigFile) {
        self.default_model = file.default_model.clone().filter(|name| !name.is_empty()).or(self.default_model.take());
        let command = |given: &Option<String>, known: Option<String>| {
            given.clone().or(known).filter(|command| !command.trim().is_empty())
        };
        self.verify = command(&file.goal.verify, self.verify.take());
        self.setup = command(&file.goal.setup, self.setup.take());
        self.roles.take(&file.agent);
        self.skills.paths.splice(..0, file.skills.paths.iter().cloned());

        self.mode = file.mode().unwrap_or(self.mode);
        self.policy.allow.extend_from_slice(&file.permissions.allow);
        self.sandbox.allow_write.extend_from_slice(&file.sandbox.allow_write);
        self.sandbox.network = file.sandbox.network.unwrap_or(self.sandbox.network);
        self.sandbox.is_enabled =
            file.sandbox.bash.map_or(self.sandbox.is_enabled, |bash| bash == Enforcement::Enforce);
    }

    /// Takes what any file may say. Rules add up, so a project can never drop one of the user's.
    fn tighten(&mut self, file: &ConfigFile) {
        self.mode = self.mode.min(file.mode().unwrap_or(self.mode));
        self.unattended = file.goal.unattended.unwrap_or(self.unattended);
        self.policy.deny.extend_from_slice(&file.permissions.deny);
        self.policy.ask.extend_from_slice(&file.permissions.ask);
        self.sandbox.forbid_read.extend_from_slice(&file.sandbox.forbid_read);
        self.skills.excluded_paths.extend_from_slice(&file.skills.excluded_paths);
        self.skills.disabled_skills.extend_from_slice(&file.skills.disabled_skills);
        self.skills.max_depth = file.skills.max_depth.or(self.skills.max_depth);
        self.sandbox.network &= file.sandbox.network != Some(false);
        self.sandbox.is_enabled |= file.sandbox.bash == Some(Enforcement::Enforce);
        self.temperature = file.agent.temperature.or(self.temperature);
        self.compact_ratio = file
            .agent
            .compact_ratio
            .filter(|ratio| ratio.0 > 0.0)
            .map_or(self.compact_ratio, |ratio| ratio.0.clamp(0.3, 0.85));
        self.prunes_for_cost = file.agent.prune.map_or(self.prunes_for_cost, |when| when == file::Prune::Cost);
        let (tools, McpTimeouts { startup, call, idle }) = (&file.tools, &mut self.patience);
        for (usual, given) in [
            (startup, tools.mcp_startup_timeout_seconds),
            (call, tools.mcp_call_timeout_seconds),
            (idle, tools.mcp_idle_seconds),
        ] {
            *usual = given.filter(|seconds| *seconds > 0).unwrap_or(*usual);
        }
        self.max_schema_tokens = tools.max_schema_tokens.unwrap_or(self.max_schema_tokens);
        if let Some(seconds) = file.tools.bash_timeout_seconds {
            self.bash_timeout = (seconds > 0).then(|| Duration::from_secs(seconds));
        }
    }

    /// Puts a file's providers first. Where a name is in both, `yields` keeps the earlier entry, as it does a stated default.
    fn take_providers(&mut self, file: &ConfigFile, yields: bool) {
        let known = |provider: &&ProviderConfig| yields && self.providers.iter().any(|ours| ours.name == provider.name);
        let mut providers: Vec<ProviderConfig> =
            file.providers().filter(|provider| !known(provider)).cloned().collect();
        let is_stated = file.default_model.is_some() || yields && self.default_is_stated;
        if let Some(first) = providers.first().filter(|_| !is_stated) {
            self.default_model = Some(first.name.clone());
        }
        self.default_is_stated = is_stated || self.default_is_stated && providers.is_empty();
        self.providers.retain(|ours| providers.iter().all(|theirs| theirs.name != ours.name));
        providers.append(&mut self.providers);
        self.providers = providers;
    }
}

/// Its config, the text of its program files, and its trust. One read gives all, so that what is trusted is what is used.
fn project(workspace: &Path, trusted: Option<&str>) -> Result<(ConfigFile, [String; 4], Trust), Problem> {
    let path = workspace.join("reasonix.toml");
    let text = read_text(&path)?;
    let [servers, settings, shared, local] = trust::PROGRAM_FILES.map(|name| workspace.join(name));
    let programs =
        [read_text(&servers)?, read_text(&settings)?, trust::claudes_hooks(&shared), trust::claudes_hooks(&local)];
    let trust = trust::assess(workspace, &text, &programs, trusted);
    Ok((ConfigFile::parse(&path, &text)?, programs, trust))
}

fn claudes_settings() -> Option<PathBuf> {
    Some(std::env::home_dir()?.join(".claude/settings.json"))
}

pub fn trust_of(workspace: &Path, trusted: Option<&str>) -> Result<Trust, Problem> {
    project(workspace, trusted).map(|(.., trust)| trust)
}

/// Changes whenever anything that [`Config::load`] reads does.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ConfigStamp {
    files: Vec<Option<u64>>,
    pub trusted: Option<String>,
}

impl ConfigStamp {
    pub fn take(places: &Places, workspace: &Path, trusted: Option<String>, last: Option<&Config>) -> Self {
        Self { files: Self::files(places, workspace, last).map(|path| stamp_at(&path)).collect(), trusted }
    }

    /// Which manifests there are is known only from the `last` config.
    pub fn files(places: &Places, workspace: &Path, last: Option<&Config>) -> impl Iterator<Item = PathBuf> {
        let names = ["config.toml", ".env", "settings.json", package::LIST];
        let user = places.config_folders().flat_map(move |folder| names.map(|name| folder.join(name)));
        let project =
            ["reasonix.toml", ".env"].into_iter().chain(trust::PROGRAM_FILES).map(|name| workspace.join(name));
        user.chain(claudes_settings())
            .chain(last.into_iter().flat_map(|config| config.manifests.clone()))
            .chain(project)
    }
}
