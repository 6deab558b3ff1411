//! Copies a file or a folder with its times, and makes the absolute paths in the copy lead to their new places.

use std::{
    ffi::OsStr,
    fs,
    fs::{File, Metadata},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::{SystemTime, UNIX_EPOCH},
};

use reasonix_base::{
    files,
    paths::{is_reached_directly, moved, repoint},
};

/// Folders that running a project writes inside its dependencies. Their content is no reason for a new shared copy.
const INCIDENTAL_FOLDERS: [&str; 5] = ["__pycache__", ".cache", ".vite", ".vite-temp", ".tmp"];
/// The folders in which installers put scripts that name their interpreter or their package by its absolute path.
const SCRIPT_FOLDERS: [&str; 3] = ["bin", ".bin", "Scripts"];
/// The names of the other files in which tools note absolute paths begin with one of these, or end in one of the next.
const NAME_STARTS_WITH_PATHS: [&str; 8] = [
    "__editable__",
    "_editable",
    "pyvenv.cfg",
    "direct_url.json",
    ".modules.yaml",
    ".pnpm-workspace-state",
    ".env",
    "Makefile",
];
const NAME_ENDS_WITH_PATHS: [&str; 7] = [".pth", ".egg-link", ".d", ".cmake", ".make", ".ninja", "CMakeCache.txt"];
const MAX_REPOINTED_BYTES: u64 = 16 << 20;
/// A folder with fewer entries than this is not worth a thread.
const MIN_SHARED_ENTRIES: usize = 24;

/// How one copy is made. Where the file system has reflinks, files share their content with the originals.
#[derive(Default)]
pub(super) struct TreeCopy<'a> {
    /// Paths that the sandbox hides, which are left out.
    pub hidden: &'a [PathBuf],
    /// Folders that have another path for the copy's users, each with that path.
    pub relocations: &'a [(PathBuf, PathBuf)],
    /// No file of the copy is newer than this. A build tool would take a newer one for built from the worktree's files.
    pub no_later_than: Option<SystemTime>,
    /// No file of the copy is older than this, so that a build tool builds from each again.
    pub no_earlier_than: Option<SystemTime>,
}

/// What a look at every file of a tree gives.
#[derive(Default)]
pub(super) struct TreeSurvey {
    /// Changes when any file does.
    pub fingerprint: u64,
    pub bytes: u64,
}

