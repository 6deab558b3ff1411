//! Whether a call may run, must be asked about, or is refused.
//!
//! In order: `deny` rules, what the mode forbids, `ask` rules, `allow` rules, the default `ask` rules, the mode.

mod address;
mod rule;
mod shell;
mod spelling;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

pub use address::is_private;
use reasonix_proto::authority::{Mode, Permit};
pub use rule::Rule;
use shell::CommandPart;

/// What others can see, or nobody can undo.
const DEFAULT_ASK: &[&str] = &[
    "Bash(git push:*)",
    "Bash(git reset*--hard*)",
    "Bash(git clean:*)",
    "Bash(git send-email:*)",
    "Bash(cargo publish:*)",
    "Bash(cargo yank:*)",
    "Bash(npm publish:*)",
    "Bash(npm unpublish:*)",
    "Bash(pnpm publish:*)",
    "Bash(yarn publish:*)",
    "Bash(yarn npm publish:*)",
    "Bash(bun publish:*)",
    "Bash(twine upload:*)",
    "Bash(python* twine upload:*)",
    "Bash(uv publish:*)",
    "Bash(poetry publish:*)",
    "Bash(gem push:*)",
    "Bash(mvn deploy:*)",
    "Bash(dotnet nuget push:*)",
    "Bash(docker push:*)",
    "Bash(podman push:*)",
    "Bash(gh pr create:*)",
    "Bash(gh pr merge:*)",
    "Bash(gh pr comment:*)",
    "Bash(gh issue create:*)",
    "Bash(gh issue comment:*)",
    "Bash(gh release create:*)",
    "Bash(gh repo delete:*)",
    // The project's own rules are in it.
    "Edit(reasonix.toml)",
];

const FETCH: [&str; 2] = ["web_fetch", "webfetch"];

static DEFAULTS: LazyLock<Vec<Rule>> =
    LazyLock::new(|| DEFAULT_ASK.iter().filter_map(|rule| rule.parse().ok()).collect());

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Policy {
    pub deny: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub allow: Vec<Rule>,
}

/// What a call would do.
#[derive(Debug, Clone, PartialEq)]
pub enum Action<'a> {
    Read {
        tool: &'a str,
        file: FileNames,
    },
    Write {
        tool: &'a str,
        files: Vec<FileNames>,
    },
    /// `unconfined` is why it would run with no sandbox.
    Command {
        line: &'a str,
        unconfined: Option<String>,
    },
    /// `origin` is the start of `url`, up to its path.
    Fetch {
        url: &'a str,
        origin: &'a str,
        host: &'a str,
        is_private: bool,
    },
    /// It changes the memory.
    Keep {
        tool: &'a str,
        subject: &'a str,
    },
    /// A tool of an MCP server or an extension. `read_only` is that source's own word.
    Peer {
        tool: &'a str,
        group: &'a str,
        subject: &'a str,
        read_only: bool,
    },
    /// It touches nothing outside the session.
    Other {
        tool: &'a str,
    },
}

/// A file by each of its names.
#[derive(Debug, Clone, PartialEq)]
pub struct FileNames {
    /// With links resolved.
    pub absolute: String,
    pub relative: String,
    /// Other names that lead there. They can bring a rule against a call, never one for it.
    pub aliases: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PolicyVerdict {
    Allow(Permit),
    /// `always` has the rules that would allow it from now on.
    Ask {
        why: String,
        always: Vec<String>,
    },
    Deny {
        why: String,
    },
}

/// One thing that rules are matched against.
struct RuleSubject<'a> {
    tools: [&'a str; 2],
    own: Vec<String>,
    aliases: Vec<String>,
}

impl<'a> RuleSubject<'a> {
    fn file(tools: [&'a str; 2], file: &FileNames) -> Self {
        Self { tools, own: vec![file.relative.clone(), file.absolute.clone()], aliases: file.aliases.clone() }
    }

    fn part(part: &CommandPart) -> Self {
        match part {
            CommandPart::Run(words) => {
                Self { tools: ["bash"; 2], own: vec![words.join(" ")], aliases: spelling::spellings(words) }
            }
            // The path is as written, and one that climbs could be anywhere.
            CommandPart::Write(path) => {
                let aliases = vec![path.trim_start_matches("./").to_owned()];
                Self {
                    tools: ["edit"; 2],
                    own: if path.contains("..") { Vec::new() } else { aliases.clone() },
                    aliases,
                }
            }
        }
    }

    fn caught_by<'r>(&self, rules: &'r [Rule]) -> Option<&'r Rule> {
        // There `SECRETS/key` is the file `secrets/key`, and `GIT` is `git`.
        let is_case_blind = cfg!(any(windows, target_os = "macos"));
        let catches = |rule: &Rule, text: &String| {
            rule.matches(&self.tools, text) || is_case_blind && rule.matches_in_any_case(&self.tools, text)
        };
        rules.iter().find(|rule| self.own.iter().chain(&self.aliases).any(|text| catches(rule, text)))
    }

