//! Puts a mark before each access of the unoptimised IR, and names those that it cannot describe.

use super::access::{Kind, QUIET, add_string, operand};
use super::builder::{Marks, bits_in};
use super::objects::{self, Objects};
use super::{pieces, vectors};
use crate::ir::function::is_check;
use crate::ir::instruction::{Call, Instruction, split, type_of};
use crate::ir::module::Module;
use std::collections::HashMap;

/// The intrinsics that are given a pointer, and do not use what a program keeps there.
const HARMLESS: &str = "annotation assume clear_cache coro. dbg. eh. expect experimental.noalias instrprof \
    invariant. is.constant launder. lifetime. objectsize prefetch ptr.annotation ptrmask public.type. \
    stackrestore strip. threadlocal. type. va_ var.annotation fake.use x86.sse2.clflush x86.clflushopt x86.clwb";

/// The operations for which ThreadSanitizer's pass has a call.
const KNOWN_ATOMICS: [&str; 7] = ["xchg", "add", "sub", "and", "or", "xor", "nand"];

impl Marks<'_> {
    fn typed_access(&mut self, kind: Kind, pointer: &str, of: &str) {
        if pointer.starts_with("ptr addrspace(") {
            self.unchecked = Some("an access in another address space".into());
        } else if let Some(bits) = bits_in(of) {
            self.access(kind, operand(pointer), bits.div_ceil(8));
        } else {
            let end = self.value(format!("getelementptr {of}, ptr null, i64 1"));
            let size = self.value(format!("ptrtoint ptr {end} to i64"));
            self.access(kind, operand(pointer), size);
        }
    }

    fn instruction(&mut self, it: &Instruction) -> Option<()> {
        let operands = it.operands();
        let first = operands.first()?.trim_start_matches("volatile ");
        match it.opcode() {
            "load" | "store" if first.starts_with("atomic ") => {}
            "load" => self.typed_access(Kind::Read, operands.get(1)?, first),
            "store" => self.typed_access(Kind::Write, operands.get(1)?, type_of(first)),
            "va_arg" => self.access(Kind::Write, operand(first), 8),
            "atomicrmw" if !KNOWN_ATOMICS.contains(&type_of(first)) => {
                self.lines.push("call void @__cilksan_begin_atomic()".into());
                self.typed_access(Kind::Write, first.split_once(' ')?.1, type_of(operands.get(1)?));
                self.lines.push("call void @__cilksan_end_atomic()".into());
            }
            "callbr" => self.assembly(&it.0),
            "call" | "invoke" => self.call(&it.0, &it.call()?)?,
            _ => {}
        }
        Some(())
    }

    fn call(&mut self, text: &str, call: &Call) -> Option<()> {
        if call.callee.starts_with('"') {
            self.assembly(text);
        } else if let Some(name) = call.callee.strip_prefix("@llvm.") {
            return self.intrinsic(name, call);
        }
        for argument in &call.arguments {
            let words = split(argument, b' ');
            if let Some(of) =
                words.iter().find_map(|it| it.strip_prefix("byval(")?.strip_suffix(')'))
            {
                self.typed_access(Kind::Read, argument, of);
            }
        }
        Some(())
    }

    /// An empty statement only holds the optimiser back.
    fn assembly(&mut self, text: &str) {
        let Some((_, rest)) = text.split_once(" asm ") else { return };
        let [_, code, _, constraints, operands, ..] = Vec::from_iter(rest.split('"'))[..] else {
            return;
        };
        let may_reach = constraints.contains("~{memory}") && !operands.starts_with("()")
            || code.contains(['(', '[']);
        if !code.trim().is_empty() && (may_reach || operands.contains("ptr ")) {
            self.unchecked = Some("inline assembly".into());
        }
    }

    fn intrinsic(&mut self, name: &str, call: &Call) -> Option<()> {
        let argument = |at: usize| call.arguments.get(at).map(|it| operand(it));
        let family = name.split('.').next()?;
        if matches!(family, "memcpy" | "memmove" | "memset") {
            let size = match type_of(call.arguments.get(2)?) {
                "i64" => argument(2)?.into(),
                narrow => self.value(format!("zext {narrow} {} to i64", argument(2)?)),
            };
            if family != "memset" {
                self.access(Kind::Read, argument(1)?, &size);
            }
            self.access(Kind::Write, argument(0)?, size);
        } else if call.arguments.iter().any(|it| type_of(it).contains("ptr"))
            && !HARMLESS.split_whitespace().any(|it| name.starts_with(it))
            && vectors::mark(self, name, call).is_none()
        {
            self.unchecked = Some(format!("the intrinsic llvm.{name}"));
        }
        Some(())
    }
}

pub fn mark(module: &mut Module) {
    let (constants, mut texts) = (objects::constants(module), HashMap::new());
    for index in 0..module.functions.len() {
        // Or the optimiser would turn a call that the detector models into loads that have no marks.
        module.change_attributes(index, &["\"no-builtins\""], &[]);
        pieces::prepare(module, index);
        let objects = Objects::of(&module.functions[index], &constants);
        let is_naked = module.has_attribute(index, "naked");
        let mut blocks = std::mem::take(&mut module.functions[index].blocks);
        for (b, block) in blocks.iter_mut().enumerate().filter(|_| !is_naked) {
            // An instruction of our own has the line of what follows it.
            let (mut reversed, mut place) = (vec![], String::new());
            for (i, it) in block.instructions.drain(..).enumerate().rev() {
                let prefix = format!("%caracal.mark.{b}.{i}");
                let mut marks = Marks { objects: &objects, prefix, lines: vec![], unchecked: None };
                if !is_check(&it) {
                    marks.instruction(&it);
                }
                if let Some(what) = marks.unchecked {
                    let text = texts.entry(what).or_insert_with_key(|it| add_string(module, it));
                    marks.lines.push(format!("call void @caracal_race_unchecked(ptr {text})"));
                }
                place = Some(it.location()).filter(|it| !it.is_empty()).unwrap_or(place);
                reversed.push(it);
                reversed.extend(marks.lines.into_iter().rev().map(|it| Instruction(it + &place)));
            }
            block.instructions.extend(reversed.into_iter().rev());
        }
        module.functions[index].blocks = blocks;
    }
    module.declare(&format!("declare void @caracal_race_unchecked(ptr) {QUIET}"));
    module.declare("declare void @__cilksan_begin_atomic() nounwind");
    module.declare("declare void @__cilksan_end_atomic() nounwind");
}
