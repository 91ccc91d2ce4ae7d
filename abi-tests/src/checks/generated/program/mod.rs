//! Writes a random program on support/generated.h. Each function calls only earlier ones.

mod control;
mod exceptions;
mod reducers;
mod spawns;

use fastrand::Rng;

use super::context::Context;

const FUNCTIONS: usize = 5;
const DEEPEST: u32 = 3;
/// The most statements that a call may add to one run of a function.
const DEAREST_CALL: u64 = 5_000;

type Statement = fn(&mut Writer, &mut Context) -> String;

const SIMPLE: [Statement; 9] = [
    Writer::event,
    Writer::declaration,
    Writer::array,
    Writer::spawn,
    Writer::spawn,
    Writer::spawn,
    Writer::spawned_declaration,
    Writer::sync,
    Writer::jump,
];
const COMPOUND: [Statement; 8] = [
    Writer::beside_a_child,
    Writer::shadow,
    Writer::spawned_block,
    Writer::scope,
    Writer::local_reducer,
    Writer::parallel_loop,
    Writer::serial_control,
    Writer::serial_control,
];
const COMPOUND_CXX: [Statement; 3] = [Writer::lambda, Writer::try_block, Writer::try_block];

#[derive(Default)]
struct Slots {
    capacity: u64,
    /// What the owner's next sync makes readable.
    awaited: Vec<String>,
}

struct Writer {
    rng: Rng,
    is_cxx: bool,
    names: usize,
    slots: Vec<Slots>,
    /// How to call each function, and how many statements that may run.
    callees: Vec<(String, u64)>,
    throwing_callees: Vec<(String, u64)>,
    cost: u64,
}

pub fn write(seed: u64, is_cxx: bool) -> String {
    let (rng, callees) = (Rng::with_seed(seed), vec![("leaf".into(), 1)]);
    let (slots, throwing_callees) = (vec![], vec![("may_throw".into(), 1)]);
    let mut writer = Writer { rng, is_cxx, names: 0, slots, callees, throwing_callees, cost: 0 };
    let mut functions = String::new();
    for i in 0..FUNCTIONS {
        functions.extend((is_cxx && i < 2).then(|| writer.throwing_function()));
        functions += &writer.function();
    }
    let calls = writer.callees.iter().map(|(name, _)| {
        format!(
            "gate = shut_gate(0);\nresult = cilk_spawn {name}(gate, 1, a, a * 77);\n\
             open_gate(gate);\ncilk_sync;\nnote(1, result);\nnote(1, {name}(0, 1, result, a));\n"
        )
    });
    let calls = String::from_iter(calls);
    indented(&format!(
        "#include \"generated.h\"\n\n{functions}static void run(void) {{\n\
         for (u64 a = 0; a < 2; a++) {{\nint gate;\nu64 result;\n{calls}}}\n}}\n"
    ))
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    String::from_iter(text.lines().map(|line| {
        depth -= usize::from(line.starts_with('}'));
        let written = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
        written
    }))
}

impl Writer {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Option<T> {
        self.rng.choice(choices).cloned()
    }

    /// One of `common`, or in C++ of `cxx` too.
    fn form(&mut self, common: &[String], cxx: &[String]) -> String {
        self.pick(&[common, if self.is_cxx { cxx } else { &[] }].concat()).unwrap_or_default()
    }

    fn value(&mut self, at: &Context) -> String {
        let [a, b] = [(); 2].map(|()| self.pick(&at.readable()).map_or("1UL", |it| it));
        match self.rng.u8(..3) {
            0 => format!("(u64){a}"),
            1 => format!("mix({a}, {b})"),
            _ => format!("({a} + {}UL)", self.rng.u8(..)),
        }
    }

    fn condition(&mut self, at: &Context) -> String {
        format!("mix({}, {}) % 3 == 0", self.value(at), self.rng.u8(..))
    }

    /// The last three arguments of any callee. Some change a variable of the parent's, or spawn.
    fn arguments(&mut self, at: &Context) -> String {
        let first = match (self.rng.u8(..6), self.pick(&at.variables)) {
            (0, Some(variable)) => return format!("{}, {variable}++, 3", at.loud),
            (1, _) => return format!("{}, {}, 5", at.loud, self.call(at, "0")),
            _ => self.value(at),
        };
        format!("{}, {first}, {}", at.loud, self.value(at))
    }

    fn call(&mut self, at: &Context, gate: &str) -> String {
        let mut callees = self.callees.clone();
        callees.retain(|it| it.1 == 1 || it.1 * at.weight <= DEAREST_CALL);
        let (name, cost) = self.pick(&callees).unwrap_or_default();
        self.cost += cost * at.weight;
        format!("{name}({gate}, {})", self.arguments(at))
    }

