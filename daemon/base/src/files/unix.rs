//! The file functions on Unix.
//!
//! A path is opened part by part without following links. If a link was swapped in after the path was resolved, the
//! call therefore fails instead of reaching another file.
#![allow(unsafe_code)]

use std::{
    ffi::OsStr,
    fs::{File, Metadata, Permissions},
    io,
    io::{ErrorKind, Read, Write},
    os::{
        fd::OwnedFd,
        unix::{
            fs::{FileExt, MetadataExt, PermissionsExt, fchown},
            process::CommandExt,
        },
    },
    path::{Component, Path, PathBuf},
    process::Command,
};

use reasonix_proto::change::Version;
use rustix::{
    fs,
    fs::{AtFlags, Mode, OFlags, XattrFlags},
    io::Errno,
};

use super::common::{MAX_BYTES, draft_name, none_if_missing, read_up_to, stamp_from};

/// A path that leads through more symbolic links than this is taken to loop.
const MAX_LINKS: u32 = 40;

/// Opens a folder only to go through it, which on Linux needs no right to list it.
#[cfg(target_os = "linux")]
const TRAVERSE: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const TRAVERSE: OFlags = OFlags::RDONLY;
/// Follows no link, does not wait for the other end of a pipe, and leaks the handle to no child process.
const SAFE_OPEN: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

/// A name in a folder that is held open. Nothing need exist under that name.
struct FolderEntry<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

/// What to do about a folder on the way to a file that does not exist.
#[derive(Clone, Copy, PartialEq, Eq)]
enum MissingFolders {
    Fail,
    Create,
}

/// An open regular file.
struct RegularFile {
    file: File,
    metadata: Metadata,
}

impl<'a> FolderEntry<'a> {
    /// Opens the folder that holds `path`.
    fn of(path: &'a Path, missing_folders: MissingFolders) -> io::Result<Self> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::IsADirectory)?;
        let flags = TRAVERSE | OFlags::DIRECTORY | SAFE_OPEN;
        // Linux 5.6 and later can do the whole walk in one call. The walk below says why a path cannot be opened.
        #[cfg(target_os = "linux")]
        if let Ok(folder) = fs::openat2(
            fs::CWD,
            parent,
            flags.difference(OFlags::NONBLOCK),
            Mode::empty(),
            fs::ResolveFlags::NO_SYMLINKS,
        ) {
            return Ok(Self { folder, name });
        }
        let mut folder = fs::open("/", flags, Mode::empty())?;
        for part in parent.iter().skip(1) {
            let open = || fs::openat(&folder, part, flags, Mode::empty());
            folder = match open() {
                Err(Errno::NOENT) if missing_folders == MissingFolders::Create => {
                    fs::mkdirat(&folder, part, Mode::from_raw_mode(0o777))?;
                    open()?
                }
                opened => opened?,
            };
        }
        Ok(Self { folder, name })
    }

    /// Opens the entry if it is a regular file. A pipe or a device could block for ever, and must not be replaced.
    fn open(&self, access: OFlags) -> io::Result<RegularFile> {
        let file = File::from(fs::openat(&self.folder, self.name, access | SAFE_OPEN, Mode::empty())?);
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(ErrorKind::IsADirectory.into());
        }
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        Ok(RegularFile { file, metadata })
    }

    fn remove_draft(&self) {
        let _ = fs::unlinkat(&self.folder, draft_name(self.name), AtFlags::empty());
    }

    /// Lets `create` make a draft under the name that it is given, then puts the draft in the entry's place.
    fn replace_with_draft(&self, create: impl FnOnce(&str) -> io::Result<()>) -> io::Result<()> {
        let draft = draft_name(self.name);
        self.remove_draft();
        create(&draft)
            .and_then(|()| Ok(fs::renameat(&self.folder, &draft, &self.folder, self.name)?))
            .inspect_err(|_| self.remove_draft())?;
        self.sync_folder()
    }

    fn sync_folder(&self) -> io::Result<()> {
        Ok(fs::fsync(fs::openat(&self.folder, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)?)
    }
}

