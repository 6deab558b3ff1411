//! Adds charges up by session, day and model.

use std::collections::{BTreeMap, VecDeque};

use jiff::{Timestamp, ToSpan, Zoned};
use reasonix_proto::{
    SessionId,
    cost::{Bill, Charge, Line, Missed, Spend},
};

/// A bill lists only this many of the latest cache misses.
const MAX_MISSES: usize = 1000;

/// Totals by name. A name has one total for each currency.
struct SpendByName<Name>(BTreeMap<Name, Vec<Spend>>);

impl<Name: Ord + ToString> SpendByName<Name> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn add(&mut self, name: Name, spend: &Spend) {
        let totals = self.0.entry(name).or_default();
        let has_same_currency = |total: &&mut Spend| {
            total.cost.as_ref().zip(spend.cost.as_ref()).is_none_or(|(a, b)| a.currency == b.currency)
        };
        match totals.iter_mut().find(has_same_currency) {
            Some(total) => total.add(spend),
            None => totals.push(spend.clone()),
        }
    }

    fn into_lines(self) -> Vec<Line> {
        let lines = |(name, totals): (Name, Vec<Spend>)| {
            totals.into_iter().map(move |spend| Line { name: name.to_string(), spend })
        };
        self.0.into_iter().flat_map(lines).collect()
    }
}

/// Adds up charges, which come oldest first. Days are those of the zone of `now`, and with `latest_days` only so many count.
pub fn bill(
    charges: impl Iterator<Item = (SessionId, Timestamp, Charge)>,
    now: &Zoned,
    latest_days: Option<u16>,
) -> Bill {
    let zone = now.time_zone();
    let day_before_first = latest_days.map(|count| now.date().saturating_sub(i32::from(count).days()));
    let mut total = Spend::default();
    let mut sessions = SpendByName::new();
    let mut days = SpendByName::new();
    let mut models = SpendByName::new();
    let mut day_models = BTreeMap::new();
    let mut misses = VecDeque::new();
    for (session, time, charge) in charges {
        let spend = Spend::from(&charge);
        let day = zone.to_datetime(time).date();
        if day_before_first.is_some_and(|too_old| day <= too_old) {
            continue;
        }
        total.add(&spend);
        sessions.add(session, &spend);
        days.add(day, &spend);
        day_models.entry(day).or_insert_with(SpendByName::new).add(charge.model.clone(), &spend);
        models.add(charge.model, &spend);
        if let Some(miss) = charge.miss {
            if misses.len() == MAX_MISSES {
                misses.pop_front();
            }
            misses.push_back(Missed { session, time, miss });
        }
    }
    Bill {
        today: now.date().to_string(),
        total,
        sessions: sessions.into_lines(),
        days: days.into_lines(),
        models: models.into_lines(),
        day_models: day_models.into_iter().map(|(day, models)| (day.to_string(), models.into_lines())).collect(),
        misses: misses.into(),
    }
}
