//! Questions with typed answers, which MCP servers and extensions put to a person.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::growing::growing_enum;

/// A form's answers, by the keys of its fields.
pub type Values = Map<String, Value>;

/// A question with typed fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Form {
    /// Its heading.
    pub title: Option<String>,
    /// What it asks, in words.
    pub message: Option<String>,
    /// Its fields, in order. With none, it asks only for a yes.
    pub fields: Vec<Field>,
}

/// One field of a form.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Field {
    /// What its answer is named by.
    pub key: String,
    /// What type its answer has.
    pub kind: FieldKind,
    /// Its name for people.
    pub label: Option<String>,
    /// What it asks, in more words.
    pub help: Option<String>,
    /// The choices of a `select` or `multiselect`.
    pub options: Vec<Alternative>,
    /// What an answer that leaves the field out gets.
    pub default: Option<Value>,
    /// Whether it must be answered when it has no default.
    pub required: bool,
    /// The least number that it takes.
    pub minimum: Option<f64>,
    /// The greatest number that it takes.
    pub maximum: Option<f64>,
}

growing_enum! {
    /// The type of a field's answer.
    #[derive(Default)]
    pub enum FieldKind as "snake_case" {
        /// A string.
        #[default]
        Input,
        /// A boolean.
        Confirm,
        /// Any number.
        Number,
        /// A whole number.
        Integer,
        /// The `value` of one option.
        Select,
        /// A list of the `value`s of options.
        Multiselect,
    }
}

/// One choice of a field.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alternative {
    /// What the answer is when it is chosen.
    pub value: String,
    /// Its name for people.
    pub label: String,
}

/// Why an answer does not fit a form.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum FormError {
    /// The form has no fields, and the answer is not a yes.
    #[error("it takes only a yes")]
    NotAYes,
    /// The form has several fields, and the answer names none.
    #[error("it has several fields, so each answer is written key=value")]
    KeysMissing,
    /// The answer names a field that the form does not have.
    #[error("it has no field {0:?}")]
    NoSuchField(String),
    /// The field with this key is required, and has no answer.
    #[error("{0} needs an answer")]
    Unanswered(String),
    /// A field's answer has the wrong type, or is out of its range.
    #[error("{key} takes {expected}")]
    WrongValue {
        /// The field's key.
        key: String,
        /// What the field takes, in words.
        expected: String,
    },
}

impl Form {
    /// Reads a typed answer: a JSON object, `key=value` words, or the value of the form's only field.
    pub fn read(&self, text: &str) -> Result<Values, FormError> {
        let text = text.trim();
        let is_key = |key: &str| self.fields.iter().any(|field| field.key == key);
        let word_starts = text.match_indices(char::is_whitespace).map(|(at, space)| at + space.len());
        let pairs: Vec<usize> = std::iter::once(0)
            .chain(word_starts)
            .filter(|at| text[*at..].split_once('=').is_some_and(|(key, _)| is_key(key)))
            .collect();
        let json = serde_json::from_str::<Values>(text).ok();
        let given = match (&self.fields[..], json) {
            ([_], Some(values)) if values.keys().all(|key| is_key(key)) => values,
            ([] | [_, _, ..], Some(values)) => values,
            _ if pairs.first() == Some(&0) => {
                let ends = pairs[1..].iter().copied().chain([text.len()]);
                let pairs = pairs.iter().zip(ends).filter_map(|(start, end)| text[*start..end].split_once('='));
                pairs.map(|(key, value)| (key.into(), unquoted(value.trim()).into())).collect()
            }
            _ if text.is_empty() => Values::new(),
            ([only], _) => Values::from_iter([(only.key.clone(), text.into())]),
            ([], _) if yes_or_no(text) == Some(true) => Values::new(),
            ([], _) => return Err(FormError::NotAYes),
            _ => return Err(FormError::KeysMissing),
        };
        self.complete(given)
    }

    /// Whether a line is a no to a form that asks only for a yes.
    pub fn is_declined_by(&self, text: &str) -> bool {
        self.fields.is_empty() && yes_or_no(text) == Some(false)
    }

    /// Gives each value its field's type, and fills in the defaults.
    pub fn complete(&self, mut given: Values) -> Result<Values, FormError> {
        let mut values = Values::new();
        for field in &self.fields {
            let value = field.take(given.remove(&field.key).unwrap_or_default())?;
            values.extend(value.map(|value| (field.key.clone(), value)));
        }
        given.keys().next().map_or(Ok(values), |key| Err(FormError::NoSuchField(key.clone())))
    }

    /// The shape of a typed answer, such as `name=… age=…`.
    pub fn pattern(&self) -> String {
        match &self.fields[..] {
            [] => "yes".into(),
            [_] => "…".into(),
            fields => fields.iter().take(2).map(|field| format!("{}=…", field.key)).collect::<Vec<_>>().join(" "),
        }
    }
}

