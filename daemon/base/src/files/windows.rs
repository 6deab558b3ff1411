//! Reads and writes files on Windows, keeping all that was not asked to change.
#![allow(unsafe_code)]

use std::{
    fs,
    fs::{File, Metadata},
    io,
    io::{ErrorKind, Read, Write},
    os::windows::{
        fs::{FileExt, MetadataExt, symlink_dir, symlink_file},
        io::AsRawHandle,
    },
    path::{Component, Path, PathBuf, Prefix},
    ptr::null,
    time::Duration,
};

use reasonix_proto::change::Version;
use widestring::U16CString;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, GetFileInformationByHandle, REPLACEFILE_IGNORE_MERGE_ERRORS, ReplaceFileW,
};

use crate::content_id;

/// The largest file that is read whole.
pub const MAX_BYTES: u64 = 64 << 20;
/// Versions have Unix's modes everywhere.
const WRITABLE: u32 = 0o100_644;
const READ_ONLY: u32 = 0o100_444;

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Like `canonicalize`, for a path whose end may not exist yet. What exists comes back as the disk spells it, whatever
/// case or short name it was given in.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let path = std::path::absolute(dunce::simplified(path))?;
    let is_plain = |part: Component| match part {
        Component::Prefix(prefix) => matches!(prefix.kind(), Prefix::Disk(_) | Prefix::UNC(..)),
        Component::Normal(name) => {
            !name.to_string_lossy().contains(':') && !name.to_string_lossy().ends_with(['.', ' '])
        }
        _ => true,
    };
    if !path.components().all(is_plain) {
        return Err(io::Error::other("it names a device or a stream, not a file"));
    }
    let there = path.ancestors().find(|part| part.symlink_metadata().is_ok()).ok_or(ErrorKind::NotFound)?;
    Ok(dunce::canonicalize(there)?.components().chain(path.components().skip(there.components().count())).collect())
}

pub fn open(path: &Path) -> io::Result<File> {
    match path.symlink_metadata()? {
        entry if entry.is_file() => File::open(path),
        entry if entry.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

fn read_up_to(file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    if file.metadata()?.len() > max_bytes {
        return Err(io::Error::other(format!("it is over {} MiB; use grep, or a command, on it", max_bytes >> 20)));
    }
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes).map(|_| bytes)
}

/// A file's bytes, or `None` if it is not there.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    if_there(open(path))?.map(|file| read_up_to(file, MAX_BYTES)).transpose()
}

pub fn read_start(file: &File, buffer: &mut [u8]) -> io::Result<usize> {
    file.seek_read(buffer, 0)
}

/// A file's bytes, or a link's target, with its mode. `None` if neither is there.
pub fn snapshot(path: &Path, max_bytes: u64) -> io::Result<Option<(Vec<u8>, u32)>> {
    match mode(path) {
        Some(Version::LINK) => Ok(Some((fs::read_link(path)?.to_string_lossy().as_bytes().into(), Version::LINK))),
        Some(mode @ (WRITABLE | READ_ONLY)) => Ok(Some((read_up_to(open(path)?, max_bytes)?, mode))),
        _ => Ok(None),
    }
}

/// Makes `path` the file or link that [`snapshot`] gave.
pub fn put(path: &Path, bytes: &[u8], version: Version) -> io::Result<()> {
    // An empty folder may stand where the file was.
    let _ = fs::remove_dir(path);
    if version.is_link() || path.is_symlink() {
        remove(path)?;
    }
    if version.is_link() {
        return link(Path::new(&*String::from_utf8_lossy(bytes)), path);
    }
    if_there(set_read_only(path, false))?;
    write(path, bytes)?;
    set_read_only(path, version.mode & 0o200 == 0)
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions)
}

fn link(target: &Path, path: &Path) -> io::Result<()> {
    if path.with_file_name(target).is_dir() { symlink_dir(target, path) } else { symlink_file(target, path) }
}

pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    link(&fs::read_link(from)?, to)
}

pub fn remove(path: &Path) -> io::Result<()> {
    if_there(if path.is_symlink() && path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) }).map(drop)
}

/// Removes up to `count` of the folders above `path`, as far as they are empty.
pub fn remove_empty_folders(path: &Path, count: usize) {
    let _ = path.ancestors().skip(1).take(count).try_for_each(|folder| if_there(fs::remove_dir(folder)).map(drop));
}

pub fn mode(path: &Path) -> Option<u32> {
    Some(match path.symlink_metadata().ok()? {
        entry if entry.is_symlink() => Version::LINK,
        entry if entry.is_dir() => 0o040_755,
        entry if entry.permissions().readonly() => READ_ONLY,
        _ => WRITABLE,
    })
}

/// Tells a file from one that has taken its place.
pub fn identity(file: &Metadata) -> u64 {
    file.creation_time()
}

/// Changes when the file does, unless it [`is_fresh`]. Never 0 or 1, which callers use for "unknown" and "absent".
pub fn stamp(file: &Metadata) -> u64 {
    let facts = [file.creation_time(), file.last_write_time(), file.len(), file.file_attributes().into()];
    content_id(facts.map(u64::to_le_bytes).as_flattened()).0 as u64 | 2
}

/// Whether it changed so lately that another write could leave its times as they are. FAT counts in twos of seconds.
pub fn is_fresh(file: &Metadata) -> bool {
    file.modified().ok().and_then(|time| time.elapsed().ok()).is_none_or(|age| age < Duration::from_secs(2))
}

/// Its name follows from the file's own, so that a leftover can be found.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".rx-{}.tmp", content_id(path.file_name().unwrap_or_default().as_encoded_bytes())))
}

/// Removes what a crash in the middle of a write to `path` left beside it.
pub fn discard_draft(path: &Path) {
    let _ = fs::remove_file(draft_of(path));
}

/// Creates or replaces a file in one step. It keeps its access rules, attributes and other names.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let fill = |mut file: File| {
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let names = if_there(open(path))?.map(|old| count_names(&old));
    if mode(path) == Some(READ_ONLY) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    // A replacement would part the file from its other hard links.
    if names > Some(1) {
        return fill(File::options().write(true).open(path)?);
    }
    let draft = draft_of(path);
    let finish = || if names.is_some() { replace(path, &draft) } else { fs::rename(&draft, path) };
    File::create(&draft).and_then(fill).and_then(|()| finish()).inspect_err(|_| discard_draft(path))
}

/// The folders that these go in are the user's alone.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write(path, bytes)
}

fn count_names(file: &File) -> u32 {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `facts` is of the type that the call fills in.
    unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) };
    facts.nNumberOfLinks
}

fn replace(path: &Path, draft: &Path) -> io::Result<()> {
    let [old, new] = [path, draft].map(U16CString::from_os_str_truncate);
    // SAFETY: both names end in a zero, and outlive the call.
    match unsafe { ReplaceFileW(old.as_ptr(), new.as_ptr(), null(), REPLACEFILE_IGNORE_MERGE_ERRORS, null(), null()) } {
        // Some file systems cannot, and one failure leaves only the draft.
        0 => fs::rename(draft, path),
        _ => Ok(()),
    }
}

/// Moves a file, link or folder. It never replaces another.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    from.symlink_metadata()?;
    let is_respelling = from.as_os_str() != to.as_os_str() && from.as_os_str().eq_ignore_ascii_case(to);
    if to.symlink_metadata().is_ok() && !is_respelling {
        return Err(ErrorKind::AlreadyExists.into());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::rename(from, to)
}

/// A folder cannot be synced here. NTFS journals its entries.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}
