//! The user's download and build caches, which commands may read and never write.
//!
//! With overlays, a command finds each cache in its place, and what it writes there is the session's own. Without them,
//! it gets a stand-in, which is empty unless downloading everything again would take long. A cache that is not listed
//! here simply starts empty, in the session's home folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::{files, paths::is_reached_directly};
use reasonix_proto::Environment;

use crate::home_folders::link_once;

/// Each cache: the variable that moves it, and its usual place. `$CACHE` and `$DATA` are the folders that the system has
/// for the purpose, and `$XDG_CACHE` is where a tool that follows Linux's custom everywhere keeps its cache.
const CACHES: &[(&str, &str)] = &[
    ("BUN_INSTALL_CACHE_DIR", "$HOME/.bun/install/cache"),
    ("CARGO_HOME", "$HOME/.cargo"),
    ("CARGO_TARGET_DIR", ""),
    ("CCACHE_DIR", "$CACHE/ccache"),
    ("COREPACK_HOME", "$XDG_CACHE/node/corepack"),
    ("CYPRESS_CACHE_FOLDER", "$CACHE/Cypress"),
    ("DENO_DIR", "$CACHE/deno"),
    ("GOCACHE", "$CACHE/go-build"),
    ("GOMODCACHE", "$GOPATH/pkg/mod"),
    ("", "$GOPATH/pkg/sumdb"),
    ("", "$HOME/.gradle/caches"),
    ("", "$HOME/.gradle/wrapper"),
    ("", "$HOME/.m2/repository"),
    ("", "$HOME/.yarn/berry"),
    ("npm_config_cache", "$HOME/.npm/_cacache"),
    ("npm_config_devdir", "$CACHE/node-gyp"),
    ("NUGET_PACKAGES", "$HOME/.nuget/packages"),
    ("PIP_CACHE_DIR", "$CACHE/pip"),
    ("PLAYWRIGHT_BROWSERS_PATH", "$CACHE/ms-playwright"),
    ("PNPM_HOME", "$DATA/pnpm"),
    ("", "$CACHE/pnpm"),
    ("POETRY_CACHE_DIR", "$CACHE/pypoetry"),
    ("PRE_COMMIT_HOME", "$XDG_CACHE/pre-commit"),
    ("PUPPETEER_CACHE_DIR", "$XDG_CACHE/puppeteer"),
    ("SCCACHE_DIR", "$CACHE/sccache"),
    ("UV_CACHE_DIR", "$XDG_CACHE/uv"),
    ("YARN_CACHE_FOLDER", "$CACHE/yarn"),
];
/// The folder of stand-ins, in the session's home folder.
const STAND_INS: &str = ".caches";
/// The folders whose entries a stand-in has links to, each after its cache's variable. `*` is every folder there.
const LINKED_FOLDERS: [(&str, &str); 9] = [
    ("CARGO_HOME", "bin"),
    ("CARGO_HOME", "git/checkouts/*"),
    ("CARGO_HOME", "registry/cache/*"),
    ("CARGO_HOME", "registry/index/*"),
    ("CARGO_HOME", "registry/src/*"),
    ("COREPACK_HOME", "v1/*"),
    ("CYPRESS_CACHE_FOLDER", ""),
    ("PLAYWRIGHT_BROWSERS_PATH", ""),
    ("PUPPETEER_CACHE_DIR", "*"),
];

/// One of the user's caches.
#[derive(Debug, Clone)]
pub(crate) struct ToolCache {
    /// The variable that moves it, or an empty name.
    variable: &'static str,
    pub(crate) folder: PathBuf,
}

/// The caches that exist. One outside `home` is made, since a command could not make it.
pub(super) fn find(home: &Path, env: &Environment) -> Vec<ToolCache> {
    let variable = |name: &str| path_in_variable(env, name);
    let usual_place = |place| usual_place(place, std::env::consts::OS, home, env);
    let mut places: Vec<_> = CACHES
        .iter()
        .filter_map(|(name, place)| Some((*name, variable(name).or_else(|| usual_place(place))?)))
        .collect();
    // Other tools' caches are in the session's own home folder, unless the user has moved them all out of theirs.
    if let Some(all) = variable("XDG_CACHE_HOME").filter(|folder| !folder.starts_with(home)) {
        places.retain(|(_, folder)| !folder.starts_with(&all));
        places.push(("", all));
    }
    let is_usable = |(name, folder): &(&str, PathBuf)| {
        let is_moved = variable(name).is_some();
        !home.starts_with(folder)
            && (folder.is_dir() || (is_moved || !folder.starts_with(home)) && fs::create_dir_all(folder).is_ok())
    };
    places.into_iter().filter(is_usable).map(|(variable, folder)| ToolCache { variable, folder }).collect()
}

