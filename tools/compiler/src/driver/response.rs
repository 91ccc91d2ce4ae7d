//! Response files, whose rules are clang's and not a shell's.

use anyhow::{Result, ensure};
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

/// Puts each `@file`'s words in its place. What cannot be read here is left for clang.
/// `folder` is where the command runs.
pub fn expand(words: Vec<OsString>, folder: &Path) -> Result<Vec<OsString>> {
    match words.iter().any(|it| it == "--rsp-quoting=windows") {
        true => Ok(words),
        false => expand_within(words, folder, 0),
    }
}

fn expand_within(words: Vec<OsString>, folder: &Path, depth: usize) -> Result<Vec<OsString>> {
    ensure!(depth < 64, "response files include each other without end; remove the loop");
    let mut all = vec![];
    for word in words {
        let path = word.as_bytes().strip_prefix(b"@").map(OsStr::from_bytes);
        match path.and_then(|it| as_utf_8(fs::read(folder.join(it)).ok()?)) {
            Some(text) => all.extend(expand_within(split(&text), folder, depth + 1)?),
            None => all.push(word),
        }
    }
    Ok(all)
}

/// Follows a byte-order mark, if there is one.
fn as_utf_8(text: Vec<u8>) -> Option<Vec<u8>> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match &text[..] {
        [0xef, 0xbb, 0xbf, rest @ ..] => return Some(rest.into()),
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return Some(text),
    };
    let units = Vec::from_iter(rest.as_chunks().0.iter().map(|&it| unit(it)));
    String::from_utf16(&units).ok().map(String::into_bytes)
}

/// A backslash escapes any byte, in either kind of quotes too. There are no comments and no empty words,
/// and the end of the text closes a quote.
fn split(text: &[u8]) -> Vec<OsString> {
    let (mut words, mut word, mut quote) = (vec![], vec![], None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', _) => word.push(bytes.next().unwrap_or(byte)),
            (b'"' | b'\'', None) => quote = Some(byte),
            (b' ' | b'\t' | b'\r' | b'\n', None) => words.push(std::mem::take(&mut word)),
            _ if quote == Some(byte) => quote = None,
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|it| !it.is_empty()).map(OsString::from_vec).collect()
}

pub fn text(words: &[OsString]) -> Vec<u8> {
    let mut text = vec![];
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            text.extend(b"\"\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
        }
        text.extend(b"\"\n");
    }
    text
}
