//! A goal's report, which keeps what the model says apart from what the host saw.

use reasonix_proto::{Goal, Standing, session::Overview};

use super::{
    BOLD, DIM, style_of,
    text::{self, count, one_line, safe},
};

const MAX_FILES: usize = 8;

/// Its state in one line, with the next step on another if it needs a person.
pub fn status(goal: &Goal) -> String {
    let style = style_of(goal.standing);
    let mut line = format!("goal {}: {style}{}{style:#}", goal.overview.id, goal.standing);
    if goal.standing == Standing::Completed && goal.verified.is_none() {
        line += ", not verified";
    }
    if let Some(detail) = &goal.detail {
        line += &format!(": {}", indented(detail, 2));
    }
    if let Some(holder) = goal.overview.blocked_by {
        line += &format!(": waiting for the write lock, which session {holder} holds");
    }
    if let Some(hint) = &goal.hint {
        line += &format!("\n  {DIM}{}{DIM:#}", safe(hint));
    }
    line
}

pub fn print(goal: &Goal) {
    let overview = &goal.overview;
    out!("{BOLD}{}{BOLD:#}\n{}\n", one_line(&goal.objective, 300), status(goal));
    if let Some(summary) = &goal.summary {
        out!("{BOLD}The model says{BOLD:#}\n  {}\n", indented(summary, 2));
    }
    out!("{BOLD}The host saw{BOLD:#}");
    let files = &overview.changed_files;
    let mut names: Vec<String> = files.iter().take(MAX_FILES).map(|name| one_line(name, 100)).collect();
    names.extend((files.len() > MAX_FILES).then(|| format!("and {} more", files.len() - MAX_FILES)));
    row("changed", &if files.is_empty() { "no files".into() } else { names.join("\n") });
    row("steps", &format!("{} of at most {}", overview.steps, goal.terms.max_steps));
    row("cost", &bill(overview));
    row("model", &one_line(&overview.model, 100));
    row("folder", &text::path(&overview.workspace));
    row("added", &format!("{}; last news {}", text::ago(overview.created), text::ago(overview.updated)));
    overview.warnings.iter().for_each(|warning| row("warning", &one_line(warning, 400)));
}

fn row(label: &str, value: &str) {
    out!("  {DIM}{label:<9}{DIM:#}{}", value.replace('\n', "\n           "));
}

fn indented(text: &str, by: usize) -> String {
    safe(text.trim()).replace('\n', &format!("\n{}", " ".repeat(by)))
}

pub fn cost(overview: &Overview) -> String {
    overview.cost.as_ref().map_or("unknown".into(), ToString::to_string)
}

pub fn bill(overview: &Overview) -> String {
    let Some(usage) = overview.usage else { return cost(overview) };
    let hits = usage.cached.map(|cached| format!(", {}% cached", cached.saturating_mul(100) / usage.input.max(1)));
    format!("{} ({} in{}, {} out)", cost(overview), count(usage.input, "token"), hits.unwrap_or_default(), usage.output)
}
