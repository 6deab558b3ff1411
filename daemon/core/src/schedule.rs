//! Times and periods as people write them, in their own zone.

use jiff::{
    SignedDuration, Span, Timestamp, ToSpan, Zoned,
    civil::{Date, DateTime, Time},
    tz::TimeZone,
};
use reasonix_proto::{Code, Problem};

fn invalid(message: String, hint: &str) -> Problem {
    Problem::new(Code::InvalidParams, message, hint)
}

/// Reads a period above zero, such as `90m`, `1h30m` or `1d`.
pub fn parse_period(text: &str) -> Result<Span, Problem> {
    let span = text.trim().to_lowercase().parse().ok().filter(|span: &Span| span.is_positive());
    span.ok_or_else(|| {
        invalid(format!("{text:?} is not a length of time"), "Give a number with a unit, such as 90m, 2h or 1d.")
    })
}

/// Reads a period as whole seconds, with days of 24 hours.
pub fn parse_seconds(text: &str) -> Result<u64, Problem> {
    let length = parse_period(text)?.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
    let length =
        length.map_err(|_| invalid(format!("{text:?} has no fixed length"), "Give it in days or smaller units."))?;
    Ok(length.as_secs().max(1).unsigned_abs())
}

/// Reads a time that is still to come: `23:30`, `11pm`, `tomorrow 9:00`, `+2h`, or an ISO date and time.
pub fn parse_future_time(text: &str, now: &Zoned) -> Result<Timestamp, Problem> {
    let forms = "Give one such as 23:30, 11pm, \"tomorrow 9:00\", +2h or 2027-01-31T09:00.";
    let time = parse_moment(text.trim(), now).ok_or_else(|| invalid(format!("{text:?} is not a time"), forms))?;
    // A time given to the minute is still meant during that minute.
    if now.timestamp().duration_since(time) > SignedDuration::from_secs(60) {
        return Err(invalid(format!("{} is in the past", format_local(time, now.time_zone())), forms));
    }
    Ok(time)
}

/// Reads a time that has passed: `8h`, `2 days ago`, `22:00`, `yesterday`, `yesterday 9pm`, or an ISO date or time.
pub fn parse_past_time(text: &str, now: &Zoned) -> Result<Timestamp, Problem> {
    let lower = text.trim().to_lowercase();
    let in_zone = |day: Date, time: Time| now.time_zone().to_timestamp(day.to_datetime(time)).ok();
    let read = || {
        let yesterday = now.date().yesterday().ok()?;
        if let Some(time) = parse_time_of_day(&lower) {
            return in_zone(now.date(), time)
                .filter(|today| *today <= now.timestamp())
                .or_else(|| in_zone(yesterday, time));
        } else if let Some(rest) = lower.strip_prefix("yesterday") {
            return in_zone(yesterday, if rest.is_empty() { Time::midnight() } else { parse_time_of_day(rest)? });
        } else if lower == "today" {
            return in_zone(now.date(), Time::midnight());
        }
        let age = parse_period(lower.trim_start_matches('-').trim_end_matches(" ago")).ok();
        age.and_then(|age| Some(now.checked_sub(age).ok()?.timestamp())).or_else(|| parse_moment(text.trim(), now))
    };
    read().ok_or_else(|| {
        invalid(format!("{text:?} is not a time"), "Give one such as 8h, 22:00, yesterday or 2027-01-31.")
    })
}

fn parse_moment(text: &str, now: &Zoned) -> Option<Timestamp> {
    // When the clocks change, a time that they skip moves forward, and a time that they repeat means its first
    // occurrence.
    let in_zone = |civil: DateTime| now.time_zone().to_timestamp(civil).ok();
    let lower = text.to_lowercase();
    if lower == "now" {
        return Some(now.timestamp());
    }
    if let Some(span) = lower.strip_prefix('+').or(lower.strip_prefix("in ")) {
        return Some(now.checked_add(parse_period(span).ok()?).ok()?.timestamp());
    }
    let (first_word, rest) = lower.split_once(' ').unwrap_or((&lower, ""));
    let day = match first_word {
        "today" => Some(now.date()),
        "tomorrow" => now.date().tomorrow().ok(),
        date => date.parse::<Date>().ok(),
    };
    if let Some(day) = day
        && let Some(time) = parse_time_of_day(rest.trim().trim_start_matches("at "))
    {
        return in_zone(day.to_datetime(time));
    }
    if let Some(time) = parse_time_of_day(&lower) {
        let later_today = in_zone(now.date().to_datetime(time)).filter(|today| *today > now.timestamp());
        return later_today.or_else(|| in_zone(now.date().tomorrow().ok()?.to_datetime(time)));
    }
    let with_offset = text.parse::<Timestamp>().ok();
    with_offset.or_else(|| Some(text.parse::<Zoned>().ok()?.timestamp())).or_else(|| in_zone(text.parse().ok()?))
}

