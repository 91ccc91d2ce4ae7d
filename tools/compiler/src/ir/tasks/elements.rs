//! Finds what the spawns in a declaration's braces are, and where each ends.
//!
//! In `int a[2] = {cilk_spawn f(), g()}` a child stores one element, and its parent goes on with the
//! next. In `T x{cilk_spawn f()}` the spawn may be an argument of a constructor, which is the child's too.

use super::extent::{Extent, pad_of};
use super::graph::{Graph, jump, reached};
use super::names::{BEGIN, CALLED, END, first_variable, number_in};
use super::prepare::{self, marker_of_begin};
use super::unwinding;
use crate::ir::function::{Function, Position, is_debug_record, is_lifetime_marker};
use crate::ir::instruction::{Instruction, value};
use crate::markers::{Form, Site, Task};
use std::collections::{HashMap, HashSet};

/// Makes a task of each list or else of its elements. Gives the sites whose parents must wait.
pub fn choose(function: &mut Function, sites: &[Site]) -> HashSet<usize> {
    let blocks = 0..function.blocks.len();
    let begins = HashMap::<_, _>::from_iter(
        blocks.filter_map(|it| Some((marker_of_begin(function, it)?.1, it))),
    );
    let ends = prepare::ends(function);
    let mut lists = Vec::from_iter(
        begins.keys().copied().filter(|&it| matches!(sites[it].task, Task::List { .. })),
    );
    if lists.is_empty() {
        return HashSet::new();
    }
    lists.sort_unstable();

    let mut graph = Graph::of(function);
    let reader = Reader::new(function, &graph);
    let (mut serial, mut dissolved, mut cuts) = (HashSet::new(), vec![], vec![]);
    for list in lists {
        let mut elements = (list + 1..sites[list].end)
            .filter(|it| sites[*it].task == Task::Element && begins.contains_key(it));
        let found = Vec::from_iter(elements.clone().map(|it| reader.end_of(it, begins[&it])));
        let pad = pad_of(function, &graph, begins[&list]);
        let unwinding = pad.map_or(vec![], |it| graph.way_from_pad(function, it));
        let extent = Extent {
            site: list,
            begin: begins[&list],
            end: ends.get(&list).map(|it| it[0]),
            entry: 0,
            blocks: vec![],
            unwinding,
        };
        // A parent that unwinds could not know which elements its children had built.
        let is_simple = unwinding::destructor(function, &graph, &extent).is_none();
        if is_simple && found.iter().all(Option::is_some) {
            dissolved.push(begins[&list]);
            cuts.extend(found.into_iter().flatten().zip(elements));
        } else {
            dissolved.extend(elements.clone().map(|it| begins[&it]));
            // What follows an element, if only zeroes, is the parent's to store.
            let is_argument = sites[list].task == Task::List { ends_with_only_spawn: true }
                && found.iter().all(Option::is_none)
                && !elements.any(|it| reader.has_later_part(begins[&it], extent.end));
            serial.extend((!is_argument).then_some(list));
        }
    }
    for block in dissolved {
        let instructions = &mut function.blocks[block].instructions;
        let at = instructions.iter().rposition(|it| it.calls(BEGIN)).unwrap_or_default();
        instructions.splice(at..=at, instructions[at].without_call());
    }
    cuts.sort_unstable();
    for (at, site) in cuts.into_iter().rev() {
        let label = format!("%caracal.after.{site}");
        graph.split(function, at, &label);
        function.blocks[at.0].instructions.push(jump(&label));
        function.insert((function.blocks.len() - 1, 0), [format!("call void {END}(i32 {site})")]);
    }
    serial
}

struct Reader<'f> {
    function: &'f Function,
    graph: &'f Graph,
    definitions: HashMap<&'f str, Position>,
}

impl<'f> Reader<'f> {
    fn new(function: &'f Function, graph: &'f Graph) -> Self {
        let definitions =
            function.instructions().filter_map(|(at, it)| Some((it.result()?, at))).collect();
        Reader { function, graph, definitions }
    }

    /// The variable or temporary that an address is in.
    fn base<'a>(&'a self, mut address: &'a str) -> &'a str {
        while let Some(it) = self
            .definitions
            .get(address)
            .map(|&it| self.function.at(it))
            .filter(|it| it.opcode() == "getelementptr")
        {
            address = it.operands().get(1).map_or("", |it| value(it));
        }
        address
    }

