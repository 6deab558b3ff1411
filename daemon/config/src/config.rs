//! The settings in force, once all files have been read and merged.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use jiff::SignedDuration;
use reasonix_core::policy::{Policy, Rule};
use reasonix_proto::{Environment, Problem, authority::Mode, socket::Places};
use reasonix_sandbox::SandboxSettings;

use crate::{
    hooks::Hooks,
    mcp_server::{McpServerConfig, McpTimeouts},
    package::Package,
    project::ProjectSettings,
    provider::ProviderConfig,
    resources::SkillSettings,
    roles::ModelRoles,
    secrets::ProjectSecrets,
};

/// The settings in force for one workspace, or for the user alone.
#[derive(Debug, Clone)]
pub struct Config {
    /// How long a command may run, unless its call says otherwise. `None` is no limit.
    pub bash_timeout: Option<Duration>,
    /// The share of the window that the prompt may fill before it is shrunk.
    pub compact_ratio: f64,
    /// Whether old outputs are pruned as soon as that saves money, and not only when the window fills.
    pub prunes_for_cost: bool,
    /// How many goals may work at once.
    pub max_active_goals: usize,
    /// How many checks may run at once.
    pub max_checks: usize,
    /// A request to a model that has no output for this long has failed.
    pub stall_timeout: Duration,
    /// What all sessions together may spend in a day, in each price's currency.
    pub daily_budget: Option<f64>,
    /// How long a session's checkpoints outlive its last event. `None` is for ever.
    pub retention: Option<SignedDuration>,
    /// The user's command that is run when a goal needs them or ends.
    pub notify_command: Option<String>,
    /// Whether the desktop is told too.
    pub desktop_notifications: bool,
    /// The machines of `rx goal list --all-hosts`.
    pub hosts: Vec<String>,
    /// The check for goals that give none.
    pub verify: Option<String>,
    /// The command that prepares a worktree, for goals that give none.
    pub setup: Option<String>,
    /// Whether goals are reviewed unless they say otherwise.
    pub review: bool,
    /// The model that goals go to after a failed attempt, unless they name another.
    pub escalate: Option<String>,
    /// Whether goals are unattended unless they say otherwise.
    pub unattended: bool,
    /// The mode of new sessions.
    pub mode: Mode,
    /// The `allow`, `ask` and `deny` rules of all files.
    pub policy: Policy,
    /// What commands may reach.
    pub sandbox: SandboxSettings,
    /// A warning that says which of the project's settings are not in force, for lack of trust.
    pub untrusted_warning: Option<String>,
    /// The models that plan, stand in and work as subagents.
    pub roles: ModelRoles,
    /// Where skills are looked for.
    pub skills: SkillSettings,
    /// The hooks of the user, of extensions, and of the project if it is trusted.
    pub hooks: Hooks,
    /// The MCP servers that may be used, by name.
    pub servers: BTreeMap<String, McpServerConfig>,
    /// The project's MCP servers, by name, if it is not trusted.
    pub untrusted_servers: BTreeMap<String, McpServerConfig>,
    /// What is wrong with the JSON in the workspace's `.mcp.json`. Only that file's servers are lost to it.
    pub mcp_json_problem: Option<Problem>,
    /// The extensions that are in force, in the order in which their interceptors are asked.
    pub packages: Vec<Arc<Package>>,
    /// The time-outs of the MCP servers that state none, and of side-cars.
    pub mcp_timeouts: McpTimeouts,
    /// How much of the prefix the tools of servers and extensions may take.
    pub max_schema_tokens: u32,
    /// Whether the user trusts the project.
    pub trusted: bool,
    /// Whether guard hooks that the user trusted no longer run, because the project's settings have changed.
    pub have_guards_lapsed: bool,
    /// The loosest mode that any session may have.
    pub loosest_mode: Mode,
    /// The `allow` rules that the user's config has for single workspaces.
    pub(crate) workspace_rules: BTreeMap<PathBuf, Vec<Rule>>,
    /// The servers of `.mcp.json` that Claude Code's settings turn off.
    pub(crate) disabled_servers: Vec<String>,
    pub(crate) project_secrets: ProjectSecrets,
    /// Says which extensions and files were left out, and why.
    pub(crate) load_warnings: Vec<String>,
    /// The manifest of each extension that is enabled, whether or not it is valid.
    pub(crate) manifests: Vec<PathBuf>,
    /// The variables that a trusted project's settings for Claude Code give to commands.
    pub project_variables: BTreeMap<String, String>,
    /// Whether Claude Code's hooks run.
    pub(crate) claude_hooks: bool,
    pub(crate) default_model: Option<String>,
    /// Whether a file names the default model. If none does, the default is the first provider.
    pub(crate) is_default_model_stated: bool,
    pub(crate) providers: Vec<ProviderConfig>,
    pub(crate) temperature: Option<f64>,
    /// The variables in the user's `.env` files, by name.
    pub(crate) user_dotenv: BTreeMap<String, DotenvVariable>,
    /// The variables in the project's `.env`, if the project is trusted.
    pub(crate) project_dotenv: Environment,
    /// The user's config folder, which hints name.
    pub(crate) config_folder: PathBuf,
    /// What the keyring knows this home as.
    pub(crate) keyring_service: String,
}