    /// Statements that fill a block.
    fn statements(&mut self, at: &mut Context) -> String {
        let count = if at.depth == 0 { self.rng.u8(4..8) } else { self.rng.u8(1..4) };
        String::from_iter((0..count).map(|_| {
            self.cost += at.weight;
            let is_compound = at.depth < DEEPEST && self.rng.u32(..5 + 2 * at.depth) < 2;
            let kinds = match is_compound {
                true if self.is_cxx => [&COMPOUND[..], &COMPOUND_CXX].concat(),
                true => COMPOUND.to_vec(),
                false => SIMPLE.to_vec(),
            };
            kinds[self.rng.usize(..kinds.len())](self, at)
        }))
    }

    fn block(&mut self, mut at: Context) -> String {
        format!("{{\n{}}}\n", self.statements(&mut at))
    }

    /// Declares slots, and gives that and what `body` writes with them.
    fn with_slots(
        &mut self,
        mut at: Context,
        body: impl FnOnce(&mut Self, &mut Context) -> String,
    ) -> (String, String) {
        let (number, loud) = (self.slots.len(), at.loud);
        at.slots = number;
        self.slots.push(Slots::default());
        let text = body(self, &mut at);
        (format!("SLOTS(s{number}, {}, {loud});\n", self.slots[number].capacity), text)
    }

    /// The inside of an owner of spawns.
    fn owner(&mut self, at: Context) -> String {
        let (slots, body) = self.with_slots(at, Self::statements);
        slots + &body
    }

    /// The same, for one that returns a value.
    fn body(&mut self, at: Context) -> String {
        let (slots, body) = self.with_slots(at, |this, at| {
            format!("{}return {};\n", this.statements(at), this.value(at))
        });
        format!("{{\nawait_gate(gate);\n{slots}{body}}}")
    }

    fn function(&mut self) -> String {
        let (name, mut at) = (self.name("f"), Context::of_function());
        let kind = self.rng.u8(..if self.is_cxx { 6 } else { 2 });
        let member = if self.rng.bool() { "member" } else { "events" };
        if kind >= 4 {
            at.hide(member);
            at.lasting.push(member.into());
        }
        // In a template, the types that the body names are dependent.
        let types =
            ["u64", "hash", "wide", "object", "iterator"][..self.rng.usize(1..=5)].join(", ");
        let template = format!("template <class {}>", types.replace(", ", ", class "));
        self.cost = 2;
        let rest = format!("(int gate, int loud, u64 a, u64 b) {}", self.body(at));
        let class = format!("struct {name} {{\nu64 {member};\nu64 run{rest}\n}};");
        let (text, callee) = match kind {
            0 => (format!("static u64 {name}{rest}"), name),
            1 => (format!("NOINLINE u64 {name}{rest}"), name),
            2 => (format!("{template} u64 {name}{rest}"), format!("{name}<{types}>")),
            3 => (format!("static auto {name} = []{rest};").replacen(") {", ") -> u64 {", 1), name),
            4 => (class, format!("{name}{{9}}.run")),
            _ => (format!("{template} {class}"), format!("{name}<{types}>{{9}}.run")),
        };
        self.callees.push((callee, self.cost));
        text + "\n\n"
    }

    fn event(&mut self, at: &mut Context) -> String {
        let value = if self.rng.bool() { self.value(at) } else { self.call(at, "0") };
        match (self.pick(&at.reducers), self.pick(&at.variables)) {
            (Some(reducer), _) if self.rng.bool() => {
                let name = self.name("c");
                format!("u64 {name} = {value};\nappend(&{reducer}, {name});\n")
            }
            (_, Some(variable)) if self.rng.bool() => format!("{variable} = 1 + {value};\n"),
            _ if at.sees_events && self.rng.bool() => {
                let name = self.name("c");
                format!("u64 {name} = {value};\nif ({})\nappend(&events, {name});\n", at.loud)
            }
            _ => format!("note({}, {value});\n", at.loud),
        }
    }

    fn declaration(&mut self, at: &mut Context) -> String {
        let (name, value) = (self.name("v"), self.value(at));
        match self.rng.u8(..if self.is_cxx { 5 } else { 3 }) {
            0 => at.declare(name.clone()),
            1 | 2 => at.variables.push(name.clone()),
            _ => {
                let text = format!("object {name}(0, {});\n", self.arguments(at));
                at.declare(format!("{name}.value"));
                return text;
            }
        }
        format!("u64 {name} = {value};\n")
    }

    fn array(&mut self, at: &mut Context) -> String {
        let (name, size, value) = (self.name("w"), self.value(at), self.value(at));
        let (declared, count) = match self.rng.u8(..4) {
            0 if at.may_alloca => {
                (format!("*{name} = (u64 *)__builtin_alloca(opaque(24))"), "3".into())
            }
            _ => (format!("{name}[1 + {size} % 9]"), format!("sizeof {name} / 8")),
        };
        at.declare(format!("fold({name}, {count})"));
        format!("u64 {declared};\nfill({name}, {count}, {value});\n")
    }
}
