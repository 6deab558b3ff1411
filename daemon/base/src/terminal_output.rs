//! Turns what a program wrote for a terminal into plain text.

/// What a terminal would be left showing: no colours, and only the last state of a progress bar.
pub fn plain_output(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    let lines = text.lines().map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
    // Line by line, so that an escape sequence with no end hides no more than its line.
    let lines: Vec<String> =
        lines.map(|line| anstream::adapter::strip_str(&line.replace('\0', "␀")).to_string()).collect();
    lines.join("\n")
}

/// Text that was copied or piped from a terminal, without its colour codes. Its lines stay as they are.
pub fn without_colours(text: &str) -> String {
    text.split_inclusive('\n').map(|line| anstream::adapter::strip_str(line).to_string()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_tricks_become_plain_text() {
        assert_eq!(
            plain_output(b"\x1b[31mred\x1b[0m\r\n10%\r99%\r\n\x1b]0;open\na\tb\0c\xff\n"),
            "red\n99%\n\na\tb␀c\u{fffd}"
        );
    }
}
