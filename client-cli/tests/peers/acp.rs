//! `rx acp`, driven by the protocol's official client.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc,
};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct ScriptedEditor {
    node: Child,
    lines: mpsc::Receiver<Value>,
    updates: Vec<Value>,
    early: Vec<Value>,
    session: Value,
}

impl ScriptedEditor {
    fn start(home: &Home) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/editor.mjs");
        let mut node =
            home.program("node", &[script, RX, "acp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ((sender, lines), output) = (mpsc::channel(), BufReader::new(node.stdout.take().unwrap()));
        std::thread::spawn(move || {
            output.lines().try_for_each(|line| sender.send(serde_json::from_str(&line.unwrap()).unwrap()))
        });
        let mut editor = Self { node, lines, updates: Vec::new(), early: Vec::new(), session: Value::Null };
        let greeting = editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}));
        assert_eq!(greeting["agentCapabilities"]["loadSession"], true);
        editor
    }

    fn in_new_session(home: &Home, servers: Value) -> (Self, Value) {
        let mut editor = Self::start(home);
        let made = editor.call("session/new", json!({"cwd": home.work, "mcpServers": servers}));
        editor.session = made["sessionId"].clone();
        (editor, made)
    }

    fn loading(home: &Home, id: &str) -> Self {
        let mut editor = Self::start(home);
        editor.session = id.into();
        editor.call("session/load", json!({"cwd": home.work, "mcpServers": []}));
        editor
    }

    fn send(&mut self, line: Value) {
        writeln!(self.node.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// The next line of this kind. Updates are kept on the way, and other lines wait their turn.
    #[track_caller]
    fn next(&mut self, kind: &str) -> Value {
        loop {
            if let Some(nth) = self.early.iter().position(|line| line.get(kind).is_some()) {
                return self.early.remove(nth)[kind].take();
            }
            let line = self.lines.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("no {kind}, but {:?}", self.early));
            match line.get("update") {
                Some(update) => self.updates.push(update.clone()),
                None => self.early.push(line),
            }
            if kind == "update" {
                return Value::Null;
            }
        }
    }

    fn begin(&mut self, method: &str, mut params: Value) {
        if !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.send(json!({"request": method, "params": params}));
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        self.next("result")
    }

    fn write(&mut self, text: &str) {
        self.begin("session/prompt", json!({"prompt": [{"type": "text", "text": text}]}));
    }

    #[track_caller]
    fn prompt(&mut self, text: &str) -> Value {
        self.write(text);
        self.next("result")
    }

    fn choose(&mut self, option: &str) {
        self.send(json!({"outcome": {"outcome": "selected", "optionId": option}}));
    }

    fn of(&self, kind: &str) -> Vec<&Value> {
        self.updates.iter().filter(|update| update["sessionUpdate"] == kind).collect()
    }

    fn text(&self, kind: &str) -> String {
        self.of(kind).iter().map(|update| update["content"]["text"].as_str().unwrap()).collect()
    }

    #[track_caller]
    fn until(&mut self, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.next("update");
        }
    }

    fn close(mut self) {
        drop(self.node.stdin.take());
        assert!(self.node.wait().unwrap().success());
    }
}

impl Drop for ScriptedEditor {
    fn drop(&mut self) {
        drop(self.node.stdin.take());
        let _ = self.node.wait();
    }
}

fn ended(reason: &str) -> Value {
    json!({"stopReason": reason})
}

