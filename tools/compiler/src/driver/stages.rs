//! Takes one source file through the stages:
//!
//! 1. preprocess, and leave the file to plain.rs if it has nothing of Cilk;
//! 2. rewrite its tokens, while clang checks the serial program for the user's mistakes;
//! 3. make IR, with no optimisation;
//! 4. edit it;
//! 5. optimise it and generate code.

use super::arguments::Steps;
use super::file::{File, show};
use super::front_end::elision;
use super::job::{self, Job};
use super::options::Role;
use super::session::Session;
use super::streams::{print, say};
use super::{array_notation, steps};
use crate::ir;
use crate::source::control::Rewritten;
use crate::source::lexer::Source;
use crate::source::{grainsize, reducers};
use anyhow::{Context, Result};
use std::io::{self, Read, Write};
use std::process::Output;
use std::{fs, thread};

/// `is_last` if no source file follows.
pub fn run(
    session: &Session,
    job: &Job,
    is_last: bool,
    before_cilk: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let precompiled = job.other_language("-emit-pch").map(|it| (it, false));
    let preprocessed = job.other_language("-E").map(|it| (it, false));
    let source = precompiled.or(preprocessed).or(job.source_language());
    let (Some((language, is_preprocessed)), Some(input)) = (source, job.input()) else {
        return job::check(
            job.command()
                .status()
                .with_context(|| format!("cannot run {}", job.words[0].display()))?,
        );
    };
    let later = if is_last { 0 } else { 2 };
    let (stages, preamble) = Default::default();
    let mut file =
        File { session, job: job.clone(), language, saved_input: None, later, stages, preamble };
    // Several stages read the source, and a pipe can be read only once.
    if input == "-" || fs::metadata(input).is_ok_and(|it| !it.is_file()) {
        let mut text = vec![];
        _ = if input == "-" {
            io::stdin().read_to_end(&mut text)
        } else {
            fs::File::open(input)?.read_to_end(&mut text)
        }?;
        file.saved_input = Some(text);
        file.job = file.job.reading(&job.value_of("-x").unwrap_or_default().to_string_lossy(), "-");
    }
    if preprocessed.is_some() {
        return file.only_preprocess();
    }
    let text = match is_preprocessed {
        true => file.saved_input.clone().map_or_else(|| fs::read(input), Ok)?,
        false => file.preprocess()?,
    };
    file.job = file.job.without_roles(&[Role::Dependencies, Role::Listing]);

    let tokens = Source::without_brackets(&text, language);
    // Only the serial program reads a precompiled header. The other stages read the header itself.
    if precompiled.is_some() || job.has_role(Role::Inspection) {
        return file.finish(file.job.clone().with(&elision(&tokens)));
    }
    let outcome = compile(file, &text, &tokens, before_cilk);
    outcome.map_err(|error| array_notation::find(&tokens).map_or(error, Into::into))
}

fn compile(
    mut file: File,
    text: &[u8],
    tokens: &Source,
    before_cilk: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let job = file.job.clone();
    let keyword = (0..tokens.len()).find(|&i| tokens.keyword(i).is_some());
    keyword.map_or(Ok(()), |it| file.check_support(tokens, it))?;
    if job.makes_module() {
        return file.finish(file.job.clone());
    }
    // cilk_api.h declares the lookup.
    let lookups = tokens.tokens.iter().filter(|it| it.text == "__cilkrts_reducer_lookup").count();
    if keyword.is_none() && (lookups <= 1 || job.has("-fsyntax-only")) {
        return match file.session.arguments.steps {
            Steps::Checked => file.check_plain(),
            _ => file.compile_plain(tokens),
        };
    }
    file.job = file.adapted_job()?;
    before_cilk()?;
    let edited = (tokens.is_cxx() && reducers::any(tokens))
        .then(|| reducers::with_views_in_traits(text, tokens));
    let again = edited.as_ref().map(|it| Source::without_brackets(it, file.language));
    let (text, tokens) = (edited.as_deref().unwrap_or(text), again.as_ref().unwrap_or(tokens));
    thread::scope(|scope| {
        let checker = scope.spawn(|| file.check_serial_program(tokens));
        let made = file.front_end(text, tokens);
        // The serial program's errors come first, because they quote the user's own text.
        let check = || checker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (mut rewritten, unedited) = match made {
            Ok(made) => made,
            Err(error) => return check().and(Err(error)),
        };
        let last = file.optimise(&unedited, &mut rewritten);
        check()?;
        for warning in rewritten.warnings.iter().filter(|_| !job.has("-w")) {
            say(warning.shown_as("warning"));
        }
        last?.map_or(Ok(()), show)
    })
}

impl File<'_> {
    fn preprocess(&self) -> Result<Vec<u8>> {
        let job = self.job.clone().without_header_modules();
        let job = job.without_roles(&[Role::Listing, Role::Diagnostics]);
        let made = self.run(job.doing("-E").with(&["-w"]), 1)?;
        if !made.status.success() {
            self.check_serial_program(&Source::without_brackets(&made.stdout, self.language))?;
        }
        io::stderr().write_all(&made.stderr)?;
        job::check(made.status).map(|()| made.stdout)
    }

    /// For `-E`. Whoever compiles the result will not have the macros that a grain size names.
    fn only_preprocess(&self) -> Result<()> {
        let made = self.run(self.job.clone().doing("-E"), 0)?;
        io::stderr().write_all(&made.stderr)?;
        let tokens = Source::without_brackets(&made.stdout, self.language);
        let is_needed = made.status.success() && grainsize::may_use_macros(&tokens);
        let grains = if is_needed { self.expand_grainsizes()? } else { vec![] };
        let (mut text, mut rest) = (vec![], &made.stdout[..]);
        let pragmas = tokens.directives.iter().filter(|it| grainsize::of(it).is_some());
        for (pragma, expanded) in pragmas.zip(grains) {
            let at = pragma.bytes.as_ptr().addr() - rest.as_ptr().addr();
            text.extend([&rest[..at], expanded.as_bytes()].concat());
            rest = &rest[at + pragma.bytes.len()..];
        }
        text.extend(rest);
        match self.job.value_of("-o").filter(|&it| it != "-") {
            Some(path) => {
                fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?
            }
            None => print(&text)?,
        }
        job::check(made.status)
    }

    /// Gives the run that made the output, if there is to be one.
    fn optimise(&self, unedited: &str, rewritten: &mut Rewritten) -> Result<Option<Output>> {
        let options = ir::Options {
            steps: &steps::ir(self.session, &self.job)?,
            sites: &rewritten.sites,
            language: self.language,
            has_exceptions: self.job.has("-fexceptions"),
            has_lto: self.job.has_lto(),
            checks_races: self.session.arguments.steps == Steps::Checked,
        };
        let edited = ir::edit(unedited, &options)?;
        rewritten.warnings.extend(edited.warnings);
        if self.job.has("-fsyntax-only") {
            return Ok(None);
        }
        let run = if options.checks_races { File::run_on_marked } else { File::run_on_ir };
        run(self, &edited.text, true).map(Some)
    }
}
