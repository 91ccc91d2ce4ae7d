//! From addresses to the program's names and lines.

use super::locals;
use crate::calls::Frame;
use crate::loaded;
use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian};
use object::{Object as _, ObjectSection, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::path::PathBuf;

pub type Bytes = EndianSlice<'static, NativeEndian>;

/// A line in a function.
#[derive(Clone, PartialEq)]
pub struct Place {
    pub function: String,
    /// The binary and an offset, where there is no line.
    pub file: String,
    pub line: Option<u32>,
}

impl Place {
    pub fn position(&self) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let path = std::path::Path::new(&self.file);
        let file = path.strip_prefix(here).unwrap_or(path).display();
        self.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}"))
    }

    pub fn quoted(&self) -> Option<String> {
        let text = std::fs::read(&self.file).ok()?;
        let line = text.split(|&byte| byte == b'\n').nth(self.line?.checked_sub(1)? as usize)?;
        Some(String::from_utf8_lossy(line).trim().to_owned())
    }

    pub fn is_in_library(&self) -> bool {
        ["/usr/include/", "/usr/lib/"].iter().any(|folder| self.file.starts_with(folder))
            || ["/include/c++/", "/include/cilk/"].iter().any(|folder| self.file.contains(folder))
    }

    fn is_ours(&self) -> bool {
        let is_generated = |part| self.function.ends_with(part);
        self.file.contains("/include/caracal/")
            || ["caracal_", "__caracal", "caracal::", "start of cilk_"]
                .iter()
                .any(|start| self.function.starts_with(start))
            || ["_caracal_child", "_caracal_spawn", "_caracal_piece", "_caracal_for"]
                .into_iter()
                .any(is_generated)
    }
}

/// A stack from the innermost line that the programmer wrote.
pub fn own(places: &[Place]) -> &[Place] {
    let first = |has_line: bool| {
        places.iter().position(|place| !place.is_in_library() && place.line.is_some() >= has_line)
    };
    let own = first(false).unwrap_or(0);
    // Code that the compiler has made for a spawn may have no line, and then its caller has the spawn's.
    &places[first(true)
        .filter(|&next| places[next].function.ends_with(&places[own].function))
        .unwrap_or(own)..]
}

/// The callers that are worth showing. A spawn or a loop is a few nested functions of one name.
pub fn callers(own: &[Place]) -> Vec<&Place> {
    let mut all: Vec<&Place> = own.iter().filter(|place| !place.is_in_library()).collect();
    all.dedup_by(|outer, inner| {
        outer.function.ends_with(&inner.function)
            && (outer.function == inner.function || inner.function.starts_with("operator"))
    });
    all.into_iter().skip(1).collect()
}

/// The start of a mangled name, for one that is newer than the demangler.
fn leading_names(symbol: &str) -> Option<String> {
    let mut rest = symbol.strip_prefix("_Z")?.trim_start_matches(['Z', 'N', 'K', 'L']);
    let names = std::iter::from_fn(|| {
        let (length, more) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, more) = more.split_at_checked(length.parse().ok()?)?;
        rest = more;
        Some(name)
    });
    Some(names.collect::<Vec<_>>().join("::")).filter(|name| !name.is_empty())
}

pub fn demangled(symbol: &str) -> String {
    // A compiler adds a suffix to a copy of a function, and to a static variable within one.
    let symbol = symbol.split('.').next().unwrap_or(symbol);
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let parsed = cpp_demangle::Symbol::new(symbol).ok().filter(|_| symbol.starts_with("_Z"));
    let name =
        parsed.and_then(|parsed| parsed.demangle(&options).ok()).or_else(|| leading_names(symbol));
    let mut name = name.as_deref().unwrap_or(symbol);
    // `caracal cc` calls a part of a function "cilk_for in FUNCTION".
    while let Some((_, function)) = name.split_once(" in ").filter(|_| name.starts_with("cilk_")) {
        name = function;
    }
    name.trim_end_matches("_caracal_body").trim_end_matches("_caracal_iteration").to_owned()
}

struct Binary {
    path: PathBuf,
    bias: usize,
    file: object::File<'static>,
    lines: Option<Context<Bytes>>,
}

impl Binary {
    fn load(object: loaded::Object) -> Option<Binary> {
        let file = object::File::parse(&*std::fs::read(&object.path).ok()?.leak()).ok()?;
        let section = |name| file.section_by_name(name).and_then(|section| section.data().ok());
        let dwarf = Dwarf::load(|id| {
            Ok::<_, ()>(Bytes::new(section(id.name()).unwrap_or(&[]), NativeEndian))
        });
        let lines = Context::from_dwarf(dwarf.ok()?).ok();
        let path = object.path.canonicalize().unwrap_or(object.path);
        Some(Binary { path, bias: object.bias, file, lines })
    }

