//! Follows a session until it settles, across dropped connections and restarts.

use reasonix_proto::{Problem, SessionId, SessionView, method::SessionWait, socket::Client};

use crate::{destination::environment, feed::Feed, link::DaemonLink};

/// Gives `show` each update after the seq `after`, once, and moves `after` along.
pub async fn follow<F: Feed>(
    link: &DaemonLink,
    id: SessionId,
    after: &mut u64,
    mut show: impl FnMut(F::Update),
) -> Result<SessionView, Problem> {
    loop {
        let connection = link.connection();
        match until_settled::<F>(&connection.client, id, after, &mut show).await {
            Err(problem) => link.recover(&connection, problem).await?,
            view => return view,
        }
    }
}

async fn until_settled<F: Feed>(
    client: &Client,
    id: SessionId,
    after: &mut u64,
    show: &mut impl FnMut(F::Update),
) -> Result<SessionView, Problem> {
    let mut feed = F::open(client, id, *after).await?;
    let mut wait = std::pin::pin!(client.call(SessionWait { id, env: environment() }));
    let mut settled: Option<SessionView> = None;
    loop {
        if let Some(view) = settled.take_if(|view| view.overview().seq <= *after) {
            return Ok(view);
        }
        tokio::select! {
            biased;
            view = &mut wait, if settled.is_none() => settled = Some(view?),
            update = feed.next() => {
                let update = update?;
                *after = F::seq_of(&update).unwrap_or(*after);
                show(update);
            }
        }
    }
}
