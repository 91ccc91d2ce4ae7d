//! Turns captured statements into spawns and pieces of loops.
//!
//! Each gets a *pack*: its context, with values in place of the pointers to what can be copied. One
//! function fills the pack from a context, and another runs the statement from a pack. Both are
//! always inlined, so a hidden spawn ends as the plain call that the user wrote.

use super::captures::{self, Capture};
use super::debug;
use super::function::{Function, alloca_count, derived_name};
use super::instruction::Instruction;
use super::light_loops::Costs;
use super::module::Module;
use super::push::{self, HELPER};
use crate::source::lexer::Diagnostic;
use anyhow::{Context, Result};
use std::collections::BTreeSet;
use std::fmt::Write;

pub const FRAME: &str = "%caracal.frame";

/// Gives the indices of the functions that spawn, each of which now needs [`FRAME`].
pub fn lower(
    module: &mut Module,
    sites: &[String],
    personality: Option<&str>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<BTreeSet<usize>> {
    let captures = captures::find(module)?;
    debug::describe(module, &captures);
    let is_spawn = |it: &&Capture| module.functions[it.function].mentions("@__caracal_spawned(");
    let spawners = BTreeSet::from_iter(captures.iter().filter(is_spawn).map(|it| it.parent));
    let costs = Costs::new(module);
    let light_counts =
        Vec::from_iter(captures.iter().map(|it| costs.light_count(&module.functions[it.function])));
    // No instruction moves until every call has been replaced.
    let mut spawned = vec![];
    for (number, capture) in captures.iter().enumerate() {
        let mentions = |marker| module.functions[capture.function].mentions(marker);
        let (is_spawn, is_loop) =
            (mentions("@__caracal_spawned("), mentions("@__caracal_piece_start("));
        let role = if is_spawn {
            "cilk_spawn"
        } else if is_loop {
            "cilk_for"
        } else {
            "cilk_scope"
        };
        let name = module.functions[capture.parent].derived_name(&format!("{role}.{number}"));
        let mut task = Task { module, capture, name };
        task.adopt();
        if is_spawn {
            task.lower_spawn(personality)?;
            spawned.push(capture.function);
        } else if is_loop {
            task.lower_loop(light_counts[number])?;
        } else {
            task.lower_outlined();
        }
    }
    for &function in &spawned {
        let warning = push::insert(&mut module.functions[function], sites)?;
        // A template has many instances.
        warnings.extend(warning.filter(|it| !warnings.contains(it)));
    }
    for capture in &captures {
        let parent = &mut module.functions[capture.parent];
        if parent.mentions(&pack_name(capture)) {
            parent.insert(
                (0, 0),
                [format!("{} = alloca {}", pack_name(capture), pack_type(capture))],
            );
        }
        module.functions[capture.function]
            .replace(|_, it| it.calls("@__caracal_outlined").then(Vec::new));
    }
    if !spawned.is_empty() {
        module.declare("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
    }
    Ok(spawners)
}

/// For a loop, whose pack is in its parent.
fn pack_name(capture: &Capture) -> String {
    format!("%caracal.pack.{}.of.loop", capture.function)
}

fn pack_type(capture: &Capture) -> String {
    let types = capture.fields.iter().map(|it| it.copied.as_deref().unwrap_or(&it.of));
    format!("{{ {} }}", Vec::from_iter(types).join(", "))
}

struct Task<'m> {
    module: &'m mut Module,
    capture: &'m Capture,
    /// That of the function which does the work where it is not inlined.
    name: String,
}

impl Task<'_> {
    fn part(&self, role: &str) -> String {
        derived_name(&self.name, role)
    }

    fn body(&mut self) -> &mut Function {
        &mut self.module.functions[self.capture.function]
    }

    /// Gives the statement its parent's target, and a name after it.
    fn adopt(&mut self) {
        let (parent, function) = (self.capture.parent, self.capture.function);
        let is_target = |it: &&String| {
            ["\"target-", "\"tune-", "\"min-legal-vector"].iter().any(|key| it.starts_with(key))
        };
        let target =
            Vec::from_iter(self.module.attributes_of(parent).iter().filter(is_target).cloned());
        self.module.change_attributes(
            function,
            &Vec::from_iter(target.iter().map(String::as_str)),
            &[],
        );
        self.module.rename_function(function, self.part("body"));
    }

    fn define_inlined(&mut self, text: &str) -> Result<()> {
        let attributes = self.module.attributes_with(
            self.capture.function,
            &["alwaysinline"],
            &["noinline", "optnone"],
        );
        self.module.define(text, attributes).map(drop)
    }

    /// `text` may have `#HEAD` for its debug information, and `#PLACE` for that of a call.
    fn define_called(&mut self, text: &str, add: &[&str]) -> Result<usize> {
        let (head, place) =
            debug::for_new_function(self.module, self.capture.function).unwrap_or_default();
        let attributes = self.module.attributes_with(self.capture.function, add, &["alwaysinline"]);
        self.module.define(&text.replace("#HEAD", &head).replace("#PLACE", &place), attributes)
    }

    /// Defines the two ways between context and pack. The statement gains `parameters`.
    fn define_pack(&mut self, parameters: &[&str]) -> Result<()> {
        let (context_type, pack_type) = (&self.capture.context_type, pack_type(self.capture));
        let (mut fill, mut copies, mut unpack) = (String::new(), String::new(), String::new());
        for (i, field) in self.capture.fields.iter().enumerate() {
            let addresses = format!(
                "  %field.{i} = getelementptr inbounds {context_type}, ptr %context, i32 0, i32 {i}\n  \
                 %slot.{i} = getelementptr inbounds {pack_type}, ptr %pack, i32 0, i32 {i}"
            );
            let of = &field.of;
            writeln!(fill, "{addresses}\n  %value.{i} = load {of}, ptr %field.{i}")?;
            if let Some(of) = &field.copied {
                writeln!(
                    fill,
                    "  %copy.{i} = load {of}, ptr %value.{i}\n  store {of} %copy.{i}, ptr %slot.{i}"
                )?;
                writeln!(copies, "  %copy.{i} = alloca {of}")?;
                writeln!(unpack, "{addresses}\n  %value.{i} = load {of}, ptr %slot.{i}")?;
                writeln!(
                    unpack,
                    "  store {of} %value.{i}, ptr %copy.{i}\n  store ptr %copy.{i}, ptr %field.{i}"
                )?;
            } else {
                writeln!(fill, "  store {of} %value.{i}, ptr %slot.{i}")?;
                writeln!(
                    unpack,
                    "{addresses}\n  %value.{i} = load {of}, ptr %slot.{i}\n  store {of} %value.{i}, ptr %field.{i}"
                )?;
            }
        }
        let (more, body) = (parameters.join(", "), self.part("body"));
        let filler = format!(
            "define internal void {}(ptr %context, ptr %pack) #ATTRIBUTES {{\n{fill}  ret void\n}}",
            self.part("fill")
        );
        let runner = format!(
            "define internal void {}(ptr %pack, {more}) #ATTRIBUTES {{\n  %context = alloca {context_type}\n\
             {copies}{unpack}  call void {body}(ptr %context, {more})\n  ret void\n}}",
            self.part("run")
        );
        self.define_inlined(&filler)?;
        self.define_inlined(&runner)?;

        self.body().parameters.extend(parameters.iter().map(|&it| it.into()));
        let grows_stack = self
            .body()
            .instructions()
            .any(|(_, it)| it.opcode() == "alloca" && alloca_count(it).is_some());
        if !grows_stack && !self.module.has_attribute(self.capture.function, "noinline") {
            self.module.change_attributes(self.capture.function, &["alwaysinline"], &[]);
        }
        Ok(())
    }

    fn call(&mut self) -> &mut Instruction {
        let (block, i) = self.capture.call;
        &mut self.module.functions[self.capture.parent].blocks[block].instructions[i]
    }

    fn redirect(&mut self, to: &str) {
        *self.call() = self.call().redirected(to);
    }

    fn lower_outlined(&mut self) {
        self.module.rename_function(self.capture.function, self.name.clone());
        self.redirect(&format!("{}(ptr {})", self.name, self.capture.context));
    }

    fn lower_spawn(&mut self, personality: Option<&str>) -> Result<()> {
        self.define_pack(&[&format!("ptr {HELPER}")])?;
        let (child, fill, run, spawn) =
            (self.name.clone(), self.part("fill"), self.part("run"), self.part("spawn"));
        let personality =
            personality.filter(|_| !self.module.has_attribute(self.capture.function, "nounwind"));
        let arguments = "(ptr %pack, ptr %helper)";
        let work = match personality {
            None => format!("call void {run}{arguments}#PLACE"),
            Some(_) => format!(
                "invoke void {run}{arguments} to label %done unwind label %pad#PLACE\npad:\n  \
                 %thrown = landingpad {{ ptr, i32 }} cleanup\n  %exception = extractvalue {{ ptr, i32 }} %thrown, 0\n  \
                 call void @__caracal_step_pop_unwinding(ptr %helper, ptr %exception)#PLACE\n  \
                 resume {{ ptr, i32 }} %thrown\ndone:"
            ),
        };
        let text = format!(
            "define internal i32 {child}(ptr %parent, ptr %pack) #ATTRIBUTES #HEAD {{\n  \
             %helper = alloca %caracal.struct.helper, align 16\n  \
             call void @__caracal_step_enter_helper(ptr %helper, ptr %parent)#PLACE\n  {work}\n  \
             call void @__caracal_step_pop(ptr %helper)#PLACE\n  ret i32 0\n}}"
        );
        let index = self.define_called(&text, &["noinline"])?;
        personality.inspect(|it| self.module.functions[index].set_personality(it));

        // Two packs, so that the one whose address is taken is not filled on the hidden path.
        let pack = pack_type(self.capture);
        self.define_inlined(&format!(
            "define internal void {spawn}(ptr %frame, ptr %context) #ATTRIBUTES {{\n  \
             %shown = alloca {pack}\n  %hidden = alloca {pack}\n  \
             %exposes = call i1 @__caracal_step_begin_spawn(ptr %frame)\n  \
             %expected = call i1 @llvm.expect.i1(i1 %exposes, i1 false)\n  \
             br i1 %expected, label %expose, label %hide\nexpose:\n  \
             call void {fill}(ptr %context, ptr %shown)\n  \
             call void @__caracal_step_expose(ptr %frame, ptr %shown, ptr {child})\n  ret void\nhide:\n  \
             call void {fill}(ptr %context, ptr %hidden)\n  call void {run}(ptr %hidden, ptr null)\n  ret void\n}}"
        ))?;
        self.module.declare("declare i1 @llvm.expect.i1(i1, i1)");
        self.redirect(&format!("{spawn}(ptr {FRAME}, ptr {})", self.capture.context));
        Ok(())
    }

    fn lower_loop(&mut self, light_count: usize) -> Result<()> {
        let bounds = [
            ("@__caracal_piece_start", "%caracal.start"),
            ("@__caracal_piece_end", "%caracal.end"),
        ];
        let parameters = bounds.map(|it| format!("i64 {}", it.1));
        self.define_pack(&[&parameters[0], &parameters[1]])?;
        self.body().replace(|_, it| {
            Some(vec![it.as_copy("i64", bounds.iter().find(|bound| it.calls(bound.0))?.1)])
        });
        let (piece, parameters, pack) =
            (self.name.clone(), parameters.join(", "), pack_name(self.capture));
        let text = format!(
            "define internal void {piece}(ptr %pack, {parameters}) #ATTRIBUTES #HEAD {{\n  \
             call void {}(ptr %pack, {parameters})#PLACE\n  ret void\n}}",
            self.part("run")
        );
        self.define_called(&text, &["noinline"])?;

        self.redirect(&format!("{}(ptr {}, ptr {pack})", self.part("fill"), self.capture.context));
        let parent = &mut self.module.functions[self.capture.parent];
        for (marker, of, meaning) in [
            ("@__caracal_piece", "ptr", piece),
            ("@__caracal_pack", "ptr", pack),
            ("@__caracal_light_count", "i64", light_count.to_string()),
        ] {
            let next =
                parent.instructions().find(|(at, it)| *at > self.capture.call && it.calls(marker));
            let (block, i) = next.context("a loop has no call of its splitter")?.0;
            parent.blocks[block].instructions[i] = parent.at((block, i)).as_copy(of, &meaning);
        }
        Ok(())
    }
}
