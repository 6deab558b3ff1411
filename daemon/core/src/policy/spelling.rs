//! Sees through the usual ways of spelling one command, so that a rule against it still applies.

/// Programs that run the rest of their arguments as a command.
const WRAPPERS: &[&str] = &[
    "sudo", "doas", "env", "command", "builtin", "exec", "nohup", "nice", "time", "timeout", "xargs", "setsid",
    "stdbuf", "npx",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh"];
/// Programs that print the files which they are given.
const VIEWERS: &[&str] =
    &["cat", "head", "tail", "less", "more", "nl", "tac", "sed", "awk", "grep", "rg", "base64", "xxd", "od"];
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

/// Whether the program, or git's subcommand, is known only once a variable or a substitution has been filled in.
pub(super) fn is_chosen_at_run_time(words: &[String]) -> bool {
    let is_expanded = |word: &str| word.contains(['$', '`']);
    let is_preamble = |word: &str| {
        word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || WRAPPERS.contains(&program_name(word))
    };
    // `command -v` only looks a name up.
    if words.starts_with(&["command".into(), "-v".into()]) {
        return false;
    }
    let Some(first) = words.iter().position(|word| !is_preamble(word)) else { return false };
    let name = program_name(&words[first]);
    is_expanded(name)
        || is_expanded(&words[first]) && name.ends_with([')', '}', '`'])
        || name == "git"
            && spellings(&words[first..]).last().and_then(|plain| plain.split(' ').nth(1)).is_some_and(is_expanded)
}

/// The arguments of a command that prints files, among which those files are.
pub(super) fn files_shown(words: &[String]) -> &[String] {
    candidates(words).find(|words| VIEWERS.contains(&program_name(&words[0]))).map_or(&[], |words| &words[1..])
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