#[derive(Debug, Clone)]
pub(crate) struct DotenvVariable {
    pub(crate) value: String,
    /// The `.env` that sets it.
    pub(crate) file: PathBuf,
}

impl Config {
    /// The settings that hold when no file says otherwise.
    pub fn defaults(places: &Places) -> Self {
        Self {
            bash_timeout: Some(Duration::from_secs(120)),
            compact_ratio: 0.8,
            prunes_for_cost: true,
            max_active_goals: 32,
            max_checks: std::thread::available_parallelism().map_or(2, usize::from),
            stall_timeout: Duration::from_secs(900),
            daily_budget: None,
            retention: Some(SignedDuration::from_hours(30 * 24)),
            notify_command: None,
            desktop_notifications: true,
            hosts: Vec::new(),
            verify: None,
            review: false,
            escalate: None,
            setup: None,
            unattended: false,
            mode: Mode::default(),
            policy: Policy::default(),
            sandbox: SandboxSettings::default(),
            untrusted_warning: None,
            roles: ModelRoles::default(),
            skills: SkillSettings::default(),
            hooks: Hooks::default(),
            servers: BTreeMap::new(),
            untrusted_servers: BTreeMap::new(),
            mcp_json_problem: None,
            packages: Vec::new(),
            mcp_timeouts: McpTimeouts::default(),
            max_schema_tokens: 6000,
            trusted: false,
            have_guards_lapsed: false,
            loosest_mode: Mode::DangerFullAccess,
            workspace_rules: BTreeMap::new(),
            disabled_servers: Vec::new(),
            project_secrets: ProjectSecrets::default(),
            load_warnings: Vec::new(),
            manifests: Vec::new(),
            project_variables: BTreeMap::new(),
            claude_hooks: true,
            default_model: None,
            is_default_model_stated: false,
            providers: Vec::new(),
            temperature: None,
            user_dotenv: BTreeMap::new(),
            project_dotenv: Environment::new(),
            config_folder: places.config.clone(),
            keyring_service: places.name(),
        }
    }

    /// The files of a project's settings in the folder `root`, whether or not they exist.
    pub fn settings_files(root: &Path) -> impl Iterator<Item = PathBuf> {
        ProjectSettings::file_names().map(|name| root.join(name))
    }

    /// What people should be told: each setting that is written somewhere and is not in force.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let mut warnings: Vec<String> =
            self.untrusted_warning.iter().chain(&self.hooks.warnings).chain(&self.load_warnings).cloned().collect();
        if self.trusted
            && let Some(problem) = &self.mcp_json_problem
        {
            warnings.push(format!("{problem}; its servers are left out"));
        }
        warnings.into_iter()
    }

    /// A warning for each enabled server whose settings name variables that have no value and no fallback.
    pub fn unset_server_variables(&self, env: &Environment) -> impl Iterator<Item = String> {
        self.servers.iter().filter(|(_, server)| server.is_enabled()).filter_map(move |(name, server)| {
            let unset = server.unset_variables(&|name| self.variable(name, env)).join(", ");
            (!unset.is_empty()).then(|| format!("the MCP server {name} uses variables that are not set: {unset}"))
        })
    }

    /// The value for `${NAME}` in a server's settings: from the session's `env`, the daemon's environment or a `.env`.
    ///
    /// A project's `.env` counts only once the project is trusted, since it could send a key elsewhere.
    pub fn variable(&self, name: &str, env: &Environment) -> Option<String> {
        let is_set = |value: &String| !value.is_empty();
        (env.get(name).cloned().filter(is_set))
            .or_else(|| std::env::var(name).ok().filter(is_set))
            .or_else(|| self.project_dotenv.get(name).cloned())
            .or_else(|| self.user_dotenv_value(name).map(String::from))
    }

    pub(crate) fn user_dotenv_value(&self, name: &str) -> Option<&str> {
        self.user_dotenv.get(name).map(|variable| variable.value.as_str())
    }
}
