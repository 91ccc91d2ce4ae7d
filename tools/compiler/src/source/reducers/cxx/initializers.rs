//! The initializers that would change their meaning on their way through the reducer's constructor.

use super::prelude::CLASS;
use super::types;
use super::uses::{Edit, Wrap};
use super::walk::Walk;
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use crate::source::lexer::Source;
use crate::source::reducers::probe::Error;

const LIST: &str = "in a template, a list in braces for a reducer of this class is not supported; \
                    write the class's name before the braces";

impl<'u> Walk<'u> {
    /// The reducer's constructors cannot tell braces from parentheses, and know the elements of a
    /// list only as `value_type`. A second pair of braces leaves the choice to the view's class.
    pub fn keep_list(&mut self, call: Cursor<'u>) -> Option<()> {
        let (source, close) = (self.probe.source, self.probe.tokens(call)?.end - 1);
        let open = source.partner(close);
        let is_forwarded = call.referenced().template()?.kind() == Kind::FunctionTemplate
            && call.referenced().ty().parameters().first()?.kind() == TypeKind::Reference;
        let class = view_class(call.ty()).filter(|_| is_forwarded && source.at(close) == "}")?;
        // The braces may be those of its only argument.
        if call.arguments().last().and_then(|&it| self.probe.tokens(it))?.end > close {
            return None;
        }
        let members = class.template().unwrap_or(class).children();
        let takes_list = |it: &Cursor| {
            let first = it.parameters().first().map(|it| it.ty().canonical().spelling());
            types::is_constructor(*it, class)
                && first.is_some_and(|it| it.contains("initializer_list<"))
        };
        if members.iter().any(takes_list) && !members.iter().any(|it| it.name() == "value_type") {
            match self.context.instance {
                Some(_) => self.uses.refusals.push(source.diagnose(open, LIST)),
                None => {
                    self.wrap_initializer(open..close + 1, Wrap::Braces);
                    self.build_in_place(open..close + 1, class.ty(), false);
                }
            }
        }
        Some(())
    }
}

fn view_class(reducer: Type) -> Option<Cursor> {
    let view = types::view_of(reducer);
    (view.kind() == TypeKind::Record).then(|| view.declaration())
}

/// The class is no aggregate, but it takes a `T` in braces.
pub fn designated(source: &Source, error: usize) -> Option<Edit> {
    let open = (error..error + 3).find(|&i| source.at(i) == "{" && source.at(i + 1) == ".")?;
    Some(Edit::new(open..source.after(open), Wrap::Braces))
}

/// No constructor can pass on `NULL` or inner braces. The view's own can take them.
pub fn not_forwarded(source: &Source, error: &Error) -> Option<Edit> {
    let at = error.place(source);
    let open = (at..).find(|&i| matches!(source.at(i), "{" | "(" | ")" | ";" | ""))?;
    let is_ours = error.is_in_prelude || error.message.contains(CLASS);
    (is_ours && source.at(open) == "{").then(|| Edit::new(open..source.after(open), Wrap::Braces))
}
