//! The part of `clang-c/Index.h` that we call. libclang keeps all of it stable.

use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_ulong, c_void};

pub type Handle = *mut c_void;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Cursor {
    pub kind: c_int,
    extra: c_int,
    pub data: [usize; 3],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Type {
    pub kind: c_int,
    pub data: [usize; 2],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Text(usize, c_uint);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Location([usize; 2], c_uint);

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Extent([usize; 2], c_uint, c_uint);

#[repr(C)]
pub struct UnsavedFile {
    pub name: *const c_char,
    pub contents: *const u8,
    pub length: c_ulong,
}

pub const CONTINUE_VISIT: c_int = 1;
pub const INCLUDE_ATTRIBUTED_TYPES: c_uint = 0x1000;
pub const SEVERITY_OF_ERROR: c_int = 3;

type ChildVisitor = extern "C" fn(Cursor, Cursor, &mut Vec<Cursor>) -> c_int;
type FieldVisitor = extern "C" fn(Cursor, &mut Vec<Cursor>) -> c_int;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Api {
            pub fn new(library: &'static Library) -> Result<Api, libloading::Error> {
                // SAFETY: each has the type that Index.h gives it, and the library stays loaded.
                unsafe { Ok(Api { $($name: *library.get(concat!("clang_", stringify!($name)).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    getClangVersion() -> Text;
    getCString(Text) -> *const c_char;
    disposeString(Text);

    createIndex(c_int, c_int) -> Handle;
    disposeIndex(Handle);
    parseTranslationUnit(Handle, *const c_char, *const *const c_char, c_int, &UnsavedFile, c_uint, c_uint) -> Handle;
    disposeTranslationUnit(Handle);
    getTranslationUnitCursor(Handle) -> Cursor;
    getFile(Handle, *const c_char) -> Handle;
    File_isEqual(Handle, Handle) -> c_int;

    getDiagnosticSetFromTU(Handle) -> Handle;
    getChildDiagnostics(Handle) -> Handle;
    getNumDiagnosticsInSet(Handle) -> c_uint;
    getDiagnosticInSet(Handle, c_uint) -> Handle;
    getDiagnosticSeverity(Handle) -> c_int;
    getDiagnosticSpelling(Handle) -> Text;
    getDiagnosticLocation(Handle) -> Location;

    getRangeStart(Extent) -> Location;
    getRangeEnd(Extent) -> Location;
    getFileLocation(Location, &mut Handle, *mut c_uint, *mut c_uint, &mut c_uint);

    visitChildren(Cursor, ChildVisitor, &mut Vec<Cursor>) -> c_uint;
    isExpression(c_int) -> c_uint;
    isDeclaration(c_int) -> c_uint;
    getCursorLocation(Cursor) -> Location;
    getCursorExtent(Cursor) -> Extent;
    getCursorSpelling(Cursor) -> Text;
    getCursorType(Cursor) -> Type;
    getCursorReferenced(Cursor) -> Cursor;
    getCanonicalCursor(Cursor) -> Cursor;
    getCursorSemanticParent(Cursor) -> Cursor;
    getSpecializedCursorTemplate(Cursor) -> Cursor;
    getTypedefDeclUnderlyingType(Cursor) -> Type;
    getNumOverloadedDecls(Cursor) -> c_uint;
    getOverloadedDecl(Cursor, c_uint) -> Cursor;
    CXXConstructor_isCopyConstructor(Cursor) -> c_uint;
    CXXConstructor_isMoveConstructor(Cursor) -> c_uint;
    Cursor_getNumArguments(Cursor) -> c_int;
    Cursor_getArgument(Cursor, c_uint) -> Cursor;
    Cursor_getMangling(Cursor) -> Text;
    Cursor_getOffsetOfField(Cursor) -> i64;
    Cursor_hasVarDeclGlobalStorage(Cursor) -> c_int;
    Cursor_hasVarDeclExternalStorage(Cursor) -> c_int;

    getTypeSpelling(Type) -> Text;
    getCanonicalType(Type) -> Type;
    getTypeDeclaration(Type) -> Cursor;
    getPointeeType(Type) -> Type;
    getArrayElementType(Type) -> Type;
    getResultType(Type) -> Type;
    getNumArgTypes(Type) -> c_int;
    getArgType(Type, c_uint) -> Type;
    isConstQualifiedType(Type) -> c_uint;
    isVolatileQualifiedType(Type) -> c_uint;
    Type_getNamedType(Type) -> Type;
    Type_getModifiedType(Type) -> Type;
    Type_getValueType(Type) -> Type;
    Type_getTemplateArgumentAsType(Type, c_uint) -> Type;
    Type_getSizeOf(Type) -> i64;
    Type_visitFields(Type, FieldVisitor, &mut Vec<Cursor>) -> c_uint;
}

impl Api {
    /// Takes a string that libclang has just given.
    pub fn string(&self, text: Text) -> String {
        // SAFETY: the characters, which may be null, last until the one disposal.
        unsafe {
            let characters = (self.getCString)(text).as_ref();
            let copy = characters.map(|it| CStr::from_ptr(it).to_string_lossy().into_owned());
            (self.disposeString)(text);
            copy.unwrap_or_default()
        }
    }
}
