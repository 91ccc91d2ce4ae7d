//! Puts a function in the place of a loop's body, which finds the views and runs the body's two forms.
//!
//! While a view is missing it runs the form that notes them, for twice as many iterations each time.

use super::plan::{Held, Place, Start};
use super::{bodies, counts, neutral};
use crate::ir::function::{Function, derived_name};
use crate::ir::instruction::{names, rename};
use crate::ir::lookups::VIEW;
use crate::ir::module::Module;
use crate::ir::tasks;
use anyhow::Result;

/// In instructions of unoptimised IR.
const LARGEST_UNROLLED: usize = 150;

pub fn define(module: &mut Module, body: usize, held: &[Held]) -> Result<()> {
    let original = module.functions[body].clone();
    let attributes = module.attributes_of(body).to_vec();
    let (name, runner) = (original.name.clone(), runner(&original, held));

    let mut holding = Function { name: derived_name(&name, "holding"), ..original };
    bodies::use_views(&mut holding, held);
    if let Some(at) = holding.suffix.iter().position(|it| it == "!dbg") {
        let subprogram = holding.suffix.drain(at..at + 2).next_back().unwrap_or_default();
        tasks::adopt(module, body, &mut holding, &subprogram);
    }
    module.functions.push(holding);
    bodies::note_views(&mut module.functions[body], held);
    if held.iter().any(|it| it.start == Start::AtFirstUse) {
        unroll(module, body);
    }
    module.rename_function(body, derived_name(&name, "noting"));

    module.define(&runner, attributes.clone())?;
    for (k, it) in held.iter().enumerate().filter(|it| it.1.start == Start::IfNeutral) {
        module.define(&neutral::trial(&trial_name(&name, k), &it.reducer), attributes.clone())?;
        module.declare("declare i1 @llvm.is.constant.i1(i1)");
    }
    module.declare(&format!("declare ptr {VIEW}(ptr, i64, ptr, ptr)"));
    module.declare("declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)");
    Ok(())
}

/// A piece that never uses its reducer stays in the form that notes views. LLVM unrolls a short serial
/// loop by itself, but not one with a call in it, however rare.
fn unroll(module: &mut Module, body: usize) -> Option<()> {
    let function = &module.functions[body];
    let latches = function.instructions().filter(|it| it.1.0.contains(", !llvm.loop "));
    let [((block, i), latch)] = Vec::from_iter(latches)[..] else { return None };
    let old = latch.names().skip_while(|&it| it != "!llvm.loop").nth(1)?.to_owned();
    let rest = module.node(&old)?.strip_prefix(&format!("distinct !{{{old}"))?.to_owned();
    // The user's own hints and options come first.
    let is_hint = |it: &String| it.contains("\"llvm.loop.") && !it.contains("mustprogress");
    let has_hints = names(&rest).filter_map(|it| module.node(&rest[it])).any(is_hint);
    if has_hints || function.instructions().count() > LARGEST_UNROLLED {
        return None;
    }
    let count = module.add_node("!{!\"llvm.loop.unroll.count\", i32 2}".into());
    let own = module.free_numbers().1;
    let new = module.add_node(format!("distinct !{{!{own}, {count}{rest}"));
    let latch = &mut module.functions[body].blocks[block].instructions[i];
    latch.0 = rename(&latch.0, |it| (it == old).then(|| new.clone()));
    Some(())
}

fn trial_name(body: &str, k: usize) -> String {
    derived_name(body, &format!("trial.{k}"))
}

/// The lines of [`runner`] that depend on the reducers.
#[derive(Default)]
struct Parts {
    first: Vec<String>,
    checks: Vec<String>,
    /// What must all be true for the views to be held.
    conditions: Vec<String>,
}

