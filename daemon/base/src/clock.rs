//! The time, and a client's time zone.

use jiff::{RoundMode, Timestamp, TimestampRound, Unit, tz::TimeZone};
use reasonix_proto::Environment;

/// The current time, rounded down to the millisecond, which is the precision that logs keep.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    now.round(TimestampRound::new().smallest(Unit::Millisecond).mode(RoundMode::Floor)).unwrap_or(now)
}

/// The time zone that `TZ` names in a client's environment, or else the system's.
pub fn time_zone_of(env: &Environment) -> TimeZone {
    let named = |name: &String| TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(name)).ok();
    env.get("TZ").and_then(named).unwrap_or_else(TimeZone::system)
}
