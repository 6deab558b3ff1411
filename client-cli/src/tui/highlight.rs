//! Colours code, in the terminal's own palette.

use std::sync::LazyLock;

use ratatui::style::{Color, Style};
use syntect::{
    easy::ScopeRegionIterator,
    parsing::{ParseState, Scope, ScopeStack, SyntaxSet},
};

use super::row::{ACCENT, DIM, GOOD, PLAIN, StyledText, styled};

/// Past these, code is shown plain. The grammars' expressions are slow on long lines.
const MAX_LINES: usize = 1000;
const MAX_LINE_BYTES: usize = 400;

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_newlines);
static STYLES: LazyLock<Vec<(Scope, Style)>> = LazyLock::new(|| {
    let keyword = Style::new().fg(Color::Magenta);
    let styles = [
        ("comment", DIM),
        ("string", GOOD),
        ("constant", ACCENT),
        ("keyword.operator", PLAIN),
        ("keyword", keyword),
        ("storage", keyword),
        ("entity.name", PLAIN.bold()),
        ("markup.inserted", GOOD),
        ("markup.deleted", super::row::BAD),
    ];
    styles.into_iter().filter_map(|(name, style)| Some((Scope::new(name).ok()?, style))).collect()
});

/// The pieces of each line. `language` is a name or a file's extension.
pub fn highlight(code: &str, language: &str) -> Vec<Vec<StyledText>> {
    let grammar = Some(language)
        .filter(|language| !language.is_empty())
        .and_then(|language| GRAMMARS.find_syntax_by_token(language));
    let (mut parser, mut scopes) = (grammar.map(ParseState::new), ScopeStack::new());
    let pieces = |(nth, line): (usize, &str)| {
        let whole = format!("{line}\n");
        let parser = if nth < MAX_LINES && line.len() < MAX_LINE_BYTES { parser.as_mut() } else { None };
        let Some(changes) = parser.and_then(|parser| parser.parse_line(&whole, &GRAMMARS).ok()) else {
            return vec![styled(line, PLAIN)];
        };
        let styled = |(text, change): (&str, _)| {
            let _ = scopes.apply(change);
            let style = scopes
                .as_slice()
                .iter()
                .rev()
                .find_map(|scope| STYLES.iter().find(|(known, _)| known.is_prefix_of(*scope)));
            styled(text.trim_end_matches('\n'), style.map_or(PLAIN, |(_, style)| *style))
        };
        ScopeRegionIterator::new(&changes, &whole).map(styled).collect()
    };
    code.lines().enumerate().map(pieces).collect()
}
