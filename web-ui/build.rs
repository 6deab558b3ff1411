//! Builds the web app for embedding, in Cargo's output folder. Where that cannot be done, a release build fails. Any
//! other build records why, and the rest of `rx` still works.

use std::{
    env, fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::Command,
};

/// All that the app is built from, by its path in the repository.
const SOURCES: [&str; 11] = [
    "web-ui/app/.npmrc",
    "web-ui/app/index.html",
    "web-ui/app/package.json",
    "web-ui/app/package-lock.json",
    "web-ui/app/public",
    "web-ui/app/src",
    "web-ui/app/tsconfig.json",
    "web-ui/app/vite.config.ts",
    "proto/typescript/package.json",
    "proto/typescript/src",
    "proto/typescript/tsconfig.json",
];
/// With this variable set, the app is left out on purpose.
const WITHOUT_APP: &str = "REASONIX_WITHOUT_WEB_APP";

fn main() {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed=../{path}"));
    ["NPM", WITHOUT_APP].iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let built = output.join("app");
    let Err(why) = build(&output.join("sources"), &built) else { return };
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && !matches!(why, AppBuildError::NotWanted) {
        println!(
            "cargo::error=The web app could not be built, because {why}. Install Node.js 20.19 or later with npm, or set \
             {WITHOUT_APP}=1 to build rx without `rx web`."
        );
        return;
    }
    println!("cargo::warning=`rx web` will have no app: {why}");
    println!("cargo::rustc-env=WHY_NO_APP={why}");
    // Half an app, or last build's, is worse than none.
    let _ = fs::remove_dir_all(&built);
    fs::create_dir(&built).expect("OUT_DIR is writable");
}

/// Why `rx` has no web app. Each message reads well after "because".
#[derive(Debug, thiserror::Error)]
enum AppBuildError {
    #[error("{WITHOUT_APP} was set")]
    NotWanted,
    #[error("its sources could not be copied: {0}")]
    NotCopied(#[from] io::Error),
    #[error("npm was not found")]
    NpmNotFound,
    #[error("npm did not start: {0}")]
    NpmNotStarted(io::Error),
    #[error("`npm {0}` failed")]
    NpmFailed(String),
}

/// Builds from a copy of the sources, since npm and Vite write beside them.
fn build(copy: &Path, into: &Path) -> Result<(), AppBuildError> {
    if env::var_os(WITHOUT_APP).is_some_and(|value| !value.is_empty()) {
        return Err(AppBuildError::NotWanted);
    }
    SOURCES.iter().try_for_each(|path| replace_with_copy(&Path::new("..").join(path), &copy.join(path)))?;
    let app = copy.join("web-ui/app");
    let (wanted, installed_from) = (fs::read(app.join("package-lock.json"))?, app.join("node_modules/.installed-from"));
    if !fs::read(&installed_from).is_ok_and(|installed| installed == wanted) {
        npm(&app, &["ci", "--omit=dev", "--no-audit", "--no-fund"])?;
        fs::write(installed_from, wanted)?;
    }
    npm(&app, &["run", "build", "--", "--outDir", &into.to_string_lossy()])
}

/// The copy does not take over the original's permissions, which may be read-only.
fn replace_with_copy(original: &Path, copy: &Path) -> io::Result<()> {
    if !original.is_dir() {
        fs::create_dir_all(copy.parent().unwrap_or(copy))?;
        return fs::write(copy, fs::read(original)?);
    }
    if copy.exists() {
        fs::remove_dir_all(copy)?;
    }
    fs::read_dir(original)?.try_for_each(|entry| {
        let name = entry?.file_name();
        replace_with_copy(&original.join(&name), &copy.join(&name))
    })
}

fn npm(folder: &Path, arguments: &[&str]) -> Result<(), AppBuildError> {
    let program = env::var_os("NPM").unwrap_or(if cfg!(windows) { "npm.cmd" } else { "npm" }.into());
    let output = match Command::new(program).args(arguments).current_dir(folder).output() {
        Ok(output) => output,
        Err(error) if error.kind() == ErrorKind::NotFound => return Err(AppBuildError::NpmNotFound),
        Err(error) => return Err(AppBuildError::NpmNotStarted(error)),
    };
    if output.status.success() {
        return Ok(());
    }
    String::from_utf8_lossy(&output.stderr).lines().take(20).for_each(|line| println!("cargo::warning={line}"));
    Err(AppBuildError::NpmFailed(arguments[..2].join(" ")))
}
