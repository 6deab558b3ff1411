//! After an unclean stop, puts back in the ledger the charges that a power cut has taken from its end.
//!
//! A charge is synced in its session's log at once, and in the ledger only when the session goes to rest. So the
//! sessions that were at work have all that can be missing.

use std::collections::BTreeMap;

use reasonix_proto::{EventKind, Problem, SessionId};
use reasonix_store::Store;

/// A session that was at work when the daemon stopped.
pub struct InterruptedSession {
    /// The last event that it had then.
    pub last_seq: u64,
    /// The group of the goal that it is, or works for.
    pub group: Option<String>,
}

/// `ledger_size` is the size that the ledger had before any session went on.
pub fn restore_lost_charges(
    store: &Store,
    sessions: BTreeMap<SessionId, InterruptedSession>,
    ledger_size: u64,
) -> Result<(), Problem> {
    let mut recorded: BTreeMap<SessionId, usize> = sessions.keys().map(|id| (*id, 0)).collect();
    for (id, ..) in store.ledger.charges_up_to(ledger_size)? {
        recorded.entry(id).and_modify(|count| *count += 1);
    }
    for (id, InterruptedSession { last_seq, group }) in sessions {
        let events = store.events(id).unwrap_or_default();
        // What a fork shares is on its ancestor's bill.
        let own_events =
            events.rsplit(|event| matches!(event.kind, EventKind::Forked { .. })).next().unwrap_or_default();
        let earlier_events = own_events.iter().take_while(|event| event.seq <= last_seq);
        for (time, charge) in
            earlier_events.filter_map(|event| Some((event.time, event.kind.charge()?))).skip(recorded[&id])
        {
            store.ledger.spend_at(time, id, group.clone(), charge.clone());
        }
    }
    store.ledger.sync();
    Ok(())
}
