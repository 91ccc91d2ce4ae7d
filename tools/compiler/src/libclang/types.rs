//! A type, as it was written or in its canonical form.

use super::api::{self, Api};
use super::{Cursor, ask};
use std::ffi::c_int;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum TypeKind {
    /// One that depends on a template's parameter or on an error, or as written a `typeof`.
    Unknown,
    Pointer,
    Reference,
    MemberPointer,
    Record,
    Typedef,
    Function,
    Array,
    Auto,
    Elaborated,
    Attributed,
    Atomic,
    Other,
}

#[derive(Clone, Copy)]
pub struct Type<'u> {
    pub(super) api: &'u Api,
    pub(super) raw: api::Type,
}

impl<'u> Type<'u> {
    /// The numbers are those of `CXTypeKind`.
    pub fn kind(self) -> TypeKind {
        match self.raw.kind {
            1 | 26 => TypeKind::Unknown,
            101 => TypeKind::Pointer,
            103 | 104 => TypeKind::Reference,
            105 => TypeKind::Record,
            107 => TypeKind::Typedef,
            110 | 111 => TypeKind::Function,
            112 | 114 | 115 => TypeKind::Array,
            117 => TypeKind::MemberPointer,
            118 => TypeKind::Auto,
            119 => TypeKind::Elaborated,
            163 | 178 => TypeKind::Attributed,
            177 => TypeKind::Atomic,
            _ => TypeKind::Other,
        }
    }

    fn to(self, raw: api::Type) -> Type<'u> {
        Type { raw, ..self }
    }

    /// The same for two that are written alike, or that are canonical and equal.
    pub fn id(self) -> usize {
        self.raw.data[0]
    }

    pub fn canonical(self) -> Type<'u> {
        self.to(ask!(self.getCanonicalType()))
    }

    pub fn spelling(self) -> String {
        self.api.string(ask!(self.getTypeSpelling()))
    }

    pub fn declaration(self) -> Cursor<'u> {
        Cursor { api: self.api, raw: ask!(self.getTypeDeclaration()) }
    }

    /// What it points at, holds, returns or adorns.
    pub fn inner(self) -> Option<Type<'u>> {
        Some(self.to(match self.kind() {
            TypeKind::Pointer | TypeKind::Reference => ask!(self.getPointeeType()),
            TypeKind::Array => ask!(self.getArrayElementType()),
            TypeKind::Function => ask!(self.getResultType()),
            TypeKind::Elaborated => ask!(self.Type_getNamedType()),
            TypeKind::Attributed => ask!(self.Type_getModifiedType()),
            TypeKind::Atomic => ask!(self.Type_getValueType()),
            _ => return None,
        }))
    }

    /// The inner type of its canonical form, if that is of this kind.
    pub fn behind(self, kind: TypeKind) -> Option<Type<'u>> {
        Some(self.canonical()).filter(|it| it.kind() == kind)?.inner()
    }

    pub fn parameters(self) -> Vec<Type<'u>> {
        let count = ask!(self.getNumArgTypes()).max(0) as u32;
        Vec::from_iter((0..count).map(|i| self.to(ask!(self.getArgType(i)))))
    }

    pub fn first_template_argument(self) -> Type<'u> {
        self.to(ask!(self.Type_getTemplateArgumentAsType(0)))
    }

    /// Without those of its bases.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn add(field: api::Cursor, all: &mut Vec<api::Cursor>) -> c_int {
            all.push(field);
            api::CONTINUE_VISIT
        }
        let (mut all, record) = (vec![], self.canonical());
        if record.kind() == TypeKind::Record {
            ask!(record.Type_visitFields(add, &mut all));
        }
        Vec::from_iter(all.into_iter().map(|raw| Cursor { api: self.api, raw }))
    }

    /// None unless it is a constant.
    pub fn size(self) -> Option<u64> {
        ask!(self.Type_getSizeOf()).try_into().ok()
    }

    pub fn is_const(self) -> bool {
        ask!(self.isConstQualifiedType()) != 0
    }

    pub fn is_volatile(self) -> bool {
        ask!(self.isVolatileQualifiedType()) != 0
    }
}
