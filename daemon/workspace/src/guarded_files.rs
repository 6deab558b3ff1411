//! Takes back what a command has done to `.git` and to the project's settings, where the sandbox could not stop it.
//!
//! Landlock cannot make a part of a writable folder read-only, and no sandbox can keep a file from being made. So the
//! host keeps a copy before each command, and holds the files against it afterwards. The user's own git may be at work
//! meanwhile: if a reflog shows that, all stays that can run no program.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::Mutex,
};

use reasonix_base::{content_id, files, lock, paths::is_reached_directly, trees};
use reasonix_proto::change::Version;
use serde::{Deserialize, Serialize};

use crate::git::{
    self, RepositoryAccess,
    layout::{can_run_program, has_name_in_git, is_content, is_index, without_branch_sections},
};

/// The committer's address that commands have where they can write `.git`. It tells their reflog entries from a person's.
pub const COMMANDS_EMAIL: &str = "commands@reasonixd.invalid";
/// The copy of one workspace's guarded files.
pub struct GuardedFiles {
    folder: PathBuf,
    /// Where what is taken back is kept, in case it was a person's own change.
    set_aside: PathBuf,
    /// `None` until it has been read from disk.
    copy: Mutex<Option<GuardedCopy>>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct GuardedCopy {
    /// The files and the git folders, which need not exist.
    roots: Vec<PathBuf>,
    /// Files that are too big to copy, and that can therefore be kept only from being removed.
    linked: Vec<PathBuf>,
    entries: BTreeMap<PathBuf, GuardedEntry>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum GuardedEntry {
    Folder,
    /// Its stamp, its length and its mode.
    Copied(u64, u64, u32),
    /// A hard link keeps it, and this is the file's identity.
    Linked(u64),
}

impl GuardedFiles {
    pub(crate) fn new(folder: PathBuf, set_aside: PathBuf) -> Self {
        Self { folder, set_aside, copy: Mutex::default() }
    }

    /// Notes `roots` and the `linked` files as they are now, until the next [`Self::take_back`].
    pub fn guard(&self, roots: Vec<PathBuf>, linked: Vec<PathBuf>) -> io::Result<()> {
        let mut known = lock(&self.copy);
        let old = known.take().unwrap_or_else(|| self.stored());
        let mut new = GuardedCopy { roots, linked, entries: BTreeMap::new() };
        new.entries = new.look();
        if new != old {
            fs::create_dir_all(&self.folder)?;
            for path in old.entries.keys().filter(|path| new.entries.get(*path) != old.entries.get(*path)) {
                files::remove(&self.copy_of(path))?;
            }
            for (path, entry) in new.entries.iter().filter(|(path, entry)| old.entries.get(*path) != Some(entry)) {
                match entry {
                    GuardedEntry::Folder => {}
                    GuardedEntry::Copied(..) => {
                        let (bytes, _) = files::snapshot(path, u64::MAX).ok().flatten().unwrap_or_default();
                        files::write_unsynced(&self.copy_of(path), &bytes)?
                    }
                    GuardedEntry::Linked(_) => drop(fs::hard_link(path, self.copy_of(path))),
                }
            }
            fs::write(self.folder.join("list.json"), serde_json::to_vec(&new)?)?;
        }
        // No link can be made to another disk.
        new.linked.iter().for_each(|path| drop(fs::hard_link(path, self.copy_of(path))));
        *known = Some(new);
        // Renaming is cheaper than making a file.
        fs::rename(self.folder.join("idle"), self.folder.join("guarding"))
            .or_else(|_| fs::write(self.folder.join("guarding"), ""))
    }

    /// Guards the same files as before, as they are now.
    pub fn guard_again(&self) -> io::Result<()> {
        let paths = lock(&self.copy).as_ref().map(|copy| (copy.roots.clone(), copy.linked.clone()));
        paths.map_or(Ok(()), |(roots, linked)| self.guard(roots, linked))
    }

    /// Ends the guard, and puts back what has changed under it. Gives a sentence that says so, if anything had.
    ///
    /// A settings file stays if it is new and `only_tightens`, or if the user's own git has checked it out.
    pub fn take_back(&self, repository: &RepositoryAccess, only_tightens: fn(&Path) -> bool) -> Option<String> {
        let mut known = lock(&self.copy);
        fs::metadata(self.folder.join("guarding")).ok()?;
        let old = known.get_or_insert_with(|| self.stored());
        let now = old.look();
        let differs = |path: &&PathBuf| {
            old.entries.get(*path) != now.get(*path) && !self.has_same_content(path, old.entries.get(*path))
        };
        let mut changed: Vec<&PathBuf> = old
            .entries
            .keys()
            .chain(now.keys().filter(|path| !old.entries.contains_key(*path)))
            .filter(differs)
            .collect();
        changed.sort();
        // What a person has staged stays, unless it is all gone or a command has moved a ref too.
        let is_only_staged = changed
            .iter()
            .all(|path| is_content(path) || is_index(path) && now.contains_key(*path) || is_dangerous(path, old));
        let has_person_used_git = changed.iter().any(|path| has_persons_entry(path, old.entries.get(*path)));
        let is_persons_work = is_only_staged || has_person_used_git;
        changed.retain(|path| match (old.entries.get(*path), now.get(*path)) {
            (None, _) if is_content(path) => false,
            // A big file that was replaced is not brought back, since that may have been a person's save.
            (Some(_), new) if old.linked.contains(path) => new.is_none(),
            // A person's git may have packed its objects.
            _ if is_content(path) => !is_persons_work || is_only_staged,
            _ if is_dangerous(path, old) => !(has_person_used_git && self.is_everyday_git_work(path, old)),
            _ => !is_persons_work,
        });
        let aside = self.set_aside.join(reasonix_base::clock::now().as_millisecond().to_string());
        // Git is asked about the settings only once its own folder is as it should be.
        changed.sort_by_key(|path| is_settings_file(path, old));
        let mut failed = 0;
        changed.retain(|path| {
            let before = old.entries.get(*path);
            let stays = is_settings_file(path, old)
                && (before.is_none() && only_tightens(path)
                    || (before.is_none() || has_person_used_git) && is_as_committed(path, repository));
            failed += usize::from(!stays && self.put_back(path, before, &aside).is_err());
            !stays
        });
        let _ = fs::rename(self.folder.join("guarding"), self.folder.join("idle"));
        // Such a file may hold a provider key, and must not outlive the user's own.
        old.linked.iter().for_each(|path| drop(files::remove(&self.copy_of(path))));

        let is_news = |path: &&&PathBuf| {
            old.entries.get(**path).or(now.get(**path)) != Some(&GuardedEntry::Folder) || changed.len() == 1
        };
        let names: Vec<String> = changed.iter().filter(is_news).map(|path| path.display().to_string()).collect();
        let outcome =
            if failed > 0 { format!("{failed} of them could not be put back") } else { "they were put back".into() };
        let kept = if aside.exists() {
            format!(". If the change was your own, it is in {}", aside.display())
        } else {
            String::new()
        };
        (!names.is_empty()).then(|| {
            let more = if names.len() > 3 { format!(" and {} more", names.len() - 3) } else { String::new() };
            format!(
                "files that commands may not change were changed during one, and {outcome}: {}{more}{kept}",
                names[..names.len().min(3)].join(", ")
            )
        })
    }

    fn put_back(&self, path: &Path, old: Option<&GuardedEntry>, aside: &Path) -> io::Result<()> {
        if let Ok(Some((bytes, _))) = files::snapshot(path, files::MAX_BYTES) {
            let inner: PathBuf =
                path.components().filter(|part| matches!(part, std::path::Component::Normal(_))).collect();
            files::write_unsynced(&aside.join(inner), &bytes)?;
        }
        let Some(entry) = old else {
            // A link that has taken the place of a folder above it is removed first, and nothing is then left here.
            let is_in_real_folder = path.parent().is_some_and(is_reached_directly);
            let is_folder = path.is_dir() && !path.is_symlink();
            return if is_in_real_folder && !is_folder { files::remove(path) } else { Ok(()) };
        };
        let folder = path.parent().unwrap_or(path);
        if let Some(link) = folder.ancestors().filter(|above| above.is_symlink()).last() {
            files::remove(link)?;
        }
        fs::create_dir_all(folder)?;
        match *entry {
            GuardedEntry::Folder => trees::remove(path).and_then(|()| fs::create_dir(path)),
            GuardedEntry::Copied(_, length, mode) => {
                let bytes = fs::read(self.copy_of(path))?;
                // The copy is not synced, so a power cut may have emptied it.
                if bytes.len() as u64 != length {
                    return Err(io::ErrorKind::InvalidData.into());
                }
                trees::remove(path)?;
                files::restore_snapshot(path, &bytes, Version { content: content_id(&bytes), mode })
            }
            GuardedEntry::Linked(_) => self
                .copy_of(path)
                .metadata()
                .and_then(|_| trees::remove(path))
                .and_then(|()| fs::hard_link(self.copy_of(path), path)),
        }
    }

    /// Whether a change to a file that could run a program is one that a rebase, a new worktree or a new branch makes.
    fn is_everyday_git_work(&self, path: &Path, old: &GuardedCopy) -> bool {
        let text_of =
            |file: &Path| String::from_utf8_lossy(&files::read(file).ok().flatten().unwrap_or_default()).into_owned();
        if path.is_symlink() {
            false
        } else if has_name_in_git(path, &["rebase-merge", "sequencer"]) {
            let runs_program = |line: &str| matches!(line.split_whitespace().next(), Some("exec" | "x"));
            !(path.ends_with("strategy")
                || path.ends_with("git-rebase-todo") && text_of(path).lines().any(runs_program))
        } else if path.ends_with("config") {
            without_branch_sections(&text_of(path)) == without_branch_sections(&text_of(&self.copy_of(path)))
        } else {
            has_name_in_git(path, &["worktrees"])
                && !old.entries.contains_key(path)
                && (path.ends_with("gitdir") || text_of(path) == "../..\n")
        }
    }

    fn has_same_content(&self, path: &Path, old: Option<&GuardedEntry>) -> bool {
        let Some(GuardedEntry::Copied(.., old_mode)) = old else { return false };
        files::snapshot(path, u64::MAX).ok().flatten().is_some_and(|(bytes, mode)| {
            mode == *old_mode && fs::read(self.copy_of(path)).is_ok_and(|copy| copy == bytes)
        })
    }

    fn stored(&self) -> GuardedCopy {
        fs::read(self.folder.join("list.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default()
    }

    fn copy_of(&self, path: &Path) -> PathBuf {
        self.folder.join(content_id(path.as_os_str().as_encoded_bytes()).to_string())
    }
}

impl GuardedCopy {
    fn look(&self) -> BTreeMap<PathBuf, GuardedEntry> {
        let mut entries = BTreeMap::new();
        let mut unvisited: Vec<PathBuf> = self.roots.iter().chain(&self.linked).cloned().collect();
        while let Some(path) = unvisited.pop() {
            let Some(facts) = path.symlink_metadata().ok().filter(|_| path.to_str().is_some()) else { continue };
            let entry = if facts.is_dir() {
                unvisited.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
                GuardedEntry::Folder
            } else if facts.is_file()
                && (is_content(&path) || facts.len() > files::MAX_BYTES || self.linked.contains(&path))
            {
                GuardedEntry::Linked(files::identity(&facts))
            } else {
                GuardedEntry::Copied(files::stamp(&facts), facts.len(), files::mode(&path).unwrap_or_default())
            };
            entries.insert(path, entry);
        }
        entries
    }
}

/// Whether a change to this path is taken back even while a person's git is at work.
fn is_dangerous(path: &Path, copy: &GuardedCopy) -> bool {
    copy.roots.iter().any(|root| root == path) || can_run_program(path)
}

fn is_settings_file(path: &Path, copy: &GuardedCopy) -> bool {
    !path.ends_with(".git") && copy.roots.iter().any(|root| root == path)
}

/// Whether a file has what the user's `HEAD` has at its path, or is absent from both.
fn is_as_committed(path: &Path, repository: &RepositoryAccess) -> bool {
    let Ok(inner) = path.strip_prefix(&repository.checkout) else { return false };
    let name = format!("HEAD:{}", reasonix_base::paths::with_forward_slashes(inner));
    let committed = git::run(repository.git().args(["cat-file", "blob", &name]), b"").ok();
    !path.is_symlink() && files::read(path).is_ok_and(|found| found == committed)
}

/// Whether `path` is a reflog that has gained an entry which no command made.
fn has_persons_entry(path: &Path, old: Option<&GuardedEntry>) -> bool {
    let log = has_name_in_git(path, &["logs"]).then(|| files::read(path).ok().flatten()).flatten().unwrap_or_default();
    let new_start = match old {
        Some(GuardedEntry::Copied(_, length, _)) => *length as usize,
        // A new file may be the log of a branch that was renamed, whose earlier entries are old.
        _ => log.trim_ascii_end().iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1),
    };
    String::from_utf8_lossy(log.get(new_start..).unwrap_or_default()).lines().any(|line| !line.contains(COMMANDS_EMAIL))
}
