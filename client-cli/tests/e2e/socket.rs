//! The socket, as a program that knows only JSON lines sees it.

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

#[test]
fn a_goal_can_be_added_and_followed_with_nothing_but_lines() {
    let (_model, home) = scripted([bash("echo $HOME"), complete()]);
    home.commit_all();
    let inner = home.write("src/a", "").parent().unwrap().to_owned();
    let mut socket = home.socket();
    let goal = socket.call("goal.add", json!({"objective": "work", "workspace": inner}));
    assert_eq!((&goal["id"], &goal["workspace"]), (&json!("1"), &json!(home.work)));
    let subscription = socket.call("session.subscribe", json!({"id": "1", "after": 0}));
    let all: Vec<Value> =
        socket.until("state", "completed").into_iter().filter(|update| update.get("seq").is_some()).collect();
    assert!(is_gapless(&all));
    assert_eq!(socket.call("session.unsubscribe", json!({"subscription": subscription})), true);
    assert_eq!(socket.call("goal.list", json!({})), json!([socket.call("goal.get", json!({"id": 1}))]));

    socket.call("session.subscribe", json!({"id": "1", "after": 5}));
    assert_eq!(socket.until("state", "completed"), all[5..]);
    home.ok(&["say", "1", "more"]);
    assert_eq!(socket.update()["seq"], all.len() + 1);
}

