//! What each file held before a command, kept so that it can still be had afterwards.
//!
//! Content that git or the blob store has already is only pointed to. The rest is copied. Nothing here is synced: the
//! baseline outlives a crash of the daemon, and in case of a power cut each content is checked against its hash.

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

/// The file in a baseline's folder that lists its entries. Each line is `[PATH, ENTRY]`, or `[PATH, null]` for a file
/// that is gone, and the last line for a path counts.
pub(crate) const BASELINE_INDEX: &str = "index.jsonl";
/// The folder of compressed copies, each named by the hash of its file's path.
const COPIES: &str = "copies";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct BaselineEntry {
    /// A number that changes when the file does. It is 0 if the file had changed too lately for that to be sure.
    pub(super) stamp: u64,
    /// `None` if the file's content is not kept.
    pub(super) version: Option<Version>,
    /// The id under which git has this very content, if it does.
    pub(super) git_object: Option<String>,
    /// Whether git is known to track the file.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_in_git: bool,
}

pub(super) struct Baseline {
    folder: PathBuf,
    /// The entry of each file, by its path from the workspace's root.
    pub(super) entries: BTreeMap<String, BaselineEntry>,
    /// The [`BASELINE_INDEX`], which gets a line for each change to `entries`.
    index: BufWriter<File>,
}

impl Baseline {
    /// Loads the baseline in `folder`, or starts an empty one there.
    pub(super) fn open(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(folder.join(COPIES))?;
        let index_path = folder.join(BASELINE_INDEX);
        let lines = File::open(&index_path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let mut entries = BTreeMap::new();
        let mut line_count = 0;
        for line in lines.map_while(Result::ok) {
            line_count += 1;
            // A line that a crash cut short is passed over.
            if let Ok((path, entry)) = serde_json::from_slice(&line) {
                apply(&mut entries, path, entry);
            }
        }
        // An index that is mostly outdated lines is written afresh.
        if line_count > 2 * entries.len() + 100 {
            let draft_path = folder.join("index.draft");
            let mut draft = BufWriter::new(File::create(&draft_path)?);
            for (path, entry) in &entries {
                write_line(&mut draft, path, Some(entry))?;
            }
            draft.flush()?;
            fs::rename(draft_path, &index_path)?;
        }
        let index = BufWriter::new(File::options().create(true).append(true).open(index_path)?);
        Ok(Self { folder, entries, index })
    }

    /// Records a file's entry, or with `None` that it is gone. `copy` is its content, if that is kept nowhere else.
    pub(super) fn set(&mut self, path: &str, entry: Option<BaselineEntry>, copy: Option<&[u8]>) -> io::Result<()> {
        let old = self.entries.get(path);
        if old == entry.as_ref() {
            return Ok(());
        }
        if let Some(bytes) = copy {
            fs::write(self.copy_path(path), zstd::bulk::compress(bytes, 1)?)?;
        } else if old.is_some_and(|old| entry.as_ref().is_none_or(|new| new.version != old.version)) {
            let _ = fs::remove_file(self.copy_path(path));
        }
        write_line(&mut self.index, path, entry.as_ref())?;
        apply(&mut self.entries, path.into(), entry);
        Ok(())
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.index.flush()
    }

    /// What each of these files held. `None` for one whose content can no longer be had.
    pub(super) fn contents(&self, root: &Path, blobs: &Blobs, paths: &[&str]) -> Vec<Option<Vec<u8>>> {
        let git_object = |path: &str| self.entries.get(path)?.git_object.as_deref();
        let git_objects: Vec<&str> = paths.iter().copied().filter_map(git_object).collect();
        let mut from_git = git::objects(root, &git_objects).into_iter();
        let content = |path: &&str| {
            let found = match git_object(path) {
                Some(_) => from_git.next().flatten(),
                None => File::open(self.copy_path(path)).and_then(zstd::decode_all).ok(),
            };
            let wanted = self.entries.get(*path)?.version?.content;
            found.filter(|bytes| content_id(bytes) == wanted).or_else(|| blobs.get(wanted).ok())
        };
        paths.iter().map(content).collect()
    }

    fn copy_path(&self, path: &str) -> PathBuf {
        self.folder.join(COPIES).join(content_id(path.as_bytes()).to_string())
    }
}

fn apply(entries: &mut BTreeMap<String, BaselineEntry>, path: String, entry: Option<BaselineEntry>) {
    match entry {
        Some(entry) => entries.insert(path, entry),
        None => entries.remove(&path),
    };
}

/// The newline comes first, so that a line which a crash cut short does not spoil the next one too.
fn write_line(index: &mut impl Write, path: &str, entry: Option<&BaselineEntry>) -> io::Result<()> {
    index.write_all(b"\n")?;
    Ok(serde_json::to_writer(index, &(path, entry))?)
}
