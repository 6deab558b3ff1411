//! Rules, modes and commands as data, through one `check`.

use proptest::{prelude::*, test_runner::RngSeed};
use reasonix_proto::authority::Mode;

use super::{
    defaults::{DEFAULT_ASK, DEFAULT_ASK_RULES},
    *,
};

/// Each rule starts with `+` for allow, `?` for ask or `-` for deny.
fn policy(rules: &[&str]) -> Policy {
    let of = |sign| rules.iter().filter_map(|rule| rule.strip_prefix(sign)).map(|rule| rule.parse().unwrap()).collect();
    Policy { deny: of('-'), ask: of('?'), allow: of('+'), ..Policy::default() }
}

#[track_caller]
fn check(mode: Mode, rules: &[&str], action: PolicyAction, expected: &str) {
    let verdict = policy(rules).judge(mode, &action, None);
    let found = match &verdict {
        PolicyVerdict::Allow(_) => "allow",
        PolicyVerdict::Ask { .. } => "ask",
        PolicyVerdict::Deny { .. } => "deny",
    };
    assert_eq!(found, expected, "{action:?} under {rules:?}: {verdict:?}");
    if let PolicyVerdict::Ask { always, .. } = verdict
        && !always.is_empty()
    {
        let saved: Vec<String> = always.iter().map(|rule| format!("+{rule}")).collect();
        check(mode, &[rules, &saved.iter().map(String::as_str).collect::<Vec<_>>()].concat(), action, "allow");
    }
}

fn run(line: &str) -> PolicyAction<'_> {
    PolicyAction::Command { line, unconfined: None }
}

fn outside(line: &str) -> PolicyAction<'_> {
    PolicyAction::Command { line, unconfined: Some("it asks to".into()) }
}

fn file(name: &str) -> FileNames {
    FileNames { absolute: format!("/work/{name}"), relative: name.into(), aliases: Vec::new() }
}

fn write(name: &str) -> PolicyAction<'static> {
    PolicyAction::Write { tool: "write_file", files: vec![file(name)] }
}

#[test]
fn a_program_that_is_chosen_at_run_time_is_asked_about() {
    for line in [
        "g=git; $g clean -fdx",
        "git $verb -fdx",
        "timeout 5 \"${g}\" clean",
        "$(which git) clean",
        "`echo /bin/git` clean",
    ] {
        check(Mode::WorkspaceWrite, &[], run(line), "ask");
    }
    for line in
        ["\"$VENV/bin/pytest\" -q", "x=$(date); echo $x", "git log $range", "xargs grep $word", "command -v $tool"]
    {
        check(Mode::WorkspaceWrite, &[], run(line), "allow");
    }
}

const HIDING_PLACES: &[&str] = &[
    "git log && X",
    "git log || X",
    "git log; X",
    "git log | X",
    "git log & X",
    "git log\nX",
    "git log $(X)",
    "git log \"a $(X) b\"",
    "git log `X`",
    "git log <(X)",
    "git log > >(X)",
    "git log ${a:-$(X)}",
    "git log $((1 + $(X)))",
    "git log $(git log `X`)",
    "git log <<END\n$(X)\nEND",
    "git log <<< $(X)",
    "(git log; { X; })",
    "if git log; then git log; else X; fi",
    "for a in $(X); do git log; done",
    "while git log; do X; done",
    "case a in a) X;; esac",
    "[[ -n $(X) ]]",
    "f() { X; }",
    "a=$(X) git log",
    "a=($(X))",
    "bash -lc 'X'",
    "eval \"X\"",
];

#[test]
fn every_part_of_a_command_is_judged() {
    for place in HIDING_PLACES {
        let line = place.replace('X', "touch marker");
        check(Mode::Ask, &["+Bash(git *)", "+Bash(bash *)", "+Bash(eval *)"], run(&line), "ask");
        check(Mode::WorkspaceWrite, &["-Bash(touch:*)"], run(&line), "deny");
        check(Mode::WorkspaceWrite, &[], run(&line), "allow");
    }
    check(Mode::Ask, &["+Bash(git *)"], run("git log $(git rev-parse HEAD) 2>&1 >/dev/null && git 'status'"), "allow");
    check(Mode::Ask, &["+Bash(git *)"], run("git log '$(touch a)' <<'END'\n$(touch a)\nEND"), "allow");
}

#[test]
fn an_allow_rule_takes_no_other_spelling() {
    for line in ["gitk", "./git log", "PAGER=evil git log", "git log > file", "git log >& file", "sudo git log"] {
        check(Mode::Ask, &["+Bash(git:*)"], run(line), "ask");
    }
    check(Mode::Ask, &["+Bash(git:*)", "+Edit(out/*)"], run("git log > out/log"), "allow");
    check(Mode::Ask, &["+Bash(git:*)", "+Edit(out/*)"], run("git log > out/../log"), "ask");
    check(Mode::Ask, &["+Bash(git*)"], run("git log; rm a"), "ask");
}

