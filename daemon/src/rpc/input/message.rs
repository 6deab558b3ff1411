//! Input that goes to the model or to memory as a person wrote it.

use reasonix_base::blocking;
use reasonix_core::{Adjustment, UserCommand, UserMessage, window::output_cap};
use reasonix_proto::{Problem, input::Effect, method::MemoryAdd};

use super::{
    context::{InputContext, text_effect},
    markdown, mention,
};
use crate::rpc::memory;

impl InputContext {
    /// Sends a message, with the files and MCP resources that it names after `@`.
    pub async fn say(&mut self, text: String, adjustment: Adjustment) -> Result<Effect, Problem> {
        let client = self.peer_context().await?;
        let max_bytes = output_cap(self.session.as_ref().and_then(|view| view.overview().context.window));
        let message = UserMessage { text, images: std::mem::take(&mut self.images), notes: Vec::new() };
        let (excerpts, blobs) = (std::mem::take(&mut self.excerpts), self.methods.sessions.blobs.clone());
        let attach = move || {
            mention::attach(message, excerpts, &client.root, max_bytes, &client.config.redactor(&client.env), &blobs)
        };
        let (mut message, unattached) = blocking(attach).await?;
        self.attach_resources(&mut message, max_bytes).await?;
        let warnings = unattached.iter().map(|file| format!("@{} was not attached: {}", file.name, file.why)).collect();
        Ok(Effect { warnings, took_images: true, ..self.send_message(message, adjustment).await? })
    }

    /// Saves a `#note` as a fact of the project.
    pub async fn remember(&mut self, note: &str) -> Result<Effect, Problem> {
        let add = MemoryAdd {
            workspace: self.workspace.clone(),
            text: note.into(),
            name: None,
            description: None,
            scope: Default::default(),
            pinned: false,
        };
        let fact = memory::add(self.methods.configs.places().clone(), add).await?;
        // A session that has begun has frozen its list of facts, so its model must be told.
        if self.session.as_ref().is_some_and(|view| view.overview().steps > 0) {
            return self
                .command(UserCommand::Note(format!("The user saved this to memory, as {}: {}", fact.name, fact.body)))
                .await;
        }
        Ok(text_effect(format!("Remembered as {}.", markdown::escape(&fact.name))))
    }
}
