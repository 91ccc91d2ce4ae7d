//! Parses a file's *preamble* once: the system headers that come before any of the user's text.
//!
//! A C++ file with reducers is parsed for its warnings, for its reducers' types and for its IR, and
//! most of it is often the preamble. The precompiled header lasts only as long as the command. It
//! is no more than a short cut: a parse that fails with it, or warns, is done again without it.

use super::file::{File, Preamble, loading};
use super::job::Job;
use crate::libclang::Precompiled;
use crate::source::lexer::{self, Source};
use crate::source::reducers;
use crate::source::writer::Edits;
use memchr::memmem;
use std::fs;
use std::path::Path;

/// In bytes. clang parses less than this in the time that it takes to start.
const SMALLEST: usize = 200_000;

/// With these, the object would refer to the precompiled header, or that would not be loaded. The
/// first needs clang to read the rewritten text as it is.
const OBSTACLES: [&str; 6] = [
    "-fcoverage-mapping",
    "-dwarf-ext-refs",
    "-fpch-codegen",
    "-fpch-debuginfo",
    "-pch-",
    "-undef",
];

/// The predefined macros whose names a program may undefine, and use for something else.
const UNRESERVED: [&str; 2] = ["linux", "unix"];

#[derive(Default)]
struct Split {
    /// What can be precompiled.
    parts: Vec<Vec<u8>>,
    /// The headers of `cilk/` between those, since each parse has its own text for a keyword. They
    /// only add names, so another header that needs them fails to compile.
    cilk_headers: Vec<u8>,
    /// A header outside the standard library has a template, or may use one of that library's.
    has_other_templates: bool,
}

/// For a text from a `Writer`, which puts a space before each token.
fn split(text: &[u8], cilk_folder: &Path, standard_folders: &[&Path]) -> Split {
    let (mut found, signs) = (Split::default(), [" template", " std "].map(memmem::Finder::new));
    let (mut is_system, mut is_cilk, mut is_standard, mut is_in_part) = Default::default();
    for line in text.split_inclusive(|&c| c == b'\n') {
        if let Some((_, file)) = line.starts_with(b"#").then(|| lexer::line_marker(line)).flatten()
        {
            let path = file.path();
            is_system = file.is_system;
            is_cilk = Path::new(&path).parent() == Some(cilk_folder);
            is_standard = standard_folders.iter().any(|it| Path::new(&path).starts_with(it));
        } else if !is_system && !line.trim_ascii().is_empty() {
            break;
        }
        if is_system && is_cilk {
            found.cilk_headers.extend(line);
        } else if is_system {
            match found.parts.last_mut() {
                Some(part) if is_in_part => part.extend(line),
                _ => found.parts.push(line.into()),
            }
            found.has_other_templates |=
                !is_standard && signs.iter().any(|it| it.find(line).is_some());
        }
        is_in_part = is_system && !is_cilk;
    }
    found
}

/// A precompiled header forgets some pragmas that are still in force at its end.
fn may_leave_pragma(text: &[u8]) -> bool {
    let mut depth = 0;
    for pragma in text.split(|&c| c == b'\n').filter_map(|it| it.strip_prefix(b"#pragma ")) {
        match pragma.strip_prefix(b"GCC ").or(pragma.strip_prefix(b"clang ")).unwrap_or(pragma) {
            it if it.starts_with(b"visibility push") => depth += 1,
            it if it.starts_with(b"visibility pop") => depth -= 1,
            it if it.starts_with(b"diagnostic ") => {}
            _ => return true,
        }
    }
    depth != 0
}

/// The `#include <…>` lines that a source file starts with, if no other directive before its first
/// token can add any text.
fn leading_includes<'a>(text: &'a [u8], source: &Source) -> Option<&'a [u8]> {
    let directives = source.directives_before(0);
    let after = |i: usize, name: &str| {
        directives[i].bytes[1..].trim_ascii_start().strip_prefix(name.as_bytes())
    };
    let is_include =
        |&i: &usize| after(i, "include").is_some_and(|it| it.trim_ascii_start().starts_with(b"<"));
    let last = (0..directives.len()).take_while(is_include).last()?;
    let adds_nothing =
        |i| ["define", "undef", "if", "el", "endif"].iter().any(|it| after(i, it).is_some());
    let end = directives[last].bytes.as_ptr_range().end.addr() - text.as_ptr().addr();
    (last + 1..directives.len()).all(adds_nothing).then(|| &text[..end])
}

