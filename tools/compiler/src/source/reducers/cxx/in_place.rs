//! A reducer's constructor would move a temporary that it is given, which may point into itself or
//! be unable to move. Nor can it tell `=`, braces and parentheses apart. So such an initializer goes
//! into a lambda, where it builds the leftmost view as it would a variable.

use super::initializers::{Initializer, Initializers, Plan};
use super::types;
use super::uses::{Edit, Wrap};
use super::walk::Walk;
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use crate::source::syntax;
use std::ops::Range;

const MOVED: &str = "building a reducer from this is not supported here; give it the constructor's \
                     arguments in parentheses, or a variable to move from";

impl<'u> Walk<'u> {
    pub fn note_value(&mut self, node: Cursor<'u>) {
        if let Some(instance) = self.context.own_instance
            && node.is_expression()
            && !types::is_unknown(node.ty())
        {
            self.initializers.values.extend(self.parse.tokens(node).map(|it| (it, instance)));
        }
    }

    /// For a call of a reducer's constructor.
    pub fn note_arguments(&mut self, call: Cursor<'u>) -> Option<()> {
        let (source, view, arguments) =
            (self.parse.source, types::view_of(call.ty()), call.arguments());
        let (first, last) =
            (self.parse.tokens(*arguments.first()?)?, self.parse.tokens(*arguments.last()?)?);
        // Only a temporary has an implicit node that binds it to the reference.
        let is_temporary = |it: &Cursor| matches!(it.kind(), Kind::OtherExpression | Kind::Braces);
        let moves = arguments.iter().any(|it| is_temporary(it) && self.could_tell_a_move(it.ty()));
        let is_class = view.kind() == TypeKind::Record;
        let plan = |is_wanted, is_needed| Plan { is_wanted, is_needed, is_fixed: false };
        if let [value] = arguments[..]
            && types::is_same(as_written(value).ty(), view)
        {
            return self.note(&arguments, None, plan(is_class && is_temporary(&value), moves));
        }
        let is_forwarded = call.referenced().template()?.kind() == Kind::FunctionTemplate
            && call.referenced().ty().parameters().first()?.kind() == TypeKind::Reference;
        let close = self.parse.tokens(call)?.end - 1;
        if !is_forwarded || !is_class && view.kind() != TypeKind::Array {
            None
        } else if last.end <= close {
            let is_needed = source.at(close) == "}" && (moves || takes_list(view))
                || moves && takes_value(view);
            self.note(
                &arguments,
                Some((source.partner(close)..close + 1, is_class)),
                plan(is_needed || moves, is_needed),
            )
        } else if source.before(first.start) == "=" && is_class {
            self.note(&arguments, None, plan(true, false))
        } else {
            None
        }
    }

    /// libclang shows an aggregate's braces as they were written, with no constructors, and does not
    /// say which member each element is for.
    pub fn note_elements(&mut self, braces: Cursor<'u>) {
        if self.types.is_reducer(braces.ty()) || !self.types.holds_reducer(braces.ty()) {
            return;
        }
        for element in braces.operands() {
            let is_designated = self
                .parse
                .token(element)
                .is_some_and(|it| matches!(self.parse.source.at(it), "." | "["))
                && element.kind() == Kind::OtherExpression;
            let value = element.operands().pop().filter(|_| is_designated).unwrap_or(element);
            let is_plain = |it: Type| types::is_same(it, value.ty());
            let is_reducer = |it: Type| self.types.is_reducer(it) && is_plain(types::view_of(it));
            if types::has_part(braces.ty(), &is_reducer) {
                let is_temporary =
                    !matches!(value.kind(), Kind::Name | Kind::Member | Kind::Subscript);
                let is_needed = is_temporary && self.could_tell_a_move(value.ty());
                let may_be_plain = types::has_part(braces.ty(), &is_plain);
                let is_wanted = is_temporary && value.ty().canonical().kind() == TypeKind::Record;
                self.note(&[value], None, Plan { is_wanted, is_needed, is_fixed: may_be_plain });
            }
        }
    }

