//! The words of a goal's commit and of its pull request.

use reasonix_proto::{Goal, verdict::Verdict};

use crate::host_text::abridge;

/// What the trailers that name a goal and its verdict begin with.
pub const GOAL_TRAILER: &str = "Reasonix-Goal:";
const VERDICT_TRAILER: &str = "Reasonix-Verdict:";
const MAX_SUBJECT_CHARS: usize = 72;
const MAX_BODY_BYTES: usize = 8000;

/// The first sentence of an objective, in a line that is cut at a word if it is long.
pub fn subject(objective: &str) -> String {
    let first_line = objective
        .lines()
        .map(|line| line.trim_start_matches(['#', '-', '*', '>', ' ', '\t']))
        .find(|line| !line.trim().is_empty());
    let line = first_line.unwrap_or("Do a goal's work").split(|c: char| c.is_control() || c.is_whitespace());
    let mut subject = String::new();
    let mut words = line.filter(|word| !word.is_empty()).peekable();
    while let Some(word) = words.next() {
        let room = MAX_SUBJECT_CHARS.saturating_sub(subject.chars().count() + usize::from(words.peek().is_some()));
        if word.chars().count() > room {
            if subject.is_empty() {
                subject.extend(word.chars().take(MAX_SUBJECT_CHARS - 1));
            }
            return format!("{}…", subject.trim_end_matches([' ', ',', ';', ':']));
        }
        subject += word;
        // An abbreviation such as "e.g." has a dot of its own inside.
        let ends_sentence = word.strip_suffix('.').is_some_and(|word| word.len() > 2 && !word.contains('.'));
        match words.peek() {
            Some(next) if !(ends_sentence && next.starts_with(char::is_uppercase)) => subject.push(' '),
            _ => break,
        }
    }
    subject.strip_suffix('.').filter(|rest| !rest.ends_with(['.', ' '])).unwrap_or(&subject).into()
}

/// What the model said of its work, less any line that could pass for one of the host's trailers.
fn summary_of(goal: &Goal) -> String {
    let summary = goal.landing.as_ref().and_then(|landing| landing.summary.as_ref()).or(goal.summary.as_ref());
    let text = abridge(summary.map_or("", |summary| summary.trim()), MAX_BODY_BYTES)
        .replace(|c: char| c.is_control() && !"\n\t".contains(c), "");
    let is_trailer = |line: &str| {
        [GOAL_TRAILER, VERDICT_TRAILER].iter().any(|key| line.to_lowercase().contains(&key.to_lowercase()))
    };
    text.lines().filter(|line| !is_trailer(line)).map(str::trim_end).collect::<Vec<_>>().join("\n").trim().into()
}

/// The message of the one commit that has a goal's work.
pub fn commit_message(goal: &Goal) -> String {
    let trailers = format!("{GOAL_TRAILER} {}\n{VERDICT_TRAILER} {}\n", goal.overview.id, goal.verdict);
    [subject(&goal.objective), summary_of(goal), trailers]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Text as a block of code in Markdown, where it can mention nobody, and can be no command to the forge.
fn fenced(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end().replace('\0', ""))
}

/// The body of a goal's pull request, which keeps what models say apart from what the host saw.
pub fn pull_request_body(goal: &Goal) -> String {
    let evidence = &goal.evidence;
    let mut body = format!("## The objective\n\n{}", fenced(&abridge(&goal.objective, MAX_BODY_BYTES)));
    body += &format!("\n## The model says\n\n{}", fenced(&summary_of(goal)));
    if !goal.findings.is_empty() {
        let findings: Vec<String> =
            goal.findings.iter().map(|finding| format!("{}\n{}", finding.headline(), finding.body)).collect();
        body += &format!(
            "\n## The reviewer, a model, says\n\n{}",
            fenced(&abridge(&findings.join("\n\n"), MAX_BODY_BYTES))
        );
    }
    body += &format!("\n## The host saw\n\n- Verdict: **{}**\n", goal.verdict);
    body.extend(
        goal.fails_before
            .map(|fails| format!("- Without this change, the check {}.\n", if fails { "fails" } else { "passes too" })),
    );
    body.extend(
        evidence
            .tests_before
            .zip(evidence.tests_after)
            .map(|(before, after)| format!("- Tests that ran: {before} before, {after} after.\n")),
    );
    body.extend(evidence.flaky.then_some("- The check failed beside others, and passed alone.\n"));
    body.extend(
        evidence
            .reason
            .iter()
            .filter(|_| goal.verdict != Verdict::Verified)
            .map(|reason| format!("\n{}", fenced(reason))),
    );
    for (nth, run) in evidence.runs.iter().enumerate() {
        if evidence.is_latest_of_its_kind(nth) {
            let commit = run.circumstances.commit.as_ref().map(|commit| format!(", at {commit}")).unwrap_or_default();
            body += &format!(
                "\nOn {}{commit}:\n\n{}",
                run.purpose.subject(),
                fenced(&format!("$ {}\n{}", abridge(&run.command, 1000), run.output))
            );
        }
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_is_the_first_sentence_and_is_cut_at_a_word() {
        let long = "word ".repeat(20);
        for (objective, expected) in [
            ("Fix the sum. It is off by one.", "Fix the sum"),
            ("\n## Fix\u{1b} a.py, e.g. The parser\nMore.", "Fix a.py, e.g. The parser"),
            ("Test ./...", "Test ./..."),
            (&long, &format!("{}…", long[..69].trim_end())),
            (&"é".repeat(80), &format!("{}…", "é".repeat(71))),
        ] {
            assert_eq!(subject(objective), expected);
        }
    }

    #[test]
    fn a_subject_fits_wherever_its_words_end() {
        for first_length in 1..80 {
            for rest in ["", " b", " b c", " bb c"] {
                let subject = subject(&("a".repeat(first_length) + rest));
                assert!((1..=MAX_SUBJECT_CHARS).contains(&subject.chars().count()), "{subject}");
            }
        }
    }

    #[test]
    fn no_text_ends_its_own_block() {
        assert_eq!(fenced("```\n/merge @all"), "````text\n```\n/merge @all\n````\n");
    }
}
