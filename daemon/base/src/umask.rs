//! Gives new files the permissions that a session's owner expects, whoever started the daemon.

use std::{io, path::Path, process::Command};

use reasonix_proto::{Environment, UMASK_VARIABLE};

use crate::files;

/// The permission bits that a client does not want on new files and folders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Umask(u32);

impl Umask {
    /// The umask that a client sent with its environment. If it sent none, it is the daemon's.
    pub fn of(env: &Environment) -> Self {
        let sent = env.get(UMASK_VARIABLE).and_then(|octal| u32::from_str_radix(octal, 8).ok());
        Self(sent.or_else(reasonix_proto::umask).unwrap_or(0o022) & 0o777)
    }

    /// `mode` with the bits that are not wanted taken out.
    pub fn applied_to(self, mode: u32) -> u32 {
        mode & !self.0
    }

    /// Has `command` run under this umask.
    pub fn set_for(self, command: &mut Command) {
        if self.differs_from_own() {
            files::set_umask_for(command, self.0);
        }
    }

    /// Corrects the mode of a file that this process has just made.
    pub fn correct_new_file(self, file: &Path) -> io::Result<()> {
        if self.differs_from_own() { files::change_mode(file, self.applied_to(0o666)) } else { Ok(()) }
    }

    /// Corrects the modes of the `count` folders above `path`, which this process has just made.
    pub fn correct_new_folders(self, path: &Path, count: usize) -> io::Result<()> {
        if !self.differs_from_own() {
            return Ok(());
        }
        path.ancestors().skip(1).take(count).try_for_each(|folder| files::change_mode(folder, self.applied_to(0o777)))
    }

    fn differs_from_own(self) -> bool {
        reasonix_proto::umask().is_some_and(|own| own != self.0)
    }
}
