//! A file's text, and the way back to bytes in the same encoding and line ends.

use std::{borrow::Cow, time::Duration};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, WINDOWS_1252};
use similar::{Algorithm, DiffTag};

const BOM: char = '\u{feff}';
/// A byte that is not UTF-8 is carried as this private-use character plus its value.
const STRAY_BYTE_BASE: u32 = 0x10_FF00;

/// The text of a file that people write, in whatever encoding and with whatever line ends it has.
///
/// An edit of the text can be turned back into bytes that differ from the file's only where the text does.
#[derive(Debug, Clone)]
pub struct SourceText {
    /// The text with the file's own line ends, and without its byte order mark.
    content: String,
    has_bom: bool,
    encoding: FileEncoding,
}

#[derive(Debug, Clone, Copy)]
enum FileEncoding {
    Utf8,
    /// UTF-8, except for a few bytes. See [`STRAY_BYTE_BASE`].
    Utf8WithStrayBytes,
    Utf16Le,
    Utf16Be,
    Legacy(&'static Encoding),
}

impl SourceText {
    /// Detects the encoding of `bytes`, and decodes them. Returns `None` for a binary file.
    ///
    /// Whatever decodes also encodes back to the same bytes.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut content, encoding) = match (detect_utf16(bytes), str::from_utf8(bytes)) {
            (Some(encoding), _) => (decode_utf16(bytes, encoding)?, encoding),
            (None, _) if bytes.contains(&0) => return None,
            (None, Ok(text)) => (text.to_owned(), FileEncoding::Utf8),
            (None, Err(_)) => decode_by_guess(bytes)?,
        };
        let has_bom = content.starts_with(BOM);
        if has_bom {
            content.remove(0);
        }
        Some(Self { content, has_bom, encoding })
    }

    /// The text with `\n` for every line end.
    pub fn with_newlines(&self) -> Cow<'_, str> {
        if !self.content.contains('\r') {
            Cow::Borrowed(&self.content)
        } else if self.content.contains('\n') {
            self.content.replace("\r\n", "\n").into()
        } else {
            self.content.replace('\r', "\n").into()
        }
    }

    /// The text with the file's own line ends.
    pub(crate) fn into_text(self) -> String {
        self.content
    }

    /// The file's bytes for an edited text, which has `\n` line ends. The error is a character that the encoding lacks.
    pub fn encode(&self, edited: &str) -> Result<Vec<u8>, char> {
        self.encode_verbatim(&self.restore_line_ends(edited))
    }

    /// Like [`Self::encode`], but the line ends stay as they are given.
    pub fn encode_verbatim(&self, text: &str) -> Result<Vec<u8>, char> {
        let whole = if self.has_bom { format!("{BOM}{text}") } else { text.to_owned() };
        Ok(match self.encoding {
            FileEncoding::Utf8 => whole.into_bytes(),
            FileEncoding::Utf8WithStrayBytes => whole
                .chars()
                .flat_map(|c| stray_byte(c).map_or_else(|| c.to_string().into(), |byte| vec![byte]))
                .collect(),
            FileEncoding::Utf16Le => whole.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            FileEncoding::Utf16Be => whole.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            FileEncoding::Legacy(legacy) => match legacy.encode(&whole) {
                (bytes, _, false) => bytes.into(),
                _ => return Err(whole.chars().find(|c| legacy.encode(&c.to_string()).2).unwrap_or('?')),
            },
        })
    }

    /// The name of the file's encoding, for messages.
    pub fn encoding(&self) -> &'static str {
        match self.encoding {
            FileEncoding::Utf8 | FileEncoding::Utf8WithStrayBytes => "UTF-8",
            FileEncoding::Utf16Le | FileEncoding::Utf16Be => "UTF-16",
            FileEncoding::Legacy(encoding) => encoding.name(),
        }
    }

    fn restore_line_ends<'a>(&self, edited: &'a str) -> Cow<'a, str> {
        match (self.content.matches("\r\n").count(), self.content.matches('\n').count()) {
            (0, 0) if self.content.contains('\r') => edited.replace('\n', "\r").into(),
            (0, _) => edited.into(),
            (crlf, all) if crlf == all => edited.replace('\n', "\r\n").into(),
            _ => self.restore_mixed_line_ends(edited).into(),
        }
    }

    /// A line that is unchanged keeps its end. A new line takes the end of the line that it replaces, or of the one
    /// before it.
    fn restore_mixed_line_ends(&self, edited: &str) -> String {
        let normal = self.with_newlines();
        let [raw, old, new] =
            [&self.content, &*normal, edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let deadline = std::time::Instant::now() + Duration::from_secs(2);
        let mut restored = String::with_capacity(edited.len());
        for change in similar::capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
            let (tag, old_range, new_range) = change.as_tag_tuple();
            for (nth, line) in new[new_range].iter().enumerate() {
                let counterpart = raw[(old_range.start + nth).min(old_range.end.saturating_sub(1))];
                match line.strip_suffix('\n') {
                    _ if tag == DiffTag::Equal => restored.push_str(counterpart),
                    Some(text) if counterpart.ends_with("\r\n") => restored.extend([text, "\r\n"]),
                    _ => restored.push_str(line),
                }
            }
        }
        restored
    }
}

