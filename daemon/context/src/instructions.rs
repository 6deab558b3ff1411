//! Reads `REASONIX.md`, `AGENTS.md` and `CLAUDE.md`, with the files that they import.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use reasonix_base::{content_id, paths::stamp_at};
use reasonix_config::read_text;
use reasonix_core::host_text::abridge;
use reasonix_proto::BlobId;

const NAMES: [&str; 6] =
    ["REASONIX.md", "AGENTS.md", "CLAUDE.md", "REASONIX.local.md", "AGENTS.local.md", "CLAUDE.local.md"];
const MAX_DEPTH: usize = 5;
/// For one folder, imports included.
const MAX_BYTES: usize = 256 << 10;

pub fn exist_in(folder: &Path) -> bool {
    NAMES.iter().any(|name| folder.join(name).is_file())
}

/// The files that were looked for, as they were then.
#[derive(Default)]
pub struct InstructionStamps(Vec<(PathBuf, Option<u64>)>);

impl InstructionStamps {
    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, stamp)| stamp_at(path) != *stamp)
    }
}

#[derive(Default)]
pub struct InstructionReader {
    pub consulted: InstructionStamps,
    pub warnings: Vec<String>,
    /// Identical contents load once.
    loaded: HashSet<BlobId>,
    room: usize,
}

/// A folder that may have instructions.
pub struct InstructionFolder<'a> {
    pub folder: &'a Path,
    /// What goes before a file's name when the model is told of it.
    pub label: &'a str,
    /// Whether a file, with its links resolved, may be sent. A repository must not link its way to the user's secrets.
    pub may_read: &'a dyn Fn(&Path) -> bool,
}

impl InstructionReader {
    /// Empty if the folder has none.
    pub fn read(&mut self, source: &InstructionFolder) -> String {
        self.room = MAX_BYTES;
        let section = |name: &&str| {
            let text = self.file(source, &source.folder.join(name), 0)?;
            Some(format!("<instructions from=\"{}{name}\">\n{text}\n</instructions>", source.label))
        };
        NAMES.iter().filter_map(section).collect::<Vec<_>>().join("\n\n")
    }

    fn file(&mut self, source: &InstructionFolder, path: &Path, depth: usize) -> Option<String> {
        self.consulted.0.push((path.into(), stamp_at(path)));
        let real = dunce::canonicalize(path).ok()?;
        if !(source.may_read)(&real) {
            self.warnings.push(format!(
                "{} was left out of the instructions: it leads to a file that they may not use",
                path.display()
            ));
            return None;
        }
        let text = read_text(&real)
            .map_err(|problem| self.warnings.push(format!("instructions were left out: {problem}")))
            .ok()?;
        let text = text.trim();
        if text.is_empty() || self.room == 0 || !self.loaded.insert(content_id(text.as_bytes())) {
            return None;
        }
        if text.len() > self.room {
            self.warnings.push(format!(
                "{} was shortened: a folder's instructions may have {} KiB",
                path.display(),
                MAX_BYTES >> 10
            ));
        }
        let text = abridge(text, self.room);
        self.room = self.room.saturating_sub(text.len());
        let (mut lines, mut is_code) = (Vec::new(), false);
        for line in text.lines() {
            is_code ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            let import = line.trim().strip_prefix('@').filter(|name| !is_code && !name.is_empty());
            match import.and_then(|name| self.import(path, name, depth)) {
                Some(imported) => lines.extend(self.file(source, &imported, depth + 1)),
                None => lines.push(line.into()),
            }
        }
        Some(lines.join("\n")).filter(|text| !text.trim().is_empty())
    }

    /// `None` if the line is to stay as it is.
    fn import(&mut self, from: &Path, name: &str, depth: usize) -> Option<PathBuf> {
        let folder = from.parent()?;
        let path = folder.join(name);
        let is_inside = |real: &PathBuf| dunce::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder));
        let fault = match dunce::canonicalize(&path) {
            _ if name.starts_with(['/', '~']) => "its path is not relative",
            // It may be no import at all, but a handle or a decorator.
            Err(_) => {
                self.consulted.0.push((path, None));
                return None;
            }
            Ok(real) if !is_inside(&real) => "it is outside that file's folder",
            Ok(_) if depth == MAX_DEPTH => "imports go only five deep",
            Ok(_) => return Some(path),
        };
        self.warnings.push(format!("@{name} in {} was not imported: {fault}", from.display()));
        None
    }
}
