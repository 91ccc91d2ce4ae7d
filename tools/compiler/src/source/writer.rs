//! Writes tokens back as text, with line markers that keep each on its line of the user's file.

use super::lexer::{Directive, Place, Source};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

pub struct Writer<'s> {
    source: &'s Source<'s>,
    text: Vec<u8>,
    /// That of the line being written.
    place: Place,
    /// The tokens whose directives have been written. A token may be written again, but not those.
    directed: HashSet<usize>,
}

impl<'s> Writer<'s> {
    pub fn new(source: &'s Source<'s>) -> Self {
        let place = Place { file: 0, line: 1 };
        let mut writer = Writer { source, text: vec![], place, directed: HashSet::new() };
        // clang names the translation unit after the first marker.
        writer.mark(writer.place);
        writer
    }

    fn end_line(&mut self) {
        if self.text.last().is_some_and(|&c| c != b'\n') {
            self.text.push(b'\n');
            self.place.line += 1;
        }
    }

    fn mark(&mut self, place: Place) {
        self.end_line();
        let file = self.source.files[place.file];
        self.text.extend(format!("# {} ", place.line).bytes());
        self.text.extend(file.name);
        self.text.extend(if file.is_system { &b" 3\n"[..] } else { b"\n" });
        self.place = place;
    }

    fn go_to(&mut self, place: Place) {
        match place.line.checked_sub(self.place.line) {
            Some(ahead @ 0..8) if place.file == self.place.file => {
                self.text.extend(&b"\n\n\n\n\n\n\n"[..ahead]);
                self.place = place;
            }
            _ => self.mark(place),
        }
    }

    /// Puts what is written next on the line of that token.
    pub fn at(&mut self, i: usize) -> &mut Self {
        self.go_to(self.source.place(i));
        self
    }

    pub fn code(&mut self, code: impl AsRef<[u8]>) -> &mut Self {
        let code = code.as_ref();
        self.place.line += code.iter().filter(|&&c| c == b'\n').count();
        self.text.push(b' ');
        self.text.extend(code);
        self
    }

    /// Code that clang lets pass as it would in a system header.
    pub fn system_code(&mut self, code: &str) -> &mut Self {
        let place = self.place;
        self.mark(place);
        self.text.pop();
        self.text
            .extend(if self.source.files[place.file].is_system { "\n" } else { " 3\n" }.bytes());
        self.code(code).mark(place);
        self
    }

    /// A line of its own, which takes up none of the user's.
    pub fn directive(&mut self, line: impl AsRef<[u8]>) -> &mut Self {
        let place = self.place;
        self.mark(place);
        self.text.extend(line.as_ref());
        self.mark(place);
        self
    }

    pub fn copy_directive(&mut self, directive: &Directive) {
        self.go_to(directive.place);
        self.directive(directive.bytes);
    }

    /// Leaves a token out, but not the directives before it.
    pub fn skip(&mut self, i: usize) -> &mut Self {
        let directives = self.source.directives_before(i);
        if !directives.is_empty() && self.directed.insert(i) {
            directives.iter().for_each(|it| self.copy_directive(it));
        }
        self.at(i)
    }

    /// Gives the token's offset in the text.
    pub fn token(&mut self, i: usize) -> usize {
        let bytes = self.source.tokens.get(i).map_or(&[][..], |token| token.bytes);
        self.skip(i).code(bytes).text.len() - bytes.len()
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.skip(self.source.len()).end_line();
        self.text
    }
}

/// Changes that leave the tokens in their order.
#[derive(Default)]
pub struct Edits(BTreeMap<usize, Edit>);

#[derive(Default)]
struct Edit {
    before: String,
    instead: Option<String>,
    after: String,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Of two insertions at one token, the later goes outside the earlier.
    pub fn before(&mut self, i: usize, code: &str) {
        self.0.entry(i).or_default().before.insert_str(0, &format!("{code} "));
    }

    pub fn after(&mut self, i: usize, code: &str) {
        self.0.entry(i).or_default().after += &format!(" {code}");
    }

    pub fn wrap(&mut self, range: Range<usize>, open: &str, close: &str) {
        self.before(range.start, open);
        self.after(range.end - 1, close);
    }

    pub fn replace(&mut self, range: Range<usize>, mut code: &str) {
        for i in range {
            self.0.entry(i).or_default().instead = Some(std::mem::take(&mut code).into());
        }
    }

    /// Gives the text, and the offset in it of each token.
    pub fn apply(&self, source: &Source) -> (Vec<u8>, Vec<usize>) {
        let mut out = Writer::new(source);
        let offsets = Vec::from_iter((0..source.len()).map(|i| {
            let Some(edit) = self.0.get(&i) else { return out.token(i) };
            let offset = out.skip(i).code(&edit.before).text.len() + 1;
            out.code(edit.instead.as_ref().map_or(source.tokens[i].bytes, |it| it.as_bytes()));
            out.code(&edit.after);
            offset
        }));
        (out.finish(), offsets)
    }
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Language;
    use super::*;

    #[test]
    fn tokens_keep_their_lines_whatever_is_put_between() {
        let text = b"# 1 \"a.c\"\na\n#pragma x\nb R\"(\n)\" c\n# 40 \"b.h\" 3\nd\n# 5 \"a.c\"\ne";
        let source = Source::new(text, Language::Cxx).unwrap();
        let mut out = Writer::new(&source);
        for i in (0..source.len()).rev() {
            out.directive("#pragma y").token(i);
        }
        let written = out.finish();
        let again = Source::new(&written, Language::Cxx).unwrap();
        for i in 0..source.len() {
            let j = source.len() - 1 - i;
            assert_eq!(source.diagnose(i, ""), again.diagnose(j, ""));
            assert_eq!(source.file(i).is_system, again.file(j).is_system);
        }
        assert_eq!(again.directives.len(), source.len() + 1);
    }

    #[test]
    fn later_edits_go_outside_earlier_ones() {
        let source = Source::new(b"a b c", Language::C).unwrap();
        let mut edits = Edits::default();
        edits.wrap(0..1, "f(", ")");
        edits.wrap(0..1, "g[", "]");
        edits.replace(1..2, "x");
        let (text, offsets) = edits.apply(&source);
        assert_eq!(Vec::from_iter(offsets.iter().map(|&at| text[at])), b"axc");
        let again = Source::new(&text, Language::C).unwrap();
        assert_eq!(again.spell(0..again.len()), "g [ f ( a ) ] x c");
    }
}
