//! Tells which environment variables are secret.

/// Whether a variable should stay out of the store, going by its name and its value.
///
/// It errs towards yes, which only means that a session lacks the variable after a restart.
pub fn looks_secret(name: &str, value: &str) -> bool {
    const ENDINGS: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "COOKIE"];
    const WORDS: &[&str] = &["PASS", "PWD", "AUTH", "AUTHORIZATION", "PAT", "DSN", "JWT", "WEBHOOK", "BEARER"];
    const PREFIXES: &[&str] =
        &["sk-", "sk_live_", "ghp_", "gho_", "github_pat_", "glpat-", "xox", "AKIA", "hf_", "eyJ"];
    if matches!(name, "PWD" | "SSH_AUTH_SOCK") {
        return false;
    }
    let is_secret_word =
        |word: &str| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.trim_end_matches('S').ends_with(ending));
    let has_login = |(_, rest): (&str, &str)| rest.split('/').next().is_some_and(|host| host.contains('@'));
    name.to_ascii_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret_word)
        || PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        || value.contains("PRIVATE KEY-----")
        || value.to_ascii_lowercase().contains("password=")
        || value.split_once("://").is_some_and(has_login)
}

#[cfg(test)]
mod tests {
    use super::*;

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
