//! The file tools: they change what was asked, and nothing else.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{MetadataExt, PermissionsExt, symlink},
};

use reasonix_testkit::*;
use serde_json::json;

use crate::*;

#[track_caller]
fn check_edit(before: &[u8], old: &str, new: &str, after: &[u8]) -> Vec<String> {
    let (home, results) = play(|home| drop(home.write("f", before)), [read("f").and(edit("f", old, new))]);
    assert_eq!(fs::read(home.work.join("f")).unwrap(), after, "{results:?}");
    results
}

#[test]
fn an_edit_keeps_line_ends_and_encoding() {
    check_edit(b"a\r\nb\r\nc\r\n", "a\nb", "a\nx\nb", b"a\r\nx\r\nb\r\nc\r\n");
    assert_eq!(check_edit(b"\xFF\xFEh\0i\0", "hi", "ho", b"\xFF\xFEh\0o\0"), ["1\thi", "Edited f at line 1."]);
    for ending in ["", "\n", "\n\n"] {
        check_edit(format!("a\nb{ending}").as_bytes(), "a", "A", format!("A\nb{ending}").as_bytes());
    }
}

#[test]
fn an_edit_that_is_refused_leaves_the_file_as_it_was() {
    has(&check_edit(b"a\nb\na\n", "a", "c", b"a\nb\na\n")[1], "f was not changed: old_string matches 2 times");
}

