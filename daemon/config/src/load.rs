//! Reads the files of a config, in the order in which they override each other.

use std::path::Path;

use reasonix_proto::{Problem, peer::ServerScope, socket::Places};

use crate::{
    config::{Config, DotenvVariable},
    dotenv,
    dotenv::DOTENV,
    file::{ConfigFile, USER_CONFIG},
    import::{claude, claude_restrictions::ClaudeRestrictions, hooks, mcp_json},
    package,
    project::ProjectSettings,
    secrets::ProjectSecrets,
    text::read_text,
    trust,
};

impl Config {
    /// The user's own settings, with no project's.
    pub fn of_user(places: &Places) -> Result<Self, Problem> {
        let mut config = Self::defaults(places);
        for folder in places.config_folders() {
            config.load_config_folder(folder)?;
        }
        if let Some(path) = claude::user_settings_path() {
            let text = read_text(&path)?;
            config.merge_claude_restrictions(&ClaudeRestrictions::parse(&path, &text)?);
            if config.claude_hooks {
                config.add_claude_hooks(&path, &claude::hooks_text(&text))?;
            }
        }
        config.merge_packages(package::installed(places)?);
        Ok(config)
    }

    /// The user's settings, with those of the project at `workspace` over them.
    ///
    /// `trusted_fingerprint` is the fingerprint that the project's settings had when the user trusted them. Unless
    /// they have it still, only those of them count that cannot do harm.
    pub fn load(places: &Places, workspace: &Path, trusted_fingerprint: Option<&str>) -> Result<Self, Problem> {
        let mut config = Self::of_user(places)?;
        let project = ProjectSettings::read(workspace)?;
        let trust = trust::assess(workspace, &project, trusted_fingerprint);
        config.trusted = trust.trusted;
        config.untrusted_warning = trust::warning(&trust);
        config.have_guards_lapsed = trust::have_guards_lapsed(&trust, &project, trusted_fingerprint);
        config.policy.allow.extend(config.workspace_rules.remove(workspace).unwrap_or_default());
        config.merge_project_file(&project.config);
        project.claude_restrictions.iter().for_each(|restrictions| config.merge_claude_restrictions(restrictions));
        config.project_secrets = ProjectSecrets::find(workspace);
        if trust.trusted {
            config.load_project_hooks(&project)?;
            config.load_project_dotenv(&workspace.join(DOTENV));
        }
        match mcp_json::parse(&project.mcp_json.path, &project.mcp_json.text) {
            Ok(mut servers) => {
                servers.retain(|server| !config.disabled_servers.contains(&server.name));
                config.merge_servers(servers, ServerScope::Project, &project.mcp_json.path)
            }
            Err(problem) => config.mcp_json_problem = Some(problem),
        }
        config.merge_servers(project.config.plugins, ServerScope::Project, &project.config_file.path);
        Ok(config)
    }

    fn load_config_folder(&mut self, folder: &Path) -> Result<(), Problem> {
        let config_path = folder.join(USER_CONFIG);
        let file = ConfigFile::read(&config_path)?;
        self.merge_user_file(&file);
        self.merge_servers(file.plugins, ServerScope::User, &config_path);

        let dotenv_path = folder.join(DOTENV);
        for (name, value) in dotenv::parse(&dotenv_path, &read_text(&dotenv_path)?)? {
            self.user_dotenv.insert(name, DotenvVariable { value, file: dotenv_path.clone() });
        }

        let hooks_path = folder.join(hooks::USER_SETTINGS);
        self.hooks.add(&hooks_path, hooks::parse(&hooks_path, &read_text(&hooks_path)?)?, None);
        Ok(())
    }

    fn load_project_hooks(&mut self, project: &ProjectSettings) -> Result<(), Problem> {
        for file in &project.claude_hooks {
            self.project_variables.extend(claude::variables(&file.text));
            // If the workspace is the home folder, one of these is the user's own file, which is loaded already.
            if self.claude_hooks && Some(&file.path) != claude::user_settings_path().as_ref() {
                self.add_claude_hooks(&file.path, &file.text)?;
            }
        }
        self.hooks.add(&project.hooks.path, hooks::parse(&project.hooks.path, &project.hooks.text)?, None);
        Ok(())
    }

    /// A mistake in Claude Code's hooks is only a warning, since they may use a form that only Claude Code knows,
    /// unless one of them is a guard.
    fn add_claude_hooks(&mut self, path: &Path, text: &str) -> Result<(), Problem> {
        match hooks::parse(path, text) {
            Ok(declared) => self.hooks.add(path, declared, None),
            Err(problem) if text.contains("PreToolUse") => return Err(problem),
            Err(problem) => self.hooks.warnings.push(format!("{problem}, so its hooks never run")),
        }
        Ok(())
    }

