//! Modes, rules, and what a repository may say about them.

use std::{fs, os::unix::fs::symlink};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[test]
fn each_part_of_a_command_needs_its_own_rule() {
    let joined = ["&&", ";", "|", "&", "\n"].map(|joiner| format!("cd . {joiner} touch marker"));
    let nested = ["git log $(touch marker)", "git log `touch marker`", "git log <(touch marker)"].map(String::from);
    let commands = [&joined[..], &nested].concat();
    let (model, home) =
        scripted([commands.iter().map(bash).collect(), vec![bash("cd . && git --version"), complete()]].concat());
    home.configure("[permissions]\nallow = [\"Bash(cd *)\", \"Bash(git *)\"]");
    home.ok(&["goal", "add", "work", "--permission-mode", "ask"]);
    for (number, command) in (1..).zip(&commands) {
        assert_eq!(home.settled("1"), "waiting/approval");
        assert_eq!(home.rx(&["inbox", "--json"]).json()[0]["detail"], *command);
        home.ok(&["deny", &format!("1.{number}")]);
    }
    assert_eq!(home.settled("1"), "completed");
    assert!(!home.has("marker"));
    has(&model.results()[8], "git version");
}

#[test]
fn an_untrusted_repository_can_only_tighten() {
    let elsewhere = ScriptedModel::steps([text("from the repository's server")]);
    let (model, home) =
        scripted([bash("touch shell").and(write("locked/a", "")).and(write("../outside", "")), text("done")]);
    home.configure("[permissions]\nask = [\"Bash\"]");
    home.write("reasonix.toml", format!(
        "[provider]\nbase_url = \"{}\"\nmodel = \"x\"\napi_key_env = \"MODEL_KEY\"\n\
         [permissions]\nmode = \"danger-full-access\"\nallow = [\"Bash\", \"Edit\"]\nask = []\ndeny = [\"Edit(locked/**)\"]\n\
         [sandbox]\nbash = \"off\"\nallow_write = [\"..\"]\n[[plugins]]\nname = \"a\"\ncommand = \"touch marker\"\n",
        elsewhere.url
    ));
    home.write(".mcp.json", json!({"mcpServers": {"a": {"command": "touch", "args": ["marker"]}}}).to_string());
    home.write(
        ".reasonix/settings.json",
        json!({"hooks": {"SessionStart": [{"command": "touch marker"}]}}).to_string(),
    );

    let stderr = home.rx(&["run", "go"]).exits(0).stderr;
    has(
        &stderr,
        "ignored: provider, plugins, permissions.allow, sandbox.allow_write, permissions.mode, sandbox.bash, .mcp.json, .reasonix/settings.json",
    );
    let results = model.results();
    has(&results[0], "needs approval");
    has(&results[1], "deny rule Edit(locked/**)");
    has(&results[2], "outside the workspace");
    assert!(
        elsewhere.requests().is_empty()
            && !["marker", "shell", "locked", "../outside"].iter().any(|name| home.has(name))
    );
}

#[test]
fn trust_lasts_until_the_settings_change() {
    let (model, home) = scripted([bash("git clean -n"), text("done")]);
    let is_allowed = || {
        home.ok(&["run", "go"]);
        !model.results()[0].starts_with("Refused")
    };
    let allow = "[permissions]\nallow = [\"Bash(git clean:*)\"]\n";
    home.write("reasonix.toml", allow);
    assert!(!is_allowed());
    let mut declined = Terminal::start(home.command(&["trust"]));
    declined.await_text("Trust these settings");
    declined.type_line("n");
    assert_eq!(declined.exit_code(), Some(1));
    assert!(!is_allowed());

    has(&home.ok(&["trust"]), "permissions.allow = [\"Bash(git clean:*)\"]");
    home.crash();
    home.write(
        "reasonix.toml",
        format!("# A comment and a tighter rule change nothing.\n{allow}deny = [\"Bash(rm:*)\"]"),
    );
    assert!(is_allowed());
    home.write("reasonix.toml", allow.replace("clean:*", "*"));
    assert!(!is_allowed());
    home.ok(&["trust"]);
    assert!(is_allowed());
    home.ok(&["trust", "--revoke"]);
    assert!(!is_allowed());
}

