//! Finds the secrets in a project's `.env` files and in its git config.

use std::path::{Path, PathBuf};

use reasonix_base::secrets::{is_secret_value, login_in, values_to_mask};

use crate::{dotenv, dotenv::DOTENV, text::read_text};

/// How deep `.env` files are looked for, which takes in `apps/web/.env`.
const MAX_DEPTH: usize = 3;
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "target", "vendor", "venv"];
/// What the names of `.env` files end in that hold only stand-ins.
const SAMPLE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];

/// The secret values in a project's `.env` files, which commands can use and nobody is shown.
#[derive(Clone, Default)]
pub(crate) struct ProjectSecrets {
    pub(crate) files: Vec<PathBuf>,
    /// Each value, after its variable's name.
    pub(crate) values: Vec<(String, String)>,
}

impl std::fmt::Debug for ProjectSecrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.files.fmt(f)
    }
}

impl ProjectSecrets {
    pub(crate) fn find(workspace: &Path) -> Self {
        let mut walk = ignore::WalkBuilder::new(workspace);
        // A home folder holds many projects, and is none itself.
        let depth = if std::env::home_dir().is_some_and(|home| home.starts_with(workspace)) { 1 } else { MAX_DEPTH };
        walk.standard_filters(false).max_depth(Some(depth)).filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            if entry.file_type().is_some_and(|kind| kind.is_dir()) {
                return !name.starts_with('.') && !SKIPPED_FOLDERS.contains(&&*name);
            }
            is_dotenv_name(&name)
        });
        let mut files: Vec<PathBuf> =
            walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect();
        files.sort();
        // A file that is not valid text may hold secrets all the same.
        let text_of = |file: &PathBuf| {
            read_text(file)
                .or_else(|_| crate::text::read_small_file(file).map(|bytes| String::from_utf8_lossy(&bytes).into()))
        };
        let mut values: Vec<_> = files.iter().flat_map(text_of).flat_map(|text| secrets_in_dotenv(&text)).collect();
        let git_config = workspace.join(".git/config");
        values.extend(text_of(&git_config).iter().flat_map(|text| text.lines()).flat_map(secrets_in_git_setting));
        files.push(git_config);
        Self { values, files }
    }
}

/// Whether a file of this name holds variables with their real values.
pub fn is_dotenv_name(name: &str) -> bool {
    (name.starts_with(".env.") || name.ends_with(DOTENV) || [".envrc", ".dev.vars"].contains(&name))
        && !SAMPLE_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// The values to mask in a `.env` file, each after its variable's name.
pub fn secrets_in_dotenv(text: &str) -> Vec<(String, String)> {
    dotenv::every_assignment(text).flat_map(|(name, value)| values_to_mask(&name, &value)).collect()
}

/// The login of a remote, or the header that a CI service has put in its place. A user's name alone is no secret.
fn secrets_in_git_setting(line: &str) -> Vec<(String, String)> {
    let header = line.split_once("extraheader").and_then(|(_, value)| value.split_whitespace().last());
    let login = login_in(line).and_then(|login| {
        login.split_once(':').map(|(_, password)| password).or(Some(login).filter(|login| is_secret_value(login)))
    });
    header.or(login).map(|value| values_to_mask("GIT_TOKEN", value)).unwrap_or_default()
}
