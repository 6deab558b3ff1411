//! The model that a prompt is written for, and what of the prompt it can be sent.

use base64::{Engine, prelude::BASE64_STANDARD};
use reasonix_config::ResolvedModel;
use reasonix_core::prompt::AssistantMessage;
use reasonix_proto::event::Image;
use reasonix_store::Blobs;

/// The model that a prompt is being written for.
pub struct RequestTarget<'a> {
    /// The model.
    pub model: &'a ResolvedModel,
    /// Where the bytes of the prompt's images are stored.
    pub blobs: &'a Blobs,
}

/// An image as it can be sent.
pub(crate) enum EncodedImage {
    Data {
        media_type: String,
        base64: String,
    },
    /// The image cannot be sent, and the model is told this instead.
    Missing(String),
}

pub(crate) fn data_url(media_type: &str, base64: &str) -> String {
    format!("data:{media_type};base64,{base64}")
}

impl RequestTarget<'_> {
    /// Whether a reply came from this model's provider. Reasoning and opaque fields go back to no other.
    pub(crate) fn has_same_provider(&self, reply: &AssistantMessage) -> bool {
        reply.model.strip_prefix(&self.model.provider).is_some_and(|rest| rest.starts_with('/'))
    }

    pub(crate) fn encode_image(&self, image: &Image) -> EncodedImage {
        let name = &image.name;
        if !self.model.takes_images() {
            return EncodedImage::Missing(format!("[The image {name} is left out: you are not known to take images.]"));
        }
        match self.blobs.get(image.content) {
            Ok(bytes) => {
                EncodedImage::Data { media_type: image.media_type.clone(), base64: BASE64_STANDARD.encode(bytes) }
            }
            Err(_) => EncodedImage::Missing(format!("[The image {name} is no longer stored.]")),
        }
    }
}
