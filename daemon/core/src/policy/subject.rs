//! Turns an action into the texts that rules are matched against.

use super::{
    action::{FileNames, PolicyAction},
    rule::Rule,
    shell::{self, CommandPart},
    spelling,
};

/// The names that a rule can give `web_fetch`. The second is Claude Code's.
pub(super) const FETCH_TOOLS: [&str; 2] = ["web_fetch", "webfetch"];
/// The name that a rule gives to commands which leave the sandbox.
const UNSANDBOXED: &str = "unsandboxed";

/// One thing that rules are matched against, such as a file or one part of a command line.
pub(super) struct RuleSubject<'a> {
    /// The tool's own name, and that of its group.
    tools: [&'a str; 2],
    /// The texts that any rule can match.
    names: Vec<String>,
    /// The texts that only a `deny` or an `ask` rule can match.
    aliases: Vec<String>,
}

impl<'a> RuleSubject<'a> {
    fn named(tools: [&'a str; 2], name: &str) -> Self {
        Self { tools, names: vec![name.into()], aliases: Vec::new() }
    }

    fn file(tools: [&'a str; 2], file: &FileNames) -> Self {
        Self { tools, names: vec![file.relative.clone(), file.absolute.clone()], aliases: file.aliases.clone() }
    }

    fn command_part(command_tools: [&'a str; 2], part: &CommandPart) -> Self {
        match part {
            CommandPart::Run(words) => {
                Self { tools: command_tools, names: vec![words.join(" ")], aliases: spelling::spellings(words) }
            }
            CommandPart::Write(path) => {
                let aliases = vec![path.trim_start_matches("./").to_owned()];
                // The path is as it was written. One with `..` could lead anywhere, so no rule allows it.
                let names = if path.contains("..") { Vec::new() } else { aliases.clone() };
                Self { tools: ["edit"; 2], names, aliases }
            }
        }
    }

    /// The first of these `deny` or `ask` rules that applies.
    pub(super) fn caught_by<'r>(&self, rules: &'r [Rule]) -> Option<&'r Rule> {
        // On these systems `SECRETS/key` is the file `secrets/key`, and `GIT` is `git`.
        let ignores_case = cfg!(any(windows, target_os = "macos"));
        let catches = |rule: &Rule, text: &String| {
            rule.matches(&self.tools, text) || ignores_case && rule.matches_in_any_case(&self.tools, text)
        };
        rules.iter().find(|rule| self.names.iter().chain(&self.aliases).any(|text| catches(rule, text)))
    }

    /// Whether this `allow` rule covers it.
    pub(super) fn is_allowed_by(&self, rule: &Rule) -> bool {
        self.names.iter().any(|name| rule.matches(&self.tools, name))
    }

    /// Whether this `allow` rule lets it leave the sandbox, which a rule for `Bash` or `Edit` does not.
    pub(super) fn is_allowed_unconfined_by(&self, rule: &Rule) -> bool {
        self.tools[1] == UNSANDBOXED && self.names.iter().any(|name| rule.matches(&[UNSANDBOXED], name))
    }
}

/// All that rules are matched against for one action.
pub(super) struct RuleSubjects<'a> {
    /// The action is allowed by rules if each of these is.
    pub(super) parts: Vec<RuleSubject<'a>>,
    /// For a command, its whole line, which is its only alias.
    whole_line: Option<RuleSubject<'a>>,
    /// For a command, the files that it hands to a program such as `cat`. A rule against reading those applies.
    files_shown: Vec<RuleSubject<'a>>,
    /// Whether it is a command that cannot be parsed, and so has no parts.
    pub(super) is_unparsed: bool,
}

impl<'a> RuleSubjects<'a> {
    pub(super) fn of(action: &PolicyAction<'a>) -> Self {
        let parts = match action {
            PolicyAction::Command { line, unconfined } => {
                return Self::of_command(line, ["bash", if unconfined.is_some() { UNSANDBOXED } else { "bash" }]);
            }
            PolicyAction::Read { tool, file } => vec![RuleSubject::file([tool, "read"], file)],
            PolicyAction::Write { tool, files } => {
                files.iter().map(|file| RuleSubject::file([tool, "edit"], file)).collect()
            }
            PolicyAction::Fetch { url, host, .. } => {
                let names = vec![url.to_string(), format!("domain:{host}")];
                vec![RuleSubject { tools: FETCH_TOOLS, names, aliases: Vec::new() }]
            }
            PolicyAction::ChangeMemory { tool, subject } => vec![RuleSubject::named([tool; 2], subject)],
            PolicyAction::Peer { tool, group, subject, .. } => vec![RuleSubject::named([tool, group], subject)],
            PolicyAction::Other { tool, subject } => vec![RuleSubject::named([tool; 2], subject)],
        };
        Self { parts, whole_line: None, files_shown: Vec::new(), is_unparsed: false }
    }

    fn of_command(line: &str, tools: [&'a str; 2]) -> Self {
        let parts = shell::parts(line);
        let files = parts.iter().flatten().flat_map(|part| match part {
            CommandPart::Run(words) => spelling::files_shown(words),
            CommandPart::Write(_) => &[],
        });
        Self {
            files_shown: files.map(|path| RuleSubject::named(["read"; 2], path.trim_start_matches("./"))).collect(),
            parts: parts.iter().flatten().map(|part| RuleSubject::command_part(tools, part)).collect(),
            whole_line: Some(RuleSubject { tools, names: Vec::new(), aliases: vec![line.trim().into()] }),
            is_unparsed: parts.is_none(),
        }
    }

    /// The first of these `deny` or `ask` rules that applies to a part, or to the whole line.
    pub(super) fn caught_by<'r>(&self, rules: &'r [Rule]) -> Option<&'r Rule> {
        self.parts.iter().chain(&self.whole_line).chain(&self.files_shown).find_map(|subject| subject.caught_by(rules))
    }

    /// Whether these rules name its tool, and do not cover all that it does with that tool.
    pub(super) fn goes_beyond(&self, rules: &[Rule]) -> bool {
        let unparsed = self.whole_line.iter().filter(|_| self.is_unparsed);
        self.parts.iter().chain(unparsed).any(|part| {
            rules.iter().any(|rule| rule.is_for(&part.tools)) && !rules.iter().any(|rule| part.is_allowed_by(rule))
        })
    }

    /// Whether this `allow` rule covers the command line as a whole, whatever its parts are.
    pub(super) fn is_line_allowed_by(&self, rule: &Rule) -> bool {
        self.whole_line.as_ref().is_some_and(|line| rule.covers_line(&line.tools[1..], &line.aliases[0]))
    }
}
