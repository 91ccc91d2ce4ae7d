//! Parses the statements of the functions that hold a keyword. Expressions, and all other code, stay
//! runs of tokens.

use super::lexer::{Keyword, Result, Source};
use super::syntax::{self, Declaration};
use std::ops::Range;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// The body of a function or a lambda. Its child is the block.
    Function,
    Block,
    /// An expression, a declaration, an `if` or the whole file.
    Plain,
    Loop,
    Switch,
    Label,
    Case,
    Break,
    Continue,
    Goto,
    AsmGoto,
    Return,
    /// Its children are the block and the handlers.
    Try,
    Sync,
    Scope,
    /// Its last child is the body.
    For,
    /// `cilk_spawn` before a statement that is no expression, and is its child.
    SpawnStatement,
    /// An expression or a declaration with `cilk_spawn` in it.
    SpawnExpression,
}

pub struct Statement {
    pub kind: Kind,
    pub span: Range<usize>,
    /// In order: its statements, and the statement expressions and functions in its expressions.
    pub children: Vec<Statement>,
    /// It may leave children running.
    pub spawns: bool,
    pub has_label: bool,
}

impl Statement {
    fn new(kind: Kind, span: Range<usize>, children: Vec<Statement>) -> Statement {
        let spawns = match kind {
            Kind::SpawnStatement | Kind::SpawnExpression => true,
            Kind::Function | Kind::Scope | Kind::For | Kind::Try => false,
            _ => children.iter().any(|it| it.spawns),
        };
        let has_label = matches!(kind, Kind::Label | Kind::Case)
            || kind != Kind::Function && children.iter().any(|it| it.has_label);
        Statement { kind, span, children, spawns, has_label }
    }

    /// Whether it, or a statement inside it in the same function, passes the test.
    pub fn any(&self, test: &mut impl FnMut(&Statement) -> bool) -> bool {
        test(self) || self.children.iter().any(|it| it.kind != Kind::Function && it.any(test))
    }
}

/// Chains of `else if` and of labels nest too.
const DEEPEST: usize = 4000;

pub fn parse(source: &Source) -> Result<Statement> {
    let keywords = Vec::from_iter((0..source.len()).filter(|&i| source.keyword(i).is_some()));
    let mut parser = Parser { source, keywords, depth: 0 };
    let all = 0..source.len();
    Ok(Statement::new(Kind::Plain, all.clone(), parser.nested(all, Around::NoFunction)?))
}

/// What a run of tokens is.
#[derive(Clone, Copy, PartialEq)]
enum Around {
    NoFunction,
    Expression,
    /// Part of a spawn or of a loop's head, in which no statement may spawn or sync.
    Marked,
}

struct Parser<'s> {
    source: &'s Source<'s>,
    keywords: Vec<usize>,
    depth: usize,
}

