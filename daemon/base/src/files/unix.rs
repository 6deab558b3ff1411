//! Reads and writes files on Unix, keeping all that was not asked to change.
//!
//! Every path here was resolved and judged beforehand. It is opened part by part without following
//! links, so a link swapped in since then fails the call instead of leading it elsewhere.

use std::{
    ffi::OsStr,
    fs::{File, Metadata, Permissions},
    io,
    io::{ErrorKind, Read, Write},
    os::{
        fd::OwnedFd,
        unix::fs::{FileExt, MetadataExt, PermissionsExt, fchown},
    },
    path::{Component, Path, PathBuf},
};

use reasonix_proto::change::Version;
use rustix::{
    fs,
    fs::{AtFlags, Mode, OFlags, XattrFlags},
    io::Errno,
};

/// The largest file that is read whole.
pub const MAX_BYTES: u64 = 64 << 20;
const MAX_LINKS: u32 = 40;

#[cfg(target_os = "linux")]
const TRAVERSE: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const TRAVERSE: OFlags = OFlags::RDONLY;
const PLAIN: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK);

/// A name in an open folder.
struct Entry<'a> {
    folder: OwnedFd,
    name: &'a OsStr,
}

impl<'a> Entry<'a> {
    fn find(path: &'a Path) -> io::Result<Self> {
        Self::walk(path, false)
    }

    fn make_room_for(path: &'a Path) -> io::Result<Self> {
        Self::walk(path, true)
    }

    fn walk(path: &'a Path, create: bool) -> io::Result<Self> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::IsADirectory)?;
        let flags = TRAVERSE | OFlags::DIRECTORY | PLAIN;
        let mut folder = fs::open("/", flags, Mode::empty())?;
        for part in parent.iter().skip(1) {
            let open = || fs::openat(&folder, part, flags, Mode::empty());
            folder = match open() {
                Err(Errno::NOENT) if create => {
                    fs::mkdirat(&folder, part, Mode::from_raw_mode(0o777)).and_then(|()| open())
                }
                opened => opened,
            }?;
        }
        Ok(Self { folder, name })
    }

    /// Opens a regular file. A pipe or a device could block for ever, and must not be replaced.
    fn open(&self, access: OFlags) -> io::Result<(File, Metadata)> {
        let file = File::from(fs::openat(&self.folder, self.name, access | PLAIN, Mode::empty())?);
        match file.metadata()? {
            metadata if metadata.is_file() => Ok((file, metadata)),
            metadata if metadata.is_dir() => Err(ErrorKind::IsADirectory.into()),
            _ => Err(io::Error::other("it is not a regular file")),
        }
    }

    /// A free name for the next version. It follows from the file's own, so that a leftover can be found.
    fn fresh_draft(&self) -> String {
        let draft = format!(".rx-{}.tmp", crate::content_id(self.name.as_encoded_bytes()));
        let _ = fs::unlinkat(&self.folder, &draft, AtFlags::empty());
        draft
    }

