//! Checks the parameters that several methods take.

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::blocking;
use reasonix_core::model_choice::NamedModel;
use reasonix_proto::{
    Code, Problem,
    event::Image,
    model::{Attachment, Switch},
};
use reasonix_store::Blobs;
use reasonix_workspace::image;

/// The longest message or objective, which is more than any model's window.
const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_IMAGES: usize = 20;

/// Refuses a text that is empty or too long. `what` names it in the error.
pub fn checked_text(what: &str, text: String) -> Result<String, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(Code::InvalidParams, format!("the {what} is empty"), "Say what you want done."));
    }
    if text.len() > MAX_TEXT_BYTES {
        let message = format!("the {what} is over {} MiB", MAX_TEXT_BYTES >> 20);
        return Err(Problem::new(Code::Limit, message, "Put long text in a file, and name the file instead."));
    }
    Ok(text)
}

/// A change to the model that a person has named. The session resolves the name, and fills in its currency.
pub fn model_change(reference: Option<String>, switch: Switch) -> Option<(NamedModel, Switch)> {
    reference.map(|model| (NamedModel { model, currency: None }, switch))
}

/// Checks the images that came with a message, and stores them.
pub async fn store_images(blobs: &Blobs, attachments: Vec<Attachment>) -> Result<Vec<Image>, Problem> {
    if attachments.is_empty() {
        return Ok(Vec::new());
    } else if attachments.len() > MAX_IMAGES {
        return Err(Problem::new(Code::Limit, format!("a message may have {MAX_IMAGES} images"), "Send fewer."));
    }
    let blobs = blobs.clone();
    let store = move |Attachment { name, data }| {
        let bytes = BASE64_STANDARD
            .decode(data)
            .map_err(|_| Problem::new(Code::InvalidParams, format!("{name} is not in base 64"), "Encode it so."))?;
        image::store(&name, &bytes, &blobs)
    };
    blocking(move || attachments.into_iter().map(store).collect()).await
}