#[test]
fn a_prompt_a_permission_a_cancel_and_a_reload() {
    let sleeper = Sleeper::unique();
    let todos = call("todo_write", json!({"todos": [{"content": "Greet", "status": "in_progress"}]}));
    let model = ScriptedModel::steps([
        todos.and(read("a.txt")).thinking("Let me look."),
        edit("a.txt", "old", "new"),
        bash("touch pushed"),
        text("All dóne."),
        bash(&sleeper),
    ]);
    let home = Home::new(RX, &model);
    home.configure("[permissions]\nask = [\"Bash(touch:*)\"]");
    let file = home.write("a.txt", "one\nold\n");
    let (mut editor, _) = ScriptedEditor::in_new_session(&home, json!([]));

    editor.write("fix it");
    let asked = editor.next("permission");
    assert_eq!((&asked["toolCall"]["title"], &asked["toolCall"]["kind"]), (&json!("touch pushed"), &json!("execute")));
    assert!(!home.has("pushed"));
    editor.choose("allow");
    assert_eq!(editor.next("result"), ended("end_turn"));
    assert!(home.has("pushed"));
    assert_eq!([editor.text("agent_thought_chunk"), editor.text("agent_message_chunk")], ["Let me look.", "All dóne."]);
    assert!(editor.of("user_message_chunk").is_empty());
    assert_eq!(
        editor.of("plan")[0]["entries"][0],
        json!({"content": "Greet", "priority": "medium", "status": "in_progress"})
    );
    let edited = editor.of("tool_call")[2].clone();
    assert_eq!((&edited["kind"], &edited["locations"]), (&json!("edit"), &json!([{"path": file}])));
    let diff = json!([{"type": "diff", "path": file, "oldText": "one\nold\n", "newText": "one\nnew\n"}]);
    let has_diff = |editor: &ScriptedEditor| {
        editor
            .of("tool_call_update")
            .iter()
            .any(|done| done["toolCallId"] == edited["toolCallId"] && done["content"] == diff)
    };
    assert!(has_diff(&editor));

    editor.write("/bin/sleep now");
    eventually("it sleeps", || sleeper.is_running());
    editor.send(json!({"notify": "session/cancel", "params": {"sessionId": "1"}}));
    assert_eq!(editor.next("result"), ended("cancelled"));
    assert_eq!(editor.of("tool_call_update").last().unwrap()["status"], "failed");
    eventually("the command is gone", || !sleeper.is_running());
    assert!(editor.of("user_message_chunk").is_empty());
    editor.close();

    home.ok(&["daemon", "restart"]);
    let mut editor = ScriptedEditor::start(&home);
    let listed = editor.call("session/list", json!({"cwd": home.work}));
    assert_eq!((&listed["sessions"][0]["sessionId"], &listed["sessions"][0]["title"]), (&json!("1"), &json!("fix it")));
    assert_eq!(editor.call("session/list", json!({"cwd": home.user}))["sessions"], json!([]));
    let editor = ScriptedEditor::loading(&home, "1");
    assert_eq!(
        [editor.text("user_message_chunk"), editor.text("agent_message_chunk")],
        ["fix it/bin/sleep now", "All dóne."]
    );
    assert!(has_diff(&editor));
}

#[test]
fn files_images_and_the_editors_servers_reach_the_model() {
    let model = ScriptedModel::steps([
        call("mcp__notes__find", json!({})),
        text("Seen."),
        call("mcp__notes__find", json!({})),
        text("Again."),
    ]);
    let home = Home::bare(RX);
    home.add_provider("m", &model, "vision = true");
    let (file, notes) =
        (home.write("my file.txt", "on disk"), ScriptedPeer::server(tools("find"), |_, _, _| says("a note")));
    let env = json!([{"name": "NOTES_TOKEN", "value": "hush-0123456789"}]);
    let server =
        json!({"name": "notes", "command": notes.program(&home.root.join("notes"), ""), "args": [], "env": env});
    let (mut editor, _) = ScriptedEditor::in_new_session(&home, json!([server]));
    let uri = format!("file://{}", file.display()).replace(' ', "%20");
    let blocks = json!([
        {"type": "text", "text": "Compare"},
        {"type": "resource_link", "name": "my file.txt", "uri": uri},
        {"type": "resource", "resource": {"uri": format!("{uri}#L1:1"), "text": "not saved yet"}},
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
    ]);
    assert_eq!(editor.call("session/prompt", json!({"prompt": blocks})), ended("end_turn"));
    ["on disk", "my file.txt#L1:1:\\nnot saved yet", PIXEL].iter().for_each(|part| has(&model.requests()[0].raw, part));

    home.crash();
    assert_eq!(editor.prompt("once more"), ended("end_turn"));
    assert_eq!(model.results(), ["a note", "a note"]);
    assert_eq!(editor.text("agent_message_chunk"), "Seen.Again.");
    assert!(home.stored_with("hush-0123456789").is_empty());
    has(&home.ok(&["mcp", "list"]), "no MCP server");
}