impl Parser<'_> {
    fn keyword_in(&self, range: Range<usize>) -> Option<usize> {
        let next = self.keywords.partition_point(|&i| i < range.start);
        self.keywords.get(next).copied().filter(|&i| i < range.end)
    }

    /// The statement expressions and functions in a run of tokens, which must have no other keyword.
    fn nested(&mut self, range: Range<usize>, around: Around) -> Result<Vec<Statement>> {
        let (source, mut found, mut i) = (self.source, vec![], range.start);
        while i < range.end {
            if source.keyword(i).is_some() {
                let why = match around {
                    Around::NoFunction => "is outside a function",
                    _ => "cannot be part of a condition or of a larger expression",
                };
                return Err(source.diagnose(i, format!("'{}' {why}", source.at(i))));
            }
            let (open, end) = (i, source.after(i));
            i += 1;
            if source.at(open) != "{" || end > range.end {
                continue;
            }
            let has_keyword = self.keyword_in(open..end).is_some();
            if source.before(open) == "(" && source.at(end) == ")" {
                if around == Around::NoFunction || around == Around::Marked && has_keyword {
                    continue;
                }
                found.push(self.statement(open, end)?);
            } else if has_keyword && syntax::holds_statements(source, open) {
                found.push(Statement::new(
                    Kind::Function,
                    open..end,
                    vec![self.statement(open, end)?],
                ));
            } else if has_keyword || around != Around::NoFunction && !is_block(source, open) {
                // A list may have a statement expression that jumps.
                continue;
            }
            i = end;
        }
        Ok(found)
    }

    fn statement(&mut self, start: usize, limit: usize) -> Result<Statement> {
        self.depth += 1;
        if self.depth > DEEPEST {
            let message = format!("statements nest more than {DEEPEST} deep beside a Cilk keyword");
            return Err(self.source.diagnose(start, message));
        }
        let mut children = vec![];
        let (kind, end) = self.parts(start, limit, &mut children)?;
        self.depth -= 1;
        Ok(Statement::new(kind, start..end, children))
    }

    /// Adds the statement at `start` to `children`, and gives its end.
    fn child(
        &mut self,
        start: usize,
        limit: usize,
        children: &mut Vec<Statement>,
    ) -> Result<usize> {
        if start >= limit {
            return Err(self.source.diagnose(start, "expected a statement"));
        }
        let child = self.statement(start, limit)?;
        let end = child.span.end;
        children.push(child);
        Ok(end)
    }

    /// The same for a parenthesised head and the statement after it.
    fn headed(
        &mut self,
        open: usize,
        limit: usize,
        children: &mut Vec<Statement>,
    ) -> Result<usize> {
        let is_marked = self.source.keyword(open - 1).is_some();
        let around = if is_marked { Around::Marked } else { Around::Expression };
        children.extend(self.nested(self.source.inside(open), around)?);
        self.child(self.source.after(open), limit, children)
    }

    fn parts(
        &mut self,
        start: usize,
        limit: usize,
        children: &mut Vec<Statement>,
    ) -> Result<(Kind, usize)> {
        let (source, next) = (self.source, start + 1);
        let expected = |what| {
            Err(source.diagnose(start, format!("expected '{what}' after '{}'", source.at(start))))
        };
        match source.keyword(start) {
            Some(Keyword::Sync) if source.at(next) == ";" => return Ok((Kind::Sync, next + 1)),
            Some(Keyword::Sync) => return expected(";"),
            Some(Keyword::Scope) => return Ok((Kind::Scope, self.child(next, limit, children)?)),
            Some(Keyword::For) if source.at(next) != "(" => return expected("("),
            Some(Keyword::For) => return Ok((Kind::For, self.headed(next, limit, children)?)),
            Some(Keyword::Spawn) if !self.is_expression(next, limit) => {
                return Ok((Kind::SpawnStatement, self.child(next, limit, children)?));
            }
            _ => {}
        }
        if let Some(rest) = self.after_attribute_of_statement(start, limit) {
            return Ok((Kind::Plain, self.child(rest, limit, children)?));
        }
        Ok(match (source.at(start), source.at(next)) {
            ("{", _) => {
                let (mut i, close) = (next, source.partner(start));
                while i < close {
                    i = self.child(i, close, children)?;
                }
                (Kind::Block, close + 1)
            }
            ("if", _) => {
                let first = (next..limit).find(|&i| matches!(source.at(i), "(" | "{"));
                let mut end = match first.unwrap_or(limit) {
                    open if source.at(open) == "(" => self.headed(open, limit, children)?,
                    consteval => self.child(consteval, limit, children)?,
                };
                if source.at(end) == "else" {
                    end = self.child(end + 1, limit, children)?;
                }
                (Kind::Plain, end)
            }
            ("for" | "while", "(") => (Kind::Loop, self.headed(next, limit, children)?),
            ("switch", "(") => (Kind::Switch, self.headed(next, limit, children)?),
            ("do", _) => {
                let tail = self.child(next, limit, children)?;
                let end = self.semicolon(tail, limit);
                children.extend(self.nested(tail..end, Around::Expression)?);
                (Kind::Loop, limit.min(end + 1))
            }
            ("try", "{") => {
                let mut end = self.child(next, limit, children)?;
                while (source.at(end), source.at(end + 1)) == ("catch", "(") {
                    end = self.headed(end + 1, limit, children)?;
                }
                (Kind::Try, end)
            }
            ("case", _) | ("default", ":") => (Kind::Case, self.labelled(next, limit, children)?),
            (_, ":") if source.is_word(start) => {
                (Kind::Label, self.labelled(next, limit, children)?)
            }
            _ => self.simple(start, limit, children)?,
        })
    }

    fn labelled(
        &mut self,
        mut i: usize,
        limit: usize,
        children: &mut Vec<Statement>,
    ) -> Result<usize> {
        let (start, mut colons) = (i, 1);
        while colons > 0 && i < limit {
            colons += i32::from(self.source.at(i) == "?") - i32::from(self.source.at(i) == ":");
            i = self.source.after(i);
        }
        self.nested(start..i, Around::NoFunction)?;
        if i < limit { self.child(i, limit, children) } else { Ok(limit) }
    }

    fn semicolon(&self, mut i: usize, limit: usize) -> usize {
        while i < limit && self.source.at(i) != ";" {
            i = self.source.after(i);
        }
        i
    }

    /// Those of a declaration are part of it. A tail call must stay next to its own, and syncs as its
    /// function is left.
    fn after_attribute_of_statement(&self, start: usize, limit: usize) -> Option<usize> {
        let source = self.source;
        let rest = syntax::after_attribute(source, start).filter(|&it| it < limit)?;
        let is_tail_call = (start..rest).any(|i| source.at(i).trim_matches('_') == "musttail");
        let declares = || Declaration::parse(source, start..self.semicolon(start, limit)).is_some();
        (!is_tail_call && !declares()).then_some(rest)
    }

    /// Whether the statement at `start` is an expression with no spawn of its own.
    fn is_expression(&self, start: usize, limit: usize) -> bool {
        const OTHERS: &str = "{ ; if for while do switch case default break continue goto \
            return asm __asm __asm__";
        let source = self.source;
        let is_other = OTHERS.split(' ').any(|it| it == source.at(start))
            || source.is_cxx() && source.at(start) == "try";
        if is_other || source.keyword(start).is_some() || source.at(start + 1) == ":" {
            return false;
        }
        let range = start..self.semicolon(start, limit);
        // `a * b` and `a & b` could be either, but a declaration would be of no use there.
        let is_operator = |it: &Declaration| {
            matches!(source.at(it.specifiers.end), "*" | "&" | "&&")
                && it.declarators[0].equals.is_none()
        };
        let is_declaration =
            Declaration::parse(source, range.clone()).is_some_and(|it| !is_operator(&it));
        !(range.is_empty() || is_declaration) && spawns_in(source, range).is_empty()
    }

    fn simple(
        &mut self,
        start: usize,
        limit: usize,
        children: &mut Vec<Statement>,
    ) -> Result<(Kind, usize)> {
        let (source, end) = (self.source, self.semicolon(start, limit));
        let has_keyword = self.keyword_in(start..end).is_some();
        let spawns = if has_keyword { spawns_in(source, start..end) } else { vec![] };
        let kind = match source.at(start) {
            "break" => Kind::Break,
            "continue" => Kind::Continue,
            "goto" => Kind::Goto,
            "return" => Kind::Return,
            "asm" | "__asm" | "__asm__" if is_asm_goto(source, start) => Kind::AsmGoto,
            _ if spawns.is_empty() => Kind::Plain,
            _ => Kind::SpawnExpression,
        };
        let is_allowed = matches!(kind, Kind::SpawnExpression | Kind::Return);
        let around =
            if kind == Kind::SpawnExpression { Around::Marked } else { Around::Expression };
        let mut from = start;
        for to in spawns.into_iter().filter(|_| is_allowed).chain([end]) {
            children.extend(self.nested(from..to, around)?);
            from = to + 1;
        }
        if kind != Kind::Plain && source.at(end) != ";" {
            return Err(source.diagnose(end, "expected ';'"));
        }
        Ok((kind, limit.min(end + 1)))
    }
}

