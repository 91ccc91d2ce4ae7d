//! Defines a task's function, and those through which its parent runs it.
//!
//! A worker that runs a spawn or a piece of a loop gets its arguments in a *pack*. The task's own
//! function is always inlined, so a hidden spawn ends as the plain call that the user wrote.

use super::debug;
use super::graph::{Graph, jump};
use super::names::{FRAME, HELPER};
use crate::ir::function::{Function, Position, alloca_count, derived_name};
use crate::ir::instruction::Instruction;
use crate::ir::light_loops;
use crate::ir::module::Module;
use crate::markers::Task;
use anyhow::Result;

pub struct Argument {
    pub of: String,
    pub name: String,
}

impl Argument {
    /// It is an address, a scalar or the bound of an array.
    fn words(&self) -> usize {
        let bits = self.of.strip_prefix('i').and_then(|it| it.parse::<usize>().ok());
        bits.map_or(if matches!(&*self.of, "ptr" | "float" | "double") { 1 } else { 2 }, |it| {
            it.div_ceil(64)
        })
    }
}

/// For the middle of a function's text.
fn lines(instructions: Vec<String>) -> String {
    String::from_iter(instructions.into_iter().map(|it| it + "\n  "))
}

/// What takes a task's place.
pub enum Call {
    /// The callee and its arguments.
    Direct(String),
    /// The stores that fill a pack, and what the markers after the loop stand for.
    Loop { pack: String, of: String, stores: Vec<String>, piece: String, body: String },
}

pub struct Callee<'m> {
    pub module: &'m mut Module,
    pub parent: usize,
    pub personality: Option<&'m str>,
    pub arguments: &'m [Argument],
}

/// How the attributes start that say how code is generated. The others are promises about a whole
/// function, such as that it throws nothing, and do not hold for a part of it.
const INHERITED: &str = "\" uwtable ssp sanitize_ nosanitize_ disable_sanitizer optsize minsize optnone \
    optdebug cold hot mustprogress noredzone noimplicitfloat null_pointer_is_valid strictfp denormal \
    shadowcallstack safestack speculative_load noprofile skipprofile vscale_range fn_ret_thunk convergent";
const NOT_INHERITED: &str = "\"alloc- \"dontcall- \"instrument-function-entry\" \
    \"instrument-function-exit\" \"patchable-function \"no_caller_saved";

const BOUNDS: [(&str, &str); 2] =
    [("@__caracal_piece_start", "%caracal.start"), ("@__caracal_piece_end", "%caracal.end")];

