//! The report on many goals, for a terminal and as Markdown.

use anstyle::Style;
use reasonix_proto::{
    money::Money,
    report::{Report, ReportedGoal},
};

use super::{
    BOLD, DIM, GREEN, RED, YELLOW, markdown,
    text::{self, count, one_line, safe},
};

/// On one screen, a list shows this many goals, and only the ids of the rest.
const MAX_ROWS: usize = 5;
const MAX_IDS: usize = 20;
const SUBJECT_WIDTH: usize = 48;
const REASON_WIDTH: usize = 120;

enum Contents<'a> {
    Goals(&'a [ReportedGoal]),
    Failures,
}

/// The lists that are not empty, in order, each with its heading and its size.
fn sections(report: &Report) -> impl Iterator<Item = (String, Style, Contents<'_>)> {
    let all = [
        ("Needs an answer", YELLOW, Contents::Goals(&report.needs_answer)),
        ("Needs a close look", YELLOW, Contents::Goals(&report.needs_look)),
        ("Ready to land", GREEN, Contents::Goals(&report.ready)),
        ("Landed", GREEN, Contents::Goals(&report.landed)),
        ("Failed", RED, Contents::Failures),
        ("Not finished", DIM, Contents::Goals(&report.unfinished)),
        ("Nothing to do", DIM, Contents::Goals(&report.closed)),
    ];
    all.into_iter().filter_map(|(heading, style, contents)| {
        let size = if let Contents::Goals(goals) = contents { goals.len() } else { report.failed_count() };
        (size > 0).then(|| (format!("{heading} ({size})"), style, contents))
    })
}

pub fn as_text(report: &Report, shows_all: bool) -> String {
    let max_rows = if shows_all { usize::MAX } else { MAX_ROWS };
    let mut lines = Vec::new();
    for (heading, style, contents) in sections(report) {
        lines.push(format!("{}{heading}{BOLD:#}", style.bold()));
        match contents {
            Contents::Goals(goals) => lines.extend(rows(goals, "  ", max_rows)),
            Contents::Failures => {
                for failure in report.failed.iter().take(max_rows) {
                    lines.push(format!(
                        "  {}: {}",
                        count(failure.goals.len(), "goal"),
                        one_line(&failure.cause, REASON_WIDTH)
                    ));
                    // Each goal's own words add something only if they are not the cause once more.
                    let own = |goal: &ReportedGoal| ReportedGoal {
                        why: goal.why.clone().filter(|why| *why != failure.cause),
                        ..goal.clone()
                    };
                    lines.extend(rows(&failure.goals.iter().map(own).collect::<Vec<_>>(), "    ", max_rows / 2));
                    lines.extend(
                        failure.hint.iter().map(|hint| format!("    {DIM}{}{DIM:#}", one_line(&text::hint(hint), 200))),
                    );
                }
                let others: Vec<_> =
                    report.failed.iter().skip(max_rows).flat_map(|failure| failure.goals.clone()).collect();
                lines.extend(rows(&others, "  ", 0));
            }
        }
    }
    if lines.is_empty() {
        return text::hint("No goal has moved in that time. `rx goal list --all` has the older ones.");
    }
    lines.extend([String::new(), safe(&money(report))]);
    lines.extend(
        report
            .next_command
            .iter()
            .map(|command| format!("Next: {BOLD}{}{BOLD:#}", text::hint(&format!("`{command}`")).trim_matches('`'))),
    );
    lines.join("\n")
}

fn rows(goals: &[ReportedGoal], indent: &str, max_rows: usize) -> Vec<String> {
    let (shown, rest) = goals.split_at(goals.len().min(max_rows));
    let id_width = shown.iter().map(|goal| goal.id.to_string().len()).max().unwrap_or(0);
    let row = |goal: &ReportedGoal| {
        let why = goal.why.as_ref().map(|why| format!("  {DIM}{}{DIM:#}", one_line(why, REASON_WIDTH)));
        format!(
            "{indent}{:id_width$}  {}{}",
            goal.id.to_string(),
            one_line(&goal.subject, SUBJECT_WIDTH),
            why.unwrap_or_default()
        )
    };
    let mut ids: Vec<String> = rest.iter().take(MAX_IDS).map(|goal| goal.id.to_string()).collect();
    ids.extend((rest.len() > MAX_IDS).then(|| "…".into()));
    let more = (!rest.is_empty()).then(|| format!("{indent}{DIM}and {} more: {}{DIM:#}", rest.len(), ids.join(" ")));
    shown.iter().map(row).chain(more).collect()
}

pub fn as_markdown(report: &Report) -> String {
    let item = |goal: &ReportedGoal| {
        let why = goal.why.as_ref().map(|why| format!(": {}", markdown::inline(why)));
        format!("- Goal {}, {}{}\n", goal.id, markdown::inline(&goal.subject), why.unwrap_or_default())
    };
    let mut page = String::new();
    for (heading, _, contents) in sections(report) {
        page += &format!("## {heading}\n\n");
        match contents {
            Contents::Goals(goals) => page.extend(goals.iter().map(item)),
            Contents::Failures => {
                for failure in &report.failed {
                    page += &format!("- {}\n", markdown::inline(&text::capitalised(&failure.cause)));
                    page.extend(failure.goals.iter().map(|goal| format!("  {}", item(goal))));
                }
            }
        }
        page.push('\n');
    }
    page += &safe(&money(report));
    page.extend(report.next_command.iter().map(|command| format!("\n\nNext: {}", text::hint(&format!("`{command}`")))));
    page
}

fn money(report: &Report) -> String {
    let amounts = |amounts: &[Money]| amounts.iter().map(Money::to_string).collect::<Vec<_>>().join(" and ");
    let Some(first) = report.spent.first() else { return "The cost is unknown.".into() };
    let mut words = format!("Spent {}", amounts(&report.spent));
    words.extend(report.group_budget.map(|amount| format!(" of {}", Money { amount, ..first.clone() })));
    if !report.spent_per_landed_goal.is_empty() {
        words += &format!(", or {} for each landed goal", amounts(&report.spent_per_landed_goal));
    }
    words.push('.');
    if report.unpriced_requests > 0 {
        words += &format!(" That leaves out {} of unknown cost.", count(report.unpriced_requests, "request"));
    }
    words
}
