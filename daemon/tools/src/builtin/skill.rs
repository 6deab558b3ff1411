//! `run_skill`.

use std::{path::Path, sync::Arc};

use reasonix_base::blocking;
use reasonix_proto::event::Outcome;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{
    context::CallContext,
    output::{Refusal, ToolOutput, refuse},
    shorten::shortened_output,
};

/// Load a listed skill that fits the task.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RunSkill {
    pub(crate) name: String,
    arguments: Option<String>,
}

impl RunSkill {
    pub(crate) async fn run(&self, context: &Arc<CallContext>) -> Result<ToolOutput, Refusal> {
        let (call, shared) = (self.clone(), context.clone());
        let text = blocking(move || call.load(&shared)).await?;
        Ok(shortened_output(context, Outcome::Ok, text, 0.9).await)
    }

    fn load(&self, context: &CallContext) -> Result<String, Refusal> {
        let may_read = |path: &Path| context.gate.shows("read_file", path);
        let mut skills = context.resources.skills(&may_read);
        skills.retain(|_, skill| !skill.is_manual);
        let Some(skill) = skills.get(self.name.trim().trim_start_matches('/')) else {
            let names: Vec<&str> = skills.keys().map(String::as_str).collect();
            return refuse(format!("there is no such skill for you to load. The skills are [{}].", names.join(", ")));
        };
        Ok(context.resources.load_skill(skill, self.arguments.as_deref().unwrap_or_default(), &may_read))
    }
}
