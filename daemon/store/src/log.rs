//! An append-only file of JSON lines.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use reasonix_base::{durable::write_whole, errors::storage_problem};
use reasonix_proto::Problem;
use serde::de::DeserializeOwned;

use crate::{
    fork,
    format::{LogHeader, LogLine, has_newer_line},
    upgrade::upgrade,
};

/// A log that is open for appending.
pub struct Log {
    path: PathBuf,
    file: File,
    /// How many bytes are whole lines that have been written.
    size: u64,
    /// Whether an append that failed may have left bytes past `size`.
    has_stray_bytes: bool,
}

/// What reading a log had to leave out.
#[derive(Debug, Default)]
pub struct LogDamage {
    /// The size of an unfinished last line, which has been moved to a file beside the log.
    pub torn_bytes: usize,
    /// The numbers of the lines that are not records. They stay in the file.
    pub unreadable_lines: Vec<usize>,
}

impl Log {
    /// Writes a new log that begins with `lines`. `shares` is for a fork, as in its header.
    pub(crate) fn create(path: PathBuf, shares: Vec<u64>, lines: &[u8]) -> Result<Self, Problem> {
        let content = [&LogHeader::line(shares)[..], lines].concat();
        let file = write_whole(&path, &content).and_then(|()| File::options().write(true).open(&path));
        let file = file.map_err(|error| storage_problem(&path, error))?;
        Ok(Self { file, size: content.len() as u64, has_stray_bytes: false, path })
    }

    /// Opens a log, upgrading it if need be, and gives `each` its records in order.
    ///
    /// A log that a later version has written to is refused, and not a byte of it is changed.
    pub(crate) fn open<T: DeserializeOwned>(path: PathBuf, each: impl FnMut(T)) -> Result<(Self, LogDamage), Problem> {
        upgrade::<T>(&path)?;
        Self::open_after(path, 0, each)
    }

    /// Like [`Self::open`] for a log in the present format, but passes over the whole lines that make up its first
    /// `skipped` bytes. Damaged lines are numbered from there.
    pub(crate) fn open_after<T: DeserializeOwned>(
        path: PathBuf,
        skipped: u64,
        mut each: impl FnMut(T),
    ) -> Result<(Self, LogDamage), Problem> {
        let failed = |error| storage_problem(&path, error);
        let shares = LogHeader::read(&path)?.shares;
        // Gives a line's record to `each`, and returns whether the line had one.
        let mut take = |line: &[u8]| match LogLine::parse(line) {
            LogLine::Record(record) => {
                each(record);
                Ok(true)
            }
            LogLine::Newer => Err(has_newer_line(&path, line)),
            LogLine::Header | LogLine::Damaged => Ok(false),
        };
        for line in fork::open_shared_parts(&path, &shares).map_err(failed)?.split(b'\n') {
            take(&line.map_err(failed)?)?;
        }

        let file = File::options().read(true).write(true).open(&path).map_err(failed)?;
        let mut reader = BufReader::with_capacity(64 << 10, &file);
        let mut size = match skipped {
            0 => reader.skip_until(b'\n').map_err(failed)? as u64,
            _ => reader.seek(SeekFrom::Start(skipped)).map_err(failed)?,
        };
        let mut damage = LogDamage::default();
        let mut line = Vec::new();
        for number in 2.. {
            line.clear();
            reader.read_until(b'\n', &mut line).map_err(failed)?;
            if !line.ends_with(b"\n") {
                break;
            }
            size += line.len() as u64;
            if !take(&line)? {
                damage.unreadable_lines.push(number);
            }
        }
        if !line.is_empty() {
            damage.torn_bytes = line.len();
            // A full disk is the usual cause of a torn line, so a failure to keep the line must not stop the repair.
            let _ =
                File::options().create(true).append(true).open(torn_path(&path)).map(|mut aside| aside.write(&line));
            file.set_len(size).map_err(failed)?;
        }
        // A crash may have come between a write and its sync, and these lines are about to be shown.
        file.sync_data().map_err(failed)?;
        Ok((Self { path, file, size, has_stray_bytes: false }, damage))
    }

    /// Puts all of `lines` on disk, or none of them.
    pub(crate) fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        self.write(lines, File::sync_data)
    }

    /// Appends lines that survive a crash of the daemon, and reach the disk with the next sync.
    pub(crate) fn append_unsynced(&mut self, lines: &[u8]) -> io::Result<()> {
        self.write(lines, |_| Ok(()))
    }

    fn write(&mut self, lines: &[u8], sync: fn(&File) -> io::Result<()>) -> io::Result<()> {
        if self.has_stray_bytes {
            self.file.set_len(self.size)?;
        }
        // The file is not opened for appending, because Windows could not then shorten it.
        self.file.seek(SeekFrom::Start(self.size))?;
        let result = self.file.write_all(lines).and_then(|()| sync(&self.file));
        self.has_stray_bytes = result.is_err() && self.file.set_len(self.size).is_err();
        result.map(|()| self.size += lines.len() as u64)
    }

    /// Where the log is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The size of its whole lines, in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }
}

/// Where the unfinished last lines of a log are kept.
pub(crate) fn torn_path(log: &Path) -> PathBuf {
    log.with_extension("torn")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn damage_costs_only_the_lines_that_it_is_in(damage in prop::collection::vec((0..200usize, any::<u8>()), 0..5), cut in 0..20usize) {
            let folder = tempfile::tempdir().unwrap();
            let (path, whole) = (folder.path().join("log"), (100..140).map(|n| format!("[{n}]\n")).collect::<String>().into_bytes());
            let mut lines = whole[..whole.len() - cut].to_vec();
            damage.iter().for_each(|(at, byte)| lines[*at] = *byte);
            Log::create(path.clone(), Vec::new(), &lines).unwrap();
            Log::open(path.clone(), |_: [u32; 1]| {}).unwrap().0.append(b"[7]\n").unwrap();
            let mut read = Vec::new();
            Log::open(path, |[number]: [u32; 1]| read.push(number)).unwrap();
            prop_assert_eq!(read.last(), Some(&7));
            let is_spared = |nth: &usize| damage.iter().all(|(at, _)| !(nth * 6..=nth * 6 + 6).contains(&(at + 1)));
            prop_assert!((0..lines.len() / 6).filter(is_spared).all(|nth| read.contains(&(100 + nth as u32))));
        }
    }
}
