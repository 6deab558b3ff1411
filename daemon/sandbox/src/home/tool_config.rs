//! The user's config for git and for package managers, which commands get without its secrets.

use std::{
    fs,
    path::{Path, PathBuf},
};

use reasonix_base::{
    paths::expand_home,
    secrets::{login_in, looks_secret},
};
use reasonix_proto::Environment;

/// Each file, by its usual path from the home folder.
const FILES: &[&str] = &[
    ".bunfig.toml",
    ".cargo/config.toml",
    ".condarc",
    ".config/git/attributes",
    ".config/git/config",
    ".config/git/ignore",
    ".config/go/env",
    ".config/mise/config.toml",
    ".config/pip/pip.conf",
    ".config/pnpm/config.yaml",
    ".config/pnpm/rc",
    ".config/uv/uv.toml",
    ".gemrc",
    ".gitconfig",
    ".m2/settings.xml",
    ".npmrc",
    ".pip/pip.conf",
    ".tool-versions",
    ".yarnrc",
    ".yarnrc.yml",
    "Library/Application Support/go/env",
    "Library/Application Support/pip/pip.conf",
];
/// Variables that put one of those files elsewhere, each with the usual path that its copy gets.
pub(super) const LOCATION_VARIABLES: [(&str, &str); 5] = [
    ("GIT_CONFIG_GLOBAL", ".gitconfig"),
    ("GOENV", ".config/go/env"),
    ("NPM_CONFIG_USERCONFIG", ".npmrc"),
    ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
    ("UV_CONFIG_FILE", ".config/uv/uv.toml"),
];
/// The keys in those files whose value is another file that the tool reads.
const KEYS_THAT_NAME_FILES: [&str; 7] =
    ["attributesfile", "cafile", "cainfo", "cert", "excludesfile", "path", "sslcainfo"];
/// A setting with one of these in its key is left out.
const SECRET_WORDS: [&str; 8] = ["auth", "token", "pass", "secret", "extraheader", "apikey", "api-key", "privatekey"];
/// The elements of Maven's settings that hold logins.
const SECRET_ELEMENTS: [&str; 2] = ["servers", "proxies"];
/// These settings are left out too. The daemon's proxy is the only way out, and commands have no key to sign with.
const UNUSABLE_KEYS: [&str; 8] =
    ["gpgsign", "proxy", "https-proxy", "http-proxy", "httpproxy", "httpsproxy", "noproxy", "http.proxy"];

/// The user's files that exist, each as its usual path from the home folder and its text.
pub fn read(home: &Path, env: &Environment) -> Vec<(PathBuf, String)> {
    let variable = |wanted: &str| {
        env.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| PathBuf::from(value))
    };
    let location = |name: &str| {
        let below = |start: &str, folder: &str| Some(variable(folder)?.join(name.strip_prefix(start)?));
        let named = LOCATION_VARIABLES.iter().find(|(_, usual)| *usual == name).and_then(|(name, _)| variable(name));
        named
            .or_else(|| below(".config/", "XDG_CONFIG_HOME"))
            .or_else(|| below(".cargo/", "CARGO_HOME"))
            .unwrap_or_else(|| home.join(name))
    };
    FILES.iter().filter_map(|name| Some((name.into(), fs::read_to_string(location(name)).ok()?))).collect()
}

/// A line's key in lower case, and its value. The formats differ only in what is between the two.
pub fn setting_in(line: &str) -> Option<(String, &str)> {
    let line = line.trim();
    let (key, value) =
        line.split_once('=').or_else(|| line.split_once(": ")).or_else(|| line.split_once([' ', '>']))?;
    let value = value.trim_matches([' ', '\t', '"', '\'', '=']);
    (!value.is_empty()).then(|| (key.trim().to_lowercase(), value))
}

/// Like [`read`], with the files that those name, and with no secret in any.
pub(super) fn without_secrets(home: &Path, env: &Environment) -> Vec<(PathBuf, String)> {
    let mut files = read(home, env);
    let settings = files.iter().flat_map(|(_, text)| text.lines().filter_map(setting_in));
    let named = settings.filter(|(key, _)| KEYS_THAT_NAME_FILES.contains(&key.as_str())).filter_map(|(_, value)| {
        let file = home.join(expand_home(value, Some(home)));
        let text =
            fs::read_to_string(&file).ok().filter(|text| !value.contains("..") && !text.contains("PRIVATE KEY"))?;
        Some((file.strip_prefix(home).ok()?.into(), text))
    });
    files.extend(named.collect::<Vec<_>>());
    files.into_iter().map(|(name, text)| (name, public_part(&text))).collect()
}

/// Whether a config has a password or a token.
pub(crate) fn has_secrets(text: &str) -> bool {
    text.lines().any(|line| is_secret(line) || without_logins(line) != line)
}

fn is_secret(line: &str) -> bool {
    // A table may be written on one line, and a comment may hold a token that is no longer in use.
    let keys = line.split([',', '{', '#', ';']).filter_map(setting_in);
    // A login in an address is cut out, and the address stays.
    keys.into_iter().any(|(key, value)| {
        SECRET_WORDS.iter().any(|word| key.contains(word))
            || !key.contains("://") && login_in(value).is_none() && looks_secret(&key, value)
    })
}

fn public_part(text: &str) -> String {
    let mut text = text.to_owned();
    for element in SECRET_ELEMENTS {
        let closing = format!("</{element}>");
        if let Some((start, end)) =
            text.find(&format!("<{element}>")).zip(text.rfind(&closing)).filter(|(start, end)| start < end)
        {
            text.replace_range(start..end + closing.len(), "");
        }
    }
    let is_unusable = |line: &str| setting_in(line).is_some_and(|(key, _)| UNUSABLE_KEYS.contains(&key.as_str()));
    text.lines().filter(|line| !is_secret(line) && !is_unusable(line)).map(|line| without_logins(line) + "\n").collect()
}

/// A line without the `user:password@` of each address in it. A user's name alone stays, unless it may be a token.
fn without_logins(line: &str) -> String {
    let mut parts = line.split("://");
    let mut cleaned = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_secret = |login: &&str| login.contains(':') || cleaned.ends_with("http") || cleaned.ends_with("https");
        let login_end = login_in(&format!("://{part}")).filter(is_secret).map(str::len);
        cleaned.extend(["://", &part[login_end.map_or(0, |at| at + 1)..]]);
    }
    cleaned
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_copy_has_the_settings_and_none_of_the_secrets() {
        for (written, expected) in [
            ("registry=https://a.test/\r\n//a.test/:_authToken=t0ken\r\n", "registry=https://a.test/\n"),
            ("index-url = https://me:p%40w@a.test/x@y", "index-url = https://a.test/x@y\n"),
            (
                "[url \"https://t0ken@a.test/\"]\n\tinsteadOf = ssh://git@a.test/",
                "[url \"https://a.test/\"]\n\tinsteadOf = ssh://git@a.test/\n",
            ),
            ("npmAuthToken: t0ken\n<password>t0ken</password>\n# _auth=t0ken\nx = { url = 'a', token = 't0ken' }", ""),
            ("A_KEY = 'x'\nB = 'sk_live_x'\nC = 'postgres://me:pw@db'\n\tgpgSign = true", "C = 'postgres://db'\n"),
            ("<a><servers><server><password>\nt0ken\n</password></server></servers></a>", "<a></a>\n"),
            ("https-proxy=http://a.test\nGOPROXY=https://a.test", "GOPROXY=https://a.test\n"),
        ] {
            assert_eq!(super::public_part(written), expected);
        }
    }
}