    fn symbol(&self, address: usize, kind: SymbolKind) -> Option<(&str, Range<usize>)> {
        self.file.symbols().chain(self.file.dynamic_symbols()).find_map(|symbol| {
            let start = self.bias + symbol.address() as usize;
            let bytes = start..start + symbol.size() as usize;
            (symbol.kind() == kind && bytes.contains(&address))
                .then_some((symbol.name().ok()?, bytes))
        })
    }

    /// One for each inlined call, from the innermost on.
    fn places(&self, pc: usize) -> Vec<Place> {
        let probe = (pc - self.bias) as u64;
        let symbol =
            || self.symbol(pc, SymbolKind::Text).map_or("?".into(), |(name, _)| demangled(name));
        let mut places = Vec::new();
        if let Some(Ok(mut frames)) =
            self.lines.as_ref().map(|lines| lines.find_frames(probe).skip_all_loads())
        {
            while let Ok(Some(addr2line::Frame { function, location: Some(location), .. })) =
                frames.next()
            {
                let name = function.as_ref().and_then(|function| function.raw_name().ok());
                let function = name.map_or_else(symbol, |name| demangled(&name));
                let file = without_dots(location.file.unwrap_or("?"));
                places.push(Place { function, file, line: location.line });
            }
        }
        if places.is_empty() {
            places.push(Place {
                function: symbol(),
                file: format!("{}+{probe:#x}", self.path.display()),
                line: None,
            });
        }
        places
    }
}

/// clang names the C++ library's headers by way of its own folder.
fn without_dots(file: &str) -> String {
    let resolved = file.contains("./").then(|| std::fs::canonicalize(file).ok()).flatten();
    resolved.map_or_else(|| file.to_owned(), |path| path.display().to_string())
}

#[derive(Default)]
pub struct Sources {
    /// By where they start.
    binaries: FxHashMap<usize, Option<Binary>>,
    known: FxHashMap<usize, Vec<Place>>,
}

impl Sources {
    fn binary(&mut self, address: usize) -> Option<&Binary> {
        let object = loaded::object_at(address)
            .filter(|object| !object.span.contains(&loaded::own_code()))?;
        self.binaries.entry(object.span.start).or_insert_with(|| Binary::load(object)).as_ref()
    }

    /// For return addresses. It leaves out Caracal's functions, and callers that have no source.
    pub fn places(&mut self, stack: &[usize]) -> Vec<Place> {
        let mut places = Vec::new();
        for (depth, &pc) in stack.iter().enumerate().filter(|(_, pc)| **pc != 0) {
            if !self.known.contains_key(&pc) {
                let found = self.binary(pc - 1).map(|binary| binary.places(pc - 1));
                self.known.insert(pc, found.unwrap_or_default());
            }
            let is_outermost = depth > 0 && depth + 1 == stack.len();
            let is_shown =
                |place: &&Place| !place.is_ours() && (place.line.is_some() || !is_outermost);
            places.extend(self.known[&pc].iter().filter(is_shown).cloned());
        }
        places
    }

    pub fn global(&mut self, address: usize) -> Option<(String, Range<usize>)> {
        let (name, bytes) = self.binary(address)?.symbol(address, SymbolKind::Data)?;
        // clang calls a static variable in a C function FUNCTION.NAME, and gcc NAME.NUMBER.
        let name = name.rsplit('.').find(|part| !part.starts_with(|c: char| c.is_ascii_digit()))?;
        Some((demangled(name), bytes))
    }

    /// The variables of a frame that are at the address. Those of different blocks may share it.
    pub fn locals(&mut self, frame: &Frame, address: usize) -> Vec<(String, Range<usize>)> {
        let found = self.binary(frame.function).and_then(|binary| {
            let probe = (frame.function - 1 - binary.bias) as u64;
            let unit = binary.lines.as_ref()?.find_dwarf_and_unit(probe).skip_all_loads()?;
            locals::of_frame(unit, probe, frame).ok()
        });
        let mut found = found.unwrap_or_default();
        found.retain(|(_, bytes)| bytes.contains(&address));
        let nearest = found.iter().map(|(_, bytes)| bytes.start).max();
        found.retain(|(_, bytes)| {
            Some(bytes.start) == nearest || bytes.len() < locals::UNKNOWN_SIZE
        });
        found
    }
}
