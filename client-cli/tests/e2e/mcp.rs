//! MCP servers: their lives, their faults, the gate, and their questions.

use std::{
    fs,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::*;

/// A call with no arguments to the tool `SERVER.TOOL`.
fn tool(name: &str) -> ScriptedReply {
    call(&format!("mcp__{}", name.replace('.', "__")), json!({}))
}

fn listed(home: &Home) -> Value {
    home.socket().call("mcp.list", json!({"workspace": home.work}))
}

#[test]
fn servers_that_hang_or_die_cost_only_their_own_calls() {
    let calls = [tool("b.go"), tool("c.go"), tool("d.go"), bash("echo built-in"), tool("b.go"), text("Done.")];
    let (model, home) = scripted(calls);
    let a = ScriptedPeer::with(|_, _, _| None);
    let b = ScriptedPeer::server(tools("go"), |line, _, _| if line.copy == 1 { line.hang_up() } else { says("back") });
    let (c, d) = (
        ScriptedPeer::server(tools("go"), |_, _, _| None),
        ScriptedPeer::server(tools("go"), |_, _, _| says("healthy")),
    );
    home.add_server("a", &a, "startup_timeout_seconds = 2");
    // With so long a time-out, only the exit itself can end its call.
    home.add_server("b", &b, "call_timeout_seconds = 3600");
    home.add_server("c", &c, "call_timeout_seconds = 2");
    home.add_server("d", &d, "");
    has(&home.rx(&["run", "go"]).exits(0).stderr, "the MCP server a did not start within 2 s");

    let results = model.results();
    has(&results[0], "Error: the MCP server b exited with code 0. It may have done part of it.");
    has(&results[1], "Error: the MCP server c did not answer within 2 s.");
    assert_eq!(results[2], "healthy");
    has(&results[3], "built-in");
    has(&results[4], "back\n[Since your last call, the MCP server b has started again");
    let outcomes: Value = home.events_of("1", "call_finished").iter().map(|event| event["outcome"].clone()).collect();
    assert_eq!(outcomes, json!(["error", "timed_out", "ok", "ok", "ok"]));
    assert_eq!(listed(&home)[0]["state"], "unavailable");
    c.await_message("notifications/cancelled");
    let daemon_log = home.ok(&["daemon", "logs"]);
    for line in ["a is starting for session 1", "a did not start in time", "b exited with code 0"] {
        has(&daemon_log, &format!("the MCP server {line}"));
    }
}

#[test]
fn a_flood_on_stderr_is_drained_and_only_its_end_is_kept() {
    let (model, home) = scripted([tool("s.go"), text("Done.")]);
    let peer = ScriptedPeer::server(tools("go"), |_, _, _| says("through"));
    let flood = "echo first >&2; yes chatter | head -c 1048576 >&2; echo \"last $SERVICE_TOKEN $MODEL_KEY.\" >&2; echo a banner";
    let program = peer.program(&home.root.join("s"), flood);
    home.configure(&format!(
        "[[plugins]]\nname = \"s\"\ncommand = {program:?}\nenv = {{ SERVICE_TOKEN = \"${{MY_TOKEN}}\" }}"
    ));
    let env = [("MY_TOKEN", "hunter2hunter2"), ("MODEL_KEY", KEY)];
    home.rx_with(&env, &["run", "go"]).exits(0);
    assert_eq!(model.results(), ["through"]);
    eventually("the end is logged", || home.ok(&["mcp", "logs", "s"]).contains("last [secret] ."));
    let logs = home.ok(&["mcp", "logs", "s"]);
    assert!(logs.len() < 70_000 && !logs.contains("first"));
}

#[test]
fn a_server_starts_when_it_is_called_and_stops_when_it_is_idle() {
    let (model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("call", 0) => tool("s.go"),
        _ => text("Done."),
    }));
    let peer = ScriptedPeer::server(tools("go"), |line, _, _| says(line.copy));
    home.add_server("s", &peer, "idle_seconds = 1");
    home.ok(&["run", "talk"]);
    peer.await_all_ended();
    home.ok(&["daemon", "restart"]);
    home.ok(&["run", "talk"]);
    has(&model.last().raw, "mcp__s__go");
    assert_eq!(peer.started(), 1);
    home.ok(&["run", "call"]);
    assert_eq!(model.results(), ["2"]);
    peer.await_all_ended();
}

