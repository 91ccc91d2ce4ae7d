//! Names for places in the program, from the symbol tables of the loaded objects' files.

use crate::abi::{Library, Place, objects};
use crate::arch::weak_symbols;
use caracal_common::names::{self, LAMBDA, Name};
use core::ffi::{CStr, c_char, c_int};
use core::mem::transmute;
use core::ptr::{NonNull, null_mut};
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSymbol, ReadCache, SymbolKind};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

weak_symbols! {
    fn linked_demangler() -> ["__cxa_demangle"]
}

/// What is known of an address: its file and offset at least.
struct Address {
    location: String,
    symbol: Option<String>,
}

struct Symbols {
    addresses: BTreeMap<usize, Address>,
    /// A program with mangled names has a C++ runtime, which can read them. It may have come by
    /// `dlopen`.
    demangler: usize,
}

/// Gives each place the name of the user's function, or else its file and offset.
pub fn resolve(places: impl Iterator<Item = Place>) -> BTreeMap<Place, String> {
    let mut distinct = BTreeSet::new();
    distinct.extend(places);
    let symbols = Symbols::of(distinct.iter().flat_map(|place| [place.ip, place.hint]));
    distinct.into_iter().map(|place| (place, symbols.name(place))).collect()
}

impl Symbols {
    fn of(addresses: impl Iterator<Item = usize>) -> Symbols {
        let unknown = |ip| (ip, Address { location: format!("{ip:#x}"), symbol: None });
        let (addresses, [demangler]) = (addresses.map(unknown).collect(), linked_demangler());
        let (mut symbols, mut files) = (Symbols { addresses, demangler }, Vec::new());
        objects::for_each(|object| {
            let path = match object.path().to_bytes() {
                b"" => std::env::current_exe().unwrap_or_default(),
                path => PathBuf::from(OsStr::from_bytes(path)),
            };
            let file_name = path.file_name().unwrap_or_default().display();
            let mut is_used = false;
            for (ip, it) in symbols.addresses.iter_mut().filter(|(ip, _)| object.contains(**ip)) {
                it.location = format!("{file_name}+{:#x}", ip - object.base());
                is_used = true;
            }
            if is_used {
                files.push((path, object.base()));
            }
        });
        for (path, base) in files {
            symbols.read(&path, base);
            if symbols.demangler == 0 {
                let library = Library::holding(base);
                symbols.demangler = library.map_or(0, |it| it.symbol(c"__cxa_demangle"));
            }
        }
        symbols
    }

    fn read(&mut self, path: &Path, base: usize) -> Option<()> {
        let data = ReadCache::new(std::fs::File::open(path).ok()?);
        let file = ElfFile64::<NativeEndian, _>::parse(&data).ok()?;
        let symbols = file.dynamic_symbols().chain(file.symbols());
        for symbol in symbols.filter(|it| it.kind() == SymbolKind::Text && it.is_definition()) {
            let start = base.wrapping_add(symbol.address() as usize);
            let code = start..start.saturating_add(symbol.size() as usize);
            for (_, address) in self.addresses.range_mut(code) {
                address.symbol = Some(String::from_utf8_lossy(symbol.name_bytes().ok()?).into());
            }
        }
        Some(())
    }

    fn name(&self, place: Place) -> String {
        let [own, hint] = [place.ip, place.hint].map(|ip| &self.addresses[&ip]);
        let Some(symbol) = &own.symbol else { return own.location.clone() };
        let users = |symbol: &String| names::of(symbol, |mangled| self.demangle(mangled));
        match users(symbol).or_else(|| users(hint.symbol.as_ref()?)) {
            // A C++ scope is a lambda only to the compiler.
            Some(Name { function, part: Some(LAMBDA) }) => function,
            Some(name) => name.to_string(),
            None if symbol.contains("split") => "parallel loop".into(),
            None => self.demangle(symbol).unwrap_or(symbol.clone()),
        }
    }

    fn demangle(&self, name: &str) -> Option<String> {
        type Demangle =
            unsafe extern "C" fn(*const c_char, *mut c_char, *mut usize, *mut c_int) -> *mut c_char;
        let mangled = CString::new(name).ok().filter(|_| name.starts_with("_Z"))?;
        // SAFETY: that is its signature in cxxabi.h, and its result is null or a string from `malloc`.
        unsafe {
            let demangle = transmute::<usize, Option<Demangle>>(self.demangler)?;
            let text =
                NonNull::new(demangle(mangled.as_ptr(), null_mut(), null_mut(), null_mut()))?;
            let name = CStr::from_ptr(text.as_ptr()).to_string_lossy().into_owned();
            libc::free(text.as_ptr().cast());
            Some(name)
        }
    }
}
