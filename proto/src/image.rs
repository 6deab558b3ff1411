//! An image in a message or in the result of a call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::BlobId;

/// A stored image.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Image {
    /// Its file's name.
    pub name: String,
    /// Its type, such as `image/png`.
    pub media_type: String,
    /// The blob that has its bytes.
    pub content: BlobId,
}