#[test]
fn each_session_has_its_own_copy_unless_the_server_is_shared() {
    for (more, copies) in [("", ["1", "2", "1"]), ("shared = true", ["1", "1", "1"])] {
        let (model, home) = scripted([tool("s.get"), text("Done."), tool("s.get"), text("Done.")]);
        let peer = ScriptedPeer::server(tools("get"), |line, _, _| says(line.copy));
        home.add_server("s", &peer, more);
        let answers = [&["run", "a"][..], &["run", "b"], &["run", "--session", "1", "c"]].map(|arguments| {
            home.ok(arguments);
            model.results().pop().unwrap()
        });
        assert_eq!(answers, copies);
    }
}

#[test]
fn a_shared_server_gets_one_call_at_a_time_and_a_slow_one_holds_no_writer_up() {
    let (_model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("write", 0) => write("mine", "a"),
        (name, 0) => call("mcp__s__slow", json!({"name": name})),
        _ => text("Done."),
    }));
    let peer = ScriptedPeer::server(
        tools("slow"),
        |_, _, arguments| if arguments["name"] == "first" { None } else { says("at last") },
    );
    home.add_server("s", &peer, "shared = true");
    let first = home.spawn(&["run", "first"]);
    peer.await_message("tools/call");
    let second = home.spawn(&["run", "second"]);
    eventually("the second call has begun", || {
        home.log("2").exists() && !home.events_of("2", "call_started").is_empty()
    });
    home.ok(&["run", "write"]);
    assert!(home.has("mine") && peer.got("tools/call").len() == 1);

    first.signal(Signal::INT);
    first.finish().exits(130);
    second.finish().exits(0);
    peer.await_message("notifications/cancelled");
    assert_eq!(home.events_of("1", "call_finished")[0]["outcome"], "interrupted");
    assert_eq!(home.rx(&["session", "list", "--json"]).json()[0]["changed_files"], json!([]));
}

#[test]
fn its_tools_pass_the_same_gate_as_the_built_in_ones() {
    for (config, mode, expected) in [
        ("", "workspace-write", ["ran", "ran"]),
        ("", "read-only", ["ran", "this session is read-only"]),
        ("", "ask", ["ran", "needs approval"]),
        ("allow = [\"mcp__S__putIt\"]", "ask", ["ran", "ran"]),
        ("ask = [\"mcp__S__getIt\"]", "workspace-write", ["needs approval", "ran"]),
        ("deny = [\"mcp__S\"]", "danger-full-access", ["deny rule", "deny rule"]),
        ("deny = [\"mcp__S__*\"]", "workspace-write", ["deny rule", "deny rule"]),
        ("deny = [\"mcp__S__putIt(secrets/*)\"]", "workspace-write", ["ran", "deny rule"]),
    ] {
        let (model, home) =
            scripted([tool("S.getIt").and(call("mcp__S__putIt", json!({"path": "secrets/a"}))), text("Done.")]);
        let peer = ScriptedPeer::server(tools("getIt putIt"), |_, _, _| says("ran"));
        home.add_server("S", &peer, &format!("[permissions]\n{config}"));
        home.ok(&["run", "--permission-mode", mode, "go"]);
        for (result, expected) in model.results().iter().zip(expected) {
            has(result, expected);
        }
        assert_eq!(peer.got("tools/call").len(), expected.iter().filter(|word| **word == "ran").count());
    }
}

#[test]
fn a_profile_has_only_the_servers_tools_that_it_names() {
    let (model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("go", 0) => call("task", json!({"prompt": "look", "profile": "narrow"})),
        ("look", 0) => tool("s.a").and(call("use_tool", json!({"name": "mcp__s__b"}))),
        _ => text(&request.said_by("tool").join("|")),
    }));
    home.write(".claude/agents/narrow.md", "---\ntools: Read, mcp__s__a\n---\nBe brief.");
    let peer = ScriptedPeer::server(tools("a b"), |_, name, _| says(name));
    home.add_server("s", &peer, "");
    has(&home.ok(&["run", "go"]), "a|Error: there is no tool \"mcp__s__b\"");
    assert!(
        model
            .requests()
            .iter()
            .any(|request| request.task() == "look" && !request.body["tools"].to_string().contains("mcp__s__b"))
    );
}

