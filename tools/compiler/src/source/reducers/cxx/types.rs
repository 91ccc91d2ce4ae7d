//! What a C++ type has to do with reducers.

use super::prelude::CLASS;
use crate::libclang::{Type, TypeKind};
use std::cell::RefCell;
use std::collections::HashMap;

/// Remembers which classes are reducers, since every expression is asked.
#[derive(Default)]
pub struct Types(RefCell<HashMap<usize, bool>>);

impl Types {
    pub fn is_reducer(&self, ty: Type) -> bool {
        let ty = ty.canonical();
        ty.kind() == TypeKind::Record
            && *self
                .0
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
        has_part(ty, &|it| self.is_reducer(it))
    }
}

/// Whether the type passes the test, or that of an element or a member does, however deep.
pub fn has_part(ty: Type, test: &dyn Fn(Type) -> bool) -> bool {
    test(ty)
        || ty.behind(TypeKind::Array).is_some_and(|it| has_part(it, test))
        || ty.fields().into_iter().any(|it| has_part(it.ty(), test))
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
