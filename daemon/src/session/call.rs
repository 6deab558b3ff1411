//! One tool call: its intent is on disk before its effect.

use reasonix_proto::{
    CallId, EventKind,
    event::{Call, CallResult},
};

use super::{Leave, Live};
use crate::{
    tools::{Answer, Context, Tool},
    workspace::Workspace,
};

impl Live {
    pub(super) async fn call(&mut self, call: Call) -> Result<(), Leave> {
        self.refresh_config();
        let answer = match Tool::parse(&call) {
            Err(refusal) => refusal.into(),
            Ok(tool) => {
                if tool.has_effects() {
                    self.journal.stage(EventKind::CallStarted { call: call.id.clone() });
                }
                self.commit().await?;
                let context = self.context(call.id.clone());
                self.attend(&context.cancel.clone(), tool.run(context)).await
            }
        };
        self.finish(call.id, answer);
        Ok(())
    }

    fn finish(&mut self, call: CallId, Answer { outcome, mut output, facts, event }: Answer) {
        self.setting.redactor().clean(&mut output);
        if let Some(event) = event {
            self.journal.stage(*event);
        }
        self.journal.stage(EventKind::CallFinished(CallResult { call, outcome, output, facts }));
    }

    fn context(&self, call: CallId) -> Context {
        let state = self.journal.state();
        Context {
            call,
            workspace: Workspace::new(state.origin.workspace.clone(), self.setting.home()),
            known: state.known.clone(),
            is_goal: state.goal.is_some(),
            env: self.setting.command_env(),
            bash_timeout: self.config().bash_timeout,
            shell: self.shell.clone(),
            blobs: self.host.store.blobs.clone(),
            feed: self.journal.feed().clone(),
            redactor: self.setting.redactor(),
            cancel: self.host.stopping.child_token(),
        }
    }
}
