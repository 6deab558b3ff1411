//! `rx ext new`. The SDK is copied in, so that the result builds with nothing of ours to download.

use std::{fs, io};

use clap::{Args, ValueEnum};
use reasonix_proto::{Code, Problem};

use crate::view::text::safe;

/// Begin an extension with one tool, in a new folder
#[derive(Args)]
pub struct ExtNewCommand {
    /// Its name, which is also the folder's
    name: String,
    #[arg(long, visible_alias = "lang", default_value = "rust")]
    language: SdkLanguage,
}

#[derive(Clone, Copy, ValueEnum)]
enum SdkLanguage {
    Rust,
    Go,
}

/// Each file's place in the new folder, and its text.
macro_rules! files {
    ($from:literal => $to:literal: $($name:literal)*) => {
        [$((concat!($to, $name), include_str!(concat!("../../../../proto/", $from, $name)))),*].as_slice()
    };
}

const CARGO_TOML: &str = r#"[package]
name = "minimal"
version = "0.1.0"
edition = "2024"

[dependencies]
reasonix-extension = { path = "sdk" }
serde = { version = "1", features = ["derive"] }
serde_json = "1"

[workspace]
"#;
const SDK_CARGO_TOML: &str = r#"[package]
name = "reasonix-extension"
version = "0.1.0"
edition = "2024"
license = "MIT"

[dependencies]
base64 = "0.23"
serde = { version = "1", features = ["derive"] }
serde_json = "1"
sha2 = "0.11"
tokio = { version = "1", features = ["io-std", "io-util", "rt", "sync"] }
"#;
const GO_MOD: &str =
    "module minimal\n\ngo 1.19\n\nrequire reasonixd/extension v0.0.0\n\nreplace reasonixd/extension => ./sdk\n";

impl SdkLanguage {
    fn files(self) -> Vec<(&'static str, &'static str)> {
        match self {
            Self::Rust => [
                files!("extension/src/" => "sdk/src/": "extension.rs" "host.rs" "lib.rs" "link.rs" "point.rs" "wire.rs"),
                files!("extension/examples/minimal/" => "src/": "main.rs"),
                files!("extension/examples/minimal/" => "": "reasonix-plugin.json"),
                &[("Cargo.toml", CARGO_TOML), ("sdk/Cargo.toml", SDK_CARGO_TOML), (".gitignore", "/target\n/bin\n")],
            ]
            .concat(),
            Self::Go => [
                files!("go/" => "sdk/": "go.mod" "action.go" "conn.go" "content.go" "daemon.go" "dispatch.go" "errors.go" "event.go"
                    "extension.go" "handshake.go" "intercept.go" "model.go" "point.go" "prompt.go" "provider.go" "surface.go" "tool.go"),
                files!("go/examples/minimal/" => "": "main.go" "reasonix-plugin.json"),
                &[("go.mod", GO_MOD), (".gitignore", "/minimal\n")],
            ]
            .concat(),
        }
    }

    fn build_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo install --path . --root . --no-track --force",
            Self::Go => "go build",
        }
    }
}

impl ExtNewCommand {
    pub fn run(self) -> Result<(), Problem> {
        let name = &self.name;
        if !name.starts_with(|c: char| c.is_ascii_lowercase())
            || !name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "_-".contains(c))
            || name == "sdk"
        {
            return Err(Problem::new(
                Code::InvalidParams,
                format!("{name:?} cannot be the name"),
                "Use small letters, digits, `_` and `-`, and start with a letter.",
            ));
        }
        let folder = crate::destination::given_folder().map_or(name.into(), |dir| dir.join(name));
        let write = || {
            fs::create_dir(&folder)?;
            for (place, text) in self.language.files() {
                let path = folder.join(place);
                fs::create_dir_all(path.parent().unwrap_or(&path))?;
                fs::write(path, if place.starts_with("sdk/") { text.into() } else { text.replace("minimal", name) })?;
            }
            io::Result::Ok(())
        };
        write().map_err(|error| {
            Problem::new(Code::Storage, format!("cannot make the folder {name}: {error}"), "Choose another name.")
        })?;
        out!(
            "Made {0}, with the tool count_words. To try it:\n\n  cd {0}\n  {1}\n  rx ext install --link .",
            safe(&folder.to_string_lossy()),
            self.language.build_command()
        );
        Ok(())
    }
}
