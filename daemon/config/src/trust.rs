//! The settings of a repository that could loosen policy, start a program, or redirect a request or key.

use std::path::Path;

use reasonix_proto::authority::Trust;
use toml::{Table, Value};

pub const SETTINGS: &str = ".reasonix/settings.json";

/// Files that name programs to start. Their whole content needs trust, except that of Claude Code's only the hooks do.
pub const PROGRAM_FILES: [&str; 4] =
    [crate::MCP_JSON, SETTINGS, ".claude/settings.json", ".claude/settings.local.json"];

/// The part of one of Claude Code's settings files that we read. It rewrites the rest by itself all the time.
pub fn claudes_hooks(path: &Path) -> String {
    let text = crate::read_text(path).unwrap_or_default();
    match serde_json::from_str::<serde_json::Value>(&text) {
        Ok(settings) if settings["hooks"].as_object().is_none_or(serde_json::Map::is_empty) => String::new(),
        Ok(settings) => serde_json::json!({"hooks": settings["hooks"]}).to_string(),
        Err(_) if text.contains("\"hooks\"") => text,
        Err(_) => String::new(),
    }
}

/// Keys of `reasonix.toml` that do, whatever their value.
const GATED: &[&str] = &[
    "default_model",
    "fallback_model",
    "planner_model",
    "agent.fallback_model",
    "agent.planner_model",
    "agent.subagent_model",
    "agent.subagent_models",
    "agent.subagent_effort",
    "agent.subagent_efforts",
    "agent.max_subagent_depth",
    "agent.max_subagent_concurrency",
    "agent.auto_plan",
    "provider",
    "providers",
    "verify",
    "goal.verify",
    "goal.setup",
    "plugins",
    "skills.paths",
    "permissions.allow",
    "sandbox.allow_write",
];

/// `toml` is the text of the workspace's `reasonix.toml`, `programs` that of its [`PROGRAM_FILES`], and `granted`
/// the fingerprint that the user trusted.
pub fn assess(workspace: &Path, toml: &str, programs: &[String; 4], granted: Option<&str>) -> Trust {
    let table = Value::Table(toml.parse::<Table>().unwrap_or_default());
    let get = |key: &str| key.split('.').try_fold(&table, |value, name| value.get(name));
    let loosens =
        |key: &'static str, looser: &[Value]| get(key).is_some_and(|value| looser.contains(value)).then_some(key);
    let by_value = [
        loosens("permissions.mode", &["allow", "workspace-write", "danger-full-access"].map(Value::from)),
        loosens("sandbox.network", &[true.into()]),
        loosens("sandbox.bash", &["off".into()]),
    ];
    let (mut settings, mut hasher) = (Vec::new(), blake3::Hasher::new());
    for key in GATED.iter().copied().chain(by_value.into_iter().flatten()) {
        if let Some(value) = get(key).filter(|value| !value.as_array().is_some_and(Vec::is_empty)) {
            hasher.update(format!("{key} = {value}\n").as_bytes());
            settings.push(format!("{key} = {}", without_keys(value.clone())));
        }
    }
    for (name, text) in PROGRAM_FILES.iter().zip(programs) {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !text.is_empty() {
            settings.push(format!("{name} = {text}"));
            hasher.update(format!("{name} = {text}\n").as_bytes());
        }
    }
    let fingerprint = hasher.finalize().to_hex().to_string();
    Trust { workspace: workspace.into(), trusted: granted == Some(&fingerprint), settings, fingerprint }
}

fn without_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_keys).collect::<Vec<_>>().into(),
        Value::Table(table) => {
            let shown = |(name, value): (String, Value)| {
                let value = if name == "api_key" { "…".into() } else { without_keys(value) };
                (name, value)
            };
            Value::Table(table.into_iter().map(shown).collect())
        }
        other => other,
    }
}

/// What to tell the user of settings that are not in force.
pub fn warning(trust: &Trust) -> Option<String> {
    let names: Vec<&str> = trust.settings.iter().filter_map(|setting| setting.split(' ').next()).collect();
    (!trust.trusted && !names.is_empty()).then(|| {
        format!("this repository is not trusted, so these of its settings were ignored: {}. `rx trust` shows them and allows them", names.join(", "))
    })
}
