//! What each file held before a command, kept so that it can still be had afterwards.
//!
//! Content that git or the blob store has already is only pointed to. The rest is copied. Nothing
//! here is synced: it outlives a crash of the daemon, and after a power cut each read checks its hash.

use std::{
    collections::BTreeMap,
    fs,
    fs::File,
    io,
    io::{BufRead, BufReader, BufWriter, Write},
    path::{Path, PathBuf},
};

use reasonix_base::content_id;
use reasonix_proto::change::Version;
use reasonix_store::Blobs;
use serde::{Deserialize, Serialize};

use crate::git;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Changes when the file does. 0 if the file was too fresh to tell.
    pub stamp: u64,
    /// `None` when the content is not kept.
    pub version: Option<Version>,
    pub git_object: Option<String>,
}

pub struct Baseline {
    folder: PathBuf,
    pub entries: BTreeMap<String, Entry>,
    /// A line for each change to `entries`.
    index: BufWriter<File>,
}

impl Baseline {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(folder.join("copies"))?;
        let (path, mut entries, mut lines) = (folder.join("index.jsonl"), BTreeMap::new(), 0);
        for line in
            File::open(&path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n')).map_while(Result::ok)
        {
            lines += 1;
            match serde_json::from_slice(&line) {
                Ok((path, Some(entry))) => drop(entries.insert(path, entry)),
                Ok((path, None)) => drop(entries.remove::<String>(&path)),
                Err(_) => {}
            }
        }
        if lines > 2 * entries.len() + 100 {
            let draft = folder.join("index.draft");
            let mut compact = BufWriter::new(File::create(&draft)?);
            entries.iter().try_for_each(|(path, entry)| write_line(&mut compact, path, Some(entry)))?;
            compact.flush()?;
            fs::rename(draft, &path)?;
        }
        Ok(Self { index: BufWriter::new(File::options().create(true).append(true).open(path)?), entries, folder })
    }

    /// `copy` is the content, if it is to be had nowhere else.
    pub fn set(&mut self, path: &str, entry: Option<Entry>, copy: Option<&[u8]>) -> io::Result<()> {
        let old = self.entries.get(path);
        if old == entry.as_ref() {
            return Ok(());
        }
        match copy {
            Some(bytes) => fs::write(self.copy_of(path), zstd::bulk::compress(bytes, 1)?)?,
            None if old.is_some_and(|old| entry.as_ref().is_none_or(|new| new.version != old.version)) => {
                drop(fs::remove_file(self.copy_of(path)))
            }
            None => {}
        }
        write_line(&mut self.index, path, entry.as_ref())?;
        match entry {
            Some(entry) => self.entries.insert(path.into(), entry),
            None => self.entries.remove(path),
        };
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.index.flush()
    }

    /// What each of these paths held, where that can still be had.
    pub fn contents(&self, root: &Path, blobs: &Blobs, paths: &[&str]) -> Vec<Option<Vec<u8>>> {
        let object = |path: &str| self.entries.get(path)?.git_object.as_deref();
        let mut from_git =
            git::objects(root, &paths.iter().copied().filter_map(object).collect::<Vec<_>>()).into_iter();
        let content = |path: &&str| {
            let found = match object(path) {
                Some(_) => from_git.next().flatten(),
                None => File::open(self.copy_of(path)).and_then(zstd::decode_all).ok(),
            };
            let wanted = self.entries.get(*path)?.version?.content;
            found.filter(|bytes| content_id(bytes) == wanted).or_else(|| blobs.get(wanted).ok())
        };
        paths.iter().map(content).collect()
    }

    fn copy_of(&self, path: &str) -> PathBuf {
        self.folder.join("copies").join(content_id(path.as_bytes()).to_string())
    }
}

/// The newline leads, so a line that a crash cut short does not take the next with it.
fn write_line(index: &mut impl Write, path: &str, entry: Option<&Entry>) -> io::Result<()> {
    index.write_all(b"\n")?;
    Ok(serde_json::to_writer(index, &(path, entry))?)
}
