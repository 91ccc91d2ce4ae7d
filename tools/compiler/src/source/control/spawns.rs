//! Rewrites each form of `cilk_spawn`.
//!
//! All of a spawn goes into one captured statement, arguments included, so temporaries need no
//! care. Its markers say where in it the parent may be stolen.

use super::rewriter::Rewriter;
use crate::markers::Form;
use crate::source::lexer::{Diagnostic, Result, Source};
use crate::source::statement::{self, Kind, Statement};
use crate::source::syntax::{self, Declaration, Declarator};
use std::ops::Range;

pub fn write<'s>(rewriter: &mut Rewriter<'s>, statement: &'s Statement) -> Result<()> {
    let (source, start) = (rewriter.source, statement.span.start);
    if statement.kind == Kind::SpawnStatement {
        rewriter.out.skip(start);
        return spawn(rewriter, statement, Form::Statement, |it| it.owner(&statement.children[0]));
    }
    let range = start..statement.span.end - 1;
    if let Some(declaration) = Declaration::parse(source, range.clone()) {
        return declare(rewriter, statement, &declaration);
    }
    let range = syntax::without_parentheses(source, range);
    let is_wrapped = range.start != start;
    let keywords = statement::spawns_in(source, range.clone());
    let [keyword] = keywords[..] else {
        return Err(misplaced(source, keywords.last().map_or(start, |&i| i)));
    };
    let (first, value) = extent(source, keyword, range.end);
    if first == range.start || source.spell(range.start..first) == "( void )" {
        discard(rewriter, statement, value)
    } else if source.before(first) == "=" && is_destination(source, range.start..first - 1) {
        if is_wrapped {
            rewriter.out.skip(start);
        }
        assign(rewriter, statement, range.start..first - 1, value)
    } else {
        Err(misplaced(source, keyword))
    }
}

/// For a spawn that lasts until `end`: its first token, with any parentheses around it, and what it runs.
fn extent(source: &Source, keyword: usize, end: usize) -> (usize, Range<usize>) {
    let depth = (0..keyword).rev().take_while(|&i| source.at(i) == "(").count();
    let first = (keyword - depth..keyword).find(|&i| source.after(i) == end).unwrap_or(keyword);
    match syntax::without_parentheses(source, first..end) {
        inside if inside.start == keyword => (first, keyword + 1..inside.end),
        _ => (keyword, keyword + 1..end),
    }
}

fn misplaced(source: &Source, keyword: usize) -> Diagnostic {
    source.diagnose(keyword, crate::markers::MISPLACED_SPAWN)
}

fn is_destination(source: &Source, range: Range<usize>) -> bool {
    let is_looser = |i| {
        matches!(source.at(i), "," | "?" | "&&" | "||" | "throw") || source.at(i).ends_with('=')
    };
    !range.is_empty() && !syntax::top_level(source, range).into_iter().any(is_looser)
}

fn spawn<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    form: Form,
    write: impl FnOnce(&mut Rewriter<'s>) -> Result<()>,
) -> Result<()> {
    let site = rewriter.sites.len();
    rewriter.sites.push(rewriter.source.diagnose(statement.span.start, "").place);
    rewriter.captured("a spawned statement", statement.span.clone(), |rewriter| {
        if rewriter.is_measured {
            super::measured::name_spawn(&mut rewriter.out, rewriter.source, statement.span.start);
        }
        rewriter.out.code(format!("__caracal_spawned({}, {site});", form as u8));
        write(rewriter)
    })
}

/// Writes `range` between two pieces of code.
fn between<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    open: &str,
    range: &Range<usize>,
    close: &str,
) -> Result<()> {
    rewriter.out.code(open);
    rewriter.part(statement, range.clone())?;
    rewriter.out.code(close);
    Ok(())
}

/// `cilk_spawn expression;`
fn discard<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    range: Range<usize>,
) -> Result<()> {
    let source = rewriter.source;
    let mut core = syntax::without_parentheses(source, range.clone());
    if [0, 1, 2].map(|i| source.at(core.start + i)) == ["(", "void", ")"] {
        core = syntax::without_parentheses(source, core.start + 3..core.end);
    }
    let is_sequence = syntax::split(source, core.clone(), ",").len() > 1;
    let is_block = source.at(core.start + 1) == "{" && source.at(core.start) == "(";
    let form = match () {
        _ if syntax::is_call(source, core.clone()) => form_of_call(source, core),
        _ if source.is_cxx() && !is_sequence && !is_block => Form::Operator,
        _ => Form::Statement,
    };
    rewriter.out.skip(statement.span.start);
    spawn(rewriter, statement, form, |it| {
        between(it, statement, "(void)(", &range, "), __caracal_called();")
    })
}

