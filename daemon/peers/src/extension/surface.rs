//! Turns what a side-car shows into what clients draw.

use reasonix_extension::{
    link::{LinkError, RefusalReason, parse},
    wire,
};
use reasonix_proto::{
    form::{Alternative, Field, FieldKind, Form},
    surface::{CardAction, CardField, Severity, SurfaceContent},
};
use serde_json::Value;

fn non_empty(text: String) -> Option<String> {
    Some(text).filter(|text| !text.is_empty())
}

fn severity(name: String) -> Result<Severity, LinkError> {
    non_empty(name).map_or(Ok(Severity::Info), |name| parse(name.into()))
}

/// What a client types for an action or a form. The id must be one word, so that no card can make its button type more.
fn slash_command(extension: &str, id: &str) -> Result<String, LinkError> {
    let is_word = !id.is_empty() && id.len() <= 100 && id.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c));
    if !is_word {
        return Err(LinkError::new(RefusalReason::InvalidParams, format!("{id:?} is not an id")));
    }
    Ok(format!("/{extension}:{id}"))
}

/// Reads the payload of `host/ui/publish`.
pub(super) fn content(extension: &str, id: &str, kind: &str, payload: Value) -> Result<SurfaceContent, LinkError> {
    let clamp = |progress: Option<f64>| progress.map(|part| part.clamp(0.0, 1.0));
    Ok(match kind {
        "status" => {
            let status: wire::StatusSurface = parse(payload)?;
            SurfaceContent::Status {
                label: status.label,
                detail: non_empty(status.detail),
                severity: severity(status.severity)?,
                progress: clamp(status.progress),
            }
        }
        "notification" => {
            let notification: wire::Notification = parse(payload)?;
            SurfaceContent::Notification {
                title: notification.title,
                body: non_empty(notification.body),
                severity: severity(notification.severity)?,
            }
        }
        "card" => {
            let card: wire::Card = parse(payload)?;
            let action = |wire::UiAction { action_id, label }| {
                Ok(CardAction {
                    input: slash_command(extension, &action_id)?,
                    label: non_empty(label).unwrap_or(action_id),
                })
            };
            SurfaceContent::Card {
                title: non_empty(card.title),
                markdown: non_empty(card.markdown),
                text: non_empty(card.text),
                fields: card
                    .fields
                    .into_iter()
                    .map(|wire::CardEntry { key, value }| CardField { key, value })
                    .collect(),
                progress: clamp(card.progress),
                actions: card.actions.into_iter().map(action).collect::<Result<_, LinkError>>()?,
            }
        }
        "form" => SurfaceContent::Form { form: form(parse(payload)?), input: slash_command(extension, id)? },
        _ => {
            return Err(LinkError::new(
                RefusalReason::InvalidParams,
                format!("this host has no surface of the kind {kind:?}"),
            ));
        }
    })
}

/// Reads the payload of `host/ui/request`. A question with no field of its own gets one of its kind, named `value`.
pub(super) fn question(kind: &str, payload: Value) -> Result<Form, LinkError> {
    let mut asked: wire::Form = parse(payload)?;
    let kind = parse(kind.into())?;
    if asked.fields.is_empty() {
        asked.fields.push(wire::FormField { key: "value".into(), kind, required: true, ..wire::FormField::default() });
    }
    Ok(form(asked))
}

fn form(wire::Form { title, message, fields }: wire::Form) -> Form {
    let field = |field: wire::FormField| Field {
        key: field.key,
        kind: match field.kind {
            wire::FormFieldKind::Confirm => FieldKind::Confirm,
            wire::FormFieldKind::Input => FieldKind::Input,
            wire::FormFieldKind::Select => FieldKind::Select,
            wire::FormFieldKind::Multiselect => FieldKind::Multiselect,
        },
        label: non_empty(field.label),
        options: field.options.into_iter().map(|value| Alternative { label: value.clone(), value }).collect(),
        default: Some(field.default).filter(|value| !value.is_null()),
        required: field.required,
        ..Field::default()
    };
    Form { title: non_empty(title), message: non_empty(message), fields: fields.into_iter().map(field).collect() }
}