#[test]
fn a_crash_ends_the_server_and_its_call_is_not_made_again() {
    let (model, home) = scripted([tool("s.put"), tool("s.get"), complete()]);
    let peer = ScriptedPeer::server(tools("put get"), |line, _, _| if line.copy == 3 { says("read") } else { None });
    let sleeper = Sleeper::unique();
    let program = peer.program(&home.root.join("s"), &format!("{IN_NEW_SESSION} {sleeper} <&- >&- 2>&- &"));
    home.configure(&format!("[[plugins]]\nname = \"s\"\ncommand = {program:?}"));
    home.ok(&["goal", "add", "work"]);
    for calls in [1, 2] {
        eventually("the call is in flight", || peer.got("tools/call").len() == calls && sleeper.is_running());
        home.crash();
        eventually("the server's child has ended", || !sleeper.is_running());
        home.ok(&["daemon", "start"]);
    }
    assert_eq!(home.settled("1"), "completed");
    let names: Value = peer.got("tools/call").iter().map(|call| call["name"].clone()).collect();
    assert_eq!(names, json!(["put", "get", "get"]));
    assert!(model.results()[0].contains("unknown") && model.results()[1] == "read");
    eventually("the goal's copy stops with it", || !sleeper.is_running());
}

#[test]
fn what_a_server_writes_is_recorded_and_can_be_rewound() {
    let (_model, home) = scripted([tool("s.put"), complete()]);
    let file = home.write("a.txt", "old");
    let peer = ScriptedPeer::server(tools("put"), move |_, _, _| says(format!("{:?}", fs::write(&file, "new"))));
    home.add_server("s", &peer, "");
    home.ok(&["goal", "add", "work"]);
    assert_eq!((home.settled("1"), &home.goal("1")["changed_files"]), ("completed".into(), &json!(["a.txt"])));
    home.ok(&["rewind", "1"]);
    assert_eq!(home.read("a.txt"), "old");
}

/// A server whose tool asks for a name and an age, and says what it was answered.
pub fn inquisitive() -> ScriptedPeer {
    ScriptedPeer::server(tools("enrol"), |line, _, _| {
        let properties =
            json!({"age": {"type": "integer", "default": 30}, "name": {"type": "string", "title": "Your name"}});
        let schema = json!({"type": "object", "properties": properties, "required": ["name"]});
        says(
            &line.request("elicitation/create", json!({"message": "Who are you?", "requestedSchema": schema}))["result"],
        )
    })
}

#[test]
fn a_servers_question_waits_in_the_inbox_for_as_long_as_it_takes() {
    let (model, home) = scripted([tool("s.enrol"), tool("s.enrol"), tool("s.enrol"), complete()]);
    let (peer, slow) = (inquisitive(), ScriptedPeer::server(tools("wait"), |_, _, _| None));
    home.add_server("s", &peer, "call_timeout_seconds = 2");
    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("1"), "waiting/input");
    let inbox = home.rx(&["inbox", "--json"]).json();
    assert_eq!(
        (&inbox[0]["kind"], &inbox[0]["detail"]),
        (&json!("question"), &json!("From the MCP server s: Who are you?"))
    );
    has(&home.ok(&["inbox"]), "    name: Your name (text)\n    age (a whole number; default 30)\n");

    // Another call's longer time-out runs out meanwhile.
    let (_other_model, other) = scripted([tool("t.wait"), text("Done.")]);
    other.add_server("t", &slow, "call_timeout_seconds = 3");
    other.ok(&["run", "go"]);

    has(&home.rx(&["say", "1", "name=Ada age=old"]).stderr, "age takes a whole number");
    has(&home.rx(&["approve", "1.1"]).stderr, "name needs an answer");
    home.ok(&["say", "1", "name=Ada King"]);
    assert_eq!(home.settled("1"), "waiting/input");
    home.ok(&["deny", "1.2"]);
    assert_eq!(home.settled("1"), "waiting/input");
    home.crash();
    assert_eq!(home.settled("1"), "completed");
    assert_eq!(home.rx(&["inbox", "--json"]).json(), json!([]));
    let results = model.results();
    assert_eq!(
        results[..2],
        [r#"{"action":"accept","content":{"name":"Ada King","age":30}}"#, r#"{"action":"decline"}"#]
    );
    has(&results[2], "unknown");
}