/// The builtins that clang always turns into a call, which can then be spawned.
const CALLED_BUILTINS: [&str; 6] =
    ["memcpy", "memmove", "memset", "__memcpy_chk", "__memmove_chk", "__memset_chk"];

fn form_of_call(source: &Source, call: Range<usize>) -> Form {
    let builtin = source.at(call.start).strip_prefix("__builtin_");
    let is_whole = source.after(call.start + 1) == call.end;
    if is_whole && builtin.is_some_and(|it| !CALLED_BUILTINS.contains(&it)) {
        Form::Builtin
    } else {
        Form::Call
    }
}

/// The form of a spawn whose value is kept.
fn form_of_value(source: &Source, value: &Range<usize>) -> Result<Form> {
    let core = syntax::without_parentheses(source, value.clone());
    if syntax::is_call(source, core.clone()) {
        Ok(form_of_call(source, core))
    } else if source.is_cxx() && !core.is_empty() && syntax::split(source, core, ",").len() == 1 {
        Ok(Form::OperatorValue)
    } else {
        Err(misplaced(source, value.start - 1))
    }
}

/// Whether any class has a bit-field of this name.
fn may_be_bit_field(source: &Source, name: &str) -> bool {
    (0..source.len()).any(|i| {
        source.at(i) == name
            && source.at(i + 1) == ":"
            && source.enclosing(i).is_some_and(|open| source.at(open) == "{")
            && (source.before(i) == "," || syntax::is_name(source, i - 1))
    })
}

/// `destination = cilk_spawn value;`
fn assign<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    destination: Range<usize>,
    value: Range<usize>,
) -> Result<()> {
    let source = rewriter.source;
    let form = form_of_value(source, &value)?;
    // A bit-field has no address, so the parent takes that of its object.
    let core = syntax::without_parentheses(source, destination.clone());
    let last = core.end - 1;
    let is_member = matches!(source.before(last), "." | "->") && core.len() > 2;
    let is_postfix = source.is_word(core.start) || source.at(core.start) == "(";
    let (object, through, member) =
        if is_member && is_postfix && may_be_bit_field(source, source.at(last)) {
            let through = if source.before(last) == "->" { "*" } else { "" };
            (core.start..last - 1, through, format!(".{}", source.at(last)))
        } else {
            (destination, "", String::new())
        };
    rewriter.out.at(statement.span.start);
    spawn(rewriter, statement, form, |it| {
        if source.is_cxx() {
            between(it, statement, &format!("auto &&__caracal_to = {through}("), &object, ");")?;
            let to = format!("static_cast<__decltype(__caracal_to)>(__caracal_to){member}");
            between(it, statement, &format!("{to} = __caracal::__caracal_result(("), &value, "));")
        } else {
            between(
                it,
                statement,
                &format!("__auto_type __caracal_to = &{through}("),
                &object,
                ");",
            )?;
            let store = format!("; __caracal_called(); (*__caracal_to){member} = __caracal_value;");
            between(it, statement, "__auto_type __caracal_value =", &value, &store)
        }
    })
}

/// `T x = cilk_spawn value, …;` becomes a declaration for each declarator, with the spawns between.
fn declare<'s>(
    rewriter: &mut Rewriter<'s>,
    statement: &'s Statement,
    declaration: &Declaration,
) -> Result<()> {
    let (source, needs_braces) = (rewriter.source, !rewriter.is_in_block);
    rewriter.out.code(if needs_braces { "{" } else { "" });
    for declarator in &declaration.declarators {
        let span = declarator.span.clone();
        let keyword = match statement::spawns_in(source, span.clone())[..] {
            [] => None,
            [keyword] => Some(keyword),
            [.., keyword] => return Err(misplaced(source, keyword)),
        };
        let Some(keyword) = keyword else {
            rewriter.part(statement, declaration.specifiers.clone())?;
            between(rewriter, statement, "", &span, ";")?;
            continue;
        };
        if declaration.has_static_storage(source) {
            return Err(source.diagnose(keyword, "a spawn cannot initialize a static variable"));
        }
        let (first, value) = extent(source, keyword, span.end);
        let direct = declarator.name + 1;
        let is_direct = source.is_cxx() && source.after(direct) == span.end;
        let (head_end, value) = match source.at(direct) {
            _ if declarator.equals == Some(first - 1) => (first - 1, value),
            "(" if is_direct && first == direct => (direct, value),
            "{" if is_direct && keyword == direct + 1 => (direct, keyword + 1..span.end - 1),
            _ => return Err(misplaced(source, keyword)),
        };
        let (head, form) = (span.start..head_end, form_of_value(source, &value)?);
        let variable = Variable { statement, declaration, declarator, head, form, value };
        if source.is_cxx() { variable.write_cxx(rewriter)? } else { variable.write_c(rewriter)? }
    }
    rewriter.out.code(if needs_braces { "}" } else { "" });
    Ok(())
}

