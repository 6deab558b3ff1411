//! Reads from a runner's output how many tests it ran.

/// How many tests passed or failed, by all the summaries in `output` together. Skipped tests are not counted.
///
/// It knows pytest, unittest, jest, vitest, node's runner, Cargo, nextest and `go test -v`.
pub fn count_tests(output: &str) -> Option<u32> {
    // Without `-v`, Go names only the tests that fail.
    let names_all_go_tests = output.contains("=== RUN ");
    output
        .lines()
        .filter(|line| names_all_go_tests || !line.starts_with("--- "))
        .filter_map(count_in_line)
        .reduce(u32::saturating_add)
}

fn count_in_line(whole_line: &str) -> Option<u32> {
    let line = whole_line.trim_matches([' ', '=']);
    let words: Vec<&str> = line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    let passed_and_failed = || {
        let counts = words.windows(2).filter(|pair| ["passed", "failed"].contains(&pair[1]));
        counts.filter_map(|pair| pair[0].parse::<u32>().ok()).fold(0, u32::saturating_add)
    };
    let is_duration = |word: &str| word.strip_suffix('s').is_some_and(|seconds| seconds.parse::<f64>().is_ok());
    match words[..] {
        ["test", "result:", ..] | ["Tests:" | "Tests", ..] | ["Summary", "[", ..]
            if line.contains(char::is_numeric) =>
        {
            Some(passed_and_failed())
        }
        // Node indents the same lines for a suite, and Go for a subtest.
        ["#" | "ℹ", "pass" | "fail", count] if line == whole_line => count.parse().ok(),
        ["---", "PASS:" | "FAIL:", ..] if line == whole_line => Some(1),
        ["Ran", count, "test" | "tests", "in", _] => count.parse().ok(),
        ["no", "tests", "ran", "in", ..] => Some(0),
        [count, outcome, ..]
            if count.parse::<u32>().is_ok()
                && ["passed", "failed", "skipped", "deselected", "xfailed", "error", "errors"].contains(&outcome)
                && words.windows(2).any(|pair| pair[0] == "in" && is_duration(pair[1])) =>
        {
            Some(passed_and_failed())
        }
        _ => None,
    }
}
