//! Each form of spawn, and the sync.

use super::{Context, Writer};

impl Writer {
    /// The child of the spawn must wait at the gate.
    pub(super) fn stolen(&mut self, spawn: impl FnOnce(&mut Self, &str) -> String) -> String {
        self.stolen_if("1", spawn)
    }

    /// The same, for a statement that spawns only if the condition holds.
    fn stolen_if(
        &mut self,
        condition: &str,
        spawn: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let (gate, site) = (self.name("g"), self.names);
        let spawn = spawn(self, &gate);
        format!("int {gate} = {condition} ? shut_gate({site}) : 0;\n{spawn}\nopen_gate({gate});\n")
    }

    pub(super) fn destination(&mut self, at: &Context) -> String {
        self.slots[at.slots].capacity += at.turns;
        format!("s{0}.cells[s{0}.used++]", at.slots)
    }

    /// The same, reached through a temporary.
    fn indirect_destination(&mut self, at: &Context) -> String {
        let slot = self.destination(at);
        match (self.is_cxx, self.rng.bool()) {
            (true, true) => format!("*temporary<u64 *>(&{slot}).get()"),
            (true, false) => format!("proxy(&{slot})"),
            (false, _) => format!("*(u64 *[]){{&{slot}}}[0]"),
        }
    }

    /// A call that waits at the gate. Its arguments may be temporaries, which it reads after that.
    fn operand(&mut self, at: &Context, gate: &str) -> String {
        let (arguments, value, loud) = (self.arguments(at), self.value(at), at.loud);
        let plain = self.call(at, gate);
        // A compound literal lives as long as its block.
        if !self.is_cxx && at.is_outermost && self.rng.u8(..6) == 0 {
            return format!("pointed({gate}, {loud}, (u64[]){{{value}}})");
        }
        self.form(
            &[
                plain.clone(),
                plain.clone(),
                plain,
                format!("narrow({gate}, {loud}, widen(0, {arguments}))"),
            ],
            &[
                format!("borrow({gate}, object(0, {arguments}))"),
                format!("make(0, {arguments})({gate}, 2)"),
                format!("pointed({gate}, {loud}, &temporary<u64>({value}).get())"),
                format!("forward_to(pointed, {gate}, {loud}, &temporary<u64>({value}).get())"),
            ],
        )
    }

    /// An expression that spawns, whichever way it goes.
    pub(super) fn spawning(&mut self, at: &Context, gate: &str) -> String {
        match self.rng.u8(..7) {
            0 => {
                let [a, b] = [(); 2].map(|()| self.operand(at, gate));
                format!("{} ? cilk_spawn {a} : cilk_spawn {b}", self.condition(at))
            }
            1 => {
                // The child evaluates the arguments that follow the spawned one.
                let both = match self.rng.bool() {
                    true => [
                        self.value(at),
                        format!("cilk_spawn {}", self.operand(&at.read_only(), gate)),
                    ],
                    false => {
                        [format!("cilk_spawn {}", self.operand(at, gate)), self.value(&at.child())]
                    }
                };
                format!("leaf(0, {}, {})", at.loud, both.join(", "))
            }
            _ => format!("cilk_spawn {}", self.operand(at, gate)),
        }
    }

    /// Writes `before`, and then a `?:` of which one arm spawns.
    fn one_arm(&mut self, at: &Context, before: &str) -> String {
        let (condition, other) = (self.condition(at), self.value(at));
        self.stolen_if(&condition, |this, gate| {
            let call = this.operand(at, gate);
            match this.rng.bool() {
                true => format!("{before} {condition} ? cilk_spawn {call} : {other};"),
                false => format!("{before} !({condition}) ? {other} : cilk_spawn {call};"),
            }
        })
    }

    pub(super) fn spawn(&mut self, at: &mut Context) -> String {
        match self.rng.u8(..8) {
            0 => format!("if ({})\ncilk_spawn {};\n", self.condition(at), self.call(at, "0")),
            1 => {
                let destination = self.destination(at);
                self.one_arm(at, &format!("{destination} ="))
            }
            2 | 3 => self.stolen(|this, gate| format!("{};", this.spawning(at, gate))),
            // C's may run serially, so it must not wait.
            4 => self.stolen_if(if self.is_cxx { "1" } else { "0" }, |this, gate| {
                format!(
                    "{} = cilk_spawn {};",
                    this.indirect_destination(at),
                    this.operand(at, gate)
                )
            }),
            _ => self.stolen(|this, gate| {
                format!("{} = {};", this.destination(at), this.spawning(at, gate))
            }),
        }
    }

