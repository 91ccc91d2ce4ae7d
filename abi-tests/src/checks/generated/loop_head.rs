//! The head of a `cilk_for` in any of its shapes. The serial loop's variable wraps only with `!=`.

use fastrand::Rng;

/// Each with the ends of a stretch of its values. Some touch the limits of the type.
const INTEGERS: [(&str, i64, i64); 11] = [
    ("int", -100, 100),
    ("int", i32::MIN as i64, i32::MAX as i64),
    ("long", -(1 << 61), 1 << 61),
    ("unsigned", 0, u32::MAX as i64),
    ("u64", 0, 200),
    ("short", -32768, 32767),
    ("unsigned char", 0, 255),
    ("signed char", -128, 127),
    ("char", 0, 127),
    ("unsigned short", 0, 65535),
    ("long long", 0, 1 << 40),
];

/// The types that may wrap, with their widths.
const NARROW: [(&str, u32); 5] = [
    ("signed char", 8),
    ("unsigned char", 8),
    ("short", 16),
    ("unsigned short", 16),
    ("unsigned", 32),
];

pub struct Head {
    /// What goes between the parentheses.
    pub text: String,
    /// The number of the iteration, from 0, as an expression.
    pub index: String,
}

pub fn choose(rng: &mut Rng, i: &str, count: u64, is_cxx: bool) -> Head {
    let count = count as i64;
    if rng.u8(..6) == 0 {
        return wrapping(rng, i, count);
    }
    let kind = rng.usize(..INTEGERS.len() + if is_cxx { 7 } else { 2 }).checked_sub(INTEGERS.len());
    if kind >= Some(4) {
        let declared = ["long", "auto", "const auto &"][rng.usize(..3)];
        let of = if rng.bool() { "range" } else { "series" };
        let text = format!("{declared} {i} : {of}{{5, opaque({})}}", 5 + count);
        return Head { text, index: format!("{i} - 5") };
    }
    let (of, low, high, form, number) = match kind {
        None => {
            let (of, low, high) = INTEGERS[rng.usize(..INTEGERS.len())];
            (of, low, high, format!("({of})#"), format!("(long){i}"))
        }
        Some(0 | 1) => ("int *", 0, 255, "ruler + #".into(), format!("({i} - ruler)")),
        _ => ("iterator", -100, 100, "iterator{#}".into(), format!("*{i}")),
    };

    let widest = (high - low) / (count + 1);
    let stride =
        [1, 1, rng.i64(1..=widest.min(7)), widest.min(i64::from(i32::MAX))][rng.usize(..4)];
    let sign = if rng.bool() { 1 } else { -1 };
    let slack = rng.i64(0..=1) * (high - low - stride * (count + 1));
    let first = if sign > 0 { low + stride + slack } else { high - stride - slack };
    let end = first + sign * stride * count;
    let short = rng.i64(0..stride);
    let (relation, bound) = match rng.u8(..5) {
        0 => (["!=", "!="], end),
        1 | 2 => (["<", ">"], end - sign * short),
        _ => (["<=", ">="], end - sign * (short + 1)),
    };
    let spell = |rng: &mut Rng, it: i64| {
        let number = if rng.bool() { format!("opaque({it}L)") } else { format!("({it}L)") };
        in_temporary(rng, "long", number, is_cxx)
    };
    let start = form.replace('#', &spell(rng, first));
    let bound = match spell(rng, bound) {
        wider if kind.is_none() && rng.bool() => wider,
        number => in_temporary(rng, of, form.replace('#', &number), is_cxx),
    };
    let condition = match rng.bool() {
        true => format!("{i} {} {bound}", relation[usize::from(sign < 0)]),
        false => format!("{bound} {} {i}", relation[usize::from(sign > 0)]),
    };
    let (with, against) = if sign > 0 { ('+', '-') } else { ('-', '+') };
    let step = match rng.u8(..6) {
        0 | 1 if stride == 1 => format!("{i}{with}{with}"),
        2 if stride == 1 => format!("{with}{with}{i}"),
        3 => format!("{i} = {i} {with} {}", spell(rng, stride)),
        4 => format!("{i} {against}= {}", spell(rng, -stride)),
        _ => format!("{i} {with}= {}", spell(rng, stride)),
    };
    Head {
        text: format!("{of} {i} = {start}; {condition}; {step}"),
        index: format!("({number} - {first}L) / {}L", sign * stride),
    }
}

/// Now and then, a reference to the value inside a temporary.
fn in_temporary(rng: &mut Rng, of: &str, value: String, is_cxx: bool) -> String {
    match rng.u8(..4) {
        0 if is_cxx => format!("temporary<{of}>({value}).get()"),
        0 => format!("({of}[]){{{value}}}[0]"),
        _ => value,
    }
}

/// The variable passes a limit of its type on the way to the bound.
fn wrapping(rng: &mut Rng, i: &str, count: i64) -> Head {
    let (of, bits) = NARROW[rng.usize(..NARROW.len())];
    let stride = [1, rng.i64(1..8), (1 << (bits - 1)) / (count + 1)][rng.usize(..3)];
    let (sign, with) = if rng.bool() { (1, '+') } else { (-1, '-') };
    let limit = if of.starts_with("unsigned") { 0 } else { 1 << (bits - 1) };
    let first = limit - sign * rng.i64(0..=stride * count);
    let end = first + sign * stride * count;
    let step =
        if stride == 1 { format!("{i}{with}{with}") } else { format!("{i} {with}= {stride}") };
    Head {
        text: format!("{of} {i} = ({of})opaque({first}L); {i} != ({of})opaque({end}L); {step}"),
        index: format!("({sign} * ({i} - ({first}L)) & {}L) / {stride}", (1i64 << bits) - 1),
    }
}
