//! The settings in force for a workspace: the user's files, with the project's over them.

mod dotenv;
mod file;
mod model;
mod secrets;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use file::{ConfigFile, Provider};
pub use model::{KeySource, Model};
use reasonix_proto::{Environment, Problem, socket::Places};
pub use secrets::{Redactor, looks_secret};

static PRESETS: LazyLock<ConfigFile> = LazyLock::new(|| {
    ConfigFile::parse(Path::new("presets.toml"), include_str!("presets.toml")).expect("the presets are valid")
});

#[derive(Debug, Clone)]
pub struct Config {
    pub bash_timeout: Option<Duration>,
    pub max_active_goals: usize,
    /// A model request with no output for this long has failed.
    pub stall: Duration,
    default_model: Option<String>,
    providers: Vec<Provider>,
    temperature: Option<f64>,
    dotenv: Environment,
    /// The user's config folder, for hints.
    folder: PathBuf,
}

impl Config {
    /// What holds when no file says otherwise.
    pub fn defaults(places: &Places) -> Self {
        Self {
            bash_timeout: Some(Duration::from_secs(120)),
            max_active_goals: 32,
            stall: Duration::from_secs(900),
            default_model: None,
            providers: Vec::new(),
            temperature: None,
            dotenv: Environment::new(),
            folder: places.config.clone(),
        }
    }

    pub fn load(places: &Places, workspace: &Path) -> Result<Self, Problem> {
        let mut config = Self::defaults(places);
        for folder in places.config_folders() {
            config.take_user(&ConfigFile::read(&folder.join("config.toml"))?);
            let path = folder.join(".env");
            config.dotenv.extend(dotenv::parse(&path, &file::read_text(&path)?)?);
        }
        config.take_project(&ConfigFile::read(&workspace.join("reasonix.toml"))?);
        Ok(config)
    }

    fn take_user(&mut self, file: &ConfigFile) {
        self.take_common(file);
        self.take_providers(file, false);
        self.max_active_goals = file.daemon.max_active_goals.map_or(self.max_active_goals, usize::from);
        self.stall = file.daemon.stall_seconds.map_or(self.stall, |seconds| Duration::from_secs(seconds.get().into()));
    }

    fn take_project(&mut self, file: &ConfigFile) {
        self.take_common(file);
        self.take_providers(file, true);
    }

    fn take_common(&mut self, file: &ConfigFile) {
        self.default_model = file.default_model.clone().filter(|name| !name.is_empty()).or(self.default_model.take());
        self.temperature = file.agent.temperature.or(self.temperature);
        if let Some(seconds) = file.tools.bash_timeout_seconds {
            self.bash_timeout = (seconds > 0).then(|| Duration::from_secs(seconds));
        }
    }

    /// Puts a file's providers first. Where a name is in both, `yields` keeps the earlier entry.
    fn take_providers(&mut self, file: &ConfigFile, yields: bool) {
        let known = |provider: &&Provider| yields && self.providers.iter().any(|ours| ours.name == provider.name);
        let mut providers: Vec<Provider> = file.providers().filter(|provider| !known(provider)).cloned().collect();
        if let Some(first) = providers.first().filter(|_| file.default_model.is_none()) {
            self.default_model = Some(first.name.clone());
        }
        self.providers.retain(|ours| providers.iter().all(|theirs| theirs.name != ours.name));
        providers.append(&mut self.providers);
        self.providers = providers;
    }
}

/// Changes whenever a file that [`Config::load`] reads does.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Stamp(Vec<Option<(u64, SystemTime)>>);

impl Stamp {
    pub fn take(places: &Places, workspace: &Path) -> Self {
        let user = places.config_folders().flat_map(|folder| [folder.join("config.toml"), folder.join(".env")]);
        let stamp = |path| fs::metadata(path).and_then(|file| Ok((file.len(), file.modified()?))).ok();
        Self(user.chain([workspace.join("reasonix.toml")]).map(stamp).collect())
    }
}
