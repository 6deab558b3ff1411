//! Puts one file's settings over those that came before it. This is where it is decided what needs trust.

use std::{path::Path, time::Duration};

use jiff::SignedDuration;
use reasonix_proto::{authority::Mode, peer::ServerScope};

use crate::{
    config::Config,
    file::{ConfigFile, DaemonTable, PruneTrigger, SandboxEnforcement, ToolsTable},
    import::claude_restrictions::ClaudeRestrictions,
    mcp_server::{LentServers, McpServerConfig},
    package::InstalledPackage,
    provider::ProviderConfig,
};

/// Whose file a provider is from. A project's providers never replace the user's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileOwner {
    User,
    Project,
}

impl Config {
    pub(crate) fn merge_user_file(&mut self, file: &ConfigFile) {
        self.merge_harmless_settings(file);
        self.merge_settings_that_need_trust(file);
        self.merge_providers(file, FileOwner::User);
        self.merge_daemon_settings(&file.daemon);
        for (workspace, table) in &file.workspaces {
            self.workspace_rules.entry(workspace.clone()).or_default().extend_from_slice(&table.allow);
        }
    }

    /// These only tighten, so they need no trust.
    pub(crate) fn merge_claude_restrictions(&mut self, restrictions: &ClaudeRestrictions) {
        self.policy.deny.extend_from_slice(&restrictions.deny);
        self.policy.ask.extend_from_slice(&restrictions.ask);
        self.sandbox.forbid_read.extend_from_slice(&restrictions.forbid_read);
        self.sandbox.forbid_write.extend_from_slice(&restrictions.forbid_write);
        self.disabled_servers.extend_from_slice(&restrictions.disabled_servers);
        if restrictions.forbids_full_access {
            self.loosest_mode = Mode::WorkspaceWrite;
        }
    }

    /// [`Self::trusted`] must be set first.
    pub(crate) fn merge_project_file(&mut self, file: &ConfigFile) {
        self.merge_harmless_settings(file);
        if self.trusted {
            self.merge_settings_that_need_trust(file);
            self.merge_providers(file, FileOwner::Project);
        }
    }

    /// Takes what any file may say. Rules add up, so a project can never drop one of the user's.
    fn merge_harmless_settings(&mut self, file: &ConfigFile) {
        self.mode = self.mode.min(file.mode().unwrap_or(self.mode));
        self.unattended = file.goal.unattended.unwrap_or(self.unattended);
        self.policy.deny.extend_from_slice(&file.permissions.deny);
        self.policy.ask.extend_from_slice(&file.permissions.ask);
        self.sandbox.forbid_read.extend_from_slice(&file.sandbox.forbid_read);
        self.sandbox.network = self.sandbox.network.min(file.sandbox.network.unwrap_or(self.sandbox.network));
        let limits = &mut self.sandbox.limits;
        limits.memory_bytes = limits.memory_bytes.min(file.sandbox.max_memory.map_or(u64::MAX, |size| size.0));
        limits.processes = limits.processes.min(file.sandbox.max_processes.map_or(u32::MAX, u32::from));
        self.sandbox.is_enabled |= file.sandbox.bash == Some(SandboxEnforcement::Enforce);
        self.skills.excluded_paths.extend_from_slice(&file.skills.excluded_paths);
        self.skills.disabled_skills.extend_from_slice(&file.skills.disabled_skills);
        self.skills.max_depth = file.skills.max_depth.or(self.skills.max_depth);
        self.temperature = file.agent.temperature.or(self.temperature);
        if let Some(ratio) = file.agent.compact_ratio
            && ratio.0 > 0.0
        {
            self.compact_ratio = ratio.0.clamp(0.3, 0.85);
        }
        if let Some(trigger) = file.agent.prune {
            self.prunes_for_cost = trigger == PruneTrigger::Cost;
        }
        self.merge_tool_settings(&file.tools);
    }

    fn merge_tool_settings(&mut self, tools: &ToolsTable) {
        let or_current = |given: Option<u32>, current: u32| given.filter(|seconds| *seconds > 0).unwrap_or(current);
        let timeouts = &mut self.mcp_timeouts;
        timeouts.startup = or_current(tools.mcp_startup_timeout_seconds, timeouts.startup);
        timeouts.call = or_current(tools.mcp_call_timeout_seconds, timeouts.call);
        timeouts.idle = or_current(tools.mcp_idle_seconds, timeouts.idle);
        self.max_schema_tokens = tools.max_schema_tokens.unwrap_or(self.max_schema_tokens);
        if let Some(seconds) = tools.bash_timeout_seconds {
            self.bash_timeout = (seconds > 0).then(|| Duration::from_secs(seconds));
        }
    }

