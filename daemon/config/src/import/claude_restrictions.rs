//! What Claude Code's settings forbid, in our terms. What they allow is never taken over.

use std::path::Path;

use reasonix_core::policy::Rule;
use reasonix_proto::{Code, Problem};
use serde::Deserialize;
use serde_json::Value;

use crate::text::parse_json_object;

/// The restrictions in one settings file.
#[derive(Debug, Default)]
pub(crate) struct ClaudeRestrictions {
    pub(crate) deny: Vec<Rule>,
    pub(crate) ask: Vec<Rule>,
    pub(crate) forbid_read: Vec<String>,
    pub(crate) forbid_write: Vec<String>,
    /// The servers of `.mcp.json` that must not be started.
    pub(crate) disabled_servers: Vec<String>,
    pub(crate) forbids_full_access: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct ClaudeSettings {
    permissions: ClaudePermissions,
    sandbox: ClaudeSandbox,
    disabled_mcpjson_servers: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct ClaudePermissions {
    deny: Vec<String>,
    ask: Vec<String>,
    disable_bypass_permissions_mode: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct ClaudeSandbox {
    allow_unsandboxed_commands: Option<bool>,
    filesystem: ClaudeFilesystem,
    network: ClaudeNetwork,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct ClaudeFilesystem {
    deny_read: Vec<String>,
    deny_write: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct ClaudeNetwork {
    denied_domains: Vec<String>,
}

impl ClaudeRestrictions {
    /// A file that cannot be understood is an error, since it may forbid something. `path` is only for that error.
    pub(crate) fn parse(path: &Path, text: &str) -> Result<Self, Problem> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Problem::new(
                Code::Config,
                format!("{}: {cause}", path.display()),
                "Fix that file, since its restrictions hold here too.",
            )
        };
        let ClaudeSettings { permissions, sandbox, disabled_mcpjson_servers } =
            parse_json_object(text).map_err(|error| invalid(&error))?;
        let rules = |written: &[String]| {
            let ours = written.iter().flat_map(|rule| our_rules(rule));
            ours.map(|rule| rule.parse().map_err(|error| invalid(&error))).collect::<Result<Vec<Rule>, _>>()
        };
        let mut deny = permissions.deny;
        deny.extend(sandbox.network.denied_domains.iter().map(|domain| format!("WebFetch(domain:{domain})")));
        if sandbox.allow_unsandboxed_commands == Some(false) {
            deny.push("Unsandboxed".into());
        }
        // The sandbox takes whole files and folders, so the rules cover what a pattern names besides.
        deny.extend(sandbox.filesystem.deny_read.iter().map(|path| format!("Read({path})")));
        deny.extend(sandbox.filesystem.deny_write.iter().map(|path| format!("Edit({path})")));
        let folders = |paths: Vec<String>| paths.iter().map(|path| path.trim_end_matches("/**").into()).collect();
        let bypass = permissions.disable_bypass_permissions_mode;
        Ok(Self {
            deny: rules(&deny)?,
            ask: rules(&permissions.ask)?,
            forbid_read: folders(sandbox.filesystem.deny_read),
            forbid_write: folders(sandbox.filesystem.deny_write),
            disabled_servers: disabled_mcpjson_servers,
            forbids_full_access: bypass == "disable" || bypass == true,
        })
    }
}

/// Our rules for one of Claude Code's. Where its pattern can be read in two ways, they cover both.
pub fn our_rules(written: &str) -> Vec<String> {
    let written = written.trim();
    let (tool, pattern) = written.split_once('(').map_or((written, None), |(tool, rest)| (tool, Some(rest)));
    let tool = match tool {
        "Write" | "MultiEdit" => "Edit",
        "Task" | "Agent" => "task",
        "Skill" => "run_skill",
        "TodoWrite" => "todo_write",
        other => other,
    };
    match pattern.map(|rest| rest.strip_suffix(')')) {
        None => vec![tool.into()],
        Some(None) => vec![written.into()],
        Some(Some(path)) if matches!(tool, "Read" | "Edit" | "Grep" | "Glob" | "LS") => {
            globs_for(path).iter().flat_map(|glob| [format!("{tool}({glob})"), format!("{tool}({glob}/*)")]).collect()
        }
        // A profile is named here as `explore`, and there as `Explore`.
        Some(Some(name)) if tool == "task" && name != name.to_lowercase() => {
            vec![format!("task({name})"), format!("task({})", name.to_lowercase())]
        }
        Some(Some(pattern)) => vec![format!("{tool}({pattern})")],
    }
}

/// Claude Code's paths follow `.gitignore`, where `//` begins an absolute one.
fn globs_for(path: &str) -> Vec<String> {
    let path = path.trim_end_matches("/**").trim_end_matches('/');
    let mut globs = if let Some(absolute) = path.strip_prefix("//") {
        vec![format!("/{absolute}")]
    } else if path.starts_with("~/") {
        vec![reasonix_base::paths::expand_home(path, std::env::home_dir().as_deref()), path.into()]
    } else if let Some(from_root) = path.strip_prefix('/') {
        vec![from_root.into(), path.into()]
    } else if path.contains('/') {
        vec![path.into()]
    } else {
        vec![format!("**/{path}")]
    };
    let without_folders: Vec<String> =
        globs.iter().filter(|glob| glob.contains("/**/")).map(|glob| glob.replace("/**/", "/")).collect();
    globs.extend(without_folders);
    globs
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_rule_is_put_in_our_terms() {
        for (written, expected) in [
            ("Bash(git push:*)", "Bash(git push:*)"),
            ("Read(./.env)", "Read(./.env) Read(./.env/*)"),
            ("Read(*.pem)", "Read(**/*.pem) Read(**/*.pem/*)"),
            ("Write(//etc/**)", "Edit(/etc) Edit(/etc/*)"),
            ("Edit(src/**/a)", "Edit(src/**/a) Edit(src/**/a/*) Edit(src/a) Edit(src/a/*)"),
            ("Agent(Explore)", "task(Explore) task(explore)"),
            ("Skill", "run_skill"),
        ] {
            assert_eq!(super::our_rules(written).join(" "), expected);
        }
    }
}
