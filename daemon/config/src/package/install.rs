//! Puts a package on the user's list, and takes it off.

use std::{
    fs, io,
    path::Path,
    sync::{Arc, Mutex},
};

use reasonix_base::{errors::storage_problem, lock};
use reasonix_proto::{Code, Problem, method::ExtInstall, socket::Places};
use serde_json::{Value, json};

use super::{InstalledPackage, LIST, Package, in_force, installed, is_copy};
use crate::save::edit_json;

static INSTALLING: Mutex<()> = Mutex::new(());

fn edit_list(places: &Places, name: &str, entry: Option<Value>) -> Result<(), Problem> {
    edit_json(&places.config.join(LIST), |list| {
        list.entry("version").or_insert(1.into());
        let mut plugins = list.get("plugins").and_then(Value::as_array).cloned().unwrap_or_default();
        plugins.retain(|plugin| plugin["name"] != name);
        list.insert("plugins".into(), plugins.into_iter().chain(entry).collect());
        Ok(())
    })
}

pub fn install(
    places: &Places,
    ExtInstall { folder, link, replace, dry_run }: ExtInstall,
) -> Result<InstalledPackage, Problem> {
    let _turn = lock(&INSTALLING);
    let refuse = |why: String, hint: &str| Problem::new(Code::Config, format!("cannot install it: {why}"), hint);
    let source = dunce::canonicalize(&folder).ok().filter(|source| source.is_dir() && folder.is_absolute());
    let source = source
        .ok_or_else(|| refuse(format!("{} is not a folder", folder.display()), "Give the folder of a package."))?;
    let package =
        Package::read(&source).map_err(|why| refuse(why, "`rx ext new` makes a package that shows the form."))?;
    let (name, all) = (package.name.clone(), installed(places)?);
    let old = all.iter().find(|each| each.name == name);
    if old.is_some() && !replace {
        return Err(refuse(format!("{name} is installed already"), "Add --replace to take its place."));
    }
    if let Some(why) =
        package.conflict(in_force(&all).map(Arc::as_ref).filter(|other| other.name != name).chain([&package]))
    {
        return Err(refuse(why, "See `rx ext list`."));
    }
    let program = package.runtime.as_ref().map(|runtime| Path::new(&runtime.command));
    if let Some(missing) = program.filter(|program| !program.is_file()) {
        return Err(refuse(format!("its program, {}, is not there", missing.display()), "Build it first."));
    }
    let (list, copy) = (places.config.join(LIST), places.config.join("plugins").join(&name));
    if dry_run {
        return Ok(InstalledPackage { name, root: source, enabled: true, list, package: Ok(Arc::new(package)) });
    }
    let is_copied = !link && dunce::canonicalize(&copy).ok().as_ref() != Some(&source);
    if is_copied {
        put_copy(&source, &copy, program).map_err(|error| storage_problem(&copy, error))?;
    }
    let root = if link { source.to_string_lossy().into_owned() } else { format!("plugins/{name}") };
    edit_list(places, &name, Some(json!({"name": name, "root": root, "version": package.version, "enabled": true})))?;
    installed(places)?
        .into_iter()
        .find(|each| each.name == name)
        .ok_or_else(|| Problem::internal("it is not on the list"))
}

/// The copy is made beside its place, so that one which fails leaves the old one whole.
fn put_copy(source: &Path, place: &Path, program: Option<&Path>) -> io::Result<()> {
    let folder = place.parent().unwrap_or(place);
    fs::create_dir_all(folder)?;
    let (scratch, own) = (tempfile::tempdir_in(folder)?, dunce::canonicalize(folder)?);
    let (new, program) = (scratch.path().join("new"), program.map(Path::to_owned));
    let is_wanted = move |entry: &ignore::DirEntry| {
        let is_cache = entry.file_name() == ".git" || entry.path().join("CACHEDIR.TAG").exists();
        entry.path() != own && (!is_cache || program.as_ref().is_some_and(|program| program.starts_with(entry.path())))
    };
    for entry in ignore::WalkBuilder::new(source).standard_filters(false).filter_entry(is_wanted).build() {
        let entry = entry.map_err(io::Error::other)?;
        let (from, to) = (entry.path(), new.join(entry.path().strip_prefix(source).map_err(io::Error::other)?));
        match entry.file_type() {
            Some(kind) if kind.is_dir() => fs::create_dir_all(to)?,
            Some(kind) if kind.is_symlink() => reasonix_base::files::copy_link(from, &to)?,
            _ if from.is_file() => drop(fs::copy(from, to)?),
            _ => {}
        }
    }
    if place.symlink_metadata().is_ok() {
        fs::rename(place, scratch.path().join("old"))?;
    }
    fs::rename(new, place)
}

pub fn uninstall(places: &Places, name: &str) -> Result<InstalledPackage, Problem> {
    let _turn = lock(&INSTALLING);
    let found = installed(places)?.into_iter().find(|each| each.name == name).ok_or_else(|| super::unknown(name))?;
    if !found.list.starts_with(&places.config) {
        let hint = "That file is Reasonix's, and rx never writes it. Use `reasonix plugin remove`.";
        return Err(Problem::new(Code::WrongState, format!("{name} is listed in {}", found.list.display()), hint));
    }
    edit_list(places, name, None)?;
    if is_copy(places, &found.root) && found.root.exists() {
        fs::remove_dir_all(&found.root).map_err(|error| storage_problem(&found.root, error))?;
    }
    Ok(found)
}
