//! The nodes of clang's syntax tree and their types, each of which leads to the other.

use super::api;
use super::unit::Unit;
use std::ffi::c_int;
use std::ops::Range;

/// Calls a function on a cursor or a type.
macro_rules! ask {
    ($of:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: it borrows its unit, and libclang answers a question that does not apply with
        // an invalid value.
        unsafe { ($of.unit.api.$function)($of.raw $(, $argument)*) }
    }};
}

impl Unit<'_> {
    /// What is at file scope, and each function that was instantiated.
    pub fn declarations(&self) -> Vec<Cursor<'_>> {
        // SAFETY: the handle is valid until the drop.
        let raw = unsafe { (self.api.getTranslationUnitCursor)(self.handle) };
        Cursor { unit: self, raw }.children()
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// A structured binding or a variable template's instance, among others.
    OtherDeclaration,
    Union,
    Field,
    Function,
    Variable,
    Parameter,
    Typedef,
    Method,
    Constructor,
    Destructor,
    Conversion,
    FunctionTemplate,
    TypeName,
    /// A class's, as it is written.
    Base,
    /// An implicit conversion, or what is left of an expression with an error, among others.
    OtherExpression,
    Name,
    Member,
    /// Of a constructor or an overloaded operator too.
    Call,
    Parentheses,
    Unary,
    Subscript,
    Binary,
    Conditional,
    Cast,
    CompoundLiteral,
    Braces,
    StatementExpression,
    Generic,
    New,
    Lambda,
    Requires,
    Block,
    Case,
    Switch,
    For,
    Goto,
    Return,
    Assembly,
    RangeFor,
    Other,
}

#[derive(Clone, Copy)]
pub struct Cursor<'u> {
    pub(super) unit: &'u Unit<'u>,
    pub(super) raw: api::Cursor,
}

impl<'u> Cursor<'u> {
    /// The numbers are those of `CXCursorKind`.
    pub fn kind(self) -> Kind {
        match self.raw.kind {
            1 => Kind::OtherDeclaration,
            3 => Kind::Union,
            6 => Kind::Field,
            8 => Kind::Function,
            9 => Kind::Variable,
            10 => Kind::Parameter,
            20 | 36 => Kind::Typedef,
            21 => Kind::Method,
            24 => Kind::Constructor,
            25 => Kind::Destructor,
            26 => Kind::Conversion,
            30 => Kind::FunctionTemplate,
            43 => Kind::TypeName,
            44 => Kind::Base,
            100 => Kind::OtherExpression,
            101 => Kind::Name,
            102 => Kind::Member,
            103 => Kind::Call,
            111 => Kind::Parentheses,
            112 => Kind::Unary,
            113 => Kind::Subscript,
            114 | 115 => Kind::Binary,
            116 => Kind::Conditional,
            117 | 124..=128 => Kind::Cast,
            118 => Kind::CompoundLiteral,
            119 | 155 => Kind::Braces,
            121 => Kind::StatementExpression,
            122 => Kind::Generic,
            134 => Kind::New,
            144 => Kind::Lambda,
            154 => Kind::Requires,
            202 => Kind::Block,
            203 | 204 => Kind::Case,
            206 => Kind::Switch,
            209 => Kind::For,
            210 => Kind::Goto,
            214 => Kind::Return,
            215 => Kind::Assembly,
            225 => Kind::RangeFor,
            _ => Kind::Other,
        }
    }

    pub fn is_expression(self) -> bool {
        // SAFETY: it only compares the number.
        unsafe { (self.unit.api.isExpression)(self.raw.kind) != 0 }
    }

    pub fn is_declaration(self) -> bool {
        // SAFETY: it only compares the number.
        unsafe { (self.unit.api.isDeclaration)(self.raw.kind) != 0 }
    }

    pub fn is_function(self) -> bool {
        use Kind::*;
        matches!(
            self.kind(),
            Function | Method | Constructor | Destructor | Conversion | FunctionTemplate
        )
    }

    pub fn is_copy_or_move_constructor(self) -> bool {
        ask!(self.CXXConstructor_isCopyConstructor()) != 0
            || ask!(self.CXXConstructor_isMoveConstructor()) != 0
    }

