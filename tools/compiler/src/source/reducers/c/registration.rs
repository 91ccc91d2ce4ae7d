//! Registers the reducers in each C variable while it lives.

use super::file_scope::{INLINE, start_of_definition};
use super::walk::{Contents, Variable};
use crate::libclang::Kind;
use crate::source::lexer::{Result, Source};
use crate::source::reducers::messages::STATIC_LOCAL;
use crate::source::writer::Edits;

/// Statements that do something for each reducer at the address `at`. Only the outermost array
/// may have no size of its own.
fn for_each(contents: &Contents, at: &str, action: &dyn Fn(&str, usize, u64) -> String) -> String {
    match contents {
        Contents::Reducer { number, size } => action(at, *number, *size),
        Contents::Array { stride: None, element, .. } => for_each(element, at, action),
        Contents::Array { size, stride: Some(stride), element } => {
            let size = size.map_or("__object->size".into(), |it| it.to_string());
            let index = format!("__i{}", at.len());
            let body = for_each(element, &format!("{at} + {index}"), action);
            format!(
                "{{ unsigned long {index}; for ({index} = 0; {index} < {size}; {index} += {stride}) {body} }}"
            )
        }
        Contents::Fields(fields) => {
            let each =
                fields.iter().map(|(offset, it)| for_each(it, &format!("{at} + {offset}"), action));
            format!("{{ {} }}", Vec::from_iter(each).join(" "))
        }
    }
}

/// `at` is the variable's name.
pub fn write(
    source: &Source,
    at: usize,
    variable: &Variable,
    jumps: &[(usize, usize)],
    registers_statics: bool,
    edits: &mut Edits,
) -> Result<()> {
    let name = source.at(at);
    let open = for_each(&variable.contents, "__object->start", &|key, number, size| {
        format!("__caracal_register_{number}({size}, {key});")
    });
    let close = for_each(&variable.contents, "__object->start", &|key, _, _| {
        format!("__caracal_step_unregister({key});")
    });
    let object = format!("&(struct __caracal_object){{(char *)&{name}, sizeof {name}}}");
    let functions = format!(
        "{INLINE} void *__caracal_open_{at}(struct __caracal_object *__object) {{ {open} return __object; }} \
         {INLINE} void __caracal_close_{at}(const volatile void *__variable) \
         {{ struct __caracal_object *__object = *(struct __caracal_object **)__variable; {close} }}"
    );
    let end = |ends: &[&str]| {
        let mut level = std::iter::successors(Some(at), |&i| Some(i + 1)).take(source.len());
        let outside = |i: usize| source.enclosing(i).is_none_or(|it| it < at);
        level.find(|&i| ends.contains(&source.at(i)) && outside(i)).unwrap_or(at)
    };
    let Some(scope) = variable.scope.as_ref().filter(|_| !variable.cursor.has_static_storage())
    else {
        if registers_statics && variable.scope.is_some() {
            return Err(source.diagnose(at, STATIC_LOCAL));
        } else if registers_statics {
            let start =
                format!("__attribute__((constructor(101))) static void __caracal_start_{at}(void)");
            let code = format!("{functions} {start} {{ __caracal_open_{at}({object}); }}");
            edits.after(end(&[";"]), &code);
        }
        return Ok(());
    };
    let lifetime = at..scope.end;
    if let Some(jump) =
        jumps.iter().find(|it| !lifetime.contains(&it.0) && lifetime.contains(&it.1))
    {
        let message = format!(
            "a jump past the declaration of '{name}', which is or holds a reducer, is not \
             supported; declare it earlier, or in a block of its own"
        );
        return Err(source.diagnose(jump.0, message));
    }
    // As one more declarator it comes before the next one's initializer, and fits in a `for`.
    let declarator = format!(
        "*__caracal_object_{at} __attribute__((cleanup(__caracal_close_{at}))) = __caracal_open_{at}({object})"
    );
    edits.before(start_of_definition(source, at), &functions);
    match variable.cursor.kind() {
        Kind::Parameter => edits.after(scope.start, &format!("void {declarator};")),
        _ => edits.before(end(&[",", ";"]), &format!(", {declarator}")),
    }
    Ok(())
}