/// Opens a regular file for reading.
pub fn open(path: &Path) -> io::Result<File> {
    Ok(FolderEntry::of(path, MissingFolders::Fail)?.open(OFlags::RDONLY)?.file)
}

/// A file's bytes, or `None` if it does not exist. A file over [`MAX_BYTES`] is an error.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    none_if_missing(open(path))?.map(|file| read_up_to(file, MAX_BYTES)).transpose()
}

/// Reads from the start of a file without moving its position, which another process may share.
pub fn read_start(file: &File, buffer: &mut [u8]) -> io::Result<usize> {
    file.read_at(buffer, 0)
}

/// A file's bytes or a link's target, with its mode. `None` if there is no file or link at `path`.
pub fn snapshot(path: &Path, max_bytes: u64) -> io::Result<Option<(Vec<u8>, u32)>> {
    let read = || {
        let entry = FolderEntry::of(path, MissingFolders::Fail)?;
        if let Ok(target) = fs::readlinkat(&entry.folder, entry.name, Vec::new()) {
            return Ok((target.into_bytes(), Version::LINK));
        }
        let RegularFile { file, metadata } = entry.open(OFlags::RDONLY)?;
        if metadata.len() > max_bytes {
            return Err(io::Error::other(format!("it is over {} MiB", max_bytes >> 20)));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok((bytes, metadata.mode()))
    };
    match read() {
        Err(error) if matches!(error.kind(), ErrorKind::NotADirectory | ErrorKind::IsADirectory) => Ok(None),
        result => none_if_missing(result),
    }
}

/// Makes `path` the file or link that [`snapshot`] gave.
pub fn restore_snapshot(path: &Path, bytes: &[u8], version: Version) -> io::Result<()> {
    let entry = FolderEntry::of(path, MissingFolders::Create)?;
    // An empty folder may stand where the file was.
    let _ = fs::unlinkat(&entry.folder, entry.name, AtFlags::REMOVEDIR);
    if version.is_link() {
        return entry.replace_with_draft(|draft| Ok(fs::symlinkat(bytes, &entry.folder, draft)?));
    }
    replace(&entry, bytes, entry.open(OFlags::RDONLY).ok(), Some(version.mode))
}

/// Removes a file or a link. One that does not exist is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    match unlink(path, AtFlags::empty())? {
        Some(removed) => removed.sync_folder(),
        None => Ok(()),
    }
}

/// Removes up to `count` of the folders above `path`, as far as they are empty.
pub fn remove_empty_folders(path: &Path, count: usize) {
    for folder in path.ancestors().skip(1).take(count) {
        if unlink(folder, AtFlags::REMOVEDIR).is_err() {
            break;
        }
    }
}

/// Returns the entry that was removed, or `None` if there was none.
fn unlink(path: &Path, flags: AtFlags) -> io::Result<Option<FolderEntry<'_>>> {
    none_if_missing(FolderEntry::of(path, MissingFolders::Fail).and_then(|entry| {
        fs::unlinkat(&entry.folder, entry.name, flags)?;
        Ok(entry)
    }))
}

/// The type and permission bits of whatever is at `path`.
pub fn mode(path: &Path) -> Option<u32> {
    Some(path.symlink_metadata().ok()?.mode())
}

/// A number that tells a file from another that has taken its place.
pub fn identity(file: &Metadata) -> u64 {
    file.ino()
}

/// A number that changes when the file does, unless the file [`is_fresh`].
///
/// It is never 0 or 1, which callers use for "unknown" and "absent".
pub fn stamp(file: &Metadata) -> u64 {
    stamp_from([
        file.ino(),
        file.len(),
        file.mode().into(),
        file.mtime() as u64,
        file.mtime_nsec() as u64,
        file.ctime() as u64,
        file.ctime_nsec() as u64,
    ])
}

