//! Scopes, loops and jumps.

use super::{Context, Writer};
use crate::checks::generated::loop_head;

impl Writer {
    pub(super) fn jump(&mut self, at: &mut Context) -> String {
        let Some(jump) = self.pick(&at.jumps) else { return self.event(at) };
        format!("if ({})\n{}\n", self.condition(at), jump.replace("VALUE", &self.value(at)))
    }

    pub(super) fn scope(&mut self, at: &mut Context) -> String {
        let (slots, body) = self.with_slots(at.scope(), Self::statements);
        match self.rng.bool() {
            true => format!("cilk_scope {{\n{slots}{body}}}\n"),
            false => format!("{{\n{slots}cilk_scope {{\n{body}}}\n}}\n"),
        }
    }

    /// A scope or a `try` must end, even by a jump, while a child from before it still waits.
    pub(super) fn beside_a_child(&mut self, at: &mut Context) -> String {
        self.stolen(|this, gate| {
            let child = format!("{} = {};\n", this.destination(at), this.spawning(at, gate));
            let label = this.name("past");
            let jumps = vec!["break;".into(), "continue;".into(), format!("goto {label};")];
            let is_try = this.is_cxx && this.rng.bool();
            let inner = Context {
                jumps,
                may_sync: at.may_sync && !is_try,
                may_alloca: false,
                ..at.scope()
            };
            let (slots, body) = this.with_slots(inner, |this, at| {
                this.spawn(at) + &this.jump(at) + &this.statements(at) + &this.jump(at)
            });
            let owner = match is_try {
                true => format!("try {{\n{slots}{body}}} catch (const error &) {{\n}}"),
                false => format!("cilk_scope {{\n{slots}{body}}}"),
            };
            format!("{child}do {{\n{owner}\nnote({}, 1);\n}} while (0);\n{label}:;", at.loud)
        })
    }

    pub(super) fn parallel_loop(&mut self, at: &mut Context) -> String {
        let count = self.rng.u64(..if at.weight < 20 { 20 } else { 4 });
        let [i, index, cells, gate] = ["i", "k", "cells", "g"].map(|it| self.name(it));
        let site = self.names;
        let head = loop_head::choose(&mut self.rng, &i, count, self.is_cxx);
        let mut inner = at.iteration(count);
        inner.lasting.push(index.clone());
        let mut first = format!("u64 {index} = {};\n", head.index);
        first += &format!("{cells}[{index}] += {};\n", self.value(&inner));
        first.extend(at.reducers.iter().map(|it| format!("append(&{it}, {index});\n")));
        let before = match self.rng.u8(..4) {
            0 | 1 if count > 1 => {
                first += &format!("if ({index} == 0)\nawait_gate({gate});\n");
                first += &format!("if ({index} == {})\nopen_gate({gate});\n", count - 1);
                format!("int {gate} = shut_gate({site});\n#pragma cilk grainsize 1\n")
            }
            2 => format!("#pragma cilk grainsize {}\n", self.rng.u8(1..6)),
            _ => String::new(),
        };
        format!(
            "u64 {cells}[21] = {{0}};\n{before}cilk_for ({}) {{\n{first}{}}}\n\
             note({}, fold({cells}, 21));\n",
            head.text,
            self.owner(inner),
            at.loud
        )
    }

    pub(super) fn serial_control(&mut self, at: &mut Context) -> String {
        let (name, turns) = (self.name("n"), self.rng.u64(1..4));
        let mut repeated = at.block(turns);
        repeated.passing.push(name.clone());
        let in_loop = repeated.clone().with_jumps(&["break;", "continue;"]);
        match self.rng.u8(..7) {
            0 | 1 => {
                format!("for (u64 {name} = 0; {name} < {turns}; {name}++) {}", self.block(in_loop))
            }
            2 => {
                format!("u64 {name} = 0;\ndo {}while (++{name} < {turns});\n", self.block(in_loop))
            }
            3 => format!(
                "u64 {name} = 0;\nagain_{name}: {}if (++{name} < {turns})\ngoto again_{name};\n",
                self.block(repeated)
            ),
            4 => {
                let inner = at.block(1).with_jumps(&[&format!("goto {name};")]);
                format!("{}{name}:;\n", self.block(inner))
            }
            5 => {
                let [a, b] = [(); 2].map(|()| self.block(at.block(1).with_jumps(&["break;"])));
                format!("switch ({} % 3) {{\ncase 0: {a}case 1: {b}}}\n", self.value(at))
            }
            _ => {
                let [a, b] = [(); 2].map(|()| self.block(at.block(1)));
                format!("if ({}) {a}else {b}", self.condition(at))
            }
        }
    }
}