impl Parts {
    fn add(&mut self, body: &str, k: usize, held: &[Held]) {
        let (it, key) = (&held[k], &held[k].reducer.key);
        let [view, note, early] = ["view", "note", "early"].map(|it| format!("%caracal.{it}.{k}"));
        self.first.insert(0, format!("{note} = alloca ptr"));
        for (_, step) in key.steps.iter().filter(|_| it.start != Start::AtFirstUse) {
            self.first.extend((!self.first.contains(step)).then(|| step.clone()));
        }
        self.first.push(match it.start {
            Start::AtOnce => format!("{view} = {}", it.reducer.lookup_of(&key.name)),
            Start::IfNeutral => {
                format!("{early} = call ptr {}(ptr {})", trial_name(body, k), key.name)
            }
            Start::AtFirstUse => format!("{early} = bitcast ptr null to ptr"),
        });
        if it.start != Start::AtOnce {
            self.first.push(format!("store ptr null, ptr {note}"));
            self.checks.extend([
                format!("{note}.now = load ptr, ptr {note}"),
                format!("{early}.is.null = icmp eq ptr {early}, null"),
                format!("{view} = select i1 {early}.is.null, ptr {note}.now, ptr {early}"),
            ]);
            self.conditions.push(format!("icmp ne ptr {view}, null"));
        }
        // Two keys may be one reducer.
        for (other, earlier) in held[..k].iter().enumerate() {
            let has_copy = it.place != Place::View || earlier.place != Place::View;
            if has_copy && !it.is_private && !earlier.is_private {
                self.conditions.push(format!("icmp ne ptr {view}, %caracal.view.{other}"));
            }
        }
    }
}

/// It has the body's name and parameters, of which the last two are the bounds of the piece.
fn runner(body: &Function, held: &[Held]) -> String {
    let mut parts = Parts::default();
    (0..held.len()).for_each(|k| parts.add(&body.name, k, held));
    let mut holds = "true".to_owned();
    for (number, condition) in parts.conditions.iter().enumerate() {
        parts.checks.push(format!("%caracal.is.{number} = {condition}"));
        parts.checks.push(format!("%caracal.are.{number} = and i1 {holds}, %caracal.is.{number}"));
        holds = format!("%caracal.are.{number}");
    }
    let run = |form: &str, bounds: &str, extra: &str| {
        let mut arguments = body.parameters[..body.parameters.len() - 2].to_vec();
        arguments.push(bounds.into());
        arguments.extend((0..held.len()).map(|k| format!("ptr %caracal.{extra}.{k}")));
        format!("call void {}({})", body.derived_name(form), arguments.join(", "))
    };
    let noting = run("noting", "i64 %caracal.from, i64 %caracal.to", "note");
    let holding = run("holding", "i64 %caracal.at, i64 %caracal.until", "view");
    let most = if held.iter().any(|it| it.is_count) { counts::MOST_ITERATIONS } else { -1 };
    let [first, checks] = [&parts.first, &parts.checks]
        .map(|it| String::from_iter(it.iter().map(|it| format!("{it}\n  "))));
    format!(
        "define internal void {}({}) #ATTRIBUTES {{
caracal.entry:
  {first}br label %caracal.check
caracal.check:
  %caracal.from = phi i64 [ %caracal.start, %caracal.entry ], [ %caracal.to, %caracal.note ]
  {checks}br i1 {holds}, label %caracal.hold, label %caracal.note
caracal.note:
  %caracal.done = sub i64 %caracal.from, %caracal.start
  %caracal.left = sub i64 %caracal.end, %caracal.from
  %caracal.wanted = add i64 %caracal.done, 1
  %caracal.goes.on = icmp ult i64 %caracal.wanted, %caracal.left
  %caracal.length = select i1 %caracal.goes.on, i64 %caracal.wanted, i64 %caracal.left
  %caracal.to = add i64 %caracal.from, %caracal.length
  {noting}
  br i1 %caracal.goes.on, label %caracal.check, label %caracal.exit
caracal.hold:
  %caracal.at = phi i64 [ %caracal.from, %caracal.check ], [ %caracal.until, %caracal.hold ]
  %caracal.rest = sub i64 %caracal.end, %caracal.at
  %caracal.is.long = icmp ugt i64 %caracal.rest, {most}
  %caracal.bound = add i64 %caracal.at, {most}
  %caracal.until = select i1 %caracal.is.long, i64 %caracal.bound, i64 %caracal.end
  {holding}
  br i1 %caracal.is.long, label %caracal.hold, label %caracal.exit
caracal.exit:
  ret void
}}",
        body.name,
        body.parameters.join(", ")
    )
}
