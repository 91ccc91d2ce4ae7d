//! A message about the user's code, which quotes its line as clang's do.

use std::{fmt, fs};

#[derive(Debug, PartialEq)]
pub struct Diagnostic {
    /// `file:line`
    pub place: String,
    pub message: String,
}

impl Diagnostic {
    /// `level` is `error` or `warning`.
    pub fn shown_as(&self, level: &str) -> String {
        format!("{}: {level}: {}{}", self.place, self.message, self.quotation().unwrap_or_default())
    }

    fn quotation(&self) -> Option<String> {
        let (file, line) = self.place.rsplit_once(':')?;
        // A pipe has been read already.
        fs::metadata(file).ok().filter(fs::Metadata::is_file)?;
        let text = fs::read(file).ok()?;
        let quoted =
            text.split(|&c| c == b'\n').nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("\n{line:>5} | {}", String::from_utf8_lossy(quoted).trim_end()))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        to.write_str(&self.shown_as("error"))
    }
}

impl std::error::Error for Diagnostic {}
