//! Follows a session until it settles, across dropped connections and restarts.

use reasonix_proto::{
    Code, Problem, SessionId, SessionView, environment,
    live::Update,
    method::{SessionSubscribe, SessionWait},
    socket::Client,
};
use serde_json::value::RawValue;

use crate::link::Link;

/// Gives `show` each update after seq `after`, once, both parsed and as the daemon wrote it, and moves `after` along.
pub async fn follow(
    link: &mut Link,
    id: SessionId,
    after: &mut u64,
    mut show: impl FnMut(&Update, &RawValue),
) -> Result<SessionView, Problem> {
    link.persist(async |client: &Client| {
        let mut updates = client.subscribe(SessionSubscribe { id, after: *after }).await?;
        let mut wait = std::pin::pin!(client.call(SessionWait { id, env: Some(environment()) }));
        let mut settled: Option<SessionView> = None;
        loop {
            if let Some(view) = settled.take_if(|view| view.overview().seq <= *after) {
                return Ok(view);
            }
            tokio::select! {
                biased;
                view = &mut wait, if settled.is_none() => settled = Some(view?),
                raw = updates.next() => {
                    let raw = raw.ok_or_else(|| Problem::new(Code::Unreachable, "the daemon went away", "Attach again."))?;
                    let update = serde_json::from_str(raw.get()).unwrap_or(Update::Live(reasonix_proto::live::Delta::Unknown));
                    *after = seq_of(&raw).unwrap_or(*after);
                    show(&update, &raw);
                }
            }
        }
    })
    .await
}

/// An event that this version cannot read still moves the cursor.
pub fn seq_of(raw: &RawValue) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Numbered {
        seq: u64,
    }
    serde_json::from_str::<Numbered>(raw.get()).ok().map(|event| event.seq)
}
