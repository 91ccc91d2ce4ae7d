//! Finds a file's reducers, with clang's help, and rewrites their uses.

use super::arguments::Steps;
use super::file::File;
use crate::source::lexer::{Keyword, Language, Source};
use crate::source::reducers;
use anyhow::{Context, Result};
use serde::Deserialize;

const OPERATORS: [(&str, &str); 3] = [
    ("PREFIX_OPERATOR", "++ -- + - ~ ! *"),
    ("POSTFIX_OPERATOR", "++ --"),
    ("BINARY_OPERATOR", "+ - * / % ^ & | << >> += -= *= /= %= ^= &= |= <<= >>= == != < > <= >="),
];

/// What follows the common prelude in a file that has reducers.
pub fn prelude(language: Language) -> String {
    if language == Language::C {
        return concat!(
            "\n# 1 \"<caracal>/reducer.h\" 3\n",
            include_str!("../../prelude/reducer.h")
        )
        .into();
    }
    let text =
        concat!("\n# 1 \"<caracal>/reducer.hpp\" 3\n", include_str!("../../prelude/reducer.hpp"));
    let for_each_operator = |line: &str| match OPERATORS.iter().find(|it| line.contains(it.0)) {
        Some((name, all)) => {
            String::from_iter(all.split(' ').map(|it| line.replace(name, &format!(" {it} "))))
                + "\n"
        }
        None => format!("{line}\n"),
    };
    String::from_iter(text.lines().map(for_each_operator))
}

impl File<'_> {
    pub fn rewrite_reducers(&self, source: &Source) -> Result<Vec<u8>> {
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
}
