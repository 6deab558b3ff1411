//! The download and build caches that commands may write. None is a folder of programs or of config.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::programs::find_program;
use reasonix_proto::Environment;

/// Each cache: the program that owns it, then the places where it may be. The first place whose variable is set is the
/// one. `$CACHE` stands for the user's cache folder.
const CACHES: &[(&str, &[&str])] = &[
    ("cargo", &["$CARGO_HOME/registry", "$HOME/.cargo/registry"]),
    ("cargo", &["$CARGO_HOME/git", "$HOME/.cargo/git"]),
    ("cargo", &["$CARGO_TARGET_DIR"]),
    ("sccache", &["$SCCACHE_DIR", "$CACHE/sccache"]),
    ("ccache", &["$CCACHE_DIR", "$CACHE/ccache"]),
    ("go", &["$GOCACHE", "$CACHE/go-build"]),
    ("go", &["$GOMODCACHE", "$GOPATH/pkg/mod", "$HOME/go/pkg/mod"]),
    ("go", &["$GOPATH/pkg/sumdb", "$HOME/go/pkg/sumdb"]),
    ("npm", &["$npm_config_cache/_cacache", "$HOME/.npm/_cacache"]),
    ("npm", &["$npm_config_cache/_logs", "$HOME/.npm/_logs"]),
    ("pnpm", &["$HOME/.local/share/pnpm/store"]),
    ("yarn", &["$YARN_CACHE_FOLDER", "$CACHE/yarn"]),
    ("bun", &["$HOME/.bun/install/cache"]),
    ("deno", &["$DENO_DIR", "$CACHE/deno"]),
    ("pip", &["$PIP_CACHE_DIR", "$CACHE/pip"]),
    ("uv", &["$UV_CACHE_DIR", "$CACHE/uv"]),
    ("mvn", &["$HOME/.m2/repository"]),
    ("gradle", &["$HOME/.gradle/caches"]),
    ("dotnet", &["$HOME/.nuget/packages"]),
];
/// Cargo's locks on its cache. Without them, a command and the user's own cargo could write it at once.
const CARGO_LOCKS: &[&str] = &[".package-cache", ".package-cache-mutate"];

/// The caches of the programs on the `PATH` of `env`. A cache that is missing is made here, since a confined command
/// could not make it.
pub fn prepare(env: &Environment) -> Vec<PathBuf> {
    let variable = |name: &str| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let Some(home) = variable("HOME").filter(|home| home.is_dir()) else { return Vec::new() };
    let default_cache_folder = home.join(if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" });
    let cache_folder = variable("XDG_CACHE_HOME").unwrap_or(default_cache_folder);
    let locate = |place: &&str| {
        let place = place.trim_start_matches('$');
        let (name, rest) = place.split_once('/').unwrap_or((place, ""));
        let base = if name == "CACHE" { Some(cache_folder.clone()) } else { variable(name) };
        Some(base?.join(rest))
    };
    let installed =
        CACHES.iter().filter(|(program, _)| find_program(program, env.get("PATH").map(AsRef::as_ref)).is_some());
    let folders = installed.filter_map(|(_, places)| places.iter().find_map(locate));
    let mut caches: Vec<PathBuf> =
        folders.filter(|folder| !home.starts_with(folder) && fs::create_dir_all(folder).is_ok()).collect();
    // Cargo's registry is the first of the `CACHES`, and its locks are beside it.
    if let Some(registry) = caches.first()
        && registry.ends_with("registry")
        && let Some(cargo_home) = registry.parent().map(Path::to_owned)
    {
        let create = |lock: &PathBuf| fs::File::options().create(true).append(true).open(lock).is_ok();
        caches.extend(CARGO_LOCKS.iter().map(|name| cargo_home.join(name)).filter(create));
    }
    caches
}
