//! What a request costs at the time that it is made.

use std::str::FromStr;

use jiff::{Timestamp, tz::Offset};
use reasonix_proto::money::{Money, Usage};
use serde::Deserialize;

use crate::prompt::CacheRates;

/// What a model costs. Each figure is per million tokens.
#[derive(Debug, Clone, PartialEq)]
pub struct Price {
    /// The price of input that the provider had in its cache.
    pub cache_hit: f64,
    /// The price of input that the provider writes to its cache.
    pub cache_write: f64,
    /// The price of all other input.
    pub input: f64,
    /// The price of output, which includes reasoning.
    pub output: f64,
    /// The currency of the figures, such as `USD`.
    pub currency: String,
    /// The discount outside peak hours, if the provider has one.
    pub off_peak: Option<OffPeak>,
}

/// A discount at certain hours of the week.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct OffPeak {
    /// What prices are multiplied by outside the peak hours.
    pub factor: f64,
    /// The hours at which the full price holds, in UTC.
    pub peak_utc: Vec<PeakHours>,
}

impl Price {
    /// The rates that pruning goes by. They are `None` unless a cache hit has a price, and is cheaper than a miss.
    pub fn cache_rates(&self) -> Option<CacheRates> {
        (self.cache_hit > 0.0 && self.cache_hit < self.input)
            .then_some(CacheRates { hit: self.cache_hit, miss: self.cache_write.max(self.input) })
    }

    /// What a request made at this time costs. Tokens that the provider did not report as cached are charged as misses.
    pub fn cost_of(&self, usage: Usage, at: Timestamp) -> Money {
        let cached = usage.cached.unwrap_or(0).min(usage.input);
        let written = usage.written.unwrap_or(0).min(usage.input - cached);
        let full = cached as f64 * self.cache_hit
            + written as f64 * self.cache_write
            + (usage.input - cached - written) as f64 * self.input
            + usage.output as f64 * self.output;
        let factor = self.off_peak.as_ref().filter(|hours| !hours.is_peak(at)).map_or(1.0, |hours| hours.factor);
        Money { amount: full * factor / 1e6, currency: self.currency.clone() }
    }
}

const MINUTES_PER_DAY: u32 = 24 * 60;
const MINUTES_PER_WEEK: u32 = 7 * MINUTES_PER_DAY;

impl OffPeak {
    /// The first off-peak moment from `from` on, if the week has any.
    pub fn next_off_peak(&self, from: Timestamp) -> Option<Timestamp> {
        let minutes = (1..=i64::from(MINUTES_PER_WEEK))
            .filter_map(|nth| Timestamp::from_second((from.as_second() / 60 + nth) * 60).ok());
        [from].into_iter().chain(minutes).find(|time| !self.is_peak(*time))
    }

    /// Whether the full price holds at this time.
    pub fn is_peak(&self, at: Timestamp) -> bool {
        let utc = Offset::UTC.to_datetime(at);
        let minute = utc.weekday().to_monday_zero_offset() as u32 * MINUTES_PER_DAY
            + utc.hour() as u32 * 60
            + utc.minute() as u32;
        self.peak_utc.iter().any(|peak| {
            peak.starts.iter().any(|start| (minute + MINUTES_PER_WEEK - start) % MINUTES_PER_WEEK < peak.minutes)
        })
    }
}

/// Hours that recur weekly, written as `Mon-Fri 01:00-04:00`. With no days it is every day.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PeakHours {
    /// When each stretch begins, in minutes since Monday 00:00.
    starts: Vec<u32>,
    /// How long each stretch lasts.
    minutes: u32,
}

/// A text that is not of the form of [`PeakHours`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not of the form \"Mon-Fri 01:00-04:00\"")]
pub struct InvalidPeakHours(String);

impl FromStr for PeakHours {
    type Err = InvalidPeakHours;

    fn from_str(text: &str) -> Result<Self, InvalidPeakHours> {
        let day = |name: &str| {
            let names = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
            names.iter().position(|known| known.eq_ignore_ascii_case(name.trim())).map(|day| day as u32)
        };
        let minute = |time: &str| {
            let (hour, minute) = time.split_once(':')?;
            let (hour, minute) = (u32::from(hour.parse::<u8>().ok()?), u32::from(minute.parse::<u8>().ok()?));
            let total = hour * 60 + minute;
            (minute < 60 && total <= MINUTES_PER_DAY).then_some(total)
        };
        let parse = || {
            let (days, hours) = text.trim().rsplit_once(' ').unwrap_or(("Mon-Sun", text.trim()));
            let (first, last) = days.split_once('-').unwrap_or((days, days));
            let (first, last) = (day(first)?, day(last)?);
            let (from, to) = hours.split_once('-')?;
            let (from, to) = (minute(from)?, minute(to)?);
            let starts = (0..=(last + 7 - first) % 7)
                .map(|nth| ((first + nth) * MINUTES_PER_DAY + from) % MINUTES_PER_WEEK)
                .collect();
            Some(Self { starts, minutes: if to > from { to - from } else { to + MINUTES_PER_DAY - from } })
        };
        parse().ok_or_else(|| InvalidPeakHours(text.into()))
    }
}

impl TryFrom<String> for PeakHours {
    type Error = InvalidPeakHours;

    fn try_from(text: String) -> Result<Self, InvalidPeakHours> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(peak: &str, at: &str, dollars: f64) {
        let off_peak = Some(OffPeak { factor: 0.5, peak_utc: vec![peak.parse().unwrap()] });
        let price =
            Price { cache_hit: 1.0, cache_write: 10.0, input: 10.0, output: 100.0, currency: "USD".into(), off_peak };
        let usage = Usage { input: 3_000_000, cached: Some(2_000_000), written: None, output: 1_000_000 };
        assert_eq!(price.cost_of(usage, at.parse().unwrap()).amount, dollars, "{peak} at {at}");
    }

    #[test]
    fn the_price_follows_the_peak_hours() {
        // 2026-12-25 is a Friday.
        check("Mon-Fri 01:00-04:00", "2026-12-25T01:00:00Z", 112.0);
        check("Mon-Fri 01:00-04:00", "2026-12-25T03:59:59Z", 112.0);
        check("Mon-Fri 01:00-04:00", "2026-12-25T04:00:00Z", 56.0);
        check("Mon-Fri 01:00-04:00", "2026-12-26T02:00:00Z", 56.0);
        check("Sun 22:00-02:00", "2026-12-28T01:00:00Z", 112.0);
        check("Sat-Mon 00:00-24:00", "2026-12-28T23:59:00Z", 112.0);
        check("09:00-10:00", "2026-12-27T09:30:00Z", 112.0);
    }

    #[test]
    fn bad_hours_are_refused() {
        for text in ["", "Mon", "Mo-Fr 01:00-02:00", "Mon 25:00-26:00", "Mon 01:60-02:00"] {
            assert!(text.parse::<PeakHours>().is_err(), "{text}");
        }
    }
}
