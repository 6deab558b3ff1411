//! What a person can type of MCP servers: their prompts as commands, and their resources after `@`.

use reasonix_base::blocking;
use reasonix_core::{Adjustment, UserMessage, host_text::abridge};
use reasonix_peers::{
    PeerOutput,
    mcp::{McpPrompt, McpServerHandle},
};
use reasonix_proto::{
    Code, Problem,
    form::{Field, Form, Values},
    input::{Effect, SlashCommand},
};
use reasonix_workspace::image;

use super::{context::InputContext, mention};
use crate::rpc::params::checked_text;

const MAX_RESOURCES: usize = 10;

fn command_for(server: &McpServerHandle, prompt: &McpPrompt) -> SlashCommand {
    let usage_of = |(name, is_required): &(String, bool)| {
        if *is_required { name.to_uppercase() } else { format!("[{}]", name.to_uppercase()) }
    };
    SlashCommand {
        name: server.source().name_for(&prompt.name),
        arguments: prompt.arguments.iter().map(usage_of).collect::<Vec<_>>().join(" "),
        description: abridge(&prompt.description, 200),
    }
}

/// Reads a prompt's arguments as `key=value` words, or else in their order, with the last taking the rest of the line.
fn prompt_arguments(command: &SlashCommand, prompt: &McpPrompt, typed: &str) -> Result<Values, Problem> {
    let wrong = |why: &dyn std::fmt::Display| {
        let SlashCommand { name, arguments, .. } = command;
        Problem::new(Code::InvalidParams, format!("/{name}: {why}"), format!("Write /{name} {arguments}."))
    };
    let field_for =
        |(key, required): &(String, bool)| Field { key: key.clone(), required: *required, ..Field::default() };
    let form = Form { fields: prompt.arguments.iter().map(field_for).collect(), ..Form::default() };
    if typed.split_once('=').is_some_and(|(key, _)| form.fields.iter().any(|field| field.key == key)) {
        return form.read(typed).map_err(|error| wrong(&error));
    } else if form.fields.is_empty() && !typed.is_empty() {
        return Err(wrong(&"it takes no arguments"));
    }
    let mut values = Values::new();
    let mut rest = typed;
    for (nth, field) in (1..).zip(&form.fields) {
        let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let word = if nth < form.fields.len() { rest.split_once(char::is_whitespace) } else { None };
        let (value, after) = quoted.or(word).unwrap_or((rest, ""));
        values.insert(field.key.clone(), value.into());
        rest = after.trim_start();
    }
    form.complete(values).map_err(|error| wrong(&error))
}

impl InputContext {
    async fn servers(&self) -> Result<Vec<McpServerHandle>, Problem> {
        Ok(self.methods.peers.servers.of(&self.peer_context().await?))
    }

    /// A slash command for each prompt that is known without starting a server.
    pub async fn prompt_commands(&self) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for server in self.servers().await.unwrap_or_default() {
            commands
                .extend(server.listing().unwrap_or_default().prompts.iter().map(|prompt| command_for(&server, prompt)));
        }
        commands
    }

    /// The session's own copy of a server, since that copy may hold what is asked for. The session is made for it.
    async fn own_server(
        &mut self,
        is_wanted: impl Fn(&McpServerHandle) -> bool,
    ) -> Result<Option<McpServerHandle>, Problem> {
        if !self.servers().await?.iter().any(&is_wanted) {
            return Ok(None);
        }
        self.ensure_session(None).await?;
        Ok(self.servers().await?.into_iter().find(is_wanted))
    }

    /// Sends what a server gives for the prompt of this name. `None` if no server has such a prompt.
    pub async fn run_prompt(&mut self, name: &str, typed: &str) -> Result<Option<Effect>, Problem> {
        let Some(server) =
            self.own_server(|server| name.starts_with(&format!("{}__", server.source().group()))).await?
        else {
            return Ok(None);
        };
        let connection = server.connect().await.map_err(|error| server.explain(&error))?;
        let listing = server.listing().unwrap_or_default();
        let Some(prompt) = listing.prompts.iter().find(|prompt| command_for(&server, prompt).name == name) else {
            return Ok(None);
        };
        let arguments = prompt_arguments(&command_for(&server, prompt), prompt, typed)?;
        let output =
            connection.prompt(&server, &prompt.name, arguments).await.map_err(|error| server.explain(&error))?;
        let mut message =
            UserMessage { text: String::new(), images: std::mem::take(&mut self.images), notes: Vec::new() };
        message.text = checked_text("prompt", self.take_output(output, name, &mut message).await?)?;
        // An `@` in a server's words is not the user's wish to attach anything, so the message goes as it is.
        self.send_message(message, Adjustment::default()).await.map(Some)
    }

    /// Attaches each `@server:uri` in a message, in at most `max_bytes` each.
    pub async fn attach_resources(&mut self, message: &mut UserMessage, max_bytes: usize) -> Result<(), Problem> {
        let text = message.text.clone();
        let mut names: Vec<&str> =
            mention::names(&text).map(mention::without_punctuation).filter(|name| name.contains(':')).collect();
        names.dedup();
        for (name, uri) in names.iter().take(MAX_RESOURCES).filter_map(|name| name.split_once(':')) {
            let Some(server) = self.own_server(|server| server.name() == name && !uri.is_empty()).await? else {
                continue;
            };
            let read = async { server.connect().await?.resource(&server, uri).await };
            let output = read.await.map_err(|error| server.explain(&error))?;
            let text = self.take_output(output, uri, message).await?;
            message.notes.push(format!(
                "The user attached {uri} from {}:\n{}",
                server.source(),
                abridge(&text, max_bytes)
            ));
        }
        Ok(())
    }

    /// Adds the images of a server's output to a message, and gives its text with no provider key in it.
    async fn take_output(
        &self,
        PeerOutput { mut text, images, .. }: PeerOutput,
        name: &str,
        message: &mut UserMessage,
    ) -> Result<String, Problem> {
        let (blobs, name) = (self.methods.sessions.blobs.clone(), name.to_owned());
        let store =
            move || images.iter().map(|bytes| image::store(&name, bytes, &blobs)).collect::<Result<Vec<_>, _>>();
        message.images.extend(blocking(store).await?);
        self.config().await?.redactor(&self.env).redact(&mut text);
        Ok(text)
    }
}
