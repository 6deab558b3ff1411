//! The methods for extensions.

use std::{collections::BTreeMap, sync::Arc};

use reasonix_base::blocking;
use reasonix_config::{
    Hooks, ResourceKind, package,
    package::{InstalledPackage, Package},
};
use reasonix_context::resources::ResourceDirs;
use reasonix_core::tool_catalog::ToolSource;
use reasonix_peers::Peers;
use reasonix_proto::{
    Problem,
    method::{ExtInstall, ExtList, ExtLogs, ExtRemove},
    peer::InstalledExtension,
    socket::Places,
};

#[derive(Clone)]
pub struct ExtensionMethods {
    pub places: Arc<Places>,
    pub peers: Arc<Peers>,
}

impl ExtensionMethods {
    pub async fn list(self, ExtList {}: ExtList) -> Result<Vec<InstalledExtension>, Problem> {
        blocking(move || {
            let mut all: Vec<_> =
                package::installed(&self.places)?.into_iter().map(|each| self.describe(each)).collect();
            all.sort_by(|a, b| a.name.cmp(&b.name));
            Ok(all)
        })
        .await
    }

    pub async fn install(self, request: ExtInstall) -> Result<InstalledExtension, Problem> {
        blocking(move || {
            let is_dry_run = request.dry_run;
            let installed = package::install(&self.places, request)?;
            // Side-cars of the version that it replaces may be running.
            if !is_dry_run {
                self.peers.extensions.stop(&installed.name);
            }
            Ok(self.describe(installed))
        })
        .await
    }

    pub async fn remove(self, ExtRemove { name }: ExtRemove) -> Result<InstalledExtension, Problem> {
        blocking(move || {
            let removed = package::uninstall(&self.places, &name)?;
            self.peers.extensions.stop(&name);
            Ok(self.describe(removed))
        })
        .await
    }

    pub async fn logs(self, ExtLogs { name }: ExtLogs) -> Result<String, Problem> {
        let is_known = self.clone().list(ExtList {}).await?.iter().any(|extension| extension.name == name);
        if is_known { Ok(self.peers.extensions.logs(&name)) } else { Err(package::unknown_extension(&name)) }
    }

    fn describe(&self, InstalledPackage { name, root, enabled, package, .. }: InstalledPackage) -> InstalledExtension {
        let problem = match &package {
            Err(error) => Some(error.to_string()),
            Ok(_) => self.peers.extensions.start_error(&name).map(|error| format!("it {}", error.why)),
        };
        let about = InstalledExtension { name, root, enabled, problem, ..InstalledExtension::default() };
        let Ok(package) = package else { return about };
        InstalledExtension {
            version: package.version.clone(),
            description: package.description.clone(),
            programs: programs_of(&package),
            adds: additions_of(&package),
            ..about
        }
    }
}

/// The command lines of its side-car, its hooks and its MCP servers.
fn programs_of(package: &Package) -> Vec<String> {
    let mut hooks = Hooks::default();
    hooks.add(&package.manifest_path, package.hooks.clone(), Some(package));
    let side_car = package
        .sidecar
        .iter()
        .map(|runtime| [std::slice::from_ref(&runtime.command), &runtime.args].concat().join(" "));
    side_car
        .chain(hooks.commands().map(String::from))
        .chain(package.servers.iter().map(|server| server.target()))
        .collect()
}

/// The names of all that it adds, by kind.
fn additions_of(package: &Package) -> BTreeMap<String, Vec<String>> {
    let (name, runtime, dirs) =
        (&package.name, package.sidecar.clone().unwrap_or_default(), ResourceDirs::of_package(package));
    let resources = |kind| dirs.read_files(kind, &|_| true).into_iter().map(|each| each.name);
    let commands =
        resources(ResourceKind::Command).chain(package.provided("uiaction").map(|id| format!("{name}:{id}")));
    let all = [
        ("tools", runtime.tools.iter().map(|tool| ToolSource::Extension(name.clone()).name_for(&tool.name)).collect()),
        ("commands", commands.map(|command| format!("/{command}")).collect()),
        ("skills", resources(ResourceKind::Skill).collect()),
        ("profiles", resources(ResourceKind::Profile).collect()),
        ("models", package.provided("provider").map(|id| format!("plugin/{name}/{id}")).collect()),
        ("intercepts", runtime.intercepts),
        ("replaces", runtime.replaces),
        ("hooks", package.hooks.keys().cloned().collect()),
        ("servers", package.servers.iter().map(|server| server.name.clone()).collect::<Vec<_>>()),
    ];
    all.into_iter().filter(|(_, names)| !names.is_empty()).map(|(kind, names)| (kind.into(), names)).collect()
}
