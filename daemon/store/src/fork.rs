//! How a fork shares history: its first events are read from hard links to its ancestors' logs.
//!
//! A log only grows, so a length pins the shared part, and removing the ancestor leaves the link whole.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use crate::format::seq_of;

fn link_path(log: &Path, nth: usize) -> PathBuf {
    log.with_extension(format!("shared{nth}"))
}

/// The shared parts of the log at `path`, oldest first, as one stream of lines.
pub fn open_shared_parts(path: &Path, lengths: &[u64]) -> io::Result<Box<dyn BufRead + Send>> {
    let mut joined: Box<dyn Read + Send> = Box::new(io::empty());
    for (nth, length) in lengths.iter().enumerate() {
        joined = Box::new(joined.chain(File::open(link_path(path, nth))?.take(*length)));
    }
    Ok(Box::new(BufReader::new(joined)))
}

/// Links all that the log `from` has up to event `last_seq` to the new log `to`, and returns the lengths for the new
/// log's header. `shared_by_from` is the lengths in the header of `from`, which may be a fork itself.
pub fn share(from: &Path, shared_by_from: &[u64], last_seq: u64, to: &Path) -> io::Result<Vec<u64>> {
    let inherited = shared_by_from.iter().enumerate().map(|(nth, length)| (link_path(from, nth), *length));
    let mut lengths = Vec::new();
    for (part, part_length) in inherited.chain([(from.to_owned(), u64::MAX)]) {
        let (length, has_last_event) = length_up_to(File::open(&part)?.take(part_length), last_seq)?;
        let link = link_path(to, lengths.len());
        // Some file systems have no hard links.
        fs::hard_link(&part, &link).or_else(|_| fs::copy(&part, &link).and_then(|_| File::open(&link)?.sync_all()))?;
        lengths.push(length);
        if has_last_event {
            break;
        }
    }
    Ok(lengths)
}

/// How many bytes of `part` hold events up to `last_seq`, and whether that event is among them.
fn length_up_to(part: impl Read, last_seq: u64) -> io::Result<(u64, bool)> {
    let (mut length, mut read) = (0, 0);
    for line in BufReader::new(part).split(b'\n') {
        let line = line?;
        read += line.len() as u64 + 1;
        match seq_of(&line) {
            Some(seq) if seq == last_seq => return Ok((read, true)),
            Some(seq) if seq < last_seq => length = read,
            _ => {}
        }
    }
    Ok((length, false))
}

/// Removes the links of a log that is gone, or that no longer shares anything.
pub fn remove_links(log: &Path) {
    // They are numbered without a gap, so the first that is missing is the end.
    let _ = (0..).try_for_each(|nth| fs::remove_file(link_path(log, nth)));
}
