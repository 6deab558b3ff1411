//! A goal's report, which keeps what the model says apart from what the host saw.

use jiff::SignedDuration;
use reasonix_proto::{
    Goal, Problem, Standing,
    attention::AttentionReason,
    change::RewindReport,
    cost::Spend,
    event::Outcome,
    family::{Child, subagent_name},
    landing::LandingStage,
    money::{Money, Usage},
    review::{CommandRun, FileStat, FileStatus, Todo, TodoStatus, WorktreeState},
    verdict::Verdict,
};

use super::{
    BOLD, DIM, GREEN, RED, YELLOW, evidence, landing, style_of, text,
    text::{count, duration, one_line, safe},
};
use crate::{destination, destination::SshHost};

/// What fits beside a row's label on a narrow screen.
const WIDTH: usize = 66;

pub fn state(goal: &Goal) -> String {
    let state = match goal.standing {
        Standing::Completed if goal.rechecking && !goal.is_in_landing_queue() => "completed, being checked".into(),
        Standing::Completed => format!("completed, {}", evidence::verdict(goal.verdict)),
        standing => standing.to_string(),
    };
    landing::outcome(goal).into_iter().fold(state, |state, outcome| format!("{state}, {outcome}"))
}

/// A goal's state in one line, with the next step on another if there is one.
pub fn status(goal: &Goal) -> String {
    status_on(destination::host(), goal)
}

fn status_on(host: Option<&SshHost>, goal: &Goal) -> String {
    let (style, place) = (style_of(goal), host.map(|host| format!(" on {host}")).unwrap_or_default());
    let mut line = format!("goal {}{place}: {style}{}{style:#}", goal.overview.id, state(goal));
    // A verdict can change after the goal has completed.
    let detail = if goal.standing == Standing::Completed { &goal.evidence.reason } else { &goal.detail };
    line.extend(detail.iter().map(|detail| format!(": {}", at_most(lines_of(detail), 8).join("\n  "))));
    let is_stopped = goal.landing.as_ref().is_some_and(|landing| landing.stage == LandingStage::Stopped);
    line.extend(landing::progress(goal).filter(|_| is_stopped).map(|progress| format!("\n  {progress}")));
    line.extend(
        goal.overview.blocked_by.map(|holder| format!(": waiting for the write lock, which session {holder} holds")),
    );
    line.extend(
        goal.hint
            .clone()
            .or_else(|| review_hint(goal))
            .map(|hint| format!("\n  {DIM}{}{DIM:#}", text::hint_for(host, &hint))),
    );
    line
}

/// [`status`] for a goal on `host`, if the daemon says that the goal needs a person.
pub fn status_needing_attention(host: Option<&SshHost>, goal: &Goal) -> Option<String> {
    goal.overview.attention.map(|_| status_on(host, goal))
}

fn review_hint(goal: &Goal) -> Option<String> {
    (goal.overview.attention == Some(AttentionReason::Review)).then(|| {
        format!("Review it with `rx goal diff {0}`, then `rx goal land {0}`, `apply` or `discard`.", goal.overview.id)
    })
}

