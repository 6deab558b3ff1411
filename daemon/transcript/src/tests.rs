//! Events in, items out. Each item is written as a line, after the seq of the change that has it.

use reasonix_proto::{
    CallId,
    live::Delta,
    transcript::{ItemContent, ItemId, TranscriptChange, TranscriptItem, TranscriptUpdate},
};
use serde_json::{Value, json};

use crate::TranscriptReducer;

/// The events as lines of a log, numbered from 1.
fn log(events: &[Value]) -> Vec<String> {
    let line = |(seq, event): (u64, &Value)| {
        let mut event = event.clone();
        (event["seq"], event["time"]) = (seq.into(), "2030-01-01T00:00:00Z".into());
        event.to_string()
    };
    (1..).zip(events).map(line).collect()
}

fn changes(lines: &[String]) -> Vec<TranscriptChange> {
    let mut reducer = TranscriptReducer::default();
    lines.iter().map(|line| reducer.apply_json(line).unwrap()).collect()
}

/// Also checks that a reducer which starts at any step gives the same changes, and that they survive the wire.
#[track_caller]
fn check(events: &[Value], expected: &[&str]) {
    let lines = log(events);
    let all = changes(&lines);
    let described = all.iter().flat_map(|change| {
        let items = change.items.iter().map(|item| format!("{} {}", change.seq, describe(item)));
        change.ends_preview.then(|| format!("{} ends the preview", change.seq)).into_iter().chain(items)
    });
    assert_eq!(described.collect::<Vec<_>>(), expected);
    for start in (0..lines.len()).filter(|nth| TranscriptReducer::forgets_at(&lines[*nth])) {
        assert_eq!(changes(&lines[start..]), all[start..]);
    }
    assert_eq!(serde_json::from_value::<Vec<TranscriptChange>>(json!(all)).unwrap(), all);
}

