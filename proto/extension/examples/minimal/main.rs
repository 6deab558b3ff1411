//! An extension with one tool.

use reasonix_extension::Extension;

#[derive(serde::Deserialize)]
struct Arguments {
    text: String,
}

fn main() {
    Extension::new()
        .tool("count_words", async |_, Arguments { text }| Ok(text.split_whitespace().count().to_string()))
        .run();
}