fn detect_utf16(bytes: &[u8]) -> Option<FileEncoding> {
    let units = || bytes.chunks_exact(2).take(256);
    // Without a byte order mark, only text that is nearly all ASCII can be told from binary.
    let mostly_ascii = |low: usize| {
        let plain =
            units().filter(|unit| unit[1 - low] == 0 && matches!(unit[low], b'\t' | b'\n' | b'\r' | b' '..=b'~'));
        bytes.len() >= 8 && plain.count() * 10 >= units().count() * 9
    };
    match bytes {
        [0xFF, 0xFE, ..] => Some(FileEncoding::Utf16Le),
        [0xFE, 0xFF, ..] => Some(FileEncoding::Utf16Be),
        _ if mostly_ascii(0) => Some(FileEncoding::Utf16Le),
        _ if mostly_ascii(1) => Some(FileEncoding::Utf16Be),
        _ => None,
    }
}

fn decode_utf16(bytes: &[u8], encoding: FileEncoding) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else { return None };
    let unit = if matches!(encoding, FileEncoding::Utf16Le) { u16::from_le_bytes } else { u16::from_be_bytes };
    char::decode_utf16(pairs.iter().copied().map(unit)).map(|c| c.ok().filter(|c| *c != '\0')).collect()
}

/// Decodes bytes that are neither UTF-8 nor UTF-16. Returns `None` if they have too many control characters to be text.
fn decode_by_guess(bytes: &[u8]) -> Option<(String, FileEncoding)> {
    let controls = bytes.iter().filter(|byte| **byte < 0x20 && !b"\t\n\x0c\r\x1b".contains(byte)).count();
    if controls * 20 > bytes.len() {
        return None;
    }
    let valid = || bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars());
    let strays: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    if valid().filter(|c| !c.is_ascii()).count() >= strays && valid().all(|c| stray_byte(c).is_none()) {
        let carried = |byte: &u8| char::from_u32(STRAY_BYTE_BASE + u32::from(*byte));
        let chars = bytes
            .utf8_chunks()
            .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().filter_map(carried)));
        return Some((chars.collect(), FileEncoding::Utf8WithStrayBytes));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // Windows-1252 gives every byte a character, so its text always encodes back to the same bytes.
    [detector.guess(None, Utf8Detection::Deny), WINDOWS_1252].into_iter().find_map(|encoding| {
        let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
        (encoding.encode(&text).0 == bytes).then(|| (text.into_owned(), FileEncoding::Legacy(encoding)))
    })
}

fn stray_byte(c: char) -> Option<u8> {
    u32::from(c).checked_sub(STRAY_BYTE_BASE).and_then(|byte| u8::try_from(byte).ok())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn check(before: &[u8], old: &str, new: &str, after: &[u8]) {
        let text = SourceText::decode(before).unwrap();
        assert!(text.with_newlines().contains(old), "{:?}", text.with_newlines());
        assert_eq!(text.encode(&text.with_newlines().replace(old, new)).unwrap(), after);
    }

    #[test]
    fn an_edit_changes_only_what_was_asked() {
        check(b"a\r\nb\nc\r\nd\n", "a\nb\nc", "A\nb\nC\nx", b"A\r\nb\nC\r\nx\r\nd\n");
        check(b"a\rb\r", "a\n", "a\nx\n", b"a\rx\rb\r");
        check(b"\xEF\xBB\xBFa\n", "a", "b", b"\xEF\xBB\xBFb\n");
        check(b"\xFE\xFF\0h\0i", "hi", "ho", b"\xFE\xFF\0h\0o");
        check(b"h\0i\0!\0\n\0", "hi", "ho", b"h\0o\0!\0\n\0");
        check(b"caf\xE9 cr\xE8me", "café", "thé", b"th\xE9 cr\xE8me");
        check(b"\xC3\xA9 \xFF a", "a", "é", b"\xC3\xA9 \xFF \xC3\xA9");
        let gbk = |text| encoding_rs::GBK.encode(text).0.into_owned();
        check(&gbk("// 这是一个中文注释，用来测试编码\n"), "测试", "检查", &gbk("// 这是一个中文注释，用来检查编码\n"));
    }

    #[test]
    fn a_character_outside_the_encoding_is_refused() {
        assert_eq!(SourceText::decode(b"caf\xE9 cr\xE8me").unwrap().encode("a 🌍"), Err('🌍'));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, failure_persistence: None, ..Default::default() })]

        #[test]
        fn unchanged_text_gives_back_its_bytes(pieces in prop::collection::vec(prop_oneof![
            any::<u8>().prop_map(|byte| vec![byte]),
            prop::sample::select(&["\r", "\n", "\r\n", "word", "é", "中", "\u{feff}"][..]).prop_map(|text| text.as_bytes().to_vec()),
        ], 0..24)) {
            let bytes = pieces.concat();
            if let Some(text) = SourceText::decode(&bytes) {
                prop_assert_eq!(text.encode(&text.with_newlines()), Ok(bytes));
            }
        }
    }
}
