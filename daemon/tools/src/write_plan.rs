//! A file tool's change, in three steps: it is worked out, both its sides are stored, and then it is made.

use std::{
    io::ErrorKind,
    path::{Path, PathBuf},
    time::Duration,
};

use reasonix_base::{Umask, content_id, files, paths::count_missing_folders};
use reasonix_proto::{
    BlobId, Problem,
    change::{Cause, Changes, FileChange, Version},
    event::Seen,
};
use reasonix_workspace::{MAX_FILE_BYTES, ResolvedPath, SourceText};

use crate::{
    CallDescription,
    context::CallContext,
    output::{Refusal, ToolOutput, cannot, refuse},
};

const MAX_DIFF_BYTES: usize = 1 << 20;
const DIFF_TIMEOUT: Duration = Duration::from_secs(2);
/// The mode that a new file is taken to have until it has been made.
const DEFAULT_MODE: u32 = 0o100_644;

/// A file that is about to be written, as it is now.
pub(crate) struct FileToWrite {
    pub(crate) path: ResolvedPath,
    /// Its content, or `None` if it does not exist.
    pub(crate) old_bytes: Option<Vec<u8>>,
}

impl FileToWrite {
    /// Reads the call's file. It fails if the file has changed since the model last read it.
    pub(crate) fn open(context: &CallContext) -> Result<Self, Refusal> {
        let path = context.path().clone();
        let old_bytes = files::read(&path.real).map_err(cannot("write", &path.name))?;
        if let Some(bytes) = &old_bytes
            && context.seen.files.get(&path.name).is_some_and(|seen| content_id(bytes) != *seen)
        {
            return refuse(format!("{} has changed since you last read it. Read it again, then redo this.", path.name));
        }
        Ok(Self { path, old_bytes })
    }

    /// The refusal for a character that the file's encoding lacks.
    pub(crate) fn cannot_encode(&self, text: &SourceText, c: char) -> Refusal {
        Refusal::mistake(format!(
            "{} is in {}, which has no {c:?}. Use another character, or convert the file with iconv.",
            self.path.name,
            text.encoding()
        ))
    }
}

/// A change to files that has been worked out and not yet made.
pub struct WritePlan(PlannedChange);

enum PlannedChange {
    Rewrite(PlannedRewrite),
    Move(PlannedMove),
}

struct PlannedRewrite {
    file: FileToWrite,
    new_bytes: Vec<u8>,
    /// What to tell the model once it is made.
    report: String,
}

struct PlannedMove {
    from: ResolvedPath,
    to: ResolvedPath,
    /// The files that move, each relative to `from`. A single file is the empty path.
    files: Vec<PathBuf>,
}

/// A plan with both its sides in the store, so that it can be undone whatever happens next.
pub struct RecordedWrite {
    plan: PlannedChange,
    /// What it will change. The session logs this before the change is made.
    pub changes: Changes,
}

/// The path `inner` inside a folder, or the folder itself if `inner` is empty.
pub(crate) fn path_below(context: &CallContext, folder: &ResolvedPath, inner: &Path) -> ResolvedPath {
    context.gate.workspace.name_path(folder.real.iter().chain(inner).collect())
}

impl WritePlan {
    pub(crate) fn rewrite(file: FileToWrite, new_bytes: Vec<u8>, report: String) -> Self {
        Self(PlannedChange::Rewrite(PlannedRewrite { file, new_bytes, report }))
    }

    pub(crate) fn move_files(from: ResolvedPath, to: ResolvedPath, files: Vec<PathBuf>) -> Self {
        Self(PlannedChange::Move(PlannedMove { from, to, files }))
    }

    /// For a person: the change in a line, and as a diff.
    pub(crate) fn describe(&self) -> Result<CallDescription, Refusal> {
        match &self.0 {
            PlannedChange::Move(PlannedMove { from, to, .. }) => {
                Ok(CallDescription { detail: format!("move {} to {}", from.name, to.name), diff: None })
            }
            PlannedChange::Rewrite(rewrite) => {
                let verb = if rewrite.file.old_bytes.is_some() { "edit" } else { "create" };
                Ok(CallDescription {
                    detail: format!("{verb} {}", rewrite.file.path.name),
                    diff: Some(rewrite.diff()?),
                })
            }
        }
    }

    /// Stores what each file holds before and after the change. It waits for the disk, and changes no file.
    pub fn record(self, context: &CallContext) -> Result<RecordedWrite, Refusal> {
        let mut batch = context.store.blobs.batch();
        let mut recorder =
            CheckpointRecorder { context, put_blob: &mut |bytes| batch.put(bytes), changes: Changes::default() };
        match &self.0 {
            PlannedChange::Rewrite(rewrite) => recorder.add_rewrite(rewrite)?,
            PlannedChange::Move(planned) => recorder.add_move(planned)?,
        }
        let changes = recorder.changes;
        batch.finish().map_err(cannot("keep", "a checkpoint"))?;
        Ok(RecordedWrite { plan: self.0, changes })
    }
}

struct CheckpointRecorder<'a> {
    context: &'a CallContext,
    /// Adds content to the batch of blobs that is synced at the end.
    put_blob: &'a mut dyn FnMut(&[u8]) -> Result<BlobId, Problem>,
    changes: Changes,
}

