//! A function of the IR: its head, and its blocks.

use super::instruction::{self, Instruction, split};
use anyhow::{Context, Result};
use std::fmt;

#[derive(Clone)]
pub struct Block {
    /// As it is used, with its `%`. Empty for an entry block with no name.
    pub label: String,
    pub instructions: Vec<Instruction>,
}

/// A block's index, and an instruction's in it.
pub type Position = (usize, usize);

#[derive(Clone)]
pub struct Function {
    /// The words from the linkage to the result's type.
    pub prefix: String,
    pub name: String,
    pub parameters: Vec<String>,
    /// The words between the parameters and the body.
    pub suffix: Vec<String>,
    pub blocks: Vec<Block>,
}

impl Function {
    /// Reads from `define` to the closing brace, which it consumes.
    pub fn parse<'a>(head: &str, lines: &mut impl Iterator<Item = &'a str>) -> Result<Function> {
        let mut function =
            Function::parse_head(head).with_context(|| format!("cannot read '{head}'"))?;
        for line in
            lines.take_while(|&it| it != "}").filter(|it| !it.is_empty() && !it.starts_with(';'))
        {
            let text = line.trim_start();
            let is_label = text.len() == line.len();
            if is_label || function.blocks.is_empty() {
                let label =
                    split(text, b':').first().filter(|_| is_label).map(|it| format!("%{it}"));
                function
                    .blocks
                    .push(Block { label: label.unwrap_or_default(), instructions: vec![] });
            }
            let is_continued =
                line.starts_with("   ") && !text.starts_with("#dbg_") || text.starts_with(']');
            let last = function.blocks.len() - 1;
            let instructions = &mut function.blocks[last].instructions;
            match instructions.last_mut() {
                _ if is_label => {}
                Some(previous) if is_continued => previous.0.extend([" ", text]),
                _ => instructions.push(text.into()),
            }
        }
        Ok(function)
    }

    fn parse_head(head: &str) -> Option<Function> {
        let words = split(head.strip_prefix("define ")?.strip_suffix('{')?, b' ');
        let at = words.iter().position(|it| it.starts_with('@'))?;
        let (name, parameters) = words[at].split_at(instruction::names(words[at]).next()?.end);
        let parameters = split(parameters.strip_prefix('(')?.strip_suffix(')')?, b',');
        Some(Function {
            prefix: words[..at].join(" "),
            name: name.into(),
            parameters: parameters.into_iter().map(String::from).collect(),
            suffix: words[at + 1..].iter().map(|&it| it.into()).collect(),
            blocks: vec![],
        })
    }

    /// The name of a function that belongs to this one. Demanglers show it as a clone.
    pub fn derived_name(&self, suffix: &str) -> String {
        derived_name(&self.name, suffix)
    }

    pub fn instructions(&self) -> impl DoubleEndedIterator<Item = (Position, &Instruction)> {
        let blocks = self.blocks.iter().enumerate();
        blocks.flat_map(|(b, block)| {
            block.instructions.iter().enumerate().map(move |(i, it)| ((b, i), it))
        })
    }

    pub fn at(&self, (block, i): Position) -> &Instruction {
        &self.blocks[block].instructions[i]
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.instructions().any(|(_, it)| it.0.contains(text))
    }

    pub fn find_call(&self, callee: &str) -> Option<Position> {
        self.instructions().find(|(_, it)| it.calls(callee)).map(|it| it.0)
    }

    pub fn definition(&self, value: &str) -> Option<&Instruction> {
        self.instructions()
            .map(|it| it.1)
            .find(|it| it.0.starts_with(value) && it.result() == Some(value))
    }

    pub fn block(&self, label: &str) -> Option<usize> {
        self.blocks.iter().position(|it| it.label == label)
    }

    /// The blocks that follow when nothing is thrown.
    pub fn successors(&self, block: usize) -> Vec<usize> {
        let Some(last) = self.blocks[block].instructions.last() else { return vec![] };
        let count = if last.opcode() == "invoke" { 1 } else { usize::MAX };
        last.labels().take(count).filter_map(|it| self.block(it)).collect()
    }

    /// Every cycle has one, whatever the order of the blocks.
    pub fn back_edges(&self) -> usize {
        let from = |block| self.successors(block).iter().filter(|&&to| to <= block).count();
        (0..self.blocks.len()).map(from).sum()
    }

    pub fn predecessors(&self, block: usize) -> Vec<usize> {
        let label = &self.blocks[block].label;
        let leads_here = |it: &Block| {
            it.instructions.last().is_some_and(|last| last.labels().any(|it| it == label))
        };
        (0..self.blocks.len()).filter(|&it| leads_here(&self.blocks[it])).collect()
    }

    /// Gives each instruction a chance to be replaced by any number.
    pub fn replace(
        &mut self,
        mut with: impl FnMut(Position, &Instruction) -> Option<Vec<Instruction>>,
    ) {
        for (b, block) in self.blocks.iter_mut().enumerate() {
            for (i, old) in std::mem::take(&mut block.instructions).into_iter().enumerate() {
                match with((b, i), &old) {
                    Some(new) => block.instructions.extend(new),
                    None => block.instructions.push(old),
                }
            }
        }
    }

    pub fn insert(&mut self, (block, i): Position, new: impl IntoIterator<Item = String>) {
        self.blocks[block].instructions.splice(i..i, new.into_iter().map(Instruction));
    }

    /// Moves the instructions from `at` on into the next block, a new one. The old needs a terminator.
    pub fn split_block(&mut self, (block, i): Position, label: &str) {
        let instructions = self.blocks[block].instructions.split_off(i);
        let old = self.blocks[block].label.clone();
        self.blocks.insert(block + 1, Block { label: label.into(), instructions });
        self.replace(|_, it| {
            let renamed = || instruction::rename(&it.0, |name| (name == old).then(|| label.into()));
            (it.opcode() == "phi").then(|| vec![renamed().into()])
        });
    }

    /// The first position after the entry block's allocas of a fixed size.
    pub fn start(&self) -> Position {
        let entry = self.blocks[0].instructions.iter();
        (0, entry.take_while(|it| it.opcode() == "alloca" && alloca_count(it).is_none()).count())
    }

    /// Its `!DISubprogram`.
    pub fn subprogram(&self) -> Option<&str> {
        Some(&self.suffix[self.suffix.iter().position(|it| it == "!dbg")? + 1])
    }

    pub fn set_personality(&mut self, name: &str) {
        let end =
            self.suffix.iter().position(|it| it.starts_with('!')).unwrap_or(self.suffix.len());
        let start = self.suffix.iter().position(|it| it == "personality").unwrap_or(end);
        self.suffix.splice(start..end, ["personality", "ptr", name].map(String::from));
    }
}

