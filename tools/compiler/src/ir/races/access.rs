//! A mark, and what else both edits need.

use crate::ir::instruction::{Instruction, split};
use crate::ir::module::Module;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Read,
    Write,
}

impl Kind {
    pub const ALL: [Kind; 2] = [Kind::Read, Kind::Write];

    pub fn word(self) -> &'static str {
        if self == Kind::Read { "read" } else { "write" }
    }

    pub fn series_hook(self) -> &'static str {
        if self == Kind::Read {
            "@caracal_race_read_strided"
        } else {
            "@caracal_race_write_strided"
        }
    }

    pub fn mark(self) -> &'static str {
        if self == Kind::Read { "@caracal.read" } else { "@caracal.write" }
    }
}

/// What one mark says. The address is a `ptr`, and the size an `i64`.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Access {
    pub kind: Kind,
    pub address: String,
    pub size: String,
}

impl Access {
    pub fn new(kind: Kind, address: &str, size: impl ToString) -> Access {
        Access { kind, address: address.into(), size: size.to_string() }
    }

    pub fn of_mark(instruction: &Instruction) -> Option<Access> {
        let kind = Kind::ALL.into_iter().find(|it| instruction.calls(it.mark()))?;
        let arguments = instruction.call()?.arguments;
        Some(Access::new(kind, operand(arguments.first()?), operand(arguments.get(1)?)))
    }

    pub fn as_mark(&self) -> String {
        format!("call void {}(ptr {}, i64 {})", self.kind.mark(), self.address, self.size)
    }
}

/// A report takes its line from the call, so two calls must not become one.
pub const QUIET: &str = "nomerge nounwind willreturn nofree memory(inaccessiblemem: readwrite)";

/// The value of a typed operand, which may be a constant expression of several words.
pub fn operand(typed: &str) -> &str {
    const EXPRESSIONS: [&str; 9] = [
        "getelementptr",
        "inttoptr",
        "ptrtoint",
        "addrspacecast",
        "add",
        "sub",
        "mul",
        "xor",
        "splat",
    ];
    let words = split(typed, b' ');
    let first = words.iter().find(|it| EXPRESSIONS.contains(it)).or(words.last());
    first.map_or("", |it| &typed[it.as_ptr().addr() - typed.as_ptr().addr()..])
}

/// Whether the detector would judge an access alike on either side: there is no spawn, sync, lock or `free`.
pub fn keeps_strand(instruction: &Instruction) -> bool {
    match instruction.opcode() {
        "call" => instruction.call().is_some_and(|it| {
            it.callee.starts_with("@llvm.")
                || Kind::ALL
                    .iter()
                    .any(|kind| [kind.mark(), kind.series_hook()].contains(&it.callee))
        }),
        "load" | "store" => !instruction.0.contains(" atomic "),
        other => !matches!(other, "invoke" | "callbr" | "atomicrmw" | "cmpxchg" | "fence"),
    }
}

/// Gives a pointer to the text, which gets a final zero.
pub fn add_string(module: &mut Module, text: &str) -> String {
    let name = format!("@caracal.text.{}", module.globals.len());
    let bytes = String::from_iter(text.bytes().chain([0]).map(|it| format!("\\{it:02X}")));
    let of = format!("[{} x i8]", text.len() + 1);
    module.globals.push(format!("{name} = private unnamed_addr constant {of} c\"{bytes}\""));
    name
}
