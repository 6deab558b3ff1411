//! The Windows build under Wine: its named pipe, job objects and paths. `.ci/platforms` builds it.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use reasonix_testkit::*;
use serde_json::json;

/// Wine 8 lacks the one function of this library that std calls.
const RANDOMNESS: &str = "char SystemFunction036(void *, unsigned);
int ProcessPrng(void *bytes, unsigned count) { return SystemFunction036(bytes, count); }";
const NAP: &str = "void Sleep(unsigned); int main(void) { Sleep(300000); }";

fn on_drive(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

/// One test, since a Wine prefix is slow to make.
#[test]
fn goals_run_survive_a_crash_and_keep_to_their_walls() {
    let model = ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("files", 0) => {
            read("SRC\\Old.txt").and(edit("src/old.txt", "a\nb", "a\nx")).and(write("new\\made.txt", "made"))
        }
        ("files", 1) => write("SECRETS/key", "x")
            .and(write("..\\outside", "x"))
            .and(write("a.txt:stream", "x"))
            .and(write(".GIT\\config", "x")),
        ("files", 2) => bash("echo from cmd>said.txt & exit 3"),
        ("jobs", 0) => call("bash", json!({"command": "cmd /c nap timed", "timeout_seconds": 5})),
        ("jobs", 1) => bash("cmd /c nap crashed"),
        _ => complete(),
    });
    let tools = Home::bare("true");
    for (source, arguments) in [(RANDOMNESS, &["-shared", "-o", "bcryptprimitives.dll"][..]), (NAP, &["-o", "nap.exe"])]
    {
        RunningProcess::start(tools.program("x86_64-w64-mingw32-gcc", arguments).arg(tools.write("source.c", source)))
            .finish()
            .exits(0);
    }
    let wrapper = tools.work.join("rx");
    let (rx, folder) = (std::env::var("WINDOWS_RX").expect("WINDOWS_RX names rx.exe"), tools.work.display());
    let wine = format!(
        "env WINEPREFIX={folder}/prefix WINEPATH={folder} WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= REASONIX_SHELL=cmd wine"
    );
    fs::write(&wrapper, format!("#!/bin/sh\nREASONIX_HOME=Z:$REASONIX_HOME exec {wine} {rx} \"$@\"\n")).unwrap();
    fs::set_permissions(&wrapper, fs::Permissions::from_mode(0o755)).unwrap();
    let home = Home::new(&wrapper, &model);
    home.configure("[permissions]\ndeny = [\"Edit(secrets/**)\"]");
    home.write("src/old.txt", "a\r\nb\r\n");

    let status = home.rx(&["daemon", "start", "--json"]).exits(0).json();
    assert!(status["socket"].as_str().unwrap().starts_with(r"\\.\pipe\reasonixd-"), "{status}");
    let request =
        fs::File::open(tools.write("request", r#"{"jsonrpc":"2.0","id":1,"method":"daemon.status"}"#)).unwrap();
    assert_eq!(RunningProcess::start(home.command(&["rpc"]).stdin(request)).finish().exits(0).json()["result"], status);

    home.ok(&["goal", "add", "files"]);
    assert_eq!(home.settled("1"), "waiting/approval");
    home.ok(&["approve", "1.1"]);
    assert_eq!(home.settled("1"), "completed");
    let goal = home.goal("1");
    assert_eq!(goal["workspace"], on_drive(&home.work));
    assert_eq!(goal["changed_files"], json!(["new/made.txt", "said.txt", "src/old.txt"]));
    assert_eq!([home.read("src/old.txt"), home.read("said.txt")], ["a\r\nx\r\n", "from cmd \r\n"]);
    let outcomes: Vec<_> =
        home.events_of("1", "call_finished").iter().map(|result| result["outcome"].clone()).collect();
    assert_eq!(
        outcomes,
        ["ok", "ok", "ok", "refused", "refused", "error", "refused", "error", "ok"],
        "{:#?}",
        model.results()
    );
    home.ok(&["rewind", "1"]);
    assert_eq!(
        (home.read("src/old.txt").as_str(), home.has("new"), home.has("said.txt")),
        ("a\r\nb\r\n", false, false)
    );

    let runs = |mark: &str| {
        let lines =
            fs::read_dir("/proc").unwrap().flatten().filter_map(|entry| fs::read(entry.path().join("cmdline")).ok());
        lines
            .map(|line| String::from_utf8_lossy(&line).replace('\0', " "))
            .any(|line| line.starts_with(&format!("nap {mark}")))
    };
    home.ok(&["goal", "add", "jobs", "--permission-mode", "danger-full-access"]);
    eventually("the first command runs", || runs("timed"));
    eventually("only the second command runs", || runs("crashed") && !runs("timed"));
    RunningProcess::start(&mut tools.program("sh", &["-c", &format!("{wine} taskkill /F /PID {}", status["pid"])]))
        .finish()
        .exits(0);
    eventually("it has died with the daemon", || !runs("crashed"));
    assert_eq!(home.settled("2"), "completed");
    let outcomes: Vec<_> =
        home.events_of("2", "call_finished").iter().map(|result| result["outcome"].clone()).collect();
    assert_eq!(outcomes, ["timed_out", "unknown", "ok"]);
    home.ok(&["daemon", "stop"]);
    home.rx(&["daemon", "status"]).exits(1);
}
