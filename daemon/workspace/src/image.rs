//! Recognises the images that a model can take, and stores them.

use reasonix_proto::{Code, Problem, event::Image};
use reasonix_store::Blobs;

/// The largest image that every provider takes, once base 64 has made it a third larger.
pub const MAX_BYTES: usize = 3_750_000;

/// The media type of a PNG, JPEG, GIF or WebP image, told by its first bytes. `None` for anything else.
pub fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Whether a path has the extension of an image that [`media_type`] knows.
pub fn has_image_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| {
        ["png", "jpg", "jpeg", "gif", "webp"].contains(&extension.to_lowercase().as_str())
    })
}

/// Stores an image as a blob, unless it is of a kind or a size that a provider would refuse.
pub fn store(name: &str, bytes: &[u8], blobs: &Blobs) -> Result<Image, Problem> {
    let media_type = media_type(bytes).ok_or_else(|| {
        Problem::new(
            Code::InvalidParams,
            format!("{name} is not a PNG, JPEG, GIF or WebP image"),
            "Convert it to one of those.",
        )
    })?;
    if bytes.len() > MAX_BYTES {
        return Err(Problem::new(
            Code::Limit,
            format!("{name} is over {} MB", MAX_BYTES as f64 / 1e6),
            "Scale it down.",
        ));
    }
    Ok(Image { name: name.into(), media_type: media_type.into(), content: blobs.put(bytes)? })
}
