//! The host's notes in a transcript.

use jiff::tz::TimeZone;
use reasonix_proto::transcript::NoteItem;

/// A note's title, with its time in this machine's zone if it has one. It is outside text, and not yet safe to print.
pub fn headline(note: &NoteItem) -> String {
    match note.until {
        Some(time) => format!("{} until {}", note.title, time.to_zoned(TimeZone::system()).strftime("%F %R")),
        None => note.title.clone(),
    }
}
