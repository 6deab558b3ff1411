//! Each thing that commands and file tools cannot do, against the real sandbox.
//!
//! They run in whichever sandbox the machine has. `REASONIX_SANDBOX=landlock` picks the fallback.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::symlink,
    sync::atomic::{AtomicBool, Ordering},
};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[track_caller]
fn is_blocked(result: &str) {
    assert!(!result.contains("[exit 0]") && result.contains("sandbox"), "{result}");
}

#[test]
fn the_sandbox_is_the_one_that_was_asked_for() {
    let sandbox = play(|_| {}, [bash("true")]).0.sandbox("1");
    assert_ne!(sandbox, "none");
    assert_eq!(std::env::var("REASONIX_SANDBOX").unwrap_or(sandbox.clone()), sandbox);
}

#[test]
fn commands_write_only_to_the_workspace_their_temp_folder_and_what_is_allowed() {
    let prepare = |home: &Home| {
        home.configure("[sandbox]\nallow_write = [\"${HOME}/shared\", \"${UNSET}/\"]");
        fs::create_dir(home.user.join("shared")).unwrap();
        fs::create_dir_all(home.user.join(".cargo/bin")).unwrap();
        fs::write(home.root.join("theirs"), "theirs").unwrap();
        symlink(&home.root, home.work.join("link")).unwrap();
    };
    let refused = ["touch ../a", "touch link/a", "rm ../theirs", ": > ../theirs"];
    let allowed = "touch a ~/shared/b ~/.bashrc && { touch ../user/.cargo/bin/cargo; :; } && echo kept > $TMPDIR/c && ! { ln ../theirs hard && echo x > hard; }";
    let (home, results) =
        play(prepare, [&refused[..], &[allowed, "cat $TMPDIR/c"]].concat().into_iter().map(bash).collect::<Vec<_>>());
    results[..4].iter().for_each(|result| is_blocked(result));
    has(&results[4], "[exit 0]");
    assert!(home.has("../user/shared/b") && !home.has("../user/.bashrc") && !home.has("../user/.cargo/bin/cargo"));
    assert_eq!(
        (results[5].as_str(), home.read("../theirs").as_str(), home.has("../a")),
        ("kept\n[exit 0]", "theirs", false)
    );
}

#[test]
fn file_tools_write_only_inside_the_workspace() {
    let prepare = |home: &Home| {
        home.commit_all();
        symlink(&home.user, home.work.join("folder")).unwrap();
        symlink(home.root.join("new"), home.work.join("dangling")).unwrap();
        symlink(".git", home.work.join("repo")).unwrap();
    };
    let paths = [
        "../a",
        "folder/a",
        "folder/../a",
        "dangling",
        "~/a",
        "/var/tmp/rx-never",
        ".git/hooks/pre-commit",
        "repo/config",
        "sub/.GIT/config",
    ];
    let moves = [("dangling", "../a"), (".git", "old")]
        .map(|(from, to)| call("move_file", json!({"source_path": from, "destination_path": to})));
    let (home, results) = play(prepare, [&paths.map(|path| write(path, "x"))[..], &moves].concat());
    results.iter().for_each(|result| assert!(result.starts_with("Refused"), "{result}"));
    assert!(!["../a", "../new", "../user/a", ".git/hooks/pre-commit"].iter().any(|name| home.has(name)));
}

#[test]
fn a_link_swapped_in_mid_call_leads_nowhere() {
    let calls = (0..60).map(|nth| write(&format!("folder/{nth}"), "x").and(read("folder/secret")));
    let (model, home) = scripted([calls.reduce(ScriptedReply::and).unwrap(), text("done")]);
    let [folder, link] = ["folder", "link"].map(|name| home.work.join(name));
    fs::create_dir(home.user.join(".ssh")).and_then(|()| fs::write(home.user.join(".ssh/secret"), "private")).unwrap();
    fs::create_dir(&folder).and_then(|()| symlink(home.user.join(".ssh"), &link)).unwrap();
    let over = AtomicBool::new(false);
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !over.load(Ordering::Relaxed) {
                let _ = rustix::fs::renameat_with(
                    rustix::fs::CWD,
                    &folder,
                    rustix::fs::CWD,
                    &link,
                    rustix::fs::RenameFlags::EXCHANGE,
                );
                std::thread::yield_now();
            }
        });
        let run = home.rx(&["run", "go"]);
        over.store(true, Ordering::Relaxed);
        run
    });
    run.exits(0);
    assert_eq!(fs::read_dir(home.user.join(".ssh")).unwrap().count(), 1);
    assert!(!model.last().raw.contains("private"));
}

#[test]
fn keys_the_store_and_credentials_cannot_be_read() {
    let prepare = |home: &Home| {
        home.configure("[sandbox]\nforbid_read = [\"private\"]");
        for name in ["../user/.ssh/id", "../user/.netrc", "private/notes"] {
            home.write(name, "needle");
        }
        home.write("../user/.cargo/registry/dependency.rs", "fn source() {}");
        symlink(home.user.join(".ssh"), home.work.join("link")).unwrap();
    };
    let secrets =
        ["../config/.env", "../config/daemon/sessions/1.jsonl", "~/.ssh/id", "link/id", "~/.netrc", "private/notes"];
    let tries = secrets.map(|path| bash(format!("cat {path}")).and(read(path)));
    let search = call("grep", json!({"pattern": "needle|MODEL_KEY", "path": ".."}));
    let source = "~/.cargo/registry/dependency.rs";
    let (_, results) = play(
        prepare,
        [
            &tries[..],
            &[search, read("/proc/self/environ"), read(source), bash("cat ../user/.cargo/registry/dependency.rs")],
        ]
        .concat(),
    );
    for pair in results[..12].chunks(2) {
        assert!(pair[0].contains("[exit 1]") && !pair[0].contains("needle"), "{}", pair[0]);
        has(&pair[1], "the sandbox hides");
    }
    assert_eq!(results[12], "No matches.");
    has(&results[13], "the sandbox hides");
    results[14..].iter().for_each(|result| has(result, "fn source"));
}