/// Reads `23:30`, `11pm` or `noon`. A bare number is refused, since 9 could be morning or evening.
fn parse_time_of_day(text: &str) -> Option<Time> {
    let text = text.replace(' ', "").replace("noon", "12pm").replace("midnight", "12am");
    let (digits, half_day_start) = if let Some(digits) = text.strip_suffix("am") {
        (digits, Some(0))
    } else if let Some(digits) = text.strip_suffix("pm") {
        (digits, Some(12))
    } else {
        (&*text, None)
    };
    let fields: Vec<i8> = digits.split(':').map(|field| field.parse().ok()).collect::<Option<_>>()?;
    if fields.len() > 3 {
        return None;
    }
    let hour = match (half_day_start, &fields[..]) {
        (Some(start), [hour @ 1..=12, ..]) => hour % 12 + start,
        (None, [hour, _, ..]) => *hour,
        _ => return None,
    };
    Time::new(hour, *fields.get(1).unwrap_or(&0), *fields.get(2).unwrap_or(&0), 0).ok()
}

/// The first of `first`, `first + every`, `first + 2 × every`… that is later than `after`.
/// Days are calendar days, so a daily 9:00 stays 9:00 when the clocks change.
pub fn next_run(first: Timestamp, every: Span, after: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    let first = first.to_zoned(zone.clone());
    let nth = |n: i64| Some(first.checked_add(every.checked_mul(n).ok()?).ok()?.timestamp());
    let length = nth(1)?.duration_since(first.timestamp()).as_secs_f64();
    // Periods differ a little in length, so the search starts somewhat before the estimate.
    let passed = (after.duration_since(first.timestamp()).as_secs_f64() / length * 0.9) as i64;
    (passed.max(0)..).map_while(nth).find(|time| *time > after)
}

/// When the day after `now` begins, in the zone of `now`.
pub fn next_midnight(now: &Zoned) -> Option<Timestamp> {
    Some(now.checked_add(1.day()).ok()?.start_of_day().ok()?.timestamp())
}

/// Writes a time for a person in this zone, as in `Sun 2027-03-14 09:00 EDT`.
pub fn format_local(time: Timestamp, zone: &TimeZone) -> String {
    let time = time.to_zoned(zone.clone());
    time.strftime(if time.second() == 0 { "%a %Y-%m-%d %H:%M %Z" } else { "%a %Y-%m-%d %H:%M:%S %Z" }).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// New York, where the clocks go forward on 2027-03-14 and back on 2027-11-07.
    fn new_york(civil: &str) -> Zoned {
        civil.parse::<DateTime>().unwrap().to_zoned(TimeZone::posix("EST5EDT,M3.2.0,M11.1.0").unwrap()).unwrap()
    }

    #[track_caller]
    fn check(now: &str, text: &str, expected: &str) {
        let now = new_york(now);
        let found = parse_future_time(text, &now)
            .map_or_else(|problem| problem.message, |time| format_local(time, now.time_zone()));
        assert!(found.ends_with(expected), "{text:?} gave {found}");
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for (text, expected) in [
            ("23:30", "01-10 23:30 EST"),
            ("11pm", "01-10 23:00 EST"),
            ("9:15 AM", "01-11 09:15 EST"),
            ("12am", "01-11 00:00 EST"),
            ("noon", "01-11 12:00 EST"),
            ("tomorrow 9:00", "01-11 09:00 EST"),
            ("Tomorrow at 9pm", "01-11 21:00 EST"),
            ("+2h", "01-10 20:00 EST"),
            ("in 1h 30m", "01-10 19:30 EST"),
            ("2027-02-01", "02-01 00:00 EST"),
            ("2027-07-01 8:00", "07-01 08:00 EDT"),
            ("2027-07-01T08:00", "07-01 08:00 EDT"),
            ("2027-07-01T08:00:00Z", "07-01 04:00 EDT"),
            ("2027-07-01 08:00+02:00", "07-01 02:00 EDT"),
            ("today 9:00", "is in the past"),
            ("2020-01-01", "is in the past"),
        ] {
            check("2027-01-10T18:00", text, expected);
        }
        for text in ["9", "25:00", "13pm", "tomorrow", "01/02/2027", "+2", "+-2h", ""] {
            check("2027-01-10T18:00", text, "is not a time");
        }
    }

    #[test]
    fn the_clocks_may_change_in_between() {
        check("2027-03-13T22:00", "9:00", "03-14 09:00 EDT");
        check("2027-03-13T22:00", "2:30", "03-14 03:30 EDT");
        check("2027-03-13T22:00", "+6h", "03-14 05:00 EDT");
        check("2027-11-06T22:00", "1:30", "11-07 01:30 EDT");
    }

    #[test]
    fn a_period_keeps_its_time_of_day_and_skips_what_was_missed() {
        let next = |first: &str, every: &str, after: &str| {
            let (first, after) = (new_york(first), new_york(after));
            format_local(
                next_run(first.timestamp(), parse_period(every).unwrap(), after.timestamp(), first.time_zone())
                    .unwrap(),
                first.time_zone(),
            )
        };
        assert_eq!(next("2027-03-13T09:00", "1d", "2027-03-13T09:00"), "Sun 2027-03-14 09:00 EDT");
        assert_eq!(next("2027-03-13T02:30", "1d", "2027-03-14T03:30"), "Mon 2027-03-15 02:30 EDT");
        assert_eq!(next("2027-01-01T09:00", "1h", "2027-01-05T14:10"), "Tue 2027-01-05 15:00 EST");
        assert_eq!(
            [parse_seconds("1h30m").ok(), parse_seconds("1d").ok(), parse_seconds("5").ok(), parse_seconds("0s").ok()],
            [Some(5400), Some(86_400), None, None]
        );
    }
}