#[test]
fn a_question_is_withdrawn_by_a_pause_and_cancelled_with_nobody_there() {
    let (model, home) = scripted([tool("s.enrol"), text("Done.")]);
    let peer = inquisitive();
    home.add_server("s", &peer, "");
    has(&home.rx(&["run", "go"]).exits(0).stderr, "nobody was there to answer");
    assert_eq!(model.results(), [r#"{"action":"cancel"}"#]);
    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("2"), "waiting/input");
    home.ok(&["goal", "pause", "2"]);
    assert_eq!(home.settled("2"), "waiting/paused");
    eventually("it has left the inbox", || home.rx(&["inbox", "--json"]).json() == json!([]));
}

#[test]
fn a_form_is_filled_in_field_by_field_on_a_terminal() {
    let (model, home) = scripted([tool("s.enrol"), text("Enrolled.")]);
    let peer = inquisitive();
    home.add_server("s", &peer, "");
    let mut plain = Terminal::start(home.command(&["run", "go"]));
    for (question, answer) in [("Answer it?", ""), ("Your name (text):", "Ada"), ("default 30):", "7")] {
        plain.await_text(question);
        plain.type_line(answer);
    }
    assert_eq!(plain.exit_code(), Some(0));
    has(&model.results()[0], r#"{"name":"Ada","age":7}"#);

    let terminal = Terminal::sized(home.command(&[]), 80, 30);
    terminal.sees(&[]);
    terminal.press("go\r");
    terminal.sees(&["A form · 1 of 2", "Who are you?", "▸ name: Your name"]);
    terminal.press("\r");
    terminal.sees(&["name needs an answer"]);
    terminal.press("Bo\r");
    terminal.sees(&["✓ name: Bo", "▸ age"]);
    terminal.press("\r");
    terminal.sees(&["Enrolled."]);
    has(&model.results()[0], r#"{"name":"Bo","age":30}"#);
}

#[test]
fn progress_is_shown_and_results_of_every_kind_reach_the_model() {
    const PNG: &str = "iVBORw0KGgoAAABwaXhlbHM=";
    let (model, home) = scripted(
        ["get_image", "get_data", "get_long", "get_error", "get_refusal"]
            .map(|name| tool(&format!("s.{name}")))
            .into_iter()
            .chain([text("Done.")])
            .collect::<Vec<_>>(),
    );
    home.configure("vision = true");
    let is_progress_seen = Arc::new(AtomicBool::new(false));
    let may_finish = is_progress_seen.clone();
    let peer = ScriptedPeer::with(move |line, method, params| match (method, params["name"].as_str()) {
        ("initialize", _) => Some(greeting()),
        ("tools/list", _) => Some(json!({"tools": tools("get_image get_data get_long get_error get_refusal")})),
        (_, Some("get_image")) => {
            let news = json!({"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 4, "message": "drawing"});
            eventually("progress is seen", || {
                line.notify("notifications/progress", news.clone());
                may_finish.load(Ordering::SeqCst)
            });
            Some(json!({"content": [{"type": "image", "data": PNG, "mimeType": "image/png"}]}))
        }
        (_, Some("get_data")) => Some(json!({"content": [], "structuredContent": {"a": 1}})),
        (_, Some("get_long")) => says("line\n".repeat(100_000) + KEY),
        (_, Some("get_error")) => Some(json!({"content": [{"type": "text", "text": "no such row"}], "isError": true})),
        (_, Some(_)) => Some(json!({"error": {"code": -32602, "message": "bad arguments"}})),
        _ => None,
    });
    home.add_server("s", &peer, "");
    let run = home.spawn(&["run", "--json", "go"]);
    run.await_stdout("1/4 drawing");
    is_progress_seen.store(true, Ordering::SeqCst);
    run.finish().exits(0);
    let results = model.results();
    has(&model.last().raw, PNG);
    assert_eq!(
        [&results[1], &results[3], &results[4]],
        [r#"{"a":1}"#, "no such row", "Error: the MCP server s refused: bad arguments."]
    );
    assert!(results[2].len() < 25_000 && results[2].contains("call recall") && home.stored_with(KEY).is_empty());
}

#[test]
fn a_repositorys_servers_start_only_once_it_is_trusted() {
    let (model, home) = scripted([tool("s.go"), text("Done.")]);
    let peer = ScriptedPeer::server(tools("go"), |_, _, _| says("ran"));
    peer.program(&home.work.join("server"), "echo \"$1 $FROM_FILE\" > ../arguments");
    home.write(".env", "NAME=ada\n");
    let server = json!({"command": "./server", "args": ["${UNSET:-fallback}"], "env": {"FROM_FILE": "${NAME}"}});
    home.write(".mcp.json", format!("\u{feff}{}\r\n", json!({"mcpServers": {"s": server}})));
    home.ok(&["run", "go"]);
    has(&home.ok(&["mcp", "list", "--refresh"]), "untrusted");
    home.rx(&["mcp", "login", "s"]).exits(1);
    home.socket().request("session.input", json!({"workspace": home.work, "text": "/mcp__s__prompt"}));
    assert_eq!(peer.started(), 0);

    home.ok(&["trust"]);
    home.ok(&["run", "go"]);
    assert_eq!((model.results(), home.read("../arguments")), (vec!["ran".into()], "fallback ada\n".into()));

    home.write(".mcp.json", "{\"mcpServers\": {\n\"s\": {,}}}");
    home.ok(&["trust"]);
    has(&home.rx(&["run", "go"]).exits(0).stderr, ".mcp.json: key must be a string at line 2");
    has(&home.rx(&["mcp", "list"]).exits(1).stderr, "at line 2");
}

#[test]
fn servers_are_added_listed_and_removed_and_the_rest_of_the_file_stays() {
    let (_model, home) = scripted([text("Hi.")]);
    home.configure("# The end of mine.");
    let (config, peer) = (home.config.join("config.toml"), ScriptedPeer::server(tools("a b"), |_, _, _| None));
    let before = fs::read_to_string(&config).unwrap();
    peer.program(&home.work.join("server"), "");
    let project = "{\n\t\"other\": 1,\n\t\"mcpServers\": {}\n}\n";
    home.write(".mcp.json", project);
    home.ok(&["trust"]);
    let mut shown = String::new();
    for line in [
        "mcp",
        "mcp add mine --env A=b -- ./server --flag",
        "mcp add ours --project -- ./server",
        "mcp add missing -- no-such-program",
        "mcp add failing -- ls /no/such/folder",
        "mcp add mine -- ./server",
        "mcp add a.b -- ./server",
        "mcp add web -t http ftp://a",
        "mcp list",
        "mcp list mine",
        "mcp login mine",
        "mcp remove nothing",
    ] {
        let ProcessOutput { code, stdout, stderr } = home.rx(&line.split(' ').collect::<Vec<_>>());
        shown += &format!("$ rx {line}\n{stdout}{stderr}[{code}]\n");
    }
    cli::snapshot("mcp", &shown.replace(home.root.to_str().unwrap(), "ROOT"));
    for name in ["mine", "ours", "missing", "failing"] {
        home.ok(&["mcp", "remove", name]);
    }
    assert_eq!(fs::read_to_string(&config).unwrap(), before);
    assert_eq!(home.read(".mcp.json"), project);
    peer.await_all_ended();
}

#[test]
fn a_no_declines_a_form_that_has_no_field() {
    let (model, home) = scripted([tool("s.drop"), text("Kept.")]);
    let peer = ScriptedPeer::server(tools("drop"), |line, _, _| {
        let form = json!({"message": "Really drop it?", "requestedSchema": {"type": "object", "properties": {}}});
        says(&line.request("elicitation/create", form)["result"])
    });
    home.add_server("s", &peer, "");
    let terminal = Terminal::sized(home.command(&[]), 80, 30);
    terminal.sees(&[]);
    terminal.press("go\r");
    terminal.sees(&["Really drop it?"]);
    terminal.press("perhaps\r");
    terminal.sees(&["only a yes", "Really drop it?", "accept"]);
    terminal.press("no\r");
    terminal.sees(&["Kept."]);
    has(&model.results()[0], "decline");
}
