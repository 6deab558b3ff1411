//! Leaves out of a command's output the long runs of lines that only say that all is well.

/// A shorter run stays as it is.
const MIN_RUN_LINES: usize = 24;
/// This many lines stay at each end of a run, to show what it was.
const KEPT_LINES: usize = 3;

/// Whether a line reports one passing test, or one step of a download or a build.
fn is_noise(line: &str) -> bool {
    let line = line.trim();
    let starts = [
        "--- PASS: ",
        "=== RUN ",
        "PASS ",
        "✓ ",
        "✔ ",
        "Compiling ",
        "Checking ",
        "Downloading ",
        "Downloaded ",
        "Requirement already satisfied: ",
    ];
    let is_passing_tap = line.strip_prefix("ok ").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    starts.iter().any(|start| line.starts_with(start))
        || is_passing_tap
        || line.ends_with(" ... ok")
        || line.contains("::") && line.contains(" PASSED")
        || line.contains("%|")
        || line.contains("━━━")
}

/// The text with each long run of noise cut to its ends, or `None` if it has no such run.
pub(crate) fn without_noise(text: &str) -> Option<String> {
    let lines: Vec<(bool, &str)> = text.split_inclusive('\n').map(|line| (is_noise(line), line)).collect();
    let (mut quiet, mut has_cut) = (String::new(), false);
    for run in lines.chunk_by(|first, second| first.0 == second.0) {
        let texts = |part: &[(bool, &str)]| part.iter().map(|(_, line)| *line).collect::<String>();
        if run[0].0 && run.len() >= MIN_RUN_LINES {
            let (first, last) = (texts(&run[..KEPT_LINES]), texts(&run[run.len() - KEPT_LINES..]));
            quiet += &format!("{first}[{} more such lines]\n{last}", run.len() - 2 * KEPT_LINES);
            has_cut = true;
        } else {
            quiet += &texts(run);
        }
    }
    has_cut.then_some(quiet)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passing_tests_go_and_a_failure_among_them_stays() {
        let passing = |count: usize| (0..count).map(|nth| format!("test t{nth} ... ok\n")).collect::<String>();
        let quiet = without_noise(&format!("{}test bad ... FAILED\n{}", passing(30), passing(2))).unwrap();
        let end = "test t27 ... ok\ntest t28 ... ok\ntest t29 ... ok\ntest bad ... FAILED\n";
        assert_eq!(quiet, format!("{}[24 more such lines]\n{end}{}", passing(3), passing(2)));
        assert_eq!(without_noise(&(passing(23) + &"plain\n".repeat(99))), None);
    }
}
