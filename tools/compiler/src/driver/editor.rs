//! Runs the tools that parse a build's files. They do not know Cilk, so they get the serial program: the
//! build's options less OpenCilk's, with our headers and with the keywords defined away.

use super::clang::Clang;
use super::front_end::elision;
use super::{options, response, scratch};
use crate::source::lexer::{KEYWORDS, Language, Source};
use anyhow::{Context, Result};
use serde_json::{Value, json};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub const TOOLS: [&str; 3] = ["clangd", "clang-tidy", "clang-scan-deps"];

const DATABASE: &str = "compile_commands.json";
/// Not even a list may have OpenCilk's sanitizer.
const SANITIZERS: &str = "-fsanitize=";

/// `folder` is the runtime's. Gives the tool's status.
pub fn run(
    name: &str,
    mut tool: Command,
    mut words: Vec<OsString>,
    clang: &Clang,
    folder: &Path,
) -> Result<u8> {
    let scratch = scratch::new()?;
    let mut added = serial_options(folder);
    if name == "clang-scan-deps" {
        // It would look for clang's own headers beside the compiler that the command names.
        let found = clang.command().arg("-print-resource-dir").output()?.stdout;
        added.push(format!("-resource-dir={}", String::from_utf8_lossy(&found).trim_end()));
    }
    if name == "clangd" {
        configure_clangd(scratch.path(), &added)?;
        tool.env("XDG_CONFIG_HOME", scratch.path());
    } else if let Some(at) = words.iter().position(|it| it == "--") {
        let command = response::expand(words.split_off(at + 1), ".".as_ref())?;
        words.extend(serial_command(command, &added));
    } else if let Some(database) = take_database(&mut words) {
        let copy = serial_database(&database, &added);
        let copy = copy.with_context(|| format!("cannot read {}", database.display()))?;
        fs::write(scratch.path().join(DATABASE), copy.to_string())?;
        words.extend(["-p".into(), scratch.path().into()]);
    } else if name == "clang-tidy" {
        words.extend(added.iter().map(|it| format!("--extra-arg={it}").into()));
    }
    let status = tool.args(words).status().with_context(|| format!("cannot run {name}"))?;
    Ok(status.code().or(status.signal().map(|it| 128 + it)).unwrap_or(1) as u8)
}

/// Those for a file that has every keyword, in every form.
fn serial_options(folder: &Path) -> Vec<String> {
    let uses = KEYWORDS.map(|(name, _)| format!("{name}; {name}();")).concat();
    let text = format!("#pragma cilk grainsize 1\n{uses}");
    let mut all = vec!["-D__cilk=301".into(), format!("-isystem{}/include", folder.display())];
    all.extend(elision(&Source::without_brackets(text.as_bytes(), Language::C)));
    all
}

/// clangd finds each file's command itself, and edits it as its user's configuration says.
fn configure_clangd(home: &Path, added: &[String]) -> Result<()> {
    let mut removed = options::patterns_unknown_to_clang();
    removed.push(format!("{SANITIZERS}*"));
    let ours = json!({"CompileFlags": {"Remove": removed, "Add": added}});
    let given = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let given = given.or(env::home_dir().map(|it| it.join(".config")));
    let users = given.and_then(|it| fs::read(it.join("clangd/config.yaml")).ok());
    let mut text = format!("{ours:#}\n").into_bytes();
    text.extend(users.into_iter().flat_map(|it| [b"---\n".into(), it]).flatten());
    fs::create_dir(home.join("clangd"))?;
    Ok(fs::write(home.join("clangd/config.yaml"), text)?)
}

fn serial_command(mut words: Vec<OsString>, added: &[String]) -> Vec<OsString> {
    if let [program, language, ..] = &words[..]
        && Path::new(program).ends_with("caracal")
    {
        let link = OsString::from_iter([program, OsStr::new("-"), language]);
        words.splice(..2, [link]);
    }
    let mut words = options::retain(&words, |it| it.role.is_clangs() && it.name != SANITIZERS);
    let end = words.iter().position(|it| it == "--").unwrap_or(words.len());
    words.splice(end..end, added.iter().map(OsString::from));
    words
}

/// Finds the one that clang-tidy would: in or above the folder after `-p`, which is then taken out of the
/// words, or else above a file.
fn take_database(words: &mut Vec<OsString>) -> Option<PathBuf> {
    let above = |start: &OsStr| {
        let start = std::path::absolute(start).ok()?;
        start.ancestors().map(|it| it.join(DATABASE)).find(|it| it.is_file())
    };
    let option = words.iter().enumerate().find_map(|(at, word)| {
        let word = word.to_str()?;
        match word.strip_prefix("--p").or(word.strip_prefix("-p"))? {
            "" => Some((at..at + 2, &**words.get(at + 1)?)),
            rest => Some((at..at + 1, OsStr::new(rest.strip_prefix('=')?))),
        }
    });
    let Some((option, start)) = option else {
        return above(words.iter().rfind(|it| Path::new(it).is_file())?);
    };
    above(start).inspect(|_| _ = words.drain(option))
}

fn serial_database(path: &Path, added: &[String]) -> Result<Value> {
    let mut entries: Vec<serde_json::Map<String, Value>> =
        serde_json::from_slice(&fs::read(path)?)?;
    for entry in &mut entries {
        let line = entry.remove("command");
        let words: Vec<String> = match entry.remove("arguments") {
            Some(words) => serde_json::from_value(words)?,
            None => {
                line.and_then(|it| shlex::split(it.as_str()?)).context("an entry has no command")?
            }
        };
        let folder = entry.get("directory").and_then(Value::as_str).unwrap_or(".");
        let words = words.into_iter().map(OsString::from).collect();
        let words = serial_command(response::expand(words, folder.as_ref())?, added);
        entry.insert("arguments".into(), words.iter().map(|it| it.to_string_lossy()).collect());
    }
    Ok(entries.into())
}
