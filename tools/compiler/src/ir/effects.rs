//! Which instructions leave no trace outside their function.

use super::function::{Function, alloca_count, is_debug_record, is_lifetime_marker};
use super::instruction::{Instruction, value};
use std::collections::HashSet;

const WITHOUT_EFFECT: &str = "br switch ret icmp fcmp select getelementptr extractvalue insertvalue add sub \
                              mul shl lshr ashr and or xor trunc zext sext ptrtoint inttoptr";

/// A function's allocas.
pub struct Locals<'f>(HashSet<&'f str>);

impl<'f> Locals<'f> {
    pub fn of(function: &'f Function) -> Self {
        let allocas = function.instructions().filter(|it| it.1.opcode() == "alloca");
        Locals(allocas.filter_map(|it| it.1.result()).collect())
    }

    /// Whether an instruction changes nothing but these.
    pub fn contain(&self, it: &Instruction) -> bool {
        let is_plain =
            || !["volatile ", "atomic "].iter().any(|word| it.operands()[0].starts_with(word));
        match it.opcode() {
            _ if is_debug_record(it) || is_lifetime_marker(it) => true,
            "call" => it.call().is_some_and(|it| it.callee.starts_with("@llvm.expect.")),
            "alloca" => alloca_count(it).is_none(),
            "load" => is_plain(),
            "store" => {
                is_plain() && it.operands().get(1).is_some_and(|it| self.0.contains(value(it)))
            }
            other => WITHOUT_EFFECT.split_whitespace().any(|it| it == other),
        }
    }
}
