//! A temporary of the view's class that initializes a reducer is built where it stays, so it may
//! point into itself or be unable to move. The reducer's constructor would move it. So it goes into
//! a lambda, whose result the constructor makes the leftmost view.

use super::types;
use super::uses::{Edit, Wrap};
use super::walk::Walk;
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

const MOVED: &str = "building this temporary in a reducer is not supported here; give the reducer the \
                     constructor's arguments, or a variable to move from";

struct Temporary<'u> {
    class: Type<'u>,
    captures: bool,
    /// A lambda would change its meaning.
    is_fixed: bool,
    /// It may be part of a constant initialization, which a lambda would rule out.
    may_be_constant: bool,
}

#[derive(Default)]
pub struct Temporaries<'u> {
    found: HashMap<Range<usize>, Temporary<'u>>,
    /// Each expression in an instantiation of the user's, with that instantiation.
    values: Vec<(Range<usize>, usize)>,
    /// Those of them that initialize a reducer of their own type.
    initializers: HashSet<(Range<usize>, usize)>,
}

impl<'u> Walk<'u> {
    pub fn note_value(&mut self, node: Cursor<'u>) {
        if let Some(instance) = self.context.own_instance
            && node.is_expression()
            && !types::is_unknown(node.ty())
        {
            self.temporaries.values.extend(self.probe.tokens(node).map(|it| (it, instance)));
        }
    }

    /// For a call of a reducer's constructor.
    pub fn note_argument(&mut self, call: Cursor<'u>) {
        if let [argument] = call.arguments()[..] {
            // Only a temporary has an implicit node that binds it to the reference.
            let is_temporary = matches!(argument.kind(), Kind::OtherExpression | Kind::Braces);
            self.note_initializer(argument, types::view_of(call.ty()), is_temporary, false);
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
                .probe
                .token(element)
                .is_some_and(|it| matches!(self.probe.source.at(it), "." | "["))
                && element.kind() == Kind::OtherExpression;
            let value = element.operands().pop().filter(|_| is_designated).unwrap_or(element);
            let is_plain = |it: Type| types::is_same(it, value.ty());
            let is_reducer = |it: Type| self.types.is_reducer(it) && is_plain(types::view_of(it));
            if types::has_part(braces.ty(), &is_reducer) {
                let is_temporary =
                    !matches!(value.kind(), Kind::Name | Kind::Member | Kind::Subscript);
                let may_be_plain = types::has_part(braces.ty(), &is_plain);
                self.note_initializer(value, value.ty(), is_temporary, may_be_plain);
            }
        }
    }

    fn note_initializer(
        &mut self,
        node: Cursor<'u>,
        view: Type<'u>,
        is_temporary: bool,
        is_fixed: bool,
    ) {
        let mut value = node;
        while let (Kind::OtherExpression, [inner]) = (value.kind(), &value.operands()[..]) {
            value = *inner;
        }
        let Some(place) = self.probe.tokens(node).filter(|_| types::is_same(value.ty(), view))
        else {
            return;
        };
        self.temporaries
            .initializers
            .extend(self.context.own_instance.map(|it| (place.clone(), it)));
        if is_temporary && view.canonical().kind() == TypeKind::Record {
            self.build_in_place(place, view, is_fixed || has_statements(value));
        }
    }

    pub fn build_in_place(&mut self, place: Range<usize>, class: Type<'u>, is_fixed: bool) {
        const WORDS: &str = "co_await co_yield __func__ __FUNCTION__ __PRETTY_FUNCTION__ \
                             __builtin_alloca alloca";
        let source = self.probe.source;
        let is_of_function =
            |i: usize| source.keyword(i).is_some() || WORDS.split(' ').any(|it| it == source.at(i));
        let temporary = Temporary {
            class,
            captures: self.context.may_capture,
            // A spawn's keyword is no part of the expression.
            is_fixed: is_fixed || (place.start - 1..place.end).any(is_of_function),
            may_be_constant: !self.context.is_in_body && self.options.is_before_cxx17(),
        };
        if !source.file(place.start).is_system {
            self.temporaries.found.insert(place, temporary);
        }
    }

    pub fn settle_temporaries(&mut self) {
        let Temporaries { mut found, values, initializers } = std::mem::take(&mut self.temporaries);
        // Another instantiation makes something else of the same text.
        for value in values.iter().filter(|it| !initializers.contains(it)) {
            found.entry(value.0.clone()).and_modify(|it| it.is_fixed = true);
        }
        let source = self.probe.source;
        let mut found = Vec::from_iter(found);
        found.sort_by_key(|it| it.0.start);
        for (place, temporary) in found {
            let is_needed = self.could_tell_a_move(temporary.class);
            if temporary.is_fixed {
                self.uses.refusals.extend(is_needed.then(|| source.diagnose(place.start, MOVED)));
            } else if is_needed || !temporary.may_be_constant {
                // Without them, `=` would need a copy constructor before C++17.
                if source.before(place.start) == "=" {
                    self.wrap_initializer(place.clone(), Wrap::Braces);
                }
                self.wrap_initializer(place, Wrap::InPlace { captures: temporary.captures });
            }
        }
    }

    /// clang reports a class that cannot move only once, so with errors all go into the next probe.
    pub fn wrap_initializer(&mut self, place: Range<usize>, wrap: Wrap) {
        match self.errors.is_empty() {
            true => _ = self.uses.edits.insert(Edit::new(place, wrap)),
            false => self.uses.change(Edit::new(place, wrap)),
        }
    }

    /// Whether a class of the user's in it has a pointer, or its own way to be copied or destroyed.
    fn could_tell_a_move(&self, ty: Type) -> bool {
        types::has_part(ty, &|part| {
            let (part, class) = (part.canonical(), part.canonical().declaration());
            if part.kind() != TypeKind::Record || self.probe.is_in_system_header(class) {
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
