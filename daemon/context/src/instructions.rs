//! Reads `REASONIX.md`, `AGENTS.md` and `CLAUDE.md`, with the files that they import.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use reasonix_base::{content_id, paths::stamp_at};
use reasonix_core::host_text::abridge;
use reasonix_proto::BlobId;

use crate::markdown::read_markdown;

/// The files that are looked for in a folder, in the order in which the model gets them.
const FILE_NAMES: [&str; 6] =
    ["REASONIX.md", "AGENTS.md", "CLAUDE.md", "REASONIX.local.md", "AGENTS.local.md", "CLAUDE.local.md"];
const MAX_IMPORT_DEPTH: usize = 5;
/// The most that one folder's instructions may have, with all that they import.
const MAX_FOLDER_BYTES: usize = 256 << 10;

/// Whether `folder` itself has a file of instructions.
pub fn exist_in(folder: &Path) -> bool {
    FILE_NAMES.iter().any(|name| folder.join(name).is_file())
}

/// Each file that was looked for, with the stamp that it had then, or `None` if it did not exist.
#[derive(Default)]
pub struct InstructionStamps(Vec<(PathBuf, Option<u64>)>);

impl InstructionStamps {
    /// Whether any of the files has since been made, changed or removed.
    pub fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, stamp)| stamp_at(path) != *stamp)
    }
}

/// Reads the instructions of one folder after another. A text that it has read once, it leaves out after that.
#[derive(Default)]
pub struct InstructionReader {
    /// The files that the instructions so far depend on.
    pub consulted: InstructionStamps,
    /// Says what was left out or shortened, and why.
    pub warnings: Vec<String>,
    /// The hash of each text that has been read.
    loaded: HashSet<BlobId>,
    /// How much more the current folder may have.
    bytes_left: usize,
}

/// A folder that may have instructions.
pub struct InstructionFolder<'a> {
    /// Where it is.
    pub folder: &'a Path,
    /// What goes before a file's name when the model is told of it.
    pub label: &'a str,
    /// Whether a file, with its links resolved, may be sent. A repository must not link its way to the user's secrets.
    pub may_read: &'a dyn Fn(&Path) -> bool,
}

/// Why an `@path` line is not replaced by that file.
#[derive(Debug, thiserror::Error)]
enum RefusedImport {
    #[error("its path is not relative")]
    NotRelative,
    #[error("it is outside that file's folder")]
    OutsideFolder,
    #[error("imports go only five deep")]
    TooDeep,
}

impl InstructionReader {
    /// The folder's instructions as the model gets them. The text is empty if it has none.
    pub fn read(&mut self, source: &InstructionFolder) -> String {
        self.bytes_left = MAX_FOLDER_BYTES;
        let section = |name: &&str| {
            let text = self.read_with_imports(source, &source.folder.join(name), 0)?;
            Some(format!("<instructions from=\"{}{name}\">\n{text}\n</instructions>", source.label))
        };
        FILE_NAMES.iter().filter_map(section).collect::<Vec<_>>().join("\n\n")
    }

    /// A file's text, with each `@path` line outside a code block replaced by that file's. `None` if nothing is left.
    fn read_with_imports(&mut self, source: &InstructionFolder, path: &Path, depth: usize) -> Option<String> {
        let text = self.read_new_text(source, path)?;
        let mut lines = Vec::new();
        let mut is_in_code_block = false;
        for line in text.lines() {
            is_in_code_block ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
            if !is_in_code_block
                && let Some(name) = line.trim().strip_prefix('@').filter(|name| !name.is_empty())
                && let Some(imported) = self.resolve_import(path, name, depth)
            {
                lines.extend(self.read_with_imports(source, &imported, depth + 1));
            } else {
                lines.push(line.into());
            }
        }
        Some(lines.join("\n")).filter(|text| !text.trim().is_empty())
    }

