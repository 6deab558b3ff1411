//! What a person can type of extensions: their actions, and the answers to the forms that they have up.

use std::collections::BTreeMap;

use reasonix_core::{Adjustment, UserCommand};
use reasonix_peers::extension::ExtensionHandle;
use reasonix_proto::{
    Code, Problem,
    input::{Effect, SlashCommand},
    surface::SurfaceContent,
};

use super::{Typed, report::plain};

impl Typed {
    async fn extensions(&self) -> Result<Vec<ExtensionHandle>, Problem> {
        Ok(self.host.peers.extensions.of(&self.caller().await?))
    }

    pub(super) async fn action_commands(&self) -> Vec<SlashCommand> {
        let of = |extension: &ExtensionHandle| {
            let command = |(id, label): (String, Option<String>)| SlashCommand {
                name: format!("{}:{id}", extension.name()),
                arguments: "[ARGUMENTS]".into(),
                description: label.unwrap_or_else(|| format!("An action of {}", extension.source())),
            };
            extension.actions().into_iter().map(command).collect::<Vec<_>>()
        };
        self.extensions().await.unwrap_or_default().iter().flat_map(of).collect()
    }

    /// `None` if no extension has such an action or form.
    pub(super) async fn run_action(&mut self, name: &str, typed: &str) -> Result<Option<Effect>, Problem> {
        let Some((owner, id)) = name.split_once(':') else { return Ok(None) };
        let is_action = self.action_commands().await.iter().any(|command| command.name == name);
        let mut surfaces = self.session.iter().flat_map(|view| &view.overview().surfaces);
        let form = surfaces.find_map(|surface| match &surface.content {
            SurfaceContent::Form { form, .. } if (surface.extension.as_str(), surface.id.as_str()) == (owner, id) => {
                Some(form.clone())
            }
            _ => None,
        });
        // A form may have the name of the action that puts it up.
        let values =
            match form.filter(|_| !is_action || !typed.is_empty()).map(|form| (form.read(typed), form.pattern())) {
                Some((Err(why), pattern)) => {
                    return Err(Problem::new(
                        Code::InvalidParams,
                        format!("/{name}: {why}"),
                        format!("Write /{name} {pattern}."),
                    ));
                }
                Some((Ok(values), _)) => Some(values),
                None if is_action => None,
                None => return Ok(None),
            };
        // Someone is there to be asked, whichever client began the chat.
        self.order(UserCommand::Adjust(Adjustment { unattended: Some(false), ..Adjustment::default() })).await?;
        let Some(extension) = self.extensions().await?.into_iter().find(|extension| extension.name() == owner) else {
            return Ok(None);
        };
        let said = match values {
            Some(values) => {
                extension.submit(id, values).await.map(|said| if said.is_empty() { "Sent.".into() } else { said })
            }
            None => extension.act(id, arguments(typed)).await,
        };
        let said = said.map_err(|trouble| extension.explain(&trouble))?;
        let text = (!said.is_empty()).then(|| said.lines().map(plain).collect::<Vec<_>>().join("  \n"));
        Ok(Some(Effect { text, ..Effect::default() }))
    }
}

/// Each `key=value` word, and all that was typed as `text`.
fn arguments(typed: &str) -> BTreeMap<String, String> {
    let pairs = typed.split_whitespace().filter_map(|word| word.split_once('=')).filter(|(key, _)| !key.is_empty());
    (!typed.is_empty())
        .then_some(("text", typed))
        .into_iter()
        .chain(pairs)
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}
