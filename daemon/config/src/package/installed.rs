//! The list of installed packages, and which of them can be in force together.

use std::{path::PathBuf, sync::Arc};

use reasonix_proto::{Code, Problem, socket::Places};
use serde::Deserialize;

use super::{
    contents::{Package, PackageConflict},
    manifest::{NATIVE_MANIFEST, read_package},
};
use crate::{
    package::manifest::PackageError,
    text::{parse_json_object, read_text},
};

/// The name of the list, in a config folder. Only a package that is on it ever runs.
pub(crate) const PACKAGE_LIST: &str = "plugin-packages.json";

/// One entry of the list, and what was found in its folder.
#[derive(Debug, Clone)]
pub struct InstalledPackage {
    /// The name that the list gives it, which wins over the manifest's.
    pub name: String,
    /// Its folder.
    pub root: PathBuf,
    /// False if the list switches it off.
    pub enabled: bool,
    /// The list that it is on.
    pub(super) list: PathBuf,
    /// The package, if it can be in force.
    pub package: Result<Arc<Package>, UnusablePackage>,
}

/// Why an installed package cannot be in force.
#[derive(Debug, Clone, thiserror::Error)]
#[error(transparent)]
pub struct UnusablePackage(Arc<UnusableReason>);

#[derive(Debug, thiserror::Error)]
enum UnusableReason {
    #[error(transparent)]
    Invalid(PackageError),
    #[error(transparent)]
    Conflict(PackageConflict),
}

impl InstalledPackage {
    /// Its manifest, or if none could be used, the place where one is expected.
    pub(crate) fn manifest_path(&self) -> PathBuf {
        self.package.as_ref().map_or_else(|_| self.root.join(NATIVE_MANIFEST), |package| package.manifest_path.clone())
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct PackageListFile {
    plugins: Option<Vec<PackageListEntry>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct PackageListEntry {
    name: String,
    /// It may be relative to the config folder.
    root: PathBuf,
    enabled: Option<bool>,
}

/// All installed packages, in the order in which they were installed. An entry in a later config folder hides one of
/// the same name in an earlier folder.
pub fn installed(places: &Places) -> Result<Vec<InstalledPackage>, Problem> {
    let mut all: Vec<InstalledPackage> = Vec::new();
    for folder in places.config_folders() {
        let list = folder.join(PACKAGE_LIST);
        let PackageListFile { plugins } = parse_json_object(&read_text(&list)?).map_err(|error| {
            Problem::new(Code::Config, format!("{}: {error}", list.display()), "Fix or remove that file.")
        })?;
        for PackageListEntry { name, root, enabled } in plugins.unwrap_or_default() {
            let root = folder.join(root);
            let package = match read_package(&root) {
                Ok(package) => Ok(Arc::new(Package { name: name.clone(), ..package })),
                Err(error) => Err(UnusablePackage(UnusableReason::Invalid(error).into())),
            };
            all.retain(|earlier| earlier.name != name);
            all.push(InstalledPackage { name, root, enabled: enabled != Some(false), list: list.clone(), package });
        }
    }
    // A package that is left out may take with it what another needs, so all are checked again after each.
    while let Some((index, conflict)) = first_conflict(&all) {
        all[index].package = Err(UnusablePackage(UnusableReason::Conflict(conflict).into()));
    }
    Ok(all)
}

/// The position of the first package that cannot be in force with the others, and why.
fn first_conflict(all: &[InstalledPackage]) -> Option<(usize, PackageConflict)> {
    let in_force = in_force(all);
    let mut enabled = all.iter().enumerate().filter(|(_, entry)| entry.enabled);
    enabled.find_map(|(index, entry)| Some((index, entry.package.as_ref().ok()?.check_fit(&in_force).err()?)))
}

pub(super) fn in_force(all: &[InstalledPackage]) -> Vec<&Package> {
    all.iter().filter(|entry| entry.enabled).filter_map(|entry| entry.package.as_deref().ok()).collect()
}

/// The error for a name that no installed package has.
pub fn unknown_extension(name: &str) -> Problem {
    Problem::new(Code::NotFound, format!("there is no extension {name:?}"), "See `rx ext list` for the names.")
}
