//! How a fork shares history: its first events are read from hard links to its ancestors' logs.
//!
//! A log only grows, so a length pins the shared part, and removing the ancestor leaves the link whole.

use std::{
    fs,
    fs::File,
    io,
    io::{BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use serde::Deserialize;

pub fn link_path(log: &Path, nth: usize) -> PathBuf {
    log.with_extension(format!("shared{nth}"))
}

/// The shared parts of the log at `path`, oldest first, as one stream of lines.
pub fn open(path: &Path, lengths: &[u64]) -> io::Result<Box<dyn BufRead + Send>> {
    let mut parts = lengths.iter().enumerate();
    let joined = parts.try_fold(Box::new(io::empty()) as Box<dyn Read + Send>, |joined, (nth, len)| {
        io::Result::<Box<dyn Read + Send>>::Ok(Box::new(joined.chain(File::open(link_path(path, nth))?.take(*len))))
    })?;
    Ok(Box::new(BufReader::new(joined)))
}

/// Links what `from` has up to event `last` to the new log `to`, and returns the lengths for its header.
pub fn share(from: &Path, inherited: &[u64], last: u64, to: &Path) -> io::Result<Vec<u64>> {
    let parts = inherited
        .iter()
        .enumerate()
        .map(|(nth, len)| (link_path(from, nth), *len))
        .chain([(from.to_owned(), u64::MAX)]);
    let mut lengths = Vec::new();
    for (part, len) in parts {
        let (mut shared, mut read, mut reached) = (0, 0, false);
        for line in BufReader::new(File::open(&part)?.take(len)).split(b'\n') {
            let line = line?;
            read += line.len() as u64 + 1;
            if let Some(seq) = seq_of(&line).filter(|seq| *seq <= last) {
                (shared, reached) = (read, seq == last);
            }
            if reached {
                break;
            }
        }
        let link = link_path(to, lengths.len());
        // Some file systems have no hard links.
        fs::hard_link(&part, &link).or_else(|_| fs::copy(&part, &link).and_then(|_| File::open(&link)?.sync_all()))?;
        lengths.push(shared);
        if reached {
            break;
        }
    }
    Ok(lengths)
}

/// A header has none, nor a line whose start is damaged.
pub fn seq_of(line: &[u8]) -> Option<u64> {
    // Ours start with it, and reading no further is what lets a reader skip to the end of a long log quickly.
    let quick =
        || str::from_utf8(line.strip_prefix(br#"{"seq":"#)?.split(|byte| *byte == b',').next()?).ok()?.parse().ok();
    #[derive(Deserialize)]
    struct Numbered {
        seq: u64,
    }
    quick().or_else(|| serde_json::from_slice::<Numbered>(line).ok().map(|event| event.seq))
}
