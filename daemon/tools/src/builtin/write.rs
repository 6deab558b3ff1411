//! `write_file` and `move_file`.

use std::{fs, path::PathBuf};

use reasonix_workspace::SourceText;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, refuse},
    write_plan::{FileToWrite, WritePlan, path_below},
};

/// A larger folder must be moved with a command, whose changes are found another way.
const MAX_MOVED_FILES: usize = 400;

/// Create a file, with its folders, or replace all of one. To change part of a file, use edit_file.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct WriteFile {
    pub(crate) path: String,
    content: String,
}

/// Move or rename a file or folder. It never overwrites.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct MoveFile {
    pub(crate) source_path: String,
    pub(crate) destination_path: String,
}

impl WriteFile {
    pub(crate) fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        let file = FileToWrite::open(context)?;
        let old = file.old_bytes.as_deref().and_then(SourceText::decode);
        let content =
            context.unmasked(&self.content, &old.as_ref().map(SourceText::with_newlines).unwrap_or_default())?;
        let bytes = match old {
            None => content.as_bytes().into(),
            Some(old) => {
                let content = content.trim_start_matches('\u{feff}');
                // Content that has `\r\n` in it means its line ends as they are. Any other gets those of the file.
                let encoded = if content.contains("\r\n") { old.encode_verbatim(content) } else { old.encode(content) };
                encoded.map_err(|c| file.cannot_encode(&old, c))?
            }
        };
        let verb = if file.old_bytes.is_some() { "Replaced" } else { "Created" };
        let lines = self.content.lines().count();
        let report = format!("{verb} {} ({lines} line{}).", file.path.name, if lines == 1 { "" } else { "s" });
        Ok(WritePlan::rewrite(file, bytes, report))
    }
}

impl MoveFile {
    pub(crate) fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        let (from, to) = (&context.paths[0], &context.paths[1]);
        if from.real.symlink_metadata().is_err() {
            return Err(context.does_not_exist(from));
        }
        if to.real.starts_with(&from.real) {
            return refuse(format!("{} cannot be moved into itself.", from.name));
        }
        let mut files = Vec::new();
        let mut unvisited = vec![PathBuf::new()];
        while let Some(inner) = unvisited.pop() {
            let source = path_below(context, from, &inner);
            context.gate.check_movable(&source)?;
            context.gate.check_movable(&path_below(context, to, &inner))?;
            if !source.real.is_symlink()
                && let Ok(entries) = fs::read_dir(&source.real)
            {
                unvisited.extend(entries.flatten().map(|entry| inner.join(entry.file_name())));
            } else if files.len() < MAX_MOVED_FILES {
                files.push(inner);
            } else {
                return refuse(format!("{} has over {MAX_MOVED_FILES} files. Move it with a command.", from.name));
            }
        }
        Ok(WritePlan::move_files(from.clone(), to.clone(), files))
    }
}