#[test]
fn what_grep_shows_of_a_file_in_another_encoding_can_be_passed_to_edit_file() {
    let (model, home) = served_by(ScriptedModel::with(|request| match request.step() {
        0 => call("grep", json!({"pattern": "caf"})),
        1 => request.said_by("tool")[0].lines().fold(ScriptedReply::default(), |reply, found| {
            let (name, line) = found.split_once(":1:").unwrap();
            reply.and(edit(name, line, &line.replace("caf", "th")))
        }),
        _ => text("done"),
    }));
    let files = |word: &str| {
        let utf16 = format!("{word}e au lait\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let chinese = b" \xD5\xE2\xCA\xC7\xD2\xBB\xB8\xF6\xD6\xD0\xCE\xC4\xD7\xA2\xCA\xCD\n";
        let with = |rest: &[u8]| [word.as_bytes(), rest].concat();
        [("gbk", with(chinese)), ("latin1", with(b"\xE9 cr\xE8me\n")), ("utf16", utf16)]
    };
    for (name, bytes) in files("caf") {
        home.write(name, bytes);
    }
    home.ok(&["run", "go"]);
    assert_eq!(model.results()[0], "gbk:1:caf 这是一个中文注释\nlatin1:1:café crème\nutf16:1:cafe au lait");
    for (name, bytes) in files("th") {
        assert_eq!(fs::read(home.work.join(name)).unwrap(), bytes, "{name}");
    }
}

#[test]
fn multi_edit_makes_all_its_edits_or_none() {
    let edits = |last: &str| {
        let edits = json!([{"old_string": "a", "new_string": "b", "replace_all": true}, {"old_string": last, "new_string": "!"}]);
        call("multi_edit", json!({"path": "f", "edits": edits}))
    };
    let (home, results) = play(|home| drop(home.write("f", "a a c")), [edits("z"), read("f"), edits("b c")]);
    has(&results[0], "In edit 2 of 2");
    assert_eq!((results[1].as_str(), home.read("f").as_str()), ("1\ta a c", "b !"));
}

#[test]
fn a_file_keeps_its_mode_and_its_form() {
    for mode in [0o755, 0o600] {
        let prepare = |home: &Home| {
            fs::set_permissions(home.write("run.sh", "\u{feff}a\r\n"), Permissions::from_mode(mode)).unwrap()
        };
        let look = || bash("ls -l run.sh | cut -c1-10");
        let (home, results) = play(prepare, [look(), edit("run.sh", "a", "b"), look(), write("run.sh", "c\nd\n")]);
        assert_eq!(results[0], results[2]);
        assert_eq!(home.work.join("run.sh").metadata().unwrap().mode() & 0o777, mode);
        assert_eq!(home.read("run.sh"), "\u{feff}c\r\nd\r\n");
        assert_eq!(fs::read_dir(&home.work).unwrap().count(), 1);
    }
}

#[test]
fn links_stay_links_and_special_files_are_left_alone() {
    let prepare = |home: &Home| {
        symlink(home.write("real", "one"), home.work.join("soft")).unwrap();
        fs::hard_link(home.write("first", "one"), home.work.join("second")).unwrap();
        fs::set_permissions(home.write("locked", "one"), Permissions::from_mode(0o444)).unwrap();
        assert!(home.program("mkfifo", &["pipe"]).status().unwrap().success());
    };
    let calls = ["soft", "first", "locked"].map(|name| edit(name, "one", "twenty"));
    let (home, results) = play(prepare, [&calls[..], &[read("pipe"), write("pipe", "x"), read(".")]].concat());
    assert!(home.work.join("soft").is_symlink());
    assert_eq!(["real", "second", "locked"].map(|name| home.read(name)), ["twenty", "twenty", "one"]);
    has(&results[2], "read-only");
    has(&results[3], "not a regular file");
    has(&results[4], "not a regular file");
    has(&results[5], "Use ls");
}

#[test]
fn a_write_is_refused_if_the_file_changed_since_it_was_read() {
    let latch = Latch::default();
    let (model, home) = scripted([
        read("f"),
        write("f", "model").and(edit("f", "one", "two")).held_by(&latch),
        read("f"),
        edit("f", "one", "two"),
        text("done"),
    ]);
    home.write("f", "one");
    let run = home.spawn(&["run", "go"]);
    model.await_requests(2);
    home.write("f", "one, and mine");
    latch.open();
    run.finish().exits(0);
    for result in &model.results()[1..3] {
        has(result, "has changed since you last read it");
    }
    assert_eq!(home.read("f"), "two, and mine");
}

#[test]
fn long_lines_are_shortened_and_say_so() {
    let prepare = |home: &Home| {
        home.write("min.js", format!("needle{}", "x".repeat(70_000)));
        home.write("b.txt", "a needle\n");
    };
    let (_, results) = play(prepare, [call("grep", json!({"pattern": "needle"})), read("min.js")]);
    has(&results[0], "b.txt:1:a needle\nmin.js:1:needle");
    for result in results {
        has(&result, "shortened");
        assert!(result.len() < 3000);
    }
}

#[test]
fn a_binary_file_gets_a_short_notice() {
    let bytes: Vec<u8> = (0..=255).cycle().take(1 << 20).collect();
    let (_, results) =
        play(|home| drop(home.write("data.txt", bytes)), [read("data.txt"), edit("data.txt", "abc", "x")]);
    assert_eq!(
        results,
        ["data.txt is a binary file of 1048576 bytes, so it is not shown.", "Error: data.txt is a binary file."]
    );
}

#[test]
fn a_read_gives_the_page_that_was_asked_for_or_says_that_there_is_no_file() {
    let page = call("read_file", json!({"path": "f", "offset": 2, "limit": 1}));
    let (_, results) = play(|home| drop(home.write("f", "a\nb\nc\n")), [page, read("g")]);
    assert_eq!(results[0], "2\tb\n[Lines 2-2 of 3. For more, use offset 3.]");
    has(&results[1], "g does not exist");
}

#[test]
fn searches_skip_what_git_ignores() {
    let prepare = |home: &Home| {
        for name in ["src/a.rs", "src/deep/b.rs", "target/c.rs", ".github/d.yml"] {
            home.write(name, "one\r\nNeedle\r\n");
        }
        home.write(".gitignore", "target\n");
        home.commit_all();
    };
    let (_, results) = play(
        prepare,
        [
            call("glob", json!({"pattern": "*.rs"})),
            call("glob", json!({"pattern": "src/*.rs"})),
            call("grep", json!({"pattern": "(?i)needle$"})),
            call("grep", json!({"pattern": "Needle", "path": "src", "glob": "a.*", "context": 1})),
            call("ls", json!({})),
            call("grep", json!({"pattern": "f("})),
        ],
    );
    assert_eq!(
        results[..5],
        [
            "src/a.rs\nsrc/deep/b.rs",
            "src/a.rs",
            ".github/d.yml:2:Needle\nsrc/a.rs:2:Needle\nsrc/deep/b.rs:2:Needle",
            "src/a.rs-1-one\nsrc/a.rs:2:Needle",
            ".git/\n.github/\n.gitignore\nsrc/\ntarget/",
        ]
    );
    has(&results[5], "backslash");
}

#[test]
fn a_move_never_overwrites() {
    let mv = |from: &str, to: &str| call("move_file", json!({"source_path": from, "destination_path": to}));
    let (home, results) =
        play(|_| {}, [write("a", "1").and(write("b", "2")), mv("a", "b"), mv("a", "new/c"), mv("a", "d/e")]);
    has(&results[2], "already exists");
    has(&results[4], "does not exist");
    assert_eq!(
        (home.read("b").as_str(), home.read("new/c").as_str(), home.has("a"), home.has("d")),
        ("2", "1", false, false)
    );
}

#[test]
fn a_wrong_call_is_told_what_is_right() {
    let (_, results) =
        play(|_| {}, [call("cat", json!({})), call("read_file", json!({"which": "a"})), claim("done", "")]);
    has(&results[0], "The tools are read_file, ");
    has(&results[1], "missing field `path`");
    has(&results[2], "`completed`");
}
