//! The objects that are loaded in this process, as the dynamic loader describes them.

use super::release::Release;
use core::ffi::{CStr, c_int, c_void};
use core::slice;
use libc::{Elf64_Phdr, dl_phdr_info};

// Tags of the dynamic section, from the ELF specification.
const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_STRTAB: usize = 5;
const DT_STRSZ: usize = 10;

pub struct Object<'a>(&'a dl_phdr_info);

pub fn for_each(mut visit: impl FnMut(Object)) {
    type Visit<'a> = &'a mut dyn FnMut(Object);

    unsafe extern "C" fn call(info: *mut dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid description, and our own argument.
        unsafe { (*visit.cast::<Visit>())(Object(&*info)) };
        0
    }

    let mut visit: Visit = &mut visit;
    // SAFETY: `call` gets the argument that it expects.
    unsafe { libc::dl_iterate_phdr(Some(call), (&raw mut visit).cast()) };
}

/// An upper bound on the thread-local variables that a new thread gets.
pub fn thread_local_bytes() -> usize {
    let mut total = 0;
    for_each(|object| {
        total += object.segment(libc::PT_TLS).map_or(0, |tls| tls.p_memsz + tls.p_align) as usize;
    });
    total
}

impl Object<'_> {
    /// Empty for the executable.
    pub fn path(&self) -> &CStr {
        // SAFETY: glibc gives every object a name.
        unsafe { CStr::from_ptr(self.0.dlpi_name) }
    }

    pub fn base(&self) -> usize {
        self.0.dlpi_addr as usize
    }

    fn segments(&self) -> &[Elf64_Phdr] {
        // SAFETY: the loader keeps the program headers mapped.
        unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) }
    }

    fn segment(&self, kind: u32) -> Option<&Elf64_Phdr> {
        self.segments().iter().find(|segment| segment.p_type == kind)
    }

    pub fn contains(&self, address: usize) -> bool {
        let offset = address.wrapping_sub(self.base()) as u64;
        let mut loaded = self.segments().iter().filter(|segment| segment.p_type == libc::PT_LOAD);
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

    /// The names of the object's dynamic symbols and libraries.
    fn strings(&self) -> Option<&[u8]> {
        let (address, len) = (self.dynamic(DT_STRTAB).next()?, self.dynamic(DT_STRSZ).next()?);
        // The loader relocates this entry only if the section is writable.
        let start =
            [address, address.wrapping_add(self.base())].into_iter().find(|&a| self.contains(a))?;
        // SAFETY: the table is in a loaded segment.
        Some(unsafe { slice::from_raw_parts(start as *const u8, len) })
    }

    /// The release that built the object. Libraries that do not link to the runtime are passed over:
    /// reading all their names would slow every start.
    pub fn release(&self) -> Option<Release> {
        let strings = self.strings()?;
        let is_runtime =
            |name: usize| strings.get(name..).is_some_and(|s| s.starts_with(b"libopencilk"));
        if !self.path().is_empty() && !self.dynamic(DT_NEEDED).any(is_runtime) {
            return None;
        }
        Release::of(|name| {
            let needle = [name.as_bytes(), b"\0"].concat();
            // SAFETY: both are valid for their lengths.
            let found = unsafe {
                libc::memmem(
                    strings.as_ptr().cast(),
                    strings.len(),
                    needle.as_ptr().cast(),
                    needle.len(),
                )
            };
            !found.is_null()
        })
    }
}