    /// Takes what only the user, or a project that they trust, may say. `trust` lists the same keys.
    fn merge_settings_that_need_trust(&mut self, file: &ConfigFile) {
        self.default_model = file.default_model.clone().filter(|name| !name.is_empty()).or(self.default_model.take());
        // An empty command takes back one from an earlier file.
        let merge_command = |given: &Option<String>, current: Option<String>| {
            given.clone().or(current).filter(|command| !command.trim().is_empty())
        };
        self.verify = merge_command(&file.goal.verify, self.verify.take());
        self.setup = merge_command(&file.goal.setup, self.setup.take());
        self.review = file.goal.review.unwrap_or(self.review);
        self.escalate = merge_command(&file.goal.escalate, self.escalate.take());
        self.roles.merge(&file.agent);
        self.skills.paths.splice(..0, file.skills.paths.iter().cloned());

        self.mode = file.mode().unwrap_or(self.mode);
        self.policy.allow.extend_from_slice(&file.permissions.allow);
        self.sandbox.allow_write.extend_from_slice(&file.sandbox.allow_write);
        self.sandbox.allow_read.extend_from_slice(&file.sandbox.allow_read);
        self.sandbox.pass_env.extend_from_slice(&file.sandbox.pass_env);
        self.policy.allow_hosts.extend_from_slice(&file.sandbox.allow_hosts);
        self.sandbox.network = file.sandbox.network.unwrap_or(self.sandbox.network);
        let limits = &mut self.sandbox.limits;
        limits.memory_bytes = file.sandbox.max_memory.map_or(limits.memory_bytes, |size| size.0);
        limits.processes = file.sandbox.max_processes.map_or(limits.processes, u32::from);
        if let Some(enforcement) = file.sandbox.bash {
            self.sandbox.is_enabled = enforcement == SandboxEnforcement::Enforce;
        }
    }

    /// Takes what only the user may say.
    fn merge_daemon_settings(&mut self, daemon: &DaemonTable) {
        self.hosts.extend_from_slice(&daemon.hosts);
        self.daily_budget = daemon.daily_budget.map(|amount| amount.0).or(self.daily_budget);
        if let Some(days) = daemon.retention_days {
            self.retention = (days > 0).then(|| SignedDuration::from_hours(24 * i64::from(days)));
        }
        self.notify_command = daemon.notify_command.clone().or(self.notify_command.take());
        self.desktop_notifications = daemon.desktop_notifications.unwrap_or(self.desktop_notifications);
        self.claude_hooks = daemon.claude_hooks.unwrap_or(self.claude_hooks);
        self.unattended = daemon.unattended.unwrap_or(self.unattended);
        self.max_active_goals = daemon.max_active_goals.map_or(self.max_active_goals, usize::from);
        self.max_checks = daemon.max_checks.map_or(self.max_checks, usize::from);
        self.stall_timeout =
            daemon.stall_seconds.map_or(self.stall_timeout, |seconds| Duration::from_secs(seconds.get().into()));
    }

    /// Puts a file's providers before the others. The first becomes the default, unless the file states a default, or
    /// is a project's and the user has stated one.
    pub(crate) fn merge_providers(&mut self, file: &ConfigFile, owner: FileOwner) {
        let mut added: Vec<ProviderConfig> = file.providers().cloned().collect();
        if owner == FileOwner::Project {
            added.retain(|new| self.providers.iter().all(|old| old.name != new.name));
        }
        if file.default_model.is_some() {
            self.is_default_model_stated = true;
        } else if let Some(first) = added.first()
            && (owner == FileOwner::User || !self.is_default_model_stated)
        {
            self.default_model = Some(first.name.clone());
            self.is_default_model_stated = false;
        }
        self.providers.retain(|old| added.iter().all(|new| new.name != old.name));
        self.providers.splice(..0, added);
    }

    /// Adds the MCP servers that `file` declares. They replace any that have the same names.
    pub(crate) fn merge_servers(&mut self, servers: Vec<McpServerConfig>, scope: ServerScope, file: &Path) {
        let is_untrusted = scope == ServerScope::Project && !self.trusted;
        let known = if is_untrusted { &mut self.untrusted_servers } else { &mut self.servers };
        for mut server in servers {
            server.scope = scope;
            server.file = file.into();
            known.insert(server.name.clone(), server);
        }
    }