#[test]
fn bad_messages_get_errors_and_the_connection_lives_on() {
    let home = Home::bare(RX);
    let mut socket = home.socket();
    let request = |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":7,{rest}}}"#).into_bytes();
    for (line, code, id) in [
        (b"hello".to_vec(), -32700, json!(null)),
        (b"\xff\xfe".to_vec(), -32700, json!(null)),
        (b"[".repeat(100_000), -32700, json!(null)),
        (b"[]".to_vec(), -32600, json!(null)),
        (b"42".to_vec(), -32600, json!(null)),
        (br#"{"id":7,"method":"goal.list"}"#.to_vec(), -32600, json!(7)),
        (b"x".repeat(20 << 20), 7, json!(null)),
        (request(r#""method":"nope""#), -32601, json!(7)),
        (request(r#""method":"goal.get""#), -32602, json!(7)),
        (request(r#""method":"goal.get","params":["1"]"#), -32602, json!(7)),
        (request(r#""method":"goal.list","params":{"typo":1}"#), -32602, json!(7)),
        (request(r#""method":"goal.add","params":{"objective":"a","workspace":"here"}"#), -32602, json!(7)),
        (request(r#""method":"goal.get","params":{"id":"9"}"#), 1, json!(7)),
        (request(r#""method":"session.subscribe","params":{"id":"9"}"#), 1, json!(7)),
    ] {
        socket.send(&line);
        let response = socket.receive();
        assert_eq!((&response["error"]["code"], &response["id"]), (&json!(code), &id), "{response}");
        assert!(response["error"]["data"]["hint"].as_str().is_some_and(|hint| !hint.is_empty()), "{response}");
    }
    assert!(socket.call("daemon.status", Value::Null)["pid"].is_u64());
}

#[test]
fn batches_notifications_and_a_half_closed_socket_work() {
    let (_model, home) = scripted([text("hello")]);
    home.ok(&["run", "one"]);
    let mut socket = home.socket();
    socket.send(r#"{"jsonrpc":"2.0","method":"goal.list"}"#);
    socket.send(r#"[{"jsonrpc":"2.0","id":"a","method":"goal.list"},{"jsonrpc":"2.0","method":"goal.list"},1]"#);
    let batch = socket.receive();
    assert_eq!((&batch[0]["id"], &batch[1]["error"]["code"], batch.get(2)), (&json!("a"), &json!(-32600), None));
    (0..50).for_each(|id| socket.send(json!({"jsonrpc": "2.0", "id": id, "method": "session.list"}).to_string()));
    socket.stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(std::iter::repeat_with(|| socket.receive()).take_while(|message| !message.is_null()).count(), 50);

    let mut listener = home.watch("1");
    listener.stream.shutdown(std::net::Shutdown::Write).unwrap();
    home.ok(&["run", "--session", "1", "two"]);
    listener.until("text", "two");
}

#[test]
#[cfg(target_os = "linux")]
fn clients_that_leave_take_their_subscriptions_with_them() {
    let (model, home) = scripted([complete().held_by(&Latch::default())]);
    home.ok(&["goal", "add", "work"]);
    model.await_requests(1);
    let descriptors = format!("/proc/{}/fd", home.pid().as_raw_nonzero());
    // Not the pipes of the program that keeps the machine awake, which starts a moment later.
    let is_a_clients = |target: &String| target.starts_with("socket:") || target.ends_with(".jsonl");
    let target = |entry: std::fs::DirEntry| Some(entry.path().read_link().ok()?.display().to_string());
    let open = || std::fs::read_dir(&descriptors).unwrap().flatten().filter_map(target).filter(is_a_clients).count();
    let before = open();
    for _ in 0..10 {
        home.watch("1").send(r#"{"jsonrpc":"2.0","id":2,"method":"session.wait","params":{"id":"1"}}"#);
    }
    eventually("the descriptors are closed", || open() <= before);
}

#[test]
fn every_method_that_is_described_is_served() {
    let home = Home::bare(RX);
    let mut socket = home.socket();
    let document = socket.call("rpc.discover", json!({}));
    let methods = document["methods"].as_array().unwrap();
    for name in methods.iter().map(|method| method["name"].as_str().unwrap()) {
        assert_ne!(socket.request(name, json!({"no such": 1}))["error"]["code"], -32601, "{name}");
    }
    let add = methods.iter().find(|method| method["name"] == "goal.add").unwrap();
    let required = add["params"].as_array().unwrap().iter().filter(|param| param["required"] == true);
    assert_eq!(required.map(|param| &param["name"]).collect::<Vec<_>>(), ["objective", "workspace"]);
    let text = document.to_string();
    let references: Vec<&str> =
        text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(references.len() > 20 && references.iter().all(|pointer| document.pointer(pointer).is_some()));
}

#[test]
fn the_board_sends_what_changed_since_a_cursor() {
    let (_model, home) = scripted([text("Hello.")]);
    home.ok(&["run", "one"]);
    let mut socket = home.socket();
    let ids = |changes: &Value| {
        changes["sessions"].as_array().unwrap().iter().map(|view| view["id"].clone()).collect::<Value>()
    };
    let first = socket.call("board.watch", json!({}));
    assert_eq!((&first["whole"], ids(&first)), (&json!(true), json!(["1"])));
    home.ok(&["run", "two"]);
    let second = socket.call("board.watch", json!({"after": first["cursor"]}));
    assert_eq!((&second["whole"], ids(&second)), (&json!(false), json!(["2"])));
    home.ok(&["session", "rm", "1"]);
    let third = socket.call("board.watch", json!({"after": second["cursor"]}));
    assert_eq!(third["removed"], json!(["1"]));
    home.crash();
    let again = home.socket().call("board.watch", json!({"after": third["cursor"]}));
    assert_eq!((&again["whole"], ids(&again)), (&json!(true), json!(["2"])));
}

#[test]
fn a_client_can_set_a_provider_up_from_nothing() {
    use std::os::unix::fs::PermissionsExt;
    let (model, home) = (ScriptedModel::steps([text("Hello.")]), Home::bare(RX));
    home.configure("# Mine.");
    let mut socket = home.socket();
    has(&socket.call("provider.presets", json!({})).to_string(), "DEEPSEEK_API_KEY");
    let refused = socket.request("provider.add", json!({"name": "mine", "model": "m", "api_key": KEY}));
    assert_eq!(refused["error"]["message"], "this provider has no `base_url`");
    assert!(!home.config.join(".env").exists());

    for key in ["sk-an-earlier-one", KEY] {
        let provider = json!({"name": "mine", "base_url": model.url, "model": "m", "api_key": key, "default": true});
        assert_eq!(socket.call("provider.add", provider)["model"], "mine/m");
    }
    let keys = home.config.join(".env");
    assert_eq!(std::fs::read_to_string(&keys).unwrap(), format!("MINE_API_KEY='{KEY}'\n"));
    assert_eq!(keys.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(home.ok(&["run", "hi"]), "Hello.");

    let preset =
        socket.call("provider.add", json!({"name": "deepseek-pro", "api_key": "sk-another-key"}))["model"].take();
    assert_eq!(preset, "deepseek-pro/deepseek-v4-pro");
    assert_eq!(socket.call("workspace.get", json!({"workspace": home.work}))["model"], "mine/m");
    assert_eq!(socket.call("model.default", json!({"model": "deepseek-pro"})), preset);
    assert_eq!(socket.call("workspace.get", json!({"workspace": home.work}))["model"], preset);
    assert!(std::fs::read_to_string(home.config.join("config.toml")).unwrap().starts_with("# Mine.\n"));
}

#[test]
fn a_diff_can_be_of_one_file_with_all_its_lines() {
    for flags in [&[][..], &["--worktree"]] {
        let (_model, home) = scripted([read("a*"), edit("a*", "9", "nine"), write("ab", "b"), complete()]);
        home.write("a*", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
        home.commit_all();
        home.ok(&[&["goal", "add", "work"], flags].concat());
        assert_eq!(home.settled("1"), "completed");
        let diff = home.socket().call("goal.diff", json!({"id": "1", "path": "a*", "context": 100}));
        assert_eq!(diff["files"].as_array().unwrap().len(), 1);
        let patch = diff["patch"].as_str().unwrap();
        assert!(patch.contains("@@\n 1\n") && !patch.contains("b/ab"), "{patch}");
    }
}

#[test]
fn a_call_that_is_repeated_with_its_key_has_one_effect() {
    let (_model, home) = scripted([complete()]);
    let add =
        |key: &str| home.socket().call("goal.add", json!({"objective": "go", "workspace": home.work, "once": key}));
    let (first, again, other) = (add("a"), add("a"), add("b"));
    assert_eq!((&first, &other["id"]), (&again, &json!("2")));
}

#[test]
fn rx_rpc_answers_all_that_it_was_sent_with_its_own_folder_and_environment() {
    let (model, home) = scripted([bash("echo $FLAVOUR"), complete()]);
    home.ok(&["daemon", "start"]);
    let add = json!({"jsonrpc": "2.0", "id": 1, "method": "goal.add", "params": {"objective": "go", "workspace": "."}});
    let input =
        home.write("requests", format!("not JSON\n\n{}\n{add}", json!({"jsonrpc": "2.0", "method": "goal.list"})));
    let mut rpc = home.command(&["rpc"]);
    let answers = RunningProcess::start(rpc.env("FLAVOUR", "mint").stdin(std::fs::File::open(input).unwrap()))
        .finish()
        .exits(0)
        .json_lines();
    assert_eq!(answers.len(), 2);
    assert!(answers.iter().any(|answer| answer["result"]["workspace"] == json!(home.work)), "{answers:?}");
    assert_eq!(home.settled("1"), "completed");
    has(&model.results()[0], "mint");
}

#[test]
fn rpc_does_not_wait_for_a_subscription_that_failed() {
    let (_model, home) = scripted([]);
    let subscribe =
        json!({"jsonrpc": "2.0", "id": 1, "method": "session.subscribe", "params": {"id": "9", "after": 0}});
    let input = std::fs::File::open(home.write("requests", subscribe.to_string())).unwrap();
    has(&RunningProcess::start(home.command(&["rpc"]).stdin(input)).finish().exits(0).stdout, "not_found");
}
