//! Local reducers, the ways of passing them on, and other things that have their names.

use super::{Context, Writer};

/// The names of a global reducer, a typedef and a member in the support header.
const TAKEN_NAMES: [&str; 3] = ["events", "tally", "scale"];

impl Writer {
    pub(super) fn local_reducer(&mut self, at: &mut Context) -> String {
        let name = if self.rng.u8(..3) == 0 { self.taken_name(at) } else { self.name("h") };
        let (alias, mut inner) = (self.name("r"), at.clone());
        inner.hide(&name);
        inner.reducers.push(name.clone());
        let of = "hash cilk_reducer(empty, join)";
        let (before, through, after) = match self.rng.u8(..if self.is_cxx { 7 } else { 3 }) {
            0 | 1 => (String::new(), name.clone(), String::new()),
            2 => (
                format!("{of} *{alias} = __builtin_addressof({name});\n"),
                format!("*{alias}"),
                String::new(),
            ),
            3 => (format!("auto &{alias} = {name};\n"), alias, String::new()),
            kind => {
                inner.jumps.clear();
                let reference = if kind == 4 { "&&" } else { "&" };
                (format!("[&](auto {reference}{alias}) {{\n"), alias, format!("}}({name});\n"))
            }
        };
        inner.reducers.push(through);
        let user = if self.rng.bool() { Self::scope } else { Self::parallel_loop };
        let user = user(self, &mut inner);
        let (loud, value) = (at.loud, self.value(&inner));
        let passed = self.form(
            &[format!("spread_by_pointer(__builtin_addressof({name}), {value})")],
            &[
                format!("spread({name}, {value})"),
                format!("forward_to(spreader(), {name}, {value})"),
            ],
        );
        format!(
            "{{\n{of} {name} = {{7, 1}};\n{before}{user}{after}{passed};\nnote({loud}, {name}.value);\n}}\n"
        )
    }

    fn taken_name(&mut self, at: &Context) -> String {
        let local = at.reducers.iter().map(String::as_str).filter(|it| !it.starts_with('*'));
        self.pick(&Vec::from_iter(local.chain(TAKEN_NAMES))).unwrap_or_default().into()
    }

    /// A block in which a reducer's name means something else, before and after a steal.
    pub(super) fn shadow(&mut self, at: &mut Context) -> String {
        let (name, other, mut inner) = (self.taken_name(at), self.name("m"), at.block(1));
        let kind = self.rng.u8(..4);
        if kind > 0 {
            inner.hide(&name);
        }
        let value = self.value(&inner);
        let (declared, variable) = match kind {
            0 => (
                format!("struct {{ u64 {name}; }} {other} = {{{value}}};"),
                format!("{other}.{name}"),
            ),
            1 => (format!("typedef u64 {name};\n{name} {other} = {value};"), other),
            2 => (format!("hash {name} = {{{value}, 1}};"), format!("{name}.value")),
            _ => (format!("u64 {name} = {value};"), name),
        };
        inner.variables.push(variable.clone());
        let body = self.spawn(&mut inner) + &self.statements(&mut inner);
        format!("{{\n{declared}\n{body}note({}, {variable});\n}}\n", at.loud) + &self.event(at)
    }
}