fn path_in_variable(env: &Environment, name: &str) -> Option<PathBuf> {
    let value = env.get(name).or_else(|| env.get(&name.to_uppercase()))?;
    std::env::split_paths(value).next().filter(|path| path.is_absolute())
}

/// The folder that a place in [`CACHES`] stands for on this `system`.
fn usual_place(place: &str, system: &str, home: &Path, env: &Environment) -> Option<PathBuf> {
    let (base, rest) = place.split_once('/')?;
    let (variable, in_home) = match (base, system) {
        ("$CACHE", "macos") => ("XDG_CACHE_HOME", "Library/Caches"),
        ("$CACHE" | "$XDG_CACHE", _) => ("XDG_CACHE_HOME", ".cache"),
        ("$DATA", "macos") => ("XDG_DATA_HOME", "Library"),
        ("$DATA", _) => ("XDG_DATA_HOME", ".local/share"),
        ("$GOPATH", _) => ("GOPATH", "go"),
        _ => return Some(home.join(rest)),
    };
    Some(path_in_variable(env, variable).unwrap_or(home.join(in_home)).join(rest))
}

impl ToolCache {
    /// Whether its stand-in takes anything from it, so that it must be readable even where there are no overlays.
    pub(crate) fn is_read_by_stand_in(&self) -> bool {
        LINKED_FOLDERS.iter().any(|(variable, _)| *variable == self.variable)
    }

    /// The files in it that hold secrets.
    pub(crate) fn secret_files(&self) -> Vec<PathBuf> {
        if self.variable != "CARGO_HOME" {
            return Vec::new();
        }
        let has_secrets =
            |file: &PathBuf| fs::read_to_string(file).is_ok_and(|text| super::tool_config::has_secrets(&text));
        let configs = ["config.toml", "config"].map(|name| self.folder.join(name)).into_iter().filter(has_secrets);
        configs.chain(["credentials", "credentials.toml"].map(|name| self.folder.join(name))).collect()
    }

    pub(super) fn fill_stand_in(&self, own_home: &Path) {
        let stand_in = own_home.join(STAND_INS).join(self.variable);
        if self.variable.is_empty() || stand_in.symlink_metadata().is_ok() || !is_reached_directly(&stand_in) {
            return;
        }
        let entries = |folder: &Path| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect::<Vec<_>>()
        };
        for (_, pattern) in LINKED_FOLDERS.iter().filter(|(variable, _)| *variable == self.variable) {
            let folders = pattern
                .strip_suffix('*')
                .map_or(vec![self.folder.join(pattern)], |above| entries(&self.folder.join(above)));
            for folder in folders {
                let Some(own) = reasonix_base::paths::moved(&folder, &self.folder, &stand_in)
                    .filter(|own| fs::create_dir_all(own).is_ok())
                else {
                    continue;
                };
                // Playwright notes in `.links` who uses a browser, so that folder must be the session's own.
                for entry in entries(&folder).into_iter().filter(|entry| !entry.ends_with(".links")) {
                    let _ = files::make_link(&entry, &own.join(entry.file_name().unwrap_or_default()));
                }
            }
        }
        if self.variable == "CARGO_HOME" {
            let _ = link_once(Path::new("../../.cargo/config.toml"), &stand_in.join("config.toml"));
        }
    }

    /// Has the tool use the stand-in. `own_home` is the path at which commands see the session's home folder.
    pub(super) fn redirect(&self, env: &mut Environment, own_home: &Path) {
        if self.variable.is_empty() {
            return;
        }
        env.remove(&self.variable.to_uppercase());
        env.insert(self.variable.into(), own_home.join(STAND_INS).join(self.variable).to_string_lossy().into());
        if self.variable == "GOMODCACHE" {
            env.remove("GOPATH");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_caches_in_their_own_places() {
        let places = |system| {
            ["PIP_CACHE_DIR", "UV_CACHE_DIR", "PNPM_HOME"].map(|tool| {
                let (_, place) = CACHES.iter().find(|(variable, _)| *variable == tool).unwrap();
                usual_place(place, system, Path::new("~"), &Environment::new()).unwrap()
            })
        };
        assert_eq!(places("linux"), ["~/.cache/pip", "~/.cache/uv", "~/.local/share/pnpm"].map(PathBuf::from));
        assert_eq!(places("macos"), ["~/Library/Caches/pip", "~/.cache/uv", "~/Library/pnpm"].map(PathBuf::from));
    }
}
