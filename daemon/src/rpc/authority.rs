//! The methods by which a person answers requests, and gives trust.

use reasonix_core::UserCommand;
use reasonix_proto::{
    Code, Problem, RequestId, SessionView,
    authority::{Answer, Trust},
    method::{Approved, InboxApprove, TrustSet},
};
use reasonix_workspace::root_for;
use tokio::sync::oneshot;

use crate::{rpc::Host, scheduler::Scheduler, session::SessionRequest};

pub async fn answer(host: Host, request: RequestId, answer: Answer) -> Result<SessionView, Problem> {
    host.send(request.session, SessionRequest::Order(UserCommand::Answer(request, answer), None)).await
}

pub async fn approve(host: Host, InboxApprove { request, always, prefix }: InboxApprove) -> Result<Approved, Problem> {
    if !always && prefix.is_none() {
        return Ok(Approved { session: answer(host, request, Answer::Approved).await?, saved: Vec::new() });
    }
    let (sender, saved) = oneshot::channel();
    let session = host.send(request.session, SessionRequest::ApproveAlways(request, prefix, sender)).await?;
    Ok(Approved { session, saved: saved.await.unwrap_or_default() })
}

pub fn trust_of(host: &Scheduler, folder: &std::path::Path) -> Result<Trust, Problem> {
    let workspace = root_for(folder)?;
    reasonix_config::trust_of(&workspace, host.store.ledger.trusted(&workspace).as_deref())
}

pub fn set_trust(host: &Scheduler, TrustSet { workspace, fingerprint }: TrustSet) -> Result<Trust, Problem> {
    let now = trust_of(host, &workspace)?;
    if fingerprint.as_ref().is_some_and(|shown| *shown != now.fingerprint) {
        return Err(Problem::new(
            Code::WrongState,
            "the settings changed after they were shown",
            "Run `rx trust` again.",
        ));
    }
    let trusted = fingerprint.is_some();
    host.store.ledger.set_trust(now.workspace.clone(), fingerprint)?;
    Ok(Trust { trusted, ..now })
}
