//! Where a C type has reducers.
//!
//! In the typed parse the keyword is a numbered `btf_type_tag`. clang keeps that in a type as it was
//! written, but may drop it from an expression's. So tags are read only from written types, and the
//! walk carries them through the operators.

use crate::libclang::{Type, TypeKind};
use crate::source::lexer::Source;

/// The number of the keyword, if any, at each level of a type: the object itself, then what it
/// points at, holds as an array or returns, and so on. It ends with its last reducer.
#[derive(Clone, Default, PartialEq)]
pub struct Shape(Vec<Option<usize>>);

impl Shape {
    pub fn is_plain(&self) -> bool {
        self.0.is_empty()
    }

    pub fn reducer(&self) -> Option<usize> {
        *self.0.first()?
    }

    pub fn numbers(&self) -> impl Iterator<Item = usize> {
        self.0.iter().flatten().copied()
    }

    pub fn each_level(&self) -> impl Iterator<Item = Option<usize>> {
        self.0.iter().copied()
    }

    /// Of what it points at.
    pub fn inner(&self) -> Shape {
        Shape(self.0.get(1..).unwrap_or_default().into())
    }

    /// Of a pointer to it.
    pub fn outer(mut self) -> Shape {
        if !self.is_plain() {
            self.0.insert(0, None);
        }
        self
    }

    pub fn view(&self) -> Shape {
        self.inner().outer()
    }

    /// With no reducer in the object itself, which has this type.
    pub fn as_value(&self, ty: Type) -> Shape {
        match ty.behind(TypeKind::Array) {
            Some(element) => self.inner().as_value(element).outer(),
            None => self.view(),
        }
    }

    pub fn as_reducer(&self, number: usize) -> Shape {
        Shape([Some(number)].into_iter().chain(self.inner().0).collect())
    }
}

const TAG: &str = "btf_type_tag(\"caracal ";

pub fn tag(source: &Source, keyword: usize, number: usize) -> String {
    let qualifier = if follows_definition(source, keyword) { "volatile" } else { "" };
    format!("{qualifier} __attribute__(({TAG}{number}\")))")
}

/// There the tag would go to the struct, unless a qualifier comes between.
pub fn follows_definition(source: &Source, mut keyword: usize) -> bool {
    while source.before(source.partner(keyword.wrapping_sub(1))) == "__attribute__" {
        keyword = source.partner(keyword - 1) - 1;
    }
    source.before(keyword) == "}"
}

/// The number, if the type's outermost attribute is our tag.
pub fn number(ty: Type) -> Option<usize> {
    let all = |ty: Type| {
        let spelling = ty.spelling();
        let numbers =
            spelling.split(TAG).skip(1).filter_map(|it| it.split('"').next()?.parse().ok());
        Vec::<usize>::from_iter(numbers)
    };
    let within = all(ty.inner().filter(|_| ty.kind() == TypeKind::Attributed)?);
    all(ty).into_iter().find(|it| !within.contains(it))
}

pub fn levels(ty: Type) -> usize {
    let all = std::iter::successors(Some(ty.canonical()), |it| Some(it.inner()?.canonical()));
    all.filter(|it| it.kind() != TypeKind::Atomic).count()
}
