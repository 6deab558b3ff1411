//! What a person can type of MCP servers: their prompts as commands, and their resources after `@`.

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

use super::{Typed, mention};

const MAX_RESOURCES: usize = 10;

fn command(server: &McpServerHandle, prompt: &McpPrompt) -> SlashCommand {
    let argument = |(name, required): &(String, bool)| {
        if *required { name.to_uppercase() } else { format!("[{}]", name.to_uppercase()) }
    };
    SlashCommand {
        name: server.source().name_for(&prompt.name),
        arguments: prompt.arguments.iter().map(argument).collect::<Vec<_>>().join(" "),
        description: abridge(&prompt.description, 200),
    }
}

/// As `key=value` words, or in their order, with the last taking the rest.
fn arguments(prompt: &McpPrompt, typed: &str) -> Result<Values, String> {
    let field = |(key, required): &(String, bool)| Field { key: key.clone(), required: *required, ..Field::default() };
    let form = Form { fields: prompt.arguments.iter().map(field).collect(), ..Form::default() };
    match typed.split_once('=') {
        Some((key, _)) if form.fields.iter().any(|field| field.key == key) => form.read(typed),
        _ if form.fields.is_empty() && !typed.is_empty() => Err("it takes no arguments".into()),
        _ => {
            let (mut values, mut rest) = (Values::new(), typed);
            for (nth, field) in (1..).zip(&form.fields) {
                let quoted = rest.strip_prefix('"').and_then(|rest| rest.split_once('"'));
                let word = rest.split_once(char::is_whitespace).filter(|_| nth < form.fields.len());
                let (value, after) = quoted.or(word).unwrap_or((rest, ""));
                values.insert(field.key.clone(), value.into());
                rest = after.trim_start();
            }
            form.complete(values)
        }
    }
}

impl Typed {
    async fn servers(&self) -> Result<Vec<McpServerHandle>, Problem> {
        Ok(self.host.peers.servers.of(&self.caller().await?))
    }

    /// Those that are known without starting anything.
    pub(super) async fn prompt_commands(&self) -> Vec<SlashCommand> {
        let of = |server: &McpServerHandle| {
            server
                .listing()
                .unwrap_or_default()
                .prompts
                .iter()
                .map(|prompt| command(server, prompt))
                .collect::<Vec<_>>()
        };
        self.servers().await.unwrap_or_default().iter().flat_map(of).collect()
    }

    /// The session's own copy of the server that `is_it`, since that may hold what is asked for.
    async fn server(&mut self, is_it: impl Fn(&McpServerHandle) -> bool) -> Result<Option<McpServerHandle>, Problem> {
        if !self.servers().await?.iter().any(&is_it) {
            return Ok(None);
        }
        self.begin().await?;
        Ok(self.servers().await?.into_iter().find(is_it))
    }

    /// `None` if no server has such a prompt.
    pub(super) async fn run_prompt(&mut self, name: &str, typed: &str) -> Result<Option<Effect>, Problem> {
        let Some(server) = self.server(|server| name.starts_with(&format!("{}__", server.source().group()))).await?
        else {
            return Ok(None);
        };
        let connection = server.connect().await.map_err(|trouble| server.explain(&trouble))?;
        let listing = server.listing().unwrap_or_default();
        let Some(prompt) = listing.prompts.iter().find(|prompt| command(&server, prompt).name == name) else {
            return Ok(None);
        };
        let arguments = arguments(prompt, typed).map_err(|why| {
            Problem::new(
                Code::InvalidParams,
                format!("/{name}: {why}"),
                format!("Write /{name} {}.", command(&server, prompt).arguments),
            )
        })?;
        let given =
            connection.prompt(&server, &prompt.name, arguments).await.map_err(|trouble| server.explain(&trouble))?;
        let mut words =
            UserMessage { text: String::new(), images: std::mem::take(&mut self.images), notes: Vec::new() };
        words.text = crate::rpc::params::words("prompt", self.keep_images(given, name, &mut words).await?)?;
        // An `@` in a server's words is not the user's wish to attach anything.
        self.send(words, Adjustment::default()).await.map(Some)
    }

    /// Attaches each `@server:uri`.
    pub(super) async fn attach_resources(&mut self, words: &mut UserMessage, room: usize) -> Result<(), Problem> {
        let text = words.text.clone();
        let mut names: Vec<&str> =
            mention::names(&text).map(mention::trimmed).filter(|name| name.contains(':')).collect();
        names.dedup();
        for (name, uri) in names.iter().take(MAX_RESOURCES).filter_map(|name| name.split_once(':')) {
            let Some(server) = self.server(|server| server.name() == name && !uri.is_empty()).await? else { continue };
            let read = async { server.connect().await?.resource(&server, uri).await };
            let given = read.await.map_err(|trouble| server.explain(&trouble))?;
            let text = self.keep_images(given, uri, words).await?;
            words.notes.push(format!("The user attached {uri} from {}:\n{}", server.source(), abridge(&text, room)));
        }
        Ok(())
    }

    /// Gives the text.
    async fn keep_images(
        &self,
        PeerOutput { mut text, images, .. }: PeerOutput,
        name: &str,
        words: &mut UserMessage,
    ) -> Result<String, Problem> {
        let (blobs, name) = (self.host.store.blobs.clone(), name.to_owned());
        let store =
            move || images.iter().map(|bytes| image::store(&name, bytes, &blobs)).collect::<Result<Vec<_>, _>>();
        words.images.extend(reasonix_base::blocking(store).await?);
        self.caller().await?.config.redactor(&self.env).clean(&mut text);
        Ok(text)
    }
}
