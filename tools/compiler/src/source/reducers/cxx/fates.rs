//! Decides from what takes a reducer whether it stays one.

use super::types;
use super::uses::{Argument, Fate};
use super::walk::Walk;
use crate::libclang::{Cursor, Kind, TypeKind};
use std::ops::Range;

const OPERAND: &str = "an operator that takes a reference to a reducer is not supported, since an \
                       operand means the view; take the view's type, or call a named function";

impl<'u> Walk<'u> {
    /// A conversion or a copy is a node of its own, so `taker` has the reducer itself. None if
    /// the fate is decided elsewhere.
    pub fn fate(
        &mut self,
        node: Cursor<'u>,
        taker: Cursor<'u>,
        place: &Range<usize>,
    ) -> Option<Fate> {
        let ty = taker.ty();
        let result = self.context.function.and_then(|it| it.ty().behind(TypeKind::Function));
        Some(match taker.kind() {
            Kind::Call => return self.fate_of_argument(node, taker, place),
            Kind::OtherExpression if types::is_unknown(ty) || taker.operands().len() > 1 => {
                self.unresolved_argument(node, taker)
            }
            Kind::Member if self.parse.source.at(place.end + 1) == "~" => Fate::Kept,
            Kind::Variable | Kind::Parameter | Kind::Field | Kind::OtherDeclaration => {
                let is_binding =
                    self.parse.token(taker).is_some_and(|it| self.parse.source.at(it) == "[");
                match () {
                    _ if is_binding => Fate::Deduced,
                    _ if self.types.refers_to_reducer(ty) => Fate::Bound,
                    _ if self.types.is_reducer(ty) => self.fate_of_copy(taker, place),
                    _ if ty.behind(TypeKind::Reference).is_some() => Fate::Kept,
                    _ => Fate::Unresolved,
                }
            }
            Kind::Cast if self.types.is_reducer(ty) => Fate::Bound,
            Kind::Binary if self.types.is_reducer(ty) && self.is_comma(taker) => Fate::Deduced,
            // `&S::member`, and a template's argument.
            Kind::Unary if ty.canonical().kind() == TypeKind::MemberPointer => Fate::Kept,
            Kind::Name => Fate::Kept,
            Kind::Constructor if self.context.instance.is_some() => Fate::Bound,
            Kind::Return if result.is_some_and(|it| self.types.refers_to_reducer(it)) => {
                Fate::Bound
            }
            Kind::Return | Kind::Constructor | Kind::Lambda => Fate::Kept,
            Kind::Braces if types::has_part(ty, &|it| self.types.refers_to_reducer(it)) => {
                Fate::Kept
            }
            Kind::Braces if self.types.holds_reducer(ty) => Fate::Deduced,
            Kind::Braces | Kind::Other if types::is_unknown(ty) || ty.spelling() == "void" => {
                Fate::Unresolved
            }
            Kind::Conditional | Kind::Parentheses | Kind::Cast | Kind::Binary | Kind::New
                if types::is_unknown(ty) =>
            {
                Fate::Unresolved
            }
            _ => Fate::Viewed,
        })
    }

    /// A wrap on `return local;` would keep a template's other instantiations from building the
    /// local in place. The reducer's own conversion serves, if no constructor can get ahead of it.
    pub fn converts_on_return(&self, node: Cursor<'u>, place: &Range<usize>) -> bool {
        let (source, view) = (self.parse.source, types::view_of(node.ty()));
        let result = self.context.function.and_then(|it| it.ty().behind(TypeKind::Function));
        let is_open = |class: Cursor| {
            let members = class.template().unwrap_or(class).children();
            members.iter().any(|it| {
                it.kind() == Kind::Base
                    || it.kind() == Kind::FunctionTemplate && types::is_constructor(*it, class)
            })
        };
        self.context.own_instance.is_some()
            && source.before(place.start) == "return"
            && source.at(place.start + 1) == ";"
            && result.is_some_and(|it| types::is_same(it, view))
            && !is_open(view.declaration())
    }