    fn allowed_by(&self, rules: &[Rule], tools: &[&str]) -> bool {
        rules.iter().any(|rule| self.own.iter().any(|text| rule.matches(tools, text)))
    }
}

impl Policy {
    /// `asks_to_write` is why even a mode that does not ask should, before anything but a read.
    pub fn judge(&self, mode: Mode, deed: &Action, asks_to_write: Option<&str>) -> PolicyVerdict {
        let parts = match deed {
            Action::Command { line, .. } => shell::parts(line),
            _ => Some(Vec::new()),
        };
        let mut subjects: Vec<RuleSubject> = parts.iter().flatten().map(RuleSubject::part).collect();
        let (mut whole, mut always) = (None, Vec::new());
        match deed {
            Action::Read { tool, file } => subjects.push(RuleSubject::file([tool, "read"], file)),
            Action::Write { tool, files } => {
                subjects.extend(files.iter().map(|file| RuleSubject::file([tool, "edit"], file)));
                always.extend(files.iter().map(|file| format!("Edit={}", file.absolute)));
            }
            Action::Fetch { url, origin, host, .. } => {
                subjects.push(RuleSubject {
                    tools: FETCH,
                    own: vec![url.to_string(), format!("domain:{host}")],
                    aliases: Vec::new(),
                });
                always.push(format!("web_fetch({origin}/*)"));
            }
            Action::Keep { tool, subject } => {
                subjects.push(RuleSubject { tools: [tool; 2], own: vec![subject.to_string()], aliases: Vec::new() });
                always.push(tool.to_string());
            }
            Action::Peer { tool, group, subject, .. } => {
                subjects.push(RuleSubject {
                    tools: [tool, group],
                    own: vec![subject.to_string()],
                    aliases: Vec::new(),
                });
                always.push(tool.to_string());
            }
            Action::Other { tool } => {
                subjects.push(RuleSubject { tools: [tool; 2], own: vec![String::new()], aliases: Vec::new() })
            }
            Action::Command { line, unconfined } => {
                let tools = ["bash", if unconfined.is_some() { "unsandboxed" } else { "bash" }];
                subjects
                    .iter_mut()
                    .filter(|subject| subject.tools[0] == "bash")
                    .for_each(|subject| subject.tools = tools);
                whole = Some(RuleSubject { tools, own: Vec::new(), aliases: vec![line.trim().into()] });
                always.push(format!("{}={}", if unconfined.is_some() { "Unsandboxed" } else { "Bash" }, line.trim()));
            }
        }
        let caught = |rules| subjects.iter().chain(&whole).find_map(|subject| subject.caught_by(rules));
        let ask = |why: String| PolicyVerdict::Ask { why, always: always.clone() };

        if let Some(rule) = caught(&self.deny) {
            return PolicyVerdict::Deny { why: format!("the deny rule {rule} forbids it") };
        }
        let unconfined = match deed {
            Action::Command { unconfined, .. } => unconfined.as_ref(),
            _ => None,
        };
        let changes =
            matches!(deed, Action::Write { .. } | Action::Keep { .. } | Action::Peer { read_only: false, .. });
        if mode == Mode::ReadOnly && (unconfined.is_some() || changes) {
            return PolicyVerdict::Deny { why: "this session is read-only".into() };
        }
        let also_unconfined =
            |why: String| unconfined.iter().fold(why, |why, unconfined| format!("{why}; {unconfined}"));
        if let Some(rule) = caught(&self.ask) {
            return PolicyVerdict::Ask {
                why: also_unconfined(format!("the ask rule {rule} covers it")),
                always: Vec::new(),
            };
        }
        if matches!(deed, Action::Read { .. } | Action::Other { .. } | Action::Peer { read_only: true, .. }) {
            return PolicyVerdict::Allow(Permit::Mode);
        }

        if matches!(deed, Action::Fetch { is_private: true, .. }) && mode != Mode::DangerFullAccess {
            // A rule for the web at large says nothing of this machine's own services.
            let is_broad = |rule: &Rule| {
                ["http://a.invalid/", "https://a.invalid/", "domain:a.invalid"]
                    .iter()
                    .any(|any| rule.matches(&FETCH, any))
            };
            let narrow: Vec<Rule> = self.allow.iter().filter(|rule| !is_broad(rule)).cloned().collect();
            return match subjects[0].allowed_by(&narrow, &FETCH) {
                true => PolicyVerdict::Allow(Permit::Rule),
                false => ask("it is an address of this machine or its network".into()),
            };
        }
        // A rule for `Bash` says nothing of leaving the sandbox.
        let granting = |subject: &RuleSubject| match unconfined {
            Some(_) => subject.tools[1] == "unsandboxed" && subject.allowed_by(&self.allow, &["unsandboxed"]),
            None => subject.allowed_by(&self.allow, &subject.tools),
        };
        let covers_line =
            |whole: &RuleSubject| self.allow.iter().any(|rule| rule.covers_line(&whole.tools[1..], &whole.aliases[0]));
        if whole.as_ref().is_some_and(covers_line) || (!subjects.is_empty() && subjects.iter().all(granting)) {
            return PolicyVerdict::Allow(Permit::Rule);
        }
        if mode == Mode::DangerFullAccess && (parts.is_some() || self.deny.is_empty() && self.ask.is_empty()) {
            return PolicyVerdict::Allow(Permit::Mode);
        }
        if let Some(why) = unconfined {
            return ask(why.clone());
        }
        if parts.is_none() {
            return ask("the command cannot be parsed, so its parts cannot be judged".into());
        }
        if let Some(rule) =
            subjects.iter().filter(|subject| !granting(subject)).find_map(|subject| subject.caught_by(&DEFAULTS))
        {
            return ask(format!("the default ask rule {rule} covers it"));
        }
        match (mode, asks_to_write) {
            (Mode::Ask, _) => ask("the session is in ask mode".into()),
            // The workspace is no wall for a peer, so it does not matter what that holds.
            _ if matches!(deed, Action::Peer { .. }) => PolicyVerdict::Allow(Permit::Mode),
            (Mode::WorkspaceWrite | Mode::ReadOnly, Some(why)) => ask(why.into()),
            _ => PolicyVerdict::Allow(Permit::Mode),
        }
    }
}

/// The rule that allows commands starting with `prefix`, given the exact rule that it widens.
/// `None` unless some part of that command does start so.
pub fn widen(exact: &str, prefix: &str) -> Option<String> {
    let (tool, line) = exact.split_once('=').filter(|(tool, _)| *tool != "Edit")?;
    let text = format!("{tool}({}:*)", prefix.trim().trim_end_matches(":*"));
    let rule: Rule = text.parse().ok().filter(|_| !prefix.trim().is_empty())?;
    let starts_so = |part: &CommandPart| matches!(part, CommandPart::Run(words) if rule.matches(&[&tool.to_lowercase()], &words.join(" ")));
    shell::parts(line)?.iter().any(starts_so).then_some(text)
}
