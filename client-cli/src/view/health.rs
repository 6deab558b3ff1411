//! The result of a check, as `rx doctor` and `rx service status` print it.

use reasonix_proto::health::{Finding, Health};

use super::{DIM, GREEN, RED, YELLOW, text::safe};

pub fn print(Finding { topic, status, detail, remedy }: &Finding) {
    let (style, mark) = match status {
        Health::Ok => (GREEN, "ok"),
        Health::Warning => (YELLOW, "warn"),
        Health::Failed => (RED, "FAIL"),
        Health::Unrecognised => (YELLOW, "?"),
    };
    out!("{style}{mark:<5}{style:#}{:<9}{}", safe(topic), safe(detail));
    if let Some(remedy) = remedy {
        out!("{:14}{DIM}{}{DIM:#}", "", safe(remedy));
    }
}
