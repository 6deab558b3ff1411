//! Puts a package on the user's list, and takes it off.

use std::{
    fmt::Display,
    fs, io,
    path::Path,
    sync::{Arc, Mutex},
};

use reasonix_base::{errors::storage_problem, files, lock};
use reasonix_proto::{Code, Problem, method::ExtInstall, socket::Places};
use serde_json::{Value, json};

use super::{
    installed::{InstalledPackage, PACKAGE_LIST, in_force, installed, unknown_extension},
    manifest::read_package,
};
use crate::rewrite::edit_json;

/// The folder, in the config folder, that has the copies of installed packages.
const COPIES: &str = "plugins";

/// Held from reading the list until it is written, so that two changes at once do not undo each other.
static INSTALLING: Mutex<()> = Mutex::new(());

/// Checks the package in a folder, copies it unless it is to be linked, and puts it on the user's list.
pub fn install(places: &Places, request: ExtInstall) -> Result<InstalledPackage, Problem> {
    let ExtInstall { folder, link, replace, dry_run } = request;
    let _guard = lock(&INSTALLING);
    let source = dunce::canonicalize(&folder)
        .ok()
        .filter(|source| source.is_dir() && folder.is_absolute())
        .ok_or_else(|| refusal(format!("{} is not a folder", folder.display()), "Give the folder of a package."))?;
    let package =
        read_package(&source).map_err(|error| refusal(error, "`rx ext new` makes a package that shows the form."))?;
    let name = package.name.clone();

    let already_installed = installed(places)?;
    if !replace && already_installed.iter().any(|entry| entry.name == name) {
        return Err(refusal(format!("{name} is installed already"), "Add --replace to take its place."));
    }
    let mut together = in_force(&already_installed);
    together.retain(|other| other.name != name);
    together.push(&package);
    package.check_fit(&together).map_err(|conflict| refusal(conflict, "See `rx ext list`."))?;
    let program = package.sidecar.as_ref().map(|sidecar| Path::new(&sidecar.command));
    if let Some(missing) = program.filter(|program| !program.is_file()) {
        return Err(refusal(format!("its program, {}, is not there", missing.display()), "Build it first."));
    }
    if dry_run {
        let list = places.config.join(PACKAGE_LIST);
        return Ok(InstalledPackage { name, root: source, enabled: true, list, package: Ok(Arc::new(package)) });
    }

    let copy = places.config.join(COPIES).join(&name);
    if !link && dunce::canonicalize(&copy).ok().as_ref() != Some(&source) {
        copy_package(&source, &copy, program).map_err(|error| storage_problem(&copy, error))?;
    }
    let root = if link { source.to_string_lossy().into_owned() } else { format!("{COPIES}/{name}") };
    let entry = json!({"name": name, "root": root, "version": package.version, "enabled": true});
    set_list_entry(places, &name, Some(entry))?;
    installed(places)?
        .into_iter()
        .find(|entry| entry.name == name)
        .ok_or_else(|| Problem::internal("it is not on the list"))
}

/// Takes a package off the user's list. Its folder is removed too, if it is a copy that [`install`] made.
pub fn uninstall(places: &Places, name: &str) -> Result<InstalledPackage, Problem> {
    let _guard = lock(&INSTALLING);
    let entry =
        installed(places)?.into_iter().find(|entry| entry.name == name).ok_or_else(|| unknown_extension(name))?;
    if !entry.list.starts_with(&places.config) {
        let hint = "That file is Reasonix's, and rx never writes it. Use `reasonix plugin remove`.";
        return Err(Problem::new(Code::WrongState, format!("{name} is listed in {}", entry.list.display()), hint));
    }
    set_list_entry(places, name, None)?;
    let is_copy = entry.root.parent() == Some(&places.config.join(COPIES)) && !entry.root.is_symlink();
    if is_copy && entry.root.exists() {
        fs::remove_dir_all(&entry.root).map_err(|error| storage_problem(&entry.root, error))?;
    }
    Ok(entry)
}

fn refusal(cause: impl Display, hint: &str) -> Problem {
    Problem::new(Code::Config, format!("cannot install it: {cause}"), hint)
}

/// Removes the entry with this name from the user's list, and appends `entry` if there is one.
fn set_list_entry(places: &Places, name: &str, entry: Option<Value>) -> Result<(), Problem> {
    edit_json(&places.config.join(PACKAGE_LIST), |list| {
        list.entry("version").or_insert(1.into());
        let mut plugins = list.get("plugins").and_then(Value::as_array).cloned().unwrap_or_default();
        plugins.retain(|plugin| plugin["name"] != name);
        plugins.extend(entry);
        list.insert("plugins".into(), plugins.into());
        Ok(())
    })
}

/// Copies a package without its `.git` and its build caches, except a cache that holds its side-car's `program`.
///
/// The copy is made beside `destination` and then moved there, so that one which fails leaves the old one whole.
fn copy_package(source: &Path, destination: &Path, program: Option<&Path>) -> io::Result<()> {
    let copies = destination.parent().unwrap_or(destination);
    fs::create_dir_all(copies)?;
    let scratch = tempfile::tempdir_in(copies)?;
    let draft = scratch.path().join("new");
    // The source may contain the config folder, and must not be copied into itself without end.
    let real_copies = dunce::canonicalize(copies)?;
    let program = program.map(Path::to_owned);
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_cache = entry.file_name() == ".git" || entry.path().join("CACHEDIR.TAG").exists();
        let holds_program = program.as_ref().is_some_and(|program| program.starts_with(entry.path()));
        entry.path() != real_copies && (!is_cache || holds_program)
    };
    for entry in ignore::WalkBuilder::new(source).standard_filters(false).filter_entry(is_wanted).build() {
        let entry = entry.map_err(io::Error::other)?;
        let from = entry.path();
        let to = draft.join(from.strip_prefix(source).map_err(io::Error::other)?);
        match entry.file_type() {
            Some(kind) if kind.is_dir() => fs::create_dir_all(to)?,
            Some(kind) if kind.is_symlink() => files::make_link_like(from, &fs::read_link(from)?, &to)?,
            _ if from.is_file() => {
                fs::copy(from, to)?;
            }
            _ => {}
        }
    }
    if destination.symlink_metadata().is_ok() {
        fs::rename(destination, scratch.path().join("old"))?;
    }
    fs::rename(draft, destination)
}
