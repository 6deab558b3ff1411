//! `remember` and `forget`.

use reasonix_context::memory::{FactAuthor, NewFact, reference};
use reasonix_proto::{
    Code, Problem,
    context::{Fact, FactScope},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, cannot},
};

/// Save one lasting fact for later sessions, such as a user's preference. Not what the code or git already says.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Remember {
    /// One line.
    #[serde(default)]
    #[schemars(!default)]
    pub(crate) description: String,
    #[serde(default)]
    #[schemars(!default)]
    body: String,
    /// To replace a fact.
    name: Option<String>,
    #[schemars(with = "Option<String>", extend("enum" = ["project", "global"]))]
    scope: Option<FactScope>,
}

/// Delete a saved fact that is wrong.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Forget {
    pub(crate) name: String,
}

impl Remember {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let body = if self.body.trim().is_empty() { &self.description } else { &self.body };
        let [description, body] = [&self.description, body].map(|text| {
            let mut text = text.clone();
            context.redactor.redact(&mut text);
            text
        });
        let (scope, name) = Fact::split_reference(self.name.as_deref().unwrap_or_default());
        let new_fact = NewFact {
            name: (!name.is_empty()).then(|| name.into()),
            description: Some(description),
            body,
            scope: self.scope.or(scope).unwrap_or_default(),
            pinned: false,
        };
        let (fact, old) = context.memory.save(new_fact, FactAuthor::Model).map_err(refusal("save", "the fact"))?;
        let old = old.map(|old| format!(" It replaces: {}", old.body)).unwrap_or_default();
        Ok(ToolOutput::ok(format!("Saved as {}.{old}", reference(&fact))))
    }
}

impl Forget {
    pub(crate) fn run(&self, context: &CallContext) -> Result<ToolOutput, Refusal> {
        let fact = context.memory.forget(&self.name, FactAuthor::Model).map_err(refusal("forget", "it"))?;
        // The output repeats the fact, so that the session's history keeps it in case this was a mistake.
        Ok(ToolOutput::ok(format!("Forgot {}, which said: {}", reference(&fact), fact.body)))
    }
}

/// For `map_err`: a change that the memory does not let the model make is forbidden. Any other error is a mistake.
fn refusal(verb: &str, name: &str) -> impl FnOnce(Problem) -> Refusal {
    move |problem| match problem.code {
        Code::WrongState => Refusal::forbidden(format!("{problem}.")),
        _ => cannot(verb, name)(problem),
    }
}
