//! Typed ids.

use std::{borrow::Cow, fmt, str::FromStr};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Code, Problem};

/// A session's number, which is also its goal's. It is a string on the wire.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SessionId(pub u64);

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for SessionId {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        text.trim().trim_start_matches('#').parse().map(Self).map_err(|_| Problem::no_session(text))
    }
}

impl Serialize for SessionId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SessionId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "an id such as \"7\"")]
        enum Spelling {
            Text(String),
            Number(u64),
        }
        match Spelling::deserialize(deserializer)? {
            Spelling::Text(text) => text.parse().map_err(de::Error::custom),
            Spelling::Number(number) => Ok(Self(number)),
        }
    }
}

impl JsonSchema for SessionId {
    fn schema_name() -> Cow<'static, str> {
        "SessionId".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "description": "A session's id, which is also its goal's."})
    }
}

/// Names something that waits for a person, as `SESSION.NUMBER`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct RequestId {
    /// The session that asks.
    pub session: SessionId,
    /// Counts 1, 2, 3… within that session.
    pub number: u32,
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.session, self.number)
    }
}

impl From<RequestId> for String {
    fn from(id: RequestId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for RequestId {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        let parse = |(session, number): (&str, &str)| {
            Some(Self { session: session.parse().ok()?, number: number.parse().ok()? })
        };
        text.split_once('.').and_then(parse).ok_or_else(|| {
            Problem::new(
                Code::NotFound,
                format!("there is no request {text}"),
                "See `rx inbox` for the ids, such as 7.1.",
            )
        })
    }
}

/// A tool call's id, unique within its session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct CallId(pub String);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Names stored content: the first 128 bits of its BLAKE3 hash, in hex.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(into = "String", try_from = "String")]
pub struct BlobId(pub u128);

impl fmt::Display for BlobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<BlobId> for String {
    fn from(id: BlobId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for BlobId {
    type Error = Problem;

    fn try_from(text: String) -> Result<Self, Problem> {
        let number = if text.len() == 32 { u128::from_str_radix(&text, 16).ok() } else { None };
        number.map(Self).ok_or_else(|| Problem::new(Code::InvalidParams, "not a blob id", "Give all 32 hex digits."))
    }
}
