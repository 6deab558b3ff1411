//! Finds the settings of a project that could loosen the policy, start a program, or redirect a request or a key.

use std::path::Path;

use reasonix_proto::{Problem, authority::Trust};
use toml::{Table, Value};

use crate::project::ProjectSettings;

/// The keys of `reasonix.toml` that need trust, whatever their value. Their order is part of every stored fingerprint.
const KEYS_THAT_NEED_TRUST: &[&str] = &[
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
    "goal.review",
    "goal.escalate",
    "plugins",
    "skills.paths",
    "permissions.allow",
    "sandbox.allow_write",
    "sandbox.allow_read",
    "sandbox.allow_hosts",
    "sandbox.pass_env",
    "sandbox.max_memory",
    "sandbox.max_processes",
];
/// What the ledger's record of trust ends in, after the fingerprint, if the settings had a hook that can refuse a call.
const GUARDED_MARK: &str = " guarded";

/// What the ledger is to keep when the user trusts the settings of `workspace`, which have this fingerprint.
pub fn trust_record(workspace: &Path, fingerprint: String) -> Result<String, Problem> {
    Ok(fingerprint + if ProjectSettings::read(workspace)?.has_guard_hooks() { GUARDED_MARK } else { "" })
}

/// Whether the user once trusted guard hooks here, which no longer run because the settings have changed since.
pub(crate) fn have_guards_lapsed(trust: &Trust, project: &ProjectSettings, record: Option<&str>) -> bool {
    !trust.trusted && record.is_some_and(|record| record.ends_with(GUARDED_MARK) || project.has_guard_hooks())
}

/// The settings of the project at `workspace` that need trust, and whether they have it.
///
/// `trusted_fingerprint` is the fingerprint that they had when the user trusted them.
pub fn trust_of(workspace: &Path, trusted_fingerprint: Option<&str>) -> Result<Trust, Problem> {
    Ok(assess(workspace, &ProjectSettings::read(workspace)?, trusted_fingerprint))
}

/// [`trust_of`], for settings that have been read already.
pub(crate) fn assess(workspace: &Path, project: &ProjectSettings, trusted_fingerprint: Option<&str>) -> Trust {
    let table = Value::Table(project.config_file.text.parse::<Table>().unwrap_or_default());
    let value_of = |key: &str| key.split('.').try_fold(&table, |value, name| value.get(name));
    // These keys need trust only with a value that loosens.
    let loose_values: [(&str, &[Value]); 3] = [
        ("permissions.mode", &["allow", "workspace-write", "danger-full-access"].map(Value::from)),
        ("sandbox.network", &[true.into(), "listed".into()]),
        ("sandbox.bash", &["off".into()]),
    ];
    let loosened = loose_values.iter().filter(|(key, loose)| value_of(key).is_some_and(|value| loose.contains(value)));

    let mut settings = Vec::new();
    let mut hasher = blake3::Hasher::new();
    for key in KEYS_THAT_NEED_TRUST.iter().chain(loosened.map(|(key, _)| key)) {
        if let Some(value) = value_of(key).filter(|value| !value.as_array().is_some_and(Vec::is_empty)) {
            hasher.update(format!("{key} = {value}\n").as_bytes());
            settings.push(format!("{key} = {}", without_api_keys(value.clone())));
        }
    }
    for file in project.program_files() {
        let one_line = file.text.split_whitespace().collect::<Vec<_>>().join(" ");
        if !one_line.is_empty() {
            let setting = format!("{} = {one_line}", file.name);
            hasher.update(format!("{setting}\n").as_bytes());
            settings.push(setting);
        }
    }
    let fingerprint = hasher.finalize().to_hex().to_string();
    let trusted = trusted_fingerprint.is_some_and(|record| record.trim_end_matches(GUARDED_MARK) == fingerprint);
    Trust { workspace: workspace.into(), trusted, settings, fingerprint }
}

/// A value as it may be shown, with `…` for each `api_key` in it.
fn without_api_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_api_keys).collect::<Vec<_>>().into(),
        Value::Table(table) => {
            let hide = |(name, value): (String, Value)| {
                let value = if name == "api_key" { "…".into() } else { without_api_keys(value) };
                (name, value)
            };
            Value::Table(table.into_iter().map(hide).collect())
        }
        other => other,
    }
}

/// What to tell the user of the settings that are not in force for lack of trust, if there are any.
pub(crate) fn warning(trust: &Trust) -> Option<String> {
    if trust.trusted || trust.settings.is_empty() {
        return None;
    }
    let names: Vec<&str> = trust.settings.iter().filter_map(|setting| setting.split(' ').next()).collect();
    Some(format!(
        "this repository is not trusted, so these of its settings were ignored: {}. `rx trust` shows them and allows them",
        names.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use crate::test_files::TestFiles;

    /// The ledger keeps fingerprints, so a change to what is hashed would end every user's trust in every project.
    #[test]
    fn the_fingerprint_is_the_hash_of_the_settings_that_need_trust() {
        let files = TestFiles::new();
        files.write("work/reasonix.toml", "sandbox = { network = true, forbid_read = ['a'] }\nverify = 'make'");
        files.write("work/.mcp.json", "{\n  \"mcpServers\": {}\n}");
        files.write("work/.claude/settings.local.json", r#"{"model": "x", "hooks": {"Stop": []}}"#);
        let hashed = "verify = \"make\"\nsandbox.network = true\n.mcp.json = { \"mcpServers\": {} }\n\
                      .claude/settings.local.json = {\"hooks\":{\"Stop\":[]}}\n";
        assert_eq!(files.fingerprint().unwrap(), blake3::hash(hashed.as_bytes()).to_hex().as_str());
    }
}
