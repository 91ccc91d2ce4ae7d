//! Parts of a preprocessed file that clang has parsed once, for each later parse to load.

use memchr::memmem;
use std::path::PathBuf;

pub struct Precompiled {
    /// Each is whole lines, and starts with a line marker.
    pub parts: Vec<Vec<u8>>,
    /// The file that has them, one after another from the offset `start`.
    pub source: PathBuf,
    pub start: usize,
    /// What clang has made of that.
    pub header: PathBuf,
}

/// Where a part starts.
pub struct Start {
    pub in_source: usize,
    pub in_text: usize,
}

impl Precompiled {
    /// Gives the text with blanks in their places. None if one of them has been edited.
    pub fn take_from(&self, text: &[u8]) -> Option<(Vec<u8>, Vec<Start>)> {
        let (mut rest, mut starts, mut end, mut in_source) = (text.to_vec(), vec![], 0, self.start);
        for part in &self.parts {
            let in_text = end + memmem::find(&text[end..], part)?;
            starts.push(Start { in_source, in_text });
            (end, in_source) = (in_text + part.len(), in_source + part.len());
            rest[in_text..end - 1].fill(b' ');
        }
        Some((rest, starts))
    }
}
