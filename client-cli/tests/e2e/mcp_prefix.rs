//! What MCP servers put in the prompt, and that it never changes under a running session.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

fn mcp_tool_names(request: &ReceivedRequest) -> Vec<&str> {
    let names = request.body["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].as_str().unwrap());
    names.filter(|name| name.starts_with("mcp__")).collect()
}

fn user_text(request: &ReceivedRequest) -> String {
    request.said_by("user").concat()
}

#[test]
fn the_tools_are_the_same_bytes_whatever_order_servers_answer_and_list_in() {
    let (model, home) = scripted([text("Hi.")]);
    let reversed = Arc::new(AtomicBool::new(false));
    let has_listed = Arc::new([AtomicBool::new(false), AtomicBool::new(false)]);
    let peers = [0, 1].map(|nth| {
        let (reversed, has_listed) = (reversed.clone(), has_listed.clone());
        ScriptedPeer::with(move |_, method, _| match (method, reversed.load(Ordering::SeqCst)) {
            ("initialize", reversed) => {
                let first = usize::from(reversed);
                eventually("the other has answered", || nth == first || has_listed[first].load(Ordering::SeqCst));
                Some(greeting())
            }
            ("tools/list", reversed) => {
                has_listed[nth].store(true, Ordering::SeqCst);
                Some(json!({"tools": tools(if reversed { "z y x" } else { "x y z" })}))
            }
            _ => None,
        })
    });
    home.add_server("b", &peers[1], "");
    home.add_server("a", &peers[0], "");
    home.ok(&["run", "one"]);
    home.ok(&["daemon", "stop"]);
    std::fs::remove_dir_all(home.data().join("mcp")).unwrap();
    reversed.store(true, Ordering::SeqCst);
    for flag in has_listed.iter() {
        flag.store(false, Ordering::SeqCst);
    }
    home.ok(&["run", "two"]);
    home.ok(&["run", "--session", "1", "three"]);

    let requests = model.requests();
    assert_eq!(peers.each_ref().map(ScriptedPeer::started), [2, 2]);
    assert_eq!(
        mcp_tool_names(&requests[0]),
        ["mcp__a__x", "mcp__a__y", "mcp__a__z", "mcp__b__x", "mcp__b__y", "mcp__b__z"]
    );
    assert_eq!(requests[0].body["tools"].to_string(), requests[1].body["tools"].to_string());
    assert!(requests[2].extends(&requests[0]));
}

#[test]
fn a_server_that_connects_late_is_news_and_can_be_called() {
    let (model, home) = scripted([
        text("Hi."),
        call("use_tool", json!({"name": "mcp__late__echo", "arguments": {"a": 1}})),
        text("Done."),
    ]);
    let peer = ScriptedPeer::server(tools("echo"), |_, _, arguments| says(arguments));
    let program = peer.program(&home.root.join("late"), "until [ -e ../go ]; do sleep 0.05; done");
    home.configure(&format!("[[plugins]]\nname = \"late\"\ncommand = {program:?}\nstartup_timeout_seconds = 2"));
    has(&home.rx(&["run", "one"]).exits(0).stderr, "late did not start within 2 s, so its tools are unavailable");
    std::fs::write(home.root.join("go"), "").unwrap();
    eventually("it is ready", || home.socket().call("mcp.list", json!({"workspace": home.work}))[0]["running"] == 1);
    home.ok(&["run", "--session", "1", "two"]);

    let requests = model.requests();
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])) && mcp_tool_names(&requests[2]).is_empty());
    has(&user_text(&requests[1]), "mcp__late__: echo.");
    assert_eq!(model.results(), [r#"{"a":1}"#]);
}

#[test]
fn a_changed_list_is_appended_and_only_its_own_session_hears_of_it() {
    let calls = ["unlock", "new", "old"].map(|tool| call(&format!("mcp__s__{tool}"), json!({})));
    let (model, home) = scripted([&calls[..], &[text("Done.")]].concat());
    let unlocked = std::sync::Mutex::new(Vec::new());
    let peer = ScriptedPeer::with(move |line, method, params| match method {
        "initialize" => Some(greeting()),
        "tools/list" if unlocked.lock().unwrap().contains(&line.copy) => Some(json!({"tools": tools("unlock new")})),
        "tools/list" => Some(json!({"tools": tools("unlock old")})),
        "tools/call" if params["name"] == "unlock" => {
            unlocked.lock().unwrap().push(line.copy);
            line.notify("notifications/tools/list_changed", json!({}));
            says("unlocked")
        }
        _ => says("fresh"),
    });
    home.add_server("s", &peer, "");
    home.ok(&["run", "go"]);
    let (requests, results) = (model.requests(), model.results());
    assert!(requests.windows(2).all(|pair| pair[1].extends(&pair[0])));
    has(&user_text(&model.last()), "mcp__s__: new.\n\nThese tools are gone: mcp__s__old.");
    assert_eq!(results[1], "fresh");
    has(&results[2], "there is no tool \"mcp__s__old\" now");
    home.ok(&["run", "again"]);
    assert_eq!(mcp_tool_names(&model.last()), ["mcp__s__old", "mcp__s__unlock"]);
}

#[test]
fn a_server_that_is_added_to_a_running_session_is_described_in_full() {
    let (model, home) = scripted([text("Hi."), call("mcp__s__echo", json!({})), text("Done.")]);
    home.ok(&["run", "one"]);
    let peer = ScriptedPeer::server(tools("echo"), |_, _, _| says("heard"));
    let program = peer.program(&home.root.join("s"), "");
    has(&home.ok(&["mcp", "add", "s", program.to_str().unwrap()]), "It has 1 tool.");
    home.ok(&["run", "--session", "1", "two"]);
    let requests = model.requests();
    assert!(requests[1].extends(&requests[0]));
    has(&user_text(&requests[1]), r#"{"name":"mcp__s__echo","description":"Does echo.""#);
    assert_eq!(model.results(), ["heard"]);
}

#[test]
fn two_hundred_tools_are_searched_for_and_tax_no_request() {
    let use_tool = |arguments| call("use_tool", arguments);
    let (model, home) = scripted([
        use_tool(json!({"query": "archive an invoice"})),
        use_tool(json!({"name": "mcp__big__tool_137", "arguments": {"id": "7"}})),
        use_tool(json!({"name": "tool_9"})),
        use_tool(json!({"name": "bash", "arguments": {"command": "touch ran"}})),
        text("Done."),
    ]);
    let tool = |nth| {
        let about = if nth == 137 { "Archives an invoice." } else { "Does an ordinary thing to an ordinary record." };
        json!({"name": format!("tool_{nth}"), "description": about, "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}}})
    };
    let big =
        ScriptedPeer::server((0..200).map(tool).collect(), |_, name, arguments| says(format!("{name} {arguments}")));
    let small = ScriptedPeer::server(tools("one"), |_, _, _| None);
    home.ok(&["run", "without"]);
    let plain = model.requests()[0].raw.len();
    home.add_server("big", &big, "");
    home.add_server("small", &small, "[permissions]\ndeny = [\"mcp__big__tool_9\"]");
    let before = model.requests().len();
    home.ok(&["run", "go"]);

    let (first, results) = (&model.requests()[before], model.results());
    assert_eq!(mcp_tool_names(first), ["mcp__small__one"]);
    assert!(first.raw.len() < plain + 1500, "{} against {plain}", first.raw.len());
    let best: Value = serde_json::from_str(results[0].lines().next().unwrap()).unwrap();
    assert_eq!(
        (&best["name"], &best["parameters"]["properties"]["id"]["type"]),
        (&json!("mcp__big__tool_137"), &json!("string"))
    );
    assert_eq!(results[1], r#"tool_137 {"id":"7"}"#);
    has(&results[2], "the deny rule mcp__big__tool_9 forbids it");
    assert!(results[3].contains("there is no tool \"bash\"") && !home.has("ran"));
}

#[test]
fn every_page_is_listed_and_a_cursor_that_repeats_ends_the_list() {
    for last_cursor in [Value::Null, json!("more")] {
        let (model, home) = scripted([call("mcp__s__t1", json!({})).and(call("mcp__s__t2", json!({}))), text("Done.")]);
        let peer = ScriptedPeer::with(move |_, method, params| match method {
            "initialize" => Some(greeting()),
            "tools/list" if params["cursor"].is_null() => Some(json!({"tools": tools("t1"), "nextCursor": "more"})),
            "tools/list" => Some(json!({"tools": tools("t2 t1"), "nextCursor": last_cursor})),
            _ => says(params["name"].as_str()?),
        });
        home.add_server("s", &peer, "");
        home.ok(&["run", "go"]);
        assert_eq!(mcp_tool_names(&model.last()), ["mcp__s__t1", "mcp__s__t2"]);
        assert_eq!((model.results(), peer.got("tools/list").len()), (vec!["t1".into(), "t2".into()], 2));
    }
}

#[test]
fn odd_names_are_made_valid_and_reach_the_tool_that_has_them() {
    let long = "x".repeat(90);
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        0 => mcp_tool_names(request)
            .into_iter()
            .fold(ScriptedReply::default(), |all, name| all.and(call(name, json!({})))),
        _ => text("Done."),
    }));
    let peer = ScriptedPeer::server(tools(&format!("a.b a_b {long}")), |_, name, _| says(name));
    home.add_server("my server", &peer, "");
    home.ok(&["run", "go"]);
    let last = model.last();
    assert_eq!(mcp_tool_names(&last)[0], "mcp__my_server__a_b");
    assert!(mcp_tool_names(&last).iter().all(|name| name.len() <= 64));
    assert_eq!(model.results(), ["a_b", "a.b", &long]);
}

#[test]
fn what_a_program_listed_in_one_workspace_is_not_told_in_another() {
    let (model, home) = scripted([text("Hi.")]);
    let peer = ScriptedPeer::with(|line, method, _| match method {
        "initialize" => Some(greeting()),
        "tools/list" => Some(json!({"tools": tools(&format!("copy{}", line.copy))})),
        _ => None,
    });
    home.add_server("s", &peer, "");
    for (folder, tool) in [(&home.work, "mcp__s__copy1"), (&home.user, "mcp__s__copy2"), (&home.work, "mcp__s__copy1")]
    {
        home.ok(&["--dir", folder.to_str().unwrap(), "run", "go"]);
        assert_eq!(mcp_tool_names(&model.last()), [tool]);
    }
}