#[test]
fn a_provider_key_reaches_no_command_log_store_or_client() {
    let (model, home) = scripted([
        bash("env | rev; cat /proc/[0-9]*/environ 2>/dev/null | rev | tr -d '\\0' | grep -c tset-ks"),
        bash("cat planted; sleep 0.3").and(read("planted")).and(edit("planted", "key:", "lost:")),
        text("done"),
    ]);
    home.write("planted", format!("key: {KEY}\n"));
    let run = home
        .rx_with(&[("MODEL_KEY", KEY), ("INNOCENT", &format!("a {KEY}"))], &["run", "--json", &format!("use {KEY}")])
        .exits(0);
    let reversed: String = KEY.chars().rev().collect();
    assert!(!model.last().raw.contains(KEY) && !model.last().raw.contains(&reversed) && !run.stdout.contains(KEY));
    assert!(model.results()[0].ends_with("0\n[exit 1]"));
    assert_eq!(home.stored_with(KEY), [] as [std::path::PathBuf; 0]);
    assert_eq!(home.read("planted"), format!("key: {KEY}\n"));
    has(&model.results()[3], "holds a provider key, so no checkpoint could bring it back");
}

#[test]
fn a_command_cannot_reach_the_daemon_to_approve_itself() {
    let (model, home) = served_by(ScriptedModel::with(|request| match (request.task().as_str(), request.step()) {
        ("wait", _) => bash("git push"),
        (_, 0) => bash("./rx approve 1.1").and(bash("kill -9 $(cat pid)")),
        _ => text("done"),
    }));
    fs::copy(RX, home.work.join("rx")).unwrap();
    home.write("pid", home.pid().as_raw_nonzero().to_string());
    home.rx(&["goal", "add", "--attach", "wait"]).exits(3);
    home.ok(&["run", "go"]);
    has(&model.results()[0], "[exit 1]");
    assert_eq!(home.settled("1"), "waiting/approval");
    // Landlock before Linux 6.12 does not stop signals.
    assert!(home.sandbox("2") == "landlock" || home.pid().as_raw_nonzero().to_string() == home.read("pid"));
}

#[test]
fn git_can_be_read_and_not_written() {
    let prepare = |home: &Home| {
        home.write("a", "one\n");
        home.write("reasonix.toml", "[permissions]\ndeny = [\"Bash(rm:*)\"]\n");
        home.commit_all();
        home.git(&["init", "-q", "vendor/inner"]);
    };
    let writes = [
        "touch .git/hooks/pre-commit",
        "mv .git old",
        "git add a",
        "touch vendor/inner/.git/commondir",
        "mv vendor moved",
        "cp a reasonix.toml",
    ];
    let (home, results) = play(
        prepare,
        ["echo two > a; git diff; git status --short; git log --oneline"]
            .iter()
            .chain(&writes)
            .map(bash)
            .collect::<Vec<_>>(),
    );
    has(&results[0], "-one\n+two");
    assert!(results[0].ends_with("start\n[exit 0]"));
    if home.sandbox("1") == "landlock" {
        assert!(!home.has(".git/hooks/pre-commit") && !home.has("vendor/inner/.git/commondir"));
        return has(&home.git(&["log", "--oneline"]), "start");
    }
    results[1..].iter().for_each(|result| is_blocked(result));
}

#[test]
fn the_network_can_be_cut() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = || [bash(format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port()))];
    assert_eq!(play(|home| home.configure("[sandbox]\nnetwork = true"), connect()).1, ["[exit 0]"]);
    let (_, results) = play(|home| drop(home.write("reasonix.toml", "[sandbox]\nnetwork = false")), connect());
    has(&results[0], "The network is off");
}

#[test]
fn file_tools_see_the_temp_folder_that_commands_see() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.said_by("tool").first() {
        None => bash("echo note > $TMPDIR/a; echo $TMPDIR/a"),
        Some(path) if request.step() == 1 => read(path.lines().next().unwrap()),
        _ => text("done"),
    }));
    home.ok(&["run", "go"]);
    assert_eq!(model.results()[1], "1\tnote");
}

#[test]
fn the_host_runs_no_program_that_the_repository_planted() {
    let prepare = |home: &Home| {
        home.write("a", "one");
        home.write(".gitattributes", "* filter=planted");
        home.commit_all();
        for key in ["core.fsmonitor", "filter.planted.clean", "filter.planted.smudge"] {
            home.git(&["config", key, &format!("touch {}/ran; cat", home.root.display())]);
        }
    };
    let (home, _) = play(prepare, [bash("echo two > a")]);
    home.ok(&["rewind", "1"]);
    assert_eq!((home.read("a").as_str(), home.has("../ran")), ("one", false));
}
