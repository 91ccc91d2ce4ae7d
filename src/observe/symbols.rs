//! Names for code addresses, from the symbol tables of the loaded objects' files.

use crate::abi::objects;
use crate::arch::weak_symbols;
use core::ffi::{CStr, c_char, c_int};
use core::ptr::null_mut;
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSymbol, ReadCache, SymbolKind};
use std::collections::BTreeMap;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Gives each address its function's name, or else its file and offset.
pub fn resolve(addresses: impl Iterator<Item = usize>) -> BTreeMap<usize, String> {
    let mut names: BTreeMap<_, _> = addresses.map(|ip| (ip, format!("{ip:#x}"))).collect();
    let mut files = Vec::new();
    objects::for_each(|object| {
        let path = match object.path().to_bytes() {
            b"" => std::env::current_exe().unwrap_or_default(),
            path => PathBuf::from(OsStr::from_bytes(path)),
        };
        let file_name = path.file_name().unwrap_or_default().display();
        let mut is_used = false;
        for (ip, name) in names.iter_mut().filter(|(ip, _)| object.contains(**ip)) {
            *name = format!("{file_name}+{:#x}", ip - object.base());
            is_used = true;
        }
        if is_used {
            files.push((path, object.base()));
        }
    });
    for (path, base) in files {
        name_functions(&path, base, &mut names);
    }
    names
}

fn name_functions(path: &Path, base: usize, names: &mut BTreeMap<usize, String>) -> Option<()> {
    let data = ReadCache::new(std::fs::File::open(path).ok()?);
    let file = ElfFile64::<NativeEndian, _>::parse(&data).ok()?;
    let symbols = file.dynamic_symbols().chain(file.symbols());
    for symbol in
        symbols.filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.is_definition())
    {
        let start = base.wrapping_add(symbol.address() as usize);
        for (_, name) in names.range_mut(start..start.saturating_add(symbol.size() as usize)) {
            *name = demangle(symbol.name_bytes().ok()?);
        }
    }
    Some(())
}

weak_symbols! {
    fn demangler() -> ["__cxa_demangle"]
}

/// A program with mangled names has a C++ runtime, which can read them.
fn demangle(name: &[u8]) -> String {
    type Demangle =
        unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;
    // SAFETY: that is its signature in cxxabi.h, and its result is null or a string from `malloc`.
    let readable = || unsafe {
        let demangle = core::mem::transmute::<usize, Option<Demangle>>(demangler()[0])?;
        let mangled = CString::new(name).ok().filter(|_| name.starts_with(b"_Z"))?;
        let text = core::ptr::NonNull::new(demangle(
            mangled.as_ptr(),
            null_mut(),
            null_mut(),
            null_mut(),
        ))?;
        let name = CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned();
        libc::free(text.as_ptr().cast());
        Some(name)
    };
    readable().unwrap_or_else(|| String::from_utf8_lossy(name).into_owned())
}
