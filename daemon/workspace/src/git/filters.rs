//! Git for work on working files, where the repository's filters must run.
//!
//! A filter may be a script in the very tree that it converts, which a model could have written. So filters run in the
//! sandbox, where they can write nothing but a scratch folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use reasonix_base::{durable::sync_parent, files};
use reasonix_proto::{Environment, authority::Confinement};
use reasonix_sandbox::{NetworkAccess, confined_filter::ConfinedFilters, home::SessionHome};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{
    process::{GitError, run, run_for_text, zero_ended},
    repository::{ConfigEntry, Repository, RepositoryAccess},
};

/// What the names of the scratch folders in the store's `tmp` begin with.
pub(crate) const SCRATCH_PREFIX: &str = "git-";
/// The filters that may run where there is no sandbox, because they are installed programs and no scripts of a project.
const KNOWN_FILTERS: [&str; 2] = ["git-lfs", "git-crypt"];

/// One piece of work on working files. It has an index of its own, so that it disturbs no other.
pub(crate) struct FilteredGit<'a> {
    pub repository: &'a Repository,
    scratch: TempDir,
    filters: Vec<&'a ConfigEntry>,
    /// `None` if there are no filters, or no sandbox.
    confined: Option<ConfinedFilters>,
}

/// A `git status` of the user's checkout that is ready to run.
pub struct GitStatus {
    /// The command.
    pub git: Command,
    /// Its filters need this folder until it has ended.
    pub scratch: TempDir,
}

/// Some files of a commit, as a checkout would have them.
pub(crate) struct CheckedOutFiles(TempDir);

fn is_filter(entry: &&ConfigEntry) -> bool {
    entry.key.starts_with("filter.")
        && [".clean", ".smudge", ".process"].iter().any(|end| entry.key.ends_with(end))
        && !entry.value.is_empty()
}

/// Overrides a setting. Its key and its value may hold any character.
fn set(git: &mut Command, key: &str, value: &str) {
    let variable = format!("REASONIXD_SETTING_{}", git.get_args().len());
    git.arg(format!("--config-env={key}={variable}")).env(variable, value);
}

impl GitStatus {
    /// The options that say how the status is printed are left to the caller.
    pub fn of(access: RepositoryAccess) -> Result<Self, GitError> {
        let repository = access.open()?;
        let filtered = FilteredGit::new(&repository, repository.checkout())?;
        let mut git = filtered.with_filters_confined(repository.access.git())?;
        git.args(["-c", "core.quotePath=false", "status", "--porcelain", "--ignore-submodules=all"]);
        Ok(Self { git, scratch: filtered.scratch })
    }
}

impl<'a> FilteredGit<'a> {
    /// Filters run in `filter_folder`. To clean files, that must be where those files are. To smudge them, it is the
    /// user's checkout, which has any script that a new worktree may still lack.
    pub fn new(repository: &'a Repository, filter_folder: &Path) -> io::Result<Self> {
        let scratch = scratch_folder(repository)?;
        let filters: Vec<&ConfigEntry> = repository.config.iter().filter(is_filter).collect();
        let mut confined = None;
        if !filters.is_empty() && reasonix_sandbox::available() != Confinement::None {
            let temp = scratch.path().join("filters");
            let mut env = filter_env(repository, filter_folder, &temp)?;
            let home = SessionHome::find(&env, scratch.path().join("home")).map(SessionHome::without_caches);
            let mut policy = repository.access.read_only_policy(temp, home.as_ref());
            if let Some(home) = &home {
                home.prepare(&env, &policy)?;
                home.adapt_env(&mut env);
            }
            // There is no proxy for filters.
            if policy.network == NetworkAccess::Listed {
                policy.network = NetworkAccess::Off;
            }
            policy.show(filter_folder);
            policy.show(&repository.common_folder);
            let lines = filters.iter().map(|filter| filter.value.clone()).collect();
            confined = Some(ConfinedFilters { lines, policy, folder: filter_folder.into(), env });
        }
        Ok(Self { repository, scratch, filters, confined })
    }

    /// Has Git LFS leave a pointer for content that the user has not fetched, as their own checkout does.
    pub fn keeping_pointers(mut self) -> Self {
        if let Some(confined) = &mut self.confined {
            confined.env.insert("GIT_LFS_SKIP_DOWNLOAD_ERRORS".into(), "1".into());
        }
        self
    }

    /// The index of this piece of work, which does not exist at first.
    pub fn index(&self) -> PathBuf {
        self.scratch.path().join("index")
    }

    /// A place for any other file that this piece of work needs.
    pub fn scratch_file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// Git, on the working files in `work_tree`.
    pub fn command(&self, git_folder: &Path, work_tree: &Path) -> io::Result<Command> {
        let mut git = self.repository.git();
        git.current_dir(work_tree)
            .env("GIT_DIR", git_folder)
            .env("GIT_WORK_TREE", work_tree)
            .env("GIT_INDEX_FILE", self.index());
        self.with_filters_confined(git)
    }

