//! `rx setup`.

mod download;
mod local;
mod prompt;
mod provider;

use std::io::IsTerminal;

use clap::Args;
use reasonix_proto::{Code, Problem, method::ProviderAdd, model::AddedProvider, socket::Places};

use super::{Outcome, service};
use crate::{
    exit::Exit,
    link::{Link, aim::environment},
    service::Service,
    view::{self, text::safe},
};

/// Choose a model, save its key, prove it with one request, and offer the service
///
/// On a terminal it asks for what the flags leave open. With --provider, --base-url or --local it
/// asks nothing.
#[derive(Args, Default)]
pub struct Setup {
    /// A preset, such as deepseek-flash, openai, anthropic, openrouter or ollama, or your own name for --base-url
    #[arg(long, value_name = "NAME")]
    provider: Option<String>,
    /// The address of a server, such as http://localhost:8080/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Its wire format
    #[arg(long, value_parser = ["openai", "anthropic", "responses"])]
    kind: Option<String>,
    /// The model's name [default: the preset's, or the server's only one]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Read the key from stdin [default: the preset's variable, if it is set]
    #[arg(long)]
    key_stdin: bool,
    /// Save the key in .env even where there is a keyring
    #[arg(long)]
    no_keyring: bool,
    /// Save it without a request to prove it
    #[arg(long)]
    no_check: bool,
    /// Also install the user service
    #[arg(long)]
    service: bool,
    /// Download a model that suits this machine, for the daemon to run with llama-server
    #[arg(long, conflicts_with_all = ["base_url", "kind", "model", "key_stdin"])]
    local: bool,
    /// With --local: a file here, or OWNER/REPOSITORY/FILE on Hugging Face
    #[arg(long, value_name = "GGUF", requires = "local")]
    gguf: Option<String>,
}

impl Setup {
    pub async fn run(self) -> Outcome {
        let asks = self.provider.is_none() && self.base_url.is_none() && !self.local;
        if asks && !std::io::stdin().is_terminal() {
            let hint = "Use flags, as in `rx setup --provider deepseek-flash --key-stdin` or `rx setup --local`.";
            return Err(Problem::new(Code::InvalidParams, "there is no terminal to ask on", hint));
        }
        let link = Link::open().await?;
        loop {
            let saved = async {
                let provider = match () {
                    () if self.local => local::prepare(self.provider.as_deref(), self.gguf.as_deref(), false).await?,
                    () if asks => provider::ask(&link).await?,
                    () => provider::of_flags(&link, &self).await?,
                };
                self.save(&link, provider).await
            };
            match saved.await {
                Err(problem) if asks && problem.code != Code::Stopping => {
                    view::complain(&problem.message, Some(&problem.hint))
                }
                saved => break saved?,
            }
        }
        let is_wanted = self.service
            || asks
                && !Service::of(&Places::find()?).is_installed()
                && prompt::confirm("Install the user service, so that goals resume after a reboot?", true).await?;
        match if is_wanted { service::install().await } else { Ok(()) } {
            Err(problem) if asks => view::warn(&format!("{problem}. {}", problem.hint)),
            installed => installed?,
        }
        out!("Ready. `rx` opens a chat, and `rx goal add \"…\"` queues work.");
        Ok(Exit::Done)
    }

    async fn save(&self, link: &Link, provider: ProviderAdd) -> Result<(), Problem> {
        let has_key = provider.api_key.is_some();
        if !self.no_check {
            out!("Asking the model for one word…");
        }
        let provider = ProviderAdd {
            default: true,
            check: !self.no_check,
            no_keyring: self.no_keyring,
            env: environment(),
            ..provider
        };
        let unsaved = |problem: Problem| Problem { message: format!("{problem}; nothing was saved"), ..problem };
        let AddedProvider { model, key_file, key_hidden_by } = link
            .call(provider)
            .await
            .map_err(|problem| if problem.code == Code::Provider { unsaved(problem) } else { problem })?;
        out!("{}{} is the default model.", if self.no_check { "" } else { "It answered. " }, safe(&model));
        if let Some(source) = key_hidden_by {
            view::warn(&format!("{source} comes before the saved key. Unset it, and run `rx daemon restart`"));
        }
        match key_file {
            Some(file) => out!(
                "The key is not in a keyring: it is plain text in {}, which only you can read.",
                view::text::path(&file)
            ),
            None if has_key => out!("The key is in the OS keyring."),
            None => {}
        }
        Ok(())
    }
}