    fn to(self, raw: api::Cursor) -> Cursor<'u> {
        Cursor { raw, ..self }
    }

    pub fn children(self) -> Vec<Cursor<'u>> {
        extern "C" fn add(child: api::Cursor, _: api::Cursor, all: &mut Vec<api::Cursor>) -> c_int {
            all.push(child);
            api::CONTINUE_VISIT
        }
        let mut all = vec![];
        ask!(self.visitChildren(add, &mut all));
        Vec::from_iter(all.into_iter().map(|it| self.to(it)))
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Cursor<'u>> {
        Vec::from_iter(self.children().into_iter().filter(|it| it.is_expression()))
    }

    /// A call's, with the object of an operator and without that of another member function.
    pub fn arguments(self) -> Vec<Cursor<'u>> {
        let count = ask!(self.Cursor_getNumArguments()).max(0) as u32;
        Vec::from_iter((0..count).map(|i| self.to(ask!(self.Cursor_getArgument(i)))))
    }

    /// A function's, or a function template's.
    pub fn parameters(self) -> Vec<Cursor<'u>> {
        Vec::from_iter(self.children().into_iter().filter(|it| it.kind() == Kind::Parameter))
    }

    pub fn first_declaration(self) -> Cursor<'u> {
        self.to(ask!(self.getCanonicalCursor()))
    }

    /// The same for all declarations of one thing, and for all cursors of one expression.
    pub fn id(self) -> usize {
        if self.is_declaration() { self.first_declaration().raw.data[0] } else { self.raw.data[1] }
    }

    /// For a declaration, that of its name.
    pub fn offset(self) -> Option<usize> {
        self.unit.offset(ask!(self.getCursorLocation()))
    }

    pub fn extent(self) -> Option<Range<usize>> {
        let extent = ask!(self.getCursorExtent());
        // SAFETY: these only take the extent apart.
        let (start, end) =
            unsafe { ((self.unit.api.getRangeStart)(extent), (self.unit.api.getRangeEnd)(extent)) };
        Some(self.unit.offset(start)?..self.unit.offset(end)?)
    }

    pub fn name(self) -> String {
        self.unit.api.string(ask!(self.getCursorSpelling()))
    }

    pub fn symbol(self) -> String {
        self.unit.api.string(ask!(self.Cursor_getMangling()))
    }

    /// For a typedef, what it stands for.
    pub fn ty(self) -> Type<'u> {
        let raw = match self.kind() {
            Kind::Typedef => ask!(self.getTypedefDeclUnderlyingType()),
            _ => ask!(self.getCursorType()),
        };
        Type { unit: self.unit, raw }
    }

    /// What a name stands for, or what a call calls.
    pub fn referenced(self) -> Cursor<'u> {
        self.to(ask!(self.getCursorReferenced()))
    }

    /// What a name may stand for, where clang has not chosen.
    pub fn overloads(self) -> Vec<Cursor<'u>> {
        let set = self.referenced();
        let count = ask!(set.getNumOverloadedDecls());
        Vec::from_iter((0..count).map(|i| self.to(ask!(set.getOverloadedDecl(i)))))
    }

    /// The class, namespace or function that declares it.
    pub fn owner(self) -> Cursor<'u> {
        self.to(ask!(self.getCursorSemanticParent()))
    }

    /// What it was instantiated from.
    pub fn template(self) -> Option<Cursor<'u>> {
        Some(self.to(ask!(self.getSpecializedCursorTemplate()))).filter(|it| it.is_declaration())
    }

    /// In bytes, from the start of the field's own struct.
    pub fn field_offset(self) -> i64 {
        ask!(self.Cursor_getOffsetOfField()) / 8
    }

    pub fn has_static_storage(self) -> bool {
        ask!(self.Cursor_hasVarDeclGlobalStorage()) == 1
    }

    pub fn is_extern(self) -> bool {
        ask!(self.Cursor_hasVarDeclExternalStorage()) == 1
    }
}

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

/// As it was written, or in its canonical form.
#[derive(Clone, Copy)]
pub struct Type<'u> {
    unit: &'u Unit<'u>,
    raw: api::Type,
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
        self.unit.api.string(ask!(self.getTypeSpelling()))
    }

    pub fn declaration(self) -> Cursor<'u> {
        Cursor { unit: self.unit, raw: ask!(self.getTypeDeclaration()) }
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
        Vec::from_iter(all.into_iter().map(|raw| Cursor { unit: self.unit, raw }))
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
