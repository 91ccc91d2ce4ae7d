//! Splits preprocessed C or C++ into tokens, each with its place in the user's files.

pub use super::diagnostic::Diagnostic;
use std::collections::HashMap;
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Language {
    C,
    Cxx,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Keyword {
    Spawn,
    Sync,
    Scope,
    For,
    Reducer,
}

pub const KEYWORDS: [(&str, Keyword); 10] = [
    ("_Cilk_spawn", Keyword::Spawn),
    ("_Cilk_sync", Keyword::Sync),
    ("_Cilk_scope", Keyword::Scope),
    ("_Cilk_for", Keyword::For),
    ("_Hyperobject", Keyword::Reducer),
    ("cilk_spawn", Keyword::Spawn),
    ("cilk_sync", Keyword::Sync),
    ("cilk_scope", Keyword::Scope),
    ("cilk_for", Keyword::For),
    ("cilk_reducer", Keyword::Reducer),
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    Word,
    Keyword(Keyword),
    Literal,
    Punctuator,
}

/// A line of a file, which is an index into [`Source::files`].
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Place {
    pub file: usize,
    pub line: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct File<'a> {
    /// As a string literal.
    pub name: &'a [u8],
    pub is_system: bool,
}

impl File<'_> {
    pub fn path(self) -> String {
        unquote(self.name)
    }
}

pub struct Token<'a> {
    pub kind: Kind,
    /// For comparison. A digraph is the bracket that it stands for, and a literal is `"`.
    pub text: &'a str,
    pub bytes: &'a [u8],
    pub place: Place,
    /// The matching bracket, or the token itself.
    partner: usize,
    /// The innermost opening bracket around it.
    enclosing: Option<usize>,
}

/// A `#` line that is no line marker. It stays with the token after it.
pub struct Directive<'a> {
    pub before: usize,
    pub bytes: &'a [u8],
    pub place: Place,
}

pub type Result<T> = std::result::Result<T, Diagnostic>;

/// The tokens of a translation unit. Its accessors take any index, so that a parser can look to
/// either side without a check.
pub struct Source<'a> {
    pub language: Language,
    pub tokens: Vec<Token<'a>>,
    pub directives: Vec<Directive<'a>>,
    /// The first is the main file.
    pub files: Vec<File<'a>>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a [u8], language: Language) -> Result<Self> {
        let mut source = Source::without_brackets(text, language);
        source.pair_brackets()?;
        Ok(source)
    }

    /// Good only for reading tokens in order, but never fails.
    pub fn without_brackets(text: &'a [u8], language: Language) -> Self {
        let mut source = Source { language, tokens: vec![], directives: vec![], files: vec![] };
        let mut known = HashMap::new();
        let (mut at, mut place, mut starts_line) = (0, Place { file: 0, line: 1 }, true);
        while let Some(rest) = text.get(at..).filter(|rest| !rest.is_empty()) {
            let mut length = blank_length(rest);
            if length > 0 {
                starts_line |= rest[0] == b'\n';
            } else if starts_line && rest[0] == b'#' {
                length = until(rest, b"\n");
                let bytes = &rest[..length];
                if let Some((line, file)) = line_marker(bytes) {
                    let index = *known.entry(file).or_insert(source.files.len());
                    source.files.extend((index == source.files.len()).then_some(file));
                    place = Place { file: index, line };
                    at += length + 1;
                    continue;
                }
                source.directives.push(Directive { before: source.len(), bytes, place });
            } else {
                let (kind, text);
                (kind, text, length) = token(rest);
                let (bytes, partner) = (&rest[..length], source.len());
                source.tokens.push(Token { kind, text, bytes, place, partner, enclosing: None });
                starts_line = false;
            }
            place.line += rest[..length].iter().filter(|&&c| c == b'\n').count();
            at += length;
        }
        if source.files.is_empty() {
            source.files.push(File { name: b"\"<input>\"", is_system: false });
        }
        source
    }

    fn pair_brackets(&mut self) -> Result<()> {
        let mut open: Vec<usize> = vec![];
        for i in 0..self.len() {
            if let closing @ (")" | "]" | "}") = self.at(i) {
                let fits = |it: &usize| {
                    matches!((self.at(*it), closing), ("(", ")") | ("[", "]") | ("{", "}"))
                };
                let Some(partner) = open.pop().filter(fits) else {
                    return Err(self.diagnose(i, format!("this '{closing}' closes nothing")));
                };
                (self.tokens[i].partner, self.tokens[partner].partner) = (partner, i);
            }
            self.tokens[i].enclosing = open.last().copied();
            if matches!(self.at(i), "(" | "[" | "{") {
                open.push(i);
            }
        }
        open.pop().map_or(Ok(()), |i| Err(self.diagnose(i, "this bracket is never closed")))
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn is_cxx(&self) -> bool {
        self.language == Language::Cxx
    }

    pub fn at(&self, i: usize) -> &'a str {
        self.tokens.get(i).map_or("", |token| token.text)
    }

    pub fn before(&self, i: usize) -> &'a str {
        self.at(i.wrapping_sub(1))
    }

    pub fn is_word(&self, i: usize) -> bool {
        self.tokens.get(i).is_some_and(|token| token.kind == Kind::Word)
    }

    pub fn is_punctuator(&self, i: usize) -> bool {
        self.tokens.get(i).is_none_or(|token| token.kind == Kind::Punctuator)
    }

    pub fn keyword(&self, i: usize) -> Option<Keyword> {
        match self.tokens.get(i)?.kind {
            Kind::Keyword(keyword) => Some(keyword),
            _ => None,
        }
    }

    pub fn partner(&self, i: usize) -> usize {
        self.tokens.get(i).map_or(i, |token| token.partner)
    }

    /// Past the token, and past all that it opens.
    pub fn after(&self, i: usize) -> usize {
        self.partner(i).max(i) + 1
    }

    /// What lies between the bracket at `open` and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.partner(open).max(open + 1)
    }

    pub fn enclosing(&self, i: usize) -> Option<usize> {
        self.tokens.get(i)?.enclosing
    }

    pub fn file(&self, i: usize) -> File<'a> {
        self.files[self.place(i).file]
    }

    pub fn place(&self, i: usize) -> Place {
        let token = self.tokens.get(i).or(self.tokens.last());
        token.map_or(Place { file: 0, line: 1 }, |token| token.place)
    }

    pub fn directives_before(&self, i: usize) -> &[Directive<'a>] {
        let from = self.directives.partition_point(|it| it.before < i);
        let count = self.directives[from..].iter().take_while(|it| it.before == i).count();
        &self.directives[from..from + count]
    }

    /// The tokens on one line, for code that needs a second copy of a type or a name.
    pub fn spell(&self, range: Range<usize>) -> String {
        let tokens = self.tokens.get(range).unwrap_or_default().iter();
        Vec::from_iter(tokens.map(|token| String::from_utf8_lossy(token.bytes))).join(" ")
    }

    pub fn diagnose(&self, i: usize, message: impl Into<String>) -> Diagnostic {
        let name = self.file(i).path();
        Diagnostic { place: format!("{name}:{}", self.place(i).line), message: message.into() }
    }
}

