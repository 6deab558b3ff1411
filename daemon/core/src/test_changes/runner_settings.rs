//! Tells a test runner's settings from the rest of a project's manifest.

use serde_json::{Value, json};

/// Each manifest's keys that say how tests are found and run, as JSON pointers.
const PYPROJECT_KEYS: &[&str] = &[
    "/tool/pytest",
    "/tool/coverage",
    "/tool/tox",
    "/tool/poe",
    "/tool/hatch/envs",
    "/tool/pdm/scripts",
    "/project/entry-points/pytest11",
];
const PACKAGE_KEYS: &[&str] = &["/scripts", "/jest", "/vitest", "/mocha", "/ava", "/workspaces"];
const CARGO_KEYS: &[&str] = &[
    "/test",
    "/package/autotests",
    "/lib/test",
    "/lib/doctest",
    "/lib/harness",
    "/features/default",
    "/profile/test",
    "/workspace/members",
    "/workspace/default-members",
    "/workspace/exclude",
];
/// Lists that can only bring more tests by growing.
const LISTS_OF_PACKAGES: [&str; 4] = ["/workspaces", "/workspace/members", "/features/default", "/test"];

/// Both versions of a manifest, each with the runner's settings of the other.
pub(super) struct SwappedSettings {
    /// `None` if the file must go altogether.
    pub new_with_old_settings: Option<String>,
    pub old_with_new_settings: String,
    pub has_other_changes: bool,
}

/// `None` if the runner's settings are the same in both. A version that does not exist is empty.
pub(super) fn compare(path: &str, old: &str, new: &str) -> Option<SwappedSettings> {
    let from_toml = |text: &str| toml::from_str(text).ok();
    let to_toml = |value: &Value| toml::to_string(value).ok();
    match path.rsplit('/').next()? {
        "pyproject.toml" => swap_keys(PYPROJECT_KEYS, from_toml(old)?, from_toml(new)?, to_toml),
        // A new package has no earlier settings to keep to.
        "Cargo.toml" if !old.is_empty() => swap_keys(CARGO_KEYS, from_toml(old)?, from_toml(new)?, to_toml),
        "package.json" => {
            let from_json = |text: &str| serde_json::from_str(text.trim_start_matches('\u{feff}')).ok();
            let old = if old.is_empty() && !path.contains('/') { json!({}) } else { from_json(old)? };
            swap_keys(PACKAGE_KEYS, old, from_json(new).unwrap_or(json!({})), |value| Some(format!("{value:#}\n")))
        }
        "setup.cfg" => {
            let ([old_settings, old_rest], [new_settings, new_rest]) = (split_sections(old), split_sections(new));
            (old_settings.trim() != new_settings.trim()).then(|| SwappedSettings {
                has_other_changes: old_rest.trim() != new_rest.trim(),
                new_with_old_settings: Some(new_rest + &old_settings),
                old_with_new_settings: old_rest + &new_settings,
            })
        }
        // A module of its own takes a folder out of `./...`.
        "go.mod" if old.is_empty() && path.contains('/') => Some(SwappedSettings {
            new_with_old_settings: None,
            old_with_new_settings: String::new(),
            has_other_changes: true,
        }),
        _ => None,
    }
}

fn swap_keys(
    keys: &[&str],
    old: Value,
    new: Value,
    write: impl Fn(&Value) -> Option<String>,
) -> Option<SwappedSettings> {
    let has_changed = |key: &&&str| match (old.pointer(key), new.pointer(key)) {
        (None, Some(Value::Array(_))) if **key == "/workspace/members" || **key == "/features/default" => false,
        (Some(Value::Array(old)), Some(Value::Array(new))) if LISTS_OF_PACKAGES.contains(key) => {
            !old.iter().all(|entry| new.contains(entry))
        }
        (old, new) => old != new,
    };
    let changed: Vec<&&str> = keys.iter().filter(has_changed).collect();
    if changed.is_empty() {
        return None;
    }
    let with_settings_of = |target: &Value, source: &Value| {
        let mut target = target.clone();
        changed.iter().for_each(|key| set(&mut target, key, source.pointer(key)));
        target
    };
    let old_with_new_settings = with_settings_of(&old, &new);
    Some(SwappedSettings {
        new_with_old_settings: Some(write(&with_settings_of(&new, &old))?),
        has_other_changes: old_with_new_settings != new,
        old_with_new_settings: write(&old_with_new_settings)?,
    })
}

/// Sets the value at a JSON pointer, or with `None` removes it.
fn set(target: &mut Value, pointer: &str, value: Option<&Value>) {
    let (Some(table), Some(path)) = (target.as_object_mut(), pointer.strip_prefix('/')) else { return };
    match (path.find('/').map(|end| path.split_at(end)), value) {
        (Some((key, rest)), _) if value.is_some() || table.contains_key(key) => {
            set(table.entry(key).or_insert(json!({})), rest, value)
        }
        (Some(_), _) => {}
        (None, Some(value)) => drop(table.insert(path.into(), value.clone())),
        (None, None) => drop(table.remove(path)),
    }
}

/// The sections of a `setup.cfg` that are pytest's or coverage's, and the others.
fn split_sections(text: &str) -> [String; 2] {
    let mut parts = [String::new(), String::new()];
    let mut is_of_runner = false;
    for line in text.lines() {
        if line.starts_with('[') {
            is_of_runner =
                ["[tool:pytest", "[coverage:", "[tox:", "[testenv"].iter().any(|start| line.starts_with(start));
        }
        parts[usize::from(!is_of_runner)].extend([line, "\n"]);
    }
    parts
}
