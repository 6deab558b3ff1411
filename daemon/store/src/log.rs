//! An append-only file of JSON lines, whose first line has the format version.

use std::{
    fs::File,
    io,
    io::{BufRead, BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use reasonix_base::{durable::write_whole, errors::storage_problem};
use reasonix_proto::{Code, Problem};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::inherit;

/// Raise it with any change that an earlier version would misread.
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct LogHeader {
    format: u64,
    /// For a fork: how many bytes it shares of each ancestor's log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<u64>,
}

pub struct Log {
    path: PathBuf,
    file: File,
    /// The bytes that are whole lines and on disk.
    len: u64,
    /// Whether a failed append may have left bytes past `len`.
    ragged: bool,
}

/// What reading a log had to leave out.
#[derive(Debug, Default)]
pub struct LogDamage {
    /// Bytes of an unfinished last line, now moved to [`torn_path`].
    pub torn: usize,
    /// Numbers of lines that are not records. They stay in the file.
    pub unreadable: Vec<usize>,
}

impl Log {
    pub fn create(path: PathBuf, shares: Vec<u64>, lines: &[u8]) -> Result<Self, Problem> {
        let header = serde_json::to_vec(&LogHeader { format: FORMAT.into(), shares }).map_err(Problem::internal)?;
        let content = [&header[..], b"\n", lines].concat();
        let file = write_whole(&path, &content).and_then(|()| File::options().write(true).open(&path));
        Ok(Self {
            file: file.map_err(|error| storage_problem(&path, error))?,
            len: content.len() as u64,
            ragged: false,
            path,
        })
    }

    /// Opens it for appending, and gives `each` its records in order.
    pub fn open<T: DeserializeOwned>(path: PathBuf, each: impl FnMut(T)) -> Result<(Self, LogDamage), Problem> {
        Self::open_after(path, 0, each)
    }

    /// Passes over the whole lines that make up the first `skipped` bytes. Damaged lines are numbered from there.
    pub fn open_after<T: DeserializeOwned>(
        path: PathBuf,
        skipped: u64,
        mut each: impl FnMut(T),
    ) -> Result<(Self, LogDamage), Problem> {
        let shares = header(&path)?.shares;
        let mut read = || {
            for line in inherit::open(&path, &shares)?.split(b'\n') {
                serde_json::from_slice(&line?).into_iter().for_each(&mut each);
            }
            let file = File::options().read(true).write(true).open(&path)?;
            let mut reader = BufReader::with_capacity(64 << 10, &file);
            let (mut line, mut damage) = (Vec::new(), LogDamage::default());
            let mut len = match skipped {
                0 => reader.skip_until(b'\n')? as u64,
                _ => reader.seek(SeekFrom::Start(skipped))?,
            };
            for number in 2.. {
                line.clear();
                reader.read_until(b'\n', &mut line)?;
                if !line.ends_with(b"\n") {
                    break;
                }
                len += line.len() as u64;
                match serde_json::from_slice(&line) {
                    Ok(record) => each(record),
                    Err(_) => damage.unreadable.push(number),
                }
            }
            if !line.is_empty() {
                damage.torn = line.len();
                // A full disk is the usual cause of a torn line, and must not stop the repair.
                let _ = File::options()
                    .create(true)
                    .append(true)
                    .open(torn_path(&path))
                    .map(|mut aside| aside.write(&line));
                file.set_len(len)?;
            }
            // A crash may have come between a write and its sync, and these lines are about to be shown.
            file.sync_data()?;
            Ok((file, len, damage))
        };
        let (file, len, damage) = read().map_err(|error| storage_problem(&path, error))?;
        Ok((Self { path, file, len, ragged: false }, damage))
    }

    /// Puts all of `lines` on disk, or none.
    pub fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        self.write(lines, File::sync_data)
    }

    /// They survive a crash of the daemon, and reach the disk with the next sync.
    pub fn append_unsynced(&mut self, lines: &[u8]) -> io::Result<()> {
        self.write(lines, |_| Ok(()))
    }

    fn write(&mut self, lines: &[u8], sync: fn(&File) -> io::Result<()>) -> io::Result<()> {
        if self.ragged {
            self.file.set_len(self.len)?;
        }
        // Not opened for appending, as Windows could not then shorten it.
        self.file.seek(SeekFrom::Start(self.len))?;
        let result = self.file.write_all(lines).and_then(|()| sync(&self.file));
        self.ragged = result.is_err() && self.file.set_len(self.len).is_err();
        result.map(|()| self.len += lines.len() as u64)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn size(&self) -> u64 {
        self.len
    }
}

pub fn torn_path(log: &Path) -> PathBuf {
    log.with_extension("torn")
}

/// Fails for a log of a later version.
pub fn header(path: &Path) -> Result<LogHeader, Problem> {
    let mut line = Vec::new();
    File::open(path)
        .and_then(|file| BufReader::new(file.take(4096)).read_until(b'\n', &mut line))
        .map_err(|error| storage_problem(path, error))?;
    let path = path.display();
    match serde_json::from_slice::<LogHeader>(&line) {
        Ok(LogHeader { format, .. }) if format > FORMAT.into() => Err(Problem::new(
            Code::NewerFormat,
            format!("{path} was written by a newer version (format {format}; this version reads up to {FORMAT})"),
            "Upgrade rx. The data was left as it is.",
        )),
        Ok(header) if line.ends_with(b"\n") => Ok(header),
        _ => Err(Problem::new(
            Code::Storage,
            format!("the first line of {path} is damaged"),
            format!("It should be {{\"format\":{FORMAT}}}. Mend it, or move the file away."),
        )),
    }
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
