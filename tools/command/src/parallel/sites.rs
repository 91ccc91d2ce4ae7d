//! The places where one function calls, spawns or refers to another.
//!
//! OpenCilk's code spawns by saving a context in line and calling a helper, which pops the deque
//! as it ends. Recompiled code passes each step to `caracal_rt_save_and_call` instead. Either way,
//! the code from a spawn to the next sync is the continuation.

use super::body::{At, Body};
use super::image::{Id, Image};
use super::known::{self, Callback, Step};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use petgraph::Direction::{Incoming, Outgoing};
use std::collections::HashSet;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Call,
    Spawn,
    Thread,
    /// A parallel loop is given the function for its body.
    Loop,
    /// The function's address is taken here, so a library might call it back.
    Address,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub kind: Kind,
    pub in_continuation: bool,
    /// Whether one run of the caller can get here twice.
    pub repeats: bool,
}

struct Use {
    at: At,
    /// `None` if it could be any function whose address is taken.
    target: Option<Id>,
    kind: Kind,
    repeats: bool,
}

struct Finder<'a> {
    body: Body<'a>,
    uses: Vec<Use>,
    /// Addresses that we saw used, and that therefore escape no further.
    consumed: HashSet<At>,
    /// Where continuations start, and the branches at which they end.
    continuations: Vec<At>,
    syncs: HashSet<At>,
}

/// Each site in a function, with its target if that is known.
pub fn of(image: &Image, id: Id) -> Vec<(Option<Id>, Site)> {
    if image.functions[id].is_save_and_call {
        return Vec::new();
    }
    let body = Body::of(image, id);
    // The headers have a second child for tied scopes, which does nothing that the first does not.
    let mut callees = body.calls.iter().filter_map(|&at| image.callee(&body.graph[at]));
    if callees.any(|it| image.functions[it].step == Some(Step::Tie)) {
        return Vec::new();
    }
    let (uses, consumed, continuations, syncs) = Default::default();
    let mut finder = Finder { body, uses, consumed, continuations, syncs };
    for at in finder.body.calls.clone() {
        finder.add_call(at);
    }
    if image.has_cilk {
        finder.add_saves();
    }

    let Finder { body, mut uses, consumed, mut continuations, syncs } = finder;
    let escaping = body.graph.node_indices().filter(|at| !consumed.contains(at));
    uses.extend(escaping.filter_map(|at| {
        let target = body.address_taken(at)?;
        let is_loop = image.functions[target].name.is_some_and(known::is_loop_body);
        let kind = if is_loop { Kind::Loop } else { Kind::Address };
        Some(Use { at, target: Some(target), kind, repeats: true })
    }));
    let spawns = uses.iter().filter(|it| it.kind == Kind::Spawn);
    continuations.extend(spawns.flat_map(|it| body.graph.neighbors(it.at)));
    let (in_loop, in_continuation) = (body.loops(), body.between(continuations, &syncs));
    let sites = uses.into_iter().map(|Use { at, target, kind, repeats }| {
        let repeats = repeats || in_loop[at.index()];
        (target, Site { kind, repeats, in_continuation: in_continuation[at.index()] })
    });
    sites.collect()
}

