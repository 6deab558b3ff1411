//! Checks the parameters that several methods take.

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_base::blocking;
use reasonix_core::model_choice::NamedModel;
use reasonix_proto::{
    Code, Problem,
    event::Image,
    model::{Attachment, Switch},
};
use reasonix_workspace::image;

use crate::rpc::Host;

/// The longest message or objective, in bytes: more than any model's window.
const MAX_TEXT: usize = 4 << 20;
const MAX_IMAGES: usize = 20;

pub fn words(what: &str, text: String) -> Result<String, Problem> {
    if text.trim().is_empty() {
        return Err(Problem::new(Code::InvalidParams, format!("the {what} is empty"), "Say what you want done."));
    }
    if text.len() > MAX_TEXT {
        let message = format!("the {what} is over {} MiB", MAX_TEXT >> 20);
        return Err(Problem::new(Code::Limit, message, "Put long text in a file, and name the file instead."));
    }
    Ok(text)
}

/// A change of model as a person names it. The session resolves it.
pub fn wish(model: Option<String>, is_lasting: bool) -> Option<(NamedModel, Switch)> {
    model.map(|model| (NamedModel { model, currency: None }, if is_lasting { Switch::Session } else { Switch::Turn }))
}

pub async fn images(host: &Host, attachments: Vec<Attachment>) -> Result<Vec<Image>, Problem> {
    if attachments.len() > MAX_IMAGES {
        return Err(Problem::new(Code::Limit, format!("a message may have {MAX_IMAGES} images"), "Send fewer."));
    }
    let blobs = host.store.blobs.clone();
    let store = move |Attachment { name, data }| {
        let bytes = BASE64_STANDARD
            .decode(data)
            .map_err(|_| Problem::new(Code::InvalidParams, format!("{name} is not in base 64"), "Encode it so."))?;
        image::store(&name, &bytes, &blobs)
    };
    if attachments.is_empty() {
        Ok(Vec::new())
    } else {
        blocking(move || attachments.into_iter().map(store).collect()).await
    }
}
