//! Transcripts on the socket: pages, subscriptions and their cursors.

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

/// Every change after the seq `after`, page by page, with the number of pages.
fn read_pages(socket: &mut Socket, mut after: u64) -> (Vec<Value>, usize) {
    let (mut all, mut pages) = (Vec::new(), 0);
    loop {
        let page = socket.call("transcript.get", json!({"id": "1", "after": after}));
        let Some(last) = page["changes"].as_array().unwrap().last() else { return (all, pages) };
        (after, pages) = (last["seq"].as_u64().unwrap(), pages + 1);
        all.extend(page["changes"].as_array().unwrap().iter().cloned());
    }
}

/// The updates of a subscription, up to and including the first for which `is_last` holds.
fn updates_until(socket: &mut Socket, is_last: impl Fn(&Value) -> bool) -> Vec<Value> {
    let mut updates = Vec::new();
    while !updates.last().is_some_and(&is_last) {
        let notification = socket.receive();
        assert_eq!(notification["method"], "transcript.update", "{notification}");
        updates.push(notification["params"]["result"].clone());
    }
    updates
}

#[test]
fn every_cursor_gives_the_rest_of_the_same_transcript() {
    // More calls in one step than the daemon first looks back over, and more text than one page holds.
    let many_calls = (0..150).fold(text(&"word ".repeat(60_000)), |reply, nth| reply.and(read(&format!("f{nth}"))));
    let (_model, home) = scripted([bash("echo one"), many_calls, text("Done.")]);
    (0..150).for_each(|nth| drop(home.write(&format!("f{nth}"), nth.to_string())));
    home.ok(&["run", "go"]);

    let mut socket = home.socket();
    let (whole, pages) = read_pages(&mut socket, 0);
    assert!(pages > 1 && is_gapless(&whole) && whole.len() == home.events("1").len());
    for after in (1..15).chain(whole.len() - 10..=whole.len()) {
        assert_eq!(read_pages(&mut socket, after as u64).0, whole[after..], "after {after}");
    }
    let last_call =
        whole.iter().flat_map(|change| change["items"].as_array()).flatten().rfind(|item| item["kind"] == "call");
    assert_eq!(
        (&last_call.unwrap()["subject"], &last_call.unwrap()["result"]["outcome"]),
        (&json!("f149"), &json!("ok"))
    );
    assert_eq!(read_pages(&mut socket, 1 << 40).1, 0);
}

#[test]
fn a_subscription_that_starts_in_mid_call_gets_its_output_and_its_whole_item() {
    let command = "until [ -e go ]; do echo tick; sleep 0.05; done";
    let (_model, home) = scripted([bash(command), text("Done.").and(complete())]);
    home.ok(&["goal", "add", "work"]);
    let started = home.watch("1").until("type", "call_started").pop().unwrap()["seq"].as_u64().unwrap();

    let mut socket = home.socket();
    let subscription = socket.call("transcript.subscribe", json!({"id": "1", "after": started}));
    let output = updates_until(&mut socket, |update| update["type"] == "output_delta").pop().unwrap();
    has(output["text"].as_str().unwrap(), "tick");
    home.write("go", "");
    let updates = updates_until(&mut socket, |update| update["items"][0]["title"] == "the goal is completed");

    let changes: Vec<&Value> = updates.iter().filter(|update| update["type"] == "change").collect();
    assert!(
        changes.iter().map(|change| change["seq"].as_u64().unwrap()).eq(started + 1..=started + changes.len() as u64)
    );
    let call = &changes[0]["items"][0];
    assert_eq!((&call["id"], &call["subject"], &call["stage"]), (&output["item"], &json!(command), &json!("finished")));
    assert!(updates.iter().any(|update| update["type"] == "text_delta"));
    assert_eq!(socket.call("transcript.unsubscribe", json!({"subscription": subscription})), true);
}

#[test]
fn a_session_that_is_not_there_or_is_removed_ends_its_subscription() {
    let (_model, home) = scripted([text("Hello.")]);
    home.ok(&["run", "hi"]);
    let mut socket = home.socket();
    for method in ["transcript.get", "transcript.subscribe"] {
        assert_eq!(socket.request(method, json!({"id": "9"}))["error"]["data"]["kind"], "not_found");
    }
    socket.call("transcript.subscribe", json!({"id": "1", "after": home.events("1").len()}));
    home.ok(&["session", "rm", "1"]);
    assert_eq!(socket.receive()["params"]["error"], "the session was removed");
}

#[test]
fn an_export_has_all_in_order_and_no_outside_text_as_markup() {
    let (_model, home) = scripted([bash("echo out; exit 3").thinking("Hm."), text("Done.")]);
    home.write("<b>.txt", "bold\n");
    let input = json!({"workspace": home.work, "text": "see @<b>.txt"});
    home.socket().call("session.input", input);
    home.ok(&["attach", "1"]);
    let export = home.ok(&["session", "export", "1"]);
    let mut rest = export.as_str();
    for part in [
        "## You\n\n```text\nsee @<b>.txt\n```",
        "### You attached \\<b\\>.txt\n\n```text\nThe user attached <b>.txt:",
        "### Model\n\nReasoning:\n\n```text\nHm.\n```\n\nCall:\n\n```text\nbash {",
        "### Result: error\n\n```text\nout\n[exit 3]\n```",
        "### Model\n\nReply:\n\n```text\nDone.\n```",
    ] {
        has(rest, part);
        rest = rest.split_once(part).unwrap().1;
    }
}
