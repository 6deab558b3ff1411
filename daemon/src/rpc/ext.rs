//! The methods for extensions.

use std::collections::BTreeMap;

use reasonix_base::blocking;
use reasonix_config::{
    Hooks, package,
    package::{InstalledPackage, Package},
};
use reasonix_context::shelves::ResourceDirs;
use reasonix_core::tool_catalog::ToolSource;
use reasonix_proto::{
    Problem,
    method::{ExtInstall, ExtList, ExtLogs, ExtRemove},
    peer::Extension,
};

use crate::{rpc::Host, scheduler::Scheduler};

pub async fn list(host: Host, ExtList {}: ExtList) -> Result<Vec<Extension>, Problem> {
    blocking(move || {
        let mut all: Vec<_> = package::installed(&host.places)?.into_iter().map(|each| describe(&host, each)).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    })
    .await
}

pub async fn install(host: Host, request: ExtInstall) -> Result<Extension, Problem> {
    blocking(move || {
        let (is_real, installed) = (!request.dry_run, package::install(&host.places, request)?);
        if is_real {
            host.peers.extensions.stop(&installed.name);
        }
        Ok(describe(&host, installed))
    })
    .await
}

pub async fn remove(host: Host, ExtRemove { name }: ExtRemove) -> Result<Extension, Problem> {
    blocking(move || {
        let removed = package::uninstall(&host.places, &name)?;
        host.peers.extensions.stop(&name);
        Ok(describe(&host, removed))
    })
    .await
}

pub async fn logs(host: Host, ExtLogs { name }: ExtLogs) -> Result<String, Problem> {
    let is_known = list(host.clone(), ExtList {}).await?.iter().any(|extension| extension.name == name);
    if is_known { Ok(host.peers.extensions.logs(&name)) } else { Err(package::unknown(&name)) }
}

fn describe(host: &Scheduler, InstalledPackage { name, root, enabled, package, .. }: InstalledPackage) -> Extension {
    let failure = host.peers.extensions.trouble(&name).map(|trouble| format!("it {}", trouble.why));
    let about =
        Extension { name, root, enabled, problem: package.as_ref().err().cloned().or(failure), ..Extension::default() };
    let Ok(package) = package else { return about };
    let mut hooks = Hooks::default();
    hooks.add(&package.file, package.hooks.clone(), Some(&package));
    let side_car = package
        .runtime
        .iter()
        .map(|runtime| [std::slice::from_ref(&runtime.command), &runtime.args].concat().join(" "));
    let programs =
        side_car.chain(hooks.commands().map(String::from)).chain(package.servers.iter().map(|server| server.target()));
    Extension {
        version: package.version.clone(),
        description: package.description.clone(),
        programs: programs.collect(),
        adds: adds(&package),
        ..about
    }
}

fn adds(package: &Package) -> BTreeMap<String, Vec<String>> {
    let (name, runtime, shelves) =
        (&package.name, package.runtime.clone().unwrap_or_default(), ResourceDirs::of_package(package));
    let shelved = |kind: &str| shelves.read(kind, &|_| true).into_iter().map(|each| each.name);
    let commands = shelved("commands").chain(package.provided("uiaction").map(|id| format!("{name}:{id}")));
    let all = [
        ("tools", runtime.tools.iter().map(|tool| ToolSource::Extension(name.clone()).name_for(&tool.name)).collect()),
        ("commands", commands.map(|command| format!("/{command}")).collect()),
        ("skills", shelved("skills").collect()),
        ("profiles", shelved("agents").collect()),
        ("models", package.provided("provider").map(|id| format!("plugin/{name}/{id}")).collect()),
        ("intercepts", runtime.intercepts),
        ("replaces", runtime.replaces),
        ("hooks", package.hooks.keys().cloned().collect()),
        ("servers", package.servers.iter().map(|server| server.name.clone()).collect::<Vec<_>>()),
    ];
    all.into_iter().filter(|(_, names)| !names.is_empty()).map(|(kind, names)| (kind.into(), names)).collect()
}
