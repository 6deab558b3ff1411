//! Tells which variables are secret, and which parts of their values must not be shown.

use std::path::Path;

const SECRET_ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE"];
const SECRET_WORDS: &[&str] =
    &["PASS", "PWD", "AUTH", "AUTHORIZATION", "PAT", "DSN", "JWT", "WEBHOOK", "BEARER", "SALT"];
/// What the tokens of well-known services begin with.
const TOKEN_PREFIXES: &[&str] =
    &["sk-", "sk_live_", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "xox", "AKIA", "hf_", "eyJ"];
/// What shows a value to be secret wherever it stands in it. A hook's address is all that its sender needs.
const SECRET_SIGNS: [&str; 3] = ["PRIVATE KEY-----", "://hooks.", "/api/webhooks/"];
/// A variable whose name ends like this describes a secret, as `TOKEN_TYPE` does, and its value is a word of the code.
const DESCRIBING_ENDINGS: [&str; 9] =
    ["_ALGORITHM", "_BACKEND", "_DOMAIN", "_METHOD", "_MODE", "_MODEL", "_NAME", "_PROVIDER", "_TYPE"];

/// Whether a variable is secret, going by its name and its value.
///
/// It errs towards yes, which means that the variable is not stored, and that commands get it only through `pass_env`.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let is_known_plain =
        matches!(name, "PWD" | "SSH_AUTH_SOCK" | "TOKENIZERS_PARALLELISM") || name.starts_with("GIT_CONFIG_KEY_");
    !is_known_plain
        && (is_secret_name(name)
            || is_secret_value(value)
            || value.to_ascii_lowercase().contains("password=")
            || login_in(value).is_some()
            || secret_parameters(value).next().is_some())
}

/// The parts of a variable's value that must not be shown, each after the variable's name.
pub fn values_to_mask(name: &str, value: &str) -> Vec<(String, String)> {
    if !looks_secret(name, value) {
        return Vec::new();
    }
    let mut parts: Vec<&str> = secret_parameters(value).collect();
    let is_describing = DESCRIBING_ENDINGS.iter().any(|ending| name.to_ascii_uppercase().ends_with(ending));
    if let Some(login) = login_in(value) {
        parts.push(
            login.split_once(':').map(|(_, password)| password).filter(|part| is_distinctive(part)).unwrap_or(login),
        );
    } else if is_secret_value(value) || is_secret_name(name) && !is_describing {
        // A key of many lines is shown with a number before each. In a file, it may have `\n` between them.
        parts.extend(value.lines().flat_map(|line| line.split("\\n")).filter(|line| !line.starts_with("-----")));
    }
    parts
        .into_iter()
        .map(str::trim)
        .filter(|part| is_distinctive(part))
        .map(|part| (name.into(), part.into()))
        .collect()
}

/// Whether a value shows by its form alone that it is secret.
pub fn is_secret_value(value: &str) -> bool {
    TOKEN_PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || SECRET_SIGNS.iter().any(|sign| value.contains(sign))
}

/// The `user` or `user:password` before the `@` of the first address in `text`.
pub fn login_in(text: &str) -> Option<&str> {
    let address = text.split_once("://")?.1.split([' ', '"', '\'']).next()?;
    let authority = address.split('/').next()?;
    // What is no port, after a colon, is the start of a password that has a `/` in it.
    let is_cut_short = !authority.contains(['@', '['])
        && authority.split_once(':').is_some_and(|(_, rest)| !rest.starts_with('$') && rest.parse::<u16>().is_err());
    Some(if is_cut_short { address } else { authority }.rsplit_once('@')?.0)
}

fn is_secret_name(name: &str) -> bool {
    let is_secret_word = |word: &str| {
        SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|ending| word.trim_end_matches('S').ends_with(ending))
    };
    name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
}

/// The values of the secret `name=value` pairs in a query or a connection string.
fn secret_parameters(value: &str) -> impl Iterator<Item = &str> {
    let pairs = value.split([';', '&', '?', ' ']).filter_map(|pair| pair.split_once('='));
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphabetic() || "_-.".contains(c));
    pairs
        .filter(move |(name, value)| is_name(name) && is_secret_name(name) && is_distinctive(value))
        .map(|(_, value)| value)
}

/// A stand-in such as `postgres`, a number or a path is also in people's code, which masking it would garble.
fn is_distinctive(value: &str) -> bool {
    let is_word = value.len() < 12 && value.chars().all(|c| c.is_ascii_lowercase());
    let is_number = value.len() < 12 && value.chars().all(|c| c.is_ascii_digit());
    let is_reference = value.strip_prefix('$').is_some_and(|rest| {
        rest.starts_with(['{', '(']) || rest.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
    });
    let is_place = ["~/", "./", "$HOME/"].iter().any(|start| value.starts_with(start))
        || value.starts_with('/') && Path::new(value).exists()
        || value.contains("://localhost");
    value.len() >= 7 && !is_word && !is_number && !is_reference && !is_place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_distinctive_is_masked() {
        for (pair, expected) in [
            ("API_KEY=k-12345678", "k-12345678"),
            ("URL=postgres://me:s3cret-pw@db/app", "s3cret-pw"),
            ("URL=postgres://admin:pw@db/app", "admin:pw"),
            ("KEY=-----BEGIN KEY-----\nAAAA1111\nBBBB2222\n-----END KEY-----", "AAAA1111 BBBB2222"),
            ("KEY=-----BEGIN KEY-----\\nAAAA1111\\n-----END KEY-----\\n", "AAAA1111"),
            ("DB_PASSWORD=$abc123x9!", "$abc123x9!"),
            ("URL=postgres://me:abc/pw+x@db/app", "abc/pw+x"),
            ("URL=http://a.test:8080/people/@somebody", ""),
            ("STORAGE=Name=photos;AccountKey=AAAA1111==;Suffix=a.test", "AAAA1111=="),
            ("URL=https://a.test/v1?page=1&api_key=AAAA1111", "AAAA1111"),
            ("SLACK_URL=https://hooks.a.test/T1/B2", "https://hooks.a.test/T1/B2"),
            ("TOKEN_TYPE=access_token", ""),
            ("DB_PASSWORD=postgres", ""),
            ("TOKEN=${OTHER}", ""),
            ("NAME=not-a-secret", ""),
        ] {
            let (name, value) = pair.split_once('=').unwrap();
            let masked: Vec<String> = values_to_mask(name, value).into_iter().map(|(_, value)| value).collect();
            assert_eq!(masked.join(" "), expected);
        }
    }

    #[test]
    fn secrets_are_told_by_name_or_by_value() {
        let secret = [
            "GITHUB_TOKEN=x",
            "PGPASSWORD=x",
            "AWS_SECRET_ACCESS_KEY=x",
            "npm_config__auth=x",
            "DB_PASS=x",
            "A=ghp_x",
            "URL=postgres://me:pw@db/app",
        ];
        let plain =
            ["PATH=/bin", "PWD=/a", "SSH_AUTH_SOCK=/a", "GIT_AUTHOR_NAME=A", "KEYBOARD=us", "URL=https://a.test/@b"];
        for (pairs, expected) in [(&secret[..], true), (&plain[..], false)] {
            for pair in pairs {
                let (name, value) = pair.split_once('=').unwrap();
                assert_eq!(looks_secret(name, value), expected, "{pair}");
            }
        }
    }
}
