//! Reads the config that is in force in a workspace, which depends on whether the user trusts that workspace.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use reasonix_base::blocking;
use reasonix_config::{Config, ConfigStamp};
use reasonix_peers::PeerContext;
use reasonix_proto::{Environment, Problem, authority::Trust, socket::Places};
use reasonix_store::Store;
use reasonix_workspace::root_for;

/// Joins the config files with the trust that the ledger records.
#[derive(Clone)]
pub struct ConfigLoader {
    places: Arc<Places>,
    store: Arc<Store>,
}

impl ConfigLoader {
    pub(super) fn new(places: Arc<Places>, store: Arc<Store>) -> Self {
        Self { places, store }
    }

    /// Where the config files are.
    pub fn places(&self) -> &Arc<Places> {
        &self.places
    }

    /// The workspace of a client in `folder`, and the config that is in force there.
    pub async fn load(&self, folder: PathBuf) -> Result<(PathBuf, Config), Problem> {
        let this = self.clone();
        blocking(move || {
            let workspace = root_for(&folder)?;
            let config = Config::load(&this.places, &workspace, this.store.ledger.trusted(&workspace).as_deref())?;
            Ok((workspace, config))
        })
        .await
    }

    /// The context of a client in `folder` that has no session. With no `env`, the daemon's own is used.
    pub async fn client_context(&self, folder: PathBuf, env: Option<Environment>) -> Result<Arc<PeerContext>, Problem> {
        let (workspace, config) = self.load(folder).await?;
        let env = env.map_or_else(reasonix_proto::environment, reasonix_proto::as_on_unix);
        Ok(Arc::new(PeerContext { session: None, root: workspace.clone(), workspace, config: Arc::new(config), env }))
    }

    /// The settings in a workspace that need trust, and whether they have it.
    pub fn trust_of(&self, workspace: &Path) -> Result<Trust, Problem> {
        reasonix_config::trust_of(workspace, self.store.ledger.trusted(workspace).as_deref())
    }

    /// Trusts the settings that have this fingerprint, or with `None` takes trust back.
    pub fn set_trust(&self, workspace: PathBuf, fingerprint: Option<String>) -> Result<(), Problem> {
        let record =
            fingerprint.map(|fingerprint| reasonix_config::trust_record(&workspace, fingerprint)).transpose()?;
        self.store.ledger.set_trust(workspace, record)
    }

    /// A value that changes whenever the config of a workspace does. `last` is the config that was loaded before.
    pub(crate) fn stamp(&self, workspace: &Path, last: Option<&Config>) -> ConfigStamp {
        ConfigStamp::take(&self.places, workspace, self.store.ledger.trusted(workspace), last)
    }
}