    /// `list` is the brackets around the values if those are a constructor's arguments or an
    /// aggregate's elements, and whether the view is a class.
    fn note(
        &mut self,
        values: &[Cursor<'u>],
        list: Option<(Range<usize>, bool)>,
        mut plan: Plan,
    ) -> Option<()> {
        let (source, first) = (self.parse.source, self.parse.tokens(values[0])?);
        let has_braces = list.is_some() || source.before(first.start) == "=";
        let (place, is_named) = list.unwrap_or((first.clone(), false));
        if let Some(instance) = self.context.own_instance {
            self.initializers.places.insert((first.clone(), instance), place.clone());
        }
        let may_be_constant = !self.context.is_in_body && self.options.is_before_cxx17();
        let mut around =
            std::iter::successors(source.enclosing(place.start), |&i| source.enclosing(i));
        let is_unevaluated = around.any(|it| {
            syntax::is_type_operator(source.before(it))
                || matches!(source.before(it), "sizeof" | "noexcept") && source.at(it) == "("
        });
        let is_system = source.file(place.start).is_system;
        if !plan.is_wanted || (may_be_constant || is_system) && !plan.is_needed || is_unevaluated {
            return None;
        }
        // The walk does not note what else a library's template makes of the same text.
        plan.is_fixed |=
            is_system && (self.context.instance.is_some() || self.context.is_in_instance_of_data);
        const WORDS: &str = "co_await co_yield __func__ __FUNCTION__ __PRETTY_FUNCTION__ \
                             __builtin_alloca alloca";
        let is_of_function =
            |i: usize| source.keyword(i).is_some() || WORDS.split(' ').any(|it| it == source.at(i));
        // A spawn's keyword is no part of the expression.
        plan.is_fixed |= (place.start - 1..place.end).any(is_of_function)
            || values.iter().any(|&it| has_statements(it));
        let wrap = Wrap::InPlace { captures: self.context.may_capture, is_named };
        let found = Initializer { place, wrap, has_braces, plan };
        let entry = self.initializers.found.entry((first.start, first.end));
        entry.or_insert(found).plan.is_needed |= plan.is_needed;
        Some(())
    }

    pub fn settle_initializers(&mut self) {
        let Initializers { mut found, values, places } = std::mem::take(&mut self.initializers);
        // Another instantiation may make something else of the same text.
        for value in values {
            if let Some(it) = found.get_mut(&(value.0.start, value.0.end)) {
                it.plan.is_fixed |= places.get(&value) != Some(&it.place);
            }
        }
        for Initializer { place, wrap, has_braces, plan } in found.into_values() {
            if plan.is_fixed {
                let refusal = || self.parse.source.diagnose(place.start, MOVED);
                self.uses.refusals.extend(plan.is_needed.then(refusal));
                continue;
            }
            // Without braces, `=` would need a copy constructor before C++17.
            for wrap in [wrap].into_iter().chain(has_braces.then_some(Wrap::Braces)) {
                // clang reports a class that cannot move only once, so the next typed parse has them all.
                match self.errors.is_empty() {
                    true => _ = self.uses.edits.insert(Edit::new(place.clone(), wrap)),
                    false => self.uses.change(Edit::new(place.clone(), wrap)),
                }
            }
        }
    }

    /// Whether a class of the user's in it has a pointer, or its own way to be copied or destroyed.
    fn could_tell_a_move(&self, ty: Type) -> bool {
        types::has_part(ty, &|part| {
            let (part, class) = (part.canonical(), part.canonical().declaration());
            if part.kind() != TypeKind::Record || self.parse.is_in_system_header(class) {
                return false;
            }
            let is_pointer =
                |it: Type| matches!(it.canonical().kind(), TypeKind::Pointer | TypeKind::Reference);
            let holds_pointer = |it: &Cursor| {
                std::iter::successors(Some(it.ty()), |it| it.behind(TypeKind::Array))
                    .any(is_pointer)
            };
            let is_special =
                |it: &Cursor| it.kind() == Kind::Destructor || it.is_copy_or_move_constructor();
            part.fields().iter().any(holds_pointer)
                || class.template().unwrap_or(class).children().iter().any(is_special)
        })
    }
}

/// In a lambda, a jump out of them would lead elsewhere.
fn has_statements(node: Cursor) -> bool {
    node.kind() == Kind::StatementExpression
        || node.kind() != Kind::Lambda && node.children().into_iter().any(has_statements)
}

/// Inside the implicit nodes.
fn as_written(node: Cursor) -> Cursor {
    match (node.kind(), &node.operands()[..]) {
        (Kind::OtherExpression, &[inner]) => as_written(inner),
        _ => node,
    }
}

/// Whether a constructor may have a class as a parameter, which a temporary would build in place.
fn takes_value(view: Type) -> bool {
    let class = view.declaration();
    let members = class.template().unwrap_or(class).children();
    let constructors = members.into_iter().filter(|&it| types::is_constructor(it, class));
    let mut parameters = constructors.flat_map(|it| it.parameters()).map(|it| it.ty());
    parameters.any(|it| it.canonical().kind() == TypeKind::Record || types::is_unknown(it))
}

/// The reducer's constructors know the elements of a list only as `value_type`.
fn takes_list(view: Type) -> bool {
    let class = view.declaration();
    let members = class.template().unwrap_or(class).children();
    let is_for_list = |it: &Cursor| {
        let first = it.parameters().first().map(|it| it.ty().canonical().spelling());
        types::is_constructor(*it, class)
            && first.is_some_and(|it| it.contains("initializer_list<"))
    };
    members.iter().any(is_for_list) && !members.iter().any(|it| it.name() == "value_type")
}
