//! The flags of `rx setup`.

use clap::Args;

/// Choose a model, save its key, prove it with one request, and offer the service
///
/// On a terminal it asks for what the flags leave open. With --provider, --base-url or --local it
/// asks nothing.
#[derive(Args, Default)]
pub struct SetupCommand {
    /// A preset, such as deepseek-flash, openai, anthropic, openrouter or ollama, or your own name for --base-url
    #[arg(long, value_name = "NAME")]
    pub(super) provider: Option<String>,
    /// The address of a server, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    pub(super) base_url: Option<String>,
    /// Its wire format
    #[arg(long, value_parser = ["openai", "anthropic", "responses"])]
    pub(super) kind: Option<String>,
    /// The model's name [default: the preset's, or the server's only one]
    #[arg(long, value_name = "NAME")]
    pub(super) model: Option<String>,
    /// Read the key from stdin [default: the preset's variable, if it is set]
    #[arg(long)]
    pub(super) key_stdin: bool,
    /// Save the key in .env even where there is a keyring
    #[arg(long)]
    pub(super) no_keyring: bool,
    /// Save it without a request to prove it
    #[arg(long)]
    pub(super) no_check: bool,
    /// Also install the user service
    #[arg(long)]
    pub(super) service: bool,
    /// Download a model that suits this machine, for the daemon to run with llama-server
    #[arg(long, conflicts_with_all = ["base_url", "kind", "model", "key_stdin"])]
    pub(super) local: bool,
    /// With --local: a file here, or OWNER/REPOSITORY/FILE on Hugging Face
    #[arg(long, value_name = "GGUF", requires = "local")]
    pub(super) gguf: Option<String>,
}
