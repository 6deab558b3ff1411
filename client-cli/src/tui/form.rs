//! Fills in a request's form, a field at a time, in the composer.

use crossterm::event::{KeyCode, KeyEvent};
use reasonix_proto::{
    RequestId,
    authority::Request,
    form::{Field, FormError, Values, shown},
};
use serde_json::Value;

use super::{
    editor::LineEditor,
    row,
    row::{ACCENT, ALERT, BAD, BOLD, DIM, PLAIN, Row, at_most, fit, paragraph, styled},
};

/// How far a person has come with a form.
#[derive(Default)]
pub struct FormProgress {
    request: Option<RequestId>,
    /// The answer to each field that is done. `None` is an optional field that was left empty.
    answers: Vec<Option<Value>>,
    mistake: Option<FormError>,
}

/// What a key did to a form.
pub enum FormOutcome {
    /// The key is not for the form.
    Ignored,
    Handled,
    Declined,
    /// A form with no fields was answered with this text.
    Answered(String),
    Filled(Values),
}

fn fields(request: &Request) -> &[Field] {
    request.form.as_ref().map_or(&[], |form| &form.fields)
}

impl FormProgress {
    /// `editor` has the text of the field at hand.
    pub fn key(&mut self, request: &Request, key: KeyEvent, editor: &mut LineEditor) -> FormOutcome {
        if self.request != Some(request.id) {
            *self = Self { request: Some(request.id), ..Self::default() };
        }
        let (text, fields) = (editor.text().trim().to_owned(), fields(request));
        let Self { answers, mistake, .. } = self;
        *mistake = None;
        match key.code {
            KeyCode::Esc => return FormOutcome::Declined,
            KeyCode::Up if text.is_empty() => {
                let last = answers.pop().flatten();
                editor.set(&last.as_ref().map(shown).unwrap_or_default());
            }
            // The daemon tells a yes from a no, and refuses anything else.
            KeyCode::Enter if key.modifiers.is_empty() && fields.is_empty() && !text.is_empty() => {
                return FormOutcome::Answered(text);
            }
            KeyCode::Enter if key.modifiers.is_empty() => {
                match fields.get(answers.len()).map(|field| field.take(text.into())) {
                    Some(Err(why)) => *mistake = Some(why),
                    Some(Ok(value)) => {
                        answers.push(value);
                        editor.set("");
                    }
                    None => {}
                }
                if answers.len() == fields.len() {
                    let values = fields.iter().zip(answers.drain(..));
                    let values = values.filter_map(|(field, value)| Some((field.key.clone(), value?))).collect();
                    return FormOutcome::Filled(values);
                }
            }
            _ => return FormOutcome::Ignored,
        }
        FormOutcome::Handled
    }

    pub fn rows(&self, request: &Request, width: usize, room: usize) -> Vec<Row> {
        let fresh = Self::default();
        let Self { answers, mistake, .. } = if self.request == Some(request.id) { self } else { &fresh };
        let (fields, done) = (fields(request), answers.len());
        let count = if fields.len() > 1 { format!(" · {} of {}", done + 1, fields.len()) } else { String::new() };
        let mut rows = vec![Row::default(), fit([styled("? A form", ALERT), styled(count, DIM)], width)];
        rows.extend(at_most(paragraph(&request.detail, BOLD, "  ", width), (room / 3).max(2), "  ", ""));
        for (field, answer) in fields.iter().zip(answers).skip(done.saturating_sub(3)) {
            let answer = answer.as_ref().map(shown).unwrap_or_default();
            rows.push(fit([styled(format!("  ✓ {}: {answer}", field.key), DIM)], width));
        }
        rows.extend(fields.get(done).iter().flat_map(|field| paragraph(&field.describe(), ACCENT, "  ▸ ", width)));
        rows.extend(mistake.iter().flat_map(|why| paragraph(&why.to_string(), BAD, "    ", width)));
        let coming = fields.iter().skip(done + 1).take(2);
        rows.extend(coming.map(|field| fit([styled(format!("    {}", field.describe()), PLAIN)], width)));
        let enter = match fields.len() {
            0 => "accept",
            count if done + 1 < count => "next",
            _ => "send",
        };
        let keys = [("enter", enter), ("esc", "decline"), ("↑", "back")];
        rows.extend(row::keys(&keys[..if done == 0 { 2 } else { 3 }], width));
        rows
    }
}
