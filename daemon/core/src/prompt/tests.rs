//! The prompt over whole histories: it grows, is accepted, and loses nothing.

use std::collections::{HashSet, VecDeque};

use proptest::{prelude::*, test_runner::RngSeed};
use reasonix_proto::{
    BlobId, Event, EventKind, SessionId,
    change::{Cause, FileChange, Rewind, Target},
    context::PruneReason,
    cost::MissCause,
    event::*,
};
use serde_json::{Value, json};

use super::*;
use crate::{PromptUpkeep, Session, history, host_text, rewind, tests::origin, window::WindowLimits};

const PRICED: WindowLimits =
    WindowLimits { window: None, reply_tokens: 0, ratio: 0.8, rates: Some(CacheRates { hit: 1.0, miss: 50.0 }) };

struct TestChat {
    session: Session,
    log: Vec<Event>,
    /// The start of the log, as it reads back from JSON.
    stored: Vec<Event>,
    limits: WindowLimits,
    last: Prompt,
}

impl TestChat {
    fn new(limits: WindowLimits) -> Self {
        let log =
            vec![Event { seq: 1, time: Default::default(), kind: EventKind::SessionCreated(origin(None).into()) }];
        let mut chat = Self {
            session: Session::begin(SessionId(1), &log[0]).unwrap(),
            log,
            stored: Vec::new(),
            limits,
            last: Prompt::default(),
        };
        chat.say("the objective");
        chat.record(EventKind::EpochStarted { system: "system".into(), tools: Vec::new(), topics: Default::default() });
        chat
    }

    fn record(&mut self, kind: EventKind) {
        self.log.push(Event { seq: self.session.seq + 1, time: Default::default(), kind });
        self.session.apply(self.log.last().unwrap());
    }

    fn say(&mut self, text: &str) {
        self.record(EventKind::UserMessage { text: text.into(), images: Vec::new() });
    }

    fn tell_date(&mut self, digest: BlobId, text: String) {
        if let Some(news) = self.session.news_on_topic("date".into(), digest, text) {
            self.record(news);
        }
    }

    fn summarise(&mut self, text: &str) {
        let request = self.session.summary_request(&self.limits, "");
        assert_accepted(&request);
        self.record(EventKind::SummaryAsked { bytes: request.bytes() });
        self.record(self.session.summary_event(&self.limits, Reply { text: text.into(), ..Reply::default() }));
    }

    /// Sends a request, as the host would, and checks it.
    fn ask(&mut self) {
        loop {
            match self.session.upkeep(&self.limits) {
                PromptUpkeep::Nothing => break,
                PromptUpkeep::Prune(reason, stubs) => self.record(self.session.prune_event(reason, stubs)),
                PromptUpkeep::Summarise => self.summarise("so far"),
                PromptUpkeep::Stop(why) => panic!("{why:?}"),
            }
        }
        self.record(EventKind::ModelAsked { step: self.session.steps + 1, window: self.limits.window });
        let prompt = &self.session.prompt;
        assert_accepted(prompt);
        assert!(
            prompt.epoch != self.last.epoch
                || prompt.entries.starts_with(&self.last.entries) && prompt.system == self.last.system
        );
        assert_eq!(prompt.entry_bytes, prompt.entries.iter().map(|entry| entry.message.bytes()).sum::<usize>());
        assert!(self.user_texts().any(|text| text.contains("the objective")));
        self.last = prompt.clone();
    }

    /// Takes a step with these calls, each a name, its arguments and the size of its output. Returns the `seq` of each
    /// result.
    fn step(&mut self, calls: &[(&str, Value, usize)]) -> Vec<u64> {
        self.ask();
        let call = |(name, arguments, _): &(&str, Value, usize)| Call {
            name: name.to_string(),
            arguments: arguments.to_string(),
            ..Call::default()
        };
        let mut reply = Reply { calls: calls.iter().map(call).collect(), ..Reply::default() };
        self.session.mend_calls(&mut reply);
        self.record(EventKind::ModelReplied(reply.clone()));
        let finish = |(call, (name, arguments, size)): (Call, &(&str, Value, usize))| {
            let mut facts = Facts::default();
            let path = arguments["path"].as_str().unwrap_or_default().to_owned();
            match *name {
                "read_file" => facts.seen.push(Seen { path, content: Some(BlobId(1)) }),
                "edit_file" => facts.changes.changes.push(FileChange {
                    path,
                    before: None,
                    after: None,
                    by: Cause::Tool,
                    new_folders: 0,
                }),
                _ => {}
            }
            let output = format!("{}:{}", self.session.seq, "é".repeat(size / 2));
            self.record(EventKind::CallFinished(CallResult { call: call.id, outcome: Outcome::Ok, output, facts }));
            self.session.seq
        };
        reply.calls.into_iter().zip(calls).map(finish).collect()
    }