    /// Whether an address is that of a member or an element of the declared variable.
    fn is_part(&self, address: &str) -> bool {
        let base = self.base(address);
        // One that is returned may be a parameter.
        let definition = self.definitions.get(base).map(|&it| self.function.at(it));
        let is_array = || definition.is_some_and(|it| it.0.contains("= alloca ["));
        let is_variable = definition.is_none_or(|it| it.opcode() == "alloca")
            && !base.contains(".tmp")
            && !base.contains(".compoundliteral");
        is_variable && (base != address || is_array())
    }

    /// Whether the declaration, which stops at the block `end`, turns to another part of its variable
    /// after the element's call. The address of the element's own part comes before that.
    fn has_later_part(&self, begin: usize, end: Option<usize>) -> bool {
        let next = |block| self.graph.normal_successors(self.function, block);
        let blocks =
            reached([begin], |it| next(it).into_iter().filter(|&it| Some(it) != end).collect());
        let code = blocks
            .into_iter()
            .filter(|&it| it != begin)
            .flat_map(|it| &self.function.blocks[it].instructions);
        // clang fills in an `initializer_list` itself, in place of a constructor.
        let code = code.filter(|it| !it.0.contains(".std::initializer_list"));
        code.skip_while(|it| !ends_operand(it)).any(|it| {
            it.opcode() == "getelementptr" && it.result().is_some_and(|it| self.is_part(it))
        })
    }

    /// Just after the instruction that puts an element's value into a part of the declared variable.
    /// None if it goes anywhere else.
    fn end_of(&self, site: usize, begin: usize) -> Option<Position> {
        let function = self.function;
        let first = *self.definitions.get(&*first_variable(site))?;
        let is_made = |name: &str| {
            self.definitions
                .get(name)
                .is_some_and(|&it| it.0 == 0 && it > first && function.at(it).opcode() == "alloca")
        };
        // What the element's code has defined or used so far.
        let (mut own, mut is_called, mut end, mut target) = (HashSet::new(), false, None, None);
        let mut queue = self.graph.normal_successors(function, begin);
        let mut seen = HashSet::new();
        'blocks: while let Some(block) = queue.pop() {
            if !seen.insert(block) {
                continue;
            }
            for (i, it) in function.blocks[block].instructions.iter().enumerate() {
                if is_debug_record(it)
                    || is_lifetime_marker(it)
                    || it.opcode() == "br" && it.labels().count() == 1
                {
                    continue;
                } else if ends_operand(it) {
                    (is_called, end) = (true, Some((block, i + 1)));
                    queue.clear();
                    continue;
                }
                let is_own = !is_called || it.names().any(|it| own.contains(it));
                if !is_own && it.opcode() != "getelementptr" {
                    break 'blocks;
                } else if is_own {
                    // The parent would destroy a constructor's other arguments.
                    let mut others =
                        it.call().into_iter().flat_map(|it| it.arguments).skip(1).map(value);
                    if is_called && others.any(|it| it.starts_with('%') && !own.contains(it)) {
                        return None;
                    }
                    own.extend(it.names().filter(|it| is_made(it)).chain(it.result()));
                    target = written(it).filter(|it| !is_made(self.base(it))).or(target);
                    let next = self.graph.normal_successors(function, block);
                    end = match it.opcode() {
                        "invoke" => Some((*next.first()?, 0)),
                        "br" | "switch" if is_called => return None,
                        _ => Some((block, i + 1)),
                    };
                }
                if !is_called && !it.0.contains("__caracal_") {
                    target = target.filter(|_| it.call().is_some());
                }
            }
            queue.extend(self.graph.normal_successors(function, block));
        }
        end.filter(|_| is_called && target.is_some_and(|it| self.is_part(it)))
    }
}

fn ends_operand(instruction: &Instruction) -> bool {
    number_in(instruction, CALLED).is_some_and(|it| it != Form::Argument as usize)
}

/// The address that an instruction stores to, or builds an object at.
fn written(instruction: &Instruction) -> Option<&str> {
    match instruction.call() {
        Some(call) => {
            call.arguments.first().filter(|it| it.starts_with("ptr ")).map(|it| value(it))
        }
        None => instruction
            .operands()
            .get(1)
            .filter(|_| instruction.opcode() == "store")
            .map(|it| value(it)),
    }
}
