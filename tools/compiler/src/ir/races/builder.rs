//! Collects the marks of one instruction.

use super::access::{Access, Kind};
use super::objects::Objects;

/// What goes before one instruction.
pub struct Marks<'f> {
    pub objects: &'f Objects<'f>,
    /// How the names of new values start.
    pub prefix: String,
    pub lines: Vec<String>,
    pub unchecked: Option<String>,
}

impl Marks<'_> {
    /// Adds an instruction, and gives its result.
    pub fn value(&mut self, text: String) -> String {
        let name = format!("{}.{}", self.prefix, self.lines.len());
        self.lines.push(format!("{name} = {text}"));
        name
    }

    pub fn access(&mut self, kind: Kind, address: &str, size: impl ToString) {
        // A pack is how a task gets its arguments.
        if self.objects.can_race(address) && !address.starts_with("%caracal.pack") {
            self.lines.push(Access::new(kind, address, size).as_mark());
        }
    }
}

/// Those that a load reads, for a scalar or a vector of a fixed size.
pub fn bits_in(of: &str) -> Option<usize> {
    Some(match of {
        "half" | "bfloat" => 16,
        "float" => 32,
        "double" | "ptr" => 64,
        "x86_fp80" => 80,
        "fp128" => 128,
        _ if of.starts_with('<') => shape(of).and_then(|it| Some(it.0 * bits_in(it.1)?))?,
        _ => of.strip_prefix('i')?.parse().ok()?,
    })
}

/// The number and the type of a vector's lanes.
pub fn shape(of: &str) -> Option<(usize, &str)> {
    let (count, lane) = of.strip_prefix('<')?.strip_suffix('>')?.split_once(" x ")?;
    Some((count.parse().ok()?, lane))
}
