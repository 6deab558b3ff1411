//! Follows a session until it settles, across dropped connections and restarts.

use reasonix_proto::{
    Code, Event, Problem, SessionId, SessionView,
    live::Update,
    method::{Method, SessionEvents, SessionSubscribe, SessionWait},
    socket::Client,
};
use serde_json::{Value, json, value::RawValue};

use crate::{destination::environment, link::DaemonLink};

/// Gives `show` each update after seq `after`, once, both parsed and as the daemon wrote it, and moves `after` along.
pub async fn follow(
    link: &DaemonLink,
    id: SessionId,
    after: &mut u64,
    mut show: impl FnMut(&Update, &RawValue),
) -> Result<SessionView, Problem> {
    loop {
        let now = link.connection();
        match until_settled(&now.client, id, after, &mut show).await {
            Err(problem) => link.recover(&now, problem).await?,
            view => return view,
        }
    }
}

async fn until_settled(
    client: &Client,
    id: SessionId,
    after: &mut u64,
    show: &mut impl FnMut(&Update, &RawValue),
) -> Result<SessionView, Problem> {
    let mut updates = client.subscribe(SessionSubscribe { id, after: *after }).await?;
    let mut wait = std::pin::pin!(client.call(SessionWait { id, env: environment() }));
    let mut settled: Option<SessionView> = None;
    loop {
        if let Some(view) = settled.take_if(|view| view.overview().seq <= *after) {
            return Ok(view);
        }
        tokio::select! {
            biased;
            view = &mut wait, if settled.is_none() => settled = Some(view?),
            raw = updates.next() => {
                let raw = raw.ok_or_else(cut_off)?;
                *after = seq_of(&raw).unwrap_or(*after);
                show(&parse(&raw), &raw);
            }
        }
    }
}

pub fn cut_off() -> Problem {
    Problem::new(Code::Unreachable, "the daemon went away", "Attach again.")
}

pub fn parse(raw: &RawValue) -> Update {
    serde_json::from_str(raw.get()).unwrap_or(Update::Live(reasonix_proto::live::Delta::Unknown))
}

/// An event that this version cannot read still moves the cursor.
pub fn seq_of(raw: &RawValue) -> Option<u64> {
    #[derive(serde::Deserialize)]
    struct Numbered {
        seq: u64,
    }
    serde_json::from_str::<Numbered>(raw.get()).ok().map(|event| event.seq)
}

/// Gives `each` the events that `view` was made from, but for any that this version cannot read.
pub async fn history(client: &Client, view: &SessionView, mut each: impl FnMut(Event)) -> Result<(), Problem> {
    raw_history(client, view, |event| serde_json::from_value(event).into_iter().for_each(&mut each)).await
}

/// All of them, as the daemon has them, even if it is of a later version.
pub async fn raw_history(client: &Client, view: &SessionView, mut each: impl FnMut(Value)) -> Result<(), Problem> {
    let (id, last, mut after) = (view.id(), view.overview().seq, 0);
    let seq = |event: &Value| event["seq"].as_u64().unwrap_or(last);
    while after < last {
        let Value::Array(page) = client.call_named(SessionEvents::NAME, &json!(SessionEvents { id, after })).await?
        else {
            break;
        };
        after = page.last().map_or(last, seq);
        page.into_iter().filter(|event| seq(event) <= last).for_each(&mut each);
    }
    Ok(())
}
