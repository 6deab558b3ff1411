//! Finds what commands need to read in the user's home folder: programs, their libraries, and skills.
//!
//! It goes by the user's environment and by well-known names, and never by a repository's files.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use reasonix_proto::Environment;

/// Folders that version managers and installers keep only programs in, and those with skills.
const KNOWN_FOLDERS: &[&str] = &[
    ".agent/skills",
    ".agents",
    ".asdf",
    ".claude/agents",
    ".claude/commands",
    ".claude/skills",
    ".dotnet",
    ".fnm",
    ".ghcup",
    ".goenv",
    ".jenv",
    ".local/bin",
    ".local/lib",
    ".local/pipx",
    ".local/share/fnm",
    ".local/share/gem",
    ".local/share/mise",
    ".local/share/pipx",
    ".local/share/pypoetry",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/virtualenvs",
    ".local/state/nix",
    ".nix-profile",
    ".nodenv",
    ".nvm",
    ".opam",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".sdkman",
    ".virtualenvs",
    ".volta",
    "Library/Python",
    "sdk",
];
/// Variables that name a toolchain, a list of library folders, or certificates.
const VARIABLES: &[&str] = &[
    "ANDROID_HOME",
    "ASDF_DATA_DIR",
    "CONDA_PREFIX",
    "CPATH",
    "CURL_CA_BUNDLE",
    "GEM_HOME",
    "GEM_PATH",
    "GIT_SSL_CAINFO",
    "GOROOT",
    "JAVA_HOME",
    "LD_LIBRARY_PATH",
    "LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "NODE_PATH",
    "NVM_DIR",
    "PIP_CERT",
    "PKG_CONFIG_PATH",
    "PYENV_ROOT",
    "REQUESTS_CA_BUNDLE",
    "RUSTUP_HOME",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "VIRTUAL_ENV",
];
/// A folder with one of these beside its `bin` is an installation.
const SIGNS_OF_INSTALLATION: [&str; 5] = ["lib", "libexec", "conda-meta", "pyvenv.cfg", "pkg/tool"];

/// The files and folders that exist, none inside another. They may be outside `home`.
pub(super) fn find(home: &Path, env: &Environment) -> Vec<PathBuf> {
    let paths_in =
        |name: &str| env.get(name).into_iter().flat_map(std::env::split_paths).filter(|path| path.is_absolute());
    let mut found: BTreeSet<PathBuf> = KNOWN_FOLDERS.iter().map(|name| home.join(name)).collect();
    found.extend(VARIABLES.iter().flat_map(|name| paths_in(name)));
    for folder in paths_in("PATH").filter(|folder| dunce::canonicalize(folder).is_ok_and(|real| real.starts_with(home)))
    {
        let links = fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        for program in links.filter_map(|entry| dunce::canonicalize(entry.path()).ok()) {
            found.insert(program.parent().and_then(|folder| installation_of(folder, home)).unwrap_or(program));
        }
        found.insert(installation_of(&folder, home).unwrap_or(folder));
    }
    let mut outermost: Vec<PathBuf> = Vec::new();
    for path in found {
        let is_part_of_home = dunce::canonicalize(&path)
            .is_ok_and(|real| !home.starts_with(&real) && (real.starts_with(home) || path.starts_with(home)));
        if is_part_of_home && outermost.last().is_none_or(|outer| !path.starts_with(outer)) {
            outermost.push(path);
        }
    }
    outermost
}

/// The installation that a folder of programs belongs to. A project that has a `bin` and a `lib` is none.
fn installation_of(programs: &Path, home: &Path) -> Option<PathBuf> {
    let root = programs.parent().filter(|_| programs.ends_with("bin") || programs.ends_with("condabin"))?;
    let has = |name: &str| root.join(name).exists();
    (root != home
        && root != home.join(".local")
        && SIGNS_OF_INSTALLATION.into_iter().any(has)
        && !has(".git")
        && !has(".env"))
    .then(|| root.into())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn programs_come_with_their_installations_and_not_with_projects() {
        let scratch = tempfile::tempdir().unwrap();
        let home = scratch.path().canonicalize().unwrap();
        for folder in [
            "node/bin",
            "node/lib",
            "shop/bin",
            "shop/lib",
            "shop/.git",
            ".local/bin",
            ".local/lib",
            "jdk/bin",
            "jdk/lib",
            "notes",
        ] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        fs::write(home.join("jdk/bin/java"), "").unwrap();
        std::os::unix::fs::symlink(home.join("jdk/bin/java"), home.join(".local/bin/java")).unwrap();
        let path = ["node/bin", "shop/bin", ".local/bin", "", "missing"].map(|folder| home.join(folder));
        let env = Environment::from([("PATH".into(), std::env::join_paths(path).unwrap().into_string().unwrap())]);
        let expected = [".local/bin", ".local/lib", "jdk", "node", "shop/bin"].map(|folder| home.join(folder));
        assert_eq!(find(&home, &env), expected);
    }
}
