//! A file's functions, and what its addresses and pointers refer to.

use super::known::{self, Step};
use super::unwind_tables::UnwindTables;
use crate::elf::{Elf, File};
use crate::facts::{Facts, Linkage};
use caracal_common::names::{self, Name};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable};
use object::{RelocationTarget, SectionKind, SymbolKind};
use petgraph::unionfind::UnionFind;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

/// An index into [`Image::functions`].
pub type Id = usize;

#[derive(Default)]
pub struct Function<'a> {
    pub name: Option<&'a str>,
    pub address: u64,
    /// Its code, in order of address: a compiler may move rarely run blocks elsewhere. There is
    /// none for a library function, which we know by its name or not at all.
    pub parts: Vec<Range<u64>>,
    /// The step of Cilk's protocol that it is, or that it calls.
    pub step: Option<Step>,
    pub never_returns: bool,
    pub is_save_and_call: bool,
}

#[derive(Default)]
pub struct Image<'a> {
    pub functions: Vec<Function<'a>>,
    pub unwind_tables: UnwindTables,
    /// The entry point, constructors and destructors.
    pub run_once: Vec<Id>,
    pub exported: Vec<Id>,
    /// Those that the file's data points at.
    pub in_data: Vec<Id>,
    pub has_cilk: bool,
    /// Without position independence, an address is a plain constant.
    pub is_fixed: bool,
    code: Vec<(u64, &'a [u8])>,
    /// Where each part begins and ends, and whose it is.
    parts: BTreeMap<u64, (u64, Id)>,
    imports: HashMap<&'a str, Id>,
    /// What the loader puts in the global offset table.
    slots: HashMap<u64, Id>,
}

impl Function<'_> {
    pub fn shown_name(&self) -> String {
        let Some(name) = self.name else { return format!("{:#x}", self.address) };
        demangle(name).unwrap_or(name.into())
    }

    /// What its author calls it. `None` if that is a library, a header or the compiler.
    pub fn own_name(&self) -> Option<Name> {
        match self.name {
            Some(symbol) => {
                names::of(symbol, demangle).filter(|it| !known::is_support(&it.function))
            }
            None => Some(Name { function: self.shown_name(), part: None }),
        }
    }
}

fn demangle(name: &str) -> Option<String> {
    let symbol = cpp_demangle::Symbol::new(name).ok().filter(|_| name.starts_with("_Z"))?;
    symbol.demangle(&Default::default()).ok()
}

impl<'a> Image<'a> {
    pub fn of(elf: &Elf<'a>) -> Image<'a> {
        let file = &elf.file;
        let mut image = Image {
            unwind_tables: UnwindTables::of(file),
            is_fixed: file.kind() == ObjectKind::Executable,
            has_cilk: Facts::of(elf).linkage != Linkage::None,
            ..Image::default()
        };
        let found = image.named_and_unwound(file);
        for section in file.sections().filter(|it| it.kind() == SectionKind::Text) {
            let (start, bytes) = (section.address(), section.data().unwrap_or_default());
            let Some(end) = start.checked_add(bytes.len() as u64) else { continue };
            image.code.push((start, bytes));
            if !section.name().is_ok_and(|name| name.starts_with(".plt") || name == ".iplt") {
                image.cover(start..end, &found);
            }
        }
        image.read_pointers(file);
        image.forget_library_code(elf.needed.is_empty());
        image.join_parts();
        image
    }

    /// The start, end and best name of each function that a symbol or the unwind tables describe.
    fn named_and_unwound(&self, file: &File<'a>) -> BTreeMap<u64, (u64, Option<&'a str>)> {
        let unwound = self.unwind_tables.functions.iter();
        let mut found = BTreeMap::from_iter(unwound.map(|it| (it.start, (it.end, None))));
        let rank = |name: &str| (known::is_known(name), Reverse(name.len()));
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let is_function = symbol.kind() == SymbolKind::Text && !symbol.is_undefined();
            let Some(name) = symbol.name().ok().filter(|_| is_function) else { continue };
            let (end, best) = found.entry(symbol.address()).or_default();
            *end = symbol.address().saturating_add(symbol.size()).max(*end);
            if best.is_none_or(|best| best != name && rank(name) > rank(best)) {
                *best = Some(name);
            }
        }
        found
    }

