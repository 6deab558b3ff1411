//! What a side-car is started from, and what is known of it apart from any one copy.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::Duration,
};

use reasonix_base::{secrets::looks_secret, variables::expand};
use reasonix_config::package::{Package, SidecarManifest};
use reasonix_core::tool_catalog::ToolSource;
use reasonix_extension::wire::Descriptor;
use reasonix_sandbox::{LaunchRequest, Program};

use crate::{channel::PeerChannel, context::PeerContext, error::LastError, log::PeerLog};

/// What all copies of a side-car share.
#[derive(Default)]
pub(super) struct ExtensionRecord {
    pub(super) log: PeerLog,
    pub(super) build: Mutex<KnownBuild>,
}

/// What has been learned of one build of a side-car. It is forgotten when the program or its manifest changes.
#[derive(Default)]
pub(super) struct KnownBuild {
    pub(super) digest: String,
    /// Why its last start failed, if it did.
    pub(super) start_error: Option<LastError>,
    pub(super) models: Option<Vec<Descriptor>>,
    /// The label of each action, by its id.
    pub(super) action_labels: BTreeMap<String, String>,
}

/// One package with a side-car, as it is for one caller.
pub(super) struct SidecarSetup {
    pub(super) package: Arc<Package>,
    pub(super) caller: Arc<PeerContext>,
    pub(super) record: Arc<ExtensionRecord>,
    pub(super) channel: PeerChannel,
    /// The daemon's own socket, for `host/rpc`.
    pub(super) socket: PathBuf,
}

impl SidecarSetup {
    pub(super) fn name(&self) -> &str {
        &self.package.name
    }

    pub(super) fn source(&self) -> ToolSource {
        ToolSource::Extension(self.name().into())
    }

    pub(super) fn manifest(&self) -> &SidecarManifest {
        self.package.sidecar.as_ref().expect("only a package with a side-car is given a setup")
    }

    pub(super) fn log(&self) -> &PeerLog {
        &self.record.log
    }

    pub(super) fn call_timeout(&self) -> Duration {
        Duration::from_secs(self.caller.config.mcp_timeouts.call.into())
    }

    /// How to start the program. The secrets that it is given are hidden in its log from now on.
    pub(super) fn prepare_launch(&self) -> LaunchRequest {
        let Self { package, caller, .. } = self;
        let manifest = self.manifest();
        let mut secrets = Vec::new();
        let mut look_up = |name: &str| {
            let value = caller.config.variable(name, &caller.env)?;
            if looks_secret(name, &value) {
                secrets.push(value.clone());
            }
            Some(value)
        };
        let mut env = caller.env.clone();
        env.extend(
            manifest.env.iter().map(|(name, value)| (name.clone(), expand(&package.expand_root(value), &mut look_up))),
        );
        env.extend(package.variables());
        secrets.extend(env.iter().filter(|(name, value)| looks_secret(name, value)).map(|(_, value)| value.clone()));
        self.log().hide(caller.config.redactor(&caller.env), secrets);

        let arguments = manifest.args.iter().map(|word| package.expand_root(word)).collect();
        let folder = if caller.root.is_dir() { &caller.root } else { &package.root };
        LaunchRequest { program: Program::Exec(manifest.command.clone(), arguments), folder: folder.clone(), env }
    }
}
