//! Takes one source file through the stages:
//!
//! 1. preprocess, and compile the file as it is if it has nothing of Cilk;
//! 2. rewrite its tokens, while clang checks the serial program for the user's mistakes;
//! 3. make IR, with no optimisation;
//! 4. edit it;
//! 5. optimise it and generate code. With exceptions those are two runs, with an edit between.

use super::arguments::Steps;
use super::job::{self, Job};
use super::session::Session;
use super::standby::Standby;
use super::steps;
use crate::ir;
use crate::source::control::{self, Rewritten};
use crate::source::lexer::{KEYWORDS, Keyword, Language, Source};
use crate::source::writer::Edits;
use crate::source::{grainsize, reducers};
use anyhow::{Context, Result};
use serde::Deserialize;
use std::collections::BTreeSet;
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
    let mut file = File { session, job: job.clone(), language, saved_input: None, later };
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
    file.job = file.job.quietly();

    let tokens = Source::without_brackets(&text, language);
    // Only the serial program reads one. The other stages read the header itself.
    if precompiled.is_some() {
        return file.finish(file.job.clone().with(&elision(&tokens)));
    }
    let count = |name| tokens.tokens.iter().filter(|it| it.text == name).count();
    let has_keyword = (0..tokens.len()).any(|i| tokens.keyword(i).is_some());
    // cilk_api.h declares the lookup. With LTO, any code may be inlined into a function that spawns.
    let needs_edit = count("__cilkrts_reducer_lookup") > 1
        || count("caracal_v1_save_and_call") > 0
        || job.has_prefix("-flto=");
    if !has_keyword && (!needs_edit || job.has("-fsyntax-only")) {
        return file.finish(file.job.clone());
    }
    before_cilk()?;
    thread::scope(|scope| {
        let checker = scope.spawn(|| file.check_serial_program(&tokens));
        let made = file.rewrite(&text, &tokens).and_then(|rewritten| {
            let front_end =
                file.job.clone().without(&[("-discard-value-names", false)]).doing("-emit-llvm");
            let front_end = front_end.with(&["-disable-llvm-passes", "-Wno-c++11-narrowing"]);
            let front_end = front_end.with(&real_calls(&tokens));
            let made = file.run_on_source(front_end, &rewritten.text)?;
            Ok((rewritten, made))
        });
        // The serial program's errors come first, because they quote the user's own text.
        let check = || checker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let (mut rewritten, made) = match made {
            Ok((rewritten, made)) if made.status.success() => (rewritten, made),
            Ok((_, made)) => {
                check()?;
                io::stderr().write_all(&made.stderr)?;
                return job::check(made.status);
            }
            Err(error) => return check().and(Err(error)),
        };
        let last = file.optimise(&String::from_utf8(made.stdout)?, &mut rewritten);
        let last = last.and_then(|it| it.map(|job| file.run(job, later)).transpose());
        check()?;
        for warning in rewritten.warnings.iter().filter(|_| !job.has("-w")) {
            eprintln!("{}: warning: {}", warning.place, warning.message);
        }
        last?.map_or(Ok(()), show)
    })
}

/// clang makes no call of these, so a spawn of one would take its argument's call for its own.
fn real_calls(tokens: &Source) -> Vec<String> {
    const CASTS: [&str; 6] =
        ["move", "move_if_noexcept", "forward", "forward_like", "as_const", "addressof"];
    let spawns = (0..tokens.len()).filter(|&i| tokens.keyword(i) == Some(Keyword::Spawn));
    let statement = |i: usize| (i..).map(|i| tokens.at(i)).take(256).take_while(|&it| it != ";");
    let used = BTreeSet::from_iter(spawns.flat_map(statement).filter(|it| CASTS.contains(it)));
    Vec::from_iter(used.iter().map(|it| format!("-fno-builtin-std-{it}")))
}

/// The options that leave the serial program, and silence the warnings that only it would draw.
fn elision(tokens: &Source) -> Vec<String> {
    let used =
        KEYWORDS.into_iter().filter(|it| tokens.tokens.iter().any(|token| token.text == it.0));
    let mut options = Vec::from_iter(used.map(|(name, keyword)| match keyword {
        Keyword::For => format!("-D{name}=for"),
        Keyword::Sync => format!("-D{name}=(void)0"),
        Keyword::Spawn | Keyword::Scope => format!("-D{name}="),
        Keyword::Reducer => format!("-D{name}(...)="),
    }));
    if tokens.directives.iter().any(|it| grainsize::of(it).is_some()) {
        options.extend(["-Wno-unknown-pragmas", "-Wno-unused-macros"].map(String::from));
    }
    if reducers::any(tokens) {
        options.extend(["-Wno-unused-function", "-Wno-unused-but-set-variable"].map(String::from));
    }
    options
}

struct File<'a> {
    session: &'a Session<'a>,
    job: Job,
    language: Language,
    /// What the job reads as its standard input.
    saved_input: Option<Vec<u8>>,
    /// How many runs of clang the next file needs, at least.
    later: usize,
}

/// Passes on what a run wrote.
fn show(made: Output) -> Result<()> {
    io::stderr().write_all(&made.stderr)?;
    io::stdout().write_all(&made.stdout).and_then(|()| io::stdout().flush())?;
    job::check(made.status)
}

