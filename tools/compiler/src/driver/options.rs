//! The options that the driver knows, of a command line and of a job of `clang -cc1`. Any other is one
//! word, and is clang's to judge.

use Form::*;
use Role::*;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// How an option takes its value.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Flag,
    /// The value is the rest of the word.
    Joined,
    /// The value is the next word.
    Separate,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    /// OpenCilk's or ours, which arguments.rs acts on. clang would refuse it.
    Own,
    /// OpenCilk's, with nothing to do here.
    Ignored,
    /// What a job makes.
    Action,
    /// What a job does instead, to look at the source.
    Inspection,
    /// Gives the preprocessor more to read.
    Definition,
    /// Has the preprocessor report what it reads.
    Dependencies,
    /// Changes the text that `-E` writes.
    Listing,
    /// Has the parser report on the user's own text.
    Diagnostics,
    /// Has a job write a file beside its output.
    SideOutput,
    Other,
}

/// A row's names are divided by spaces. The first row that fits a word counts.
#[rustfmt::skip]
const TABLE: &[(Role, Form, &str)] = &[
    (Own, Flag, "-fcilkplus -fno-cilkplus -fopencilk-enable-pedigrees -lopencilk-pedigrees \
        -static-libopencilk -shared-libopencilk -fno-rtlib-add-rpath -fcsi"),
    (Own, Joined, "-ftapir= -fcilktool= -fcsi= -fcaracal-steps= -fcaracal-runtime="),
    (Ignored, Flag, "-fopencilk -ftapir -fdetach -lcilkrts -fstripmine -fno-stripmine -frhino -fno-rhino \
        -static-libcilktool -shared-libcilktool"),
    (Ignored, Joined, "--opencilk-resource-dir= --opencilk-abi-bitcode= \
        -Wcilk -Wno-cilk -Wsource-uses-cilk -Wno-source-uses-cilk \
        -mllvm=-csi- -mllvm=-cilksan- -mllvm=-opencilk- -mllvm=-use-opencilk- -mllvm=-debug-abi-calls \
        -mllvm=-use-external-abi- -mllvm=-stripmine- -mllvm=-tapir- -mllvm=-enable-tapir-"),

    (Action, Flag, "-emit-obj -S -emit-llvm -emit-llvm-bc -emit-llvm-only -emit-codegen-only -emit-pch \
        -fsyntax-only -emit-module-interface -emit-reduced-module-interface -emit-header-unit"),
    (Inspection, Flag, "-analyze -ast-dump -ast-dump-all -ast-dump-decl-types -ast-dump-lookups -ast-list \
        -ast-print -ast-view -dump-tokens -dump-raw-tokens -emit-html -emit-interface-stubs -extract-api \
        -print-preamble -templight-dump"),
    (Inspection, Joined, "-ast-dump= -ast-dump-all="),
    (Inspection, Separate, "-plugin -ast-dump-filter"),
    (Definition, Separate, "-D -U -include -imacros -include-pch"),
    (Dependencies, Flag, "-MP -sys-header-deps -module-file-deps -H --show-includes -v"),
    (Dependencies, Separate, "-MT -dependency-file -dependency-dot -header-include-file"),
    (Listing, Flag, "-P -C -CC -dD -dI -dM -frewrite-includes -fdirectives-only -fkeep-system-includes"),
    (Diagnostics, Flag, "-verify -fdump-vtable-layouts"),
    (Diagnostics, Joined, "-verify= -fdump-record-layouts"),
    (Diagnostics, Separate, "-serialize-diagnostic-file -diagnostic-log-file"),
    (SideOutput, Joined, "-ftime-trace"),

    (Other, Joined, "-fsanitize= -fno-sanitize="),
    (Other, Separate, "-o -x -l -A -B -F -G -I -L -T -e -u -z -MF -MJ -MQ -arch -rpath -target -meabi -mllvm \
        -Xanalyzer -Xassembler -Xclang -Xlinker -Xpreprocessor -Xarch_host -Xarch_device -Xopenmp-target \
        -cxx-isystem -stdlib++-isystem -idirafter -iframework -imultilib -iprefix -iquote -isysroot -isystem \
        -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore -iwithsysroot -dumpdir -resource-dir \
        -working-directory -ccc-gcc-name -ccc-install-dir -fdebug-compilation-dir -fmodules-user-build-path \
        -fnew-alignment -ftrapv-handler -gen-cdb-fragment-path -module-dependency-dir -mthread-model \
        -serialize-diagnostics --serialize-diagnostics --analyzer-output --config --define-macro \
        --undefine-macro --for-linker --force-link --imacros --include --include-directory \
        --include-directory-after --include-prefix --include-with-prefix --language --library-directory \
        --output --param --prefix --print-file-name --print-prog-name --rtlib --std --stdlib --sysroot \
        --system-header-prefix --no-system-header-prefix -main-file-name -fdiagnostics-format"),
];

