//! How long a provider keeps a session's prompt in its cache, and whether a longer time would pay.

use jiff::{SignedDuration, Timestamp};

/// Anthropic's usual lifetime, and the one that costs more.
pub const SHORT_LIFETIME: SignedDuration = SignedDuration::from_mins(5);
/// See [`SHORT_LIFETIME`].
pub const LONG_LIFETIME: SignedDuration = SignedDuration::from_hours(1);
/// What a token that is written for the long lifetime costs, as a multiple of plain input.
pub const LONG_WRITE_FACTOR: f64 = 2.0;
/// How much more that is than a write for the short lifetime.
const LONG_WRITE_PREMIUM: f64 = 0.75;
/// How much more it costs to write a token again than to have it hit.
const REWRITE_PREMIUM: f64 = 1.15;

/// The pauses between a session's requests.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct RequestPauses {
    last_request: Option<(Timestamp, usize)>,
    /// What the long lifetime would have saved so far, less what it would have cost, in bytes of plain input.
    balance: f64,
}

impl RequestPauses {
    /// Notes a request with a prompt of this size.
    pub(crate) fn note_request(&mut self, time: Timestamp, bytes: usize) {
        let (pause, earlier_bytes) =
            self.last_request.map_or((SignedDuration::ZERO, 0), |(last, bytes)| (time.duration_since(last), bytes));
        if (SHORT_LIFETIME..LONG_LIFETIME).contains(&pause) {
            self.balance += earlier_bytes.min(bytes) as f64 * REWRITE_PREMIUM;
        }
        self.balance -= bytes.saturating_sub(earlier_bytes) as f64 * LONG_WRITE_PREMIUM;
        self.last_request = Some((time, bytes));
    }

    /// Whether the long lifetime would have been the cheaper so far. It is the rule of rent that pruning goes by too.
    pub(crate) fn favour_long_lifetime(&self) -> bool {
        self.balance > 0.0
    }

    /// How long ago the last request was.
    pub(crate) fn since_last(&self, now: Timestamp) -> SignedDuration {
        self.last_request.map_or(SignedDuration::ZERO, |(last, _)| now.duration_since(last))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pauses_that_the_long_lifetime_would_bridge_count_for_it() {
        for (minutes, expected) in [(1, false), (10, true), (90, false)] {
            let mut pauses = RequestPauses::default();
            for (nth, bytes) in [(0, 10_000), (1, 11_000)] {
                pauses.note_request(Timestamp::UNIX_EPOCH + SignedDuration::from_mins(minutes * nth), bytes);
            }
            assert_eq!(pauses.favour_long_lifetime(), expected, "{minutes}");
        }
    }
}
