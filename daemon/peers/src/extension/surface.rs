//! Turns what a side-car shows into what clients draw.

use reasonix_extension::{
    link::{Error, parse},
    wire,
};
use reasonix_proto::{
    form::{Alternative, Field, FieldKind, Form},
    surface::{CardAction, CardField, Severity, SurfaceContent},
};
use serde_json::Value;

fn given(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn severity(name: String) -> Result<Severity, Error> {
    given(name).map_or(Ok(Severity::Info), |name| parse(name.into()))
}

/// What is typed for an action or a form is one word, so that no card can make its button type more.
fn input(extension: &str, id: &str) -> Result<String, Error> {
    let is_word = !id.is_empty() && id.len() <= 100 && id.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c));
    is_word
        .then(|| format!("/{extension}:{id}"))
        .ok_or_else(|| Error::new("invalid_params", format!("{id:?} is not an id")))
}

pub fn content(extension: &str, id: &str, kind: &str, payload: Value) -> Result<SurfaceContent, Error> {
    let share = |progress: Option<f64>| progress.map(|part| part.clamp(0.0, 1.0));
    Ok(match kind {
        "status" => {
            let status: wire::Status = parse(payload)?;
            let (detail, progress) = (given(status.detail), share(status.progress));
            SurfaceContent::Status { label: status.label, detail, severity: severity(status.severity)?, progress }
        }
        "notification" => {
            let news: wire::Notification = parse(payload)?;
            SurfaceContent::Notification {
                title: news.title,
                body: given(news.body),
                severity: severity(news.severity)?,
            }
        }
        "card" => {
            let card: wire::Card = parse(payload)?;
            let action = |wire::Action { action_id, label }| {
                Ok(CardAction { input: input(extension, &action_id)?, label: given(label).unwrap_or(action_id) })
            };
            SurfaceContent::Card {
                title: given(card.title),
                markdown: given(card.markdown),
                text: given(card.text),
                fields: card
                    .fields
                    .into_iter()
                    .map(|wire::CardField { key, value }| CardField { key, value })
                    .collect(),
                progress: share(card.progress),
                actions: card.actions.into_iter().map(action).collect::<Result<_, Error>>()?,
            }
        }
        "form" => SurfaceContent::Form { form: form(parse(payload)?), input: input(extension, id)? },
        _ => return Err(Error::new("invalid_params", format!("this host has no surface of the kind {kind:?}"))),
    })
}

/// A prompt with no field of its own has one of its kind, named `value`.
pub fn prompt(kind: &str, payload: Value) -> Result<Form, Error> {
    let (mut asked, kind): (wire::Form, _) = (parse(payload)?, parse(kind.into())?);
    if asked.fields.is_empty() {
        asked.fields.push(wire::Field { key: "value".into(), kind, required: true, ..wire::Field::default() });
    }
    Ok(form(asked))
}

fn form(wire::Form { title, message, fields }: wire::Form) -> Form {
    let field = |field: wire::Field| Field {
        key: field.key,
        kind: match field.kind {
            wire::FieldKind::Confirm => FieldKind::Confirm,
            wire::FieldKind::Input => FieldKind::Input,
            wire::FieldKind::Select => FieldKind::Select,
            wire::FieldKind::Multiselect => FieldKind::Multiselect,
        },
        label: given(field.label),
        options: field.options.into_iter().map(|value| Alternative { label: value.clone(), value }).collect(),
        default: Some(field.default).filter(|value| !value.is_null()),
        required: field.required,
        ..Field::default()
    };
    Form { title: given(title), message: given(message), fields: fields.into_iter().map(field).collect() }
}
