//! Prices a request, names the cause of its miss, and adds requests up.

use std::collections::{BTreeMap, HashMap, VecDeque};

use jiff::{Timestamp, tz::TimeZone};
use reasonix_proto::{
    SessionId,
    cost::{Bill, Charge, Line, Miss, MissCause, Missed, Saved, Spend},
    money::Usage,
};

use crate::{Session, price::Price};

/// Providers cache in blocks, and some cache nothing shorter than this.
const LARGE_MISS: u64 = 1024;
const MAX_MISSES: usize = 1000;

/// What each model was last sent, and so may have in its cache.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SentPrompts {
    last_model: String,
    /// The epoch, and the prompt's tokens.
    by_model: HashMap<String, (u32, u64)>,
}

impl SentPrompts {
    pub fn note(&mut self, charge: &Charge, epoch: u32) {
        self.last_model.clone_from(&charge.model);
        self.by_model.insert(charge.model.clone(), (epoch, charge.usage.map_or(0, |usage| usage.input)));
    }
}

impl Session {
    /// The charge for a request with the prompt as it is now, sent at `time`.
    pub fn charge(&self, model: String, price: Option<&Price>, usage: Option<Usage>, time: Timestamp) -> Charge {
        let miss = usage.and_then(|usage| self.miss(&model, usage));
        let saved = price.zip(usage).filter(|(_, usage)| usage.cached.is_some()).map(|(price, usage)| {
            let of = |input, cached| price.of(Usage { input, cached: Some(cached), ..Usage::default() }, time).amount;
            let discount = |tokens| of(tokens, 0) - of(tokens, tokens);
            let pruned = self.context_usage.tokens(self.prompt.pruned_bytes());
            let resent = miss.as_ref().filter(|miss| miss.cause == MissCause::Prune).map_or(0, |miss| miss.tokens);
            // More digits would only lengthen the log.
            let round = |amount: f64| (amount * 1e9).round() / 1e9;
            Saved {
                cache: round(discount(usage.cached.unwrap_or(0))),
                pruning: round(of(pruned, pruned) - discount(resent)),
            }
        });
        Charge { saved, miss, ..aside(model, price, usage, time) }
    }

    fn miss(&self, model: &str, usage: Usage) -> Option<Miss> {
        let cached = usage.cached?;
        let (cause, old_tokens) = match self.sent.by_model.get(model) {
            None if self.sent.by_model.is_empty() => (MissCause::FirstRequest, usage.input),
            None => (MissCause::ModelChange, usage.input),
            Some(_) if self.sent.last_model != model => (MissCause::ModelChange, usage.input),
            Some((epoch, _)) if *epoch != self.prompt.epoch => (self.prompt.cause, usage.input),
            Some((_, tokens)) => (
                if self.context_usage.summarising { MissCause::Summary } else { MissCause::ProviderEviction },
                usage.input.min(*tokens),
            ),
        };
        Some(Miss { cause, tokens: old_tokens.saturating_sub(cached), extension: None })
            .filter(|miss| miss.tokens >= LARGE_MISS)
    }
}

/// The charge for a request that is no part of the conversation.
pub fn aside(model: String, price: Option<&Price>, usage: Option<Usage>, time: Timestamp) -> Charge {
    Charge { model, usage, cost: price.zip(usage).map(|(price, usage)| price.of(usage, time)), saved: None, miss: None }
}

/// Lines by name, and within a name by currency.
struct SpendByName<Name>(BTreeMap<Name, Vec<Spend>>);

impl<Name: Ord + ToString> SpendByName<Name> {
    fn add(&mut self, name: Name, spend: &Spend) {
        let lines = self.0.entry(name).or_default();
        let goes_with = |line: &&mut Spend| {
            line.cost.as_ref().zip(spend.cost.as_ref()).is_none_or(|(a, b)| a.currency == b.currency)
        };
        match lines.iter_mut().find(goes_with) {
            Some(line) => line.add(spend),
            None => lines.push(spend.clone()),
        }
    }

    fn finish(self) -> Vec<Line> {
        let named = |(name, lines): (Name, Vec<Spend>)| {
            lines.into_iter().map(move |spend| Line { name: name.to_string(), spend })
        };
        self.0.into_iter().flat_map(named).collect()
    }
}

/// Adds up charges, which come oldest first.
pub fn bill(charges: impl Iterator<Item = (SessionId, Timestamp, Charge)>, zone: &TimeZone) -> Bill {
    let (mut sessions, mut days, mut models) =
        (SpendByName(BTreeMap::new()), SpendByName(BTreeMap::new()), SpendByName(BTreeMap::new()));
    let (mut total, mut misses, mut day_models) = (Spend::default(), VecDeque::new(), BTreeMap::new());
    for (session, time, charge) in charges {
        let spend = Spend::from(&charge);
        total.add(&spend);
        sessions.add(session, &spend);
        let day = zone.to_datetime(time).date();
        days.add(day, &spend);
        day_models.entry(day).or_insert(SpendByName(BTreeMap::new())).add(charge.model.clone(), &spend);
        models.add(charge.model, &spend);
        misses.extend(charge.miss.map(|miss| Missed { session, time, miss }));
        misses.drain(..misses.len().saturating_sub(MAX_MISSES));
    }
    let day_models = day_models.into_iter().map(|(day, models)| (day.to_string(), models.finish())).collect();
    Bill {
        total,
        sessions: sessions.finish(),
        days: days.finish(),
        models: models.finish(),
        day_models,
        misses: misses.into(),
    }
}