impl File<'_> {
    /// The first call makes it.
    pub fn preamble(&self, tokens: &Source) -> Option<&Preamble> {
        self.preamble.get_or_init(|| self.precompile(tokens)).as_ref()
    }

    fn precompile(&self, tokens: &Source) -> Option<Preamble> {
        if !tokens.is_cxx()
            || !reducers::any(tokens)
            || OBSTACLES.iter().any(|it| self.job.has_prefix(it))
            || tokens.tokens.iter().any(|it| UNRESERVED.contains(&it.text))
        {
            return None;
        }
        let cilk_folder = self.session.folder.join("include/cilk");
        let built_in = self.job.words.windows(2).filter(|it| it[0] == "-internal-isystem");
        let standard_folders = built_in.map(|it| Path::new(&it[1]));
        let standard_folders =
            Vec::from_iter(standard_folders.filter(|it| it.iter().any(|name| name == "c++")));
        let Split { parts, cilk_headers, has_other_templates } =
            split(&Edits::default().apply(tokens).0, &cilk_folder, &standard_folders);
        let text = parts.concat();
        if text.len() < SMALLEST || may_leave_pragma(&text) {
            return None;
        }
        let text = [reducers::TRAITS.as_bytes(), &text].concat();
        let source = self.session.write("preamble.ii", text).ok()?;
        let header = self.session.temporary("preamble.pch");
        let job = self.job.clone().doing("-emit-pch").reading_ours("c++-cpp-output", &source);
        // Another library's template might mean something else after the user's declarations.
        let early = "-fpch-instantiate-templates";
        let job = job
            .without(&[early, "-undef", "-w"])
            .with(Vec::from_iter((!has_other_templates).then_some(early)).as_slice())
            .with(&["-Wno-gnu-line-marker".as_ref(), "-o".as_ref(), &*header]);
        let made = self.run(job, 1).ok()?;
        let precompiled = Precompiled { parts, source, start: reducers::TRAITS.len(), header };
        (made.status.success() && made.stderr.is_empty())
            .then_some(Preamble { precompiled, cilk_headers })
    }

    /// Has the `check` of the serial program load the preamble. It still reads the user's own file,
    /// but takes only the macros from the includes that the preamble came from.
    pub fn with_preamble(&self, check: &Job, tokens: &Source) -> Option<Job> {
        let is_plain = self.saved_input.is_none()
            && !self.is_preprocessed()
            && !["-include", "-imacros", "-Wsystem-headers"].iter().any(|it| check.has_prefix(it));
        let text = fs::read(check.input().filter(|_| is_plain && reducers::any(tokens))?).ok()?;
        let source = Source::without_brackets(&text, self.language);
        let includes = leading_includes(&text, &source)?;
        // Otherwise those includes give more than the preamble, or less.
        let first = (0..tokens.len()).find(|&i| !tokens.file(i).is_system)?;
        let has_pragma = tokens.directives.iter().take_while(|it| it.before <= first);
        let has_pragma = has_pragma.into_iter().any(|it| !tokens.files[it.place.file].is_system);
        if tokens.place(first) != source.place(0) || has_pragma {
            return None;
        }
        let preamble = self.preamble(tokens)?;
        let macros = self.session.write("includes.h", [includes, b"\n"].concat()).ok()?;
        let cilk_headers = [b"#pragma GCC system_header\n", &preamble.cilk_headers[..]].concat();
        let cilk_headers = self.session.write("cilk_headers.h", cilk_headers).ok()?;
        let job = loading(check.clone(), &preamble.precompiled).with(&[
            "-imacros".as_ref(),
            &*macros,
            "-include".as_ref(),
            &cilk_headers,
        ]);
        Some(job.with(&[format!("-preamble-bytes={},0", includes.len())]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::lexer::Language;

    #[test]
    fn the_preamble_passes_over_cilks_headers_and_ends_at_the_users_text() {
        let text = "# 1 \"a.cpp\"\n# 1 \"/c++/v\" 3\n template v\n# 1 \"/cilk/r.h\" 3\nr\n# 1 \"/w\" 3\n __template\n\
                    # 2 \"a.cpp\"\n#pragma pack(1)\n# 1 \"/x\" 3\n template x\n";
        let found = split(text.as_bytes(), "/cilk".as_ref(), &["/c++".as_ref()]);
        assert_eq!(
            found.parts,
            [&b"# 1 \"/c++/v\" 3\n template v\n"[..], b"# 1 \"/w\" 3\n __template\n"]
        );
        assert_eq!(found.cilk_headers, b"# 1 \"/cilk/r.h\" 3\nr\n");
        assert!(!found.has_other_templates);
        assert!(split(b"# 1 \"/x\" 3\n template x\n", "/cilk".as_ref(), &[]).has_other_templates);
    }

    #[test]
    fn only_the_first_includes_may_add_text() {
        let length = |text: &str| {
            let source = Source::without_brackets(text.as_bytes(), Language::Cxx);
            leading_includes(text.as_bytes(), &source).map(<[u8]>::len)
        };
        assert_eq!(length("//\n#include <a>\n# include<b>\n#define X\nx\n#include <c>"), Some(28));
        assert_eq!(length("#define X\n#include <a>\nx"), None);
        assert_eq!(length("#include <a>\n#include \"b\"\nx"), None);
        assert_eq!(length("#include <a>\n#line 7\nx"), None);
    }
}