    fn sync(&self) -> io::Result<()> {
        Ok(fs::fsync(fs::openat(&self.folder, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?)?)
    }
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub fn open(path: &Path) -> io::Result<File> {
    Ok(Entry::find(path)?.open(OFlags::RDONLY)?.0)
}

/// A file's bytes, or `None` if it is not there.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = if_there(open(path))? else { return Ok(None) };
    let len = file.metadata()?.len();
    if len > MAX_BYTES {
        return Err(io::Error::other(format!("it is over {} MiB; use grep, or a command, on it", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(len as usize + 1);
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// A file's bytes, or a link's target, with its mode. `None` if neither is there.
pub fn snapshot(path: &Path, max_bytes: u64) -> io::Result<Option<(Vec<u8>, u32)>> {
    let read = || {
        let entry = Entry::find(path)?;
        if let Ok(target) = fs::readlinkat(&entry.folder, entry.name, Vec::new()) {
            return Ok((target.into_bytes(), Version::LINK));
        }
        let (file, metadata) = entry.open(OFlags::RDONLY)?;
        if metadata.len() > max_bytes {
            return Err(io::Error::other(format!("it is over {} MiB", max_bytes >> 20)));
        }
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(max_bytes).read_to_end(&mut bytes)?;
        Ok((bytes, metadata.mode()))
    };
    match read() {
        Err(error) if matches!(error.kind(), ErrorKind::NotADirectory | ErrorKind::IsADirectory) => Ok(None),
        result => if_there(result),
    }
}

/// Makes `path` the file or link that [`snapshot`] gave.
pub fn put(path: &Path, bytes: &[u8], version: Version) -> io::Result<()> {
    let entry = Entry::make_room_for(path)?;
    // An empty folder may stand where the file was.
    let _ = fs::unlinkat(&entry.folder, entry.name, AtFlags::REMOVEDIR);
    if version.is_link() {
        let draft = entry.fresh_draft();
        fs::symlinkat(bytes, &entry.folder, &draft)?;
        fs::renameat(&entry.folder, &draft, &entry.folder, entry.name).inspect_err(|_| {
            let _ = fs::unlinkat(&entry.folder, &draft, AtFlags::empty());
        })?;
        return entry.sync();
    }
    replace(&entry, bytes, entry.open(OFlags::RDONLY).ok(), Some(version.mode))
}

fn unlink(path: &Path, flags: AtFlags) -> io::Result<Option<Entry<'_>>> {
    if_there(Entry::find(path).and_then(|entry| Ok(fs::unlinkat(&entry.folder, entry.name, flags).map(|()| entry)?)))
}

pub fn remove(path: &Path) -> io::Result<()> {
    unlink(path, AtFlags::empty())?.iter().try_for_each(Entry::sync)
}

/// Removes up to `count` of the folders above `path`, as far as they are empty.
pub fn remove_empty_folders(path: &Path, count: usize) {
    let _ = path.ancestors().skip(1).take(count).try_for_each(|folder| unlink(folder, AtFlags::REMOVEDIR).map(drop));
}

pub fn mode(path: &Path) -> Option<u32> {
    Some(path.symlink_metadata().ok()?.mode())
}

/// Tells a file from one that has taken its place.
pub fn identity(file: &Metadata) -> u64 {
    file.ino()
}

/// Changes when the file does, unless it [`is_fresh`]. Never 0 or 1, which callers use for "unknown" and "absent".
pub fn stamp(file: &Metadata) -> u64 {
    let facts = [
        file.ino(),
        file.len(),
        file.mode().into(),
        file.mtime() as u64,
        file.mtime_nsec() as u64,
        file.ctime() as u64,
        file.ctime_nsec() as u64,
    ];
    crate::content_id(facts.map(u64::to_le_bytes).as_flattened()).0 as u64 | 2
}

/// Whether it changed so lately that another write could leave its times as they are.
pub fn is_fresh(file: &Metadata) -> bool {
    // Times with no fraction are a sign of a file system that counts in seconds, or in twos.
    let tick = if file.ctime_nsec() == 0 { 2_000_000_000 } else { 20_000_000 };
    jiff::Timestamp::now().as_nanosecond() - (i128::from(file.ctime()) * 1_000_000_000 + i128::from(file.ctime_nsec()))
        < tick
}

/// Creates or replaces a file in one step. It keeps its mode, owner, attributes and other names.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let entry = Entry::make_room_for(path)?;
    let old = if_there(entry.open(OFlags::RDONLY))?;
    if old.as_ref().is_some_and(|(_, metadata)| metadata.permissions().readonly()) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    replace(&entry, bytes, old, None)
}

/// Like [`write`], for a file that only its owner may read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_beside(&Entry::make_room_for(path)?, bytes, None, Some(0o600))
}

fn replace(entry: &Entry, bytes: &[u8], old: Option<(File, Metadata)>, mode: Option<u32>) -> io::Result<()> {
    let Some((original, metadata)) = &old else { return write_beside(entry, bytes, None, mode) };
    let in_place = || {
        write_in_place(entry, bytes)?;
        mode.filter(|mode| *mode != metadata.mode())
            .map_or(Ok(()), |mode| original.set_permissions(Permissions::from_mode(mode & 0o7777)))
    };
    // A rename would part the file from its other hard links.
    if metadata.nlink() > 1 {
        return in_place();
    }
    match write_beside(entry, bytes, old.as_ref(), mode.or(Some(metadata.mode()))) {
        // The folder is not ours to write in, the owner cannot be copied, or the file is a mount.
        Err(error) if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ResourceBusy) => in_place(),
        result => result,
    }
}

/// Removes what a crash in the middle of a write to `path` left beside it.
pub fn discard_draft(path: &Path) {
    Entry::find(path).iter().for_each(|entry| drop(entry.fresh_draft()));
}

/// With no `mode`, the umask decides.
fn write_beside(entry: &Entry, bytes: &[u8], old: Option<&(File, Metadata)>, mode: Option<u32>) -> io::Result<()> {
    let (draft, flags) = (entry.fresh_draft(), OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | PLAIN);
    let mut file = File::from(fs::openat(
        &entry.folder,
        &draft,
        flags,
        Mode::from_raw_mode(if mode.is_some() { 0o600 } else { 0o666 }),
    )?);
    let mut finish = || {
        file.write_all(bytes)?;
        if let Some((original, metadata)) = old {
            fchown(&file, Some(metadata.uid()), Some(metadata.gid()))?;
            copy_attributes(original, &file);
        }
        mode.map_or(Ok(()), |mode| file.set_permissions(Permissions::from_mode(mode & 0o7777)))?;
        file.sync_data()?;
        fs::renameat(&entry.folder, &draft, &entry.folder, entry.name)?;
        entry.sync()
    };
    finish().inspect_err(|_| {
        let _ = fs::unlinkat(&entry.folder, &draft, AtFlags::empty());
    })
}

/// Not atomic, so the space is claimed first: a full disk then leaves the old content whole.
fn write_in_place(entry: &Entry, bytes: &[u8]) -> io::Result<()> {
    let (file, metadata) = entry.open(OFlags::WRONLY)?;
    let (over, beyond) = bytes.split_at(bytes.len().min(metadata.len() as usize));
    file.write_all_at(beyond, metadata.len()).inspect_err(|_| drop(file.set_len(metadata.len())))?;
    file.write_all_at(over, 0)?;
    file.set_len(bytes.len() as u64)?;
    file.sync_data()
}

/// Extended attributes, which include ACLs and security labels. Some cannot be set by a user.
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
    let from = Entry::find(from)?;
    fs::statat(&from.folder, from.name, AtFlags::SYMLINK_NOFOLLOW)?;
    let to = Entry::make_room_for(to)?;
    match fs::renameat_with(&from.folder, from.name, &to.folder, to.name, fs::RenameFlags::NOREPLACE) {
        // Some network file systems lack the flag.
        Err(Errno::INVAL) if fs::statat(&to.folder, to.name, AtFlags::SYMLINK_NOFOLLOW).is_err() => {
            fs::renameat(&from.folder, from.name, &to.folder, to.name)
        }
        result => result,
    }?;
    to.sync()
}

/// Leaves the file's position alone, which another process may share.
pub fn read_start(file: &File, buffer: &mut [u8]) -> io::Result<usize> {
    file.read_at(buffer, 0)
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(std::fs::read_link(from)?, to)
}

/// Like `canonicalize`, for a path whose end may not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    fn walk(mut real: PathBuf, path: &Path, links: &mut u32) -> io::Result<PathBuf> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => real.push(part),
            }
            if let Ok(target) = std::fs::read_link(&real) {
                *links += 1;
                if *links > MAX_LINKS {
                    return Err(io::Error::other("its links go round in a circle"));
                }
                real.pop();
                real = walk(real, &target, links)?;
            }
        }
        Ok(real)
    }
    walk(PathBuf::new(), path, &mut 0)
}
