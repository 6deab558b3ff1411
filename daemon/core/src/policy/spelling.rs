//! Sees through the usual ways of spelling one command, so that a rule against it still applies.

/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &[&str] = &[
    "sudo", "doas", "env", "command", "builtin", "exec", "nohup", "nice", "time", "timeout", "xargs", "setsid",
    "stdbuf", "npx",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// Git's options that come before its subcommand and take a value.
const GIT_OPTIONS_WITH_VALUES: &[&str] = &["-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env"];

fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// Each run of `words` that may be the command itself.
fn candidates(words: &[String]) -> impl Iterator<Item = &[String]> {
    let start = words.iter().position(|word| !word.contains('=')).unwrap_or(words.len());
    // Each wrapper has options of its own, so any of the first few words after it may begin the command.
    let tries = if words.get(start).is_some_and(|word| WRAPPERS.contains(&program_name(word))) { 12 } else { 1 };
    (start..words.len()).take(tries).map(|first| &words[first..])
}

/// The command as written, and without assignments, wrappers, folders and leading options.
pub(super) fn spellings(words: &[String]) -> Vec<String> {
    let plain = |words: &[String]| {
        let (name, mut rest) = (program_name(&words[0]), &words[1..]);
        let whole = [name].into_iter().chain(rest.iter().map(String::as_str)).collect::<Vec<_>>().join(" ");
        while let Some(option) = rest.first().filter(|word| word.starts_with(['-', '+'])) {
            let takes_value = name == "git" && GIT_OPTIONS_WITH_VALUES.contains(&option.as_str());
            rest = rest.get(1 + usize::from(takes_value)..).unwrap_or_default();
        }
        [whole, format!("{name} {}", rest.join(" "))]
    };
    [words.join(" ")].into_iter().chain(candidates(words).flat_map(plain)).collect()
}

/// The script that `sh -c` or `eval` is given.
pub(super) fn inline_script(words: &[String]) -> Option<String> {
    candidates(words).find_map(|words| match program_name(&words[0]) {
        "eval" => Some(words[1..].join(" ")),
        shell if SHELLS.contains(&shell) => {
            let is_dash_c = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
            words.get(words.iter().position(is_dash_c)? + 1).cloned()
        }
        _ => None,
    })
}