#[test]
fn modes_models_and_commands_are_the_daemons() {
    let (model, other) = (ScriptedModel::steps([]), ScriptedModel::steps([text("1. Do it."), text("Did it.")]));
    let home = Home::new(RX, &model);
    home.add_provider("other", &other, "");
    let (mut editor, made) = ScriptedEditor::in_new_session(&home, json!([]));
    assert_eq!(made["modes"]["currentModeId"], "workspace-write");
    assert_eq!(made["configOptions"][1]["currentValue"], "m/scripted");
    let offers = |editor: &ScriptedEditor, name: &str| {
        editor.of("available_commands_update").iter().any(|update| update.to_string().contains(name))
    };
    editor.until(|editor| offers(editor, "compact"));
    home.write(".reasonix/commands/shipit.md", "Ship it.");
    editor.until(|editor| offers(editor, "shipit"));

    let set = editor.call("session/set_config_option", json!({"configId": "model", "value": "other/other"}));
    assert_eq!(set["configOptions"][1]["currentValue"], "other/other");
    has(&editor.call("session/set_mode", json!({"modeId": "yolo"})).to_string(), "is no choice");
    editor.call("session/set_mode", json!({"modeId": "plan"}));
    editor.write("/shipit");
    has(&editor.next("permission").to_string(), "Carry this plan out?");
    editor.choose("allow");
    assert_eq!(editor.next("result"), ended("end_turn"));
    assert_eq!(editor.of("current_mode_update").last().unwrap()["currentModeId"], "workspace-write");
    assert_eq!((other.requests()[0].task().as_str(), model.requests().len()), ("Ship it.", 0));

    assert_eq!(editor.prompt("/cost"), ended("end_turn"));
    has(&editor.text("agent_message_chunk"), "$");
    has(&editor.prompt("/nope").to_string(), "there is no command /nope");
}

#[test]
fn a_goal_is_the_same_goal_in_the_editor_and_outlives_it() {
    let latch = Latch::default();
    let model = ScriptedModel::steps([bash("touch one"), complete().held_by(&latch)]);
    let home = Home::new(RX, &model);
    let id = home.ok(&["goal", "add", "two steps", "--permission-mode", "ask"]);
    assert_eq!(home.settled(&id), "waiting/approval");
    let mut editor = ScriptedEditor::loading(&home, &id);
    let asked = editor.next("permission");
    home.ok(&["approve", "1.1"]);
    assert_eq!(editor.next("withdrawn"), asked["toolCall"]["toolCallId"]);
    model.await_requests(2);
    editor.close();
    latch.open();
    assert_eq!(home.settled(&id), "completed");

    // A chat in which nothing was said is not kept.
    ScriptedEditor::in_new_session(&home, json!([])).0.close();
    assert_eq!(home.rx(&["session", "list", "--json"]).json().as_array().unwrap().len(), 1);
}

#[test]
fn a_refusal_a_question_and_a_failure_are_each_told() {
    let question = call("ask", json!({"question": "Which port?"}));
    let model = ScriptedModel::steps([write("b.txt", "b"), question, ScriptedReply::error(400, "no such thing")]);
    let home = Home::new(RX, &model);
    let (mut editor, _) = ScriptedEditor::in_new_session(&home, json!([]));
    editor.call("session/set_mode", json!({"modeId": "ask"}));
    editor.write("go");
    has(&editor.next("permission").to_string(), "+b");
    editor.choose("reject");
    assert_eq!(editor.next("result"), ended("end_turn"));
    assert!(!home.has("b.txt"));
    has(&editor.text("agent_message_chunk"), "Which port?");
    has(editor.prompt("8080")["error"]["message"].as_str().unwrap(), "no such thing");
    assert!(model.requests().iter().any(|request| request.said_by("tool").contains(&"8080".into())));
}

#[test]
fn a_chat_that_was_rewound_to_its_start_outlives_the_editor() {
    let model = ScriptedModel::steps([write("work.txt", "work"), text("Done.")]);
    let home = Home::new(RX, &model);
    let (mut editor, _) = ScriptedEditor::in_new_session(&home, json!([]));
    editor.prompt("go");
    home.ok(&["rewind", "1"]);
    editor.close();
    home.ok(&["rewind", "1", "--undo"]);
    assert_eq!(home.read("work.txt"), "work");
}

#[test]
fn set_up_is_offered_to_an_editor_with_a_terminal_and_a_stopped_turn_says_why() {
    // Agent Client Protocol, Schema: `AuthMethod` and `StopReason`.
    let cut_off = ScriptedReply { finish: Some("length"), ..text("And so on") };
    for (reply, reason) in [(cut_off, "max_tokens"), (bash("true"), "max_turn_requests")] {
        let model = ScriptedModel::steps([reply]);
        let home = Home::new(RX, &model);
        let (mut editor, _) = ScriptedEditor::in_new_session(&home, json!([]));
        assert_eq!(editor.prompt("go"), ended(reason));

        let mut methods = |capabilities: Value| {
            editor.session = Value::Null;
            editor.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": capabilities}))["authMethods"]
                .take()
        };
        assert_eq!(methods(json!({})), json!([]));
        assert_eq!(methods(json!({"auth": {"terminal": true}}))[0]["args"], json!(["--setup"]));
    }
}
