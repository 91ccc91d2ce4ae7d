//! Looks symbols up in an object that is loaded already.

use super::objects;
use crate::arch::weak_symbols;
use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::{MaybeUninit, transmute};
use object::read::elf::ElfFile64;
use object::{NativeEndian, Object, ObjectSymbol, ReadCache};

weak_symbols! {
    /// Weak, so that a static link neither pulls them in nor warns about them.
    fn loader() -> ["dladdr", "dlopen", "dlsym"]
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Loader {
    dladdr: unsafe extern "C" fn(usize, *mut libc::Dl_info) -> c_int,
    dlopen: unsafe extern "C" fn(*const c_char, c_int) -> *mut c_void,
    dlsym: unsafe extern "C" fn(*mut c_void, *const c_char) -> usize,
}

/// It is never closed, so the library stays loaded.
pub struct Library(Loader, *mut c_void);

impl Library {
    /// The one that has `address` in it. The program is no library.
    pub fn holding(address: usize) -> Option<Library> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: the three are called as dlfcn.h declares them.
        unsafe {
            let loader = (!loader().contains(&0)).then(|| transmute::<[_; 3], Loader>(loader()))?;
            if (loader.dladdr)(address, info.as_mut_ptr()) == 0 {
                return None;
            }
            let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
            let handle = (loader.dlopen)(info.assume_init().dli_fname, flags);
            (!handle.is_null()).then_some(Library(loader, handle))
        }
    }

    /// 0 if neither it nor a library that it needs has the symbol.
    pub fn symbol(&self, name: &CStr) -> usize {
        // SAFETY: the handle is open, and the name is a string.
        unsafe { (self.0.dlsym)(self.1, name.as_ptr()) }
    }
}

/// The addresses of symbols that the program defines, if `address` is the program's and its file has not
/// been stripped.
#[cold]
#[inline(never)]
pub fn unexported<const N: usize>(address: usize, names: [&CStr; N]) -> Option<[usize; N]> {
    let mut program = None;
    objects::for_each(|object| {
        if object.path().is_empty() && object.contains(address) {
            program = Some(object.base());
        }
    });
    let base = program?;
    let data = ReadCache::new(std::fs::File::open("/proc/self/exe").ok()?);
    let file = ElfFile64::<NativeEndian, _>::parse(&data).ok()?;
    let find =
        |name: &CStr| file.symbol_by_name_bytes(name.to_bytes()).filter(|it| it.is_definition());
    Some(names.map(|name| find(name).map_or(0, |it| base.wrapping_add(it.address() as usize))))
}
