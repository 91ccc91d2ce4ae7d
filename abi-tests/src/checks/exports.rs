//! What the libraries look like to a linker. A name in `exports.txt` is never removed.

use super::support::{Options, build_with, checks, command, library, run};
use object::read::archive::ArchiveFile;
use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::{NativeEndian, Object, ObjectSymbol, SymbolKind, elf};
use std::collections::BTreeSet;
use std::fs;

const LIBRARIES: [&str; 4] = [
    "libopencilk",
    "libopencilk-pedigrees",
    "libopencilk-personality-c",
    "libopencilk-personality-cpp",
];

fn listed(name: &str) -> BTreeSet<String> {
    let lines = include_str!("../../exports.txt").lines().filter_map(|line| line.split_once(' '));
    lines.filter(|(library, _)| *library == name).map(|(_, symbol)| symbol.into()).collect()
}

fn defined<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> BTreeSet<String> {
    let exported = symbols.filter(|symbol| symbol.is_global() && !symbol.is_undefined());
    exported.map(|symbol| symbol.name().unwrap().into()).collect()
}

fn parse(bytes: &[u8]) -> ElfFile64<'_, NativeEndian> {
    ElfFile64::parse(bytes).unwrap()
}

/// The strings that the dynamic section has for `tag`.
fn dynamic_strings(bytes: &[u8], tag: u32) -> Vec<String> {
    let sections = *parse(bytes).elf_section_table();
    let (entries, link) = sections.dynamic(NativeEndian, bytes).unwrap().unwrap();
    let strings = sections.strings(NativeEndian, bytes, link).unwrap();
    let tagged = entries.iter().filter(|entry| entry.tag32(NativeEndian) == Some(tag));
    tagged
        .map(|entry| String::from_utf8_lossy(entry.string(NativeEndian, strings).unwrap()).into())
        .collect()
}

fn shared_libraries_export_the_list_under_their_sonames() {
    for name in LIBRARIES {
        let bytes = fs::read(library(&format!("{name}.so.1"))).unwrap();
        assert_eq!(defined(parse(&bytes).dynamic_symbols()), listed(name), "{name}");
        assert_eq!(dynamic_strings(&bytes, elf::DT_SONAME), [format!("{name}.so.1")]);
    }
}

/// A linker takes a library to be needed if it has any name that the program uses.
fn linkers_see_none_of_the_c_librarys_names() {
    let bytes = fs::read(library("libopencilk.so")).unwrap();
    let mut expected = listed("libopencilk");
    expected.remove("pthread_create");
    assert_eq!(defined(parse(&bytes).dynamic_symbols()), expected);
    assert_eq!(dynamic_strings(&bytes, elf::DT_SONAME), ["libopencilk.so.1"]);
}

fn no_segment_is_writable_and_executable() {
    let bytes = fs::read(library("libopencilk.so.1")).unwrap();
    for segment in parse(&bytes).elf_program_headers() {
        assert_ne!(segment.p_flags(NativeEndian) & (elf::PF_W | elf::PF_X), elf::PF_W | elf::PF_X);
    }
}

fn static_libraries_export_the_same() {
    for name in LIBRARIES {
        let bytes = fs::read(library(&format!("{name}.a"))).unwrap();
        let members = ArchiveFile::parse(&*bytes).unwrap().members();
        let objects = members.map(|member| member.unwrap().data(&*bytes).unwrap().to_vec());
        let mut symbols: BTreeSet<_> =
            objects.flat_map(|object| defined(parse(&object).symbols())).collect();
        let mut expected = listed(name);
        expected.retain(|name| !["pthread_create", "__gmon_start__"].contains(&&**name));
        symbols.retain(|name| !name.starts_with("caracal_archive_"));
        assert_eq!(symbols, expected, "{name}");
    }
}

fn the_runtime_needs_only_glibc_and_the_unwinder() {
    for needed in dynamic_strings(&fs::read(library("libopencilk.so.1")).unwrap(), elf::DT_NEEDED) {
        assert!(
            ["libc.so", "libgcc_s.so", "ld-linux"].iter().any(|ok| needed.starts_with(ok)),
            "{needed}"
        );
    }
}

/// `dlopen` takes initial-exec storage from a small reserve, which all libraries share.
fn thread_local_storage_stays_small() {
    let bytes = fs::read(library("libopencilk.so.1")).unwrap();
    let segments = parse(&bytes).elf_program_headers();
    let tls = segments.iter().find(|segment| segment.p_type(NativeEndian) == elf::PT_TLS).unwrap();
    assert!(tls.p_memsz(NativeEndian) <= 128);
}

/// Every spawn reads these and their neighbours, and different workers write each.
fn written_variables_have_their_cache_lines_to_themselves() {
    let bytes = fs::read(library("libopencilk.so.1")).unwrap();
    let file = parse(&bytes);
    for name in ["__cilkrts_need_to_cilkify", "caracal_v4_hide_from"] {
        let line = file.symbol_by_name(name).unwrap().address() / 128;
        let data = file.symbols().filter(|it| it.kind() == SymbolKind::Data && it.is_definition());
        let sharing = data.filter(|it| {
            (it.address() / 128..(it.address() + it.size()).div_ceil(128)).contains(&line)
        });
        assert_eq!(Vec::from_iter(sharing.map(|it| it.name().unwrap())), [name]);
    }
}

fn the_archive_links_beside_another_rust_library() {
    let dir = tempfile::tempdir().unwrap();
    let (source, archive) = (dir.path().join("other.rs"), dir.path().join("libother.a"));
    let text = r#"#[unsafe(no_mangle)] extern "C" fn other_rust() -> usize {
        std::panic::set_hook(Box::new(|_| {}));
        std::panic::catch_unwind(|| panic!("{}", 7)).map_or(format!("{:?}", [1, 2]).len(), |()| 0)
    }"#;
    fs::write(&source, text).unwrap();
    run(command("rustc")
        .args(["--edition=2024", "--crate-type=staticlib", "-o"])
        .arg(&archive)
        .arg(&source));
    let options =
        Options { link_flags: &[archive.to_str().unwrap()], archives: true, ..Options::default() };
    run(command(build_with("beside_rust.c", options)).env_remove("LD_LIBRARY_PATH"));
}

checks! {
    "library/exports":
    shared_libraries_export_the_list_under_their_sonames,
    linkers_see_none_of_the_c_librarys_names,
    no_segment_is_writable_and_executable,
    static_libraries_export_the_same,
    the_runtime_needs_only_glibc_and_the_unwinder,
    thread_local_storage_stays_small,
    written_variables_have_their_cache_lines_to_themselves,
    the_archive_links_beside_another_rust_library,
}
