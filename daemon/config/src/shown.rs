//! The config as a person is shown it: each value with its source, and what is in the files to no effect.

use std::path::{Path, PathBuf};

use reasonix_proto::{
    Environment, Problem,
    health::{Finding, Setting},
    socket::Places,
};
use reasonix_sandbox::Program;
use serde_json::{Value, json};

use crate::{Config, file::ConfigFile, read_text};

const DEFAULT: &str = "default";

/// The one that wins comes last.
fn files(places: &Places, workspace: &Path) -> Vec<PathBuf> {
    places.config_folders().map(|folder| folder.join("config.toml")).chain([workspace.join("reasonix.toml")]).collect()
}

fn values(config: &Config) -> Vec<(&'static str, Value)> {
    let rules =
        |rules: &[reasonix_core::policy::Rule]| json!(rules.iter().map(ToString::to_string).collect::<Vec<_>>());
    let (roles, skills) = (&config.roles, &config.skills);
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
        ("goal.unattended", json!(config.unattended)),
        ("permissions.mode", json!(config.mode)),
        ("permissions.allow", rules(&config.policy.allow)),
        ("permissions.ask", rules(&config.policy.ask)),
        ("permissions.deny", rules(&config.policy.deny)),
        ("sandbox.bash", json!(if config.sandbox.is_enabled { "enforce" } else { "off" })),
        ("sandbox.network", json!(config.sandbox.network)),
        ("sandbox.allow_write", json!(config.sandbox.allow_write)),
        ("sandbox.forbid_read", json!(config.sandbox.forbid_read)),
        ("tools.bash_timeout_seconds", json!(config.bash_timeout.unwrap_or_default().as_secs())),
        ("tools.mcp_startup_timeout_seconds", json!(config.patience.startup)),
        ("tools.mcp_call_timeout_seconds", json!(config.patience.call)),
        ("tools.mcp_idle_seconds", json!(config.patience.idle)),
        ("tools.max_schema_tokens", json!(config.max_schema_tokens)),
        ("skills.paths", json!(skills.paths)),
        ("skills.excluded_paths", json!(skills.excluded_paths)),
        ("skills.disabled_skills", json!(skills.disabled_skills)),
        ("skills.max_depth", json!(skills.depth())),
        ("daemon.max_active_goals", json!(config.max_active_goals)),
        ("daemon.stall_seconds", json!(config.stall.as_secs())),
        ("daemon.daily_budget", json!(config.daily_budget)),
        ("daemon.retention_days", json!(config.retention.map_or(0, |age| age.as_hours() / 24))),
        ("daemon.notify_command", json!(config.notify_command)),
        ("daemon.desktop_notifications", json!(config.desktop_notifications)),
        ("daemon.claude_hooks", json!(config.claude_hooks)),
        ("daemon.hosts", json!(config.hosts)),
    ]
}

/// Some keys may also stand at the top of a file, or under `[daemon]`.
fn states(table: &toml::Table, key: &str) -> bool {
    let (section, name) = key.split_once('.').unwrap_or(("", key));
    let has = |section: &str| table.get(section).is_some_and(|section| section.get(name).is_some());
    has(section) || table.get(name).is_some_and(|value| !value.is_table()) || name == "unattended" && has("daemon")
}

pub fn settings(
    places: &Places,
    workspace: &Path,
    config: &Config,
    env: &Environment,
) -> Result<Vec<Setting>, Problem> {
    let read = |path: PathBuf| Ok((read_text(&path)?.parse().unwrap_or_default(), path.display().to_string()));
    let files: Vec<(toml::Table, String)> =
        files(places, workspace).into_iter().map(read).collect::<Result<_, Problem>>()?;
    // The project counts for a value only if it changes it, which it may lack the trust to do.
    let source = |key: &str, is_list: bool, by_project: bool| {
        let stating = files[..files.len() - usize::from(!by_project)].iter().filter(|(table, _)| states(table, key));
        let names: Vec<&str> = stating.map(|(_, name)| name.as_str()).collect();
        if is_list && !names.is_empty() { names.join(", ") } else { names.last().unwrap_or(&DEFAULT).to_string() }
    };
    let user = Config::of_user(places)?;
    let default = config.model(None, env).ok().map(|model| model.reference());
    let from = match default.as_ref().is_some_and(|model| model.starts_with("env/")) {
        true => "REASONIX_BASE_URL and REASONIX_MODEL".into(),
        false => source("default_model", false, config.default_model != user.default_model),
    };
    let mut all = vec![Setting {
        key: "default_model".into(),
        value: json!(default.or(config.default_model.clone())),
        source: from,
    }];
    let mut models = config.models(env)?;
    models.dedup_by(|a, b| a.0.provider == b.0.provider);
    for (model, problem) in models {
        let defines = |(table, path): &&(toml::Table, String)| {
            ConfigFile::parse(Path::new(path), &table.to_string())
                .is_ok_and(|file| file.providers().any(|each| each.name == model.provider))
        };
        let (users, project) = files.split_at(files.len() - 1);
        let file = users.iter().rev().chain(project).find(defines).map(|(_, path)| path.as_str());
        let source = file.unwrap_or(if model.provider == "env" { "REASONIX_BASE_URL" } else { DEFAULT }).to_owned();
        let address = format!("{}{}", model.url.origin().ascii_serialization(), model.url.path());
        let command = model.serve.map(|serve| match &serve.launch.program {
            Program::Shell(line) => json!(line),
            Program::Exec(name, arguments) => json!([std::slice::from_ref(name), arguments].concat()),
        });
        let stated = [("url", Some(address.into())), ("command", command)]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        all.extend(stated.map(|(name, value)| Setting {
            key: format!("providers.{}.{name}", model.provider),
            value,
            source: source.clone(),
        }));
        let (value, source) = match (model.key, problem) {
            (Some((_, source)), _) => ("set", source.to_string()),
            (None, Some(problem)) => ("missing", problem.message),
            (None, None) => continue,
        };
        all.push(Setting { key: format!("providers.{}.key", model.provider), value: value.into(), source });
    }
    for ((key, value), (_, users)) in values(config).into_iter().zip(values(&user)) {
        all.push(Setting {
            key: key.into(),
            source: source(key, value.is_array() || value.is_object(), value != users),
            value,
        });
    }
    let server = |server: &crate::McpServerConfig| Setting {
        key: format!("plugins.{}", server.name),
        value: json!(server.transport()),
        source: server.file.display().to_string(),
    };
    Ok(all.into_iter().chain(config.servers.values().map(server)).collect())
}

pub fn unknown_keys(places: &Places, workspace: &Path) -> Vec<Finding> {
    let of_file = |path: PathBuf| {
        let text = read_text(&path).ok()?;
        let (mut keys, is_reasonixs) = ConfigFile::unknown_keys(&text);
        if path.ends_with("reasonix.toml") && text.parse::<toml::Table>().is_ok_and(|file| file.contains_key("daemon"))
        {
            keys.push("daemon (it is read only from your own config)".into());
        }
        let detail = format!("{} has keys that are ignored: {}", path.display(), keys.join(", "));
        (!keys.is_empty()).then(|| match is_reasonixs {
            true => Finding::ok("config", detail),
            false => Finding::warning("config", detail, "Check their spelling against `rx config`."),
        })
    };
    files(places, workspace).into_iter().filter_map(of_file).collect()
}
