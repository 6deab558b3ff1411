//! Takes a command line apart with a real shell grammar, so that every part can be judged.

use brush_parser::{
    ParserOptions, Token,
    ast::{
        AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList, ExtendedTestExpr,
        IoFileRedirectKind, IoFileRedirectTarget, IoRedirect, RedirectList, SimpleCommand,
    },
    word::{self, WordPiece, WordPieceWithSource},
};

use super::spelling;

/// The parser backtracks and recurses, so these limits keep its input shallow. No real command comes near them.
const MAX_DEPTH: usize = 8;
const MAX_BRACKETS: usize = 12;
const MAX_CHAINED: usize = 500;
const MAX_BYTES: usize = 128 << 10;

/// One thing that a command line does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum CommandPart {
    /// A simple command's words without their quotes, leading assignments included.
    Run(Vec<String>),
    /// A redirection to this file.
    Write(String),
}

/// Every part of a line, including those in substitutions and in `sh -c`. It is `None` if the line cannot be parsed.
pub(super) fn parts(line: &str) -> Option<Vec<CommandPart>> {
    let collect = || {
        let mut collector = PartCollector { parts: Vec::new(), depth: 0 };
        collector.line(line)?;
        Some(collector.parts)
    };
    // The parser panics on some input, such as a number that is too large for a file descriptor.
    std::panic::catch_unwind(collect).ok().flatten()
}

/// Walks a syntax tree. Each method takes the node of its name, and gives `None` if some of it cannot be parsed.
struct PartCollector {
    parts: Vec<CommandPart>,
    depth: usize,
}