    fn read(&mut self, path: &str, size: usize) -> u64 {
        self.step(&[("read_file", json!({"path": path}), size)])[0]
    }

    fn browse(&mut self, steps: usize) {
        for _ in 0..steps {
            self.read(&format!("file-{}", self.session.seq), 4000);
        }
    }

    fn user_texts(&self) -> impl Iterator<Item = &str> {
        self.session.prompt.entries.iter().filter_map(|entry| match &entry.message {
            PromptMessage::User { text, .. } => Some(text.as_str()),
            _ => None,
        })
    }

    fn assert_restart_changes_nothing(&mut self) {
        let unstored = serde_json::to_string(&self.log[self.stored.len()..]).unwrap();
        self.stored.extend(serde_json::from_str::<Vec<Event>>(&unstored).unwrap());
        assert_eq!(Session::replay(SessionId(1), &self.stored).as_ref(), Some(&self.session));
    }

    /// Each output since the last summary is in the prompt, or has its ref there, and that gives it back exactly.
    fn assert_recallable(&self) {
        let outputs: Vec<&String> = self
            .session
            .prompt
            .entries
            .iter()
            .filter_map(
                |entry| {
                    if let PromptMessage::Result { output, .. } = &entry.message { Some(output) } else { None }
                },
            )
            .collect();
        let shown: String = outputs.iter().map(|output| format!("\n{output}")).collect();
        let start = self.session.prompt.entries.get(1).map_or(u64::MAX, |entry| entry.seq);
        for event in rewind::lineage(&self.log).into_iter().filter(|event| event.seq > start) {
            if let EventKind::CallFinished(CallResult { output, .. }) = &event.kind {
                let forms = [format!("ref \"{}\"", event.seq), format!("\n{} ", event.seq), output.clone()];
                assert!(
                    outputs.contains(&output) || forms.iter().any(|form| shown.contains(form)),
                    "{} is lost",
                    event.seq
                );
                assert_eq!(history::passage(&event.kind).unwrap().text, *output);
            }
        }
    }

    fn is_whole(&self, seq: u64) -> bool {
        self.session.prompt.entries.iter().any(|entry| entry.seq == seq && entry.message.bytes() > 500)
    }

    fn prunes(&self) -> Vec<PruneReason> {
        self.log
            .iter()
            .filter_map(|event| if let EventKind::Pruned { reason, .. } = event.kind { Some(reason) } else { None })
            .collect()
    }
}

#[track_caller]
fn assert_accepted(prompt: &Prompt) {
    let mut ids = HashSet::new();
    let mut open = VecDeque::new();
    assert!(matches!(prompt.entries[0].message, PromptMessage::User { .. }));
    for entry in &prompt.entries {
        match &entry.message {
            PromptMessage::Result { call, .. } => assert_eq!(open.pop_front(), Some(call)),
            PromptMessage::User { .. } => assert!(open.is_empty()),
            PromptMessage::Assistant(said) => {
                assert!(open.is_empty() && said.calls.iter().all(|call| ids.insert(&call.id)));
                open.extend(said.calls.iter().map(|call| &call.id));
            }
        }
    }
    assert!(open.is_empty() && !matches!(prompt.entries.last().unwrap().message, PromptMessage::Assistant(_)));
}

