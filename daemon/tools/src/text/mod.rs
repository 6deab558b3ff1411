//! What the tools do with text, apart from any session or gate.

pub(crate) mod html;
mod nearest;
pub(crate) mod noise;
pub(crate) mod page;
pub(crate) mod replace;
pub(crate) mod search;
mod utf8_reader;
