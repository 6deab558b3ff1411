//! `edit_file` and `multi_edit`: exact replacement, and nothing cleverer.

use reasonix_base::files;
use reasonix_workspace::SourceText;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    CallContext, Refusal,
    nearest::nearest,
    refuse,
    write::{Target, WritePlan},
};

/// Replace text in a file. old_string must match exactly, indentation included, and in one place only:
/// add lines around it until it does.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EditFile {
    pub path: String,
    #[serde(flatten)]
    edit: Edit,
}

/// Make several edit_file replacements in one file, in order. Either all are made or none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct MultiEdit {
    pub path: String,
    edits: Vec<Edit>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Edit {
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl EditFile {
    pub fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        plan(context, std::slice::from_ref(&self.edit))
    }
}

impl MultiEdit {
    pub fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        plan(context, &self.edits)
    }
}

fn plan(context: &CallContext, edits: &[Edit]) -> Result<WritePlan, Refusal> {
    let target = Target::open(context)?;
    let name = &target.place.name;
    let Some(bytes) = &target.bytes else { return context.missing(&target.place) };
    let Some(text) = SourceText::decode(bytes) else { return refuse(format!("{name} is a binary file.")) };
    if edits.is_empty() {
        return refuse("edits is empty.");
    }
    let (mut content, mut lines) = (text.with_newlines().into_owned(), Vec::new());
    for (number, edit) in (1..).zip(edits) {
        lines.extend(edit.apply(&mut content).map_err(|why| match edits.len() {
            1 => Refusal::mistake(format!("{name} was not changed: {why}")),
            count => Refusal::mistake(format!("{name} was not changed. In edit {number} of {count}: {why}")),
        })?);
    }
    let bytes = text.encode(&content).map_err(|c| target.unencodable(&text, c))?;
    let report = format!("Edited {name} at {}.", listed(&lines));
    Ok(WritePlan::Rewrite { target, bytes, report })
}

impl Edit {
    /// Makes the replacement, and returns the lines where it began.
    fn apply(&self, content: &mut String) -> Result<Vec<usize>, String> {
        let (old, new) = (self.old_string.replace("\r\n", "\n"), self.new_string.replace("\r\n", "\n"));
        if old.is_empty() {
            return Err("old_string is empty. To insert, replace a line with itself and the new text.".into());
        }
        if old == new {
            return Err("old_string and new_string are the same.".into());
        }
        let mut starts: Vec<usize> = content.match_indices(&old).map(|(start, _)| start).collect();
        let Some(&first) = starts.first() else { return Err(miss(content, &old)) };
        let all = self.replace_all == Some(true);
        if !all && starts.len() == 1 {
            // `match_indices` passes over a match that overlaps the first.
            starts.extend(content.rfind(&old).filter(|last| *last != first));
        }
        let lines = lines_at(content, &starts);
        if !all && starts.len() > 1 {
            let (count, lines) = (starts.len(), listed(&lines));
            return Err(format!(
                "old_string matches {count} times, at {lines}. Add lines around it, or set replace_all."
            ));
        }
        if (content.len() + starts.len() * new.len()) as u64 > files::MAX_BYTES {
            return Err(format!("it would grow past {} MiB.", files::MAX_BYTES >> 20));
        }
        *content = content.replace(&old, &new);
        Ok(lines)
    }
}

fn miss(content: &str, old: &str) -> String {
    match nearest(content, old) {
        Some(text) => format!("old_string is not in the file. The nearest text is below; copy it exactly.\n{text}"),
        None => "old_string is not in the file, and nothing like it is. Read the file again.".into(),
    }
}

fn lines_at(content: &str, starts: &[usize]) -> Vec<usize> {
    let (mut line, mut counted) = (1, 0);
    let advance = |start: &usize| {
        line += content[counted..*start].matches('\n').count();
        counted = *start;
        line
    };
    starts.iter().map(advance).collect()
}

fn listed(lines: &[usize]) -> String {
    let mut lines = lines.to_vec();
    lines.dedup();
    let shown: Vec<String> = lines.iter().take(10).map(usize::to_string).collect();
    match lines.len() {
        1 => format!("line {}", shown[0]),
        ..=10 => format!("lines {}", shown.join(", ")),
        count => format!("lines {} and {} more", shown.join(", "), count - 10),
    }
}