pub fn print(goal: &Goal, files: Result<Vec<FileStat>, Problem>) {
    let (overview, tally, terms) = (&goal.overview, &goal.overview.tally, &goal.terms);
    out!("{BOLD}{}{BOLD:#}\n{}", one_line(&goal.objective, 160), status(goal));
    let open: Vec<String> =
        overview.todos.iter().filter(|item| item.status != TodoStatus::Completed).map(todo).collect();
    if goal.summary.is_some() || !open.is_empty() {
        out!("\n{BOLD}The model says{BOLD:#}");
        goal.summary.iter().flat_map(|summary| at_most(lines_of(summary), 6)).for_each(|line| out!("  {line}"));
        row("to do", at_most(open, 3));
    }

    if !goal.findings.is_empty() {
        out!("\n{BOLD}The reviewer, a model, says{BOLD:#}");
        for finding in &goal.findings {
            out!("  {}", one_line(&finding.headline(), 200));
            at_most(lines_of(&finding.body), 3).iter().for_each(|line| out!("    {DIM}{line}{DIM:#}"));
        }
    }

    if !overview.comments.is_empty() {
        out!("\n{BOLD}Your comments, not yet sent{BOLD:#}");
        overview
            .comments
            .iter()
            .for_each(|comment| out!("  {}", one_line(&format!("{}: {}", comment.place(), comment.text), 200)));
    }

    out!("\n{BOLD}The host saw{BOLD:#}");
    print_evidence(goal);
    row(
        "earlier",
        goal.first_attempt.iter().flat_map(|attempt| {
            let hint = text::hint(&format!("`rx goal diff {} --first-attempt` shows its work.", overview.id));
            [
                one_line(&format!("an attempt with {} ended: {}", attempt.model, attempt.why), 200),
                format!("{DIM}{hint}{DIM:#}"),
            ]
        }),
    );
    let made = goal.checkout.iter().flat_map(|worktree| &worktree.ignored);
    let ignored: std::collections::BTreeSet<&String> = overview.ignored_files.iter().chain(made).collect();
    match files {
        Ok(files) if files.is_empty() && !ignored.is_empty() => row("changed", ["only files that git ignores".into()]),
        Ok(files) if files.is_empty() => row("changed", ["no files".into()]),
        Ok(files) => {
            let (added, removed) = files
                .iter()
                .filter_map(|file| file.lines)
                .fold((0, 0), |sum, lines| (sum.0 + lines.0, sum.1 + lines.1));
            let total = (files.len() > 1).then(|| format!("{}, +{added} -{removed}", count(files.len(), "file")));
            row("changed", total.into_iter().chain(at_most(files.iter().map(file).collect(), 4)));
            // With a check, the evidence says what the goal did to its tests.
            let tests = files
                .iter()
                .filter(|file| goal.evidence.runs.is_empty() && file.test && file.status != FileStatus::Added);
            let verb = |file: &FileStat| if file.status == FileStatus::Deleted { "deleted" } else { "changed" };
            let line = |file| format!("{YELLOW}it {} {}{YELLOW:#}", verb(file), one_line(&file.path, WIDTH));
            row("tests", at_most(tests.map(line).collect(), 3));
        }
        Err(problem) => row("changed", [one_line(&problem.message, 200)]),
    }
    row("ignored", at_most(ignored.iter().map(|path| one_line(path, WIDTH)).collect(), 4));
    let ran = (tally.commands_run > 0).then(|| format!("{} run, {} failed", tally.commands_run, tally.commands_failed));
    row(
        "commands",
        ran.into_iter().chain(tally.commands.iter().skip(tally.commands.len().saturating_sub(3)).map(command)),
    );
    for (label, calls) in [("refused", &tally.refused), ("unknown", &tally.unknown)] {
        row(
            label,
            at_most(calls.iter().map(|call| format!("{YELLOW}{}{YELLOW:#}", one_line(call, WIDTH))).collect(), 3),
        );
    }
    row("withheld", (!tally.withheld.is_empty()).then(|| one_line(&tally.withheld.join(", "), WIDTH)));
    let child = |child: &Child| {
        format!(
            "session {}, {}: {}",
            child.id,
            one_line(subagent_name(child.role, child.profile.as_deref()), 20),
            one_line(&child.task, WIDTH - 24)
        )
    };
    row("subagents", at_most(overview.children.iter().map(child).collect(), 2));
    let span = |seconds: u64| duration(SignedDuration::from_secs(seconds as i64));
    let of = |limit: Option<String>| limit.map(|limit| format!(" of {limit}")).unwrap_or_default();
    row(
        "work",
        [format!(
            "{} of {} steps, active for {}{}",
            overview.steps,
            terms.max_steps,
            span(goal.active_seconds),
            of(terms.max_seconds.map(span))
        )],
    );
    let budget = terms
        .budget
        .zip(overview.spend.cost.as_ref())
        .map(|(amount, cost)| Money { amount, currency: cost.currency.clone() }.to_string());
    row("cost", [format!("{}{}{}", cost(&overview.spend), of(budget), tokens(&overview.spend))]);
    let branch = goal.checkout.as_ref().map(|worktree| match worktree.state {
        WorktreeState::Discarded => ", worktree discarded".into(),
        WorktreeState::Removed if worktree.is_landed() => String::new(),
        _ => format!(", branch {}", worktree.branch),
    });
    row(
        "where",
        [format!(
            "{}{}, with {}",
            text::path(&overview.workspace),
            branch.unwrap_or_default(),
            one_line(&overview.model, 40)
        )],
    );
    row("landing", landing::progress(goal));
    row(
        "repeats",
        terms.every.iter().map(|every| {
            format!(
                "every {}{}",
                safe(every),
                goal.next_run.map(|next| format!("; next is goal {next}")).unwrap_or_default()
            )
        }),
    );
    row("warning", at_most(overview.warnings.iter().map(|warning| one_line(warning, 400)).collect(), 2));
}

