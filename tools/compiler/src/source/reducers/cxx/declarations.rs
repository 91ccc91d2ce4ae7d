//! The copies that have no expression to wrap, and the declarations that are refused.

use super::types;
use super::uses::{Edit, Fate, Wrap};
use super::walk::Walk;
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use crate::source::reducers::keyword;
use crate::source::reducers::messages::{NESTED, PARAMETER, STATIC_LOCAL};
use crate::source::syntax;

const ACROSS_LANGUAGES: &str = "passing a struct that holds a reducer by value is not supported where \
                                C may take it; pass its address";

impl<'u> Walk<'u> {
    pub fn check(&mut self, node: Cursor<'u>) {
        self.has_specialisation |= self.is_specialised_for_reducer(node);
        let refusal = match node.kind() {
            Kind::OtherDeclaration
                if self.is_array_of_reducers(node.ty())
                    && self.parse.token(node).is_some_and(|it| self.parse.source.at(it) == "[") =>
            {
                Some(
                    "a structured binding that copies an array of reducers is not supported; write 'auto &'",
                )
            }
            Kind::Lambda => self.captures(node),
            Kind::RangeFor => self.loop_variable(node),
            Kind::Variable | Kind::Field | Kind::Typedef => self.variable(node),
            Kind::Parameter
                if self.context.instance.is_none() && self.types.is_reducer(node.ty()) =>
            {
                Some(PARAMETER)
            }
            Kind::Function | Kind::Method | Kind::Constructor
                if self.context.instance.is_none() =>
            {
                self.function(node)
            }
            Kind::Cast => {
                let is_function = |ty: Type| {
                    ty.behind(TypeKind::Pointer).is_some_and(|it| self.passes_reducer(it))
                };
                let from = || node.operands().pop().map(|it| it.ty().canonical().id());
                (is_function(node.ty()) && from() != Some(node.ty().canonical().id()))
                    .then_some(ACROSS_LANGUAGES)
            }
            _ => None,
        };
        self.uses.refusals.extend(refusal.map(|it| self.parse.refuse(node, it)));
    }

    fn is_specialised_for_reducer(&self, node: Cursor) -> bool {
        let is_explicit =
            |start: usize| self.parse.source.spell(start..start + 3) == "template < >";
        node.is_declaration()
            && node.template().is_some()
            && self.parse.tokens(node).is_some_and(|it| is_explicit(it.start))
            && types::mentions_reducer(node.ty())
    }

    fn is_array_of_reducers(&self, ty: Type) -> bool {
        ty.behind(TypeKind::Array)
            .is_some_and(|it| self.is_array_of_reducers(it) || self.types.is_reducer(it))
    }

    /// Such a struct has a destructor, so it is passed by its address where C has it in registers.
    fn passes_reducer(&self, function: Type) -> bool {
        function
            .parameters()
            .into_iter()
            .chain(function.behind(TypeKind::Function))
            .any(|it| it.canonical().kind() == TypeKind::Record && self.types.holds_reducer(it))
    }

    fn function(&mut self, node: Cursor<'u>) -> Option<&'static str> {
        if !self.parse.is_in_system_header(node) {
            self.functions.entry(node.name()).or_default().push(node);
        }
        let is_c = || node.kind() == Kind::Function && !node.symbol().starts_with("_Z");
        (self.passes_reducer(node.ty()) && is_c()).then_some(ACROSS_LANGUAGES)
    }

    fn variable(&mut self, node: Cursor<'u>) -> Option<&'static str> {
        let (source, name) = (self.parse.source, self.parse.token(node)?);
        if !source.file(name).is_system && types::mentions_reducer(node.ty()) {
            self.uses.refusals.extend(keyword::check_declarator(source, name).err());
        }
        let ty = node.ty().canonical();
        // Before C++17, `= 0` makes a temporary, whose destructor rules out constant initialization.
        let is_scalar = || types::view_of(ty).kind() != TypeKind::Record;
        let is_copied = source.at(name + 1) == "=" && source.at(name + 2) != "{";
        if is_copied
            && node.has_static_storage()
            && self.types.is_reducer(ty)
            && is_scalar()
            && node.ty().kind() != TypeKind::Auto
            && node.owner().template().is_none()
            && self.context.instance.is_none()
        {
            self.uses.edits.insert(Edit::new(name + 2..self.parse.tokens(node)?.end, Wrap::Braces));
        }
        let is_static_local =
            self.context.is_in_body && node.has_static_storage() && !node.is_extern();
        if self.options.registers_statics && is_static_local && self.types.holds_reducer(ty) {
            return Some(STATIC_LOCAL);
        }
        (self.types.is_reducer(ty) && self.types.holds_reducer(ty.first_template_argument()))
            .then_some(NESTED)
    }

    /// Each that copies a reducer gets an initializer, which takes the view.
    fn captures(&mut self, lambda: Cursor<'u>) -> Option<&'static str> {
        let source = self.parse.source;
        for field in lambda.ty().fields() {
            let ty = field.ty();
            if self.is_array_of_reducers(ty) {
                return Some(
                    "capturing a copy of an array of reducers is not supported; capture it by reference",
                );
            } else if !self.types.is_reducer(ty) {
                continue;
            }
            let (name, open) = (self.parse.token(field)?, self.parse.tokens(lambda)?.start);
            let listed = syntax::split(source, source.inside(open), ",");
            match listed.into_iter().find(|it| it.start == name && it.len() > 1) {
                Some(own) if source.at(name + 1) == "=" => {
                    self.uses.note(name + 2..own.end, Fate::Deduced)
                }
                Some(_) if source.at(name + 1) != "..." => {
                    self.uses.note(source.inside(name + 1), Fate::Deduced)
                }
                Some(_) => {
                    return Some(
                        "capturing a copy of a pack of reducers is not supported; capture it by reference",
                    );
                }
                None => self.uses.change(Edit::new(
                    open..source.after(open),
                    Wrap::Capture(source.at(name).into()),
                )),
            }
        }
        None
    }

    fn loop_variable(&mut self, node: Cursor<'u>) -> Option<&'static str> {
        let source = self.parse.source;
        let children = node.children();
        let variable = *children.iter().find(|it| it.kind() == Kind::Variable)?;
        if !self.types.is_reducer(variable.ty()) {
            return None;
        }
        let name = self.parse.token(variable)?;
        let auto = (self.parse.tokens(variable)?.start..name).find(|&i| source.at(i) == "auto")?;
        let range = name + 2..source.partner(source.enclosing(name)?);
        if source.at(name + 1) != ":" || source.at(range.start) == "{" {
            return None;
        }
        self.uses.change(Edit::new(auto..auto + 1, Wrap::Element(range.start, range.end)));
        None
    }
}
