//! Inlines into a loop's body the small functions through which it uses reducers.
//!
//! Only a plain call is inlined. An exception from one leaves the body, so each handler and destructor
//! runs as it did.

use super::uses::lookup;
use super::values::{Program, operand};
use crate::ir::function::{Block, Function, Position, alloca_count, is_debug_record};
use crate::ir::instruction::{Instruction, rename, split, type_of, value};
use crate::ir::lookups::{OPENCILK, VIEW};
use std::collections::{BTreeSet, HashMap};

/// In instructions of unoptimised IR.
const LARGEST_HELPER: usize = 400;
/// How the names of inlined values start.
pub const INLINED: &str = "%caracal.inlined.";

/// How the attributes start that say nothing of how a function's code is generated.
const PROMISES: &str = "alwaysinline cold hot inlinehint memory( mustprogress norecurse nounwind \
                        willreturn \"min-legal-vector-width\"";
/// These mean something else in another function, or are part of a Cilk function.
const TIED: &str = "blockaddress( indirectbr musttail @llvm.eh. @llvm.stacksave @llvm.frameaddress \
                    @llvm.returnaddress @llvm.addressofreturnaddress @llvm.sponentry \
                    @__caracal_sync @__caracal_end @__caracal_returning .cilk_";

pub struct Helpers<'p, 'm> {
    program: &'p Program<'m>,
    spawners: &'p BTreeSet<usize>,
    known: HashMap<usize, bool>,
    /// The metadata that the inlined code needs, numbered on from the module's.
    pub nodes: Vec<String>,
}

impl<'p, 'm> Helpers<'p, 'm> {
    pub fn new(program: &'p Program<'m>, spawners: &'p BTreeSet<usize>) -> Self {
        Helpers { program, spawners, known: HashMap::new(), nodes: vec![] }
    }

    /// The body with its helpers in it, up to a size of `most` instructions. `None` if it has none.
    pub fn inline(&mut self, body: usize, most: usize) -> Option<Function> {
        let functions = &self.program.module.functions;
        let mut function = functions[body].clone();
        let (mut room, mut count) = (most - function.instructions().count(), 0);
        let mut next = (0, 0);
        while let Some((position, helper)) = self.next_call(body, &function, next) {
            // Three instructions take the place of the call and the return.
            match room.checked_sub(functions[helper].instructions().count() + 1) {
                Some(left) => room = left,
                None => break,
            }
            self.inline_one(&mut function, position, &functions[helper], count);
            (next, count) = ((position.0 + 1, 0), count + 1);
        }
        (count > 0).then_some(function)
    }

    fn next_call(
        &mut self,
        body: usize,
        function: &Function,
        from: Position,
    ) -> Option<(Position, usize)> {
        function.instructions().skip_while(|it| it.0 < from).find_map(|(position, it)| {
            let helper = self.called_helper(it)?;
            let has_place = !it.location().is_empty()
                || self.program.module.functions[helper].subprogram().is_none();
            (has_place && self.are_alike(body, helper)).then_some((position, helper))
        })
    }

    fn called_helper(&mut self, it: &Instruction) -> Option<usize> {
        let (call, module) = (it.call().filter(|_| it.opcode() == "call")?, self.program.module);
        let helper = self.program.callee(call.callee)?;
        if !self.is_helper(helper) || lookup(self.program, it, 0).is_some() {
            return None;
        }
        // An old-style call in C may have other types than its callee.
        let Function { prefix, parameters, .. } = &module.functions[helper];
        let is_passed = |(argument, parameter): (&&str, &String)| {
            type_of(argument) == type_of(parameter)
                && (!value(argument).starts_with('(')
                    || split(argument, b' ').contains(&"getelementptr"))
        };
        let fits = call.head.last() == Some(&value(prefix))
            && call.arguments.len() == parameters.len()
            && call.arguments.iter().zip(parameters).all(is_passed)
            && !module.attributes_in(&it.0).iter().any(|it| it == "noinline");
        fits.then_some(helper)
    }

    /// Whether a function can be inlined, and looks a reducer up. A recursive one cannot.
    fn is_helper(&mut self, index: usize) -> bool {
        if let Some(&known) = self.known.get(&index) {
            return known;
        }
        self.known.insert(index, false);
        let is_helper = self.can_move(index)
            && self.program.module.functions[index].instructions().any(|(_, it)| {
                let callee = it.call().map_or("", |it| it.callee);
                matches!(callee, VIEW | OPENCILK)
                    || self.program.callee(callee).is_some_and(|it| self.is_helper(it))
            });
        self.known.insert(index, is_helper);
        is_helper
    }