    /// A project's `.env` is there for the project's own programs, so nothing in it is an error.
    fn load_project_dotenv(&mut self, path: &Path) {
        // Some projects keep a Python environment in a folder of this name.
        if !path.is_file() {
            return;
        }
        match read_text(path) {
            Ok(text) => self.project_dotenv = dotenv::parse_leniently(&text),
            Err(problem) => self.load_warnings.push(format!("{problem}, so its variables are left out")),
        }
    }
}

#[cfg(test)]
mod tests {
    use reasonix_proto::Environment;

    use crate::{report, test_files::TestFiles};

    /// One of each file that is ours to read.
    const SAMPLES: [(&str, &str); 8] = [
        ("config/config.toml", "# Mine\n[provider]\nbase_url = 'http://a.test'\nmodel = 'm'\n"),
        ("config/.env", "# Mine\nRX_TEST_USER=\"one\ntwo\"\n"),
        ("config/settings.json", "{\n\"hooks\": {\"Stop\": [{\"command\": \"user\"}]}}\n"),
        ("config/plugin-packages.json", "{\n}\n"),
        ("work/reasonix.toml", "# Ours\nverify = '''\nfirst\nsecond'''\n"),
        ("work/.mcp.json", "{\n\"mcpServers\": {\"s\": {\"command\": \"serve\"}}}\n"),
        ("work/.reasonix/settings.json", "{\n\"hooks\": {\"Stop\": [{\"command\": \"project\"}]}}\n"),
        ("work/.claude/settings.json", "{\n\"hooks\": {\"Stop\": [{\"hooks\": [{\"command\": \"claude\"}]}]}}\n"),
    ];

    #[test]
    fn files_give_the_same_config_and_the_same_trust_however_they_were_saved() {
        let files = TestFiles::new();
        let load = |save: fn(&str) -> Vec<u8>| {
            for (name, text) in SAMPLES {
                files.write(name, save(text));
            }
            let config = files.load_trusted().unwrap();
            let settings = report::settings(&files.places, &files.workspace, &config, &Environment::new()).unwrap();
            assert_eq!(config.verify.as_deref(), Some("first\nsecond"));
            assert_eq!(config.variable("RX_TEST_USER", &Environment::new()).as_deref(), Some("one\ntwo"));
            assert_eq!(config.hooks.commands().take(2).collect::<Vec<_>>(), ["project", "claude"]);
            (serde_json::json!(settings), files.fingerprint().unwrap())
        };
        let plain = load(|text| text.into());
        assert_eq!(load(|text| text.replace('\n', "\r\n").into()), plain);
        assert_eq!(load(|text| format!("\u{feff}{text}").into()), plain);
        assert_eq!(load(|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()), plain);
    }

    #[test]
    fn invalid_bytes_in_any_file_are_an_error_with_its_place_even_without_trust() {
        for (name, text) in SAMPLES {
            let files = TestFiles::new();
            let (first_line, rest) = text.split_once('\n').unwrap();
            let path = files.write(name, [first_line.as_bytes(), b"\n\xE9", rest.as_bytes()].concat());
            let expected = format!("{}, line 2: this is not valid UTF-8 text", path.display());
            assert_eq!(files.load_untrusted().unwrap_err().message, expected);
        }
    }

    #[test]
    fn a_mistake_in_mcp_json_costs_only_its_servers_and_is_shown_among_the_settings() {
        let files = TestFiles::new();
        let path = files.write("work/.mcp.json", "{\"mcpServers\": {},\n}");
        let config = files.load_trusted().unwrap();
        let settings = report::settings(&files.places, &files.workspace, &config, &Environment::new()).unwrap();
        let shown = settings.iter().find(|setting| setting.key == "plugins").unwrap();
        assert_eq!(shown.source, format!("{}: trailing comma at line 2 column 1", path.display()));
    }

    #[test]
    fn a_projects_env_file_that_is_not_text_is_a_warning_and_a_folder_of_that_name_is_not() {
        let warnings = |name: &str| {
            let files = TestFiles::new();
            files.write(name, b"A=caf\xE9");
            files.load_trusted().unwrap().load_warnings.concat()
        };
        let expected = ".env, line 1: this is not valid UTF-8 text, so its variables are left out";
        assert!(warnings("work/.env").ends_with(expected));
        assert_eq!(warnings("work/.env/pyvenv.cfg"), "");
    }
}
