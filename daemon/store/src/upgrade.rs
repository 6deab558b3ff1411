//! Rewrites a log that an earlier version wrote, so that no other code need know an earlier format.
//!
//! The new log takes the old one's place in one rename, so a crash leaves one or the other, whole. Lines that need no
//! change are copied byte for byte, damaged ones too.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Write},
    path::Path,
};

use reasonix_base::{durable::sync_parent, errors::storage_problem};
use reasonix_proto::Problem;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::{
    fork,
    format::{FORMAT, LogHeader, LogLine, has_newer_line},
};

/// Changes a record to the next format, and returns whether it changed anything.
type UpgradeStep = fn(&mut Value) -> bool;

/// The step from format 1 to 2 comes first, and so on.
const STEPS: [UpgradeStep; FORMAT as usize - 1] = [give_planners_their_role];

/// In format 1, a planner was known only by the name of its profile.
fn give_planners_their_role(record: &mut Value) -> bool {
    let subagent = match record["type"].as_str() {
        Some("session_created") => record.get_mut("parent"),
        Some("child_started") => Some(record),
        _ => None,
    };
    match subagent {
        Some(Value::Object(subagent)) if subagent.get("profile").is_some_and(|name| name == "planner") => {
            subagent.insert("role".into(), "planner".into());
            true
        }
        _ => false,
    }
}

/// Brings a log of records of type `T` to the present format, unless it is in that already.
///
/// A fork gets its own copy of what it shared, because its header counts bytes of its ancestors' old lines.
pub fn upgrade<T: DeserializeOwned>(path: &Path) -> Result<(), Problem> {
    let header = LogHeader::read(path)?;
    if header.format == FORMAT {
        return Ok(());
    }
    let failed = |error: io::Error| storage_problem(path, error);
    let own_lines = BufReader::new(File::open(path).map_err(failed)?);
    let mut old = io::Read::chain(fork::open_shared_parts(path, &header.shares).map_err(failed)?, own_lines);
    let mut new = BufWriter::new(NamedTempFile::new_in(path.parent().unwrap_or(path)).map_err(failed)?);
    new.write_all(&LogHeader::line(Vec::new())).map_err(failed)?;
    let mut line = Vec::new();
    while old.read_until(b'\n', &mut line).map_err(failed)? > 0 {
        upgrade_line(&mut line, &STEPS[header.format as usize - 1..]);
        match LogLine::<T>::parse(&line) {
            LogLine::Newer => return Err(has_newer_line(path, &line)),
            LogLine::Header => {}
            LogLine::Record(_) | LogLine::Damaged => new.write_all(&line).map_err(failed)?,
        }
        line.clear();
    }
    drop(old);
    let new = new.into_inner().map_err(|error| failed(error.into_error()))?;
    new.as_file().sync_data().map_err(failed)?;
    new.persist(path).map_err(|error| failed(error.error))?;
    sync_parent(path).map_err(failed)?;
    fork::remove_links(path);
    Ok(())
}

fn upgrade_line(line: &mut Vec<u8>, steps: &[UpgradeStep]) {
    // A last line without its end was never acknowledged, and must stay torn.
    if line.ends_with(b"\n")
        && let Ok(mut record) = serde_json::from_slice::<Value>(line)
        && steps.iter().fold(false, |has_changed, step| step(&mut record) | has_changed)
    {
        *line = format!("{record}\n").into_bytes();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use reasonix_proto::Code;
    use serde::Deserialize;

    use super::*;

    #[derive(Deserialize)]
    struct Numbered {
        #[serde(rename = "seq")]
        _seq: u64,
    }

    /// `files` are the log and then the ancestors' logs that it shares.
    #[track_caller]
    fn check(files: &[&str], expected: Result<&str, Code>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("7.jsonl");
        fs::write(&path, files[0]).unwrap();
        for (nth, shared) in files[1..].iter().enumerate() {
            fs::write(folder.path().join(format!("7.shared{nth}")), shared).unwrap();
        }
        // The second run finds nothing to do.
        for _ in 0..2 {
            assert_eq!(upgrade::<Numbered>(&path).map_err(|problem| problem.code), expected.map(drop));
            assert_eq!(fs::read_to_string(&path).unwrap(), expected.unwrap_or(files[0]));
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), if expected.is_ok() { 1 } else { files.len() });
        }
    }

    #[test]
    fn planners_get_their_role_and_every_other_byte_stays() {
        let old = r#"{"format":1}
{"seq":1,"type":"session_created","parent":{"profile":"planner"},"role":null}
{"seq":2,"type":"child_started","profile":"planner"}
{"seq":3, "type":"child_started", "profile":"explore", "cost":1.50}
{"seq":4,"type":"chi
{"seq":5,"type":"child_started","profile":"planner"}"#;
        let new = r#"{"format":2}
{"seq":1,"type":"session_created","parent":{"profile":"planner","role":"planner"},"role":null}
{"seq":2,"type":"child_started","profile":"planner","role":"planner"}
{"seq":3, "type":"child_started", "profile":"explore", "cost":1.50}
{"seq":4,"type":"chi
{"seq":5,"type":"child_started","profile":"planner"}"#;
        check(&[old], Ok(new));
    }

    #[test]
    fn a_fork_keeps_just_what_it_shared() {
        let ancestor = "{\"format\":1}\n{\"seq\":1}\n{\"seq\":2,\"after\":\"the fork\"}\n";
        check(
            &["{\"format\":1,\"shares\":[23]}\n{\"seq\":2}\n", ancestor],
            Ok("{\"format\":2}\n{\"seq\":1}\n{\"seq\":2}\n"),
        );
    }

    #[test]
    fn what_a_later_version_wrote_is_left_alone() {
        check(&["{\"format\":1}\n{\"seq\":1}\n{\"seq\":\"two\"}\n"], Err(Code::NewerFormat));
        check(&["{\"format\":3}\n{\"seq\":1}\n"], Err(Code::NewerFormat));
    }
}