    /// Divides a section among functions. Code that none describes makes nameless ones.
    fn cover(&mut self, section: Range<u64>, found: &BTreeMap<u64, (u64, Option<&'a str>)>) {
        let mut done = section.start;
        let mut within = found.range(section.clone()).peekable();
        while let Some((&start, &(end, name))) = within.next() {
            self.add_gap(done..start);
            let limit = within.peek().map_or(section.end, |next| *next.0);
            done = if end > start { end.min(limit) } else { limit };
            self.add(start..done, name);
        }
        self.add_gap(done..section.end);
    }

    fn add_gap(&mut self, gap: Range<u64>) {
        let first = self.decode(&gap).find(|instruction| !is_padding(instruction));
        if let Some(first) = first {
            self.add(first.ip()..gap.end, None);
        }
    }

    fn add(&mut self, part: Range<u64>, name: Option<&'a str>) {
        self.parts.insert(part.start, (part.end, self.functions.len()));
        self.functions.push(Function {
            name,
            address: part.start,
            is_save_and_call: self.has_cilk && self.is_save_and_call(&part),
            parts: vec![part],
            ..Function::default()
        });
    }

    /// `caracal_rt_save_and_call`, stripped or not: it stores the frame pointer in the context of
    /// its first argument, and jumps to its third.
    fn is_save_and_call(&self, part: &Range<u64>) -> bool {
        let start = || self.decode(part).take(24);
        let saves = |it: Instruction| {
            (it.memory_base(), it.memory_displacement64(), it.op1_register())
                == (Register::RDI, 24, Register::RBP)
        };
        start().any(saves)
            && start().any(|it| it.is_jmp_near_indirect() && it.op0_register() == Register::RDX)
    }

    fn import(&mut self, name: &'a str) -> Id {
        *self.imports.entry(name).or_insert_with(|| {
            self.functions.push(Function { name: Some(name), ..Function::default() });
            self.functions.len() - 1
        })
    }

    fn read_pointers(&mut self, file: &File<'a>) {
        let mut relocated = HashMap::new();
        for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let symbol = match (relocation.target(), file.dynamic_symbol_table()) {
                (RelocationTarget::Symbol(index), Some(table)) => table.symbol_by_index(index).ok(),
                _ => None,
            };
            let target = match symbol {
                // An indirect function gives its resolver, which takes the candidates' addresses.
                None => self.starting_at(relocation.addend() as u64),
                Some(it) if !it.is_undefined() => self.starting_at(it.address()),
                Some(it) if matches!(it.kind(), SymbolKind::Data | SymbolKind::Tls) => None,
                Some(it) => it.name().ok().map(|name| self.import(name)),
            };
            relocated.insert(place, target);
        }
        let slots_of = |section: &object::read::elf::ElfSection64<'a, '_, _>| {
            let words = section.data().unwrap_or_default().as_chunks::<8>().0.iter();
            let start = section.address();
            words
                .zip(0..)
                .map(move |(word, n)| (start.wrapping_add(8 * n), u64::from_le_bytes(*word)))
        };
        // The table goes first: a pointer in data may be to a stub that jumps through it.
        let is_table = |name: &str| name.starts_with(".got");
        for section in file.sections().filter(|it| it.name().is_ok_and(is_table)) {
            for (place, word) in slots_of(&section) {
                let target = relocated.get(&place).copied().unwrap_or(self.starting_at(word));
                self.slots.extend(target.map(|id| (place, id)));
            }
        }
        for section in file.sections() {
            let name = section.name().unwrap_or_default();
            let runs_once = name.ends_with("init_array") || name.ends_with("fini_array");
            let holds_pointers = match section.kind() {
                SectionKind::Data | SectionKind::Tls => !is_table(name),
                SectionKind::ReadOnlyData => self.is_fixed && name.starts_with(".rodata"),
                _ => runs_once,
            };
            if holds_pointers {
                let targets = Vec::from_iter(slots_of(&section).filter_map(|(place, word)| {
                    relocated.get(&place).copied().unwrap_or_else(|| self.pointed_at(word))
                }));
                if runs_once { &mut self.run_once } else { &mut self.in_data }.extend(targets);
            }
        }
        self.run_once.extend(self.containing(file.entry()));
        // A program exports `main` only by accident.
        let exports =
            file.dynamic_symbols().filter(|it| it.is_definition() && it.name() != Ok("main"));
        self.exported = exports.filter_map(|it| self.starting_at(it.address())).collect();
    }

    /// Treats the runtime, and in a static program the C library, as it would their shared forms.
    fn forget_library_code(&mut self, is_static: bool) {
        for function in &mut self.functions {
            let name = function.name.unwrap_or_default();
            function.step = known::step(name);
            function.never_returns = known::never_returns(name);
            if function.step.is_some() || (is_static && known::is_known(name)) {
                function.parts.clear();
            }
        }
    }

