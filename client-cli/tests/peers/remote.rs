//! `rx --host`, through a real `ssh` and `sshd`.

use std::{fs, process::Command};

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::{sshd::Sshd, *};

/// Two machines. The fields are dropped in this order, so that no link outlives a home.
struct Pair {
    sshd: Sshd,
    here: Home,
    there: Home,
}

impl Pair {
    fn new(model: &ScriptedModel) -> Self {
        let (here, there) = (Home::bare(RX), Home::new(RX, model));
        let pair = Self { sshd: Sshd::with_rx("box", &there), here, there };
        pair.know(&pair.sshd);
        pair
    }

    fn know(&self, sshd: &Sshd) {
        let path = self.here.root.join("ssh_config");
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + &sshd.entry).unwrap();
    }

    fn local(&self, arguments: &[&str]) -> Command {
        let mut command = self.here.command(arguments);
        command.env("REASONIX_SSH", format!("ssh -F {}/ssh_config", self.here.root.display()));
        command.env("WHERE", "here").env("ONLY_HERE", "local-value").env("MODEL_KEY", "sk-local-0123456789");
        command
    }

    fn command(&self, arguments: &[&str]) -> Command {
        self.local(&[&["--host", "box", "--dir", "~/../work"], arguments].concat())
    }

    fn spawn(&self, arguments: &[&str]) -> RunningProcess {
        RunningProcess::start(&mut self.command(arguments))
    }

    #[track_caller]
    fn rx(&self, arguments: &[&str]) -> ProcessOutput {
        self.spawn(arguments).finish()
    }
}

#[test]
fn a_link_that_is_cut_mid_goal_comes_back_and_shows_every_event_once() {
    let (first, second) = (Latch::default(), Latch::default());
    let model =
        ScriptedModel::steps([bash("echo 1 >>log"), bash("echo 2 >>log").held_by(&first), complete().held_by(&second)]);
    let pair = Pair::new(&model);
    assert_eq!(pair.rx(&["goal", "add", "count"]).exits(0).stdout, "1\n");
    let attached = pair.spawn(&["attach", "1", "--json"]);
    attached.await_stdout("call_finished");

    pair.sshd.cut();
    first.open();
    model.await_requests(3);
    pair.sshd.mend();
    attached.await_stdout("echo 2");
    second.open();

    let output = attached.finish().exits(0);
    ["on box", "the link to box dropped", "the link to box is back"].iter().for_each(|part| has(&output.stderr, part));
    let stored: Vec<Value> = output.json_lines().into_iter().filter(|update| update["seq"].is_u64()).collect();
    assert_eq!(stored, pair.there.events("1"));
    assert_eq!(pair.there.read("log"), "1\n2\n");
}

#[test]
fn a_request_that_is_repeated_after_a_drop_takes_effect_once() {
    let model = ScriptedModel::steps([complete()]);
    let pair = Pair::new(&model);
    let hold = json!({"hooks": {"UserPromptSubmit": [{"command": "echo >>asked; until [ -e go ]; do sleep 0.05; done", "timeout": 60_000}]}});
    fs::write(pair.there.config.join("settings.json"), hold.to_string()).unwrap();
    let adding = pair.spawn(&["goal", "add", "only one"]);
    eventually("the request has arrived", || pair.there.has("asked"));
    pair.sshd.cut();
    pair.there.write("go", "");
    model.await_requests(1);
    pair.sshd.mend();
    assert_eq!(adding.finish().exits(0).stdout, "1\n");
    assert_eq!(pair.there.rx(&["goal", "list", "--json"]).json().as_array().unwrap().len(), 1);

    // A daemon that has restarted no longer knows the key, so nothing is sent again.
    ["asked", "go"].iter().for_each(|file| fs::remove_file(pair.there.work.join(file)).unwrap());
    let adding = pair.spawn(&["goal", "add", "in doubt"]);
    eventually("the request has arrived", || pair.there.has("asked"));
    pair.there.crash();
    has(&adding.finish().exits(1).stderr, "may or may not have been done");
    assert_eq!(pair.there.read("asked"), "\n");
    pair.there.write("go", "");
}

