//! The config as a person is shown it: each value with its source, and the keys in the files that have no effect.

use std::path::{Path, PathBuf};

use reasonix_core::policy::Rule;
use reasonix_proto::{
    Environment, Problem,
    health::{Finding, Setting},
    socket::Places,
};
use reasonix_sandbox::{NetworkAccess, Program};
use serde_json::{Value, json};

use crate::{
    config::Config,
    file::{ConfigFile, PROJECT_CONFIG, USER_CONFIG, UnknownKeys},
    models::{BASE_URL_VARIABLE, ENVIRONMENT_PROVIDER, names_environment_provider},
    text::read_text,
};

/// The source of a value that no file states.
const DEFAULT_SOURCE: &str = "default";

/// Each setting of `config`, which was loaded for `workspace`, with its value and where that comes from.
pub fn settings(
    places: &Places,
    workspace: &Path,
    config: &Config,
    env: &Environment,
) -> Result<Vec<Setting>, Problem> {
    let files = SourceFiles {
        user: user_config_paths(places).map(SourceFile::read).collect::<Result<_, _>>()?,
        project: SourceFile::read(workspace.join(PROJECT_CONFIG))?,
    };
    let user_config = Config::of_user(places)?;

    let default_model = config.model(None, env).ok().map(|model| model.reference());
    let source = if default_model.as_deref().is_some_and(names_environment_provider) {
        "REASONIX_BASE_URL and REASONIX_MODEL".into()
    } else {
        files.source_of("default_model", &json!(config.default_model), &json!(user_config.default_model))
    };
    let value = json!(default_model.or(config.default_model.clone()));
    let mut settings = vec![Setting { key: "default_model".into(), value, source }];

    settings.extend(provider_settings(config, env, &files)?);
    for ((key, value), (_, users_value)) in plain_values(config).into_iter().zip(plain_values(&user_config)) {
        settings.push(Setting { key: key.into(), source: files.source_of(key, &value, &users_value), value });
    }
    settings.extend(config.servers.values().map(|server| Setting {
        key: format!("plugins.{}", server.name),
        value: json!(server.transport()),
        source: server.file.display().to_string(),
    }));
    if let Some(problem) = &config.mcp_json_problem {
        settings.push(Setting { key: "plugins".into(), value: "left out".into(), source: problem.message.clone() });
    }
    Ok(settings)
}

/// Each provider's address, its command, and whether it has its key.
fn provider_settings(config: &Config, env: &Environment, files: &SourceFiles) -> Result<Vec<Setting>, Problem> {
    let mut models = config.models(env)?;
    models.dedup_by(|(a, _), (b, _)| a.provider == b.provider);
    let mut settings = Vec::new();
    for (model, key_problem) in models {
        let mut add = |field: &str, value: Value, source: String| {
            settings.push(Setting { key: format!("providers.{}.{field}", model.provider), value, source });
        };
        let source = files.source_of_provider(&model.provider);
        // The rest of a URL may hold a password.
        let address = format!("{}{}", model.url.origin().ascii_serialization(), model.url.path());
        add("url", address.into(), source.clone());
        if let Some(server) = &model.server_launch {
            let command = match &server.launch.program {
                Program::Shell(line) => json!(line),
                Program::Exec(name, arguments) => json!([std::slice::from_ref(name), arguments].concat()),
            };
            add("command", command, source);
        }
        if let Some((_, key_source)) = &model.key {
            add("key", "set".into(), key_source.to_string());
        } else if let Some(problem) = key_problem {
            add("key", "missing".into(), problem.message);
        }
    }
    Ok(settings)
}

