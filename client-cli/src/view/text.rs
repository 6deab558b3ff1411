//! Makes outside text safe and short enough for a terminal.

use std::path::Path;

use jiff::{SignedDuration, Timestamp};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::{destination, destination::SshHost};

fn is_harmful(c: char) -> bool {
    // The ranges are bidirectional controls, which reorder the text around them and so can disguise a command.
    (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Shows control characters as symbols, so that no model or command can drive the terminal.
pub fn safe(text: &str) -> String {
    let symbol = |c: char| {
        // Unicode has a picture of each ASCII control character, from U+2400 on.
        let picture = if c < ' ' { char::from_u32(0x2400 + u32::from(c)) } else { None };
        picture.unwrap_or('\u{fffd}')
    };
    text.replace("\r\n", "\n").chars().map(|c| if is_harmful(c) { symbol(c) } else { c }).collect()
}

/// The same JSON, with the control characters that JSON allows in strings escaped too.
pub fn safe_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if is_harmful(c) { escaped.push_str(&format!("\\u{:04x}", u32::from(c))) } else { escaped.push(c) }
    }
    escaped
}

/// The text made [`safe`], on one line, and cut to at most `width` columns.
pub fn one_line(text: &str, width: usize) -> String {
    let start = &text[..text.floor_char_boundary(width.saturating_mul(16))];
    let line = safe(&start.split_whitespace().collect::<Vec<_>>().join(" "));
    if line.width() <= width && start.len() == text.len() {
        return line;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= width
    };
    line.chars().take_while(fits).chain(['…']).collect()
}

/// A path on the daemon's machine, as `host:path` if that is another machine, or with `~` for the home folder.
pub fn path(path: &Path) -> String {
    let under_home =
        std::env::home_dir().filter(|home| home.parent().is_some()).and_then(|home| path.strip_prefix(home).ok());
    let shown = match (destination::host(), under_home) {
        (Some(host), _) => format!("{host}:{}", path.display()),
        (None, Some(rest)) => Path::new("~").join(rest).display().to_string(),
        (None, None) => path.display().to_string(),
    };
    safe(&shown).replace('\n', "␊")
}

/// A hint made [`safe`], with this run's `--host` and `--dir` added to the `rx` commands that it quotes. Without them
/// an id would mean another machine's session.
pub fn hint(text: &str) -> String {
    hint_for(destination::host(), text)
}

pub fn hint_for(host: Option<&SshHost>, text: &str) -> String {
    let mut text = safe(text);
    if let Some(dir) = destination::given_folder().map(|dir| safe(&shell_words::quote(&dir.to_string_lossy()))) {
        for command in ["trust", "mcp", "memory", "run", "goal add"] {
            text = text.replace(&format!("`rx {command}"), &format!("`rx --dir {dir} {command}"));
        }
    }
    host.map_or(text.clone(), |host| text.replace("`rx ", &format!("`rx --host {host} ")))
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A command's live output, without its colours, and with each carriage return as a line end.
pub fn plain_output(text: &str) -> String {
    anstream::adapter::strip_str(&text.replace("\r\n", "\n").replace('\r', "\n")).to_string()
}

pub fn folder_name(path: &Path) -> String {
    one_line(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), 24)
}

pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn tokens(count: u64) -> String {
    match count {
        ..10_000 => count.to_string(),
        10_000..999_500 => format!("{:.0}K", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn duration(span: SignedDuration) -> String {
    match span.as_secs().max(0) {
        0 if span.as_millis() >= 100 => format!("{:.1}s", span.as_secs_f64()),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..172_800 if seconds % 3600 < 60 => format!("{}h", seconds / 3600),
        seconds @ ..172_800 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn ago(time: Timestamp) -> String {
    let span = Timestamp::now().duration_since(time);
    format!("{} ago", duration(SignedDuration::from_secs(span.as_secs())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_are_shown_and_not_obeyed() {
        assert_eq!(safe("a\x1b[2J\r\n\rb\u{9b}\u{202e}\t"), "a␛[2J\n␍b\u{fffd}\u{fffd}\t");
        assert_eq!(safe_json("\"\u{9b}\u{7f}é\""), r#""\u009b\u007fé""#);
    }

    #[test]
    fn lines_are_cut_by_columns() {
        assert_eq!(one_line("a\n  b", 10), "a b");
        assert_eq!(one_line("你好你好你好", 8), "你好你…");
    }
}
