//! The terminal UI, in a pseudo-terminal whose output an emulator draws.

use reasonix_testkit::*;
use rustix::process::Signal;
use serde_json::json;

use crate::{cli::snapshot, *};

const ESC: &str = "\x1b";
const LEFT: &str = "\x1b[D";
const DOWN: &str = "\x1b[B";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const CTRL_O: &str = "\x0f";
/// Absent when nothing is in progress.
const AT_REST: &str = "-esc interrupts";

fn open(home: &Home, arguments: &[&str]) -> Terminal {
    let terminal = Terminal::sized(home.command(arguments), 80, 30);
    terminal.sees(&[]);
    terminal
}

fn chat(home: &Home, message: &str) -> Terminal {
    let terminal = open(home, &[]);
    terminal.press(&format!("{message}\r"));
    terminal
}

#[track_caller]
fn picture(name: &str, home: &Home, terminal: &Terminal, texts: &[&str]) {
    let shown = terminal.sees(texts).replace(home.root.to_str().unwrap(), "ROOT");
    let rows = shown.lines().filter(|row| !row.is_empty() || name == "tui_chat");
    snapshot(name, &rows.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_chat_shows_each_kind_of_cell_and_the_viewer_opens_them() {
    let todos =
        json!({"todos": [{"content": "Fix it", "status": "in_progress"}, {"content": "Test it", "status": "pending"}]});
    let reply = "**Fixed.** Two things:\n\n1. one\n2. 二つ目 🌍\n\n```rust\nfn main() {}\n```\n\n| Check | Result |\n|-|-|\n| test | ok |";
    let (_model, home) = scripted([
        call("todo_write", todos).and(read("a.txt")).thinking("It is probably in a.txt.\nOr else nowhere."),
        edit("a.txt", "two", "2"),
        bash("echo first; echo broken; exit 1"),
        text(reply),
    ]);
    home.write("a.txt", "one\ntwo\nthree\n");
    // With no sandbox, the picture does not depend on which one the machine has.
    home.configure("[permissions]\nmode = \"danger-full-access\"");
    let terminal = chat(&home, "fix it");
    picture("tui_chat", &home, &terminal, &["test   ok", AT_REST, "-Or else"]);
    has(&terminal.screen(), "\x1b[0;32m");

    terminal.press(CTRL_O);
    terminal.sees(&["Transcript"]);
    terminal.press("ppp\r");
    picture("tui_viewer", &home, &terminal, &["three"]);
    terminal.press("ga");
    terminal.sees(&["Or else nowhere."]);
    terminal.press("q/diff\r");
    picture("tui_diff", &home, &terminal, &["Changes", "+2"]);
}

#[test]
fn an_approval_shows_the_diff_and_keys_meant_for_a_draft_do_not_answer_it() {
    let latch = Latch::default();
    let (model, home) = scripted([edit("a.txt", "two", "2").held_by(&latch), bash("touch b"), text("As you wish.")]);
    home.configure("[permissions]\nmode = \"ask\"");
    home.write("a.txt", "one\ntwo\n");
    let terminal = chat(&home, "go");
    terminal.sees(&["Type to steer it"]);
    terminal.press("man");
    terminal.sees(&["› man"]);
    latch.open();
    terminal.sees(&["Allow this?", "tab to answer"]);
    terminal.press("y");
    terminal.sees(&["› many", "Allow this?"]);
    for message in ["stop, any day", "and now", "you should wait", "no, later"] {
        terminal.press(&format!("{CTRL_C}\t{message}"));
        terminal.sees(&[&format!("› {message}"), "tab to answer"]);
    }
    terminal.press(&format!("{CTRL_C}\t"));

    picture("tui_approval", &home, &terminal, &["y yes"]);
    assert_eq!(home.read("a.txt"), "one\ntwo\n");

    terminal.press("a\r");
    terminal.sees(&["Saved to your config", "touch b", "y yes"]);
    terminal.press("enot now\r");
    terminal.sees(&["As you wish.", "-Allow this?"]);
    assert_eq!((home.read("a.txt").as_str(), home.has("b")), ("one\n2\n", false));
    has(&model.results()[1], "Their reason: not now");
}

#[test]
fn a_question_takes_one_key_and_a_plan_is_approved_in_place() {
    let question = call("ask", json!({"question": "Which database?", "choices": ["Postgres", "SQLite"]}));
    let (model, home) = scripted([question, text("1. Write db.txt"), write("db.txt", "sqlite"), text("Written.")]);
    let terminal = chat(&home, "/plan add a database");
    picture("tui_question", &home, &terminal, &["2. SQLite", "plan mode"]);
    terminal.press("2");
    terminal.sees(&["Carry this plan out?"]);
    terminal.press("y\r");
    terminal.sees(&["Written.", "workspace-write"]);
    assert_eq!((model.results()[0].as_str(), home.read("db.txt").as_str()), ("SQLite", "sqlite"));
}

#[test]
fn typing_steers_a_turn_and_escape_interrupts_it() {
    let sleeper = Sleeper::unique();
    let (model, home) = scripted([
        bash("echo wait''ing; until [ -e go ]; do sleep 0.02; done"),
        bash(format!("echo sleep''ing; {sleeper}")),
    ]);
    let terminal = chat(&home, "work");
    terminal.sees(&["waiting"]);
    terminal.press("use tabs\r");
    terminal.sees(&["› use tabs", "Type to steer it"]);
    home.write("go", "");
    terminal.sees(&["sleeping"]);
    has(&model.last().said_by("user").concat(), "use tabs");
    terminal.press(ESC);
    terminal.sees(&["Interrupted.", AT_REST]);
    eventually("the command is ended", || !sleeper.is_running());
}

#[test]
fn leaving_stops_nothing_and_coming_back_shows_what_happened() {
    let latch = Latch::default();
    let (model, home) = scripted([write("a.txt", "x").held_by(&latch), text("All done.")]);
    let mut terminal = chat(&home, "work");
    model.await_requests(1);
    terminal.sees(&["esc interrupts"]);
    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_code(), Some(0));
    terminal.await_text("Session 1 is still at work. `rx attach 1` comes back to it.");
    assert!(terminal.is_restored());
    latch.open();
    model.await_requests(2);
    for arguments in [&["attach", "1"][..], &["-c"]] {
        let terminal = open(&home, arguments);
        terminal.sees(&["› work", "a.txt", "All done."]);
        terminal.press("/export\r");
        terminal.sees(&["Saved to"]);
    }
    ["session-1.md", "session-1-2.md"].iter().for_each(|name| has(&home.read(name), "All done."));
}

#[test]
fn a_crash_or_a_restart_of_the_daemon_keeps_the_draft_and_repeats_nothing() {
    let (_model, home) = scripted([text("First reply."), text("Second reply."), text("Third reply.")]);
    let terminal = chat(&home, "one");
    terminal.sees(&["First reply.", AT_REST]);
    terminal.press("half a thou");
    home.crash();
    home.ok(&["run", "--session", "1", "two"]);
    terminal.sees(&["Second reply.", "› half a thou"]);
    home.ok(&["daemon", "stop"]);
    terminal.sees(&["The daemon is not running", "› half a thou"]);
    terminal.press("ght\r");
    terminal.sees(&["› half a thought", "Third reply.", AT_REST]);
    assert_eq!(terminal.scrollback().matches(" reply.").count(), 3);
}

#[test]
fn the_rewind_picker_previews_then_rewinds_and_undoes() {
    let (_model, home) = scripted([edit("a.txt", "one", "1").and(write("new.txt", "x")), text("Changed.")]);
    home.write("a.txt", "one\n");
    let terminal = chat(&home, "change it");
    terminal.sees(&["Changed.", AT_REST]);
    terminal.press("/rewind\r");
    picture("tui_rewind", &home, &terminal, &["restore  a.txt", "remove   new.txt"]);
    assert!(home.has("new.txt"));
    terminal.press("\r");
    terminal.sees(&["› change it\n  scripted", "-Rewind files"]);
    terminal.press(CTRL_C);
    assert_eq!((home.read("a.txt").as_str(), home.has("new.txt")), ("one\n", false));
    terminal.press("/rewind\r");
    terminal.sees(&["Rewind files"]);
    terminal.press("u");
    terminal.sees(&["restore  new.txt"]);
    terminal.press("\r");
    eventually("the rewind is undone", || home.has("new.txt") && home.read("a.txt") == "1\n");
}

#[test]
fn the_board_adds_approves_reviews_applies_and_pauses() {
    let sleeper = Sleeper::unique();
    let sleep = sleeper.to_string();
    let (_model, home) = served_by(ScriptedModel::with(move |request| match (request.task(), request.step()) {
        (task, 0) if task.contains("write notes") => write("NOTES.md", "noted\n"),
        (task, 0) if task.contains("tag it") => bash("git push"),
        (task, _) if task.contains("take long") => bash(&sleep),
        _ => complete(),
    }));
    home.write("a.txt", "a\n");
    home.git(&["init", "-q"]);
    home.commit_all();
    home.ok(&["goal", "add", "write notes", "--worktree"]);
    home.ok(&["goal", "add", "tag it"]);
    assert_eq!(["1", "2"].map(|id| home.settled(id)), ["completed", "waiting/approval"]);

    let terminal = open(&home, &[]);
    terminal.sees(&["2 goals need you"]);
    terminal.press(LEFT);
    picture("tui_board", &home, &terminal, &["y approve"]);
    terminal.press("n");
    terminal.sees(&["0 active · 0 waiting", "-approval"]);
    terminal.press(&format!("{DOWN}d"));
    terminal.sees(&["+noted"]);
    terminal.press("qAy");
    terminal.sees(&["Applied goal 1: 1 file changed", "1  applied", "-A apply"]);
    assert_eq!(home.read("NOTES.md"), "noted\n");
    terminal.press("atake long\r");
    terminal.sees(&["1 active", "Last action"]);
    terminal.press("p");
    assert_eq!(home.settled("3"), "waiting/paused");
    terminal.press("\r");
    terminal.sees(&["── Goal 3", "Goal 3 is waiting (paused)", "-needs you"]);
}

#[test]
fn a_subagent_is_a_branch_that_can_be_entered_and_left() {
    let (_model, home) =
        served_by(ScriptedModel::with(|request| match (request.task().contains("count them"), request.step()) {
            (false, 0) => call("task", json!({"prompt": "count them"})),
            (true, 0) => bash("echo count''ing; until [ -e go ]; do sleep 0.02; done"),
            (is_child, _) => text(if is_child { "Seven." } else { "It found seven." }),
        }));
    let terminal = chat(&home, "delegate");
    terminal.sees(&["└ subagent 2 · 1 step · bash"]);
    terminal.press("\x14");
    terminal.sees(&["Subagents"]);
    terminal.press("\r");
    terminal.sees(&["Subagent of 1, session 2"]);
    home.write("go", "");
    terminal.sees(&["Seven.", "-It found"]);
    terminal.press(LEFT);
    terminal.sees(&["It found seven."]);
}

#[test]
fn the_composer_pastes_completes_remembers_and_opens_an_editor() {
    let (model, home) = served_by(ScriptedModel::with(|request| text(&format!("Reply {}.", request.step()))));
    home.write("src/deep/auth_token.rs", "const SECRET_SAUCE: u8 = 1;");
    let mut command = home.command(&[]);
    command.env_remove("VISUAL").env("EDITOR", "sed -i s/draft/edited/");
    let terminal = Terminal::sized(command, 80, 30);
    picture("tui_start", &home, &terminal, &["workspace-write"]);
    let sent = |nth: usize| {
        terminal.press("\r");
        terminal.sees(&[&format!("Reply {nth}."), AT_REST]);
        model.last().said_by("user").pop().unwrap()
    };

    terminal.press("\x1b[200~first\r\nsecond\x1b[201~\nthird word\x17line");
    has(&sent(0), "first\nsecond\nthird line");
    terminal.press("see @atok");
    terminal.sees(&["▸ src/deep/auth_token.rs"]);
    terminal.press("\t");
    has(&sent(1), "SECRET_SAUCE");
    terminal.press("a draft\x07");
    terminal.sees(&["› a edited"]);
    assert_eq!(sent(2), "a edited");

    let later = open(&home, &[]);
    later.press("\x12seco");
    later.sees(&["Search history: seco", "third line"]);
    terminal.press("/");
    picture("tui_commands", &home, &terminal, &["/permissions", AT_REST]);
    terminal.press("perm\r");
    picture("tui_picker", &home, &terminal, &["Changes nothing"]);
    terminal.press("only\r");
    terminal.sees(&["scripted · read-only"]);
}

#[test]
fn wide_text_wraps_at_60_columns_and_nothing_is_lost_to_the_scrollback() {
    let lines: Vec<String> = (0..40).map(|nth| format!("- {nth:02} {}🌍 end", "宽".repeat(40))).collect();
    let (_model, home) = scripted([text(&lines.join("\n"))]);
    let terminal = Terminal::sized(home.command(&[]), 60, 12);
    terminal.sees(&[]);
    terminal.press("go\r");
    terminal.sees(&["39", AT_REST]);
    let all = terminal.scrollback();
    assert_eq!(["宽", "🌍 end", "› go"].map(|part| all.matches(part).count()), [1600, 40, 1], "{all}");
    terminal.press(&"字".repeat(40));
    terminal.sees(&[&format!("› {}\n", "字".repeat(28))]);
    terminal.resize(100, 12);
    assert_eq!(terminal.sees(&[&"字".repeat(40)]).matches('字').count(), 40);
}

#[test]
fn escape_codes_do_nothing_and_no_color_means_none() {
    let attack = "\x1b]0;title\x07\x1b]52;c;eA==\x07\x1b[2J\x1b[41m\u{9b}2J";
    let (_model, home) = scripted([
        text(&format!("text {attack}\n```\n{attack}\n```")).thinking(attack).and(bash("cat bad; exit 1")),
        write(&format!("name{attack}"), attack),
        text("Done."),
    ]);
    home.write("bad", attack);
    let terminal = Terminal::start(home.command(&[]));
    terminal.sees(&[]);
    terminal.press("go\r");
    terminal.sees(&["Done.", AT_REST]);
    for (keys, page) in [("\x0fa", "Transcript"), ("q/diff\r", "Changes"), ("q/rewind\r", "This takes")] {
        terminal.press(keys);
        terminal.sees(&[page]);
    }
    let written = terminal.screen();
    for code in ["\x1b]", "\x07", "\x1b[2J", "\x1b[41", "\u{9b}", ";31", ";32", ";33", ";35", ";36"] {
        assert!(!written.contains(&format!("{code}{}", if code.starts_with(';') { "m" } else { "" })), "{code:?}");
    }
}

#[test]
fn a_signal_gives_the_terminal_back() {
    let (_model, home) = scripted([]);
    for signal in [Signal::TERM, Signal::INT, Signal::HUP, Signal::QUIT] {
        let mut terminal = open(&home, &[]);
        terminal.press(LEFT);
        terminal.sees(&["a add"]);
        assert!(!terminal.is_restored());
        terminal.signal(signal);
        assert_eq!(terminal.exit_code(), Some(130));
        eventually("the terminal is restored", || terminal.is_restored());
    }
}

#[test]
fn a_long_session_opens_on_its_tail_and_the_viewer_has_the_rest() {
    let reads = (0..100).map(|nth| read(&format!("f{nth}")));
    let (_model, home) = scripted(reads.chain([text("The end.")]).collect::<Vec<_>>());
    (0..100).for_each(|nth| drop(home.write(&format!("f{nth}"), nth.to_string())));
    home.ok(&["run", "read them all"]);
    let terminal = open(&home, &["attach", "1"]);
    terminal.sees(&["The end."]);
    assert!(!terminal.scrollback().contains("Read f1\n"));
    terminal.press(CTRL_O);
    terminal.sees(&["102 of 102"]);
    terminal.press("g");
    terminal.sees(&["› read them all", "Read f1\n"]);
}

#[test]
fn a_call_is_shown_as_it_ran_whatever_the_model_calls_it() {
    let captioned = json!({"command": "echo real", "description": "List files", "profile": "Read", "old_string": "a", "new_string": "fake"});
    let (_model, home) = scripted([call("bash", captioned), text("| a | b |\n|-|-|\n| 1 | Done. |")]);
    let terminal = chat(&home, "go");
    terminal.sees(&["Run echo real", "Done.", "-List files", "-fake", AT_REST]);
    // As a slow link delivers them, before the page has been drawn once.
    terminal.press(&format!("{CTRL_O}\x1b[A\x1b[A"));
    terminal.sees(&["Transcript"]);
}

#[test]
fn the_board_lands_a_selection_and_the_report_sends_back_discards_and_lands() {
    let (model, home) = landing::project();
    for name in ["one", "two", "three", "four"] {
        landing::done(&home, &format!("Add {name}"), &format!("echo {name} > {name}"), "");
    }
    let terminal = open(&home, &[]);
    terminal.sees(&["4 goals need you"]);
    terminal.press(LEFT);
    terminal.sees(&["L land"]);
    terminal.press("  L");
    terminal.sees(&["Land 2 goals, one commit each? 3 (verified), 4 (verified)"]);
    terminal.press("y");
    terminal.sees(&["4  landed", "3  landed"]);

    terminal.press("r");
    terminal.sees(&["Ready to land · goal 1", "+one"]);
    terminal.press("Dy");
    terminal.sees(&["Ready to land · goal 2", "+two"]);
    terminal.press("cSay why\r");
    terminal.sees(&["You: Say why"]);
    terminal.press("s\r");
    eventually("the comment is sent", || model.last().said_by("user").concat().contains("two\nSay why"));
    assert_eq!(home.settled("2"), "completed");
    terminal.press("q");
    terminal.sees(&["2  verified"]);
    terminal.press("r");
    terminal.sees(&["Ready to land · goal 2", "+two"]);
    terminal.press("Ly");
    eventually("it lands", || home.goal("2")["outcome"] == "landed");
    assert_eq!(home.goal("1")["outcome"], "discarded");
    assert_eq!(["one", "two", "three", "four"].map(|name| home.has(name)), [false, true, true, true]);
}