    fn with_filters_confined(&self, mut git: Command) -> io::Result<Command> {
        let stand_in = self.confined.as_ref().map(|confined| confined.prepare(&mut git)).transpose()?;
        for (nth, ConfigEntry { key, value, .. }) in self.filters.iter().enumerate() {
            match &stand_in {
                Some(program) if key.ends_with(".process") => set(&mut git, key, &format!("{program} {nth}")),
                Some(program) => set(&mut git, key, &format!("{} {nth} %f", program.replace('%', "%%"))),
                None if is_known_filter(value) => {}
                // A filter that is required stays so, and git then fails rather than pass a file through unfiltered.
                None => set(&mut git, key, ""),
            }
        }
        Ok(git)
    }

    /// Moves the content that Git LFS has stored during this work into the user's repository.
    pub fn keep_large_files(&self) -> io::Result<()> {
        let stored = self.scratch.path().join("filters/lfs/objects");
        let entries = ignore::WalkBuilder::new(&stored).standard_filters(false).build().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = entry.file_name().to_string_lossy();
            let Some((first, second)) = name.get(..2).zip(name.get(2..4)) else { continue };
            let folder = large_file_storage(self.repository).join("objects").join(first).join(second);
            if folder.join(&*name).exists() || sha256_of(entry.path())? != name {
                continue;
            }
            fs::create_dir_all(&folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
            io::copy(&mut files::open(entry.path())?, draft.as_file_mut())?;
            draft.as_file().set_permissions(entry.path().metadata()?.permissions())?;
            draft.as_file().sync_data()?;
            draft.persist(folder.join(&*name))?;
            sync_parent(&folder.join(&*name))?;
        }
        Ok(())
    }
}

impl CheckedOutFiles {
    /// Checks `paths` out into a scratch folder, under the attributes that `commit` itself has.
    pub fn of<'a>(
        repository: &Repository,
        commit: &str,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self, GitError> {
        let folder = scratch_folder(repository)?;
        let paths = zero_ended(paths);
        if !paths.is_empty() {
            let filtered = FilteredGit::new(repository, repository.checkout())?;
            let git = || filtered.command(&repository.git_folder, folder.path());
            run_for_text(git()?.args(["-c", "core.sparseCheckout=false", "read-tree", commit]))?;
            let mut checkout = git()?;
            repository.allow_fetching(&mut checkout);
            run(checkout.args(["checkout-index", "--force", "-z", "--stdin"]), &paths)?;
        }
        Ok(Self(folder))
    }

    /// A file's bytes or a link's target, with its mode. `None` for a path that was not asked for.
    pub fn read(&self, path: &str) -> io::Result<Option<(Vec<u8>, u32)>> {
        files::snapshot(&self.0.path().join(path), u64::MAX)
    }
}

pub(crate) fn scratch_folder(repository: &Repository) -> io::Result<TempDir> {
    let parent = repository.access.places.data.join("tmp");
    fs::create_dir_all(&parent)?;
    tempfile::Builder::new().prefix(SCRATCH_PREFIX).tempdir_in(dunce::canonicalize(parent)?)
}

/// The environment of confined filters. Git LFS gets storage in `temp`, and finds the user's through an alternate.
fn filter_env(repository: &Repository, folder: &Path, temp: &Path) -> io::Result<Environment> {
    fs::create_dir_all(temp.join("borrowed/objects"))?;
    files::make_link(&large_file_storage(repository), &temp.join("borrowed/lfs"))?;
    let mut env = repository.access.env.clone();
    let seen_temp = reasonix_sandbox::point_at_temp(&mut env, reasonix_sandbox::available(), temp);
    let paths = [
        ("PWD", folder),
        ("GIT_DIR", &repository.git_folder),
        ("GIT_WORK_TREE", folder),
        ("GIT_ALTERNATE_OBJECT_DIRECTORIES", &seen_temp.join("borrowed/objects")),
    ];
    env.extend(paths.map(|(name, path)| (name.into(), path.to_string_lossy().into())));
    store_large_files_in(&mut env, seen_temp);
    Ok(env)
}

/// Has Git LFS keep new content under `temp`, for a command that cannot write to the user's git folder.
pub fn store_large_files_in(env: &mut Environment, temp: &Path) {
    let count: usize = env.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
    env.insert(format!("GIT_CONFIG_KEY_{count}"), "lfs.storage".into());
    env.insert(format!("GIT_CONFIG_VALUE_{count}"), temp.join("lfs").to_string_lossy().into());
    env.insert("GIT_CONFIG_COUNT".into(), (count + 1).to_string());
}

fn large_file_storage(repository: &Repository) -> PathBuf {
    repository.common_folder.join(repository.setting("lfs.storage").unwrap_or("lfs"))
}

fn sha256_of(path: &Path) -> io::Result<String> {
    let (mut file, mut hasher, mut buffer) = (files::open(path)?, Sha256::new(), vec![0; 64 << 10]);
    while let length @ 1.. = io::Read::read(&mut file, &mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

fn is_known_filter(command_line: &str) -> bool {
    let program = Path::new(command_line.split(' ').next().unwrap_or_default().trim_matches('"'));
    let is_found_on_path = program.parent() == Some(Path::new(""));
    (is_found_on_path || program.is_absolute())
        && program.file_stem().is_some_and(|name| KNOWN_FILTERS.iter().any(|known| name == *known))
}
