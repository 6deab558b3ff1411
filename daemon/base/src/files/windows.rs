//! The file functions on Windows.
#![allow(unsafe_code)]

use std::{
    fs,
    fs::{File, Metadata},
    io,
    io::{ErrorKind, Write},
    os::windows::{
        fs::{FileExt, FileTypeExt, MetadataExt, symlink_dir, symlink_file},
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

use super::common::{MAX_BYTES, draft_name, none_if_missing, read_up_to, stamp_from};

// Checkpoints record a file's mode as Unix writes it, on every platform.
const WRITABLE: u32 = 0o100_644;
const READ_ONLY: u32 = 0o100_444;
const FOLDER: u32 = 0o040_755;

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
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).ok_or(ErrorKind::NotFound)?;
    Ok(dunce::canonicalize(existing)?
        .components()
        .chain(path.components().skip(existing.components().count()))
        .collect())
}

/// Opens a regular file for reading.
pub fn open(path: &Path) -> io::Result<File> {
    match path.symlink_metadata()? {
        entry if entry.is_file() => File::open(path),
        entry if entry.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(io::Error::other("it is not a regular file")),
    }
}

/// A file's bytes, or `None` if it does not exist. A file over [`MAX_BYTES`] is an error.
pub fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    none_if_missing(open(path))?.map(|file| read_up_to(file, MAX_BYTES)).transpose()
}

/// Reads from the start of a file, wherever its position is.
pub fn read_start(file: &File, buffer: &mut [u8]) -> io::Result<usize> {
    file.seek_read(buffer, 0)
}

/// A file's bytes or a link's target, with its mode. `None` if there is no file or link at `path`.
pub fn snapshot(path: &Path, max_bytes: u64) -> io::Result<Option<(Vec<u8>, u32)>> {
    match mode(path) {
        Some(Version::LINK) => Ok(Some((fs::read_link(path)?.to_string_lossy().as_bytes().into(), Version::LINK))),
        Some(mode @ (WRITABLE | READ_ONLY)) => Ok(Some((read_up_to(open(path)?, max_bytes)?, mode))),
        _ => Ok(None),
    }
}

/// Makes `path` the file or link that [`snapshot`] gave.
pub fn restore_snapshot(path: &Path, bytes: &[u8], version: Version) -> io::Result<()> {
    // An empty folder may stand where the file was.
    let _ = fs::remove_dir(path);
    if version.is_link() || path.is_symlink() {
        remove(path)?;
    }
    if version.is_link() {
        return make_link(Path::new(&*String::from_utf8_lossy(bytes)), path);
    }
    none_if_missing(set_read_only(path, false))?;
    write(path, bytes)?;
    set_read_only(path, version.mode & 0o200 == 0)
}

fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = fs::metadata(path)?.permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions)
}

/// Makes `path` a symbolic link to `target`.
pub fn make_link(target: &Path, path: &Path) -> io::Result<()> {
    if path.with_file_name(target).is_dir() { symlink_dir(target, path) } else { symlink_file(target, path) }
}

/// Makes `link` a link to `target`, which need not exist yet, of the same kind as the link `original`. A link to a
/// folder by its whole path, as npm and pnpm make them, becomes a junction, since that takes no privilege.
pub fn make_link_like(original: &Path, target: &Path, link: &Path) -> io::Result<()> {
    if !fs::symlink_metadata(original)?.file_type().is_symlink_dir() {
        symlink_file(target, link)
    } else if target.is_absolute() {
        junction::create(target, link)
    } else {
        symlink_dir(target, link)
    }
}

/// Removes a file or a link. One that does not exist is no error.
pub fn remove(path: &Path) -> io::Result<()> {
    none_if_missing(if path.is_symlink() && path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) })
        .map(drop)
}

/// Removes up to `count` of the folders above `path`, as far as they are empty.
pub fn remove_empty_folders(path: &Path, count: usize) {
    for folder in path.ancestors().skip(1).take(count) {
        if none_if_missing(fs::remove_dir(folder)).is_err() {
            break;
        }
    }
}

/// The type and permission bits that Unix would give whatever is at `path`.
pub fn mode(path: &Path) -> Option<u32> {
    Some(match path.symlink_metadata().ok()? {
        entry if entry.is_symlink() => Version::LINK,
        entry if entry.is_dir() => FOLDER,
        entry if entry.permissions().readonly() => READ_ONLY,
        _ => WRITABLE,
    })
}