    fn can_move(&self, index: usize) -> bool {
        let (module, function) = (self.program.module, &self.program.module.functions[index]);
        let count = |opcode| function.instructions().filter(|it| it.1.opcode() == opcode).count();
        let is_tied = |(position, it): (Position, &Instruction)| {
            it.opcode() == "alloca" && (position.0 > 0 || alloca_count(it).is_some())
                || it.calls(&function.name)
                || it.0.contains(" asm ")
                || TIED.split(' ').any(|word| it.0.contains(word))
                || module.attributes_in(&it.0).iter().any(|it| it == "returns_twice")
        };
        !self.spawners.contains(&index)
            && function.instructions().count() <= LARGEST_HELPER
            && function.parameters.iter().all(|it| it != "..." && !it.contains(" byval("))
            && !function.blocks[0].label.is_empty()
            && count("ret") == 1
            && !function.instructions().any(is_tied)
    }

    /// Whether the helper's code would be generated as the body's is.
    fn are_alike(&self, body: usize, helper: usize) -> bool {
        let module = self.program.module;
        let [outer, inner] = [body, helper].map(|it| module.attributes_of(it));
        let options = |all: &'m [String]| {
            let is_promise = |it: &String| PROMISES.split(' ').any(|word| it.starts_with(word));
            BTreeSet::from_iter(all.iter().filter(|it| !is_promise(it)))
        };
        let width = |all: &[String]| {
            let width = all.iter().find_map(|it| it.strip_prefix("\"min-legal-vector-width\"="));
            width.and_then(|it| it.trim_matches('"').parse::<u32>().ok())
        };
        let [must_end, ends] = [body, helper].map(|it| module.has_attribute(it, "mustprogress"));
        options(outer) == options(inner) && width(inner) <= width(outer) && (ends || !must_end)
    }

    /// `number` tells this copy of the helper from the others in `function`.
    fn inline_one(
        &mut self,
        function: &mut Function,
        at: Position,
        helper: &Function,
        number: usize,
    ) {
        let site = function.at(at).clone();
        let Some(call) = site.call() else { return };
        let own = |name: &str| match name.strip_prefix("%\"") {
            Some(rest) => format!("%\"{}{number}.{rest}", &INLINED[1..]),
            None => format!("{INLINED}{number}.{}", &name[1..]),
        };
        let results = helper.instructions().filter_map(|it| it.1.result());
        let locals = results.chain(helper.blocks.iter().map(|it| &*it.label));
        let mut names = HashMap::<_, _>::from_iter(locals.map(|it| (it.to_owned(), own(it))));
        let arguments = helper.parameters.iter().zip(&call.arguments);
        names.extend(arguments.map(|it| (value(it.0).into(), operand(it.1).into())));

        let (place, after) = (site.location(), format!("{INLINED}after.{number}"));
        let (mut blocks, mut allocas, mut result) = (vec![], vec![], None);
        for block in &helper.blocks {
            let (label, mut instructions) = (own(&block.label), vec![]);
            for it in &block.instructions {
                let mut it = Instruction(self.moved(&it.0, &mut names, &place));
                if it.opcode() == "alloca" {
                    allocas.push(it.0);
                    continue;
                } else if it.opcode() == "ret" {
                    result = site.result().map(|name| {
                        let returned = it.operands()[0];
                        let (of, value) = returned.split_at(type_of(returned).len());
                        Instruction(format!("{name} = phi {of} [{value}, {label} ]"))
                    });
                    it = format!("br label {after}{}", it.location()).into();
                }
                if it.location().is_empty() && !is_debug_record(&it) {
                    it.0 += &place;
                }
                instructions.push(it);
            }
            blocks.push(Block { label, instructions });
        }

        function.split_block((at.0, at.1 + 1), &after);
        function.blocks[at.0].instructions[at.1] =
            format!("br label {}{place}", blocks[0].label).into();
        function.blocks[at.0 + 1].instructions.splice(0..0, result);
        function.blocks.splice(at.0 + 1..at.0 + 1, blocks);
        function.insert((0, 0), allocas);
        if let Some(at) = helper.suffix.iter().position(|it| it == "personality") {
            function.set_personality(&helper.suffix[at + 2]);
        }
    }

    /// The text with the new `names`, to which this adds those of its lines and loops. `place` is the call's.
    fn moved(&mut self, text: &str, names: &mut HashMap<String, String>, place: &str) -> String {
        let module = self.program.module;
        rename(text, |name| {
            if let Some(known) = names.get(name) {
                return Some(known.clone());
            }
            let node = module.node(name)?;
            let is_line = node.starts_with("!DILocation(");
            if !is_line && !node.starts_with(&format!("distinct !{{{name},")) {
                return None;
            }
            let index = self.nodes.len();
            let new = format!("!{}", module.free_numbers().1 + index);
            names.insert(name.into(), new.clone());
            self.nodes.push(String::new());
            self.nodes[index] = match is_line {
                true => format!("{}, inlinedAt: {})", node.strip_suffix(')')?, value(place)),
                false => self.moved(node, names, place),
            };
            Some(new)
        })
    }
}
