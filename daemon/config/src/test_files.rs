//! A config folder and a workspace for tests to fill.

use std::{fs, path::PathBuf};

use reasonix_proto::{Problem, socket::Places};
use tempfile::TempDir;

use crate::{Config, trust_of};

pub(crate) struct TestFiles {
    root: TempDir,
    pub(crate) places: Places,
    pub(crate) workspace: PathBuf,
}

impl TestFiles {
    pub(crate) fn new() -> Self {
        let root = tempfile::tempdir_in(dunce::canonicalize(std::env::temp_dir()).unwrap()).unwrap();
        Self { places: Places::under(&root.path().join("config")), workspace: root.path().join("work"), root }
    }

    /// `name` starts with `config/` or `work/`.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub(crate) fn fingerprint(&self) -> Result<String, Problem> {
        Ok(trust_of(&self.workspace, None)?.fingerprint)
    }

    pub(crate) fn load_trusted(&self) -> Result<Config, Problem> {
        Config::load(&self.places, &self.workspace, Some(&self.fingerprint()?))
    }

    pub(crate) fn load_untrusted(&self) -> Result<Config, Problem> {
        Config::load(&self.places, &self.workspace, None)
    }
}