    /// As much of a file's text as there is room for. `None` if it is missing, may not be read, or was read before.
    fn read_new_text(&mut self, source: &InstructionFolder, path: &Path) -> Option<String> {
        self.consulted.0.push((path.into(), stamp_at(path)));
        let real = dunce::canonicalize(path).ok()?;
        let path = path.display();
        if !(source.may_read)(&real) {
            self.warnings
                .push(format!("{path} was left out of the instructions: it leads to a file that they may not use"));
            return None;
        }
        let text = match read_markdown(&real) {
            Ok(text) => text,
            Err(problem) => {
                self.warnings.push(format!("instructions were left out: {problem}"));
                return None;
            }
        };
        let text = text.trim();
        if text.is_empty() || self.bytes_left == 0 || !self.loaded.insert(content_id(text.as_bytes())) {
            return None;
        }
        if text.len() > self.bytes_left {
            let limit = MAX_FOLDER_BYTES >> 10;
            self.warnings.push(format!("{path} was shortened: a folder's instructions may have {limit} KiB"));
        }
        let text = abridge(text, self.bytes_left);
        self.bytes_left = self.bytes_left.saturating_sub(text.len());
        Some(text)
    }

    /// The file that the line `@name` in the file `importer` imports. `None` if the line is to stay as it is.
    fn resolve_import(&mut self, importer: &Path, name: &str, depth: usize) -> Option<PathBuf> {
        let folder = importer.parent()?;
        let path = folder.join(name);
        let is_inside = |real: &PathBuf| dunce::canonicalize(folder).is_ok_and(|folder| real.starts_with(folder));
        let refusal = match dunce::canonicalize(&path) {
            _ if name.starts_with(['/', '~']) => RefusedImport::NotRelative,
            // The line may be no import at all, but a person's handle or a decorator, so there is no warning.
            Err(_) => {
                self.consulted.0.push((path, None));
                return None;
            }
            Ok(real) if !is_inside(&real) => RefusedImport::OutsideFolder,
            Ok(_) if depth == MAX_IMPORT_DEPTH => RefusedImport::TooDeep,
            Ok(_) => return Some(path),
        };
        self.warnings.push(format!("@{name} in {} was not imported: {refusal}", importer.display()));
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::test_folder::folder_with;

    /// `expected` has the name and the text of each file that the model gets.
    #[track_caller]
    fn check(files: &[(&str, &[u8])], expected: &[(&str, &str)]) {
        let (_folder, root) = folder_with(files);
        let source = InstructionFolder { folder: &root, label: "", may_read: &|_| true };
        let section = |(name, text): &(&str, &str)| format!("<instructions from=\"{name}\">\n{text}\n</instructions>");
        let expected = expected.iter().map(section).collect::<Vec<_>>().join("\n\n");
        assert_eq!(InstructionReader::default().read(&source), expected);
    }

    #[test]
    fn imports_are_followed_once_and_not_inside_code() {
        check(
            &[
                ("REASONIX.md", b"\xEF\xBB\xBFfirst\r\n@docs/style.md\r\n```\r\n@docs/quoted.md\r\n```\r\n@someone"),
                ("docs/style.md", b"imported\n@more.md"),
                ("docs/more.md", b"deeper\n@style.md"),
                ("docs/quoted.md", b"NEVER"),
            ],
            &[("REASONIX.md", "first\nimported\ndeeper\n```\n@docs/quoted.md\n```\n@someone")],
        );
    }

    #[test]
    fn files_come_in_order_once_and_in_any_encoding() {
        check(
            &[
                ("CLAUDE.local.md", b"\xFF\xFEl\0a\0s\0t\0!\0"),
                ("CLAUDE.md", b"shared\n"),
                ("AGENTS.md", b"shared"),
                ("REASONIX.md", b"caf\xE9 cr\xE8me"),
            ],
            &[("REASONIX.md", "café crème"), ("AGENTS.md", "shared"), ("CLAUDE.local.md", "last!")],
        );
    }
}
