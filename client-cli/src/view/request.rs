//! What a person is asked, exactly as it would run.

use reasonix_proto::authority::{Request, RequestKind};

use super::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, text::safe};

pub fn describe(request: &Request) -> String {
    let (kind, style) = match request.kind {
        RequestKind::Approval => ("approval", BOLD),
        RequestKind::Question => ("question", BOLD),
        RequestKind::Plan => ("plan", anstyle::Style::new()),
        RequestKind::Unrecognised => ("unknown request", BOLD),
    };
    let mut text = format!("{YELLOW}{kind} {}{YELLOW:#}\n", request.id);
    text.extend(safe(&request.detail).lines().map(|line| format!("    {style}{line}{style:#}\n")));
    text.extend(
        request
            .diff
            .iter()
            .flat_map(|patch| diff(patch).lines().map(|line| format!("    {line}\n")).collect::<Vec<_>>()),
    );
    text.extend(
        (1..)
            .zip(&request.choices)
            .map(|(number, choice)| format!("    {number}. {}\n", safe(choice).replace('\n', " "))),
    );
    let fields = request.form.iter().flat_map(|form| &form.fields);
    text.extend(fields.map(|field| format!("    {}\n", safe(&field.describe()).replace('\n', " "))));
    text.extend(
        request.why.iter().map(|why| format!("  {DIM}Asked because {}{DIM:#}\n", safe(why).replace('\n', " "))),
    );
    text
}

/// A unified diff, made safe and coloured.
pub fn diff(patch: &str) -> String {
    let line = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'd', ..] => BOLD,
            [b'+', ..] => GREEN,
            [b'-', ..] => RED,
            [b'@', ..] => CYAN,
            _ => anstyle::Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    safe(patch).lines().map(line).collect()
}

/// Says which rules an "always" has added to the config.
pub fn saved(rules: &[String]) -> String {
    match rules {
        [] => "Approved once. No rule was saved, as the ask rule that covers it beats any allow rule.\n".into(),
        rules => rules.iter().map(|rule| format!("Saved to your config: {}\n", safe(rule))).collect(),
    }
}
