//! What a person can type of extensions: their actions, and the answers to the forms that they have up.

use std::collections::BTreeMap;

use reasonix_core::{Adjustment, UserCommand};
use reasonix_peers::extension::ExtensionHandle;
use reasonix_proto::{
    Code, Problem,
    form::Form,
    input::{Effect, SlashCommand},
    surface::SurfaceContent,
};

use super::{context::InputContext, markdown::escape};

impl InputContext {
    async fn extensions(&self) -> Result<Vec<ExtensionHandle>, Problem> {
        Ok(self.methods.peers.extensions.of(&self.peer_context().await?))
    }

    /// A slash command for each action of each extension.
    pub async fn action_commands(&self) -> Vec<SlashCommand> {
        let mut commands = Vec::new();
        for extension in self.extensions().await.unwrap_or_default() {
            commands.extend(extension.actions().into_iter().map(|(id, label)| SlashCommand {
                name: format!("{}:{id}", extension.name()),
                arguments: "[ARGUMENTS]".into(),
                description: label.unwrap_or_else(|| format!("An action of {}", extension.source())),
            }));
        }
        commands
    }

    fn open_form(&self, extension: &str, id: &str) -> Option<&Form> {
        self.session.as_ref()?.overview().surfaces.iter().find_map(|surface| match &surface.content {
            SurfaceContent::Form { form, .. } if surface.extension == extension && surface.id == id => Some(form),
            _ => None,
        })
    }

    /// Runs the action, or submits the form, that `name` stands for. `None` if no extension has either.
    pub async fn run_action(&mut self, name: &str, typed: &str) -> Result<Option<Effect>, Problem> {
        let Some((owner, id)) = name.split_once(':') else { return Ok(None) };
        let is_action = self.action_commands().await.iter().any(|command| command.name == name);
        let values = match self.open_form(owner, id) {
            // A form may have the name of the action that puts it up. The name alone then means the action.
            Some(form) if !is_action || !typed.is_empty() => Some(form.read(typed).map_err(|why| {
                Problem::new(
                    Code::InvalidParams,
                    format!("/{name}: {why}"),
                    format!("Write /{name} {}.", form.pattern()),
                )
            })?),
            _ if is_action => None,
            _ => return Ok(None),
        };
        // Someone is there to be asked now, whichever client began the chat.
        self.command(UserCommand::Adjust(Adjustment { unattended: Some(false), ..Adjustment::default() })).await?;
        let Some(extension) = self.extensions().await?.into_iter().find(|extension| extension.name() == owner) else {
            return Ok(None);
        };
        let said = match values {
            Some(values) => {
                extension.submit(id, values).await.map(|said| if said.is_empty() { "Sent.".into() } else { said })
            }
            None => extension.run_action(id, action_arguments(typed)).await,
        };
        let said = said.map_err(|error| extension.explain(&error))?;
        let text = (!said.is_empty()).then(|| said.lines().map(escape).collect::<Vec<_>>().join("  \n"));
        Ok(Some(Effect { text, ..Effect::default() }))
    }
}

/// Each `key=value` word that was typed, and all of it as `text`.
fn action_arguments(typed: &str) -> BTreeMap<String, String> {
    let whole = (!typed.is_empty()).then_some(("text", typed));
    let pairs = typed.split_whitespace().filter_map(|word| word.split_once('=')).filter(|(key, _)| !key.is_empty());
    whole.into_iter().chain(pairs).map(|(key, value)| (key.into(), value.into())).collect()
}
