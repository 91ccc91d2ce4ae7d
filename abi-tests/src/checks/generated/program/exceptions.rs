//! `try` blocks, and children and functions that throw.

use super::{Context, DEAREST_CALL, DEEPEST, Writer};

impl Writer {
    pub(super) fn try_block(&mut self, at: &mut Context) -> String {
        let inner = at.scope().with_jumps(&["throw error(VALUE);"]);
        let (slots, body) = self.with_slots(inner, |this, at| {
            this.statements(at)
                + &if this.rng.u8(..4) == 0 { String::new() } else { this.throwers(at) }
        });
        let (caught, mut handler) = (self.name("e"), at.block(1));
        handler.passing.push(format!("{caught}.value"));
        format!(
            "try {{\n{slots}{body}}} catch (const error &{caught}) {{\nnote({}, {caught}.value);\n{}}}\n",
            at.loud,
            self.statements(&mut handler)
        )
    }

    /// It leaves no trace but its exception, and is inlined or not.
    pub(super) fn throwing_function(&mut self) -> String {
        let (name, at) = (self.name("f"), Context { depth: DEEPEST - 1, ..Context::of_function() });
        self.cost = 2;
        let body = self.throwers(&at);
        self.throwing_callees.push((name.clone(), self.cost));
        let how = ["static", "NOINLINE", "static inline __attribute__((always_inline))"]
            [self.rng.usize(..3)];
        format!(
            "{how} u64 {name}(int gate, const u64 &a) {{\nawait_gate(gate);\n{body}return a;\n}}\n\n"
        )
    }

    fn throwing_call(&mut self, at: &Context, gate: &str) -> String {
        let mut callees = self.throwing_callees.clone();
        callees.retain(|it| it.1 == 1 || it.1 * at.weight <= DEAREST_CALL);
        let (name, cost) = self.pick(&callees).unwrap_or_default();
        self.cost += cost * at.weight;
        format!("{name}({gate}, temporary<u64>({}).get())", self.value(at))
    }

    /// The end of an owner's block: children that may throw, of which the first must win.
    pub(super) fn throwers(&mut self, at: &Context) -> String {
        let (slots, body) = self.with_slots(at.quiet(), |this, at| {
            String::from_iter(
                (0..this.rng.u8(1..3)).map(|_| this.thrower(at) + &this.statements(at)),
            )
        });
        slots + &body
    }

    fn thrower(&mut self, at: &Context) -> String {
        let (name, value) = (self.name("t"), self.value(at));
        match self.rng.u8(..if at.depth < DEEPEST { 14 } else { 11 }) {
            0 => format!(
                "cilk_for (u64 {name} = 0; {name} < 9; {name}++)\nmay_throw(0, {value} + {name});\n"
            ),
            1 => format!("{};\n", self.throwing_call(at, "0")),
            2 => self.stolen(|_, gate| {
                format!("object {name} = cilk_spawn make_or_throw({gate}, {value});")
            }),
            3..=5 => {
                self.stolen(|this, gate| format!("cilk_spawn {};", this.throwing_call(at, gate)))
            }
            6 => self.stolen(|this, gate| {
                format!("{} = cilk_spawn {};", this.destination(at), this.throwing_call(at, gate))
            }),
            7 => self.stolen(|this, gate| {
                format!("u64 {name} = mix(cilk_spawn {}, 1);", this.throwing_call(at, gate))
            }),
            8 => self
                .stolen(|_, gate| format!("may_throw(0, cilk_spawn leaf({gate}, 0, {value}, 1));")),
            9 => {
                let other = "cilk_spawn make(0, 0, 1, 2)";
                format!(
                    "object {name}[] = {{{other}, cilk_spawn make_or_throw(0, {value}), {other}}};\n"
                )
            }
            10 => {
                format!("cilk_spawn borrow(0, object(0, 0, {}, 1));\n", self.throwing_call(at, "0"))
            }
            11 => format!("cilk_scope {{\n{}}}\n", self.throwers(&at.scope())),
            12 => format!("[&] {{\n{}}}();\n", self.throwers(&at.scope())),
            _ => format!("cilk_spawn {{\n{}}}\n", self.throwers(&at.child())),
        }
    }
}
