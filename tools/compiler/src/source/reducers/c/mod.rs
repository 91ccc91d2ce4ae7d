//! In C a reducer is a plain variable. Each expression that denotes one is wrapped in a lookup.

mod file_scope;
mod registration;
mod shape;
mod walk;

use super::keyword::{self, Use};
use super::messages::CALLBACKS;
use super::typed_parse::{self, Options, TypedParse};
use crate::libclang::{Cursor, TypeKind};
use crate::source::lexer::{Result, Source};
use crate::source::writer::Edits;
use file_scope::{INLINE, start_of_definition};
use std::ops::Range;
use walk::{Found, Walk};

const OBJECT: &str = "struct __caracal_object { char *start; unsigned long size; };\n";
/// In the typed parse, a function of this name and a keyword's number has its callbacks as statements.
const CALLBACKS_OF: &str = "__caracal_callbacks_";

pub fn rewrite(source: &Source, options: &Options) -> anyhow::Result<Vec<u8>> {
    let uses = keyword::uses(source);
    let prelude = typed_parse::steps("static __inline__") + OBJECT;
    let parse = TypedParse::new(source, &prelude, tags(source, &uses), options)?;
    let found = find(&parse, &uses)?;

    let mut edits = Edits::default();
    for (&(length, start, _), lookup) in &found.lookups {
        let (range, number) = (start..start + length, lookup.number);
        let operand = spell_plainly(source, range.clone());
        let (star, address) = if lookup.is_pointer { ("", "") } else { ("*", "&") };
        let view = format!("__typeof__({}({operand}))", if lookup.is_pointer { "*" } else { "" });
        let open =
            format!("({star}({view} *)__caracal_view_{number}(sizeof({view}), (void *){address}(");
        edits.wrap(range, &open, ")))");
    }
    for (&name, variable) in &found.variables {
        registration::write(
            source,
            name,
            variable,
            &found.jumps,
            options.registers_statics,
            &mut edits,
        )?;
    }
    for (number, it) in uses.iter().enumerate() {
        edits.before(start_of_definition(source, it.span.start), &functions(source, number, it));
        edits.replace(it.span.clone(), "");
    }
    Ok(typed_parse::with_prelude(source, &prelude, &edits))
}

/// The edits that make the typed parse.
pub fn tags(source: &Source, uses: &[Use]) -> Edits {
    let mut edits = Edits::default();
    for (number, it) in uses.iter().enumerate() {
        let [identity, reduce] = [&it.identity, &it.reduce].map(|it| source.spell(it.clone()));
        let callbacks =
            format!("void {CALLBACKS_OF}{number}(void) {{ ({identity}); ({reduce}); }}");
        edits.before(start_of_definition(source, it.span.start), &callbacks);
        edits.replace(it.span.clone(), &shape::tag(source, it.span.start, number));
    }
    edits
}

fn find<'u>(parse: &'u TypedParse<'u>, uses: &'u [Use]) -> Result<Found<'u>> {
    let source = parse.source;
    let first = uses.first().map_or(0, |it| it.span.start);
    let (mut walk, mut are_right) = (Walk::new(parse, uses), vec![false; uses.len()]);
    for declaration in parse.unit.declarations() {
        let number =
            declaration.name().strip_prefix(CALLBACKS_OF).and_then(|it| it.parse::<usize>().ok());
        if let Some(is_right) = number.and_then(|it| are_right.get_mut(it)) {
            let callbacks = declaration.children().pop().map_or(vec![], Cursor::operands);
            *is_right = matches!(callbacks[..], [a, b] if is_callback(a, 1) && is_callback(b, 2));
        } else if parse.tokens(declaration).is_some_and(|it| it.end > first) {
            walk.visit(declaration)?;
        }
    }
    let found = walk.found;
    for (number, it) in uses.iter().enumerate() {
        let is_local = |i: usize| {
            let scopes = found.locals.get(source.at(i)).into_iter().flatten();
            // A number cannot be what a callback's bare name was meant for.
            let is_bare = it.identity == (i..i + 1) || it.reduce == (i..i + 1);
            let mut scopes = scopes.filter(|it| !is_bare || shape::levels(it.1) > 1);
            !matches!(source.before(i), "." | "->") && scopes.any(|it| it.0.contains(&i))
        };
        let message = if it.span.clone().any(is_local) {
            "a callback that is declared in a function is not supported; declare it at file scope"
        } else if !are_right[number] {
            CALLBACKS
        } else if !found.seen.contains(&number) && !names_a_type_only(source, it) {
            "the reducer keyword is not supported in this place; give the type a name with typedef"
        } else {
            continue;
        };
        return Err(source.diagnose(it.span.start, message));
    }
    match parse.errors().first() {
        Some(error) => Err(error.report(source, "this is not supported in a file with reducers")),
        None => Ok(found),
    }
}

/// Any pointers will do for its parameters.
fn is_callback(callback: Cursor, count: usize) -> bool {
    let ty = callback.ty().behind(TypeKind::Pointer).unwrap_or(callback.ty()).canonical();
    let parameters = ty.parameters();
    let are_pointers = parameters.iter().all(|it| it.canonical().kind() == TypeKind::Pointer);
    ty.kind() == TypeKind::Function
        && (parameters.len() == count && are_pointers || ty.spelling().ends_with("()"))
}

/// As in `sizeof`, where nothing gets the type.
fn names_a_type_only(source: &Source, it: &Use) -> bool {
    source.enclosing(it.span.start).is_some_and(|open| {
        let operator = source.before(open).trim_matches('_');
        matches!(
            operator,
            "sizeof" | "Alignof" | "alignof" | "Alignas" | "alignas" | "builtin_offsetof"
        )
    })
}

/// A second copy of an expression, for its type.
fn spell_plainly(source: &Source, range: Range<usize>) -> String {
    let (mut words, mut i) = (vec![], range.start);
    while i < range.end {
        words.extend(source.keyword(i).is_none().then(|| source.spell(i..i + 1)));
        i = if keyword::is_at(source, i) { source.after(i + 1) } else { i + 1 };
    }
    words.join(" ")
}

/// They are at file scope, where no local can hide the callbacks' names.
fn functions(source: &Source, number: usize, it: &Use) -> String {
    let (identity, reduce) = (source.spell(it.identity.clone()), source.spell(it.reduce.clone()));
    let arguments = format!("__key, __size, (void *)({identity}), (void *)({reduce})");
    format!(
        "{INLINE} void *__caracal_view_{number}(unsigned long __size, void *__key) \
         {{ return __caracal_step_view({arguments}); }} \
         {INLINE} void __caracal_register_{number}(unsigned long __size, void *__key) \
         {{ __caracal_step_register({arguments}); }}"
    )
}