/// One that a spawn initializes.
struct Variable<'s, 'd> {
    statement: &'s Statement,
    declaration: &'d Declaration,
    declarator: &'d Declarator,
    /// The declarator, up to its initializer.
    head: Range<usize>,
    form: Form,
    value: Range<usize>,
}

impl<'s> Variable<'s, '_> {
    fn write_c(&self, rewriter: &mut Rewriter<'s>) -> Result<()> {
        let (source, statement) = (rewriter.source, self.statement);
        let specifiers = self.declaration.specifiers.clone();
        let is_lone_auto = specifiers.len() == 1 && source.at(specifiers.start) == "auto";
        let deduced = self
            .declaration
            .find(source, &["__auto_type"])
            .or(is_lone_auto.then_some(specifiers.start));
        rewriter.part(statement, specifiers.start..deduced.unwrap_or(specifiers.end))?;
        if let Some(deduced) = deduced {
            between(rewriter, statement, "__typeof__(", &self.value, ")")?;
            rewriter.part(statement, deduced + 1..specifiers.end)?;
        }
        between(rewriter, statement, "", &self.head, ";")?;
        // It is copied into, because it may be const.
        let name = source.at(self.declarator.name);
        let store = format!(
            "; __caracal_called(); __typeof__({name}) __caracal_converted = __caracal_value; \
             __builtin_memcpy((void *)&{name}, (const void *)&__caracal_converted, sizeof {name});"
        );
        spawn(rewriter, statement, self.form, |it| {
            between(it, statement, "__auto_type __caracal_value =", &self.value, &store)
        })
    }

    /// The variable is declared with an initializer that does nothing, and the child builds it. If
    /// the child throws first, the markers on either side let its destructor be passed over.
    fn write_cxx(&self, rewriter: &mut Rewriter<'s>) -> Result<()> {
        let (source, statement, at) = (rewriter.source, self.statement, self.declarator.name);
        let (name, specifiers) = (source.at(at), self.declaration.specifiers.clone());
        let open = source.at(self.head.end);
        let (open, close) = if open == "{" { ("{", "}") } else { ("(", ")") };
        if name == "[" || matches!(source.before(at), "&" | "&&") {
            let message = "a spawn that initializes a reference or a structured binding runs \
                           serially; declare an object to run it in parallel";
            rewriter.warnings.push(source.diagnose(at, message));
            rewriter.part(statement, specifiers)?;
            let equals = if source.at(self.head.end) == "=" { "=" } else { "" };
            between(rewriter, statement, "", &self.head, equals)?;
            return between(rewriter, statement, open, &self.value, &format!("{close};"));
        }
        let cleanup = |role| {
            format!(
                "bool __caracal_{role}_{at} __attribute__((cleanup(__caracal_{role}))) = false;"
            )
        };
        rewriter.out.at(at).code(cleanup("destroyed"));
        rewriter.part(statement, specifiers)?;
        between(rewriter, statement, "", &self.head, "= __caracal::__caracal_unbuilt(")?;
        if self.declaration.find(source, &["auto", "__auto_type"]).is_some() {
            between(
                rewriter,
                statement,
                "true ? 0 : __caracal::pointer_to((",
                &self.value,
                ")));",
            )?;
        } else {
            rewriter.out.code(format!("(__decltype({name}) *)0);"));
        }
        rewriter.out.code(cleanup("built"));
        if open == "{" {
            rewriter.out.code(format!(
                "_Static_assert(!__caracal::may_refer_to_initializer<__decltype({name})>::value, \"a spawn in braces cannot \
                 initialize an aggregate or an initializer_list; write 'T x = cilk_spawn f();'\");"
            ));
        }
        let marker = match self.form {
            Form::Call => format!("__caracal::converted_to<__decltype({name})>(), "),
            _ => String::new(),
        };
        let new = format!(
            "(void)::new (__caracal::place(&reinterpret_cast<const volatile char &>({name}))) \
             __decltype({name}){open}({marker}"
        );
        let built = format!("){close}, __caracal_called(), __caracal_built_{at} = true;");
        spawn(rewriter, statement, self.form, |it| {
            between(it, statement, &new, &self.value, &built)
        })
    }
}