    /// Parts that jump into each other's middle are one function. Also notes who calls a step.
    fn join_parts(&mut self) {
        let mut groups = UnionFind::new(self.functions.len());
        let mut steps = vec![None; self.functions.len()];
        for (id, function) in self.functions.iter().enumerate() {
            let Some(part) = function.parts.first() else { continue };
            for instruction in self.decode(part) {
                let target = instruction.near_branch_target();
                if target != 0 && !part.contains(&target) && !instruction.is_call_near() {
                    let is_part = |&other: &Id| {
                        let other = &self.functions[other];
                        let is_cold = other.name.is_some_and(|name| name.contains(".cold"));
                        !other.parts.is_empty() && (other.address != target || is_cold)
                    };
                    self.containing(target).filter(is_part).map(|other| groups.union(id, other));
                }
                if self.has_cilk && !part.contains(&target) {
                    let step = self.callee(&instruction).and_then(|it| self.functions[it].step);
                    steps[id] = if step > steps[id] { step } else { steps[id] };
                }
            }
        }

        // Linkers put cold code first, so without names the last part is the main one.
        let groups = groups.into_labeling();
        let rank = |id: Id| (self.functions[id].name.is_some_and(|it| !it.contains(".cold")), id);
        let mut owners = Vec::from_iter(0..groups.len());
        for (id, &group) in groups.iter().enumerate() {
            owners[group] = std::cmp::max_by_key(owners[group], id, |&id| rank(id));
        }
        let owner = |id: Id| owners[groups[id]];
        for (id, step) in steps.into_iter().enumerate() {
            let parts = std::mem::take(&mut self.functions[id].parts);
            let whole = &mut self.functions[owner(id)];
            whole.parts.extend(parts);
            whole.parts.sort_by_key(|part| part.start);
            whole.step = whole.step.or(step);
        }
        let lists = [&mut self.run_once, &mut self.exported, &mut self.in_data];
        let ids = self.parts.values_mut().map(|it| &mut it.1).chain(self.slots.values_mut());
        ids.chain(lists.into_iter().flatten()).for_each(|id| *id = owner(*id));
    }

    /// The code from an address to the end of its section.
    pub fn bytes_at(&self, address: u64) -> &'a [u8] {
        let rest = |&(start, bytes): &(u64, &'a [u8])| {
            bytes.get(address.checked_sub(start)? as usize..).filter(|rest| !rest.is_empty())
        };
        self.code.iter().find_map(rest).unwrap_or_default()
    }

    pub fn decode(&self, range: &Range<u64>) -> impl Iterator<Item = Instruction> + use<'a> {
        let bytes = self.bytes_at(range.start);
        let length = bytes.len().min(range.end.saturating_sub(range.start) as usize);
        Decoder::with_ip(64, &bytes[..length], range.start, DecoderOptions::NONE).into_iter()
    }

    fn starting_at(&self, address: u64) -> Option<Id> {
        self.parts.get(&address).map(|it| it.1)
    }

    fn containing(&self, address: u64) -> Option<Id> {
        let (_, &(end, id)) = self.parts.range(..=address).next_back()?;
        (address < end).then_some(id)
    }

    /// The function that a pointer refers to, perhaps through its stub in the linkage table.
    pub fn pointed_at(&self, address: u64) -> Option<Id> {
        match self.containing(address) {
            Some(id) => {
                // Where a nameless lump's functions start is unknown.
                let is_lump = || self.functions[id].name.is_none() && !self.is_unwound(id);
                self.starting_at(address).or_else(|| is_lump().then_some(id))
            }
            None if self.bytes_at(address).is_empty() => None,
            None => {
                let mut stub = self.decode(&(address..address.saturating_add(16)));
                self.loaded_by(&stub.find(|it| it.mnemonic() != Mnemonic::Endbr64)?)
            }
        }
    }

    fn is_unwound(&self, id: Id) -> bool {
        let starts = &self.unwind_tables.functions;
        starts.binary_search_by_key(&self.functions[id].address, |it| it.start).is_ok()
    }

    /// The function whose slot in the global offset table the instruction reads.
    pub fn loaded_by(&self, instruction: &Instruction) -> Option<Id> {
        let reads = instruction.memory_base() == Register::RIP;
        self.slots.get(&reads.then(|| instruction.memory_displacement64())?).copied()
    }

    /// Where a call or a jump goes, if the instruction alone says.
    pub fn callee(&self, instruction: &Instruction) -> Option<Id> {
        if instruction.op0_kind() == OpKind::NearBranch64 {
            let target = instruction.near_branch_target();
            self.containing(target).or_else(|| self.pointed_at(target))
        } else if instruction.is_call_near_indirect() || instruction.is_jmp_near_indirect() {
            self.loaded_by(instruction)
        } else {
            None
        }
    }
}

fn is_padding(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Nop | Mnemonic::Int3)
}
