//! The side-cars of all sessions.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use reasonix_base::{content_id, lock, paths::stamp_at};
use reasonix_config::package::Package;
use reasonix_proto::SessionId;

use super::{
    handle::ExtensionHandle,
    setup::{ExtensionRecord, KnownBuild, SidecarSetup},
    sidecar::Sidecar,
};
use crate::{
    channel::PeerChannel,
    context::PeerContext,
    error::PeerError,
    pool::{PeerOwner, PeerPool, PoolKey},
};

/// The running side-cars, and what is known of each extension that has one.
pub struct Extensions {
    socket: PathBuf,
    channel: PeerChannel,
    pool: PeerPool<Sidecar>,
    /// Each extension's record, by its name.
    records: Mutex<HashMap<String, Arc<ExtensionRecord>>>,
}

impl Extensions {
    pub(crate) fn new(socket: PathBuf, channel: PeerChannel, pool: PeerPool<Sidecar>) -> Self {
        Self { socket, channel, pool, records: Mutex::default() }
    }

    pub(crate) fn release(&self, session: SessionId) {
        self.pool.retire(|key| key.owner == PeerOwner::Session(session));
    }

    fn record(&self, name: &str) -> Arc<ExtensionRecord> {
        lock(&self.records).entry(name.into()).or_default().clone()
    }

    /// The caller's extensions that have side-cars, in the order in which their interceptors are asked.
    pub fn of(&self, caller: &Arc<PeerContext>) -> Vec<ExtensionHandle> {
        caller.config.packages.iter().filter_map(|package| self.handle(package, caller)).collect()
    }

    /// The caller's extension of this name, if it has a side-car.
    pub fn named(&self, caller: &Arc<PeerContext>, name: &str) -> Option<ExtensionHandle> {
        self.of(caller).into_iter().find(|extension| extension.name() == name)
    }

    fn handle(&self, package: &Arc<Package>, caller: &Arc<PeerContext>) -> Option<ExtensionHandle> {
        let manifest = package.sidecar.as_ref()?;
        // The program's stamp is part of the digest, so a program that has been built again is started again.
        let build = serde_json::json!([manifest, package.provides, stamp_at(Path::new(&manifest.command))]);
        let digest = content_id(build.to_string().as_bytes()).to_string();
        let record = self.record(&package.name);
        {
            let mut known = lock(&record.build);
            if known.digest != digest {
                *known = KnownBuild { digest: digest.clone(), ..KnownBuild::default() };
            }
        }
        let owner = caller.session.map_or(PeerOwner::Nobody, PeerOwner::Session);
        let setup = SidecarSetup {
            package: package.clone(),
            caller: caller.clone(),
            record,
            channel: self.channel.clone(),
            socket: self.socket.clone(),
        };
        let key = PoolKey { owner, peer: package.name.clone(), digest };
        Some(ExtensionHandle { setup: Arc::new(setup), key, pool: self.pool.clone() })
    }

    /// The end of what all copies of a side-car have logged since the daemon started.
    pub fn logs(&self, name: &str) -> String {
        self.record(name).log.read()
    }

    /// Why a side-car's last start failed, if it did.
    pub fn start_error(&self, name: &str) -> Option<PeerError> {
        lock(&self.record(name).build).start_error.clone().map(|last| last.error)
    }

    /// Stops every copy of a side-car, and forgets what was learned of it.
    pub fn stop(&self, name: &str) {
        self.pool.retire(|key| key.peer == name);
        *lock(&self.record(name).build) = KnownBuild::default();
    }
}
