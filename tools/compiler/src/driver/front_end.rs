//! From a preprocessed file to unoptimised IR, and the check of its serial program.

use super::file::{File, show};
use super::standby::Standby;
use super::{coverage, messages};
use crate::libclang::Precompiled;
use crate::source::control::{self, Dialect, Rewritten};
use crate::source::lexer::{KEYWORDS, Keyword, Language, Source};
use crate::source::writer::Edits;
use crate::source::{grainsize, reducers};
use anyhow::Result;

fn prelude(language: Language, dialect: Dialect) -> String {
    macro_rules! part {
        ($name:literal) => {
            concat!(
                "\n# 1 \"<caracal>/",
                $name,
                "\" 3\n",
                include_str!(concat!("../../prelude/", $name))
            )
        };
    }
    let newest = if dialect.extends_ranges { part!("prelude23.hpp") } else { "" };
    match language {
        Language::C => part!("prelude.h").into(),
        Language::Cxx => {
            ["extern \"C\" {", part!("prelude.h"), "}", part!("prelude.hpp"), newest].concat()
        }
    }
}

/// The options that leave the serial program, and silence the warnings that only it would draw.
pub fn elision(tokens: &Source) -> Vec<String> {
    let used =
        KEYWORDS.into_iter().filter(|it| tokens.tokens.iter().any(|token| token.text == it.0));
    let mut options = Vec::from_iter(used.map(|(name, keyword)| match keyword {
        Keyword::For => format!("-D{name}=for"),
        Keyword::Sync => format!("-D{name}=(void)0"),
        Keyword::Spawn | Keyword::Scope => format!("-D{name}="),
        Keyword::Reducer => super::reducers::definition(tokens, name),
    }));
    if tokens.directives.iter().any(|it| grainsize::of(it).is_some()) {
        options.extend(["-Wno-unknown-pragmas", "-Wno-unused-macros"].map(String::from));
    }
    if grainsize::may_use_macros(tokens) {
        // The pragma may be the only use of a name.
        let kinds = ["variable", "but-set-variable", "parameter", "but-set-parameter", "function"];
        options.extend(kinds.map(|it| format!("-Wno-unused-{it}")));
    }
    if reducers::any(tokens) {
        options.extend(super::reducers::elision(tokens));
    }
    options
}

impl File<'_> {
    /// Gives the rewritten source and its IR.
    pub fn front_end(&self, text: &[u8], tokens: &Source) -> Result<(Rewritten, String)> {
        // A failure may be the precompiled header's, so only a parse of the whole text can refuse.
        let quick =
            self.preamble(tokens).map(|it| self.make_ir(text, tokens, Some(&it.precompiled)));
        quick.filter(Result::is_ok).unwrap_or_else(|| self.make_ir(text, tokens, None))
    }

    fn make_ir(
        &self,
        text: &[u8],
        tokens: &Source,
        precompiled: Option<&Precompiled>,
    ) -> Result<(Rewritten, String)> {
        let rewritten = self.rewrite(text, tokens, precompiled)?;
        let job = self.job.clone().without(&["-discard-value-names"]).doing("-emit-llvm");
        let job =
            job.with(&["-disable-llvm-passes", "-Wno-c++11-narrowing", "-Wno-invalid-constexpr"]);
        let job = messages::made_plain(job);
        let made = self.run_on_source(job, &rewritten.text, precompiled)?;
        if !made.status.success() {
            return Err(messages::first_error(&made));
        }
        let mut ir = String::from_utf8_lossy(&made.stdout).into_owned();
        if self.job.has("-fcoverage-mapping") {
            ir = coverage::remap(&ir, &rewritten.text, self.language, &self.job)?;
        }
        Ok((rewritten, ir))
    }

    /// Rewritten code would draw false warnings, so the true ones come from here.
    pub fn check_serial_program(&self, tokens: &Source) -> Result<()> {
        let language = if self.language == Language::Cxx { "c++" } else { "c" };
        let mut job = self.job.clone().doing("-fsyntax-only").with(&elision(tokens));
        if self.is_preprocessed() {
            job = job.with(&["-undef", "-Wno-gnu-line-marker"]);
        }
        let job = job.reading(language, self.job.input().unwrap_or_default());
        // Nothing waits for these until the end, so they leave the process that is ready to the others.
        let quick = self.with_preamble(&job, tokens).map(|it| Standby::default().run(&it, b"", 0));
        // Only the whole check shows the lines of system headers as they are written.
        if quick.transpose()?.is_some_and(|it| it.status.success() && it.stderr.is_empty()) {
            return Ok(());
        }
        show(Standby::default().run(&job, self.saved_input.as_deref().unwrap_or_default(), 0)?)
    }

    fn rewrite(
        &self,
        text: &[u8],
        tokens: &Source,
        precompiled: Option<&Precompiled>,
    ) -> Result<Rewritten> {
        let language = self.language;
        let mut source = Source::new(text, language)?;
        let grains =
            if grainsize::may_use_macros(tokens) { self.expand_grainsizes()? } else { vec![] };
        grainsize::substitute(&mut source, &grains);

        let text = if reducers::any(&source) {
            self.rewrite_reducers(&source, precompiled)?
        } else {
            Edits::default().apply(&source).0
        };
        // The first line names the main file.
        let (first, rest) =
            text.split_at(text.iter().position(|&c| c == b'\n').map_or(0, |it| it + 1));
        let extends_ranges = self.job.has_standard(&["23", "2b", "26", "2c"]);
        let dialect = Dialect { is_cilk_plus: self.session.arguments.is_cilk_plus, extends_ranges };
        let prelude = prelude(language, dialect);
        let whole = [first, prelude.as_bytes(), first, rest].concat();
        Ok(control::rewrite(&Source::new(&whole, language)?, dialect)?)
    }

    pub fn expand_grainsizes(&self) -> Result<Vec<String>> {
        let preprocess = self.job.clone().quietly().doing("-E").with(&["-w"]);
        let defined = self.output(preprocess.clone().with(&["-dD"]))?;
        let query = self.session.write(
            "grainsizes",
            grainsize::query(&Source::without_brackets(&defined, self.language)),
        )?;
        let language = if self.language == Language::Cxx { "c++" } else { "c" };
        let expanded = self.output(preprocess.reading_ours(language, query).with(&["-P"]))?;
        Ok(grainsize::answers(&String::from_utf8_lossy(&expanded)))
    }
}
