//! Packages, and their side-cars' tools, models and UI. The side-cars are scripted, and speak the bare protocol.

use std::{fs, path::PathBuf};

use reasonix_testkit::*;
use serde_json::{Value, json};

use crate::*;

/// A package in a folder of its own. `manifest` is what it has beyond its name.
pub fn package(home: &Home, name: &str, mut manifest: Value) -> PathBuf {
    let folder = home.root.join(name);
    (manifest["apiVersion"], manifest["name"], manifest["version"]) =
        ("reasonix.io/plugin/v2".into(), name.into(), "1.0.0".into());
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("reasonix-plugin.json"), manifest.to_string()).unwrap();
    folder
}

/// Installs a side-car. `provides` is `kind:id` words, and `claims` is what it adds to its handshake.
pub fn side_car(
    home: &Home,
    (name, provides): (&str, &str),
    mut runtime: Value,
    mut claims: Value,
    script: impl Fn(&mut PeerStdio, &str, &Value) -> Option<Value> + Send + Sync + 'static,
) -> ScriptedPeer {
    claims["protocolVersion"] = "2".into();
    claims["name"] = name.into();
    claims["version"] = "1".into();
    let peer = ScriptedPeer::with(move |line, method, params| match method.strip_prefix("extension/")? {
        "initialize" => Some(claims.clone()),
        "shutdown" => Some(json!({"accepted": true})),
        method => script(line, method, params),
    });
    let given = |word: &str| {
        let (kind, id) = word.split_once(':').unwrap();
        json!({"namespace": format!("plugin/{name}"), "kind": kind, "id": id, "version": "1.0.0", "schemaHash": "h"})
    };
    runtime["command"] = "${REASONIX_PLUGIN_ROOT}/run".into();
    let folder = package(
        home,
        name,
        json!({"runtime": runtime, "provides": provides.split_whitespace().map(given).collect::<Value>()}),
    );
    peer.program(&folder.join("run"), "echo \"I am $REASONIX_PLUGIN_NAME\" >&2");
    home.ok(&["ext", "install", folder.to_str().unwrap()]);
    peer
}

fn with_tool() -> Value {
    json!({"capabilities": ["tools"], "tools": [{"name": "go", "description": "Goes.", "inputSchema": {"type": "object"}, "readOnly": false}]})
}

#[test]
fn a_package_brings_skills_prompts_profiles_hooks_and_servers() {
    let (model, home) = scripted([
        call("run_skill", json!({"name": "kit:deploy"})),
        bash("sh ../config/plugins/kit/skills/a/go.sh"),
        call("mcp__inner__go", json!({})),
        text("Done."),
    ]);
    let contributes = json!({
        "skills": ["skills"], "prompts": "prompts", "agents": ["agents"],
        "hooks": {"SessionStart": [{"command": "bin/hello"}]}, "mcpServers": {"inner": {"command": "bin/server"}},
    });
    let folder = package(&home, "kit", json!({"description": "A kit.", "contributes": contributes}));
    for (name, text) in [
        ("skills/a/SKILL.md", "---\nname: deploy\ndescription: Deploys.\n---\nRun go.sh."),
        ("skills/a/go.sh", "echo deployed"),
        ("prompts/fix.md", "Fix $1 in $2."),
        ("agents/critic.md", "---\ndescription: Finds fault.\n---\nBe harsh."),
        ("bin/.keep", ""),
        ("target/CACHEDIR.TAG", ""),
    ] {
        home.write(&format!("../kit/{name}"), text);
    }
    let peer = ScriptedPeer::server(tools("go"), |_, _, _| says("went"));
    peer.program(&folder.join("bin/server"), "");
    peer.program(&folder.join("bin/hello"), "echo \"hello from $REASONIX_PLUGIN_NAME\"; exit");
    let mut shown = String::new();
    for line in [
        "ext",
        "ext install ../kit",
        "ext install ../kit",
        "ext list",
        "ext install ../user",
        "ext remove other",
        "mcp remove inner",
    ] {
        let ProcessOutput { code, stdout, stderr } = home.rx(&line.split(' ').collect::<Vec<_>>());
        shown += &format!("$ rx {line}\n{stderr}{stdout}[{code}]\n");
    }
    cli::snapshot("ext", &shown.replace(home.root.to_str().unwrap(), "ROOT"));
    fs::remove_dir_all(&folder).unwrap();
    assert!(!home.config.join("plugins/kit/target").exists());

    let mut socket = home.socket();
    socket.call("session.input", json!({"workspace": home.work, "text": "/kit:fix typos a.txt"}));
    socket.call("session.wait", json!({"id": "1"}));
    let (first, results) = (&model.requests()[0], model.results());
    assert_eq!(first.task(), "Fix typos in a.txt.");
    for part in ["hello from kit", "- kit:deploy: Deploys.", "- kit:critic: Finds fault."] {
        has(&first.raw, part);
    }
    for (result, expected) in results.iter().zip(["Run go.sh.", "deployed", "went"]) {
        has(result, expected);
    }

    home.ok(&["ext", "remove", "kit"]);
    assert!(!home.config.join("plugins/kit").exists() && home.ok(&["ext", "list", "--json"]) == "[]");
}