impl Callee<'_> {
    /// Gives the index of the task's own function.
    pub fn define(mut self, task: Task, mut body: Function) -> Result<(usize, Call)> {
        let (name, arguments) = (body.name.clone(), self.arguments_and(&[]));
        if task == Task::Scope {
            let index = self.define_body(body, &[], &["noinline"]);
            return Ok((index, Call::Direct(format!("{name}({arguments})"))));
        }
        body.name = derived_name(&name, "body");
        let grows_stack = body
            .instructions()
            .any(|(_, it)| it.opcode() == "alloca" && alloca_count(it).is_some());
        let inlining: &[_] =
            if grows_stack || self.is_unoptimised() { &["noinline"] } else { &["alwaysinline"] };
        if task == Task::Loop {
            // Those of the loops inside it come later.
            for (marker, bound) in BOUNDS {
                if let Some((block, i)) = body.find_call(marker) {
                    body.blocks[block].instructions[i] = body.at((block, i)).as_copy("i64", bound);
                }
            }
            let bounds = BOUNDS.map(|it| format!("i64 {}", it.1));
            let index = self.define_body(body, &[&bounds[0], &bounds[1]], inlining);
            Ok((index, self.define_piece(&name, index, &bounds)?))
        } else {
            let index = self.define_body(body, &[&format!("ptr {HELPER}")], inlining);
            Ok((index, self.define_spawn(&name, index)?))
        }
    }

    fn is_unoptimised(&self) -> bool {
        self.module.has_attribute(self.parent, "optnone")
    }

    fn attributes(&self, more: &[&str]) -> Vec<String> {
        let starts =
            |list: &str, it: &str| list.split_whitespace().any(|start| it.starts_with(start));
        let is_inlined = more.contains(&"alwaysinline");
        let is_kept = |it: &&str| {
            starts(INHERITED, it) && !starts(NOT_INHERITED, it) && !(is_inlined && *it == "optnone")
        };
        let kept =
            self.module.attributes_of(self.parent).iter().map(String::as_str).filter(is_kept);
        let nounwind = self.personality.is_none().then_some("nounwind");
        kept.chain(nounwind).chain(more.iter().copied()).map(String::from).collect()
    }

    fn arguments_and(&self, more: &[&str]) -> String {
        let own = self.arguments.iter().map(|it| format!("{} {}", it.of, it.name));
        Vec::from_iter(own.chain(more.iter().map(|&it| it.into()))).join(", ")
    }

    /// Each argument starts on a word.
    fn pack_type(&self) -> String {
        format!("[{} x i64]", self.arguments.iter().map(Argument::words).sum::<usize>())
    }

    /// The instructions for each argument, given the name of its place in `pack`.
    fn through_pack(&self, pack: &str, access: impl Fn(&Argument, &str) -> String) -> Vec<String> {
        let (mut lines, mut offset) = (vec![], 0);
        for argument in self.arguments {
            let slot = format!("{pack}.{offset}");
            lines.push(format!("{slot} = getelementptr inbounds i64, ptr {pack}, i64 {offset}"));
            lines.push(access(argument, &slot));
            offset += argument.words();
        }
        lines
    }

    fn stores(&self, pack: &str) -> Vec<String> {
        self.through_pack(pack, |it, slot| {
            format!("store {} {}, ptr {slot}, align 8", it.of, it.name)
        })
    }

    fn loads(&self) -> Vec<String> {
        self.through_pack("%caracal.pack", |it, slot| {
            format!("{} = load {}, ptr {slot}, align 8", it.name, it.of)
        })
    }

    fn define_body(&mut self, mut body: Function, more: &[&str], add: &[&str]) -> usize {
        let own = self.arguments.iter().map(|it| format!("{} {}", it.of, it.name));
        body.parameters = own.chain(more.iter().map(|&it| it.into())).collect();
        if let Some(personality) = self.personality.filter(|_| body.mentions(" = landingpad ")) {
            body.set_personality(personality);
        }
        let attributes = self.attributes(add);
        self.module.functions.push(body);
        let index = self.module.functions.len() - 1;
        self.module.change_attributes(
            index,
            &Vec::from_iter(attributes.iter().map(String::as_str)),
            &[],
        );
        index
    }

    /// `text` may have `#HEAD` for its debug information, and `#PLACE` for that of a call.
    fn define_called(&mut self, body: usize, text: &str) -> Result<usize> {
        let (head, place) = debug::for_new_function(self.module, body).unwrap_or_default();
        let attributes = self.attributes(&["noinline"]);
        self.module.define(&text.replace("#HEAD", &head).replace("#PLACE", &place), attributes)
    }

    fn define_spawn(&mut self, child: &str, index: usize) -> Result<Call> {
        let (body, spawn) = (derived_name(child, "body"), derived_name(child, "spawn"));
        let call = format!("void {body}({})", self.arguments_and(&[&format!("ptr {HELPER}")]));
        let work = match self.personality {
            None => format!("call {call}#PLACE"),
            Some(_) => format!(
                "invoke {call} to label %caracal.done unwind label %caracal.pad#PLACE\ncaracal.pad:\n  \
                 %caracal.thrown = landingpad {{ ptr, i32 }} cleanup\n  \
                 %caracal.exception = extractvalue {{ ptr, i32 }} %caracal.thrown, 0\n  \
                 call void @__caracal_step_pop_unwinding(ptr {HELPER}, ptr %caracal.exception)#PLACE\n  \
                 resume {{ ptr, i32 }} %caracal.thrown\ncaracal.done:"
            ),
        };
        let text = format!(
            "define internal i32 {child}(ptr %caracal.parent, ptr %caracal.pack) #ATTRIBUTES #HEAD {{\n  \
             {HELPER} = alloca %caracal.struct.helper, align 16\n  \
             call void @__caracal_step_enter_helper(ptr {HELPER}, ptr %caracal.parent)#PLACE\n  {}{work}\n  \
             call void @__caracal_step_pop(ptr {HELPER})#PLACE\n  ret i32 0\n}}",
            lines(self.loads())
        );
        let exposed = self.define_called(index, &text)?;
        self.personality.inspect(|it| self.module.functions[exposed].set_personality(it));

        let text = format!(
            "define internal void {spawn}({}) #ATTRIBUTES {{\n  \
             %caracal.pack = alloca {}\n  \
             %caracal.exposes = call i1 @__caracal_step_begin_spawn(ptr {FRAME})\n  \
             %caracal.expected = call i1 @llvm.expect.i1(i1 %caracal.exposes, i1 false)\n  \
             br i1 %caracal.expected, label %caracal.expose, label %caracal.hide\ncaracal.expose:\n  {}\
             call void @__caracal_step_expose(ptr {FRAME}, ptr %caracal.pack, ptr {child})\n  \
             ret void\ncaracal.hide:\n  call void {body}({})\n  ret void\n}}",
            self.arguments_and(&[&format!("ptr {FRAME}")]),
            self.pack_type(),
            lines(self.stores("%caracal.pack")),
            self.arguments_and(&["ptr null"]),
        );
        self.module.define(&text, self.attributes(&["alwaysinline"]))?;
        Ok(Call::Direct(format!("{spawn}({})", self.arguments_and(&[&format!("ptr {FRAME}")]))))
    }

    fn define_piece(&mut self, piece: &str, index: usize, bounds: &[String; 2]) -> Result<Call> {
        let body = derived_name(piece, "body");
        let text = format!(
            "define internal void {piece}(ptr %caracal.pack, {}) #ATTRIBUTES #HEAD {{\n  {}\
             call void {body}({})#PLACE\n  ret void\n}}",
            bounds.join(", "),
            lines(self.loads()),
            self.arguments_and(&[&bounds[0], &bounds[1]])
        );
        self.define_called(index, &text)?;
        let pack = format!("%caracal.pack.of.{index}");
        Ok(Call::Loop {
            stores: self.stores(&pack),
            pack,
            of: self.pack_type(),
            piece: piece.into(),
            body,
        })
    }
}

