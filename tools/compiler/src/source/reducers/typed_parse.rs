//! Has clang parse the serial program, and leads from its syntax tree back to our tokens.

use crate::libclang::{Cursor, Libclang, Precompiled, Unit};
use crate::source::lexer::{Diagnostic, Keyword, Source};
use crate::source::writer::Edits;
use std::ffi::OsString;
use std::ops::Range;

pub struct Options<'a> {
    pub library: &'a Libclang,
    pub for_clang: Vec<OsString>,
    pub precompiled: Option<&'a Precompiled>,
    /// OpenCilk's runtime needs every reducer to be registered by the strand that comes first. To
    /// ours, one that is never registered is the leftmost view.
    pub registers_statics: bool,
}

impl Options<'_> {
    pub fn is_before_cxx17(&self) -> bool {
        let mut standards =
            self.for_clang.iter().filter_map(|it| it.to_str()?.strip_prefix("-std="));
        let year = standards.next_back().and_then(|it| it.split_once("++"));
        year.is_some_and(|it| matches!(it.1, "0x" | "11" | "1y" | "14"))
    }
}

pub struct TypedParse<'a> {
    pub source: &'a Source<'a>,
    pub unit: Unit<'a>,
    /// Where the prelude ends.
    start: usize,
    /// Where each token is, from there.
    offsets: Vec<usize>,
}

pub struct Error {
    pub message: String,
    /// Where it is, and then where its notes are. The prelude is left out.
    pub tokens: Vec<usize>,
    pub is_in_prelude: bool,
}

/// The part of the prelude that both languages have.
pub fn steps(linkage: &str) -> String {
    let text = include_str!("../../../prelude/reducer_steps.h").replace("LINKAGE", linkage);
    format!("\n# 1 \"<caracal>/reducer_steps.h\" 3\n{text}")
}

/// The edited program, with a prelude that leaves the first line to name the main file.
pub fn with_prelude(source: &Source, prelude: &str, edits: &Edits) -> Vec<u8> {
    let (text, _) = edits.apply(source);
    let first = text.split_inclusive(|&c| c == b'\n').next().unwrap_or_default();
    [first, prelude.as_bytes(), &text].concat()
}

impl<'a> TypedParse<'a> {
    pub fn new(
        source: &'a Source<'a>,
        prelude: &str,
        mut edits: Edits,
        options: &Options<'a>,
    ) -> anyhow::Result<Self> {
        for i in 0..source.len() {
            match source.keyword(i) {
                Some(Keyword::For) => edits.replace(i..i + 1, "for"),
                Some(Keyword::Sync) => edits.replace(i..i + 1, "(void)0"),
                Some(Keyword::Spawn | Keyword::Scope) => edits.replace(i..i + 1, ""),
                Some(Keyword::Reducer) | None => {}
            }
        }
        let (text, offsets) = edits.apply(source);
        let unit = options.library.parse(
            &options.for_clang,
            &[prelude.as_bytes(), &text].concat(),
            options.precompiled,
        )?;
        Ok(TypedParse { source, unit, start: prelude.len(), offsets })
    }

    /// The first token at or after the offset. None in the prelude.
    fn token_at(&self, offset: usize) -> Option<usize> {
        let offset = offset.checked_sub(self.start)?;
        Some(self.offsets.partition_point(|&it| it < offset))
    }

    /// For a declaration, its name.
    pub fn token(&self, cursor: Cursor) -> Option<usize> {
        self.token_at(cursor.offset()?)
    }

    /// None for what has no token of the source.
    pub fn tokens(&self, cursor: Cursor) -> Option<Range<usize>> {
        let extent = cursor.extent()?;
        Some(self.token_at(extent.start)?..self.token_at(extent.end)?).filter(|it| !it.is_empty())
    }

    pub fn is_in_prelude(&self, cursor: Cursor) -> bool {
        cursor.offset().is_some_and(|it| it < self.start)
    }

    pub fn is_in_system_header(&self, cursor: Cursor) -> bool {
        self.token(cursor).is_none_or(|it| self.source.file(it).is_system)
    }

    pub fn refuse(&self, cursor: Cursor, message: &str) -> Diagnostic {
        self.source.diagnose(self.token(cursor).unwrap_or(0), message)
    }

    pub fn errors(&self) -> Vec<Error> {
        Vec::from_iter(self.unit.errors().into_iter().map(|it| Error {
            message: it.message,
            is_in_prelude: it.offsets.first().is_some_and(|&it| it < self.start),
            tokens: it.offsets.into_iter().filter_map(|it| self.token_at(it)).collect(),
        }))
    }
}

impl Error {
    /// The first place in the user's own files.
    pub fn place(&self, source: &Source) -> usize {
        let own = self.tokens.iter().find(|&&it| !source.file(it).is_system);
        let keyword = || (0..source.len()).find(|&i| source.keyword(i) == Some(Keyword::Reducer));
        own.or(self.tokens.first()).copied().or_else(keyword).unwrap_or(0)
    }

    /// clang's reason is added unless it speaks of our code.
    pub fn report(&self, source: &Source, message: &str) -> Diagnostic {
        let is_ours =
            ["__caracal", "__reducer", "__value"].iter().any(|it| self.message.contains(it));
        let reason = if is_ours { String::new() } else { format!(" ({})", self.message) };
        source.diagnose(self.place(source), format!("{message}{reason}"))
    }
}
