//! A list in Markdown, or with a goal on each line.
//!
//! It goes line by line and not by CommonMark, because people write `-[ ]`, `•` and lists that are indented as a whole,
//! and mean items by them.

use super::{GoalList, ListItem, ListMistake};

const TAB_COLUMNS: usize = 4;
/// A warning names this many of the lines that were skipped.
const MAX_NAMED_LINES: usize = 5;

struct Line<'a> {
    number: usize,
    /// The width of its leading space, in columns.
    indent: usize,
    whole: &'a str,
    kind: LineKind<'a>,
}

#[derive(Clone, Copy, PartialEq)]
enum LineKind<'a> {
    Blank,
    /// A heading, or a rule.
    Title,
    /// A line of a comment or of the front matter.
    Hidden,
    /// A line of a fenced block, its fences included.
    Code,
    /// A bullet or a number, with the text after it.
    Bullet(&'a str),
    OpenTask(&'a str),
    TickedTask,
    Prose,
}

/// `expects_prose` is true of a file that is named as Markdown.
pub(super) fn read(text: &str, expects_prose: bool) -> Result<GoalList, ListMistake> {
    let lines = classify(text)?;
    let has = |is_kind: fn(LineKind<'_>) -> bool| lines.iter().any(|line| is_kind(line.kind));
    let has_tasks = has(|kind| matches!(kind, LineKind::OpenTask(_) | LineKind::TickedTask));
    let has_bullets = has_tasks || has(|kind| matches!(kind, LineKind::Bullet(_)));
    let is_markdown = expects_prose || has_tasks || has(|kind| kind == LineKind::Title);
    let (mut list, mut skipped) = (GoalList::default(), Vec::new());
    let mut rest = &lines[..];
    // The indent of the ticked item that the lines are under, if they are under one.
    let mut ticked_indent = None;
    while let [line, below @ ..] = rest {
        rest = below;
        if line.kind != LineKind::Blank {
            ticked_indent.take_if(|indent| line.indent <= *indent);
        }
        let (first, length) = match line.kind {
            LineKind::OpenTask(first) => (first, length_of_body(line, below, is_markdown)),
            LineKind::Bullet(first) if !has_tasks => (first, length_of_body(line, below, is_markdown)),
            LineKind::Prose if !has_bullets => (line.whole.trim(), 0),
            LineKind::TickedTask => {
                ticked_indent = ticked_indent.or(Some(line.indent));
                continue;
            }
            LineKind::Prose | LineKind::Bullet(_)
                if ticked_indent.is_none() && !line.whole.trim_end().ends_with(':') =>
            {
                skipped.push(line.number);
                continue;
            }
            _ => continue,
        };
        let body;
        (body, rest) = below.split_at(length);
        let objective = objective_of(first, body);
        // People leave an empty bullet at the end of a list.
        if !objective.is_empty() {
            list.items.push(ListItem { line: line.number, objective, ..ListItem::default() });
        }
    }
    match skipped[..] {
        [] => {}
        [line, ..] if !is_markdown => {
            let message = "this line has no bullet or number, and others have, so it may or may not be a goal";
            let hint = "Give every goal a bullet, or none. Indent a line that belongs to the goal above it.";
            return Err(ListMistake::new(line, message, hint));
        }
        _ => list.warnings.push(skipped_lines_in_words(&skipped, has_tasks)),
    }
    Ok(list)
}

fn skipped_lines_in_words(skipped: &[usize], has_tasks: bool) -> String {
    let mut numbers: Vec<String> = skipped.iter().take(MAX_NAMED_LINES).map(usize::to_string).collect();
    numbers.extend((skipped.len() > MAX_NAMED_LINES).then(|| "…".into()));
    let item = if has_tasks { "an open task" } else { "an item" };
    let lines = if skipped.len() == 1 { "line" } else { "lines" };
    format!("text that is not part of {item} is skipped, on {lines} {}", numbers.join(", "))
}

/// How many of the lines below an item belong to it. In Markdown, so does prose that follows with no blank line.
fn length_of_body<'a>(item: &Line<'a>, below: &[Line<'a>], is_markdown: bool) -> usize {
    let (mut previous, mut is_in_own_block) = (item.kind, false);
    let belongs = |line: &&Line<'a>| {
        let is_wrapped = is_markdown
            && line.kind == LineKind::Prose
            && !matches!(previous, LineKind::Blank | LineKind::Code | LineKind::Hidden)
            && !line.whole.trim_end().ends_with(':');
        // A stray space before a bullet does not make it a part of the item above, and nor do right-aligned numbers.
        let is_item = matches!(line.kind, LineKind::Bullet(_) | LineKind::OpenTask(_) | LineKind::TickedTask);
        let is_indented = line.indent > item.indent + usize::from(is_item);
        is_in_own_block = line.kind == LineKind::Code
            && (is_in_own_block || is_indented || previous != LineKind::Blank && previous != LineKind::Code);
        previous = line.kind;
        is_indented || is_wrapped || is_in_own_block || matches!(line.kind, LineKind::Blank | LineKind::Hidden)
    };
    below.iter().take_while(belongs).count()
}

/// An item's first line, and the lines under it with their common indent taken off.
fn objective_of(first: &str, body: &[Line<'_>]) -> String {
    let shown = || body.iter().filter(|line| line.kind != LineKind::Hidden);
    let leading_space = |line: &Line<'_>| line.whole.chars().take_while(|c| c.is_whitespace()).count();
    let common = shown().filter(|line| !line.whole.trim().is_empty()).map(leading_space).min().unwrap_or(0);
    let dedented = shown().map(|line| line.whole.trim_end().chars().skip(common).collect::<String>());
    [first.to_owned()].into_iter().chain(dedented).collect::<Vec<_>>().join("\n").trim().into()
}

fn classify(text: &str) -> Result<Vec<Line<'_>>, ListMistake> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    // The line that has opened a block, what closes that block, and what its lines are.
    let mut open_block: Option<(usize, &str, LineKind<'_>)> = None;
    for (number, whole) in (1..).zip(text.lines()) {
        let trimmed = whole.trim();
        let kind = if let Some((_, closer, kind)) = open_block {
            open_block
                .take_if(|_| if closer == "-->" { trimmed.contains(closer) } else { trimmed.starts_with(closer) });
            kind
        } else if let Some(fence) = opening_fence(trimmed) {
            open_block.insert((number, fence, LineKind::Code)).2
        } else if trimmed.starts_with("<!--") {
            open_block = (!trimmed.contains("-->")).then_some((number, "-->", LineKind::Hidden));
            LineKind::Hidden
        } else if number == 1 && trimmed == "---" && has_front_matter(text) {
            open_block.insert((number, "---", LineKind::Hidden)).2
        } else {
            kind_of(trimmed)
        };
        // A rule right under a line of its own makes that line a heading.
        if kind == LineKind::Title
            && trimmed.starts_with(['-', '='])
            && let [before @ .., heading] = &mut lines[..]
            && heading.kind == LineKind::Prose
            && heading.indent == 0
            && before.last().is_none_or(|line| line.kind == LineKind::Blank)
        {
            heading.kind = LineKind::Title;
        }
        let width = |c: char| if c == '\t' { TAB_COLUMNS } else { 1 };
        let indent = whole.chars().take_while(|c| c.is_whitespace()).map(width).sum();
        lines.push(Line { number, indent, whole, kind });
    }
    match open_block {
        Some((line, closer, _)) => {
            Err(ListMistake::new(line, "this block never ends", format!("Close it with {closer}.")))
        }
        None => Ok(lines),
    }
}

/// Whether a text that opens with `---` goes on with a `key: value` line, and closes that block.
fn has_front_matter(text: &str) -> bool {
    let mut lines = text.lines().skip(1);
    let is_key = |key: &str| key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    lines.next().and_then(|line| line.split_once(':')).is_some_and(|(key, _)| is_key(key))
        && lines.any(|line| line.trim() == "---")
}

fn opening_fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|mark| "`~".contains(*mark))?;
    let (fence, rest) = line.split_at(line.len() - line.trim_start_matches(mark).len());
    (fence.len() >= 3 && !rest.contains(mark)).then_some(fence)
}

