//! Asks clang about names and types. The library is loaded when a file first needs it, and no other
//! part of the compiler calls it.

mod api;
mod precompiled;
mod tree;
mod unit;

pub use precompiled::Precompiled;
pub use tree::{Cursor, Kind, Type, TypeKind};
pub use unit::Unit;

use anyhow::{Context, Result, ensure};
use api::Api;
use libloading::Library;
use std::ffi::{CString, OsStr, OsString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::ptr::null_mut;

pub struct Libclang(Api);

impl Libclang {
    /// The library is never unloaded, since it leaves handlers for signals and for exit.
    pub fn open(path: &OsStr) -> Result<Libclang> {
        // SAFETY: libclang's initialisers ask nothing of the program that loads it.
        let library = unsafe { Library::new(path) }?;
        Ok(Libclang(Api::new(Box::leak(Box::new(library)))?))
    }

    pub fn major_version(&self) -> Option<u32> {
        // SAFETY: it takes nothing.
        let text = self.0.string(unsafe { (self.0.getClangVersion)() });
        text.split_once("version ")?.1.split('.').next()?.parse().ok()
    }

    /// `options` are those of clang's driver, and must name the language. What is `precompiled` is
    /// loaded if the text has it unchanged, and is then left out of the unit's declarations.
    pub fn parse(
        &self,
        options: &[OsString],
        text: &[u8],
        precompiled: Option<&Precompiled>,
    ) -> Result<Unit<'_>> {
        let Some((with, (rest, starts))) =
            precompiled.and_then(|it| Some((it, it.take_from(text)?)))
        else {
            return self.parse_all(options, text);
        };
        // The driver adds options of its own, such as the processor's, which the header may lack.
        let loading = ["-Xclang", "-fno-validate-pch", "-Xclang", "-include-pch", "-Xclang"]
            .map(OsString::from);
        let options = [options, &loading, &[with.header.clone().into()]].concat();
        let mut unit = self.parse_all(&options, &rest)?;
        let source = CString::new(with.source.as_os_str().as_bytes())?;
        // SAFETY: the handle is valid, and the name ends in a null.
        unit.precompiled = unsafe { (self.0.getFile)(unit.handle, source.as_ptr()) };
        ensure!(!unit.precompiled.is_null(), "libclang cannot find {}", with.source.display());
        unit.starts = starts;
        Ok(unit)
    }

    fn parse_all(&self, options: &[OsString], text: &[u8]) -> Result<Unit<'_>> {
        let options = options.iter().map(|it| CString::new(it.as_bytes()));
        let options = options.collect::<Result<Vec<_>, _>>()?;
        let pointers = Vec::from_iter(options.iter().map(|it| it.as_ptr()));
        let count = c_int::try_from(pointers.len()).context("there are too many options")?;
        let name = c"/caracal-parse".as_ptr();
        let file = api::UnsavedFile { name, contents: text.as_ptr(), length: text.len() as _ };
        let (api, flags) = (&self.0, api::INCLUDE_ATTRIBUTED_TYPES);
        // SAFETY: the counts are those of the arrays, and libclang copies what it keeps.
        let unit = unsafe {
            // Only with the first option are instantiated functions children of the unit.
            let index = (api.createIndex)(1, 0);
            let handle =
                (api.parseTranslationUnit)(index, name, pointers.as_ptr(), count, &file, 1, flags);
            Unit { api, index, handle, precompiled: null_mut(), starts: vec![] }
        };
        ensure!(!unit.handle.is_null(), "libclang fails on this file, or refuses its options");
        Ok(unit)
    }
}