/// Undoes the escapes in a line marker's file name.
fn unquote(literal: &[u8]) -> String {
    let (mut rest, mut name) = (&literal[1..literal.len() - 1], vec![]);
    while let Some((&first, tail)) = rest.split_first() {
        let byte;
        (byte, rest) = match (first, tail) {
            (b'\\', [a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', tail @ ..]) => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail)
            }
            (b'\\', [escaped, tail @ ..]) => (*escaped, tail),
            _ => (first, tail),
        };
        name.push(byte);
    }
    String::from_utf8_lossy(&name).into()
}

/// Reads `# 12 "name" flags` or `#line 12 "name"`.
pub fn line_marker(line: &[u8]) -> Option<(usize, File<'_>)> {
    let rest = line[1..].trim_ascii_start();
    let rest = rest.strip_prefix(b"line").unwrap_or(rest).trim_ascii_start();
    let (number, rest) = rest.split_at(rest.iter().take_while(|c| c.is_ascii_digit()).count());
    let number: u32 = str::from_utf8(number).ok()?.parse().ok()?;
    let rest = rest.trim_ascii_start();
    let (name, flags) = rest.split_at(rest.starts_with(b"\"").then(|| quoted_length(rest))?);
    (name.len() > 1).then_some((number as usize, File { name, is_system: flags.contains(&b'3') }))
}

/// The length of what comes before `end`, or of everything.
fn until(text: &[u8], end: &[u8]) -> usize {
    text.windows(end.len()).position(|window| window == end).unwrap_or(text.len())
}

fn through(text: &[u8], start: usize, end: &[u8]) -> usize {
    text.len().min(start + until(&text[start..], end) + end.len())
}

fn blank_length(text: &[u8]) -> usize {
    match text {
        [b' ' | b'\t'..=b'\r', ..] => 1,
        [b'\\', b'\n', ..] => 2,
        [b'/', b'/', ..] => until(text, b"\n"),
        [b'/', b'*', ..] => through(text, 2, b"*/"),
        // A no-break space, say, as code that is copied from a page has.
        [128..=255, ..] => {
            let valid = text[..text.len().min(3)].utf8_chunks().next().map_or("", |it| it.valid());
            valid.chars().next().filter(|it| it.is_whitespace()).map_or(0, char::len_utf8)
        }
        _ => 0,
    }
}

/// One that is not closed ends with its line, and is left for clang to report.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&c) = text.get(at).filter(|&&c| c != b'\n') {
        at += if c == b'\\' { 2 } else { 1 };
        if c == text[0] {
            break;
        }
    }
    at.min(text.len())
}

fn word_length(text: &[u8]) -> usize {
    let is_part = |&at: &usize| match text[at] {
        128.. => blank_length(&text[at..]) == 0,
        c => c.is_ascii_alphanumeric() || b"_$\\".contains(&c),
    };
    (0..text.len()).take_while(is_part).count()
}