#[test]
fn files_commands_keys_and_hints_are_the_remote_machines() {
    let model = ScriptedModel::steps([bash("echo $WHERE $ONLY_HERE; mytool"), bash("touch pushed"), complete()]);
    let pair = Pair::new(&model);
    pair.there.configure("[permissions]\nask = [\"Bash(touch:*)\"]");
    script(&pair.there.user.join("tools/mytool"), "echo from the profile");
    fs::write(pair.there.user.join(".profile"), "PATH=$HOME/tools:$PATH\necho Welcome").unwrap();
    fs::write(pair.there.user.join(".bashrc"), "printf 'noise {\"'").unwrap();
    let waiting = pair.rx(&["goal", "add", "look", "--attach"]).exits(3);
    has(&waiting.stdout, "goal 1 on box: waiting (approval)");
    has(&pair.rx(&["inbox"]).stdout, "`rx --host box approve 1.1`");
    has(&pair.rx(&["goal", "show", "1"]).stdout, &format!("box:{}", pair.there.work.display()));
    has(&model.results()[0], "there\nfrom the profile");
    has(&model.last().headers["authorization"], KEY);

    pair.rx(&["approve", "1.1"]).exits(0);
    pair.rx(&["goal", "wait", "1"]).exits(0);
    assert!(pair.there.has("pushed") && pair.there.stored_with("local-value").is_empty());
    fs::remove_file(pair.there.user.join(".bashrc")).unwrap();
    assert_eq!(pair.rx(&["daemon", "status", "--json"]).exits(0).json()["pid"], pair.there.pid().as_raw_pid());
    pair.rx(&["daemon", "stop"]).exits(0);
    pair.rx(&["daemon", "status"]).exits(1);
    assert!(!pair.here.data().exists(), "a daemon was started here");
}

#[test]
fn the_terminal_ui_names_the_host_and_shows_a_drop() {
    let latch = Latch::default();
    let model = ScriptedModel::steps([text("First answer."), text("Second answer.").held_by(&latch)]);
    let pair = Pair::new(&model);
    let terminal = Terminal::start(pair.command(&[]));
    terminal.sees(&["on box", "scripted"]);
    terminal.press("one\r");
    terminal.sees(&["First answer."]);
    terminal.press("two\r");
    model.await_requests(2);
    pair.sshd.cut();
    terminal.sees(&["The link to box dropped"]);
    latch.open();
    pair.sshd.mend();
    terminal.sees(&["Second answer."]);
    assert_eq!(terminal.scrollback().matches("Second answer.").count(), 1);
}

#[test]
fn ctrl_c_interrupts_a_remote_turn() {
    let sleeper = Sleeper::unique();
    let model = ScriptedModel::steps([bash(&sleeper)]);
    let pair = Pair::new(&model);
    let running = pair.spawn(&["run", "wait"]);
    eventually("it sleeps", || sleeper.is_running());
    running.signal(Signal::INT);
    running.finish().exits(130);
    eventually("the command is gone", || !sleeper.is_running());
}

#[test]
fn all_hosts_are_merged_and_those_out_of_reach_are_marked() {
    let model = ScriptedModel::steps([complete()]);
    let pair = Pair::new(&model);
    let (down, bare) = (Sshd::with_rx("down", &pair.there), Sshd::start("bare", &pair.there, "/usr/bin:/bin"));
    [&down, &bare].into_iter().for_each(|sshd| pair.know(sshd));
    down.cut();
    pair.here.add_provider("m", &model, "");
    pair.here.configure("[daemon]\nhosts = [\"box\", \"down\", \"bare\"]");
    pair.here.ok(&["goal", "add", "near"]);
    pair.there.ok(&["goal", "add", "far"]);
    let list = |more: &[&str]| {
        RunningProcess::start(&mut pair.local(&[&["goal", "list", "--all-hosts"], more].concat())).finish().exits(0)
    };
    let all = list(&["--json"]).json();
    assert_eq!(
        [&all[0]["host"], &all[0]["objective"], &all[1]["host"], &all[1]["objective"]],
        [&Value::Null, &json!("near"), &json!("box"), &json!("far")]
    );
    has(all[2]["unreachable"].as_str().unwrap(), "cannot reach down");
    has(all[3]["unreachable"].as_str().unwrap(), "rx is not installed on bare");
    assert_eq!(list(&[]).stdout.matches("unreachable").count(), 2);
}

#[test]
fn a_missing_or_old_rx_and_a_wrong_host_key_are_explained() {
    let pair = Pair::new(&ScriptedModel::steps([]));
    let bare = Sshd::start("bare", &pair.there, "/usr/bin:/bin");
    pair.know(&bare);
    let fails = |host: &str, command: &[&str], why: &str| {
        let output = RunningProcess::start(&mut pair.local(&[&["--host", host], command].concat())).finish().exits(1);
        has(&output.stderr, why);
        output.stderr
    };
    has(&fails("bare", &["inbox"], "rx is not installed on bare"), "cargo install");
    fails("bare", &["daemon", "status"], "rx is not installed on bare");
    let rx = pair.there.user.join(".local/bin/rx");
    script(&rx, "echo \"error: unrecognized subcommand 'rpc'\" >&2; exit 2");
    has(&fails("bare", &["inbox"], "rx on bare is too old"), "cargo install");
    script(
        &rx,
        r#"read line; echo '{"jsonrpc":"2.0","id":0,"result":{"pid":1,"version":"0.0.1","socket":"/s"}}'; cat"#,
    );
    fails("bare", &["inbox"], "version 0.0.1, which is too old");

    fs::write(pair.there.root.join("box-known"), "").unwrap();
    fails("box", &["inbox"], "Host key verification failed");
    RunningProcess::start(&mut pair.local(&["--host=-oProxyCommand=touch x", "inbox"])).finish().exits(2);
}
