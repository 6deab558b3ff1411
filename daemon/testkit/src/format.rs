//! The wire formats that the scripted model speaks.

/// An API that a provider can speak over HTTP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ApiFormat {
    /// Chat completions.
    Chat,
    /// Anthropic's Messages.
    Anthropic,
    /// OpenAI's Responses.
    Responses,
}

/// Every format, for a test that must hold in each.
pub const FORMATS: [ApiFormat; 3] = [ApiFormat::Chat, ApiFormat::Anthropic, ApiFormat::Responses];

impl ApiFormat {
    /// The format of the endpoint at this path.
    pub(crate) fn of(path: &str) -> Self {
        match path.rsplit('/').next() {
            Some("messages") => Self::Anthropic,
            Some("responses") => Self::Responses,
            _ => Self::Chat,
        }
    }

    /// Its name as a provider's `kind` in the config.
    pub fn kind(self) -> &'static str {
        match self {
            Self::Chat => "openai",
            Self::Anthropic => "anthropic",
            Self::Responses => "responses",
        }
    }
}

/// The signature that this server gives a piece of reasoning, and wants back with it.
pub(crate) fn signature_of(reasoning: &str) -> String {
    format!("sealed:{}", reasoning.len())
}
