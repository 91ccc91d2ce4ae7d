//! The executable and the shared libraries that are loaded.

use object::{Object as _, ObjectSymbol, ReadCache};
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct Object {
    pub path: PathBuf,
    /// What the loader added to the file's addresses.
    pub bias: usize,
    pub span: Range<usize>,
    /// The calling thread's.
    pub thread_locals: Range<usize>,
}

impl Object {
    /// Whether it imports or exports the symbol.
    pub fn names(&self, symbol: &[u8]) -> bool {
        let Ok(file) = File::open(&self.path).map(ReadCache::new) else { return false };
        let Ok(file) = object::File::parse(&file) else { return false };
        file.dynamic_symbols().any(|it| it.name_bytes() == Ok(symbol))
    }
}

/// Takes the loader's lock, so the caller must not hold `shared()`.
pub fn objects() -> Vec<Object> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, all: *mut c_void) -> c_int {
        // SAFETY: the loader describes an object, and `all` is the vector below.
        let (info, all, name, headers) = unsafe {
            let info = &*info;
            let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
            (info, &mut *all.cast::<Vec<Object>>(), CStr::from_ptr(info.dlpi_name), headers)
        };
        let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
        let bias = info.dlpi_addr as usize;
        let start = of_type(libc::PT_LOAD).map(|load| load.p_vaddr).min().unwrap_or(0) as usize;
        let end = of_type(libc::PT_LOAD).map(|load| load.p_vaddr + load.p_memsz).max().unwrap_or(0)
            as usize;
        let locals = info.dlpi_tls_data.addr();
        let size = of_type(libc::PT_TLS)
            .next()
            .filter(|_| locals != 0)
            .map_or(0, |tls| tls.p_memsz as usize);
        let name = if name.is_empty() { c"/proc/self/exe" } else { name };
        let path = OsStr::from_bytes(name.to_bytes()).into();
        all.push(Object {
            path,
            bias,
            span: bias + start..bias + end,
            thread_locals: locals..locals + size,
        });
        0
    }
    let mut all = Vec::new();
    // SAFETY: `visit` takes this vector.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut all).cast()) };
    all
}

pub fn object_at(address: usize) -> Option<Object> {
    objects().into_iter().find(|object| object.span.contains(&address))
}

/// An address in this library.
pub fn own_code() -> usize {
    own_code as fn() -> usize as usize
}

pub fn is_own(address: usize) -> bool {
    object_at(address).is_some_and(|object| object.span.contains(&own_code()))
}

/// The symbol of an exported function.
pub fn exported_at(address: usize) -> Option<CString> {
    // SAFETY: any bits are a `Dl_info`, and the loader gives a string or null.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &mut info);
        (!info.dli_sname.is_null()).then(|| CStr::from_ptr(info.dli_sname).into())
    }
}

/// Whether this only stands for another object's function, as in an executable that is not position-independent.
pub fn is_stub(function: usize) -> bool {
    const RTLD_DL_SYMENT: c_int = 1;
    let mut symbol = std::ptr::null_mut();
    // SAFETY: any bits are a `Dl_info`, and the loader gives an entry of a symbol table or null.
    unsafe {
        libc::dladdr1(
            function as *const c_void,
            &mut std::mem::zeroed(),
            &mut symbol,
            RTLD_DL_SYMENT,
        );
        symbol
            .cast::<libc::Elf64_Sym>()
            .as_ref()
            .is_some_and(|it| it.st_shndx == object::elf::SHN_UNDEF)
    }
}

/// The calling thread's stack, or nothing if the C library cannot tell.
pub fn own_stack() -> Range<usize> {
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the attributes are used only if they were initialised.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + size
}
