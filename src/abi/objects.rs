//! The objects that are loaded in this process, as the dynamic loader describes them.

use crate::arch::weak_symbols;
use crate::sync::{AtomicBool, Relaxed};
use core::ffi::{CStr, c_char, c_int, c_void};
use core::slice;
use libc::{Elf64_Ehdr, Elf64_Phdr, Elf64_Rela, Elf64_Sym, dl_phdr_info};

// Tags of the dynamic section, from the ELF specification.
const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_STRSZ: usize = 10;
const DT_JMPREL: usize = 23;
/// The type of a symbol.
const STT_TLS: u8 = 6;

pub struct Object<'a> {
    path: &'a CStr,
    base: usize,
    segments: &'a [Elf64_Phdr],
}

static HAS_FORKED: AtomicBool = AtomicBool::new(false);

/// `dl_iterate_phdr` holds a lock that `fork` does not reset, so in a child it can wait for ever.
pub fn avoid_the_loaders_lock() {
    HAS_FORKED.store(true, Relaxed);
}

/// A number that rises whenever an object is loaded, if it can be had.
pub fn loads() -> Option<u64> {
    unsafe extern "C" fn first(info: *mut dl_phdr_info, _: usize, loads: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and our own argument.
        unsafe { *loads.cast() = Some((*info).dlpi_adds) };
        1
    }

    let mut loads: Option<u64> = None;
    if !HAS_FORKED.load(Relaxed) {
        // SAFETY: `first` gets the argument that it expects.
        unsafe { libc::dl_iterate_phdr(Some(first), (&raw mut loads).cast()) };
    }
    loads
}

pub fn for_each(mut visit: impl FnMut(Object)) {
    type Visit<'a> = &'a mut dyn FnMut(Object);

    unsafe extern "C" fn call(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and our own argument.
        unsafe {
            let dl_phdr_info { dlpi_name, dlpi_addr, dlpi_phdr, dlpi_phnum, .. } = *info;
            let segments = slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into());
            let path = CStr::from_ptr(dlpi_name);
            (*visit.cast::<Visit>())(Object { path, base: dlpi_addr as usize, segments });
        }
        0
    }

    if HAS_FORKED.load(Relaxed) {
        return for_each_unlocked(visit);
    }
    let mut visit: Visit = &mut visit;
    // SAFETY: `call` gets the argument that it expects.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

pub fn any(test: impl Fn(&Object) -> bool) -> bool {
    let mut is_any = false;
    for_each(|object| is_any = is_any || test(&object));
    is_any
}

weak_symbols! {
    fn debug() -> ["_r_debug"]
}

/// Walks the list that the loader keeps for debuggers, as `link.h` declares it.
fn for_each_unlocked(mut visit: impl FnMut(Object)) {
    #[repr(C)]
    struct LinkMap {
        base: usize,
        name: *const c_char,
        dynamic: usize,
        next: *const LinkMap,
    }
    #[repr(C)]
    struct Debug {
        version: c_int,
        first: *const LinkMap,
        breakpoint: usize,
        /// 0 unless an object is being added or removed.
        state: c_int,
    }

    // SAFETY: a consistent list holds mapped objects. The kernel says where the program's headers
    // are, and a shared object that is linked at address 0 starts with its own.
    unsafe {
        let Some(debug) = (debug()[0] as *const Debug).as_ref().filter(|it| it.state == 0) else {
            return;
        };
        for map in core::iter::successors(debug.first.as_ref(), |map| map.next.as_ref()) {
            let (first, count) = if core::ptr::eq(map, debug.first) {
                (libc::getauxval(libc::AT_PHDR), libc::getauxval(libc::AT_PHNUM))
            } else if let Some(header) = (map.base as *const Elf64_Ehdr).as_ref() {
                (map.base as u64 + header.e_phoff, header.e_phnum.into())
            } else {
                continue;
            };
            let segments = slice::from_raw_parts(first as *const Elf64_Phdr, count as usize);
            visit(Object { path: CStr::from_ptr(map.name), base: map.base, segments });
        }
    }
}