/// Whether the file changed so lately that another write could leave its times as they are.
pub fn is_fresh(file: &Metadata) -> bool {
    // Times with no fraction are a sign of a file system that counts in steps of one or two seconds.
    let tick_nanoseconds = if file.ctime_nsec() == 0 { 2_000_000_000 } else { 20_000_000 };
    let changed_at = i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec());
    jiff::Timestamp::now().as_nanosecond() - changed_at < tick_nanoseconds
}

/// Creates or replaces a file in one step. The file keeps its mode, owner, attributes and hard links.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let entry = FolderEntry::of(path, MissingFolders::Create)?;
    let old = none_if_missing(entry.open(OFlags::RDONLY))?;
    if old.as_ref().is_some_and(|old| old.metadata.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    replace(&entry, bytes, old, None)
}

/// Creates or replaces a file that can be made again after a power cut, and so need not be waited for.
pub fn write_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let entry = FolderEntry::of(path, MissingFolders::Create)?;
    let _ = fs::unlinkat(&entry.folder, entry.name, AtFlags::empty());
    let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | SAFE_OPEN;
    File::from(fs::openat(&entry.folder, entry.name, flags, Mode::from_raw_mode(0o666))?).write_all(bytes)
}

/// Creates or replaces a file that only its owner may read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_through_draft(&FolderEntry::of(path, MissingFolders::Create)?, bytes, None, Some(0o600))
}

/// Removes the draft that a crash in the middle of a write to `path` left beside it.
pub fn discard_draft(path: &Path) {
    if let Ok(entry) = FolderEntry::of(path, MissingFolders::Fail) {
        entry.remove_draft();
    }
}

/// Writes `bytes` over `old`, atomically where that is possible. With no `new_mode`, the file keeps its mode.
fn replace(entry: &FolderEntry, bytes: &[u8], old: Option<RegularFile>, new_mode: Option<u32>) -> io::Result<()> {
    let Some(old) = old else { return write_through_draft(entry, bytes, None, new_mode) };
    let mode = new_mode.unwrap_or(old.metadata.mode());
    // A rename would part the file from its other hard links.
    if old.metadata.nlink() <= 1 {
        match write_through_draft(entry, bytes, Some(&old), Some(mode)) {
            // The folder is not ours to write in, the owner cannot be copied, or the file is a mount.
            Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy) => {}
            result => return result,
        }
    }
    write_in_place(entry, bytes)?;
    if mode != old.metadata.mode() {
        set_mode(&old.file, mode)?;
    }
    Ok(())
}

/// Writes a draft with the owner and attributes of `old`, and renames it. With no `mode`, the umask decides the mode.
fn write_through_draft(
    entry: &FolderEntry,
    bytes: &[u8],
    old: Option<&RegularFile>,
    mode: Option<u32>,
) -> io::Result<()> {
    entry.replace_with_draft(|draft| {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | SAFE_OPEN;
        let first_mode = Mode::from_raw_mode(if mode.is_some() { 0o600 } else { 0o666 });
        let mut file = File::from(fs::openat(&entry.folder, draft, flags, first_mode)?);
        file.write_all(bytes)?;
        if let Some(old) = old {
            fchown(&file, Some(old.metadata.uid()), Some(old.metadata.gid()))?;
            copy_attributes(&old.file, &file);
        }
        if let Some(mode) = mode {
            set_mode(&file, mode)?;
        }
        file.sync_data()
    })
}

/// Overwrites a file. That is not atomic, so the file grows first: a full disk then leaves the old content whole.
fn write_in_place(entry: &FolderEntry, bytes: &[u8]) -> io::Result<()> {
    let RegularFile { file, metadata } = entry.open(OFlags::WRONLY)?;
    let (overwritten, appended) = bytes.split_at(bytes.len().min(metadata.len() as usize));
    if let Err(error) = file.write_all_at(appended, metadata.len()) {
        let _ = file.set_len(metadata.len());
        return Err(error);
    }
    file.write_all_at(overwritten, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode & 0o7777))
}

