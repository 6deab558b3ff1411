//! What particular toolchains need, so that they use a worktree's code and build in no folder that goals share.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use reasonix_base::{paths::moved, programs::find_program};
use reasonix_proto::Environment;

use super::manifest::WorktreeManifest;

/// The variables that move Cargo's output, each with the key under `[build]` that does the same.
const CARGO_OUTPUT_SETTINGS: [(&str, &str); 3] = [
    ("CARGO_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_TARGET_DIR", "target-dir"),
    ("CARGO_BUILD_BUILD_DIR", "build-dir"),
];
const PNPM_STORE_VARIABLES: [&str; 2] = ["npm_config_store_dir", "pnpm_config_store_dir"];
const PYTHON_PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const PRINT_PACKAGE_FOLDERS: &str =
    "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')";

/// The active Python environment, if the user keeps it outside the checkout, as Poetry and Pipenv do.
pub(super) fn outside_environment(checkout: &Path, env: &Environment) -> Option<String> {
    let folder = dunce::canonicalize(env.get("VIRTUAL_ENV")?).ok()?;
    let is_outside = !folder.starts_with(checkout) && !checkout.starts_with(&folder);
    (is_outside && folder.join("pyvenv.cfg").is_file()).then(|| folder.to_string_lossy().into())
}

/// Notes in the manifest the variables that commands get in place of those in `env`.
pub(super) fn choose_variables(manifest: &mut WorktreeManifest, env: &Environment) -> io::Result<()> {
    if cargo_builds_outside(&manifest.checkout, env) {
        let own = manifest.folders().cargo_target();
        fs::create_dir_all(&own)?;
        manifest.env.extend(CARGO_OUTPUT_SETTINGS.map(|(name, _)| (name.into(), own.to_string_lossy().into())));
    }
    if manifest.is_mounted {
        manifest.env.extend(pnpm_variables(&manifest.checkout));
    } else if manifest.pnpm_store.is_some() {
        fs::create_dir_all(manifest.folders().pnpm_store())?;
        manifest.env.extend(
            PNPM_STORE_VARIABLES.map(|name| (name.into(), manifest.folders().pnpm_store().to_string_lossy().into())),
        );
    }
    if !manifest.is_mounted && !env.contains_key("VIRTUAL_ENV") {
        let mut search_path = editable_installs(&manifest.checkout, env);
        if !search_path.is_empty() {
            search_path.splice(..0, env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths));
            let own_paths =
                search_path.into_iter().map(|path| moved(&path, &manifest.checkout, &manifest.root).unwrap_or(path));
            let joined = std::env::join_paths(own_paths).map_err(io::Error::other)?;
            manifest.env.insert("PYTHONPATH".into(), joined.to_string_lossy().into());
        }
    }
    Ok(())
}

/// The variables that keep pnpm to the store that a checkout's packages are from. Unless it is told, it takes one that
/// the sandbox lets it link from, and then refuses the installed packages.
pub fn pnpm_variables(checkout: &Path) -> Environment {
    let store = pnpm_store(checkout).into_iter();
    store.flat_map(|store| PNPM_STORE_VARIABLES.map(|name| (name.into(), store.to_string_lossy().into()))).collect()
}

/// The store outside the checkout that pnpm has installed the checkout's packages from, without the folder of its version.
pub(super) fn pnpm_store(checkout: &Path) -> Option<PathBuf> {
    let notes = fs::read_to_string(checkout.join("node_modules/.modules.yaml")).ok()?;
    let parsed = yaml_rust2::YamlLoader::load_from_str(&notes).ok()?;
    Some(Path::new(parsed.first()?["storeDir"].as_str()?).parent().filter(|store| !store.starts_with(checkout))?.into())
}

/// Whether a variable or one of Cargo's config files has it build outside the checkout.
fn cargo_builds_outside(checkout: &Path, env: &Environment) -> bool {
    let is_outside = |base: &Path, folder: &str| {
        // Cargo fills in names between braces, such as that of its own home.
        folder.contains("..") || folder.contains("{cargo-cache-home}") || !base.join(folder).starts_with(checkout)
    };
    let cargo_home =
        env.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(Path::new(env.get("HOME")?).join(".cargo")));
    let config_folders = checkout.ancestors().map(|folder| folder.join(".cargo")).chain(cargo_home);
    let names_outside_folder = |file: PathBuf| {
        let config: toml::Table = fs::read_to_string(&file).ok()?.parse().ok()?;
        let base = file.parent()?.parent()?;
        let mut folders = CARGO_OUTPUT_SETTINGS.iter().filter_map(|(_, key)| config.get("build")?.get(key)?.as_str());
        Some(folders.any(|folder| is_outside(base, folder)))
    };
    CARGO_OUTPUT_SETTINGS.iter().filter_map(|(name, _)| env.get(*name)).any(|folder| is_outside(checkout, folder))
        || config_folders
            .flat_map(|folder| [folder.join("config.toml"), folder.join("config")])
            .filter_map(names_outside_folder)
            .any(|is_so| is_so)
}

/// The folders of the checkout that the user's Python imports from, where that Python is in no environment that can be
/// copied: the system's, pyenv's or conda's.
fn editable_installs(checkout: &Path, env: &Environment) -> Vec<PathBuf> {
    let find = |name| find_program(name, env.get("PATH").map(AsRef::as_ref));
    let python = find("python").or_else(|| find("python3")).filter(|python| !python.starts_with(checkout));
    let Some(python) = python.filter(|_| PYTHON_PROJECT_FILES.iter().any(|name| checkout.join(name).exists())) else {
        return Vec::new();
    };
    // With these two options, Python imports nothing from the checkout or from any installed package.
    let output = Command::new(python)
        .args(["-I", "-S", "-c", PRINT_PACKAGE_FOLDERS])
        .current_dir(checkout)
        .env_clear()
        .envs(env)
        .stdin(Stdio::null())
        .output();
    let folders = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let mut found = Vec::new();
    for file in folders.lines().flat_map(fs::read_dir).flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let text = || fs::read_to_string(file.path()).unwrap_or_default();
        if name.ends_with(".pth") {
            found.extend(text().lines().map(PathBuf::from));
        } else if name.starts_with("__editable__") {
            // Setuptools writes a line that maps each package's name to its folder.
            let text = text();
            let quoted = text.lines().filter(|line| line.starts_with("MAPPING")).flat_map(|line| line.split('\''));
            found.extend(quoted.filter_map(|package| Path::new(package).parent()).map(PathBuf::from));
        }
    }
    found.retain(|folder| folder.starts_with(checkout));
    found
}
