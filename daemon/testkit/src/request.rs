//! A request that the scripted server got, and what tests ask of it.

use std::{collections::HashMap, time::Instant};

use serde_json::Value;

use crate::history::InvalidRequest;

/// One HTTP request, as the scripted server got it.
#[derive(Debug, Clone)]
pub struct ReceivedRequest {
    /// When the last of it came.
    pub arrived: Instant,
    /// Its path, with any query.
    pub path: String,
    /// Its headers, by their names in lower case.
    pub headers: HashMap<String, String>,
    /// Its body, byte for byte.
    pub raw: String,
    /// Its body as JSON, or null if it is not JSON.
    pub body: Value,
    pub(crate) messages: Result<Vec<Value>, InvalidRequest>,
}

impl ReceivedRequest {
    /// Its conversation as chat messages, whatever its format.
    pub fn messages(&self) -> &[Value] {
        self.messages.as_deref().unwrap_or_default()
    }

    /// The contents of the messages with this role, less the host's notices of the workspace and the date, which follow
    /// every first message.
    pub fn said_by(&self, role: &str) -> Vec<String> {
        let messages = self.messages().iter().filter(|message| message["role"] == role);
        messages.map(|message| without_first_notices(message["content"].as_str().unwrap_or_default())).collect()
    }

    /// How many replies the model has given in this conversation.
    pub fn step(&self) -> usize {
        self.said_by("assistant").len()
    }

    /// Whether it is the host's request for a summary.
    pub fn asks_for_summary(&self) -> bool {
        self.messages()
            .last()
            .is_some_and(|last| last["content"].to_string().contains("Write a summary of this conversation"))
    }

    /// Whether it begins with all of `earlier`, byte for byte, so that a cache would have that part.
    pub fn extends(&self, earlier: &Self) -> bool {
        self.raw.starts_with(earlier.raw.trim_end_matches([']', '}']))
    }

    /// The first line of the first message from the user.
    pub fn task(&self) -> String {
        self.said_by("user")[0].lines().next().unwrap_or_default().into()
    }
}

fn without_first_notices(text: &str) -> String {
    ["\n\n<host><environment ", "\n\n<host>Today is "].iter().fold(text.into(), |text: String, start| {
        match text.split_once(start) {
            Some((before, rest)) => [before, rest.split_once("</host>").map_or("", |(_, after)| after)].concat(),
            None => text,
        }
    })
}