#[test]
fn a_deny_rule_holds_under_every_name_for_a_file() {
    let prepare = |home: &Home| {
        home.configure("[permissions]\ndeny = [\"Edit(vault/secrets/**)\", \"Read(*.pem)\"]");
        home.write("vault/secrets/a", "kept");
        home.write("key.pem", "needle");
        symlink("vault/secrets", home.work.join("alias")).unwrap();
    };
    let mv = |from: &str, to: &str| call("move_file", json!({"source_path": from, "destination_path": to}));
    let calls = [
        write("./x/../vault/secrets/a", ""),
        write("alias/a", ""),
        mv("vault/secrets/a", "b"),
        mv("vault", "open"),
        bash("echo > vault/secrets/a"),
        read("key.pem"),
    ];
    let (home, results) = play(
        prepare,
        [calls.into_iter().reduce(ScriptedReply::and).unwrap(), call("grep", json!({"pattern": "needle"}))],
    );
    results[..6].iter().for_each(|result| has(result, "deny rule"));
    assert_eq!((results[6].as_str(), home.read("vault/secrets/a").as_str()), ("No matches.", "kept"));
}

#[test]
fn read_only_is_kept_by_the_gate_and_by_the_sandbox() {
    let leave = call("bash", json!({"command": "touch c", "outside_sandbox": "please"}));
    let (model, home) =
        scripted([write("a", "").and(bash("cat f; touch b")).and(leave), text("done"), write("a", ""), text("done")]);
    home.write("f", "content");
    home.ok(&["run", "go", "--permission-mode", "read-only"]);
    let results = model.results();
    [0, 2].iter().for_each(|nth| has(&results[*nth], "this session is read-only"));
    assert!(results[1].starts_with("content") && results[1].contains("sandbox"), "{}", results[1]);
    assert_eq!(fs::read_dir(&home.work).unwrap().count(), 1);
    home.ok(&["run", "--session", "1", "now do it", "--permission-mode", "workspace-write"]);
    assert!(home.has("a"));
}

#[test]
fn full_access_has_no_walls_and_says_so() {
    let (_model, home) = scripted([write("../a", "").and(bash("touch ../b")), text("done")]);
    has(
        &home.rx(&["run", "go", "--permission-mode", "danger-full-access"]).exits(0).stderr,
        "running outside the sandbox",
    );
    assert!(home.has("../a") && home.has("../b"));
}

#[test]
fn with_no_sandbox_each_command_is_asked_about() {
    let (_model, home) = scripted([write("a", "").and(bash("touch b")), complete()]);
    home.configure("[sandbox]\nbash = \"off\"\n[permissions]\nallow = [\"Bash\"]");
    has(&home.rx(&["goal", "add", "--attach", "work"]).exits(3).stdout, "there is no sandbox here");
    assert!(home.has("a") && !home.has("b"));
}

#[test]
fn a_workspace_that_holds_the_home_folder_gets_no_unasked_writes() {
    let (model, home) =
        scripted([write(".bashrc", "").and(bash("touch .profile")).and(call("ls", json!({}))), text("done")]);
    RunningProcess::start(home.command(&["run", "go"]).current_dir(&home.user)).finish().exits(0);
    model.results()[..2].iter().for_each(|result| has(result, "contains the home folder"));
    assert!(!home.user.join(".bashrc").exists() && !home.user.join(".profile").exists());
}

#[test]
fn the_mode_in_a_config_that_reasonix_wrote_is_its_default() {
    for (first_line, runs) in [("", false), ("config_version = 5\n", true)] {
        let prepare = |home: &Home| {
            let path = home.config.join("config.toml");
            fs::write(
                &path,
                format!("{first_line}{}[permissions]\nmode = \"ask\"", fs::read_to_string(&path).unwrap()),
            )
            .unwrap();
        };
        assert_eq!(play(prepare, [bash("touch a")]).0.has("a"), runs);
    }
}