fn describe(TranscriptItem { id, content, .. }: &TranscriptItem) -> String {
    let flag = |holds: bool, name: &str| holds.then(|| name.to_owned());
    let parts: Vec<Option<String>> = match content {
        ItemContent::Message { text, .. } => vec![Some(format!("message {text}"))],
        ItemContent::Step { usage, .. } => vec![Some("step".into()), usage.map(|usage| format!("{} in", usage.input))],
        ItemContent::Thought { text } => vec![Some(format!("thought {text}"))],
        ItemContent::Reply { text, is_answer, .. } => vec![Some(format!("reply {text}")), flag(*is_answer, "answer")],
        ItemContent::Call(call) => vec![
            Some(format!("[{id}] {}({}) {}", call.title.as_ref().unwrap_or(&call.name), call.subject, call.stage)),
            call.mended.as_ref().map(|mended| format!("was {}", mended.as_written)),
            flag(call.is_unconfined_command(), "unconfined"),
            call.subagent.as_ref().map(|subagent| format!("by {} {}", subagent.name, subagent.session)),
            flag(call.is_restated, "restated"),
            call.result.as_ref().map(|result| format!("{} <{}|{}>", result.outcome, result.output, result.trailer)),
        ],
        ItemContent::Claim { status, summary } => vec![Some(format!("claim {status}: {summary}"))],
        ItemContent::Todos { todos } => vec![Some(format!("todos {}", todos.len()))],
        ItemContent::Plan { text } => vec![Some(format!("plan {text}"))],
        ItemContent::Request(asked) => vec![
            Some(format!("[{id}] {} {}", asked.request.kind, asked.request.id)),
            flag(asked.repeats_reply, "as above"),
            asked.ending.as_ref().map(|ending| ending.outcome.to_string()),
            asked.ending.as_ref().and_then(|ending| ending.remark.clone().or(ending.text.clone())),
        ],
        ItemContent::Surface { surface } => vec![Some(format!("surface {}", surface.id))],
        ItemContent::Note(note) => vec![
            Some(format!("{} {} {}", note.prominence, note.tone, note.title)),
            note.detail.clone(),
            flag(note.is_transient, "transient"),
            flag(note.divides, "divides"),
            note.topic.as_ref().map(|topic| json!(topic).to_string().replace('"', "")),
        ],
        ItemContent::Unrecognised(_) => unreachable!("the reducer makes only the kinds that it knows"),
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn asked() -> Value {
    json!({"type": "model_asked", "step": 1})
}

fn reply(text: &str, calls: &[Value]) -> Value {
    json!({"type": "model_replied", "text": text, "calls": calls, "finish": "stop"})
}

fn call(id: &str, name: &str, arguments: Value) -> Value {
    json!({"id": id, "name": name, "arguments": arguments.to_string()})
}

fn result(id: &str, outcome: &str, output: &str) -> Value {
    json!({"type": "call_finished", "call": id, "outcome": outcome, "output": output})
}

fn request(id: &str, kind: &str, detail: &str) -> Value {
    let session = id.split('.').next();
    json!({"type": "request_opened", "id": id, "session": session, "call": "a", "kind": kind, "detail": detail, "choices": [], "always": []})
}

fn answer(id: &str, answer: Value) -> Value {
    json!({"type": "request_answered", "request": id, "answer": answer})
}

fn check_started() -> Value {
    json!({"type": "check_started", "purpose": "verify", "command": "make", "sandbox": "bubblewrap"})
}

fn with(mut event: Value, more: Value) -> Value {
    event.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    event
}

#[test]
fn a_reply_is_its_thought_its_words_and_its_calls() {
    let mended = json!({"repaired": {"name": "ls", "arguments": r#"{"path": "src"}"#, "faults": ["a wrong name"]}});
    let thinking = json!({"reasoning": "Hm.", "usage": {"input": 9, "output": 1}});
    check(
        &[
            json!({"type": "user_message", "text": "go"}),
            asked(),
            with(reply("Looking.", &[with(call("a", "list", json!({})), mended)]), thinking),
            result("a", "ok", "a.rs"),
            asked(),
            reply("Done.", &[]),
            asked(),
            reply(" ", &[]),
        ],
        &[
            "1 message go",
            "2 ends the preview",
            "3 ends the preview",
            "3 step, 9 in",
            "3 thought Hm.",
            "3 reply Looking.",
            "3 [3:3] ls(src) pending, was list {}",
            "4 [3:3] ls(src) finished, was list {}, ok <a.rs|>",
            "5 ends the preview",
            "6 ends the preview",
            "6 step",
            "6 reply Done., answer",
            "7 ends the preview",
            "8 ends the preview",
            "8 step",
            "8 detail warn warning, the model's reply was empty",
        ],
    );
}

#[test]
fn results_find_their_calls_in_any_order_and_the_hosts_closing_words_are_set_apart() {
    let bash = |id, command| call(id, "bash", json!({"command": command}));
    check(
        &[
            reply("", &[bash("a", "false"), bash("b", "push")]),
            result("b", "refused", "Refused: no. Do not try to do the same another way."),
            json!({"type": "call_started", "call": "a", "allowed_by": "person", "sandbox": "none"}),
            with(result("a", "error", "oops [exit 1]"), json!({"exit_code": 1})),
            result("lost", "ok", "kept"),
        ],
        &[
            "1 ends the preview",
            "1 step",
            "1 [1:1] bash(false) pending",
            "1 [1:2] bash(push) pending",
            "2 [1:2] bash(push) finished, refused <Refused: no.| Do not try to do the same another way.>",
            "3 [1:1] bash(false) running, unconfined",
            "4 [1:1] bash(false) finished, unconfined, error <oops |[exit 1]>",
            "5 [5:0] an earlier call() finished, ok <kept|>",
        ],
    );
}

#[test]
fn a_call_is_restated_only_if_its_claim_came() {
    let update = |id| call(id, "update_goal", json!({}));
    check(
        &[
            reply("", &[update("a"), update("b")]),
            json!({"type": "goal_claimed", "status": "active", "summary": "Half."}),
            result("a", "ok", "Noted."),
            result("b", "ok", "This is no goal."),
        ],
        &[
            "1 ends the preview",
            "1 step",
            "1 [1:1] update_goal() pending, restated",
            "1 [1:2] update_goal() pending, restated",
            "2 claim active: Half.",
            "3 [1:1] update_goal() finished, restated, ok <Noted.|>",
            "4 [1:2] update_goal() finished, ok <This is no goal.|>",
        ],
    );
}

#[test]
fn a_check_that_a_crash_cut_short_has_an_unknown_outcome() {
    check(
        &[
            check_started(),
            json!({"type": "daemon_restarted", "crashed": true}),
            check_started(),
            json!({"type": "check_finished", "purpose": "verify", "outcome": "ok", "output": "fine"}),
            json!({"type": "check_finished", "purpose": "typed", "outcome": "interrupted", "output": ""}),
        ],
        &[
            "1 [1:0] the host checks(make) running",
            "2 ends the preview",
            "2 important warn the daemon went down, and has picked up from here",
            "3 [1:0] the host checks(make) finished, unknown <|>",
            "3 [3:0] the host checks(make) running",
            "4 [3:0] the host checks(make) finished, ok <fine|>",
            "5 [5:0] you ran() finished, interrupted <|>",
        ],
    );
}

#[test]
fn a_subagent_belongs_to_its_call_and_can_answer_after_the_turn_was_cut_short() {
    let child_asks = |id| json!({"type": "child_asked", "request": request(id, "approval", "push")});
    check(
        &[
            reply("", &[call("a", "task", json!({"prompt": "look"}))]),
            json!({"type": "child_started", "child": "2", "call": "a", "profile": "explore", "prompt": "look", "turn": 1}),
            child_asks("2.1"),
            child_asks("2.1"),
            child_asks("2.2"),
            json!({"type": "child_asked", "request": null}),
            json!({"type": "turn_ended", "reason": "interrupted"}),
            json!({"type": "turn_resumed"}),
            result("a", "ok", "found"),
        ],
        &[
            "1 ends the preview",
            "1 step",
            "1 [1:1] task(look) pending",
            "2 [1:1] task(look) running, by explore 2",
            "3 [3:0] approval 2.1",
            "5 [3:0] approval 2.1, closed",
            "5 [5:0] approval 2.2",
            "6 [5:0] approval 2.2, closed",
            "7 ends the preview",
            "7 [1:1] task(look) stopped, by explore 2",
            "7 normal warn interrupted",
            "9 [1:1] task(look) finished, by explore 2, ok <found|>",
        ],
    );
}

#[test]
fn the_planner_is_known_by_its_role_and_its_plan_loses_the_advice_to_the_model() {
    check(
        &[
            json!({"type": "child_started", "child": "2", "role": "planner", "prompt": "go", "turn": 1}),
            json!({"type": "host_notice", "kind": "plan", "text": "The planner's plan follows.\n1. Read."}),
        ],
        &[
            "1 [1:0] task(make a plan) running, by planner 2",
            "2 [1:0] task(make a plan) finished, by planner 2, ok <|>",
            "2 plan 1. Read.",
        ],
    );
}

#[test]
fn a_request_gets_its_answer_or_is_withdrawn() {
    check(
        &[
            reply("1. Read.\n", &[]),
            request("1.1", "plan", "1. Read."),
            answer("1.1", json!({"kind": "approved"})),
            request("1.2", "approval", "push"),
            answer("1.2", json!({"kind": "denied", "reason": "not yet"})),
            request("1.3", "question", "Which?"),
            json!({"type": "stop_requested", "how": "interrupt"}),
        ],
        &[
            "1 ends the preview",
            "1 step",
            "1 reply 1. Read.\n, answer",
            "2 [2:0] plan 1.1, as above",
            "3 [2:0] plan 1.1, as above, approved, request 1.1 was approved",
            "4 [4:0] approval 1.2",
            "5 [4:0] approval 1.2, denied, not yet",
            "6 [6:0] question 1.3",
            "7 [6:0] question 1.3, withdrawn",
        ],
    );
}

#[test]
fn a_form_outlasts_a_stop_and_its_answer_is_shown_even_in_a_later_step() {
    let form = |id| with(request(id, "question", "Name?"), json!({"form": {"fields": []}}));
    check(
        &[
            form("1.1"),
            json!({"type": "stop_requested", "how": "interrupt"}),
            json!({"type": "request_withdrawn", "request": "1.1"}),
            form("1.2"),
            asked(),
            answer("1.2", json!({"kind": "filled", "values": {"name": "Ada"}})),
        ],
        &[
            "1 [1:0] question 1.1",
            "3 [1:0] question 1.1, withdrawn, request 1.1 was withdrawn",
            "4 [4:0] question 1.2",
            "5 ends the preview",
            r#"6 normal plain request 1.2 was answered, {"name":"Ada"}, {kind:request_closed,request:1.2}"#,
        ],
    );
}

#[test]
fn each_note_has_its_words_and_its_prominence() {
    let notice = |kind, text| json!({"type": "host_notice", "kind": kind, "text": text});
    let news = |topic| json!({"type": "host_news", "topic": topic, "digest": "0".repeat(32), "text": "…"});
    let change = json!({"path": "a.txt", "by": "during_command"});
    for (event, expected) in [
        (notice("briefing", "A goal."), "record plain host, A goal."),
        (notice("reminder", "Go on."), "detail plain host, Go on."),
        (notice("stale", "Read again."), "normal plain host, Read again."),
        (notice("attached", "The user attached a.txt:\none"), "normal plain you attached a.txt"),
        (news("date"), "record plain host: told the model of the date"),
        (news("instructions of src"), "normal plain host: told the model of the instructions of src"),
        (
            json!({"type": "pruned", "reason": "rent", "stubs": [{"of": 3, "text": "…"}]}),
            "detail plain pruned old output from the prompt, {kind:pruned,reason:rent,outputs:1,folded_steps:0}",
        ),
        (json!({"type": "summary_asked", "bytes": 9}), "normal plain summarising the conversation…, transient"),
        (
            json!({"type": "model_changed", "model": "m/b", "switch": "fallback"}),
            "normal warn the model is down, so the work goes on with m/b, {kind:settings_changed}",
        ),
        (json!({"type": "effort_changed"}), "normal plain the effort is now auto, {kind:settings_changed}"),
        (
            json!({"type": "lock_awaited", "holder": "4"}),
            "normal plain waiting for the write lock, which session 4 holds, transient",
        ),
        (json!({"type": "files_changed", "changes": [change]}), "detail plain changed during a command, a.txt"),
        (
            json!({"type": "rewind_started", "to": "before turn 2", "conversation": 7, "changes": [change]}),
            "important plain rewound the conversation and 1 file to before turn 2, divides, {kind:rewound,conversation:7}",
        ),
        (json!({"type": "forked", "from": "3"}), "normal plain forked from session 3, divides"),
        (json!({"type": "apply_started", "commit": "c", "changes": [change]}), "normal good applied to 1 file"),
        (
            json!({"type": "worktree_commit_finished", "failure": "disk full"}),
            "important warn the worktree could not be committed, disk full",
        ),
        (
            json!({"type": "worktree_removal_failed", "why": "in use"}),
            "important warn the worktree could not be removed, in use",
        ),
        (json!({"type": "goal_landed", "commit": "c"}), "important warn event 1 is unknown to this version"),
    ] {
        check(&[event], &[&format!("1 {expected}")]);
    }
}

#[test]
fn what_stops_a_request_to_the_model_ends_its_preview() {
    let failed = |fault, retry_at: Option<&str>| json!({"type": "model_failed", "fault": fault, "message": "down", "hint": "", "attempt": 2, "retry_at": retry_at});
    let goal = |state, reason: Option<&str>| json!({"type": "goal_changed", "state": state, "reason": reason});
    for (event, expected) in [
        (
            failed("transient", Some("2030-01-01T00:00:04Z")),
            "important warn attempt 2 failed, retrying in 4s, down, transient, {kind:model_failed}",
        ),
        (failed("overflow", None), "detail plain the server found the prompt too long, {kind:model_failed}"),
        (failed("key", None), "record warn the request failed, down, {kind:model_failed}"),
        (
            json!({"type": "turn_ended", "reason": "provider", "detail": "no key"}),
            "important bad the turn failed, no key, {kind:turn_failed}",
        ),
        (goal("active", None), "record plain the goal is active, {kind:goal_moved,has_stopped:false}"),
        (
            goal("waiting", Some("paused")),
            "important warn the goal is waiting (paused), transient, {kind:goal_moved,has_stopped:true}",
        ),
        (goal("completed", None), "important good the goal is completed, {kind:goal_moved,has_stopped:true}"),
        (goal("landing", None), "important plain the goal is unknown, {kind:goal_moved,has_stopped:true}"),
    ] {
        check(&[event], &["1 ends the preview", &format!("1 {expected}")]);
    }
}

#[test]
fn the_hosts_bookkeeping_shows_nothing() {
    check(
        &[
            json!({"type": "worktree_commit_finished", "failure": null}),
            json!({"type": "worktree_removal_started", "state": "removed"}),
            json!({"type": "stop_hooks_finished"}),
            json!({"type": "files_changed", "changes": [{"path": "a.txt", "by": "tool"}]}),
        ],
        &[],
    );
}

#[test]
fn live_output_goes_to_the_call_or_the_check_that_prints_it() {
    let item_of = |events: &[Value], id: &str| {
        let mut reducer = TranscriptReducer::default();
        for line in log(events) {
            reducer.apply_json(&line);
        }
        reducer.preview(&Delta::OutputDelta { call: CallId(id.into()), text: "x".into() })
    };
    let output_of = |item: &str| Some(TranscriptUpdate::OutputDelta { item: ItemId(item.into()), text: "x".into() });
    let calls = || reply("", &[call("a", "bash", json!({})), call("b", "bash", json!({}))]);
    assert_eq!(item_of(&[calls()], "b"), output_of("1:2"));
    assert_eq!(item_of(&[calls(), check_started()], ""), output_of("2:0"));
    assert_eq!(item_of(&[calls(), result("b", "ok", "")], "b"), None);
}
