//! Puts a session's requests to the person at this terminal.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Read},
};

use reasonix_proto::{
    Code, EventKind, Problem, RequestId, SessionId, SessionView,
    authority::{Request, RequestKind},
    form::{Form, Values},
    live::Update,
    method::{InboxAnswer, InboxApprove, InboxDeny, SessionSubscribe},
};
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::{
    follow::follow,
    link::Link,
    view::{self, BOLD, Stream, request, text::one_line},
};

/// A terminal with a person at it.
pub struct Terminal {
    source: Option<Box<dyn Read + Send>>,
    lines: Option<mpsc::UnboundedReceiver<String>>,
}

impl Terminal {
    /// `stdin_is_taken` when stdin carried the task, and the keyboard must be reached another way.
    pub fn find(stdin_is_taken: bool) -> Option<Self> {
        let source: Box<dyn Read + Send> = match io::stdin().is_terminal() {
            true => Box::new(io::stdin()),
            false => Box::new(stdin_is_taken.then(|| File::open(crate::link::platform::TERMINAL))?.ok()?),
        };
        Stream::Err.is_terminal().then_some(Self { source: Some(source), lines: None })
    }

    /// `None` at the end of input.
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
        Stream::Err.put(&format!("{BOLD}{prompt}{BOLD:#} "));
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

    /// False if the person has left.
    async fn fill(&mut self, link: &Link, request: RequestId, form: &Form) -> Result<bool, Problem> {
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
                    Err(why) => view::complain(&why, None),
                }
            };
            values.extend(value.map(|value| (field.key.clone(), value)));
        }
        link.call(InboxAnswer { request, text: String::new(), values: Some(values) }).await.map(|_| true)
    }

    /// False if the person has left.
    async fn answer(&mut self, link: &Link, request: &Request) -> Result<bool, Problem> {
        if let Some(form) = &request.form {
            return self.fill(link, request.id, form).await;
        }
        let prompt = match (request.kind, request.always.is_empty()) {
            (RequestKind::Question, _) => "Your answer:",
            (RequestKind::Plan, _) => "Carry this plan out? y = yes, n = no, or type what to change:",
            (_, true) => "Allow? y = yes, n = no, or type a reason to say no:",
            (_, false) => "Allow? y = yes, a = always, n = no, or type a reason to say no:",
        };
        let id = request.id;
        let approve = async |always| {
            link.call(InboxApprove { request: id, always, prefix: None }).await.map(|approved| approved.saved)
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
                (_, "a" | "always") => Stream::Err.put(&request::saved(&approve(true).await?)),
                (_, word) => drop(
                    link.call(InboxDeny { request: id, reason: Some(text).filter(|_| !matches!(word, "n" | "no")) })
                        .await?,
                ),
            }
            return Ok(true);
        }
    }
}

/// Like [`follow`], but with a terminal it answers requests and goes on.
pub async fn follow_and_answer(
    link: &Link,
    id: SessionId,
    mut after: u64,
    mut terminal: Option<Terminal>,
    mut show: impl FnMut(&Update, &RawValue),
) -> Result<SessionView, Problem> {
    loop {
        let view = follow(link, id, &mut after, &mut show).await?;
        let Some((request, terminal)) = view.overview().request.as_ref().zip(terminal.as_mut()) else {
            return Ok(view);
        };
        tokio::select! {
            answered = terminal.answer(link, request) => match answered {
                Ok(false) => return Ok(view),
                // A parent takes a moment to hear that its subagent has been answered.
                Ok(true) if request.session != id => drop(settled_elsewhere(link, id, after).await),
                Err(problem) if problem.code != Code::Unreachable => view::complain(&problem.message, Some(&problem.hint)),
                _ => {}
            },
            _ = settled_elsewhere(link, id, after) => Stream::Err.put("\n"),
        }
    }
}

async fn settled_elsewhere(link: &Link, id: SessionId, after: u64) -> Option<()> {
    let client = link.client();
    let mut updates = client.subscribe(SessionSubscribe { id, after }).await.ok()?;
    loop {
        if let Ok(Update::Stored(event)) = serde_json::from_str(updates.next().await?.get())
            && matches!(
                event.kind,
                EventKind::RequestAnswered { .. }
                    | EventKind::RequestWithdrawn { .. }
                    | EventKind::CallFinished(_)
                    | EventKind::ChildAsked { .. }
                    | EventKind::StopRequested { .. }
            )
        {
            return Some(());
        }
    }
}