#[derive(Debug, Clone)]
enum Move {
    Step(Vec<(&'static str, u8, usize)>),
    Say(usize),
    News(u8),
    Compact(bool),
    Rewind(u32),
    Restart,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let call = (prop::sample::select(&["read_file", "edit_file", "bash"][..]), 0..30u8, 0..5000usize);
    let one = prop_oneof![
        40 => prop::collection::vec(call, 1..4).prop_map(Move::Step),
        3 => (0..300usize).prop_map(Move::Say),
        2 => (0..3u8).prop_map(Move::News),
        1 => any::<bool>().prop_map(Move::Compact),
        1 => (1..300u32).prop_map(Move::Rewind),
        1 => Just(Move::Restart),
    ];
    prop::collection::vec(one, 0..300)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 32, failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_history_grows_is_accepted_and_can_be_recalled(moves in moves(), window in prop::option::of(8000..60_000u64), miss in 2.0..60.0) {
        let mut chat = TestChat::new(WindowLimits { window, rates: Some(CacheRates { hit: 1.0, miss }), ..PRICED });
        for next in moves {
            match next {
                Move::Step(calls) => _ = chat.step(&calls.into_iter().map(|(name, file, size)| (name, json!({"path": file.to_string()}), size)).collect::<Vec<_>>()),
                Move::Say(size) => chat.say(&"w".repeat(size + 1)),
                Move::News(nth) => chat.tell_date(BlobId(nth.into()), nth.to_string()),
                Move::Compact(works) if chat.session.prompt.has_reply() => chat.summarise(if works { "so far" } else { "" }),
                Move::Compact(_) => {}
                Move::Rewind(step) => if let Ok((seq, to)) = rewind::locate(SessionId(1), &chat.log, Target::Step(step), false) {
                    chat.record(EventKind::RewindStarted(Rewind { to, conversation: Some(seq), undoes: None, changes: Vec::new() }));
                    chat.session = Session::replay(SessionId(1), &chat.log).unwrap();
                },
                Move::Restart => chat.assert_restart_changes_nothing(),
            }
        }
        chat.ask();
        assert!(window.is_none_or(|window| chat.session.fill().tokens <= window));
        chat.assert_recallable();
    }
}

#[test]
fn pruning_waits_until_the_rent_has_paid_for_it() {
    let steps_to_first_prune = |miss| {
        let mut chat = TestChat::new(WindowLimits { rates: Some(CacheRates { hit: 1.0, miss }), ..PRICED });
        (1..200).find(|_| {
            chat.browse(1);
            !chat.prunes().is_empty()
        })
    };
    // Outputs are stale at 24 steps. After n more, the rent is about n²/2 outputs, and the tail is about 24 and the
    // stubs.
    assert_eq!([5.0, 50.0].map(steps_to_first_prune), [Some(40), Some(79)]);
}

#[test]
fn with_no_prices_only_pressure_prunes() {
    let mut chat = TestChat::new(WindowLimits { rates: None, ..PRICED });
    chat.browse(150);
    assert_eq!(chat.prunes(), []);
    chat.limits.window = Some(100_000);
    chat.browse(1);
    assert_eq!((chat.prunes(), chat.session.prompt.epoch_cause), (vec![PruneReason::Pressure], MissCause::Prune));
}

#[test]
fn what_is_relevant_stays() {
    let mut chat = TestChat::new(PRICED);
    let [at_work, left, replaced] = ["at_work", "left", "again"].map(|path| chat.read(path, 4000));
    let answer = chat.step(&[("ask", json!({}), 4000)])[0];
    let mut latest = 0;
    while chat.prunes().is_empty() {
        chat.step(&[("edit_file", json!({"path": "at_work"}), 10)]);
        latest = chat.read("again", 4000);
        chat.browse(1);
    }
    assert_eq!(
        [at_work, left, replaced, answer, latest].map(|seq| chat.is_whole(seq)),
        [true, false, false, true, true]
    );
}

#[test]
fn a_model_that_goes_back_for_things_keeps_more() {
    let prunes_with = |go_back: fn(&mut TestChat, u64, &str)| {
        let mut chat = TestChat::new(PRICED);
        let early: Vec<u64> = (0..10).map(|nth| chat.read(&nth.to_string(), 4000)).collect();
        chat.browse(80);
        for (nth, seq) in early.iter().enumerate() {
            go_back(&mut chat, *seq, &nth.to_string());
        }
        chat.browse(150);
        chat.prunes().len()
    };
    let content = prunes_with(|chat, _, _| chat.browse(1));
    assert!(prunes_with(|chat, _, path| _ = chat.read(path, 4000)) < content);
    assert!(prunes_with(|chat, seq, _| _ = chat.step(&[("recall", json!({"ref": seq.to_string()}), 4000)])) < content);
}

#[test]
fn midnight_only_appends() {
    let mut chat = TestChat::new(PRICED);
    for (day, told) in [(25, 1), (25, 1), (26, 2)] {
        let text = host_text::date(jiff::civil::date(2026, 12, day));
        chat.tell_date(BlobId(day as u128), text);
        chat.browse(1);
        assert_eq!(
            (chat.user_texts().flat_map(|text| text.matches("Today is")).count(), chat.session.prompt.epoch),
            (told, 1)
        );
    }
}

#[test]
fn in_a_long_session_old_steps_shrink_to_lines() {
    let mut chat = TestChat::new(PRICED);
    chat.step(&[("todo_write", json!({"todos": "the list"}), 10)]);
    chat.browse(100);
    assert_eq!(chat.session.prompt.entries.len(), 1 + 101 * 2);
    chat.say("a later word");
    chat.browse(300);
    let prompt = format!("{:?}", chat.session.prompt.entries);
    assert!(chat.session.prompt.entries.len() < 200 && prompt.contains("the list") && prompt.contains("a later word"));
    chat.assert_recallable();
}