/// A number that tells a file from another that has taken its place.
pub fn identity(file: &Metadata) -> u64 {
    file.creation_time()
}

/// A number that changes when the file does, unless the file [`is_fresh`].
///
/// It is never 0 or 1, which callers use for "unknown" and "absent".
pub fn stamp(file: &Metadata) -> u64 {
    stamp_from([file.creation_time(), file.last_write_time(), file.len(), file.file_attributes().into()])
}

/// Whether the file changed so lately that another write could leave its times as they are. FAT counts in steps of two
/// seconds.
pub fn is_fresh(file: &Metadata) -> bool {
    file.modified().ok().and_then(|time| time.elapsed().ok()).is_none_or(|age| age < Duration::from_secs(2))
}

fn draft_path(path: &Path) -> PathBuf {
    path.with_file_name(draft_name(path.file_name().unwrap_or_default()))
}

/// Removes the draft that a crash in the middle of a write to `path` left beside it.
pub fn discard_draft(path: &Path) {
    let _ = fs::remove_file(draft_path(path));
}

/// Creates or replaces a file in one step. The file keeps its access rules, attributes and hard links.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let fill = |mut file: File| {
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_data()
    };
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let hard_links = none_if_missing(open(path))?.map(|old| count_hard_links(&old));
    if mode(path) == Some(READ_ONLY) {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
    }
    // A replacement would part the file from its other hard links.
    if hard_links > Some(1) {
        return fill(File::options().write(true).open(path)?);
    }
    let draft = draft_path(path);
    let finish = || if hard_links.is_some() { replace(path, &draft) } else { fs::rename(&draft, path) };
    File::create(&draft).and_then(fill).and_then(|()| finish()).inspect_err(|_| discard_draft(path))
}

/// The same as [`write()`]: private files are kept in folders that only the user can read.
pub fn write_private(path: &Path, bytes: &[u8]) -> io::Result<()> {
    write(path, bytes)
}

fn count_hard_links(file: &File) -> u32 {
    let mut information = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and `information` is of the type that the call fills in.
    unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut information) };
    information.nNumberOfLinks
}

fn replace(path: &Path, draft: &Path) -> io::Result<()> {
    let [old, new] = [path, draft].map(U16CString::from_os_str_truncate);
    // SAFETY: both names end in a zero, and outlive the call.
    match unsafe { ReplaceFileW(old.as_ptr(), new.as_ptr(), null(), REPLACEFILE_IGNORE_MERGE_ERRORS, null(), null()) } {
        // Some file systems lack `ReplaceFileW`, and one of its failures leaves only the draft.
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

/// Does nothing, because Windows cannot sync a folder. NTFS journals a folder's entries by itself.
pub fn sync_folder(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Does nothing, since only an administrator may flush a whole volume.
pub fn sync_file_system(_: &Path) -> io::Result<()> {
    Ok(())
}

/// How much more this user may write to the volume that holds `folder`.
pub fn free_bytes(folder: &Path) -> io::Result<u64> {
    use windows_sys::Win32::Storage::FileSystem::GetDiskFreeSpaceExW;
    let name = U16CString::from_os_str(folder).map_err(io::Error::other)?;
    let mut free = 0;
    // SAFETY: the name ends in a zero, and the results that are not wanted may be null.
    let succeeded =
        unsafe { GetDiskFreeSpaceExW(name.as_ptr(), &mut free, std::ptr::null_mut(), std::ptr::null_mut()) };
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(free) }
}

/// Does nothing, since a new file takes its permissions from its folder.
pub fn change_mode(_: &Path, _: u32) -> io::Result<()> {
    Ok(())
}

/// Does nothing, since no attribute of a folder keeps its owner out.
pub fn give_owner_access(_: &Path) {}

/// Does nothing, since Windows has no umask.
pub fn set_umask_for(_: &mut std::process::Command, _: u32) {}

/// Creates or replaces a file that can be made again after a power cut, and so need not be waited for.
pub fn write_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    remove(path)?;
    fs::write(path, bytes)
}

/// The same as [`resolve`], since nothing on Windows shows files at other paths than their own.
pub fn resolve_with(path: &Path, _: &dyn Fn(&Path) -> Option<PathBuf>) -> io::Result<PathBuf> {
    resolve(path)
}