/// Copies extended attributes, which include ACLs and security labels. Those that a user may not set are left out.
fn copy_attributes(from: &File, to: &File) {
    let mut names = vec![0u8; 4096];
    let len = fs::flistxattr(from, &mut names[..]).unwrap_or(0);
    for name in names[..len].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        let mut value = vec![0u8; 64 << 10];
        if let Ok(len) = fs::fgetxattr(from, name, &mut value[..]) {
            let _ = fs::fsetxattr(to, name, &value[..len], XattrFlags::empty());
        }
    }
}

/// Moves a file, link or folder. It never replaces another.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let from = FolderEntry::of(from, MissingFolders::Fail)?;
    // No folder is made for a source that does not exist.
    fs::statat(&from.folder, from.name, AtFlags::SYMLINK_NOFOLLOW)?;
    let to = FolderEntry::of(to, MissingFolders::Create)?;
    match fs::renameat_with(&from.folder, from.name, &to.folder, to.name, fs::RenameFlags::NOREPLACE) {
        // Some network file systems lack `NOREPLACE`.
        Err(Errno::INVAL) if fs::statat(&to.folder, to.name, AtFlags::SYMLINK_NOFOLLOW).is_err() => {
            fs::renameat(&from.folder, from.name, &to.folder, to.name)?;
        }
        result => result?,
    }
    to.sync_folder()
}

/// Puts a folder's list of entries on disk, so that a file made or renamed in it survives a power cut.
pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Puts on disk all that has been written to the file system that holds `folder`.
pub fn sync_file_system(folder: &Path) -> io::Result<()> {
    let folder = File::open(folder)?;
    #[cfg(target_os = "linux")]
    fs::syncfs(&folder)?;
    #[cfg(not(target_os = "linux"))]
    fs::sync();
    folder.sync_all()
}

/// How much more this user may write to the file system that holds `folder`.
pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    let facts = fs::statvfs(folder)?;
    Ok(facts.f_bavail.saturating_mul(facts.f_frsize))
}

/// Sets the permission bits of a file or a folder. A folder keeps the bit by which new files get its group.
pub fn change_mode(path: &Path, mode: u32) -> io::Result<()> {
    let entry = FolderEntry::of(path, MissingFolders::Fail)?;
    let file = File::from(fs::openat(&entry.folder, entry.name, OFlags::RDONLY | SAFE_OPEN, Mode::empty())?);
    set_mode(&file, mode | file.metadata()?.mode() & 0o2000)
}

/// Lets the owner of a folder list and change it.
pub fn give_owner_access(folder: &Path) {
    let _ = std::fs::set_permissions(folder, Permissions::from_mode(0o700));
}

/// Has `command` run under this umask.
pub fn set_umask_for(command: &mut Command, umask: u32) {
    let umask = Mode::from_raw_mode(umask as fs::RawMode);
    let set = move || {
        rustix::process::umask(umask);
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is safe between `fork` and `exec`.
    unsafe { command.pre_exec(set) };
}

/// Makes `link` a symbolic link to `target`.
pub fn make_link(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Makes `link` a link to `target`, of the same kind as the link `original`. Unix has only one kind.
pub fn make_link_like(_original: &Path, target: &Path, link: &Path) -> io::Result<()> {
    make_link(target, link)
}

/// Like `canonicalize`, for a path whose end may not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    resolve_with(path, &|link| std::fs::read_link(link).ok())
}

/// Like [`resolve`], in a view of the files in which `read_link` gives the target of each link.
pub fn resolve_with(path: &Path, read_link: &dyn Fn(&Path) -> Option<PathBuf>) -> io::Result<PathBuf> {
    fn walk(
        mut real: PathBuf,
        path: &Path,
        read_link: &dyn Fn(&Path) -> Option<PathBuf>,
        links_followed: &mut u32,
    ) -> io::Result<PathBuf> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => {
                    real.pop();
                }
                _ => real.push(part),
            }
            if let Some(target) = read_link(&real) {
                *links_followed += 1;
                if *links_followed > MAX_LINKS {
                    return Err(io::Error::other("its links go round in a circle"));
                }
                real.pop();
                real = walk(real, &target, read_link, links_followed)?;
            }
        }
        Ok(real)
    }
    walk(PathBuf::new(), path, read_link, &mut 0)
}