fn kind_of(line: &str) -> LineKind<'_> {
    let is_rule = |mark: char| line.matches(mark).count() >= 3 && line.chars().all(|c| c == mark || c == ' ');
    let after_hashes = line.trim_start_matches('#');
    if line.is_empty() {
        return LineKind::Blank;
    } else if line.starts_with('#') && (after_hashes.is_empty() || after_hashes.starts_with(char::is_whitespace))
        || ['-', '=', '*', '_'].into_iter().any(is_rule)
    {
        return LineKind::Title;
    }
    let after_bullet = after_bullet(line);
    let text = after_bullet.unwrap_or(line).trim_start();
    // A bracket that a `(` follows is a link.
    let after_box =
        |boxes: &[&str]| boxes.iter().find_map(|mark| text.strip_prefix(mark)).filter(|rest| !rest.starts_with('('));
    if let Some(rest) = after_box(&["[ ]", "[]", "[  ]", "[\u{a0}]", "☐"]) {
        LineKind::OpenTask(rest.trim_start())
    } else if after_box(&["[x]", "[X]", "[ x]", "[x ]", "[ x ]", "[-]", "[✓]", "[✔]", "☑", "☒"]).is_some() {
        LineKind::TickedTask
    } else if after_bullet
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace) || line.starts_with('•'))
    {
        LineKind::Bullet(text)
    } else {
        LineKind::Prose
    }
}

/// What follows a bullet, or a number with its dot or bracket.
fn after_bullet(line: &str) -> Option<&str> {
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_digits.len() < line.len() {
        after_digits.strip_prefix(['.', ')'])
    } else {
        line.strip_prefix(['-', '*', '+', '•', '◦', '‣', '–', '—'])
    }
}
