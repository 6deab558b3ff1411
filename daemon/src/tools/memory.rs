//! `remember` and `forget`.

use reasonix_proto::context::{Fact, FactScope};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Context, Refusal, cannot};
use crate::context::memory::{Note, reference};

/// Save one lasting fact for later sessions, such as a user's preference. Not what the code or git already says.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Remember {
    /// One line.
    #[serde(default)]
    #[schemars(!default)]
    pub description: String,
    #[serde(default)]
    #[schemars(!default)]
    body: String,
    /// To replace a fact.
    name: Option<String>,
    scope: Option<FactScope>,
}

/// Delete a saved fact that is wrong.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Forget {
    pub name: String,
}

impl Remember {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        let body = if self.body.trim().is_empty() { &self.description } else { &self.body };
        let [description, body] = [&self.description, body].map(|text| {
            let mut text = text.clone();
            context.redactor.clean(&mut text);
            text
        });
        let name =
            self.name.as_ref().map(|name| name.trim_start_matches("memory/").trim_start_matches("global/").to_owned());
        let note = Note {
            name: name.filter(|name| !name.is_empty()),
            description: Some(description),
            body,
            scope: self.scope.unwrap_or_default(),
            pinned: false,
        };
        let named = note
            .name
            .as_ref()
            .map(|name| format!("{}{name}", if note.scope == FactScope::Global { "global/" } else { "" }));
        let old = named.and_then(|name| context.memory.find(&name).ok()).filter(|old| old.scope == note.scope);
        old.iter().try_for_each(check_unpinned)?;
        let fact = context.memory.save(note).map_err(cannot("save", "the fact"))?;
        let old = old.map(|old| format!(" It replaces: {}", old.body)).unwrap_or_default();
        Ok(Answer::ok(format!("Saved as {}.{old}", reference(&fact))))
    }
}

impl Forget {
    pub fn run(&self, context: &Context) -> Result<Answer, Refusal> {
        context.memory.find(&self.name).iter().try_for_each(check_unpinned)?;
        let fact = context.memory.forget(&self.name).map_err(cannot("forget", "it"))?;
        // The history keeps what was lost, should this have been a mistake.
        Ok(Answer::ok(format!("Forgot {}, which said: {}", reference(&fact), fact.body)))
    }
}

fn check_unpinned(fact: &Fact) -> Result<(), Refusal> {
    if fact.pinned {
        Err(Refusal::forbidden(format!("the user pinned {}, and only they can change it.", reference(fact))))
    } else {
        Ok(())
    }
}