/// Prints the rows that say what the goal's check has shown.
pub fn print_evidence(goal: &Goal) {
    let check = match (&goal.terms.verify, goal.verdict) {
        (None, _) => "none was given".into(),
        (Some(command), _) if goal.evidence.runs.is_empty() => format!("not run yet: {}", one_line(command, WIDTH)),
        (Some(command), Verdict::Stale) => format!("{} (files have changed since)", one_line(command, WIDTH)),
        (Some(command), _) => one_line(command, WIDTH),
    };
    row("check", [check].into_iter().chain(evidence::runs(goal)));
    row("tests", evidence::conclusions(goal));
}

pub fn file(file: &FileStat) -> String {
    let lines = file
        .lines
        .map(|(added, removed)| format!(" {GREEN}+{added}{GREEN:#} {RED}-{removed}{RED:#}"))
        .unwrap_or_default();
    let note = match file.status {
        FileStatus::Added => " (new)",
        FileStatus::Deleted => " (deleted)",
        FileStatus::Changed if file.shared => " (with someone else's edits)",
        FileStatus::Changed => "",
        FileStatus::Unrecognised => " (unknown change)",
    };
    format!("{}{note}{lines}", one_line(&file.path, WIDTH))
}

pub fn todo(todo: &Todo) -> String {
    let mark = match todo.status {
        TodoStatus::Pending => ' ',
        TodoStatus::InProgress => '>',
        TodoStatus::Completed => 'x',
        TodoStatus::Unrecognised => '?',
    };
    format!("[{mark}] {}", one_line(&todo.content, WIDTH))
}

fn command(run: &CommandRun) -> String {
    let style = if run.outcome == Outcome::Ok { GREEN } else { RED };
    let ending = match (run.exit_code, run.outcome) {
        (Some(code), _) => format!("exit {code}"),
        (None, Outcome::Ok) => "background".into(),
        (None, outcome) => outcome.to_string().replace('_', " "),
    };
    format!("{style}{ending}{style:#}: {}", one_line(&run.command, WIDTH - 10))
}

/// Prints a labelled row of the report, unless it has no lines.
fn row(label: &str, lines: impl IntoIterator<Item = String>) {
    for (nth, line) in lines.into_iter().enumerate() {
        out!("  {DIM}{:<10}{DIM:#}{line}", if nth == 0 { label } else { "" });
    }
}

fn lines_of(text: &str) -> Vec<String> {
    text.lines().filter(|line| !line.trim().is_empty()).map(|line| one_line(line, 400)).collect()
}

fn at_most(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most + 1 {
        let more = lines.split_off(most).len();
        lines.push(format!("{DIM}… and {more} more{DIM:#}"));
    }
    lines
}

pub fn cost(spend: &Spend) -> String {
    match &spend.cost {
        None => "unknown".into(),
        Some(cost) if spend.unpriced > 0 => format!("at least {cost}"),
        Some(cost) if spend.estimated > 0 => format!("about {cost}"),
        Some(cost) => cost.to_string(),
    }
}

pub fn hit_rate(usage: Usage) -> Option<String> {
    Some(format!("{}%", usage.cached?.saturating_mul(100) / usage.input.max(1)))
}

pub fn tokens(spend: &Spend) -> String {
    let Some(usage) = spend.usage else { return String::new() };
    let hits = hit_rate(usage).map(|rate| format!(", {rate} cached"));
    format!(
        " ({} tokens in{}, {} out)",
        text::tokens(usage.input),
        hits.unwrap_or_default(),
        text::tokens(usage.output)
    )
}

pub fn bill(spend: &Spend) -> String {
    cost(spend) + &tokens(spend)
}

/// What a rewind takes back, such as "the conversation and 2 files".
pub fn rewound(report: &RewindReport) -> String {
    match (report.conversation, report.restored.len()) {
        (false, 0) => "nothing".into(),
        (true, 0) => "the conversation".into(),
        (false, files) => count(files, "file"),
        (true, files) => format!("the conversation and {}", count(files, "file")),
    }
}