impl Finder<'_> {
    fn step(&self, target: Option<Id>) -> Option<Step> {
        self.body.image.functions[target?].step
    }

    /// The step that the instruction calls in the runtime itself.
    fn runtime_step(&self, at: At) -> Option<Step> {
        let callee = &self.body.image.functions[self.body.image.callee(&self.body.graph[at])?];
        callee.step.filter(|_| callee.parts.is_empty())
    }

    /// The functions that a register may point at.
    fn targets(&mut self, at: At, register: Option<Register>) -> Vec<Option<Id>> {
        let Some(sources) = register.and_then(|it| self.body.sources(at, it)) else {
            return vec![None];
        };
        self.consumed.extend(sources.iter().map(|source| source.0));
        let mut targets = Vec::from_iter(sources.iter().map(|source| Some(source.1)));
        targets.sort();
        targets.dedup();
        targets
    }

    fn add_call(&mut self, at: At) {
        let (image, instruction) = (self.body.image, self.body.graph[at]);
        let Some(callee) = image.callee(&instruction) else {
            // The same register may be passed on as well, so its function still escapes.
            let register = Some(instruction.op0_register()).filter(|&it| it != Register::None);
            match register.and_then(|it| self.body.sources(at, it)) {
                Some(sources) => sources.iter().for_each(|it| self.add_known_call(at, it.1)),
                None => self.uses.push(Use { at, target: None, kind: Kind::Call, repeats: false }),
            }
            return;
        };
        self.add_known_call(at, callee);
    }

    fn add_known_call(&mut self, at: At, callee: Id) {
        if self.body.image.functions[callee].is_save_and_call {
            return self.add_recompiled_step(at);
        }
        let function = &self.body.image.functions[callee];
        let is_library = function.parts.is_empty();
        let is_helper = !is_library && function.step == Some(Step::Pop);
        let kind = if is_helper { Kind::Spawn } else { Kind::Call };
        self.uses.push(Use { at, target: Some(callee), kind, repeats: false });

        if is_library && function.step == Some(Step::Sync) {
            self.add_inlined_sync(at);
        } else if let Some((register, how)) =
            function.name.filter(|_| is_library).and_then(known::callback)
        {
            let (kind, repeats) = match how {
                Callback::Once => (Kind::Call, false),
                Callback::Repeatedly => (Kind::Call, true),
                Callback::OnNewThread => (Kind::Thread, false),
                Callback::OnManyThreads => (Kind::Thread, true),
            };
            let targets = self.targets(at, register).into_iter();
            self.uses.extend(targets.map(|target| Use { at, target, kind, repeats }));
        }
    }

    fn add_recompiled_step(&mut self, at: At) {
        let targets = self.targets(at, Some(Register::RDX));
        if targets.iter().all(|&target| self.step(target) == Some(Step::Sync)) {
            // Every test that guards a sync stands behind one of SHARED (bit 0).
            let guards = self.guards(at, |branch| tested(&self.body, branch, 1).is_some());
            for inner in guards {
                // `caracal cc` first tests the same word for zero.
                let mut outer = self.guards(inner, |_| true);
                outer.retain(|&it| tested_for_zero(&self.body, it) == tested(&self.body, inner, 1));
                self.syncs.extend(outer.into_iter().chain([inner]));
            }
            // The end of a header's scope first tests SHARED, and then LAST with STOLEN.
            let is_end = |it| tested(&self.body, it, 0x81).is_some();
            for end in self.guards(at, is_end) {
                self.syncs.extend(self.guards(end, |_| true));
            }
            self.syncs.insert(at);
        }
        for target in targets {
            let is_spawn = !matches!(self.step(target), Some(Step::Sync | Step::Switch));
            let kind = if is_spawn { Kind::Spawn } else { Kind::Call };
            self.uses.push(Use { at, target, kind, repeats: false });
        }
    }

    fn add_inlined_sync(&mut self, call: At) {
        let is_save = |at| self.body.label_takers.contains(&at);
        let before = self.body.nearest(call, Incoming, |at| is_save(at) || self.body.is_call(at));
        let saves = Vec::from_iter(before.into_iter().flatten().filter(|&at| is_save(at)));
        for inner in Vec::from_iter(saves.iter().flat_map(|&save| self.guards(save, |_| true))) {
            // The optimiser may test UNSYNCHED (bit 1) once more, together with the pedigree flag.
            let flags = tested(&self.body, inner, 2);
            let mut guards = self.guards(inner, |_| true);
            guards.retain(|&outer| flags.is_some() && tested(&self.body, outer, 2) == flags);
            self.syncs.extend(guards.into_iter().chain([inner]));
        }
    }

    /// The nearest branches of some kind that lead here with no call in between. A continuation
    /// that was not stolen skips its sync's call, so it ends at the branch that guards the call.
    fn guards(&self, at: At, is_wanted: impl Fn(At) -> bool) -> Vec<At> {
        let body = &self.body;
        let stops = |at| body.is_call(at) || (body.is_conditional(at) && is_wanted(at));
        let found = body.nearest(at, Incoming, stops).into_iter().flatten();
        found.filter(|&at| body.is_conditional(at)).collect()
    }

    /// A context saved in line is a spawn's unless a call to the runtime follows. This finds the
    /// helpers that never return, and those in a static program that has lost its symbols.
    fn add_saves(&mut self) {
        let body = &self.body;
        let saves_stack = |it: &Instruction| {
            it.mnemonic() == Mnemonic::Mov
                && it.op1_register() == Register::RSP
                && it.op0_register() != Register::RBP
        };
        for &save in &body.label_takers {
            let around = (save.index().saturating_sub(8)..save.index() + 8).map(At::new);
            let calls = body.nearest(save, Outgoing, |at| body.is_call(at)).unwrap_or_default();
            if !around.filter_map(|at| body.graph.node_weight(at)).any(saves_stack)
                || calls.iter().any(|&at| self.runtime_step(at).is_some())
            {
                continue;
            }
            let is_own = |id: Id| !body.image.functions[id].parts.is_empty();
            let next = self.uses.iter_mut().filter(|it| calls.contains(&it.at));
            let next = Vec::from_iter(next.filter(|it| it.target.is_some_and(is_own)));
            if !next.is_empty() {
                self.continuations.push(save);
            }
            if next.iter().all(|it| it.kind == Kind::Call) {
                next.into_iter().for_each(|it| it.kind = Kind::Spawn);
            }
        }
    }
}

/// A register, or the base and displacement of an address.
type Operand = (Register, Register, u64);

fn first_operand(it: &Instruction) -> Operand {
    (it.op0_register().full_register(), it.memory_base(), it.memory_displacement64())
}

fn tested_for_zero(body: &Body, branch: At) -> Option<Operand> {
    let test = body.just_before(branch, 4).find(|it| it.rflags_modified() != 0)?;
    let is_with_zero = match (test.mnemonic(), test.op1_kind()) {
        (Mnemonic::Test, OpKind::Register) => test.op0_register() == test.op1_register(),
        (Mnemonic::Cmp, _) => test.try_immediate(1).is_ok_and(|value| value == 0),
        _ => false,
    };
    is_with_zero.then(|| first_operand(test))
}

/// The operand that a branch tests against this mask.
fn tested(body: &Body, branch: At, mask: u64) -> Option<Operand> {
    let masks = |it: &&Instruction| {
        matches!(it.mnemonic(), Mnemonic::Test | Mnemonic::And)
            && it.op1_kind() != OpKind::Register
            && it.try_immediate(1).is_ok_and(|value| value == mask)
    };
    // Unoptimised code makes a Boolean of the result, and masks that again.
    let before = || body.just_before(branch, 12);
    let boolean = before().position(|it| it.mnemonic() == Mnemonic::Setne);
    before().skip(boolean.unwrap_or(0)).find(masks).map(first_operand)
}
