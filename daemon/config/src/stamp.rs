//! Tells cheaply whether a config must be loaded again.

use std::path::{Path, PathBuf};

use reasonix_base::paths::stamp_at;
use reasonix_proto::socket::Places;

use crate::{
    config::Config,
    dotenv::DOTENV,
    file::USER_CONFIG,
    import::{claude, hooks},
    package::PACKAGE_LIST,
    project::ProjectSettings,
};

/// A value that changes whenever anything that [`Config::load`] reads does.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct ConfigStamp {
    file_stamps: Vec<Option<u64>>,
    /// The fingerprint that the project's settings had when the user trusted them.
    pub trusted_fingerprint: Option<String>,
}

impl ConfigStamp {
    /// The stamp of the [`Self::files`] as they are now.
    pub fn take(places: &Places, workspace: &Path, trusted: Option<String>, last: Option<&Config>) -> Self {
        Self {
            file_stamps: Self::files(places, workspace, last).map(|path| stamp_at(&path)).collect(),
            trusted_fingerprint: trusted,
        }
    }

    /// Every file that a workspace's config depends on, whether or not it exists. The extensions' manifests and
    /// the project's other `.env` files are among them only if the `last` config is given, since only that knows where they are.
    pub fn files(places: &Places, workspace: &Path, last: Option<&Config>) -> impl Iterator<Item = PathBuf> {
        let names = [USER_CONFIG, DOTENV, hooks::USER_SETTINGS, PACKAGE_LIST];
        let user_files = places.config_folders().flat_map(move |folder| names.map(|name| folder.join(name)));
        let manifests =
            last.into_iter().flat_map(|config| [&config.manifests[..], &config.project_secrets.files].concat());
        let project_files = ProjectSettings::file_names().chain([DOTENV]).map(|name| workspace.join(name));
        user_files.chain(claude::user_settings_path()).chain(manifests).chain(project_files)
    }
}
