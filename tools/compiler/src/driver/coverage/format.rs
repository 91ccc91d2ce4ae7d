//! LLVM's format for coverage mappings, and the constants in which the IR holds them.

use anyhow::{Context, Result, bail};

/// A line and a column, each counted from 1.
pub type Point = (u64, u64);

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Kind {
    /// With its counter.
    Code(u64),
    /// The space between two statements, and the counter of the second.
    Gap(u64),
    /// A condition, and the counters of its two outcomes.
    Branch(u64, u64),
    /// Text that is not compiled.
    Skipped,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Region {
    pub kind: Kind,
    pub start: Point,
    pub end: Point,
}

/// That of one function, which has no macros and so lies in one file.
#[derive(PartialEq, Debug)]
pub struct Mapping {
    /// An index into the module's table of files.
    pub file: u64,
    /// The two operands of each sum or difference of counters.
    pub operands: Vec<u64>,
    pub regions: Vec<Region>,
}

/// A region starts with its counter, or with one of these, which no counter can be.
const SKIPPED: u64 = 2 << 3;
const BRANCH: u64 = 4 << 3;
/// In the last column.
const GAP: u64 = 1 << 31;

/// Each is in LEB128.
fn numbers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    let value = |it: &[u8]| it.iter().rev().fold(0, |high, low| high << 7 | u64::from(low & 127));
    bytes.split_inclusive(|it| it & 128 == 0).map(value)
}

fn bytes_of(numbers: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let mut bytes = vec![];
    for mut number in numbers {
        while number > 127 {
            bytes.push(number as u8 | 128);
            number >>= 7;
        }
        bytes.push(number as u8);
    }
    bytes
}

impl Mapping {
    pub fn read(bytes: &[u8]) -> Result<Mapping> {
        let mut numbers = numbers(bytes);
        let mut next = || numbers.next().context("a mapping ends early");
        // Any other file is the expansion of a macro in one of the preludes.
        let files = (0..next()?).map(|_| next()).collect::<Result<Vec<_>>>()?;
        let operands = (0..2 * next()?).map(|_| next()).collect::<Result<_>>()?;
        let (mut regions, mut line) = (vec![], 0);
        for _ in 0..next()? {
            let kind = match next()? {
                SKIPPED => Some(Kind::Skipped),
                BRANCH => Some(Kind::Branch(next()?, next()?)),
                counter if counter == 0 || counter & 3 != 0 => Some(Kind::Code(counter)),
                expansion if expansion & 4 != 0 => None,
                other => bail!("a region is of kind {}", other >> 3),
            };
            line += next()?;
            let (start, last_line, column) = ((line, next()?), line + next()?, next()?);
            let kind = kind.map(|it| match it {
                Kind::Code(counter) if column & GAP != 0 => Kind::Gap(counter),
                _ => it,
            });
            regions.extend(kind.map(|kind| Region {
                kind,
                start,
                end: (last_line, column & !GAP),
            }));
        }
        Ok(Mapping { file: *files.first().context("a mapping has no file")?, operands, regions })
    }

    /// The regions must be in the order of their starts.
    pub fn bytes(&self) -> Vec<u8> {
        let mut all = vec![1, self.file, self.operands.len() as u64 / 2];
        all.extend(&self.operands);
        all.push(self.regions.len() as u64);
        let mut line = 0;
        for &Region { kind, start, end } in &self.regions {
            match kind {
                Kind::Code(counter) | Kind::Gap(counter) => all.push(counter),
                Kind::Branch(taken, not_taken) => all.extend([BRANCH, taken, not_taken]),
                Kind::Skipped => all.push(SKIPPED),
            }
            let gap = if matches!(kind, Kind::Gap(_)) { GAP } else { 0 };
            all.extend([start.0 - line, start.1, end.0 - start.0, end.1 | gap]);
            line = start.0;
        }
        bytes_of(all)
    }
}

/// The first name is the folder that the others are relative to.
pub fn table_of_files(names: &[String]) -> Vec<u8> {
    let with_length = |it: &String| [&bytes_of([it.len() as u64]), it.as_bytes()].concat();
    let text = Vec::from_iter(names.iter().flat_map(with_length));
    // Zero stands for the length after compression.
    [bytes_of([names.len() as u64, text.len() as u64, 0]), text].concat()
}

/// By this a function's record names its table.
pub fn hash(table: &[u8]) -> i64 {
    u128::from_le_bytes(md5::compute(table).0) as i64
}

/// A line of IR that defines a structure of numbers, and then of bytes.
pub struct Constant<'a> {
    /// Up to the first brace of its type.
    head: &'a str,
    /// With their types.
    pub numbers: Vec<String>,
    pub bytes: Vec<u8>,
    /// What follows its value.
    tail: &'a str,
}

impl<'a> Constant<'a> {
    pub fn read(line: &'a str) -> Option<Self> {
        let (before, rest) = line.split_once(" c\"")?;
        let (text, rest) = rest.split_once('"')?;
        let values = before.rsplit_once("{ ")?.1.rsplit_once(", [")?.0.trim_end_matches(" }");
        let (mut bytes, mut text) = (vec![], text.as_bytes());
        while let Some((&first, rest)) = text.split_first() {
            let byte;
            (byte, text) = match (first, rest) {
                (b'\\', [b'\\', rest @ ..]) => (first, rest),
                (b'\\', _) => {
                    (u8::from_str_radix(str::from_utf8(rest.get(..2)?).ok()?, 16).ok()?, &rest[2..])
                }
                _ => (first, rest),
            };
            bytes.push(byte);
        }
        Some(Constant {
            head: &line[..line.find(['<', '{'])?],
            numbers: values.split(", ").map(String::from).collect(),
            bytes,
            tail: &rest[rest.find(',')?..],
        })
        .filter(|it| it.numbers.len() == 4)
    }

    /// The second number is the count of bytes. Packing changes nothing for the table, whose four
    /// numbers have one size.
    pub fn line(mut self) -> String {
        self.numbers[1] = format!("i32 {}", self.bytes.len());
        let types = Vec::from_iter(self.numbers.iter().map(|it| &it[..3])).join(", ");
        let array = format!("[{} x i8]", self.bytes.len());
        let text = String::from_iter(self.bytes.iter().map(|it| format!("\\{it:02X}")));
        let Constant { head, numbers, tail, .. } = self;
        let numbers = numbers.join(", ");
        format!("{head}<{{ {types}, {array} }}> <{{ {numbers}, {array} c\"{text}\" }}>{tail}")
    }
}
