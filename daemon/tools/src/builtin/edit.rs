//! `edit_file` and `multi_edit`: exact replacement, and nothing cleverer.

use reasonix_workspace::SourceText;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, refuse},
    text::replace::{Edit, LineNumbers},
    write_plan::{FileToWrite, WritePlan},
};

/// Replace text in a file. old_string must match exactly, indentation included, and in one place only:
/// add lines around it until it does.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct EditFile {
    pub(crate) path: String,
    #[serde(flatten)]
    edit: Edit,
}

/// Make several edit_file replacements in one file, in order. Either all are made or none.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct MultiEdit {
    pub(crate) path: String,
    edits: Vec<Edit>,
}

impl EditFile {
    pub(crate) fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        plan(context, std::slice::from_ref(&self.edit))
    }
}

impl MultiEdit {
    pub(crate) fn plan(&self, context: &CallContext) -> Result<WritePlan, Refusal> {
        plan(context, &self.edits)
    }
}

fn plan(context: &CallContext, edits: &[Edit]) -> Result<WritePlan, Refusal> {
    let file = FileToWrite::open(context)?;
    let name = &file.path.name;
    let Some(bytes) = &file.old_bytes else { return Err(context.does_not_exist(&file.path)) };
    let Some(text) = SourceText::decode(bytes) else { return refuse(format!("{name} is a binary file.")) };
    if edits.is_empty() {
        return refuse("edits is empty.");
    }
    let mut content = text.with_newlines().into_owned();
    let mut lines = LineNumbers::default();
    for (number, edit) in (1..).zip(edits) {
        let unmasked = |text| context.unmasked(text, &content).map(String::from);
        let edit = Edit { old_string: unmasked(&edit.old_string)?, new_string: unmasked(&edit.new_string)?, ..*edit };
        lines.extend(edit.apply(&mut content).map_err(|error| match edits.len() {
            1 => Refusal::mistake(format!("{name} was not changed: {error}")),
            count => Refusal::mistake(format!("{name} was not changed. In edit {number} of {count}: {error}")),
        })?);
    }
    let bytes = text.encode(&content).map_err(|c| file.cannot_encode(&text, c))?;
    let report = format!("Edited {name} at {lines}.");
    Ok(WritePlan::rewrite(file, bytes, report))
}
