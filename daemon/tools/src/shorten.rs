//! Shortens a long output, and keeps the whole of it for `recall`.

use reasonix_base::blocking;
use reasonix_proto::{BlobId, event::Outcome};

use crate::{context::CallContext, output::ToolOutput, text::noise::without_noise};

/// The most of an output that is shown at once.
const MAX_SHOWN_BYTES: usize = 20_000;

/// What the model gives `recall` to get a stored output.
pub(crate) fn output_reference(id: BlobId) -> String {
    id.to_string()[..8].into()
}

/// An output of this text, with its middle taken out if it is too long. `head_share` is the share of the room that its
/// start gets, from 0 to 1.
pub(crate) async fn shortened_output(
    context: &CallContext,
    outcome: Outcome,
    text: String,
    head_share: f64,
) -> ToolOutput {
    let room = context.output_cap.min(MAX_SHOWN_BYTES);
    if text.len() <= room {
        return ToolOutput::new(outcome, text);
    }
    let head_room = (room as f64 * head_share) as usize;
    let head = &text[..text.floor_char_boundary(head_room)];
    let head = head.rsplit_once('\n').map_or(head, |(whole_lines, _)| whole_lines).to_owned();
    let tail = &text[text.ceil_char_boundary(text.len() - (room - head_room))..];
    let tail = tail.split_once('\n').map_or(tail, |(_, whole_lines)| whole_lines).to_owned();
    let dropped = text.len() - head.len() - tail.len();
    let blobs = context.store.blobs.clone();
    let stored = blocking(move || blobs.put(text.as_bytes())).await;
    let advice = match &stored {
        Ok(id) => {
            format!("To read them, call recall with ref \"{}\" and offset {}.", output_reference(*id), head.len())
        }
        Err(problem) => format!("They could not be kept: {problem}."),
    };
    let mut result =
        ToolOutput::new(outcome, format!("{head}\n[Shortened: {dropped} bytes dropped here. {advice}]\n{tail}"));
    result.facts.full_output = stored.ok();
    result
}

/// Like [`shortened_output`] for a command's output. The model is also spared its noise, where that leaves it whole
/// otherwise. The host reads the output of a check itself, and so keeps every line of that.
pub(crate) async fn shortened_command_output(context: &CallContext, outcome: Outcome, text: String) -> ToolOutput {
    let quiet = if context.call.0.is_empty() { None } else { without_noise(&text) };
    if let Some(quiet) = quiet.filter(|quiet| quiet.len() <= context.output_cap.min(MAX_SHOWN_BYTES)) {
        let (blobs, whole) = (context.store.blobs.clone(), text.clone());
        if let Ok(id) = blocking(move || blobs.put(whole.as_bytes())).await {
            let mut result = ToolOutput::new(
                outcome,
                format!("[Recall with ref \"{}\" has every line.]\n{quiet}", output_reference(id)),
            );
            result.facts.full_output = Some(id);
            return result;
        }
    }
    shortened_output(context, outcome, text, 0.3).await
}
