//! Tells which variables are secret, and finds those in a project's `.env` files.

use std::path::{Path, PathBuf};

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
            (name == DOTENV || name.starts_with(".env.") || name.ends_with(DOTENV))
                && !SAMPLE_ENDINGS.iter().any(|end| name.ends_with(end))
        });
        let mut files: Vec<PathBuf> =
            walk.build().flatten().map(ignore::DirEntry::into_path).filter(|path| path.is_file()).collect();
        files.sort();
        // A file that is not valid text may hold secrets all the same.
        let text_of = |file: &PathBuf| {
            read_text(file)
                .or_else(|_| crate::text::read_small_file(file).map(|bytes| String::from_utf8_lossy(&bytes).into()))
        };
        let variables = files.iter().flat_map(text_of).flat_map(|text| dotenv::parse_leniently(&text));
        Self { values: variables.flat_map(|(name, value)| values_to_mask(&name, &value)).collect(), files }
    }
}

/// The parts of a variable's value that must not be shown, each after the variable's name.
pub(crate) fn values_to_mask(name: &str, value: &str) -> Vec<(String, String)> {
    if !looks_secret(name, value) {
        return Vec::new();
    }
    let login = value.split_once("://").and_then(|(_, rest)| rest.split('/').next()?.rsplit_once('@'));
    let parts = match login.map(|(login, _)| (login, login.split_once(':'))) {
        Some((_, Some((_, password)))) if is_distinctive(password) => vec![password],
        Some((login, _)) => vec![login],
        // A key of many lines is shown with a number before each.
        None => value.lines().filter(|line| !line.starts_with("-----")).collect(),
    };
    parts
        .into_iter()
        .map(str::trim)
        .filter(|part| is_distinctive(part))
        .map(|part| (name.into(), part.into()))
        .collect()
}

/// A stand-in such as `postgres`, a number or a path is also in people's code, which masking it would garble.
fn is_distinctive(value: &str) -> bool {
    let is_word = value.len() < 12 && value.chars().all(|c| c.is_ascii_lowercase());
    let is_number = value.len() < 12 && value.chars().all(|c| c.is_ascii_digit());
    let is_place = value.starts_with(['$', '~'])
        || value.starts_with("./")
        || value.starts_with('/') && Path::new(value).exists()
        || value.contains("://localhost");
    value.len() >= 7 && !is_word && !is_number && !is_place
}

/// Whether a variable is secret, going by its name and its value.
///
/// It errs towards yes, which means that the variable is not stored, and that commands get it only through `pass_env`.
pub fn looks_secret(name: &str, value: &str) -> bool {
    const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE"];
    const WORDS: &[&str] = &["PASS", "PWD", "AUTH", "AUTHORIZATION", "PAT", "DSN", "JWT", "WEBHOOK", "BEARER"];
    const PREFIXES: &[&str] =
        &["sk-", "sk_live_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "hf_", "eyJ"];
    if matches!(name, "PWD" | "SSH_AUTH_SOCK" | "TOKENIZERS_PARALLELISM") || name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let is_secret_word =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.trim_end_matches('S').ends_with(ending));
    let has_login = |(_, rest): (&str, &str)| rest.split('/').next().is_some_and(|host| host.contains('@'));
    name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
        || PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || value.contains("PRIVATE KEY-----")
        || value.to_ascii_lowercase().contains("password=")
        || value.split_once("://").is_some_and(has_login)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_distinctive_is_masked() {
        for (pair, expected) in [
            ("API_KEY=k-12345678", "k-12345678"),
            ("URL=postgres://me:s3cret-pw@db/app", "s3cret-pw"),
            ("URL=postgres://admin:pw@db/app", "admin:pw"),
            ("KEY=-----BEGIN KEY-----\nAAAA1111\nBBBB2222\n-----END KEY-----", "AAAA1111 BBBB2222"),
            ("DB_PASSWORD=postgres", ""),
            ("TOKEN=${OTHER}", ""),
            ("NAME=not-a-secret", ""),
        ] {
            let (name, value) = pair.split_once('=').unwrap();
            let masked: Vec<String> = values_to_mask(name, value).into_iter().map(|(_, value)| value).collect();
            assert_eq!(masked.join(" "), expected);
        }
    }

    #[test]
    fn secrets_are_told_by_name_or_by_value() {
        let secret = [
            "GITHUB_TOKEN=x",
            "PGPASSWORD=x",
            "AWS_SECRET_ACCESS_KEY=x",
            "npm_config__auth=x",
            "DB_PASS=x",
            "A=ghp_x",
            "URL=postgres://me:pw@db/app",
        ];
        let plain =
            ["PATH=/bin", "PWD=/a", "SSH_AUTH_SOCK=/a", "GIT_AUTHOR_NAME=A", "KEYBOARD=us", "URL=https://a.test/@b"];
        for (pairs, expected) in [(&secret[..], true), (&plain[..], false)] {
            for pair in pairs {
                let (name, value) = pair.split_once('=').unwrap();
                assert_eq!(looks_secret(name, value), expected, "{pair}");
            }
        }
    }
}
