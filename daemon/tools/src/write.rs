//! `write_file` and `move_file`, and the planned write that the edit tools share.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use reasonix_base::{content_id, files, paths::missing_folders};
use reasonix_proto::{
    change::{Cause, Changes, FileChange, Version},
    event::Seen,
};
use reasonix_workspace::{MAX_FILE_BYTES, ResolvedPath, SourceText};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{CallContext, Refusal, ToolOutput, cannot, refuse};

/// A larger folder is moved with a command, whose changes are found another way.
const MAX_MOVED_FILES: usize = 400;
const MAX_DIFF_BYTES: usize = 1 << 20;
const USUAL_MODE: u32 = 0o100_644;

/// Create a file, with its folders, or replace all of one. To change part of a file, use edit_file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WriteFile {
    pub path: String,
    content: String,
}

/// Move or rename a file or folder. It never overwrites.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct MoveFile {
    pub source_path: String,
    pub destination_path: String,
}

/// A file that is about to be written, as it is now.
pub struct Target {
    pub place: ResolvedPath,
    pub bytes: Option<Vec<u8>>,
}

/// A write that has been worked out and not yet made.
pub enum WritePlan {
    /// `report` is what to tell the model once it is made.
    Rewrite { target: Target, bytes: Vec<u8>, report: String },
    /// `files` are the paths that move, each relative to `from`.
    Move { from: ResolvedPath, to: ResolvedPath, files: Vec<PathBuf> },
}

/// A plan whose both sides are in the store, so that it can be undone whatever happens next.
pub struct RecordedWrite {
    plan: WritePlan,
    pub changes: Changes,
}

impl Target {
    pub fn open(context: &CallContext) -> Result<Self, Refusal> {
        let place = context.place().clone();
        let bytes = files::read(&place.real).map_err(cannot("write", &place.name))?;
        let seen = context.known.files.get(&place.name);
        if bytes.as_deref().zip(seen).is_some_and(|(bytes, seen)| content_id(bytes) != *seen) {
            return refuse(format!(
                "{} has changed since you last read it. Read it again, then redo this.",
                place.name
            ));
        }
        Ok(Self { place, bytes })
    }

    pub fn unencodable(&self, text: &SourceText, c: char) -> Refusal {
        let (name, encoding) = (&self.place.name, text.encoding());
        Refusal::mistake(format!(
            "{name} is in {encoding}, which has no {c:?}. Use another character, or convert the file with iconv."
        ))
    }
}

impl WriteFile {
    pub fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        let target = Target::open(context)?;
        let bytes = match target.bytes.as_deref().and_then(SourceText::decode) {
            None => self.content.clone().into_bytes(),
            Some(old) => {
                let content = self.content.trim_start_matches('\u{feff}');
                // Content that spells out its line ends means them.
                let encoded = if content.contains("\r\n") { old.encode_verbatim(content) } else { old.encode(content) };
                encoded.map_err(|c| target.unencodable(&old, c))?
            }
        };
        let verb = if target.bytes.is_some() { "Replaced" } else { "Created" };
        let lines = self.content.lines().count();
        let report = format!("{verb} {} ({lines} line{}).", target.place.name, if lines == 1 { "" } else { "s" });
        Ok(WritePlan::Rewrite { target, bytes, report })
    }
}

impl MoveFile {
    pub fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        let [from, to] = [0, 1].map(|nth| context.places[nth].clone());
        if from.real.symlink_metadata().is_err() {
            return context.missing(&from);
        }
        if to.real.starts_with(&from.real) {
            return refuse(format!("{} cannot be moved into itself.", from.name));
        }
        let (mut files, mut unvisited) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(inner) = unvisited.pop() {
            [&from, &to].iter().try_for_each(|end| context.gate.check_carried(&below(context, end, &inner)))?;
            let path = below(context, &from, &inner).real;
            match fs::read_dir(&path).ok().filter(|_| !path.is_symlink()) {
                Some(entries) => unvisited.extend(entries.flatten().map(|entry| inner.join(entry.file_name()))),
                None if files.len() < MAX_MOVED_FILES => files.push(inner),
                None => {
                    return refuse(format!("{} has over {MAX_MOVED_FILES} files. Move it with a command.", from.name));
                }
            }
        }
        Ok(WritePlan::Move { from, to, files })
    }
}

fn below(context: &CallContext, place: &ResolvedPath, inner: &Path) -> ResolvedPath {
    context.gate.workspace.place(place.real.iter().chain(inner).collect())
}