impl File<'_> {
    /// `later` is the number of runs that are sure to follow.
    fn run(&self, job: Job, later: usize) -> Result<Output> {
        self.session.standby.run(&job, self.saved_input.as_deref().unwrap_or_default(), later)
    }

    fn output(&self, job: Job) -> Result<Vec<u8>> {
        let made = self.run(job, 1)?;
        io::stderr().write_all(&made.stderr)?;
        job::check(made.status).map(|()| made.stdout)
    }

    fn finish(&self, job: Job) -> Result<()> {
        show(self.run(job, self.later)?)
    }

    /// From its standard input, or debugging information would name our folder.
    fn run_on_source(&self, job: Job, text: &[u8]) -> Result<Output> {
        let language = if self.language == Language::Cxx { "c++-cpp-output" } else { "cpp-output" };
        let name = self.job.input().filter(|&it| it != "-" && !self.is_preprocessed());
        let name = Vec::from_iter(name.into_iter().flat_map(|it| ["-main-file-name".as_ref(), it]));
        self.session.write("rewritten.i", text)?;
        self.session.standby.run(&job.with(&name).reading_ours(language, "-"), text, 1)
    }

    fn is_preprocessed(&self) -> bool {
        self.job.source_language().is_some_and(|(_, is_preprocessed)| is_preprocessed)
    }

    fn preprocess(&self) -> Result<Vec<u8>> {
        let job = self.job.clone().without(&[("-P", false)]).doing("-E").with(&["-w"]);
        let made = self.run(job, 1)?;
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
            None => io::stdout().write_all(&text).and_then(|()| io::stdout().flush())?,
        }
        job::check(made.status)
    }

    /// Rewritten code would draw false warnings, so the true ones come from here.
    fn check_serial_program(&self, tokens: &Source) -> Result<()> {
        let language = if self.language == Language::Cxx { "c++" } else { "c" };
        let mut job = self.job.clone().doing("-fsyntax-only").with(&elision(tokens));
        if self.is_preprocessed() {
            job = job.with(&["-undef", "-Wno-gnu-line-marker"]);
        }
        // Nothing waits for this until the end, so it leaves the process that is ready to the others.
        let job = job.reading(language, self.job.input().unwrap_or_default());
        show(Standby::default().run(&job, self.saved_input.as_deref().unwrap_or_default(), 0)?)
    }

    fn rewrite(&self, text: &[u8], tokens: &Source) -> Result<Rewritten> {
        let language = self.language;
        let mut source = Source::new(text, language)?;
        let grains =
            if grainsize::may_use_macros(tokens) { self.expand_grainsizes()? } else { vec![] };
        grainsize::substitute(&mut source, &grains);

        let has_reducers = reducers::any(&source);
        let text = if has_reducers {
            self.rewrite_reducers(&source)?
        } else {
            Edits::default().apply(&source).0
        };
        // The first line names the main file.
        let (first, rest) =
            text.split_at(text.iter().position(|&c| c == b'\n').map_or(0, |it| it + 1));
        let whole =
            [first, steps::prelude(language, has_reducers).as_bytes(), first, rest].concat();
        Ok(control::rewrite(&Source::new(&whole, language)?, self.session.arguments.is_cilk_plus)?)
    }

    fn expand_grainsizes(&self) -> Result<Vec<String>> {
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

    fn rewrite_reducers(&self, source: &Source) -> Result<Vec<u8>> {
        let split = reducers::split_declarations(source);
        let again = split.as_ref().map(|text| Source::new(text, self.language)).transpose()?;
        let source = again.as_ref().unwrap_or(source);
        let must_register = self.session.arguments.steps != Steps::Caracal;
        if self.language == Language::Cxx {
            let is_old = |it| self.job.has(&format!("-std={it}"));
            if ["c++98", "c++03", "gnu++98", "gnu++03"].into_iter().any(is_old) {
                let first =
                    (0..source.len()).find(|&i| source.keyword(i) == Some(Keyword::Reducer));
                let message = "a reducer needs C++11 or later; raise the -std option";
                return Err(source.diagnose(first.unwrap_or(0), message).into());
            }
            return Ok(reducers::cxx::rewrite(source, must_register)?);
        }
        let probe = reducers::c::probe(source)?;
        let dumped = self.run_on_source(self.job.clone().doing("-ast-dump=json"), &probe.text)?;
        let mut reader = serde_json::Deserializer::from_slice(&dumped.stdout);
        reader.disable_recursion_limit();
        let tree = serde_json::Value::deserialize(&mut reader)
            .context("cannot read clang's syntax tree")?;
        anyhow::ensure!(
            dumped.status.success(),
            "clang refuses the reducers' types:\n{}",
            String::from_utf8_lossy(&dumped.stderr)
        );
        Ok(reducers::c::rewrite(source, &probe, &tree, must_register)?)
    }

    /// Gives the job that is left to make the output.
    fn optimise(&self, unedited: &str, rewritten: &mut Rewritten) -> Result<Option<Job>> {
        let options = ir::Options {
            steps: &steps::ir(self.session, &self.job)?,
            sites: &rewritten.sites,
            language: self.language,
            has_exceptions: self.job.has("-fexceptions"),
        };
        let edited = ir::edit(unedited, &options)?;
        rewritten.warnings.extend(edited.warnings);
        if self.job.has("-fsyntax-only") {
            return Ok(None);
        }
        // The verifier is the check on our edits.
        let back_end = self
            .job
            .clone()
            .without(&[("-disable-llvm-verifier", false), ("-discard-value-names", false)]);
        let job =
            back_end.clone().reading_ours("ir", self.session.write("edited.ll", edited.text)?);
        if !edited.needs_personality {
            return Ok(Some(job));
        }
        let optimised = String::from_utf8(self.output(job.doing("-emit-llvm"))?)?;
        let path =
            self.session.write("optimised.ll", ir::add_personality(&optimised, self.language)?)?;
        Ok(Some(back_end.reading_ours("ir", path).with(&["-disable-llvm-passes"])))
    }
}
