//! Recognises the images that a model can take, and stores them.

use std::io::Cursor;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, ImageResult, RgbImage};
use reasonix_proto::{Code, Problem, event::Image};
use reasonix_store::Blobs;

/// The largest image that every provider takes, once base 64 has made it a third larger.
pub const MAX_BYTES: usize = 3_750_000;
/// The longest side that every provider takes, however many images a request has.
const MAX_SIDE_PIXELS: u32 = 2000;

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

/// The image made small enough, or `None` if it is so already.
fn scaled_to_fit(bytes: &[u8]) -> ImageResult<Option<Vec<u8>>> {
    let reader = || ImageReader::new(Cursor::new(bytes)).with_guessed_format();
    let (width, height) = reader()?.into_dimensions()?;
    if width.max(height) <= MAX_SIDE_PIXELS {
        return Ok(None);
    }
    // The reader refuses an image that would take more than 512 MiB.
    let mut scaled = reader()?.decode()?.thumbnail(MAX_SIDE_PIXELS, MAX_SIDE_PIXELS);
    scaled.apply_orientation(reader()?.into_decoder()?.orientation()?);
    let lossless = encoded(&scaled, ImageFormat::Png)?;
    Ok(Some(if lossless.len() <= bytes.len().max(MAX_BYTES / 4) {
        lossless
    } else {
        encoded(&scaled.into_rgb8().into(), ImageFormat::Jpeg)?
    }))
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> ImageResult<Vec<u8>> {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, format).map(|()| bytes.into_inner())
}

/// A small PNG with which to try whether a model sees.
pub fn red_square() -> Vec<u8> {
    encoded(&RgbImage::from_pixel(64, 64, [255, 0, 0].into()).into(), ImageFormat::Png).unwrap_or_default()
}

/// Stores an image as a blob, scaled to fit, unless it is of a kind or a size that a provider would refuse.
pub fn store(name: &str, bytes: &[u8], blobs: &Blobs) -> Result<Image, Problem> {
    // One that cannot be read here is left for the provider to judge.
    let scaled = scaled_to_fit(bytes).ok().flatten();
    let bytes = scaled.as_deref().unwrap_or(bytes);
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