impl WritePlan {
    /// For a person: the change in a line, and as a diff.
    pub fn describe(&self) -> Result<(String, Option<String>), Refusal> {
        let (target, bytes) = match self {
            Self::Move { from, to, .. } => return Ok((format!("move {} to {}", from.name, to.name), None)),
            Self::Rewrite { target, bytes, .. } => (target, bytes),
        };
        let text = |bytes: &[u8]| {
            SourceText::decode(bytes).map_or("(binary)\n".into(), |text| text.with_newlines().into_owned())
        };
        let (old, new, name) = (text(target.bytes.as_deref().unwrap_or_default()), text(bytes), &target.place.name);
        let diff = similar::TextDiff::configure()
            .timeout(Duration::from_secs(2))
            .diff_lines(&old, &new)
            .unified_diff()
            .header(name, name)
            .to_string();
        if diff.len() > MAX_DIFF_BYTES {
            return refuse("this change needs approval, and is too large to show a person. Make it in smaller edits.");
        }
        Ok((format!("{} {name}", if target.bytes.is_some() { "edit" } else { "create" }), Some(diff)))
    }

    pub fn record(self, context: &CallContext) -> Result<RecordedWrite, Refusal> {
        let (mut batch, mut changes) = (context.store.blobs.batch(), Changes::default());
        // `None` for content that must not be stored.
        let mut keep = |bytes: &[u8], mode| match context.redactor.finds_in_bytes(bytes) {
            true => Ok(None),
            false => {
                batch.put(bytes).map(|content| Some(Version { content, mode })).map_err(cannot("keep", "a checkpoint"))
            }
        };
        let mut note = |place: &ResolvedPath, sides: Option<(Option<Version>, Option<Version>)>| match sides {
            Some((before, after)) if before == after => {}
            Some((before, after)) => {
                let new_folders = missing_folders(&place.real);
                changes.changes.push(FileChange {
                    path: place.name.clone(),
                    before,
                    after,
                    by: Cause::Tool,
                    new_folders,
                });
            }
            None => changes.unkept.push(place.name.clone()),
        };
        match &self {
            Self::Rewrite { target, bytes, .. } => {
                let mode = files::mode(&target.place.real).unwrap_or(USUAL_MODE);
                let before =
                    target.bytes.as_ref().map_or(Ok(Some(None)), |old| keep(old, mode).map(|kept| kept.map(Some)))?;
                note(&target.place, before.zip(keep(bytes, mode)?.map(Some)));
            }
            Self::Move { from, to, files: moved } => {
                for inner in moved {
                    let (from, to) = (below(context, from, inner), below(context, to, inner));
                    let content = files::snapshot(&from.real, MAX_FILE_BYTES).ok().flatten();
                    let version = content.map(|(bytes, mode)| keep(&bytes, mode)).transpose()?.flatten();
                    note(&from, version.map(|version| (Some(version), None)));
                    note(&to, version.map(|version| (None, Some(version))));
                }
            }
        }
        batch.finish().map_err(cannot("keep", "a checkpoint"))?;
        Ok(RecordedWrite { plan: self, changes })
    }
}

impl RecordedWrite {
    pub fn commit(self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let Self { plan, mut changes } = self;
        let (output, seen) = match plan {
            WritePlan::Rewrite { target: Target { place, bytes: before }, bytes, mut report } => {
                // The intent took a moment to store, and a person may have saved in it.
                if files::read(&place.real).map_err(cannot("write", &place.name))? != before {
                    return refuse(format!("{} has just changed. Read it again, then redo this.", place.name));
                }
                if before.as_ref() == Some(&bytes) {
                    report = format!("{} already had that content.", place.name);
                } else {
                    files::write(&place.real, &bytes).map_err(cannot("write", &place.name))?;
                }
                // A new file's mode comes from the umask.
                for after in changes.changes.iter_mut().flat_map(|change| &mut change.after) {
                    after.mode = files::mode(&place.real).unwrap_or(after.mode);
                }
                (report, vec![Seen { path: place.name, content: Some(content_id(&bytes)) }])
            }
            WritePlan::Move { from, to, files: moved } => {
                files::rename(&from.real, &to.real).map_err(|error| match error.kind() {
                    ErrorKind::AlreadyExists => Refusal::mistake(format!(
                        "{} already exists. Give the whole new path, and one that is free.",
                        to.name
                    )),
                    _ => cannot("move", &from.name)(error),
                })?;
                let follow = |inner: &PathBuf| {
                    let (from, to) = (below(context, &from, inner).name, below(context, &to, inner).name);
                    let content = context.known.files.get(&from).copied();
                    [Seen { path: from, content: None }, Seen { path: to, content }]
                };
                (format!("Moved {} to {}.", from.name, to.name), moved.iter().flat_map(follow).collect())
            }
        };
        let mut answer = ToolOutput::ok(output);
        (answer.facts.changes, answer.facts.seen) = (changes, seen);
        Ok(answer)
    }
}