pub fn derived_name(name: &str, suffix: &str) -> String {
    match name.strip_suffix('"') {
        Some(open) => format!("{open}.{suffix}\""),
        None => format!("{name}.{suffix}"),
    }
}

pub fn is_debug_record(instruction: &Instruction) -> bool {
    instruction.0.starts_with("#dbg_") || instruction.0.contains(" @llvm.dbg.")
}

/// Whether it is part of a sanitizer's check.
pub fn is_check(instruction: &Instruction) -> bool {
    instruction.0.contains(", !nosanitize ")
}

pub fn is_lifetime_marker(instruction: &Instruction) -> bool {
    instruction.0.contains(" @llvm.lifetime.")
}

/// The operand that gives an alloca's number of elements, if it has one.
pub fn alloca_count(alloca: &Instruction) -> Option<&str> {
    alloca.operands().get(1).copied().filter(|it| it.starts_with('i'))
}

impl fmt::Display for Function {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        let (parameters, suffix) = (self.parameters.join(", "), self.suffix.join(" "));
        writeln!(to, "define {} {}({parameters}) {suffix} {{", self.prefix, self.name)?;
        for block in &self.blocks {
            if let Some(label) = block.label.strip_prefix('%') {
                writeln!(to, "{label}:")?;
            }
            block.instructions.iter().try_for_each(|it| writeln!(to, "  {}", it.0))?;
        }
        writeln!(to, "}}")
    }
}