/// Puts the call in place of the marker at `begin`, and goes on from there to the block `end`.
pub fn make(
    function: &mut Function,
    graph: &Graph,
    begin: Position,
    end: usize,
    call: Call,
    mut before: Vec<Instruction>,
    allocas: &mut Vec<String>,
) {
    let marker = function.at(begin).clone();
    let (end_label, place) = (function.blocks[end].label.clone(), marker.location());
    match call {
        Call::Direct(call) => {
            let call = Instruction(format!("call void {call}{place}"));
            match marker.call().and_then(|it| it.successors) {
                Some((_, pad)) => before.push(call.as_invoke(&end_label, pad)),
                None => before.extend([call, jump(&end_label)]),
            }
        }
        Call::Loop { pack, of, stores, piece, body } => {
            allocas.push(format!("{pack} = alloca {of}"));
            before.extend(stores.into_iter().map(Instruction).chain([jump(&end_label)]));
            // They are in the next block if the marker at the end is an invoke, or once was.
            let has_markers =
                function.blocks[end].instructions.iter().any(|it| it.calls("@__caracal_piece"));
            let next = if has_markers { end } else { graph.successors(function, end)[0] };
            for it in &mut function.blocks[next].instructions {
                match it.call().map_or("", |it| it.callee) {
                    "@__caracal_piece" => *it = it.as_copy("ptr", &piece),
                    "@__caracal_pack" => *it = it.as_copy("ptr", &pack),
                    light_loops::COUNT => it.0 = it.0.replacen("()", &format!("(ptr {body})"), 1),
                    _ => {}
                }
            }
        }
    }
    function.blocks[begin.0].instructions.splice(begin.1.., before);
}
