//! Instructions, the environment summary, and a prompt that only grows.

use std::{fs, os::unix::fs::symlink};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

fn system(model: &ScriptedModel) -> String {
    model.last().said_by("system").concat()
}

#[test]
fn the_users_instructions_come_before_the_projects_and_a_link_adds_nothing() {
    let (model, home) = scripted([text("ok")]);
    fs::write(home.config.join("AGENTS.md"), "from the user").unwrap();
    home.write("REASONIX.md", "@docs/style.md");
    home.write("docs/style.md", "imported");
    home.write("AGENTS.md", "shared");
    symlink("AGENTS.md", home.work.join("CLAUDE.md")).unwrap();
    home.ok(&["run", "go"]);
    let system = system(&model);
    let places = ["from the user", "imported", "shared"].map(|part| system.find(part).expect(part));
    assert!(places.is_sorted() && system.matches("shared").count() == 1, "{system}");
}

#[test]
fn a_repository_cannot_use_instructions_to_send_secrets() {
    let (model, home) = scripted([text("ok")]);
    home.configure("[permissions]\ndeny = [\"Read(private.txt)\"]");
    let secret = home.write("../user/secret", "SECRET");
    symlink(&secret, home.work.join("CLAUDE.md")).unwrap();
    symlink(&secret, home.work.join("link")).unwrap();
    home.write("private.txt", "SECRET too");
    home.write("AGENTS.md", format!("@../user/secret\n@{}\n@link\n@private.txt\nkey {KEY}", secret.display()));
    let run = home.rx(&["run", "go"]).exits(0);
    assert!(!model.last().raw.contains("SECRET") && !model.last().raw.contains(KEY));
    assert_eq!(run.stderr.matches("warning: ").count(), 5, "{}", run.stderr);
}

#[test]
fn nested_instructions_come_once_when_work_enters_their_folder() {
    let (model, home) = scripted([read("top"), read("a/b/x"), read("a/y"), text("ok")]);
    for (name, text) in [
        ("top", ""),
        ("a/b/x", ""),
        ("a/y", ""),
        ("a/AGENTS.md", "rule A"),
        ("a/b/CLAUDE.md", "rule B"),
        ("c/AGENTS.md", "rule C"),
    ] {
        home.write(name, text);
    }
    home.ok(&["run", "go"]);
    home.crash();
    home.ok(&["run", "--session", "1", "more"]);
    let counts =
        |request: &ReceivedRequest| ["rule A", "rule B", "rule C"].map(|rule| request.raw.matches(rule).count());
    assert_eq!(
        model.requests().iter().map(counts).collect::<Vec<_>>(),
        [[0, 0, 0], [0, 0, 0], [1, 1, 0], [1, 1, 0], [1, 1, 0]]
    );
}