#[test]
fn what_others_see_or_nobody_can_undo_asks_by_default() {
    for line in [
        "git push",
        "git -C sub -c a=b push origin",
        "/usr/bin/git \"push\"",
        "A=1 env B=2 timeout 5 git push",
        "git reset -q --hard HEAD~",
        "git clean -fd",
        "cargo +nightly publish",
        "python3 -m twine upload dist/*",
    ] {
        check(Mode::WorkspaceWrite, &[], run(line), "ask");
    }
    for line in ["git status", "git reset HEAD", "echo git push", "git log --grep 'git push'", "cargo test publish", ""]
    {
        check(Mode::WorkspaceWrite, &[], run(line), "allow");
    }
    check(Mode::WorkspaceWrite, &["+Bash(git push:*)"], run("cargo test && git push"), "allow");
    check(Mode::WorkspaceWrite, &["+Bash(git push:*)"], run("git clean -f && git push"), "ask");
}

#[test]
fn deny_beats_ask_beats_allow() {
    for mode in [Mode::Ask, Mode::WorkspaceWrite, Mode::DangerFullAccess] {
        check(mode, &["+Bash", "?Bash(ls:*)", "-Bash=ls -l"], run("ls -l"), "deny");
        check(mode, &["+Bash", "?Bash(ls:*)", "-Bash=ls -l"], run("ls"), "ask");
        check(mode, &["+Bash", "?Bash(ls:*)", "-Bash=ls -l"], run("lsof"), "allow");
        check(mode, &["+Edit", "-Edit(secrets/**)"], write("secrets/a/b"), "deny");
        check(mode, &["-Edit(secrets/**)"], run("echo a >> ./secrets/a"), "deny");
        check(mode, &["-Read(**/.env)"], PolicyAction::Read { tool: "grep", file: file(".env") }, "deny");
        check(mode, &["?recall"], PolicyAction::Other { tool: "recall", subject: "" }, "ask");
    }
}

#[test]
fn each_mode_has_its_own_reach() {
    for (mode, writing, running, leaving) in [
        (Mode::ReadOnly, "deny", "allow", "deny"),
        (Mode::Ask, "ask", "ask", "ask"),
        (Mode::WorkspaceWrite, "allow", "allow", "ask"),
        (Mode::DangerFullAccess, "allow", "allow", "allow"),
    ] {
        check(mode, &[], PolicyAction::Read { tool: "ls", file: file("a") }, "allow");
        check(mode, &[], write("a"), writing);
        check(mode, &[], run("make"), running);
        check(mode, &[], outside("make"), leaving);
    }
    check(Mode::ReadOnly, &["+Edit"], write("a"), "deny");
}

#[test]
fn leaving_the_sandbox_needs_a_rule_of_its_own() {
    let commit = &["+Bash", "+Edit", "+Unsandboxed(git commit:*)"];
    check(Mode::WorkspaceWrite, commit, outside("git commit -m 'a b'"), "allow");
    for line in ["git add .", "git commit && cat key", "git commit -m \"$(cat key)\"", "git commit > .git/config"] {
        check(Mode::WorkspaceWrite, commit, outside(line), "ask");
    }
    assert_eq!(
        widen_rule("Unsandboxed=git add . && git commit -m a", "git commit").as_deref(),
        Some("Unsandboxed(git commit:*)")
    );
    assert_eq!(
        [widen_rule("Bash=git commit", "rm"), widen_rule("Bash=git commit", " "), widen_rule("Edit=git", "git")],
        [None, None, None]
    );
}

#[test]
fn what_cannot_be_parsed_asks() {
    let deep = |open: &str, close: &str, depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
    for line in [
        "echo 'open",
        "if a",
        "a 99999999999999999999> b",
        &deep("$(", ")", 5000),
        &deep("(", ")", 5000),
        &deep("{ ", "; }", 5000),
        &deep("${a:-", "}", 5000),
        &deep("eval ", "", 5000),
    ] {
        check(Mode::WorkspaceWrite, &[], run(line), "ask");
    }
    let script = "python3 - <<'END'\nprint((((((((((((((((1))))))))))))))), \"don't\")\nEND";
    for line in [
        script,
        &deep("( ", " )", 12),
        &deep("a $(", ")", 7),
        "awk '{ print $1 }' a | sed 's/(a)/[b]/'",
        "ls !(a).rs {a,b}",
    ] {
        check(Mode::WorkspaceWrite, &[], run(line), "allow");
    }
}

#[test]
fn only_whole_rules_are_taken() {
    assert_eq!(DEFAULT_ASK_RULES.len(), DEFAULT_ASK.len());
    for text in ["", "Bash(ls", "(ls)", "git push", "Bash(ls) x"] {
        assert!(text.parse::<Rule>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 500, failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_denied_command_is_never_allowed_however_it_is_nested(places in prop::collection::vec(prop::sample::select(&HIDING_PLACES[..8]), 1..5)) {
        let line = places.iter().fold("touch marker".to_owned(), |inner, place| place.replace('X', &inner));
        let verdict = policy(&["+Bash(git:*)", "-Bash(touch:*)"]).judge(Mode::WorkspaceWrite, &run(&line), None);
        prop_assert!(!matches!(verdict, PolicyVerdict::Allow(_)), "{line}");
    }
}