    /// This config, with the MCP servers that a client has lent to a session.
    pub fn with_lent_servers(mut self, lent: Option<&LentServers>) -> Self {
        if let Some(servers) = lent {
            self.merge_servers(servers.to_vec(), ServerScope::Client, Path::new(""));
        }
        self
    }

    /// Adds the enabled packages, with their hooks and servers. A package's server never replaces another.
    pub(crate) fn merge_packages(&mut self, installed: Vec<InstalledPackage>) {
        for entry in installed.into_iter().filter(|entry| entry.enabled) {
            self.manifests.push(entry.manifest_path());
            match entry.package {
                Ok(package) => {
                    self.hooks.add(&package.manifest_path, package.hooks.clone(), Some(&package));
                    let mut servers = package.servers.clone();
                    servers.retain(|server| !self.servers.contains_key(&server.name));
                    self.merge_servers(servers, ServerScope::Extension, &package.manifest_path);
                    self.packages.push(package);
                }
                Err(error) => self.load_warnings.push(format!("the extension {} is left out: {error}", entry.name)),
            }
        }
        self.packages
            .sort_by_key(|package| (package.sidecar.as_ref().map(|sidecar| sidecar.priority), package.name.clone()));
    }
}

#[cfg(test)]
mod tests {
    use reasonix_proto::Environment;
    use serde_json::{Value, json};

    use crate::{report, test_files::TestFiles};

    /// `expected` is the value of `key` while the project is not trusted, and then once it is.
    #[track_caller]
    fn check(user: &str, project: &str, key: &str, expected: Value) {
        let files = TestFiles::new();
        files.write("config/config.toml", user);
        files.write("work/reasonix.toml", project);
        let values = [files.load_untrusted(), files.load_trusted()].map(|config| {
            let settings = report::settings(&files.places, &files.workspace, &config.unwrap(), &Environment::new());
            settings.unwrap().into_iter().find(|setting| setting.key == key).unwrap().value
        });
        assert_eq!(json!(values), expected);
    }

    #[test]
    fn a_project_can_always_tighten() {
        check("", "permissions.mode = 'deny'", "permissions.mode", json!(["read-only", "read-only"]));
        check("", "sandbox.network = false", "sandbox.network", json!([false, false]));
        check("sandbox.network = true", "sandbox.network = 'listed'", "sandbox.network", json!(["listed", "listed"]));
        check("", "sandbox.max_processes = 9", "sandbox.max_processes", json!([9, 9]));
        let both = json!([["a", "b"], ["a", "b"]]);
        check("sandbox.forbid_read = ['a']", "sandbox.forbid_read = ['b']", "sandbox.forbid_read", both);
    }

    #[test]
    fn a_project_needs_trust_to_loosen_and_never_sets_the_daemons_keys() {
        check("sandbox.network = false", "sandbox.network = true", "sandbox.network", json!([false, true]));
        check("", "sandbox.allow_hosts = ['a.test']", "sandbox.allow_hosts", json!([[], ["a.test"]]));
        check("", "sandbox.pass_env = ['A']", "sandbox.pass_env", json!([[], ["A"]]));
        check("", "sandbox.allow_read = ['~']", "sandbox.allow_read", json!([[], ["~"]]));
        check(
            "sandbox.max_memory = '1GiB'",
            "sandbox.max_memory = '2 gib'",
            "sandbox.max_memory",
            json!(["1024MiB", "2048MiB"]),
        );
        check("", "sandbox.bash = 'off'", "sandbox.bash", json!(["enforce", "off"]));
        check("verify = 'mine'", "goal.verify = ''", "goal.verify", json!(["mine", null]));
        check("", "daemon.max_active_goals = 1", "daemon.max_active_goals", json!([32, 32]));
    }

    #[test]
    fn ask_in_a_config_that_reasonix_wrote_chooses_no_mode() {
        check("permissions.mode = 'ask'", "", "permissions.mode", json!(["ask", "ask"]));
        let unchanged = json!(["workspace-write", "workspace-write"]);
        check("config_version = 1\npermissions.mode = 'ask'", "", "permissions.mode", unchanged);
    }

    #[test]
    fn a_projects_first_provider_is_the_default_unless_the_user_stated_one() {
        let provider = |name| format!("[[providers]]\nname = '{name}'\nbase_url = 'http://a.test'\nmodel = 'm'");
        check(&provider("mine"), &provider("ours"), "default_model", json!(["mine/m", "ours/m"]));
        let stated = format!("default_model = 'mine'\n{}", provider("mine"));
        check(&stated, &provider("ours"), "default_model", json!(["mine/m", "mine/m"]));
    }
}
