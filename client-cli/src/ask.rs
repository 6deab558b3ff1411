//! Puts a session's requests to the person at this terminal.

use std::{
    fs::File,
    io,
    io::{BufRead, BufReader, IsTerminal, Read},
};

use reasonix_proto::{
    Code, Problem, RequestId, SessionId, SessionView,
    authority::{Request, RequestKind},
    form::{Form, Values},
    method::{InboxAnswer, InboxApprove, InboxDeny},
    transcript::TranscriptUpdate,
};
use tokio::sync::mpsc;

use crate::{
    feed::{Feed, TranscriptFeed},
    follow::follow,
    link::DaemonLink,
    view,
    view::{BOLD, OutputStream, request, text::one_line},
};

/// A terminal with a person at it.
pub struct TerminalPrompter {
    source: Option<Box<dyn Read + Send>>,
    lines: Option<mpsc::UnboundedReceiver<String>>,
}

impl TerminalPrompter {
    /// The terminal, if there is one. With `stdin_is_taken`, stdin carried the task, so the keyboard is opened by its
    /// name.
    pub fn find(stdin_is_taken: bool) -> Option<Self> {
        let source: Box<dyn Read + Send> = if io::stdin().is_terminal() {
            Box::new(io::stdin())
        } else if stdin_is_taken {
            Box::new(File::open(crate::platform::TERMINAL).ok()?)
        } else {
            return None;
        };
        OutputStream::Err.is_terminal().then_some(Self { source: Some(source), lines: None })
    }

    /// Shows a prompt and reads a line. `None` at the end of input.
    pub async fn ask(&mut self, prompt: &str) -> Option<String> {
        // A read of a terminal cannot be cancelled, so one thread does them all.
        if let Some(source) = self.source.take() {
            let (sender, lines) = mpsc::unbounded_channel();
            std::thread::spawn(move || {
                BufReader::new(source).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
            self.lines = Some(lines);
        } else {
            // What was typed for an earlier question does not answer this one.
            while self.lines.as_mut()?.try_recv().is_ok() {}
        }
        OutputStream::Err.write(&format!("{BOLD}{prompt}{BOLD:#} "));
        Some(self.lines.as_mut()?.recv().await?.trim().to_owned())
    }

    /// Asks for a yes, where there is a terminal. Without one the answer is yes.
    pub async fn confirm(prompt: &str) -> bool {
        let Some(mut terminal) = Self::find(false) else { return true };
        matches!(
            terminal.ask(&format!("{prompt} [y/N]")).await.unwrap_or_default().to_lowercase().as_str(),
            "y" | "yes"
        )
    }

    /// Asks for each field of a form, and sends the answers. False if the input ended first.
    async fn fill_form(&mut self, link: &DaemonLink, request: RequestId, form: &Form) -> Result<bool, Problem> {
        let Some(consent) = self.ask("Answer it? [Y/n]").await else { return Ok(false) };
        if consent.to_lowercase().starts_with('n') {
            return link.call(InboxDeny { request, reason: None }).await.map(|_| true);
        }
        let mut values = Values::new();
        for field in &form.fields {
            let value = loop {
                let Some(text) = self.ask(&format!("{}:", one_line(&field.describe(), 500))).await else {
                    return Ok(false);
                };
                match field.take(text.into()) {
                    Ok(value) => break value,
                    Err(why) => view::print_error(&why.to_string(), None),
                }
            };
            values.extend(value.map(|value| (field.key.clone(), value)));
        }
        link.call(InboxAnswer { request, text: String::new(), values: Some(values) }).await.map(|_| true)
    }

    /// Asks about a request, and sends the answer. False if the input ended first, or the request's kind is unknown.
    async fn answer_request(&mut self, link: &DaemonLink, request: &Request) -> Result<bool, Problem> {
        if let Some(form) = &request.form {
            return self.fill_form(link, request.id, form).await;
        }
        let prompt = match (request.kind, request.always.is_empty()) {
            (RequestKind::Unrecognised, _) => return Ok(false),
            (RequestKind::Question, _) => "Your answer:",
            (RequestKind::Plan, _) => "Carry this plan out? y = yes, n = no, or type what to change:",
            (_, true) => "Allow? y = yes, n = no, or type a reason to say no:",
            (_, false) => "Allow? y = yes, a = always, n = no, or type a reason to say no:",
        };
        let id = request.id;
        let approve = async |always| {
            link.call(InboxApprove { request: id, always, prefix: None, everywhere: false })
                .await
                .map(|approved| approved.saved)
        };
        loop {
            let Some(text) = self.ask(prompt).await else { return Ok(false) };
            match (request.kind, text.to_lowercase().as_str()) {
                (_, "") => continue,
                (RequestKind::Question, _) => drop(link.call(InboxAnswer { request: id, text, values: None }).await?),
                (_, "y" | "yes") => drop(approve(false).await?),
                (RequestKind::Plan, word) if !matches!(word, "n" | "no") => {
                    drop(link.call(InboxAnswer { request: id, text, values: None }).await?)
                }
                (_, "a" | "always") => OutputStream::Err.write(&request::saved(&approve(true).await?)),
                (_, word) => drop(
                    link.call(InboxDeny { request: id, reason: (!matches!(word, "n" | "no")).then_some(text) }).await?,
                ),
            }
            return Ok(true);
        }
    }
}

/// Like [`follow`], but with a terminal it answers requests and goes on.
pub async fn follow_and_answer(
    link: &DaemonLink,
    id: SessionId,
    mut after: u64,
    mut terminal: Option<TerminalPrompter>,
    mut show: impl FnMut(TranscriptUpdate),
) -> Result<SessionView, Problem> {
    loop {
        let view = follow::<TranscriptFeed>(link, id, &mut after, &mut show).await?;
        let Some((request, terminal)) = view.overview().request.as_ref().zip(terminal.as_mut()) else {
            return Ok(view);
        };
        tokio::select! {
            answered = terminal.answer_request(link, request) => match answered {
                Ok(false) => return Ok(view),
                // A parent takes a moment to hear that its subagent has been answered.
                Ok(true) if request.session != id => drop(request_closed(link, id, after, request.id).await),
                Err(problem) if problem.code != Code::Unreachable => view::print_error(&problem.message, Some(&problem.hint)),
                _ => {}
            },
            _ = request_closed(link, id, after, request.id) => OutputStream::Err.write("\n"),
        }
    }
}

/// Returns when the request no longer waits, as when another client has answered it, or when the link breaks.
async fn request_closed(link: &DaemonLink, id: SessionId, after: u64, request: RequestId) -> Result<(), Problem> {
    let client = link.client();
    let mut feed = TranscriptFeed::open(&client, id, after).await?;
    loop {
        if let TranscriptUpdate::Change(change) = feed.next().await?
            && change.closes_request(request)
        {
            return Ok(());
        }
    }
}
