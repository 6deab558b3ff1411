//! The format of a log: a header with its version, then a JSON object on each line.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read},
    path::Path,
};

use reasonix_base::errors::storage_problem;
use reasonix_proto::{Code, Problem};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

/// The version of the format that this build writes.
///
/// Raise it with any change that an earlier version would misread, and add a step to `upgrade::STEPS`. A new kind of
/// event or a new value needs no new version, because an earlier build leaves a log alone when it meets one.
pub const FORMAT: u64 = 2;
const MAX_HEADER_BYTES: u64 = 4096;

/// The first line of a log.
#[derive(Serialize, Deserialize)]
pub struct LogHeader {
    pub format: u64,
    /// For a fork, how many bytes it shares of each ancestor's log.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shares: Vec<u64>,
}

impl LogHeader {
    /// The first line of a new log, with its line end.
    pub fn line(shares: Vec<u64>) -> Vec<u8> {
        format!("{}\n", serde_json::json!(Self { format: FORMAT, shares })).into_bytes()
    }

    /// Reads a log's header, and refuses one from a later version.
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let header = Self::read_any_version(path)?;
        if header.format > FORMAT {
            return Err(written_by_newer_version(
                path,
                &format!("format {}; this version reads up to {FORMAT}", header.format),
            ));
        }
        Ok(header)
    }

    pub fn read_any_version(path: &Path) -> Result<Self, Problem> {
        let mut line = Vec::new();
        File::open(path)
            .and_then(|file| BufReader::new(file.take(MAX_HEADER_BYTES)).read_until(b'\n', &mut line))
            .map_err(|error| storage_problem(path, error))?;
        match serde_json::from_slice::<Self>(&line) {
            Ok(header) if header.format > 0 && line.ends_with(b"\n") => Ok(header),
            _ => Err(Problem::new(
                Code::Storage,
                format!("the first line of {} is damaged", path.display()),
                format!("It should be {{\"format\":{FORMAT}}}. Mend it, or move the file away."),
            )),
        }
    }
}

/// What one line of a log turns out to be.
pub enum LogLine<T> {
    Record(T),
    /// A log's own header, or that of an ancestor in the part that a fork shares.
    Header,
    /// A whole JSON object that is no record of ours. Damage hardly ever leaves one, so a later version wrote it.
    Newer,
    Damaged,
}

impl<T: DeserializeOwned> LogLine<T> {
    pub fn parse(line: &[u8]) -> Self {
        if let Ok(record) = serde_json::from_slice(line) {
            Self::Record(record)
        } else if !line.starts_with(b"{") || serde_json::from_slice::<IgnoredAny>(line).is_err() {
            Self::Damaged
        } else if serde_json::from_slice::<LogHeader>(line).is_ok() {
            Self::Header
        } else {
            Self::Newer
        }
    }
}

/// The error for a log with a [`LogLine::Newer`] in it.
pub fn has_newer_line(path: &Path, line: &[u8]) -> Problem {
    let record = seq_of(line).map_or("one of its records".into(), |seq| format!("event {seq}"));
    written_by_newer_version(path, &format!("this version does not know {record}"))
}

fn written_by_newer_version(path: &Path, evidence: &str) -> Problem {
    let message = format!("{} was written by a newer version ({evidence})", path.display());
    Problem::new(Code::NewerFormat, message, "Upgrade rx. The data was left as it is.")
}

/// The number of the event on a line. A header has none, nor has a line whose start is damaged.
pub fn seq_of(line: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct OnlySeq {
        seq: u64,
    }
    // Our lines start with it. Reading no further is what lets a reader skip quickly to the end of a long log.
    let at_start = || {
        let digits = line.strip_prefix(br#"{"seq":"#)?.split(|byte| *byte == b',').next()?;
        str::from_utf8(digits).ok()?.parse().ok()
    };
    at_start().or_else(|| serde_json::from_slice::<OnlySeq>(line).ok().map(|event| event.seq))
}
