//! What is particular to Windows: keeping the named pipe and the data folder to one user.
#![allow(unsafe_code)]

use std::{
    fs, io,
    os::windows::{
        ffi::OsStrExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    path::{Path, PathBuf},
    ptr::null_mut,
};

use interprocess::local_socket::{tokio::Stream, traits::StreamCommon};
use windows_sys::Win32::{
    Foundation::LocalFree,
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
        },
        DACL_SECURITY_INFORMATION, GetTokenInformation, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
    },
    System::Threading::{OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION},
};

pub(super) fn socket_path(data: &Path) -> PathBuf {
    let hash = blake3::hash(data.to_string_lossy().to_lowercase().as_bytes()).to_hex();
    format!(r"\\.\pipe\reasonixd-{}", &hash[..24]).into()
}

fn checked(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// The SID of the user that a process runs as.
fn user_of(pid: u32) -> io::Result<String> {
    // Of words, since the record in it holds a pointer.
    let (mut token, mut record, mut size, mut text) = (null_mut(), [0usize; 64], 0, null_mut());
    // SAFETY: each handle is checked before it is owned, each buffer outlives the call that is given its size, and
    // `text` is a string that ends in a zero, which is read before it is freed.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        checked((!process.is_null()).into())?;
        let process = OwnedHandle::from_raw_handle(process);
        checked(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token))?;
        let (token, room) = (OwnedHandle::from_raw_handle(token), size_of_val(&record) as u32);
        checked(GetTokenInformation(token.as_raw_handle(), TokenUser, record.as_mut_ptr().cast(), room, &mut size))?;
        checked(ConvertSidToStringSidW((*record.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let units: Vec<u16> = (0..).map(|nth| *text.add(nth)).take_while(|unit| *unit != 0).collect();
        LocalFree(text.cast());
        Ok(String::from_utf16_lossy(&units))
    }
}

/// A security descriptor, in SDDL, that lets this user in and nobody else.
pub fn only_our_user() -> io::Result<String> {
    Ok(format!("D:P(A;OICI;FA;;;{})", user_of(std::process::id())?))
}

/// Makes a folder that only this user can enter.
pub fn create_private_dir(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let rules: Vec<u16> = only_our_user()?.encode_utf16().chain([0]).collect();
    let (name, mut descriptor): (Vec<u16>, _) = (path.as_os_str().encode_wide().chain([0]).collect(), null_mut());
    // SAFETY: both strings end in a zero, and the descriptor is freed after its one use.
    unsafe {
        checked(ConvertStringSecurityDescriptorToSecurityDescriptorW(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        ))?;
        let set = checked(SetFileSecurityW(name.as_ptr(), DACL_SECURITY_INFORMATION, descriptor));
        LocalFree(descriptor);
        set
    }
}

/// Whether the process at the other end runs as this user. Anyone may take a pipe's name first.
pub fn is_our_user(stream: &Stream) -> bool {
    let theirs = stream.peer_creds().ok().and_then(|peer| user_of(peer.pid()?).ok());
    theirs.is_some() && theirs == user_of(std::process::id()).ok()
}

/// A task and a command under `ssh` have the user's whole `PATH` already.
pub async fn widened_path() -> Option<String> {
    None
}