/// How deep `steps` go, where each opens (1) or closes (-1) something.
fn deepest(steps: impl Iterator<Item = isize>) -> usize {
    let depths = steps.scan(0usize, |depth, step| {
        *depth = depth.saturating_add_signed(step);
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// How deeply `$(`, `${` and `$[` are nested, judged without parsing.
fn expansion_depth(text: &str) -> usize {
    let mut open = 0usize;
    deepest(text.as_bytes().windows(2).map(|pair| {
        let step = match pair {
            [b'$', b'(' | b'{' | b'['] => 1,
            [_, b'('] if open > 0 => 1,
            [_, b')' | b'}' | b']'] => -1,
            _ => 0,
        };
        open = open.saturating_add_signed(step);
        step
    }))
}

/// Whether a token opens (1) or closes (-1) a compound command.
fn nesting(token: &Token) -> isize {
    match token.to_str() {
        "(" | "{" | "if" | "do" | "case" | "[[" => 1,
        ")" | "}" | "fi" | "done" | "esac" | "]]" => -1,
        _ => 0,
    }
}

impl PartCollector {
    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return None;
        }
        walk(self)?;
        self.depth -= 1;
        Some(())
    }

    fn line(&mut self, line: &str) -> Option<()> {
        if line.len() > MAX_BYTES || expansion_depth(line) > MAX_DEPTH {
            return None;
        }
        let options = ParserOptions::default();
        let tokens = brush_parser::uncached_tokenize_str(line, &options.tokenizer_options()).ok()?;
        let chained = tokens.iter().filter(|token| matches!(token.to_str(), "!" | "coproc" | "&&" | "||")).count();
        if deepest(tokens.iter().map(nesting)) > MAX_BRACKETS || chained > MAX_CHAINED {
            return None;
        }
        let program = brush_parser::parse_tokens(&tokens, &options).ok()?;
        self.deeper(|walk| program.complete_commands.iter().try_for_each(|list| walk.list(list)))
    }

    fn list(&mut self, list: &CompoundList) -> Option<()> {
        let pipelines = list.0.iter().flat_map(|item| {
            [&item.0.first].into_iter().chain(item.0.additional.iter().map(|(AndOr::And(next) | AndOr::Or(next))| next))
        });
        pipelines.flat_map(|pipeline| &pipeline.seq).try_for_each(|command| self.command(command))
    }

    fn command(&mut self, command: &Command) -> Option<()> {
        let redirects: &Option<RedirectList> = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound).map(|()| redirects)?,
            Command::Function(function) => self.compound(&function.body.0).map(|()| &function.body.1)?,
            Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| redirects)?,
        };
        redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect))
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Option<()> {
        match compound {
            CompoundCommand::Arithmetic(command) => self.expansions_in(&command.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                let heads = [&clause.initializer, &clause.condition, &clause.updater];
                heads.into_iter().flatten().try_for_each(|expression| self.expansions_in(&expression.value))?;
                self.list(&clause.body.list)
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::ForClause(clause) => {
                clause.values.iter().flatten().try_for_each(|value| self.word(&value.value).map(drop))?;
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns.chain([&clause.value]).try_for_each(|word| self.word(&word.value).map(drop))?;
                clause.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then].into_iter().chain(elses).try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0).and_then(|()| self.list(&clause.1.list))
            }
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Option<()> {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left).and(self.test(right))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => self.test(inner),
            ExtendedTestExpr::UnaryTest(_, word) => self.word(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value).and(self.word(&right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, command: &SimpleCommand) -> Option<()> {
        let name = command.word_or_name.clone().map(Item::Word);
        let items = command.prefix.iter().flat_map(|prefix| &prefix.0).chain(&name);
        let mut words = Vec::new();
        for item in items.chain(command.suffix.iter().flat_map(|suffix| &suffix.0)) {
            match item {
                Item::Word(word) | Item::AssignmentWord(_, word) => words.push(self.word(&word.value)?),
                Item::IoRedirect(redirect) => self.redirect(redirect)?,
                Item::ProcessSubstitution(_, subshell) => self.list(&subshell.list)?,
            }
        }
        if spelling::is_chosen_at_run_time(&words) {
            return None;
        }
        if let Some(script) = spelling::inline_script(&words) {
            self.line(&script)?;
        }
        if !words.is_empty() {
            self.parts.push(CommandPart::Run(words));
        }
        Some(())
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Option<()> {
        let (target, writes) = match redirect {
            IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => return Some(()),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return self.list(&subshell.list);
            }
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word)) => {
                let is_descriptor = matches!(kind, IoFileRedirectKind::DuplicateOutput)
                    && word.value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
                (word, !is_descriptor && !matches!(kind, IoFileRedirectKind::Read | IoFileRedirectKind::DuplicateInput))
            }
            IoRedirect::HereDocument(_, here) if here.requires_expansion => return self.expansions_in(&here.doc.value),
            IoRedirect::HereDocument(..) => return Some(()),
            IoRedirect::HereString(_, word) => (word, false),
            IoRedirect::OutputAndError(word, _) => (word, true),
        };
        let path = self.word(&target.value)?;
        if writes && !matches!(path.as_str(), "/dev/null" | "/dev/stdout" | "/dev/stderr") {
            self.parts.push(CommandPart::Write(path));
        }
        Some(())
    }

    /// A word without its quotes. Expansions stay as they were written, and the commands in them become parts.
    fn word(&mut self, source: &str) -> Option<String> {
        let mut text = String::new();
        self.pieces(source, &word::parse(source, &ParserOptions::default()).ok()?, &mut text)?;
        Some(text)
    }

    /// Finds the commands in text where quotes mean nothing, such as a here-document.
    fn expansions_in(&mut self, source: &str) -> Option<()> {
        if !source.contains('`') && !source.contains("$(") {
            return Some(());
        }
        let pieces = word::parse_heredoc(source, &ParserOptions::default()).ok()?;
        self.deeper(|walk| walk.pieces(source, &pieces, &mut String::new()))
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource], text: &mut String) -> Option<()> {
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let written = source.get(*start_index..*end_index)?;
            text.push_str(match piece {
                WordPiece::Text(plain) | WordPiece::SingleQuotedText(plain) | WordPiece::AnsiCQuotedText(plain) => {
                    plain
                }
                WordPiece::EscapeSequence(escaped) => escaped.get(1..)?,
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    self.pieces(source, inner, text)?;
                    continue;
                }
                WordPiece::CommandSubstitution(line) => self.line(line).map(|()| written)?,
                WordPiece::BackquotedCommandSubstitution(line) => {
                    self.line(&line.replace("\\`", "`")).map(|()| written)?
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.expansions_in(&expression.value).map(|()| written)?
                }
                WordPiece::ParameterExpansion(_) => self.expansions_in(written.get(1..)?).map(|()| written)?,
                WordPiece::TildeExpansion(_) => written,
            });
        }
        Some(())
    }
}