fn number_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += match &text[at - 1..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] | [_, b'.' | b'_', ..] => 1,
            [_, c, ..] if c.is_ascii_alphanumeric() => 1,
            [_, b'\'', c, ..] if c.is_ascii_alphanumeric() => 2,
            _ => return at,
        };
    }
}

/// A string or character, whose quote comes after `prefix` bytes, with its suffix.
fn literal_length(text: &[u8], prefix: usize) -> usize {
    let quoted = &text[prefix..];
    let delimiter = quoted.iter().take(18).position(|&c| c == b'(');
    let is_raw = text[..prefix].ends_with(b"R") && quoted[0] == b'"';
    let length = match delimiter.filter(|_| is_raw) {
        Some(end) => through(quoted, end, &[b")", &quoted[1..end], b"\""].concat()),
        None => quoted_length(quoted),
    };
    prefix + length + word_length(&quoted[length..])
}

/// Longer ones first.
const PUNCTUATORS: [&str; 26] = [
    "<<=", ">>=", "<=>", "->*", "...", "::", "->", ".*", "++", "--", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
];

fn token(text: &[u8]) -> (Kind, &str, usize) {
    let literal = |length| (Kind::Literal, "\"", length);
    let punctuator = |text, length| (Kind::Punctuator, text, length);
    match text {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return literal(number_length(text)),
        [b'<', b':', b':', next, ..] if !b":>".contains(next) => return punctuator("<", 1),
        [b'<', b':', ..] => return punctuator("[", 2),
        [b':', b'>', ..] => return punctuator("]", 2),
        [b'<', b'%', ..] => return punctuator("{", 2),
        [b'%', b'>', ..] => return punctuator("}", 2),
        _ => {}
    }
    let length = word_length(text);
    let word = str::from_utf8(&text[..length]).unwrap_or("\u{fffd}");
    let is_prefix = matches!(word.strip_suffix('R').unwrap_or(word), "" | "u8" | "u" | "U" | "L");
    if is_prefix && matches!(text.get(length), Some(b'"' | b'\'')) {
        literal(literal_length(text, length))
    } else if length > 0 {
        let keyword = KEYWORDS.iter().find(|(name, _)| *name == word);
        (keyword.map_or(Kind::Word, |it| Kind::Keyword(it.1)), word, length)
    } else {
        let longest = PUNCTUATORS.into_iter().find(|it| text.starts_with(it.as_bytes()));
        let text = longest.unwrap_or_else(|| str::from_utf8(&text[..1]).unwrap_or("\u{fffd}"));
        punctuator(text, longest.map_or(1, str::len))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spelled(text: &str) -> String {
        let source = Source::without_brackets(text.as_bytes(), Language::Cxx);
        source.spell(0..source.len())
    }

    #[test]
    fn tokens_are_as_long_as_they_can_be() {
        assert_eq!(spelled("a+++b>>=1.e+5f-0x1p-3'0"), "a ++ + b >>= 1.e+5f - 0x1p-3'0");
        assert_eq!(
            spelled("f<::x>(u8\"a\\\"b\"_s,'\\'')"),
            "f < :: x > ( u8\"a\\\"b\"_s , '\\'' )"
        );
    }

    #[test]
    fn any_space_ends_a_word() {
        assert_eq!(spelled("cilk_spawn\u{a0}\u{e0}\u{3000}(\u{2009})"), "cilk_spawn \u{e0} ( )");
    }

    #[test]
    fn a_keyword_in_a_literal_or_a_comment_is_none() {
        let text = b"\"cilk_for\" R\"x(\n)\" cilk_sync)x\" /* cilk_spawn */ cilk_fork cilk_scope";
        let source = Source::new(text, Language::Cxx).unwrap();
        let found = Vec::from_iter((0..source.len()).map(|i| source.keyword(i)));
        assert_eq!(found, [None, None, None, Some(Keyword::Scope)]);
        assert_eq!(source.place(3).line, 2);
    }

    #[test]
    fn line_markers_give_the_users_place() {
        let text = b"# 1 \"a.c\"\n# 7 \"d\\303\\251 \\\"b.h\" 1 3\n\n#pragma once\nx";
        let source = Source::new(text, Language::C).unwrap();
        assert_eq!(source.diagnose(0, "").place, "d\u{e9} \"b.h:9");
        assert!(source.file(0).is_system);
        assert_eq!(source.directives_before(0)[0].bytes, b"#pragma once");
    }

    #[test]
    fn brackets_pair_or_are_reported() {
        let source = Source::new(b"f ( <% a <: 1 :> } )", Language::C).unwrap();
        assert_eq!((source.partner(1), source.partner(2), source.enclosing(5)), (8, 7, Some(4)));
        let error = Source::new(b"(\n]", Language::C).err().unwrap();
        assert_eq!(error.to_string(), "<input>:2: error: this ']' closes nothing");
    }
}