impl CheckpointRecorder<'_> {
    fn add_rewrite(&mut self, PlannedRewrite { file, new_bytes, .. }: &PlannedRewrite) -> Result<(), Refusal> {
        let mode = files::mode(&file.path.real).unwrap_or(DEFAULT_MODE);
        let before = match &file.old_bytes {
            Some(bytes) => self.store(bytes, mode)?,
            None => None,
        };
        let after = self.store(new_bytes, mode)?;
        let are_both_kept = after.is_some() && (before.is_some() || file.old_bytes.is_none());
        if !are_both_kept {
            self.changes.unkept.push(file.path.name.clone());
        } else if before != after {
            self.add_change(&file.path, before, after);
        }
        Ok(())
    }

    fn add_move(&mut self, planned: &PlannedMove) -> Result<(), Refusal> {
        for inner in &planned.files {
            let from = path_below(self.context, &planned.from, inner);
            let to = path_below(self.context, &planned.to, inner);
            let version = match files::snapshot(&from.real, MAX_FILE_BYTES) {
                Ok(Some((bytes, mode))) => self.store(&bytes, mode)?,
                Ok(None) | Err(_) => None,
            };
            if version.is_some() {
                self.add_change(&from, version, None);
                self.add_change(&to, None, version);
            } else {
                self.changes.unkept.extend([from.name, to.name]);
            }
        }
        Ok(())
    }

    /// Gives `None` for content that holds a provider key, which must not be stored.
    fn store(&mut self, bytes: &[u8], mode: u32) -> Result<Option<Version>, Refusal> {
        if self.context.redactor.finds_key_in_bytes(bytes) {
            return Ok(None);
        }
        let content = (self.put_blob)(bytes).map_err(cannot("keep", "a checkpoint"))?;
        Ok(Some(Version { content, mode }))
    }

    fn add_change(&mut self, path: &ResolvedPath, before: Option<Version>, after: Option<Version>) {
        let new_folders = count_missing_folders(&path.real);
        self.changes.changes.push(FileChange { path: path.name.clone(), before, after, by: Cause::Tool, new_folders });
    }
}

impl RecordedWrite {
    /// Makes the change.
    pub(crate) fn commit(self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        match self.plan {
            PlannedChange::Rewrite(rewrite) => rewrite.commit(self.changes, Umask::of(&context.env)),
            PlannedChange::Move(planned) => planned.commit(self.changes, context),
        }
    }
}

impl PlannedRewrite {
    fn diff(&self) -> Result<String, Refusal> {
        let text = |bytes: &[u8]| {
            SourceText::decode(bytes).map_or("(binary)\n".into(), |text| text.with_newlines().into_owned())
        };
        let old = text(self.file.old_bytes.as_deref().unwrap_or_default());
        let new = text(&self.new_bytes);
        let name = &self.file.path.name;
        let diff = similar::TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(&old, &new)
            .unified_diff()
            .header(name, name)
            .to_string();
        if diff.len() > MAX_DIFF_BYTES {
            return refuse("this change needs approval, and is too large to show a person. Make it in smaller edits.");
        }
        Ok(diff)
    }

    fn commit(self, mut changes: Changes, umask: Umask) -> Result<ToolOutput, Refusal> {
        let Self { file: FileToWrite { path, old_bytes }, new_bytes, report } = self;
        // Recording the plan took a moment, in which a person may have saved the file.
        if files::read(&path.real).map_err(cannot("write", &path.name))? != old_bytes {
            return refuse(format!("{} has just changed. Read it again, then redo this.", path.name));
        }
        let mut result = if old_bytes.as_ref() == Some(&new_bytes) {
            ToolOutput::ok(format!("{} already had that content.", path.name))
        } else {
            let new_folders = count_missing_folders(&path.real);
            files::write(&path.real, &new_bytes).map_err(cannot("write", &path.name))?;
            if old_bytes.is_none() {
                let corrected = umask
                    .correct_new_file(&path.real)
                    .and_then(|()| umask.correct_new_folders(&path.real, new_folders));
                corrected.map_err(cannot("set the mode of", &path.name))?;
            }
            ToolOutput::ok(report)
        };
        // A new file's mode comes from the umask, so it is known only now.
        for after in changes.changes.iter_mut().flat_map(|change| &mut change.after) {
            after.mode = files::mode(&path.real).unwrap_or(after.mode);
        }
        result.facts.changes = changes;
        result.facts.seen = vec![Seen { path: path.name, content: Some(content_id(&new_bytes)) }];
        Ok(result)
    }
}

impl PlannedMove {
    fn commit(self, changes: Changes, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let Self { from, to, files: moved } = self;
        files::rename(&from.real, &to.real).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                Refusal::mistake(format!("{} already exists. Give the whole new path, and one that is free.", to.name))
            }
            _ => cannot("move", &from.name)(error),
        })?;
        let mut result = ToolOutput::ok(format!("Moved {} to {}.", from.name, to.name));
        result.facts.changes = changes;
        // What the model has seen of a file follows the file to its new name.
        for inner in &moved {
            let old_name = path_below(context, &from, inner).name;
            let new_name = path_below(context, &to, inner).name;
            let content = context.seen.files.get(&old_name).copied();
            result.facts.seen.extend([Seen { path: old_name, content: None }, Seen { path: new_name, content }]);
        }
        Ok(result)
    }
}