impl Field {
    /// The value that an answer stands for. Null and an empty string are no answer.
    pub fn take(&self, given: Value) -> Result<Option<Value>, FormError> {
        if given.is_null() || given == "" {
            let missing = self.default.is_none() && self.required;
            return if missing { Err(FormError::Unanswered(self.key.clone())) } else { Ok(self.default.clone()) };
        }
        let text = given.as_str().map_or_else(|| given.to_string(), String::from);
        let is_within = |number: &f64| {
            number.is_finite()
                && self.minimum.is_none_or(|least| *number >= least)
                && self.maximum.is_none_or(|most| *number <= most)
        };
        let whole = text.trim().parse::<i64>().ok().filter(|number| is_within(&(*number as f64))).map(Value::from);
        let value = match (self.kind, &given) {
            (FieldKind::Multiselect, Value::Array(items)) => {
                items.iter().map(|item| self.option(item.as_str()?)).collect()
            }
            (_, Value::Array(_) | Value::Object(_)) => None,
            (FieldKind::Input | FieldKind::Unrecognised, _) => Some(text.into()),
            (FieldKind::Confirm, _) => yes_or_no(&text).map(Value::from),
            (FieldKind::Integer, _) => whole,
            (FieldKind::Number, _) => whole.or_else(|| text.trim().parse().ok().filter(is_within).map(Value::from)),
            (FieldKind::Select, _) => self.option(&text),
            (FieldKind::Multiselect, _) => match self.option(&text) {
                Some(one) => Some(vec![one].into()),
                None => text.split(',').map(|item| self.option(item)).collect(),
            },
        };
        value.map(Some).ok_or_else(|| FormError::WrongValue { key: self.key.clone(), expected: self.takes() })
    }

    /// The value of the option that a text names: by its value, its label or its number, in that order.
    fn option(&self, text: &str) -> Option<Value> {
        let (text, options) = (text.trim(), &self.options);
        let found = (options.iter().find(|option| option.value == text))
            .or_else(|| options.iter().find(|option| option.label.eq_ignore_ascii_case(text)))
            .or_else(|| options.get(text.parse::<usize>().ok()?.checked_sub(1)?));
        found.map(|option| option.value.clone().into())
    }

    fn takes(&self) -> String {
        let options = || self.options.iter().map(|option| option.label.as_str()).collect::<Vec<_>>().join(", ");
        let least = self.minimum.map(|least| format!(" from {least}")).unwrap_or_default();
        let most = self.maximum.map(|most| format!(" up to {most}")).unwrap_or_default();
        match self.kind {
            FieldKind::Input | FieldKind::Unrecognised => "text".into(),
            FieldKind::Confirm => "yes or no".into(),
            FieldKind::Number => format!("a number{least}{most}"),
            FieldKind::Integer => format!("a whole number{least}{most}"),
            FieldKind::Select => format!("one of {}", options()),
            FieldKind::Multiselect => format!("any of {}, with commas between", options()),
        }
    }

    /// What it asks and what it takes, in a line.
    pub fn describe(&self) -> String {
        let what = self.help.iter().chain(&self.label).find(|words| !words.eq_ignore_ascii_case(&self.key));
        let need = match (&self.default, self.required) {
            (Some(default), _) => format!("; default {}", shown(default)),
            (None, true) => String::new(),
            (None, false) => "; optional".into(),
        };
        format!("{}{} ({}{need})", self.key, what.map(|what| format!(": {what}")).unwrap_or_default(), self.takes())
    }
}

/// A value as a person would type it.
pub fn shown(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::Array(items) => items.iter().map(shown).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn yes_or_no(text: &str) -> Option<bool> {
    match text.trim().to_lowercase().as_str() {
        "y" | "yes" | "true" => Some(true),
        "n" | "no" | "false" => Some(false),
        _ => None,
    }
}

fn unquoted(text: &str) -> &str {
    text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(fields: &Value, text: &str, expected: Result<Value, &str>) {
        let form = Form { fields: serde_json::from_value(fields.clone()).unwrap(), ..Form::default() };
        assert_eq!(
            form.read(text).map(Value::Object).map_err(|error| error.to_string()),
            expected.map_err(String::from),
            "{text:?}"
        );
    }

    #[test]
    fn answers_are_read_as_people_type_them() {
        let options = json!([{"value": "r", "label": "Red"}, {"value": "g", "label": "Green"}]);
        let fields = json!([
            {"key": "name", "required": true},
            {"key": "age", "kind": "integer", "minimum": 0, "default": 30},
            {"key": "ok", "kind": "confirm"},
            {"key": "colours", "kind": "multiselect", "options": options},
        ]);
        check(&fields, "name=Ada King", Ok(json!({"name": "Ada King", "age": 30})));
        check(&fields, "ok=y name=\"a=b\"\nage=7", Ok(json!({"name": "a=b", "age": 7, "ok": true})));
        check(&fields, "name=é colours=green, 1", Ok(json!({"name": "é", "age": 30, "colours": ["g", "r"]})));
        check(&fields, r#"{"name": "A", "colours": []}"#, Ok(json!({"name": "A", "age": 30, "colours": []})));
        check(&fields, "", Err("name needs an answer"));
        check(&fields, "name=A age=-1", Err("age takes a whole number from 0"));
        check(&fields, "name=A colours=blue", Err("colours takes any of Red, Green, with commas between"));
        check(&fields, r#"{"name": "A", "nick": "B"}"#, Err("it has no field \"nick\""));
        check(&fields, "Ada", Err("it has several fields, so each answer is written key=value"));
        check(&json!([{"key": "value"}]), r#"{"a": 1}"#, Ok(json!({"value": "{\"a\": 1}"})));
        check(&json!([{"key": "value", "kind": "number"}]), "NaN", Err("value takes a number"));
        check(&json!([]), "Yes", Ok(json!({})));
    }
}