/// An option with its value, or an input.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub words: &'a [OsString],
    pub role: Role,
    /// As the table has it, or empty.
    pub name: &'static str,
    /// None if it takes none, or if that is missing.
    pub value: Option<&'a OsStr>,
    pub lacks_value: bool,
}

impl Role {
    pub fn is_clangs(self) -> bool {
        !matches!(self, Own | Ignored)
    }
}

fn rows() -> impl Iterator<Item = (Role, Form, &'static str)> {
    TABLE.iter().flat_map(|&(role, form, names)| names.split(' ').map(move |it| (role, form, it)))
}

fn row_of(word: &[u8]) -> Option<(Role, Form, &'static str)> {
    word.starts_with(b"-").then_some(())?;
    rows().find(|&(_, form, name)| match form {
        Joined => word.starts_with(name.as_bytes()),
        Flag | Separate => word == name.as_bytes(),
    })
}

/// Each name, with a `*` in place of its value.
pub fn patterns_unknown_to_clang() -> Vec<String> {
    let unknown = rows().filter(|it| !it.0.is_clangs());
    unknown.map(|(_, form, name)| [name, if form == Joined { "*" } else { "" }].concat()).collect()
}

/// The option that `words` start with.
fn first(words: &[OsString]) -> Option<Given<'_>> {
    let word = words.first()?.as_bytes();
    let (role, form, name) = row_of(word).unwrap_or((Other, Flag, ""));
    let value = match form {
        Flag => None,
        Joined => Some(OsStr::from_bytes(&word[name.len()..])),
        Separate => words.get(1).map(|it| &**it),
    };
    let length = 1 + usize::from(form == Separate && value.is_some());
    let lacks_value = form == Separate && value.is_none();
    let given = Given { words: &words[..length], role, name, value, lacks_value };

    // These three may pass on an option of OpenCilk's.
    let inner = match (name, value) {
        ("-Xclang", Some(_)) => first(&words[1..2]).map(|it| (it.role, it.name, it.value)),
        ("-l" | "-mllvm", Some(value)) => {
            let joined = [word, if name == "-l" { b"" } else { b"=" }, value.as_bytes()].concat();
            row_of(&joined).map(|(role, _, name)| (role, name, None))
        }
        _ => None,
    };
    let inner = inner.filter(|it| !it.0.is_clangs());
    Some(inner.map_or(given, |(role, name, value)| Given { role, name, value, ..given }))
}

pub fn read(mut words: &[OsString]) -> impl Iterator<Item = Given<'_>> {
    std::iter::from_fn(move || first(words).inspect(|it| words = &words[it.words.len()..]))
}

/// The words of those that are wanted.
pub fn retain(words: &[OsString], is_wanted: impl Fn(&Given) -> bool) -> Vec<OsString> {
    read(words).filter(is_wanted).flat_map(|it| it.words).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_taken_for_an_option() {
        let line = "-o -fopencilk -fopencilk -Xlinker -lcilkrts -l cilkrts -l m -Xclang -ftapir=serial \
                    -Xclang -o -mllvm -csi-instrument-basic-blocks=0 -mllvm -x a.c -MT";
        let words = Vec::from_iter(line.split(' ').map(OsString::from));
        assert_eq!(
            retain(&words, |it| it.role.is_clangs()).join(OsStr::new(" ")),
            "-o -fopencilk -Xlinker -lcilkrts -l m -Xclang -o -mllvm -x a.c -MT"
        );
        assert_eq!(read(&words).find(|it| it.role == Own).unwrap().value.unwrap(), "serial");
        assert_eq!(read(&words).position(|it| it.lacks_value), Some(read(&words).count() - 1));
    }

    #[test]
    fn no_row_hides_another() {
        assert!(rows().all(|row| row_of(row.2.as_bytes()) == Some(row)));
    }
}
