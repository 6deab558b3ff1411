//! What `rx` prints, as snapshots of its real output.

use std::{fs, io::Write, net::TcpListener};

use reasonix_testkit::*;

use crate::*;

/// Leaves out the warning that depends on which sandbox the machine has.
fn on_any_sandbox(printed: &str) -> String {
    printed.split_inclusive('\n').filter(|line| !line.contains("confined by Landlock")).collect()
}

/// A command and all that it printed, as a terminal would show it.
pub fn screen(home: &Home, env: &[(&str, &str)], arguments: &[&str]) -> String {
    let ProcessOutput { code, stdout, stderr } = home.rx_with(env, arguments);
    let exit = if code == 0 { String::new() } else { format!("[exit {code}]\n") };
    let printed = on_any_sandbox(&(stderr + &stdout));
    let shown = format!("$ rx {}\n{printed}{exit}\n", arguments.join(" "));
    shown.replace(home.root.to_str().unwrap(), "ROOT")
}

#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    let filters = vec![
        (r"127\.0\.0\.1:\d+", "SERVER"),
        (r"\d+[sm] ago *", "a while ago  "),
        (r"\$0\.\d{4}", "$$0.0000"),
        (r"\d+K? tokens in, \d+% cached", "N tokens in, N% cached"),
        (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "TIME"),
        (r"active for [\d.]+[sm]", "active for a while"),
        (r"cached \d+%", "cached N%"),
        (r"context \d+", "context N"),
        (r"os error \d+", "os error N"),
    ];
    insta::with_settings!({filters => filters, omit_expression => true, prepend_module_to_snapshot => false}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn a_goal_from_start_to_report() {
    let (_model, home) = scripted([
        text("Let me look.").and(read("a.txt")).and(read("missing")),
        edit("a.txt", "one", "two"),
        claim("waiting", "Shall I run the tests?"),
        bash("printf 'test 1 ok\\ntest 2 failed\\n'; exit 1"),
        text("Hm."),
        claim("completed", "Changed one to two.\nTest 2 fails, as it did before."),
    ]);
    home.write("a.txt", "one\n");
    let commands: [&[&str]; 9] = [
        &["goal", "list"],
        &["goal", "add", "change a.txt"],
        &["goal", "wait", "1"],
        &["say", "1", "yes"],
        &["goal", "wait", "1"],
        &["attach"],
        &["goal", "show", "1"],
        &["goal", "list"],
        &["session", "list"],
    ];
    snapshot("goal", &commands.map(|command| screen(&home, &[], command)).concat());
}

#[test]
fn each_mistake_gets_one_line_and_the_next_step() {
    let home = Home::bare(RX);
    let mut shown = screen(&home, &[], &["goal", "add", "work"]);
    shown += &screen(&home, &[("REASONIX_BASE_URL", "http://localhost:1/v1")], &["run", "hi"]);
    shown += &screen(&home, &[("REASONIX_BASE_URL", "localhost:1")], &["run", "hi"]);
    shown += &screen(&home, &[("DEEPSEEK_API_KEY", "“sk”")], &["run", "hi"]);
    for command in
        [&["goal", "show", "9"][..], &["attach", "nope"], &["attach"], &["say", "9", "hi"], &["goal", "add", " "]]
    {
        shown += &screen(&home, &[], command);
    }
    for config in [
        "default_model = \"a\"\n\n[provider]\napi_key = sk-secret-0123456789",
        "[provider]\nmodel = \"a\"\nbase_url = 7",
        "\n[[providers]]\nname = \"a\"\nbase_url = \"http://localhost:1\"",
        "[daemon]\nmax_active_goals = 0",
        "[provider]\nbase_url = \"http://localhost:1\"\nmodel = \"a\"\napi_key_env = \"MY_KEY\"",
    ] {
        fs::write(home.config.join("config.toml"), config).unwrap();
        shown += &screen(&home, &[], &["goal", "add", "work"]);
    }
    snapshot("mistakes", &shown);
    assert_eq!(home.ok(&["session", "list", "--json"]), "[]");
}

#[test]
fn a_dead_server_is_named() {
    let url = format!("http://{}/v1", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let run = Home::bare(RX).rx_with(&[("REASONIX_BASE_URL", &url), ("REASONIX_MODEL", "a")], &["run", "hi"]).exits(1);
    has(&run.stderr, &format!("error: cannot connect to {}", url.trim_end_matches("/v1")));
    has(&run.stderr, "hint: Check that the server is running");
}

#[test]
fn run_keeps_the_reply_and_the_progress_apart() {
    let (model, home) = scripted([text("First a look.").and(bash("echo seen")), text("The answer.")]);
    let mut task = tempfile::tempfile().unwrap();
    task.write_all(b"from\nstdin\n").and_then(|()| std::io::Seek::rewind(&mut task)).unwrap();
    let run = RunningProcess::start(home.command(&["run", "-"]).stdin(task)).finish().exits(0);
    assert_eq!(run.stdout, "The answer.\n");
    has(&on_any_sandbox(&run.stderr), "First a look.\n• bash echo seen\n    seen\n    [exit 0]\nsession 1, 2 steps");
    assert_eq!(model.last().said_by("user"), ["from\nstdin"]);
    assert!(is_gapless(&home.rx(&["run", "--json", "again"]).exits(0).json_lines()));
    home.rx(&["run"]).exits(2);
}

#[test]
fn outside_text_stays_text() {
    let nasty = "a\x1b]0;title\x07\u{9b}2J\n```\n<script>";
    let (_model, home) =
        scripted([text(nasty).and(bash(format!("echo '{nasty}'"))).and(write(nasty, "")), claim("waiting", nasty)]);
    home.ok(&["goal", "add", nasty]);
    home.settled("1");
    for command in [
        "attach 1",
        "attach 1 --json",
        "goal list",
        "goal show 1",
        "goal wait 1",
        "session list",
        "session show 1",
        "session export 1",
    ] {
        // With colour off, escape codes would be stripped whether or not they were ours.
        let shown = home.rx_with(&[("CLICOLOR_FORCE", "1")], &command.split(' ').collect::<Vec<_>>()).stdout;
        assert!(
            shown.contains("title") && !shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}']),
            "{command}: {shown:?}"
        );
    }
    has(&home.ok(&["session", "export", "1"]), "````text\na␛]0;title␇\u{fffd}2J\n```\n<script>\n````");
}

#[test]
fn the_first_request_is_what_review_last_saw() {
    let (model, home) = scripted([complete()]);
    home.ok(&["goal", "add", "--attach", "the objective"]);
    let request = model.last();
    assert!(request.raw.len() < 10_000, "{}", request.raw.len());
    let tools = request.body["tools"].as_array().unwrap().iter().map(|tool| tool["function"].to_string());
    let parts: Vec<String> =
        request.said_by("system").into_iter().chain(tools).chain(request.said_by("user")).collect();
    snapshot(
        "first_request",
        &parts
            .join("\n\n")
            .replace(&jiff::Zoned::now().date().to_string(), "DATE")
            .replace(std::env::consts::ARCH, "ARCH")
            .replace(home.root.to_str().unwrap(), "ROOT")
            .replace(std::env::consts::OS, "OS"),
    );
}
