//! The protocol's own reference servers.

use std::{
    net::{TcpListener, TcpStream},
    path::Path,
};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

fn program(name: &str) -> String {
    let path = format!("{}/tests/peers/node_modules/.bin/mcp-server-{name}", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "run `npm ci` in client-cli/tests/peers");
    path
}

/// Adds server-everything as `all`, and starts it if it is one that listens.
fn everything(home: &Home, transport: &str) -> Option<RunningProcess> {
    if transport == "stdio" {
        has(&home.ok(&["mcp", "add", "all", "--", &program("everything")]), "4 prompts");
        return None;
    }
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let server = RunningProcess::start(home.program(program("everything"), &[transport]).env("PORT", port.to_string()));
    eventually("the server listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    let url = format!("http://127.0.0.1:{port}/{}", if transport == "sse" { "sse" } else { "mcp" });
    has(&home.ok(&["mcp", "add", "all", &url]), "4 prompts");
    Some(server)
}

fn uses_all_of_it(transport: &str) {
    let tool = |name: &str, arguments: Value| call(&format!("mcp__all__{name}"), arguments);
    let model = ScriptedModel::with(move |request| match (request.task().as_str(), request.step()) {
        ("work", 0) => tool("echo", json!({"message": "héllo"}))
            .and(tool("get-sum", json!({"a": 2, "b": "3"})))
            .and(tool("get-sum", json!({"a": 2})))
            .and(tool("get-tiny-image", json!({})))
            .and(tool("get-resource-reference", json!({})))
            .and(tool("get-roots-list", json!({})))
            .and(tool("trigger-elicitation-request", json!({}))),
        ("work", 1) => tool("trigger-long-running-operation", json!({"duration": 600, "steps": 3000})),
        ("work", 2) => tool("echo", json!({"message": "again"})),
        ("work", _) => complete(),
        _ => text("Read."),
    });
    let home = Home::new(RX, &model);
    home.configure("vision = true");
    let _server = everything(&home, transport);

    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("1"), "waiting/input");
    let mut watcher = home.watch("1");
    home.ok(&["say", "1", "name=Ada check=yes"]);
    has(watcher.until("type", "output_delta").last().unwrap()["text"].as_str().unwrap(), "/3000");
    home.ok(&["goal", "pause", "1"]);
    home.ok(&["goal", "resume", "1"]);
    assert_eq!(home.settled("1"), "completed");
    let expected = [
        "Echo: héllo",
        "is 5",
        "Invalid arguments",
        "MCP logo",
        "[The resource demo://resource/dynamic/text/1]\nResource 1",
        &format!("file://{}", home.work.display()),
        "\"name\": \"Ada\"",
        "Interrupted",
        "Echo: again",
    ];
    assert_eq!(model.results().len(), expected.len());
    model.results().iter().zip(expected).for_each(|(result, expected)| has(result, expected));
    has(&model.last().raw, "data:image/png;base64,");
    has(&model.last().said_by("system")[0], "From the MCP server all:");

    let mut socket = home.socket();
    let commands = socket.call("workspace.get", json!({"workspace": home.work}))["commands"].to_string();
    has(&commands, r#""name":"mcp__all__args-prompt","arguments":"CITY [STATE]""#);
    let found = socket.call("workspace.files", json!({"workspace": home.work, "query": "allfeatures"}));
    let mention = format!("see @{}.", found[0].as_str().unwrap());
    for (typed, expected) in [
        ("/mcp__all__args-prompt \"San Jose\" New Mexico", "weather in San Jose, New Mexico"),
        ("/mcp__all__args-prompt city=Oslo", "weather in Oslo"),
        (&mention, "features.md from the MCP server all:\n# Everything Server"),
    ] {
        let made = socket.call("session.input", json!({"workspace": home.work, "text": typed}));
        socket.call("session.wait", json!({"id": made["session"]["id"]}));
        has(&model.last().said_by("user").concat(), expected);
    }
    for (typed, expected) in
        [("/mcp__all__args-prompt", "city needs an answer"), ("@all:demo://none", "the MCP server all refused")]
    {
        has(
            &socket.request("session.input", json!({"workspace": home.work, "text": typed}))["error"].to_string(),
            expected,
        );
    }
}

#[test]
fn everything_over_stdio() {
    uses_all_of_it("stdio");
}

#[test]
fn everything_over_streamable_http() {
    uses_all_of_it("streamableHttp");
}

#[test]
fn everything_over_legacy_sse() {
    uses_all_of_it("sse");
}

#[test]
fn a_goal_works_in_its_worktree_through_the_filesystem_server() {
    let tool = |name: &str, arguments: Value| call(&format!("mcp__files__{name}"), arguments);
    let model = ScriptedModel::steps([
        tool("read_text_file", json!({"path": "notes.txt"})),
        tool("edit_file", json!({"path": "notes.txt", "edits": [{"oldText": "teh", "newText": "the"}]})),
        tool("write_file", json!({"path": "/etc/rx-test", "content": ""})),
        complete(),
    ]);
    let home = Home::new(RX, &model);
    home.write("notes.txt", "teh end\n");
    home.commit_all();
    home.ok(&["mcp", "add", "files", "--", &program("filesystem"), "."]);
    home.ok(&["goal", "add", "--worktree", "--verify", "grep -q 'the end' notes.txt", "fix the typo"]);
    assert_eq!(home.settled("1"), "completed");
    assert_eq!(model.results()[0], "teh end\n");
    has(&model.results()[2], "Access denied");
    assert_eq!((&home.goal("1")["changed_files"], home.read("notes.txt")), (&json!(["notes.txt"]), "teh end\n".into()));
    home.ok(&["goal", "apply", "1"]);
    assert_eq!(home.read("notes.txt"), "the end\n");
}
