//! Values that are checked as they are read, so that a mistake in one is reported with its line.

use reqwest::Url;
use serde::Deserialize;

/// Why a value in the config cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum InvalidValue {
    /// An amount is negative, infinite or not a number.
    #[error("an amount must be a number of 0 or more")]
    Amount,
    /// A server's address is not a URL, or has another scheme.
    #[error("not a URL that starts with http:// or https://")]
    HttpUrl,
    /// A proxy's address is not a URL, or has another scheme.
    #[error("not a URL that starts with http://, https://, socks5:// or socks5h://")]
    ProxyUrl,
}

/// A finite number of 0 or more, such as a price.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(crate) struct NonNegative(pub(crate) f64);

impl TryFrom<f64> for NonNegative {
    type Error = InvalidValue;

    fn try_from(number: f64) -> Result<Self, InvalidValue> {
        if number.is_finite() && number >= 0.0 { Ok(Self(number)) } else { Err(InvalidValue::Amount) }
    }
}

/// The address of a server, which starts with `http://` or `https://`.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        parse_url(&text, &["http", "https"]).map(Self).ok_or(InvalidValue::HttpUrl)
    }
}

/// The address of an HTTP or a SOCKS proxy.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ProxyUrl(pub(crate) Url);

impl TryFrom<String> for ProxyUrl {
    type Error = InvalidValue;

    fn try_from(text: String) -> Result<Self, InvalidValue> {
        parse_url(&text, &["http", "https", "socks5", "socks5h"]).map(Self).ok_or(InvalidValue::ProxyUrl)
    }
}

fn parse_url(text: &str, schemes: &[&str]) -> Option<Url> {
    Url::parse(text.trim()).ok().filter(|url| schemes.contains(&url.scheme()))
}

/// A setting without the spaces around it. One that is blank counts as not set.
pub(crate) fn non_blank(value: Option<impl AsRef<str>>) -> Option<String> {
    value.map(|value| value.as_ref().trim().to_owned()).filter(|value| !value.is_empty())
}

/// An amount of memory, written with its unit.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct ByteSize(pub(crate) u64);

impl TryFrom<String> for ByteSize {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const FORM: &str = r#"write a size of at least 16MiB with its unit, as in "4GiB" or "512MB""#;
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).ok_or(FORM)?);
        let bytes_each = match unit.trim().to_lowercase().as_str() {
            "mb" => 1e6,
            "gb" => 1e9,
            "m" | "mib" => 2f64.powi(20),
            "g" | "gib" => 2f64.powi(30),
            _ => return Err(FORM),
        };
        let bytes = (number.trim().parse::<f64>().or(Err(FORM))? * bytes_each) as u64;
        if bytes < 16 << 20 { Err(FORM) } else { Ok(Self(bytes)) }
    }
}