#[test]
fn whatever_changes_the_next_request_extends_the_last() {
    let (model, home) = scripted([text("ok")]);
    home.write("AGENTS.md", "old rule");
    home.commit_all();
    home.ok(&["run", "one"]);
    home.write("AGENTS.md", "new rule");
    home.write("Cargo.toml", "");
    home.ok(&["memory", "add", "a later fact"]);
    home.configure("[tools]\nbash_timeout_seconds = 5");
    home.ok(&["run", "--session", "1", "two"]);
    has(&model.last().said_by("user")[1], "new rule");
    home.crash();
    fs::remove_file(home.work.join("AGENTS.md")).unwrap();
    home.ok(&["run", "--session", "1", "--permission-mode", "read-only", "three"]);
    has(&model.last().said_by("user")[2], "no longer holds");
    has(&model.last().said_by("user")[2], "read-only");
    home.ok(&["run", "--session", "1", "four"]);
    assert_eq!(model.last().said_by("user")[3], "four");
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn the_environment_summary_is_bounded_and_scales_with_the_window() {
    let sizes = ["", "context_window = 8000"].map(|window| {
        let (model, home) = scripted([text("ok")]);
        home.configure(window);
        for nth in 0..600 {
            home.write(&format!("src/part{}/file{nth}.rs", nth % 50), "");
        }
        home.write(".gitignore", "target");
        home.write("target/junk", "");
        home.commit_all();
        home.write("Cargo.toml", "");
        home.ok(&["run", "go"]);
        let system = model.last().messages()[1]["content"].to_string();
        ["Build: cargo", "Git: main; ?? Cargo.toml", "Files: src/"].iter().for_each(|part| has(&system, part));
        assert!(!system.contains("target") && model.last().raw.len() < 10_000, "{}", model.last().raw.len());
        system.len()
    });
    assert!(sizes[1] + 500 < sizes[0], "{sizes:?}");
}

/// A model that runs 60 commands with long outputs, then makes `then` of the first stub's ref.
fn long_task(then: fn(&str) -> ScriptedReply) -> ScriptedModel {
    ScriptedModel::with(move |request| match request.step() {
        step @ ..60 => bash(format!("seq {step} 900; echo 标记{step}号")),
        60 => then(request.said_by("tool")[0].split('"').nth(1).unwrap_or_default()),
        _ => text("done"),
    })
}

#[test]
fn what_is_pruned_can_be_recalled_exactly_and_found() {
    let (model, home) = served_by(long_task(|reference| {
        call("recall", json!({"ref": reference}))
            .and(call("recall", json!({"query": "标记1号"})))
            .and(call("recall", json!({"ref": "99999"})))
    }));
    let config = home.config.join("config.toml");
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("0.006", "0.03")).unwrap();
    home.ok(&["run", "go"]);
    let (results, original) = (model.results(), &model.requests()[1].said_by("tool")[0]);
    assert!(
        results[0].starts_with("[Pruned")
            && !results[0].contains('\n')
            && results[44..60].iter().all(|result| result.len() > 3000)
    );
    assert_eq!(&results[60], original);
    assert_eq!(results[61].lines().count(), 2, "{}", results[61]);
    has(&results[62], "nothing has that ref");

    let hits = home.rx(&["session", "search", "标记0号", "--json"]).exits(0).json();
    assert_eq!((&hits[0]["source"], &hits[0]["excerpt"]), (&json!("output"), &json!("标记0号")));
    assert_eq!(&home.ok(&["session", "show", "1", "--event", &hits[0]["seq"].to_string()]), original);
}

#[test]
fn a_setting_keeps_everything_until_the_window_fills() {
    let (model, home) = served_by(long_task(|_| text("done")));
    let config = home.config.join("config.toml");
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("0.006", "0.03") + "[agent]\nprune = \"pressure\"")
        .unwrap();
    home.ok(&["run", "go"]);
    assert!(model.requests().windows(2).all(|pair| pair[1].extends(&pair[0])));
}

#[test]
fn a_search_reaches_the_middle_of_a_shortened_output() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        0 => bash("seq 20000 | sed 's/^10000$/NEEDLE/' | tr A-Z b-za"),
        1 => call("recall", json!({"query": "offemf"})),
        2 => call("recall", json!({"ref": request.said_by("tool")[1].split(' ').nth(1), "offset": 48_000})),
        _ => text("done"),
    }));
    home.ok(&["run", "go"]);
    assert!(!model.results()[0].contains("offemf"));
    has(&model.results()[2], "9999\noffemf\n10001");
    has(&home.ok(&["session", "search", "OFFEMF"]), "offemf");
}

#[test]
fn the_summary_of_git_names_no_hidden_file() {
    let (model, home) = scripted([text("Hi.")]);
    home.configure("[sandbox]\nforbid_read = [\"private\"]");
    home.commit_all();
    for name in ["private/deal.txt", "open.txt"] {
        home.write(name, "");
    }
    home.git(&["add", "-A"]);
    home.ok(&["run", "go"]);
    has(&model.last().raw, "A  open.txt");
    assert!(!model.last().raw.contains("deal.txt"));
}
