//! What a peer gives back.

/// The result of a peer's tool, prompt or resource.
#[derive(Default)]
pub struct PeerOutput {
    /// All its text, joined.
    pub text: String,
    /// The bytes of each image.
    pub images: Vec<Vec<u8>>,
    /// Whether the peer says that the call failed. The text then says why.
    pub failed: bool,
}