    /// A copy is a plain value, unless its type is spelled out.
    pub fn fate_of_copy(&self, taker: Cursor<'u>, place: &Range<usize>) -> Fate {
        let source = self.parse.source;
        let head = match taker.kind() {
            Kind::Return => self.context.function,
            Kind::Variable | Kind::New | Kind::Field | Kind::Parameter => Some(taker),
            Kind::Constructor | Kind::Braces => return Fate::Viewed,
            Kind::Lambda => return Fate::Kept,
            _ => return Fate::Deduced,
        };
        let start = head.and_then(|it| self.parse.tokens(it)).map_or(place.start, |it| it.start);
        let words = std::iter::successors(Some(start), |&i| Some(source.after(i)));
        let is_exact = |i| source.at(i) == "decltype" && source.at(i + 2) == "auto";
        let is_spelled = head.is_some_and(|it| taker.kind() != Kind::Return && !has_auto(it));
        match words.take_while(|&i| i < place.start).any(is_exact) {
            // It would become a reference to the view.
            true => Fate::Kept,
            false if is_spelled => Fate::Viewed,
            false => Fate::Deduced,
        }
    }

    fn fate_of_argument(
        &mut self,
        node: Cursor<'u>,
        call: Cursor<'u>,
        place: &Range<usize>,
    ) -> Option<Fate> {
        let (parse, callee, arguments) = (self.parse, call.referenced(), call.arguments());
        let name = callee.name();
        let Some(index) = arguments.iter().position(|it| it.id() == node.id()) else {
            return Some(Fate::Viewed);
        };
        if name == "__builtin_addressof" {
            return Some(Fate::Bound);
        } else if types::is_unknown(call.ty()) {
            return Some(self.unresolved_argument(node, call));
        } else if !callee.is_function() {
            return Some(Fate::Bound);
        }
        // In `f.operator()(r)` the callee comes first, as in any call.
        let is_named = call.operands().first().is_some_and(|&it| {
            it.id() != arguments[0].id()
                && parse.tokens(it).into_iter().flatten().any(|i| parse.source.at(i) == "operator")
        });
        let is_operator = !is_named
            && name
                .strip_prefix("operator")
                .is_some_and(|it| !it.starts_with(|c: char| c.is_alphanumeric() || c == '_'));
        let is_operand =
            is_operator && (index == 0 || !matches!(&*name, "operator()" | "operator[]"));
        if parse.is_in_prelude(callee) {
            return match () {
                _ if name == "operator," => None,
                _ if is_operand => Some(Fate::Viewed),
                _ => Some(Fate::Unresolved),
            };
        } else if name.starts_with("__builtin") || name.starts_with("__atomic") {
            return Some(Fate::Viewed);
        }
        let is_system = parse.is_in_system_header(callee);
        let is_cast = matches!(&*name, "move" | "forward" | "as_const" | "move_if_noexcept");
        let is_inherited = callee.kind() == Kind::Constructor
            && parse.token(callee).is_some_and(|it| parse.source.at(it + 1) == ";");
        if is_system && (is_cast || is_inherited) {
            // These have no body to walk, and keep nothing.
            self.uses.note(place.clone(), Fate::Bound);
            return None;
        }
        let template = callee.template().unwrap_or(callee);
        let has_object = is_operator && callee.kind() == Kind::Method;
        let position = index.saturating_sub(has_object.into());
        let parameters = template.parameters();
        let parameter = parameters.get(position).or(parameters.last());
        let is_deduced = template.kind() == Kind::FunctionTemplate
            && parameter.is_some_and(|it| types::deduced_reference(it.ty()).is_some());
        // As in `std::vector copies(2, r)`.
        let is_stored = node.ty().is_const() && self.deduces_class(call, callee);
        if is_operand && is_deduced || is_stored && is_system {
            return Some(Fate::Deduced);
        }
        if is_operand && !is_system {
            self.uses.refusals.push(parse.refuse(node, OPERAND));
        }
        if callee.template().is_none() || !is_deduced && !is_stored && !is_system {
            return Some(Fate::Bound);
        }
        self.uses.callers.entry(callee.id()).or_default().extend(self.context.instance);
        let is_free = is_deduced && !self.has_other_reducers(call, callee) || is_stored;
        let may_differ = self.has_specialisation && !is_system;
        if is_free && !may_differ && !parse.source.file(place.start).is_system {
            self.uses.arguments.push(Argument { place: place.clone(), callee: callee.id() });
            self.passed.push((callee, position, node));
        } else {
            self.uses.note(place.clone(), Fate::Bound);
        }
        None
    }

