//! The methods by which a person sees and answers what sessions ask.

use std::sync::Arc;

use reasonix_core::UserCommand;
use reasonix_proto::{
    Problem, RequestId, SessionView,
    authority::{Answer, Request},
    method::{Approved, InboxAnswer, InboxApprove, InboxDeny, InboxList},
};
use reasonix_session::{SessionDirectory, SessionIndex, SessionRequest};
use tokio::sync::oneshot;

use super::params::checked_text;

#[derive(Clone)]
pub struct InboxMethods {
    pub directory: Arc<SessionDirectory>,
    pub index: Arc<SessionIndex>,
}

impl InboxMethods {
    /// A session with an open request stays loaded, so the index has them all.
    pub async fn list(self, InboxList {}: InboxList) -> Result<Vec<Request>, Problem> {
        // A parent's view has its subagent's request too.
        let own_request =
            |view: &SessionView| view.overview().request.clone().filter(|request| request.session == view.id());
        Ok(self.index.views().iter().filter_map(own_request).collect())
    }

    pub async fn approve(
        self,
        InboxApprove { request, always, prefix, everywhere }: InboxApprove,
    ) -> Result<Approved, Problem> {
        if !always && !everywhere && prefix.is_none() {
            return Ok(Approved { session: self.send_answer(request, Answer::Approved).await?, saved: Vec::new() });
        }
        let (saved_rules, saved) = oneshot::channel();
        let session = self
            .directory
            .send(request.session, SessionRequest::ApproveAlways { request, prefix, everywhere, saved_rules })
            .await?;
        Ok(Approved { session, saved: saved.await.unwrap_or_default() })
    }

    pub async fn deny(self, InboxDeny { request, reason }: InboxDeny) -> Result<SessionView, Problem> {
        let reason = reason.and_then(|reason| checked_text("reason", reason).ok());
        self.send_answer(request, Answer::Denied { reason }).await
    }

    pub async fn answer(self, InboxAnswer { request, text, values }: InboxAnswer) -> Result<SessionView, Problem> {
        let answer = match values {
            Some(values) => Answer::Filled { values },
            None => Answer::Text { text: checked_text("answer", text)? },
        };
        self.send_answer(request, answer).await
    }

    async fn send_answer(&self, request: RequestId, answer: Answer) -> Result<SessionView, Problem> {
        self.directory.command(request.session, UserCommand::Answer(request, answer), None).await
    }
}