#[test]
fn a_claude_code_plugin_is_installed_from_git_as_it_is() {
    let (model, home) = scripted([bash("rm -rf x"), text("Done.")]);
    home.write(".claude-plugin/plugin.json", r#"{"name": "theirs", "author": {"name": "A"}}"#);
    home.write("commands/hi.md", "Say hi.");
    home.write("guard", "echo 'not that' >&2; exit 2");
    let hook = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard"}]});
    home.write("hooks/hooks.json", json!({"hooks": {"PreToolUse": [hook]}}).to_string());
    home.commit_all();
    has(&home.rx(&["ext", "install", &format!("file://{}", home.work.display())]).exits(0).stderr, "/theirs:hi");
    home.ok(&["run", "go"]);
    has(&model.results()[0], "a hook of the user's said: not that");
}

#[test]
fn a_manifest_that_is_wrong_is_refused_with_its_cause() {
    let home = Home::bare(RX);
    let runtime = |mut more: Value| {
        more["command"] = "/bin/true".into();
        json!({"runtime": more})
    };
    let provides = json!([{"namespace": "plugin/first", "kind": "strategies", "id": "s", "version": "1.2.0"}]);
    package(
        &home,
        "first",
        json!({"runtime": {"command": "/bin/true", "replaces": ["context"]}, "provides": provides}),
    );
    home.ok(&["ext", "install", "--link", "../first"]);
    let needing = |range: &str| json!({"requires": [{"namespace": "plugin/first", "kind": "strategies", "id": "s", "versionRange": range}]});
    for (manifest, cause) in [
        (json!({"skils": "a"}), "unknown field `skils`"),
        (json!({"skills": "../user"}), "\"../user\" is outside the package"),
        (json!({"runtime": {"command": "run"}}), "must be absolute"),
        (json!({"runtime": {"command": "/bin/sh"}}), "not a shell"),
        (json!({"runtime": {"command": "${REASONIX_PLUGIN_ROOT}/run"}}), "is not there"),
        (runtime(json!({"intercepts": ["tool.befor"]})), "there is no point \"tool.befor\""),
        (runtime(json!({"replaces": ["context"]})), "it replaces context, and so does first"),
        (json!({"provides": [{"namespace": "plugin/p", "kind": "provider", "id": "a/b"}]}), "needs a `schemaHash`"),
        (needing(">=2.0.0"), "it needs the strategies \"s\" >=2.0.0 of plugin/first"),
    ] {
        package(&home, "p", manifest);
        has(&home.rx(&["ext", "install", "../p"]).exits(1).stderr, cause);
    }
    package(&home, "p", needing(">=1.0.0,<2.0.0"));
    home.ok(&["ext", "install", "../p"]);
    home.ok(&["ext", "remove", "first"]);
    has(&home.ok(&["ext", "list"]), "which is not there");
    assert!(home.root.join("first/reasonix-plugin.json").exists());
}

#[test]
fn a_side_cars_tool_passes_the_gate_and_a_crash_costs_one_call() {
    let go = |what: &str| call("ext__x__go", json!({"command": what}));
    let (model, home) = scripted([
        go("work"),
        go("fail"),
        go("secret"),
        go("crash"),
        go("babble"),
        go("flood"),
        go("work"),
        complete(),
    ]);
    home.configure("[permissions]\ndeny = [\"ext__x(secret)\"]");
    let peer = side_car(&home, ("x", ""), with_tool(), json!({"tools": ["go"]}), |line, _, params| {
        match params["arguments"]["command"].as_str()? {
            "work" => return Some(json!({"content": format!("copy {}", line.copy)})),
            "fail" => return Some(json!({"content": "no luck", "isError": true})),
            "babble" => line.send_raw(b"debug: here\n"),
            "flood" => line.send_raw(&vec![b' '; 9 << 20]),
            _ => return line.hang_up(),
        }
        None
    });
    home.ok(&["goal", "add", "work"]);
    assert_eq!(home.settled("1"), "completed");
    let expected = [
        "copy 1",
        "no luck",
        "deny rule ext__x(secret)",
        "the extension x exited with code 0, saying: I am x. It may have done part of it.",
        "wrote \"debug: here\" where only JSON-RPC may go",
        "wrote a line of over 8 MiB",
        "copy 4\n[Since your last call, the extension x has started again",
    ];
    for (result, expected) in model.results().iter().zip(expected) {
        has(result, expected);
    }
    let session = &peer.got("extension/initialize")[0]["session"];
    assert_eq!((&session["sessionId"], &session["workspaceRoot"]), (&json!("1"), &json!(home.work)));
    peer.await_message("extension/shutdown");
    peer.await_all_ended();
    has(&home.ok(&["ext", "logs", "x"]), "I am x");
    let daemon_log = home.ok(&["daemon", "logs"]);
    has(&daemon_log, "the extension x is starting for session 1");
    has(&daemon_log, "the extension x exited with code 0");
    assert!(!daemon_log.contains("I am x"), "what a peer prints may hold a secret");
}

#[test]
fn a_side_car_that_oversteps_in_its_handshake_is_not_used() {
    for (claims, cause) in [
        (
            json!({"subscriptions": ["tool.before"]}),
            "claims the point tool.before, which its manifest lacks (capability_not_declared)",
        ),
        (json!({"providers": [{"ref": "plugin/x/a/b"}]}), "claims the model plugin/x/a/b"),
        (json!({"surprise": 1}), "unknown field `surprise`"),
    ] {
        let (model, home) = scripted([call("ext__x__go", json!({})), text("Done.")]);
        let peer = side_car(&home, ("x", ""), with_tool(), claims, |_, _, _| None);
        home.ok(&["run", "go"]);
        has(&model.results()[0], cause);
        has(&home.ok(&["ext", "list"]), cause);
        peer.await_all_ended();
    }
    let (model, home) = scripted([call("ext__x__go", json!({})), text("Done.")]);
    let mut runtime = with_tool();
    runtime["command"] = "${REASONIX_PLUGIN_ROOT}/run".into();
    let hasty = ScriptedPeer::with(|line, _, _| Some(line.request("host/ui/publish", json!({}))));
    hasty.program(&package(&home, "x", json!({"runtime": runtime})).join("run"), "");
    home.ok(&["ext", "install", "../x"]);
    home.ok(&["run", "go"]);
    has(&model.results()[0], "called host/ui/publish before it was initialized");
}

/// How a side-car's model ends its reply.
enum StreamEnding {
    /// It says that the chunk with this number was the last.
    AfterChunk(u64),
    Crash,
    Never,
}

/// Installs a side-car with a model, whose `reply` gets the request and gives numbered chunks and their ending.
fn side_car_with_model(
    home: &Home,
    reply: impl Fn(&Value) -> (Vec<(u64, Value)>, StreamEnding) + Send + Sync + 'static,
) -> ScriptedPeer {
    let model =
        json!({"ref": "plugin/x/own/m", "contextWindow": 64000, "inputPerMillion": 1000000, "pricingCurrency": "¥"});
    side_car(
        home,
        ("x", "provider:own/m"),
        json!({"capabilities": ["providers"]}),
        json!({}),
        move |line, method, params| match method {
            "provider/catalog" => Some(json!({"providers": [model]})),
            "provider/stream/open" => {
                let id = &params["streamId"];
                let (chunks, ending) = reply(&params["request"]);
                for (seq, chunk) in chunks {
                    line.notify("extension/provider/stream/chunk", json!({"streamId": id, "seq": seq, "chunk": chunk}));
                }
                match ending {
                    StreamEnding::Crash => return line.hang_up(),
                    StreamEnding::Never => {}
                    StreamEnding::AfterChunk(last) => {
                        line.notify("extension/provider/stream/end", json!({"streamId": id, "lastSeq": last}))
                    }
                }
                Some(json!({"accepted": true}))
            }
            _ => None,
        },
    )
}

#[test]
fn a_side_cars_model_does_a_turn_with_its_chunks_in_any_order() {
    let (usual, home) = scripted([text("The usual model.")]);
    let words = |text: &str| json!({"type": "text", "text": text});
    let peer = side_car_with_model(&home, move |request| {
        let last = request["messages"].as_array().unwrap().last().unwrap();
        let usage = json!({"type": "usage", "usage": {"promptTokens": 2, "completionTokens": 1}});
        let call = json!({"type": "tool_call", "toolCall": {"id": "c", "name": "bash", "arguments": r#"{"command": "echo hi"}"#}});
        if last["role"] != "tool" {
            return (vec![(1, call), (2, usage)], StreamEnding::AfterChunk(2));
        }
        let result = words(last["content"].as_str().unwrap());
        (vec![(3, usage), (2, result), (1, words("Saw ")), (1, words("twice"))], StreamEnding::AfterChunk(3))
    });
    assert_eq!(home.ok(&["run", "hi"]), "The usual model.");
    assert!(home.ok(&["run", "--model", "plugin/x/own/m", "go"]).starts_with("Saw hi"));
    assert_eq!(home.rx(&["cost", "2", "--json"]).json()["cost"], json!({"amount": 4.0, "currency": "CNY"}));
    has(&home.ok(&["models"]), "plugin/x/own/m");
    let open = &peer.got("extension/provider/stream/open")[0];
    assert!(
        open["request"]["tools"][0]["name"] == "read_file"
            && !open.to_string().contains(KEY)
            && usual.requests().len() == 1
    );
}

#[test]
fn a_stream_with_a_gap_is_asked_for_again_and_a_crash_never_falls_back() {
    let (usual, home) = scripted([text("The usual model.")]);
    home.configure("[agent]\nfallback_model = \"m\"");
    let attempts = std::sync::atomic::AtomicU32::new(0);
    let peer = side_car_with_model(&home, move |request| {
        let piece = json!({"type": "text", "text": "whole"});
        match (
            request["messages"][1]["content"].as_str().unwrap().lines().next().unwrap(),
            attempts.fetch_add(1, std::sync::atomic::Ordering::SeqCst),
        ) {
            ("crash", _) => (vec![], StreamEnding::Crash),
            ("hang", _) => (vec![(1, piece)], StreamEnding::Never),
            (_, 0) => (vec![(2, piece)], StreamEnding::AfterChunk(2)),
            _ => (vec![(1, piece)], StreamEnding::AfterChunk(1)),
        }
    });
    let run = |task: &str| home.spawn(&["run", "--json", "--model", "plugin/x/own/m", task]);
    has(&run("gap").finish().exits(0).stdout, "chunk 1 never came (stream_gap)");
    has(&run("crash").finish().exits(1).stdout, "the extension x exited with code 0");
    let hanging = run("hang");
    eventually("it is asked", || peer.got("extension/provider/stream/open").len() == 4);
    hanging.signal(rustix::process::Signal::INT);
    peer.await_message("extension/provider/stream/cancel");
    assert!(usual.requests().is_empty());
}

#[test]
fn every_client_draws_the_same_surfaces_and_text_stays_text() {
    let (_model, home) = scripted([text("Hi.")]);
    let claims = json!({"uiActions": [{"actionId": "show", "label": "Show it all"}, {"actionId": "ask"}]});
    let peer = side_car(
        &home,
        ("x", "uiaction:show uiaction:ask"),
        json!({"capabilities": ["ui"]}),
        claims,
        |line, method, params| {
            let mut send = |method: &str, id: &str, kind: &str, generation: &Value, payload: Value| {
                line.request(method, json!({"surfaceId": id, "sessionId": params["sessionId"], "generation": generation, "kind": kind, "payload": payload}))
            };
            let now = &params["generation"];
            let message = match (method, params["actionId"].as_str()) {
                ("ui/submit", _) => return Some(json!({"accepted": params["values"]["port"] != "0"})),
                (_, Some("ask")) => {
                    send("host/ui/request", "q", "confirm", now, json!({"message": "Sure?"}))["result"].to_string()
                }
                (_, Some(_)) => {
                    let card = json!({"title": "Report\u{1b}[2J", "markdown": "**All** well", "fields": [{"key": "k", "value": KEY}], "actions": [{"actionId": "ask", "label": "Ask me"}]});
                    let answers = [
                        ("s", "status", now, json!({"label": "starting"})),
                        ("s", "status", now, json!({"label": "scanning", "progress": 0.5})),
                        ("n", "notification", now, json!({"title": "Look out", "severity": "warn"})),
                        ("c", "card", now, card),
                        (
                            "f",
                            "form",
                            now,
                            json!({"title": "Settings", "fields": [{"key": "port", "kind": "input", "required": true}]}),
                        ),
                        ("s", "status", &json!(0), json!({"label": "stale"})),
                        ("c", "card", now, json!({"html": "<b>"})),
                        ("c", "card", now, json!({"actions": [{"actionId": "a !rm", "label": "Fine"}]})),
                    ];
                    let answers = answers
                        .map(|(id, kind, generation, payload)| send("host/ui/publish", id, kind, generation, payload));
                    let answer = |answer: &Value| {
                        answer["error"]["data"]["reason"]
                            .as_str()
                            .map_or(answer["result"]["accepted"].to_string(), String::from)
                    };
                    format!(
                        "{} {}",
                        answers[4..].iter().map(answer).collect::<Vec<_>>().join(" "),
                        params["args"]["who"]
                    )
                }
                _ => return None,
            };
            Some(json!({"accepted": true, "message": message}))
        },
    );
    let terminal = Terminal::sized(home.command(&[]), 100, 40);
    terminal.sees(&[]);
    terminal.press("/x:show who=me\r");
    let drawn = [
        "x: Look out",
        "x: Report␛[2J",
        "All well",
        "k: [provider key]",
        "→ Ask me (/x:ask)",
        "→ /x:f …",
        "x: scanning 50%",
    ];
    terminal.sees(&[&drawn[..], &["true false invalid_params invalid_params \"me\""]].concat());
    let plain = home.ok(&["attach", "1", "--plain"]).replace("**", "");
    for part in &drawn {
        has(&plain, part);
    }

    let mut socket = home.socket();
    let mut ids = || {
        socket.call("session.get", json!({"id": "1"}))["surfaces"]
            .as_array()
            .unwrap()
            .iter()
            .map(|surface| surface["id"].clone())
            .collect::<Value>()
    };
    terminal.press("/x:f 0\r");
    terminal.sees(&["The extension x refused"]);
    assert_eq!(ids(), json!(["s", "c", "f"]));
    terminal.press("/x:f port=80\r");
    eventually("the form is taken down", || ids() == json!(["s", "c"]));
    assert_eq!(peer.got("extension/ui/submit")[1]["values"], json!({"port": "80"}));

    terminal.press("/x:ask\r");
    terminal.sees(&["From the extension x: Sure?", "yes or no"]);
    terminal.press("y\r");
    terminal.sees(&[r#"x: {"cancelled":false,"values":{"value":true}}"#]);
}

#[test]
fn an_action_adds_a_goal_and_steers_it() {
    let latch = Latch::default();
    let (model, home) = scripted([bash("echo $MARK").held_by(&latch), complete()]);
    let _peer =
        side_car(&home, ("flow", "uiaction:ship"), json!({"capabilities": ["ui"]}), json!({}), |line, _, params| {
            let objective = params["args"].get("text")?;
            let mut rpc =
                |method: &str, params: Value| line.request("host/rpc", json!({"method": method, "params": params}));
            let id =
                rpc("goal.add", json!({"objective": objective, "verify": "true"}))["result"]["result"]["id"].take();
            rpc("session.say", json!({"id": id, "text": "Mind the changelog."}));
            Some(json!({"accepted": true, "message": rpc("goal.get", json!({"id": "99"}))["error"]["message"]}))
        });
    let env = json!({"MARK": "from the client", "PATH": std::env::var("PATH").unwrap()});
    let effect = home
        .socket()
        .call("session.input", json!({"workspace": home.work, "text": "/flow:ship version 2", "env": env}));
    has(effect["text"].as_str().unwrap(), "99");
    latch.open();
    assert_eq!((home.settled("2"), &home.goal("2")["objective"]), ("completed".into(), &json!("version 2")));
    has(&model.last().raw, "Mind the changelog.");
    has(&model.results()[0], "from the client");
}

#[test]
fn a_claude_code_plugins_hooks_may_stand_in_its_manifest_or_in_any_file() {
    let (model, home) = scripted([bash("true"), write("a", "a"), text("Done.")]);
    let guard = |tool: &str| json!({"PreToolUse": [{"matcher": tool, "hooks": [{"type": "command", "command": format!("echo no {tool}; exit 2")}]}]});
    home.write("p/more.json", json!({"hooks": guard("Write")}).to_string());
    home.write(
        "p/.claude-plugin/plugin.json",
        json!({"name": "p", "hooks": [guard("Bash"), "./more.json"]}).to_string(),
    );
    home.ok(&["ext", "install", "./p"]);
    home.ok(&["run", "go"]);
    for (part, result) in ["no Bash", "no Write"].iter().zip(model.results()) {
        has(&result, part);
    }
}