    /// Whether a class template's bare name stands before the variable or the arguments.
    fn deduces_class(&self, call: Cursor, callee: Cursor) -> bool {
        let (source, class) = (self.parse.source, callee.owner().name());
        let open = self.parse.tokens(call).map_or(0, |it| source.partner(it.end - 1));
        callee.kind() == Kind::Constructor
            && !source.file(open).is_system
            && [open, open.wrapping_sub(1)].into_iter().any(|it| source.before(it) == class)
    }

    /// Whether the callee's template arguments may have a reducer from anywhere but the arguments
    /// that are reducers.
    fn has_other_reducers(&self, call: Cursor<'u>, callee: Cursor<'u>) -> bool {
        let name = call.operands().first().and_then(|&it| self.parse.tokens(it));
        let is_explicit = callee.kind() != Kind::Constructor
            && name.is_some_and(|it| matches!(self.parse.source.before(it.end), ">" | ">>"));
        let mut parameters = callee.ty().parameters().into_iter();
        is_explicit
            || parameters.any(|it| !self.types.refers_to_reducer(it) && types::mentions_reducer(it))
    }

    /// The view may resolve the call. It is not tried where some candidate would then share it
    /// between strands, or might be meant to take this one as a reducer.
    fn unresolved_argument(&self, node: Cursor<'u>, call: Cursor<'u>) -> Fate {
        let operands = call.operands();
        let position = operands.iter().position(|it| it.id() == node.id());
        let Some(position) = position.and_then(|it| it.checked_sub(1)) else {
            return Fate::Unresolved;
        };
        let is_alone = operands.iter().filter(|it| self.types.is_reducer(it.ty())).count() == 1;
        let source = self.parse.source;
        let captures = |function: Cursor| {
            self.parse
                .tokens(function)
                .into_iter()
                .flatten()
                .any(|i| source.at(i) == "[" && source.at(i + 1) == "&")
        };
        let may_take_it = |candidate: Cursor| {
            let parameters = candidate.parameters();
            let Some(ty) = parameters.get(position).or(parameters.last()).map(|it| it.ty()) else {
                return false;
            };
            let is_written = types::deduced_reference(ty).is_some_and(|it| it.is_empty());
            self.types.refers_to_reducer(ty) && !is_alone
                || is_written
                    && (self.has_keyword(candidate)
                        || captures(candidate)
                        || !is_alone && !self.parse.is_in_system_header(candidate))
        };
        if operands[0].overloads().into_iter().any(may_take_it) {
            Fate::Kept
        } else {
            Fate::Unresolved
        }
    }

    /// To OpenCilk a view is as good a match as the reducer, so a function that takes it beats a
    /// template.
    pub fn check_rivals(&mut self) {
        for &(callee, position, argument) in &self.passed {
            let view = types::view_of(argument.ty());
            let takes_view = |rival: &Cursor| {
                let parameters = rival.ty().parameters();
                let is_member = callee.kind() != Kind::Function;
                let parameter = parameters
                    .get(position)
                    .map(|&it| it.behind(TypeKind::Reference).unwrap_or(it));
                (!is_member || rival.owner().id() == callee.owner().id())
                    && parameters.len() == callee.ty().parameters().len()
                    && parameter.is_some_and(|it| {
                        it.canonical().spelling().trim_start_matches("const ") == view.spelling()
                    })
            };
            let rivals = self.functions.get(&callee.name());
            if self.uses.is_needed_by(callee.id())
                && rivals.is_some_and(|it| it.iter().any(takes_view))
            {
                let message = "passing a reducer to a template that has an overload for its view is not \
                               supported; write '*&r' for the view, or rename the template";
                self.uses.refusals.push(self.parse.refuse(argument, message));
            }
        }
    }
}

/// Whether a variable's or a `new`'s type is deduced.
fn has_auto(node: Cursor) -> bool {
    let ty = node.ty();
    let ty = if node.kind() == Kind::New { ty.inner().unwrap_or(ty) } else { ty };
    ty.kind() == TypeKind::Auto
}
