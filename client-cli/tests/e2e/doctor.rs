//! `rx doctor`, `rx config`, and the manual that `rx` prints.

use std::fs;

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

/// Each finding in a line.
fn findings(output: ProcessOutput) -> String {
    let line = |found: &Value| {
        ["status", "topic", "detail", "remedy"].map(|key| found[key].as_str().unwrap_or_default()).join(" ") + "\n"
    };
    output.json().as_array().unwrap().iter().map(line).collect()
}

#[test]
fn a_sound_home_passes_and_each_fault_has_a_remedy() {
    let (_model, home) = scripted([text("OK")]);
    let sound = findings(home.rx(&["doctor", "--json"]).exits(0));
    [
        "ok config",
        "ok key MODEL_KEY in",
        "ok provider m/scripted answered",
        " sandbox ",
        "ok git",
        "ok store",
        "ok mcp",
        "warning service",
    ]
    .iter()
    .for_each(|part| has(&sound, part));

    home.ok(&["run", "hi"]);
    home.configure("colour = 1\n[agent]\nprnue = 1\n[[plugins]]\nname = \"gone\"\ncommand = \"no-such-program\"");
    fs::write(home.config.join(".env"), "").unwrap();
    home.ok(&["daemon", "stop"]);
    fs::write(home.log("1"), fs::read_to_string(home.log("1")).unwrap().replace("\"model_asked\"", "?")).unwrap();
    let faulty = findings(home.rx(&["doctor", "--json"]).exits(1));
    [
        "agent.prnue, providers.0.colour",
        "failed key",
        "Run `rx setup`",
        "failed mcp gone",
        "1.jsonl has 1 damaged",
        "--rebuild",
    ]
    .iter()
    .for_each(|part| has(&faulty, part));

    home.configure("= broken");
    has(&home.rx(&["doctor"]).exits(1).stdout, "config.toml, line");
}

#[test]
fn each_value_is_shown_with_its_source_and_no_key() {
    let (_model, home) = scripted([]);
    home.configure("[permissions]\ndeny = [\"Bash(rm:*)\"]\n[daemon]\nstall_seconds = 7");
    let project = home.write("reasonix.toml", "verify = \"make\"\n[permissions]\ndeny = [\"Edit(a)\"]");
    let user = home.config.join("config.toml");
    let shown = |key: &str| home.rx(&["config", key, "--json"]).exits(0).json()[0].clone();
    let is = |key: &str, value: Value, source: String| {
        assert_eq!(shown(key), json!({"key": key, "value": value, "source": source}))
    };
    is("daemon.stall_seconds", json!(7), user.display().to_string());
    is("daemon.max_active_goals", json!(32), "default".into());
    is("permissions.deny", json!(["Bash(rm:*)", "Edit(a)"]), format!("{}, {}", user.display(), project.display()));
    is("goal.verify", Value::Null, "default".into());
    home.ok(&["trust"]);
    is("goal.verify", json!("make"), project.display().to_string());
    let all = home.ok(&["config"]);
    assert!(all.contains("MODEL_KEY in") && !all.contains(KEY), "{all}");
}

#[test]
fn a_change_to_the_config_reaches_work_that_waits() {
    let latch = Latch::default();
    let (model, home) = scripted([complete().held_by(&latch)]);
    home.configure("[daemon]\nmax_active_goals = 1");
    home.ok(&["goal", "add", "one"]);
    home.ok(&["--dir", home.user.to_str().unwrap(), "goal", "add", "two"]);
    assert_eq!(home.goal("2")["reason"], "slot");
    let path = home.config.join("config.toml");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("goals = 1", "goals = 2")).unwrap();
    model.await_requests(2);
    home.configure("= broken");
    eventually("it is reported", || home.ok(&["daemon", "logs"]).contains("keeps the last good config"));
    latch.open();
    assert_eq!([home.settled("1"), home.settled("2")], ["completed"; 2]);
}

#[test]
fn completions_and_the_man_page_know_the_commands() {
    let home = Home::bare(RX);
    let script = home.write("rx.bash", home.ok(&["completions", "bash"]));
    let complete =
        format!(". {}; COMP_WORDS=(rx goal ap); COMP_CWORD=2; _rx rx ap goal; echo $COMPREPLY", script.display());
    assert_eq!(RunningProcess::start(&mut home.program("bash", &["-c", &complete])).finish().stdout, "apply\n");
    ["zsh", "fish", "powershell"].iter().for_each(|shell| has(&home.ok(&["completions", shell]), "worktree"));
    [".TH rx 1", ".SS \"rx goal add\"", "worktree"].iter().for_each(|part| has(&home.ok(&["man"]), part));
    assert!(!home.data().exists());
}
