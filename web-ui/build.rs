//! Builds the app for embedding. Where that cannot be done, it records why, and the rest of `rx` still builds.

use std::{
    env,
    fs::{self, File},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    process::Command,
};

const SOURCES: [&str; 7] = [
    "app/index.html",
    "app/package.json",
    "app/package-lock.json",
    "app/public",
    "app/src",
    "app/vite.config.ts",
    "../proto/typescript/src",
];

fn main() {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    println!("cargo::rerun-if-env-changed=NPM");
    let built = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("app");
    if let Err(why) = build(&built) {
        println!("cargo::warning=`rx web` will have no app: {why}");
        println!("cargo::rustc-env=WHY_NO_APP={why}");
        // Half an app, or last build's, is worse than none.
        let _ = fs::remove_dir_all(&built);
        fs::create_dir(&built).expect("OUT_DIR is writable");
    }
}

/// Why `rx` has no web app. `rx web` says it after "because".
#[derive(Debug, thiserror::Error)]
enum AppBuildError {
    #[error("npm was not found")]
    NpmNotFound,
    #[error("npm did not start: {0}")]
    NpmNotStarted(io::Error),
    #[error("`npm {0}` failed in web-ui/app")]
    NpmFailed(String),
    #[error("build.rs could not be locked: {0}")]
    NotLocked(io::Error),
}

fn build(into: &Path) -> Result<(), AppBuildError> {
    // Builds of several profiles share one node_modules.
    let turn = File::open("build.rs").map_err(AppBuildError::NotLocked)?;
    turn.lock().map_err(AppBuildError::NotLocked)?;
    let changed = |path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if changed("app/node_modules/.package-lock.json") < changed("app/package-lock.json") {
        // Whoever works on the app keeps their tools, and nobody else has to fetch them.
        let has_tools = Path::new("app/node_modules/typescript").exists();
        npm(&["ci", if has_tools { "--include=dev" } else { "--omit=dev" }])?;
    }
    npm(&["run", "build", "--", "--outDir", &into.to_string_lossy()])
}

fn npm(arguments: &[&str]) -> Result<(), AppBuildError> {
    let program = env::var_os("NPM").unwrap_or(if cfg!(windows) { "npm.cmd" } else { "npm" }.into());
    let output = match Command::new(program).args(arguments).current_dir("app").output() {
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