impl Object<'_> {
    pub fn file_name(&self) -> &[u8] {
        self.path().to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default()
    }

    /// Empty for the executable.
    pub fn path(&self) -> &CStr {
        self.path
    }

    pub fn base(&self) -> usize {
        self.base
    }

    /// An upper bound on the thread-local variables that it gives a new thread.
    pub fn thread_local_bytes(&self) -> usize {
        self.segment(libc::PT_TLS).map_or(0, |tls| tls.p_memsz + tls.p_align) as usize
    }

    /// Whether glibc makes threads' stacks executable for it. On x86-64 an object that does not say
    /// is taken to need that, except for the kernel's own.
    pub fn needs_executable_stack(&self) -> bool {
        // SAFETY: `getauxval` has no precondition.
        let is_vdso = || self.contains(unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as usize);
        match self.segment(libc::PT_GNU_STACK) {
            Some(stack) => stack.p_flags & libc::PF_X != 0,
            None => cfg!(target_arch = "x86_64") && !is_vdso(),
        }
    }

    fn segment(&self, kind: u32) -> Option<&Elf64_Phdr> {
        self.segments.iter().find(|segment| segment.p_type == kind)
    }

    pub fn contains(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.base()) as u64;
        let mut loaded = self.segments.iter().filter(|segment| segment.p_type == libc::PT_LOAD);
        loaded.any(|segment| offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz)
    }

    /// The values that the dynamic section has for `tag`.
    fn dynamic(&self, tag: usize) -> impl Iterator<Item = usize> {
        let entries: &[[usize; 2]] = self.segment(libc::PT_DYNAMIC).map_or(&[], |segment| {
            let start = self.base().wrapping_add(segment.p_vaddr as usize) as *const _;
            // SAFETY: the segment is mapped, and is an array of tags and values.
            unsafe { slice::from_raw_parts(start, segment.p_memsz as usize / 16) }
        });
        let entries = entries.iter().take_while(|entry| entry[0] != DT_NULL);
        entries.filter(move |entry| entry[0] == tag).map(|entry| entry[1])
    }

    /// Where the table is that the dynamic section has under `tag`.
    fn address_of(&self, tag: usize) -> Option<usize> {
        let address = self.dynamic(tag).next()?;
        // The loader relocates such an entry only if the section is writable.
        [address, address.wrapping_add(self.base())].into_iter().find(|&it| self.contains(it))
    }

    /// # Safety
    /// The tags give the address of a table of `T`, and its size in bytes.
    unsafe fn table<T>(&self, tag: usize, size: usize) -> Option<&[T]> {
        let (start, bytes) = (self.address_of(tag)?, self.dynamic(size).next()?);
        // SAFETY: the table is in a loaded segment.
        Some(unsafe { slice::from_raw_parts(start as *const T, bytes / size_of::<T>()) })
    }

    /// The names of the object's dynamic symbols and libraries.
    fn strings(&self) -> Option<&[u8]> {
        // SAFETY: by the specification.
        unsafe { self.table(DT_STRTAB, DT_STRSZ) }
    }

    /// The thread-local variables that the loader has found for its code.
    pub fn imported_thread_locals(&self) -> impl Iterator<Item = &CStr> {
        // SAFETY: by the specification. Both processors have only relocations with addends.
        let relocations = [(DT_RELA, DT_RELASZ), (DT_JMPREL, DT_PLTRELSZ)]
            .map(|(tag, size)| unsafe { self.table::<Elf64_Rela>(tag, size) }.unwrap_or_default());
        let (symbols, strings) = (self.address_of(DT_SYMTAB), self.strings());
        relocations.into_iter().flatten().filter_map(move |relocation| {
            // SAFETY: a relocation names an entry of the table.
            let symbol =
                unsafe { &*(symbols? as *const Elf64_Sym).add((relocation.r_info >> 32) as usize) };
            let name = (symbol.st_info & 0xf == STT_TLS).then_some(symbol.st_name as usize)?;
            CStr::from_bytes_until_nul(strings?.get(name..)?).ok()
        })
    }

    /// Whether this library is part of it.
    pub fn is_ours(&self) -> bool {
        self.contains(avoid_the_loaders_lock as *const () as usize)
    }

    /// Whether it needs a Cilk runtime, is the program, or has this library in it. Cheap to tell.
    pub fn links_to_runtime(&self) -> bool {
        let is_runtime = |name: usize| {
            self.strings()
                .and_then(|all| all.get(name..))
                .is_some_and(|it| it.starts_with(b"libopencilk"))
        };
        self.path().is_empty() || self.is_ours() || self.dynamic(DT_NEEDED).any(is_runtime)
    }

    /// For any other object: whether it uses a Cilk runtime all the same, and is not one itself. This
    /// reads all its names.
    pub fn is_underlinked(&self) -> bool {
        self.has_string(b"__cilkrts_") && !self.names("__cilk_personality_internal")
    }

    /// Whether this is part of any name in its dynamic section.
    pub fn has_string(&self, wanted: &[u8]) -> bool {
        let strings = self.strings().unwrap_or_default();
        let (haystack, needle) = (strings.as_ptr().cast(), wanted.as_ptr().cast());
        // SAFETY: both are valid for their lengths.
        !unsafe { libc::memmem(haystack, strings.len(), needle, wanted.len()) }.is_null()
    }

    /// Whether the object's code uses this symbol of ours. A copy relocation turns an import into a
    /// definition, so either counts.
    pub fn names(&self, name: &str) -> bool {
        if self.is_ours() {
            return linked_statically(name);
        }
        let mut terminated = [0; 64];
        terminated[..name.len()].copy_from_slice(name.as_bytes());
        self.has_string(&terminated[..=name.len()])
    }

    /// Makes null the initial value of the object's thread-local word that starts as `value`.
    pub fn clear_thread_local(&self, value: usize) {
        let span = |kind| {
            let segment = self.segment(kind)?;
            let start = self.base().wrapping_add(segment.p_vaddr as usize);
            Some(
                start
                    ..start
                        + if kind == libc::PT_TLS { segment.p_filesz } else { segment.p_memsz }
                            as usize,
            )
        };
        // SAFETY: the image is mapped. The loader has protected the whole pages of the part that is
        // read-only after relocation, and that is put back.
        unsafe {
            let image = span(libc::PT_TLS).unwrap_or_default();
            let words = image.start.next_multiple_of(8)..image.end / 8 * 8;
            let Some(word) = words.step_by(8).find(|&word| *(word as *const usize) == value) else {
                return;
            };
            let size = libc::getauxval(libc::AT_PAGESZ) as usize;
            let page = word / size * size;
            let is_protected = span(libc::PT_GNU_RELRO)
                .is_some_and(|it| it.contains(&word) && page + size <= it.end);
            let protect =
                |access| !is_protected || libc::mprotect(page as *mut _, size, access) == 0;
            if protect(libc::PROT_READ | libc::PROT_WRITE) {
                (word as *mut usize).write_volatile(0);
                protect(libc::PROT_READ);
            }
        }
    }
}

weak_symbols! {
    /// The marks of `companions/archive.c`.
    fn archive() -> [
        "caracal_archive_entry_flag",
        "caracal_archive_hide_from",
        "caracal_archive_set_return",
        "caracal_archive_multipliers",
        "caracal_archive_plain_scopes"
    ]
}

/// What a program that has the static library in it would import, as far as its release shows in that.
fn linked_statically(name: &str) -> bool {
    let [entry_flag, hide_from, set_return, multipliers, plain_scopes] =
        archive().map(|mark| mark != 0);
    match name {
        "__cilkrts_need_to_cilkify" | "__cilkrts_insert_new_view" => entry_flag,
        "caracal_v4_hide_from" => hide_from,
        "caracal_rt_plain_scopes" => plain_scopes,
        "Cilk_set_return" => set_return,
        "__pedigree_dprng_m_array" => multipliers,
        "__cilkrts_tls_worker" | "__cilkrts_internal_invoke_cilkified_root" => {
            set_return || multipliers
        }
        _ => false,
    }
}