fn is_asm_goto(source: &Source, start: usize) -> bool {
    (start..).take_while(|&i| source.is_word(i)).any(|i| source.at(i) == "goto")
}

/// Each `cilk_spawn` of an expression or a declaration, but not those of the statements inside it.
pub fn spawns_in(source: &Source, range: Range<usize>) -> Vec<usize> {
    let next = |&i: &usize| {
        Some(if source.at(i) == "{" && is_block(source, i) { source.after(i) } else { i + 1 })
    };
    let own = std::iter::successors(Some(range.start), next).take_while(|&i| i < range.end);
    Vec::from_iter(own.filter(|&i| source.keyword(i) == Some(Keyword::Spawn)))
}

/// Whether the braces at `open` hold what no list of initializers can.
pub fn is_block(source: &Source, open: usize) -> bool {
    let parts = std::iter::successors(Some(open + 1), |&i| Some(source.after(i)));
    parts.take_while(|&i| i < source.partner(open)).any(|i| match source.keyword(i) {
        Some(Keyword::Spawn) => source.at(i + 1) == "{",
        Some(_) => true,
        None if source.at(i) == "{" && matches!(source.before(i), "{" | "}" | ":") => {
            is_block(source, i)
        }
        None => matches!(source.at(i), ";" | "if" | "for" | "while" | "switch" | "catch"),
    })
}

#[cfg(test)]
mod tests {
    use super::super::lexer::Language;
    use super::*;

    fn outline(statement: &Statement) -> String {
        let children = Vec::from_iter(statement.children.iter().map(outline)).join(" ");
        format!("{:?}({children})", statement.kind).replace("()", "")
    }

    fn parsed(text: &str) -> Result<String> {
        Ok(outline(&parse(&Source::new(text.as_bytes(), Language::Cxx)?)?))
    }

    #[test]
    fn only_functions_with_a_keyword_are_parsed() {
        let text =
            "namespace n { int f() { return 1; } struct s { void g() const { cilk_sync; } }; }";
        assert_eq!(parsed(text).unwrap(), "Plain(Function(Block(Sync)))");
    }

    #[test]
    fn statements_nest_through_expressions() {
        let text = "void f() { if (({ break; })) x = cilk_spawn g([] { cilk_for (;;) continue; });
                    else cilk_spawn l: return; }";
        assert_eq!(
            parsed(text).unwrap(),
            "Plain(Function(Block(Plain(Block(Break) SpawnExpression(Function(Block(For(Continue)))) \
             SpawnStatement(Label(Return))))))"
        );
    }

    #[test]
    fn a_misplaced_keyword_is_refused_at_its_line() {
        for text in [
            "\nint x = cilk_spawn f();",
            "void f() {\nif (cilk_spawn g()); }",
            "struct s {\ncilk_sync; };",
        ] {
            assert_eq!(parsed(text).unwrap_err().place, "<input>:2", "{text}");
        }
    }
}