    pub(super) fn spawned_declaration(&mut self, at: &mut Context) -> String {
        if !at.is_outermost {
            return self.spawn(at);
        }
        let name = self.name("x");
        let (of, callee, part) = match self.rng.u8(..if self.is_cxx { 7 } else { 4 }) {
            0 => ("u64", None, ""),
            1 => ("const unsigned char", None, ""),
            2 | 3 => ("wide", Some("widen"), ".first"),
            4 => ("auto", None, ""),
            5 => ("object", Some("make"), ".value"),
            _ => ("object", Some("object"), ".value"),
        };
        let call = |this: &mut Self, gate: &str| match callee {
            Some(callee) => format!("{callee}({gate}, {})", this.arguments(at)),
            None => this.call(at, gate),
        };
        let (text, variables) = match self.rng.u8(..3) {
            0 if of == "u64" || callee.is_some() => {
                // Elements that have destructors are made serially, so none may wait.
                let text = self.stolen_if(if of == "object" { "0" } else { "1" }, |this, gate| {
                    let mut elements = [("cilk_spawn ", gate), ("cilk_spawn ", "0"), ("", "0")];
                    this.rng.shuffle(&mut elements);
                    let elements =
                        elements.map(|(keyword, gate)| keyword.to_owned() + &call(this, gate));
                    format!("{of} {name}[] = {{{}}};", elements.join(", "))
                });
                (text, Vec::from_iter((0..3).map(|i| format!("{name}[{i}]"))))
            }
            1 if callee.is_none() => (self.one_arm(at, &format!("{of} {name} =")), vec![name]),
            _ => {
                let text = self.stolen(|this, gate| match callee {
                    Some(_) => format!("{of} {name} = cilk_spawn {};", call(this, gate)),
                    None => format!("{of} {name} = {};", this.spawning(at, gate)),
                });
                (text, vec![name])
            }
        };
        self.slots[at.slots].awaited.extend(variables.iter().map(|it| format!("{it}{part}")));
        text
    }

    pub(super) fn sync(&mut self, at: &mut Context) -> String {
        if !at.may_sync {
            return self.event(at);
        }
        let awaited = self.slots[at.slots].awaited.clone();
        let notes =
            String::from_iter(awaited.iter().map(|it| format!("note({}, {it});\n", at.loud)));
        at.lasting.extend(awaited);
        format!("cilk_sync;\nreport(&s{});\n{notes}", at.slots)
    }

    pub(super) fn spawned_block(&mut self, at: &mut Context) -> String {
        let inside = self.owner(at.child());
        // The child reads the gate's variable, which must therefore last.
        match at.is_outermost {
            true => {
                self.stolen(|_, gate| format!("cilk_spawn {{\nawait_gate({gate});\n{inside}}}"))
            }
            false => format!("cilk_spawn {{\n{inside}}}\n"),
        }
    }

    pub(super) fn lambda(&mut self, at: &mut Context) -> String {
        let is_spawned = self.rng.bool();
        let mut inner = if is_spawned { at.child() } else { at.scope() };
        let [copy, parameter] = ["c", "p"].map(|it| self.name(it));
        inner.jumps = vec!["return VALUE;".into()];
        inner.lasting.extend([copy.clone(), parameter.clone()]);
        let of = if self.rng.bool() { "auto" } else { "u64" };
        let (copied, argument, body) = (self.value(at), self.value(at), self.body(inner));
        let lambda = format!("[&, {copy} = {copied}](int gate, {of} {parameter}) -> u64 {body}");
        if !is_spawned {
            return format!("note({}, {lambda}(0, {argument}));\n", at.loud);
        }
        let destination = self.destination(at);
        self.stolen(|_, gate| format!("{destination} = cilk_spawn {lambda}({gate}, {argument});"))
    }
}