impl TreeCopy<'_> {
    /// Copies `from` to `to`, which must not exist. A file that is unchanged since the copy at `earlier` is linked to
    /// that one, so neither copy may ever be written.
    pub fn run(&self, from: &Path, to: &Path, earlier: Option<&Path>) -> io::Result<()> {
        let idle_threads = AtomicUsize::new(std::thread::available_parallelism().map_or(1, usize::from) - 1);
        self.copy_entry(from, to, earlier, &idle_threads)
    }

    fn copy_entry(&self, from: &Path, to: &Path, earlier: Option<&Path>, idle_threads: &AtomicUsize) -> io::Result<()> {
        let metadata = match from.symlink_metadata() {
            // The user's own tools may be at work in the folder.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            metadata => metadata?,
        };
        if self.hidden.iter().any(|hidden| hidden == from) {
            Ok(())
        } else if metadata.is_dir() {
            fs::create_dir(to)?;
            self.copy_content(from, to, earlier, idle_threads)?;
            fs::set_permissions(to, metadata.permissions())
        } else if metadata.is_symlink() {
            let target = fs::read_link(from)?;
            let relocated = self.relocations.iter().find_map(|(old, new)| moved(&target, old, new));
            files::make_link_like(from, &relocated.unwrap_or(target), to)
        } else if !metadata.is_file()
            || earlier.is_some_and(|earlier| is_unchanged(earlier, &metadata) && fs::hard_link(earlier, to).is_ok())
        {
            Ok(())
        } else {
            self.copy_file(from, to, &metadata)
        }
    }

    /// A folder of dependencies has many small files, whose cost is the kernel's work on each. So a folder that has many
    /// entries shares them out among the cores.
    fn copy_content(
        &self,
        from: &Path,
        to: &Path,
        earlier: Option<&Path>,
        idle_threads: &AtomicUsize,
    ) -> io::Result<()> {
        let names = fs::read_dir(from)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        let next = AtomicUsize::new(0);
        let copy_next_entries = || {
            while let Some(name) = names.get(next.fetch_add(1, Relaxed)) {
                let earlier = earlier.map(|folder| folder.join(name));
                self.copy_entry(&from.join(name), &to.join(name), earlier.as_deref(), idle_threads)?;
            }
            Ok(())
        };
        let helpers = if names.len() >= MIN_SHARED_ENTRIES { idle_threads.swap(0, Relaxed) } else { 0 };
        std::thread::scope(|scope| {
            let help = || copy_next_entries().inspect(|()| _ = idle_threads.fetch_add(1, Relaxed));
            let helpers: Vec<_> = (0..helpers).map(|_| scope.spawn(help)).collect();
            copy_next_entries()?;
            helpers
                .into_iter()
                .try_for_each(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    fn copy_file(&self, from: &Path, to: &Path, metadata: &Metadata) -> io::Result<()> {
        let may_name_paths =
            !self.relocations.is_empty() && metadata.len() <= MAX_REPOINTED_BYTES && may_name_paths(from);
        match may_name_paths.then(|| fs::read_to_string(from).ok()).flatten() {
            Some(text) => {
                fs::write(to, self.repointed(text))?;
                fs::set_permissions(to, metadata.permissions())?;
            }
            None => drop(fs::copy(from, to)?),
        }
        let modified = metadata.modified()?;
        let copy = File::options().read(true).write(cfg!(windows) && !metadata.permissions().readonly()).open(to)?;
        let modified =
            modified.min(self.no_later_than.unwrap_or(modified)).max(self.no_earlier_than.unwrap_or(UNIX_EPOCH));
        match copy.set_modified(modified) {
            // Windows lets nobody set the time of a read-only file.
            Err(_) if cfg!(windows) => Ok(()),
            result => result,
        }
    }

    pub fn repointed(&self, text: String) -> String {
        self.relocations.iter().fold(text, |text, (from, to)| repoint(&text, from, to))
    }

    /// Copies each file again that is empty in `to` and not in `from`, as a power cut can leave it.
    pub fn refill_emptied(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (Ok(original), Ok(copy)) = (from.symlink_metadata(), to.symlink_metadata()) else { return Ok(()) };
        if original.is_dir() && copy.is_dir() {
            for entry in fs::read_dir(from)? {
                let name = entry?.file_name();
                self.refill_emptied(&from.join(&name), &to.join(&name))?;
            }
        } else if original.is_file() && copy.is_file() && original.len() > 0 && copy.len() == 0 {
            fs::remove_file(to)?;
            self.run(from, to, None)?;
        }
        Ok(())
    }

    /// Looks at every file that [`Self::run`] would copy, without reading any.
    pub fn survey(&self, path: &Path) -> TreeSurvey {
        let mut survey = TreeSurvey::default();
        if let Ok(metadata) = path.symlink_metadata() {
            self.survey_entry(path, &metadata, &mut survey);
        }
        survey
    }

    fn survey_entry(&self, path: &Path, metadata: &Metadata, survey: &mut TreeSurvey) {
        if self.hidden.iter().any(|hidden| hidden == path) {
            return;
        }
        if !metadata.is_dir() {
            let mut hasher = DefaultHasher::new();
            (path.as_os_str(), files::identity(metadata), metadata.len(), metadata.modified().ok()).hash(&mut hasher);
            // A sum does not depend on the order in which a folder lists its entries.
            survey.fingerprint = survey.fingerprint.wrapping_add(hasher.finish());
            survey.bytes += metadata.len();
            return;
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            if !is_one_of(&entry.file_name(), &INCIDENTAL_FOLDERS)
                && let Ok(metadata) = entry.metadata()
            {
                self.survey_entry(&entry.path(), &metadata, survey);
            }
        }
    }
}

/// Whether there is nothing at `path` but perhaps an empty folder, and no link or file on the way to it.
pub(super) fn is_free(path: &Path) -> bool {
    let is_empty = match fs::read_dir(path) {
        Ok(mut entries) => entries.next().is_none(),
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    };
    is_empty && is_reached_directly(path)
}

fn is_one_of(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|known| name == *known)
}

fn is_unchanged(earlier: &Path, now: &Metadata) -> bool {
    let facts =
        |metadata: &Metadata| (metadata.is_file(), metadata.len(), metadata.modified().ok(), metadata.permissions());
    earlier.symlink_metadata().is_ok_and(|then| facts(&then) == facts(now))
}

/// A package's own source is never rewritten: with a checkout at `/app`, it may well have that text for another reason.
fn may_name_paths(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    file.parent().and_then(Path::file_name).is_some_and(|folder| is_one_of(folder, &SCRIPT_FOLDERS))
        || NAME_STARTS_WITH_PATHS.iter().any(|start| name.starts_with(start))
        || NAME_ENDS_WITH_PATHS.iter().any(|end| name.ends_with(end))
}
