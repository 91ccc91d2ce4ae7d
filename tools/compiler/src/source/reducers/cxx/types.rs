//! What a C++ type has to do with reducers.

use super::prelude::CLASS;
use crate::libclang::{Cursor, Kind, Type, TypeKind};
use std::cell::RefCell;
use std::collections::HashMap;

/// Remembers its answers, since every expression is asked.
#[derive(Default)]
pub struct Types {
    reducers: RefCell<HashMap<usize, bool>>,
    holders: RefCell<HashMap<usize, bool>>,
}

impl Types {
    pub fn is_reducer(&self, ty: Type) -> bool {
        let ty = ty.canonical();
        ty.kind() == TypeKind::Record
            && *self
                .reducers
                .borrow_mut()
                .entry(ty.id())
                .or_insert_with(|| ty.declaration().name() == CLASS)
    }

    pub fn refers_to_reducer(&self, ty: Type) -> bool {
        ty.behind(TypeKind::Reference).is_some_and(|it| self.is_reducer(it))
    }

    pub fn points_at_reducer(&self, ty: Type) -> bool {
        ty.behind(TypeKind::Pointer).is_some_and(|it| self.is_reducer(it))
    }

    pub fn holds_reducer(&self, ty: Type) -> bool {
        let mut holders = self.holders.borrow_mut();
        *holders
            .entry(ty.canonical().id())
            .or_insert_with(|| has_part(ty, &|it| self.is_reducer(it)))
    }
}

/// Whether the type passes the test, or that of an element, a member or a base does, however deep.
pub fn has_part(ty: Type, test: &dyn Fn(Type) -> bool) -> bool {
    test(ty)
        || ty.behind(TypeKind::Array).is_some_and(|it| has_part(it, test))
        || ty.fields().into_iter().chain(bases(ty)).any(|it| has_part(it.ty(), test))
}

/// libclang shows none for a class that is instantiated.
fn bases(ty: Type<'_>) -> impl Iterator<Item = Cursor<'_>> {
    let class = Some(ty.canonical()).filter(|it| it.kind() == TypeKind::Record);
    class
        .into_iter()
        .flat_map(|it| it.declaration().children())
        .filter(|it| it.kind() == Kind::Base)
}

/// Or a template of one.
pub fn is_constructor(member: Cursor, class: Cursor) -> bool {
    matches!(member.kind(), Kind::Constructor | Kind::FunctionTemplate)
        && member.name().split('<').next() == Some(&class.name())
}

pub fn view_of(reducer: Type) -> Type {
    reducer.canonical().first_template_argument().canonical()
}

/// A class may have other qualifiers.
pub fn is_same(a: Type, b: Type) -> bool {
    let (a, b) = (a.canonical(), b.canonical());
    a.id() == b.id() || a.kind() == TypeKind::Record && a.declaration().id() == b.declaration().id()
}

/// Anywhere, even in a template's arguments.
pub fn mentions_reducer(ty: Type) -> bool {
    ty.canonical().spelling().contains(&format!("{CLASS}<"))
}

/// It waits for an instantiation, or has an error.
pub fn is_unknown(ty: Type) -> bool {
    matches!(ty.canonical().kind(), TypeKind::Unknown | TypeKind::Auto)
}

/// For the type of a template's parameter: the qualifiers before `T`, if it is like `const T &`,
/// `T &&` or `T &...`.
pub fn deduced_reference(ty: Type) -> Option<String> {
    let spelling = ty.canonical().spelling();
    let (qualifiers, rest) = spelling.split_once("type-parameter-")?;
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    let is_plain = matches!(qualifiers, "" | "const ");
    (is_plain && matches!(rest.trim_end_matches('.'), " &" | " &&")).then(|| qualifiers.into())
}