/// The value of each key that every config has.
fn plain_values(config: &Config) -> Vec<(&'static str, Value)> {
    let rules = |rules: &[Rule]| json!(rules.iter().map(ToString::to_string).collect::<Vec<_>>());
    let Config { roles, skills, .. } = config;
    let network = match config.sandbox.network {
        NetworkAccess::Off => json!(false),
        NetworkAccess::Listed => json!("listed"),
        NetworkAccess::Open => json!(true),
    };
    vec![
        ("agent.temperature", json!(config.temperature)),
        ("agent.compact_ratio", json!(config.compact_ratio)),
        ("agent.prune", json!(if config.prunes_for_cost { "cost" } else { "pressure" })),
        ("agent.fallback_model", json!(roles.fallback)),
        ("agent.planner_model", json!(roles.planner)),
        ("agent.auto_plan", json!(roles.auto_plan)),
        ("agent.subagent_model", json!(roles.subagent_model)),
        ("agent.subagent_effort", json!(roles.subagent_effort)),
        ("agent.subagent_models", json!(roles.subagent_models)),
        ("agent.subagent_efforts", json!(roles.subagent_efforts)),
        ("agent.max_subagent_depth", json!(roles.max_depth)),
        ("agent.max_subagent_concurrency", json!(roles.max_concurrency)),
        ("goal.verify", json!(config.verify)),
        ("goal.setup", json!(config.setup)),
        ("goal.review", json!(config.review)),
        ("goal.escalate", json!(config.escalate)),
        ("goal.unattended", json!(config.unattended)),
        ("permissions.mode", json!(config.mode)),
        ("permissions.allow", rules(&config.policy.allow)),
        ("permissions.ask", rules(&config.policy.ask)),
        ("permissions.deny", rules(&config.policy.deny)),
        ("sandbox.bash", json!(if config.sandbox.is_enabled { "enforce" } else { "off" })),
        ("sandbox.network", network),
        ("sandbox.allow_hosts", json!(config.policy.allow_hosts.iter().map(ToString::to_string).collect::<Vec<_>>())),
        ("sandbox.allow_read", json!(config.sandbox.allow_read)),
        ("sandbox.pass_env", json!(config.sandbox.pass_env)),
        ("sandbox.max_memory", json!(format!("{}MiB", config.sandbox.limits.memory_bytes >> 20))),
        ("sandbox.max_processes", json!(config.sandbox.limits.processes)),
        ("sandbox.allow_write", json!(config.sandbox.allow_write)),
        ("sandbox.forbid_read", json!(config.sandbox.forbid_read)),
        ("tools.bash_timeout_seconds", json!(config.bash_timeout.unwrap_or_default().as_secs())),
        ("tools.mcp_startup_timeout_seconds", json!(config.mcp_timeouts.startup)),
        ("tools.mcp_call_timeout_seconds", json!(config.mcp_timeouts.call)),
        ("tools.mcp_idle_seconds", json!(config.mcp_timeouts.idle)),
        ("tools.max_schema_tokens", json!(config.max_schema_tokens)),
        ("skills.paths", json!(skills.paths)),
        ("skills.excluded_paths", json!(skills.excluded_paths)),
        ("skills.disabled_skills", json!(skills.disabled_skills)),
        ("skills.max_depth", json!(skills.depth())),
        ("daemon.max_active_goals", json!(config.max_active_goals)),
        ("daemon.max_checks", json!(config.max_checks)),
        ("daemon.stall_seconds", json!(config.stall_timeout.as_secs())),
        ("daemon.daily_budget", json!(config.daily_budget)),
        ("daemon.retention_days", json!(config.retention.map_or(0, |age| age.as_hours() / 24))),
        ("daemon.notify_command", json!(config.notify_command)),
        ("daemon.desktop_notifications", json!(config.desktop_notifications)),
        ("daemon.claude_hooks", json!(config.claude_hooks)),
        ("daemon.hosts", json!(config.hosts)),
    ]
}

fn user_config_paths(places: &Places) -> impl Iterator<Item = PathBuf> {
    places.config_folders().map(|folder| folder.join(USER_CONFIG))
}

/// The config files as they are written, to find which of them states a value.
struct SourceFiles {
    /// The one that wins comes last.
    user: Vec<SourceFile>,
    project: SourceFile,
}

struct SourceFile {
    path: PathBuf,
    text: String,
    table: toml::Table,
}

impl SourceFiles {
    /// The file that a key's `value` comes from, or for a list each file that adds to it. `users_value` is the value
    /// that the key has without the project.
    fn source_of(&self, key: &str, value: &Value, users_value: &Value) -> String {
        let mut files: Vec<&SourceFile> = self.user.iter().collect();
        // The project counts only if it changes the value, which it may lack the trust to do.
        if value != users_value {
            files.push(&self.project);
        }
        let paths: Vec<String> =
            files.iter().filter(|file| file.states(key)).map(|file| file.path.display().to_string()).collect();
        match paths.last() {
            None => DEFAULT_SOURCE.into(),
            Some(_) if value.is_array() || value.is_object() => paths.join(", "),
            Some(last) => last.clone(),
        }
    }

    fn source_of_provider(&self, name: &str) -> String {
        match self.user.iter().rev().chain([&self.project]).find(|file| file.defines_provider(name)) {
            Some(file) => file.path.display().to_string(),
            None if name == ENVIRONMENT_PROVIDER => BASE_URL_VARIABLE.into(),
            None => DEFAULT_SOURCE.into(),
        }
    }
}

impl SourceFile {
    fn read(path: PathBuf) -> Result<Self, Problem> {
        let text = read_text(&path)?;
        Ok(Self { table: text.parse().unwrap_or_default(), text, path })
    }

    /// Besides its own table, a key may stand at the top of a file, and `unattended` under `[daemon]`.
    fn states(&self, key: &str) -> bool {
        let (section, name) = key.split_once('.').unwrap_or(("", key));
        let is_under = |section: &str| self.table.get(section).is_some_and(|section| section.get(name).is_some());
        let is_at_top = self.table.get(name).is_some_and(|value| !value.is_table());
        is_under(section) || is_at_top || name == "unattended" && is_under("daemon")
    }

    fn defines_provider(&self, name: &str) -> bool {
        ConfigFile::from_text(&self.text).is_ok_and(|file| file.providers().any(|provider| provider.name == name))
    }
}

/// A finding for each config file that has keys which nothing reads.
pub fn unknown_keys(places: &Places, workspace: &Path) -> Vec<Finding> {
    let paths = user_config_paths(places).chain([workspace.join(PROJECT_CONFIG)]);
    // A file that cannot be read is reported when the config is loaded.
    paths.flat_map(SourceFile::read).filter_map(|file| unknown_keys_in(&file)).collect()
}

fn unknown_keys_in(file: &SourceFile) -> Option<Finding> {
    let UnknownKeys { mut keys, is_written_by_reasonix } = UnknownKeys::in_text(&file.text);
    if file.path.ends_with(PROJECT_CONFIG) && file.table.contains_key("daemon") {
        keys.push("daemon (it is read only from your own config)".into());
    }
    if keys.is_empty() {
        return None;
    }
    let detail = format!("{} has keys that are ignored: {}", file.path.display(), keys.join(", "));
    // Reasonix writes many keys that only it reads.
    Some(if is_written_by_reasonix {
        Finding::ok("config", detail)
    } else {
        Finding::warning("config", detail, "Check their spelling against `rx config`.")
    })
}
