//! `printf`, `scanf` and their kin, whose formats say which arguments are memory.

use super::c_library::use_file;
use super::{Function, Visit, around, before, load, string_size};
use crate::arch::{Call, VaList};
use crate::report::Gap;

/// What follows a percent sign.
struct Conversion<'a> {
    /// Flags, width and precision.
    options: &'a [u8],
    length: &'a [u8],
    letter: u8,
}

impl Conversion<'_> {
    fn integer_size(&self) -> usize {
        match self.length {
            b"hh" => 1,
            b"h" => 2,
            b"" => 4,
            _ => 8,
        }
    }

    fn is_float(&self) -> bool {
        b"aefg".contains(&self.letter.to_ascii_lowercase())
    }
}

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Checks the format itself, and stops at a conversion that numbers its argument or has wide characters.
fn conversions(
    v: &mut Visit,
    format: usize,
    is_scan: bool,
    mut each: impl FnMut(&mut Visit, Conversion),
) {
    v.read_string(format);
    // SAFETY: see `Visit`.
    let mut rest = unsafe { std::ffi::CStr::from_ptr(format as *const _) }.to_bytes();
    let span = |text: &[u8], set: &[u8]| text.iter().take_while(|byte| set.contains(byte)).count();
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        let (options, more) =
            rest[percent + 1..].split_at(span(&rest[percent + 1..], b"0123456789#-+ '.*$I"));
        let (length, more) =
            more.split_at(span(more, if is_scan { b"hlqLjztm" } else { b"hlqLjztZ" }));
        let Some((&letter, more)) = more.split_first() else { return };
        rest = more;
        if options.contains(&b'$') || letter == b'S' || b"s[".contains(&letter) && length == b"l" {
            let site = v.thread.calls.site(v.call.caller);
            return v.thread.note_once(
                Gap::Unchecked("a format with numbered or wide arguments".into()),
                site,
            );
        }
        if letter == b'[' {
            let first = 1 + usize::from(rest.starts_with(b"^"));
            let end = rest.iter().skip(first).position(|&byte| byte == b']');
            rest = end.map_or(&[], |end| &rest[first + end + 1..]);
        }
        if !b"%m".contains(&letter) {
            each(v, Conversion { options, length, letter });
        }
    }
}

fn next(list: &mut VaList) -> usize {
    // SAFETY: the format says that there is one.
    unsafe { list.integer() }
}

fn print(v: &mut Visit, format: usize, mut list: VaList) {
    conversions(v, format, false, |v, conversion| {
        let stars = conversion.options.iter().filter(|&&byte| byte == b'*');
        let last_star = stars.fold(0, |_, _| next(&mut list) as i32);
        let precision = match conversion.options.split(|&byte| byte == b'.').nth(1) {
            Some(b"*") => usize::try_from(last_star).unwrap_or(usize::MAX),
            Some(digits) => number(digits).unwrap_or(0),
            None => usize::MAX,
        };
        if conversion.is_float() {
            return list.skip_float(matches!(conversion.length, b"L" | b"ll"));
        }
        match (conversion.letter, next(&mut list)) {
            (b's', string) => v.read(string, string_size(string, precision)),
            (b'n', count) => v.write(count, conversion.integer_size()),
            _ => {}
        }
    });
}

/// After the call, whose result is the number of conversions that it stored.
fn scan(v: &mut Visit, format: usize, mut list: VaList) {
    let mut left = v.status();
    conversions(v, format, true, |v, conversion| {
        if !conversion.options.contains(&b'*') {
            left -= i32::from(conversion.letter != b'n');
            if left >= 0 {
                let target = next(&mut list);
                let size = match (conversion.letter, conversion.length) {
                    (b'p', _) | (_, [b'm', ..]) => size_of::<usize>(),
                    (b's' | b'[', _) => string_size(target, usize::MAX),
                    (b'c', _) => number(conversion.options).unwrap_or(1),
                    (_, b"L") if conversion.is_float() => 16,
                    _ => conversion.integer_size(),
                };
                v.write(target, size);
            }
        }
    });
}

/// The arguments after the format, which is the `N`th.
fn print_variadic<const N: usize>(v: &mut Visit) {
    let copy = v.call.clone();
    print(v, v[N], VaList::of(v.call, &copy, N + 1));
}

fn print_listed<const N: usize>(v: &mut Visit) {
    print(v, v[N], load(v[N + 1]));
}

/// What a model keeps while its function runs.
struct Kept {
    registers: Call,
    /// One for the function to use up, and one for the model.
    lists: Option<[VaList; 2]>,
}

/// A function with arguments on the stack cannot be called from below them. So a model that must see the
/// result calls the function's twin, which takes a list after the format.
fn redirect(v: &mut Visit, format: usize, twin: &Function) {
    let kept = Box::leak(Box::new(Kept { registers: v.call.clone(), lists: None }));
    let lists = kept.lists.insert([VaList::of(v.call, &kept.registers, format + 1); 2]);
    v.call.arguments[format + 1] = lists.as_mut_ptr().expose_provenance();
    (v.call.kept, v.call.target) = (std::ptr::from_mut(kept).expose_provenance(), twin.address());
}

fn keep_list(v: &mut Visit, format: usize) {
    let kept = Box::new(Kept { registers: v.call.clone(), lists: Some([load(v[format + 1]); 2]) });
    v.call.kept = Box::into_raw(kept).expose_provenance();
}

fn with_kept(v: &mut Visit, format: usize, check: fn(&mut Visit, usize, VaList)) {
    // SAFETY: one of the two above has left this box.
    let kept = unsafe { Box::from_raw(v.call.kept as *mut Kept) };
    check(v, v[format], kept.lists.expect("the model made them")[1]);
}

/// The text that was printed to the first argument.
fn printed(v: &mut Visit, most: usize) {
    v.write(v[0], most.min(usize::try_from(v.status()).map_or(0, |length| length + 1)));
}

fn scan_file(v: &mut Visit) {
    use_file(v, v[0]);
    with_kept(v, 1, scan);
}

fn scan_string(v: &mut Visit) {
    v.read_string(v[0]);
    with_kept(v, 1, scan);
}

macro_rules! to {
    ($twin:literal, $format:literal) => {
        |v| {
            static TWIN: Function = Function::named(concat!($twin, "\0"));
            redirect(v, $format, &TWIN)
        }
    };
}

models! { Checked:
    "printf" => before(print_variadic::<0>);
    "fprintf" => before(|v| { use_file(v, v[0]); print_variadic::<1>(v) });
    "dprintf" "__printf_chk" => before(print_variadic::<1>);
    "__fprintf_chk" => before(print_variadic::<2>);
    "vprintf" => before(print_listed::<0>);
    "vfprintf" => before(|v| { use_file(v, v[0]); print_listed::<1>(v) });
    "vdprintf" => before(print_listed::<1>);
    "asprintf" => before(|v| { print_variadic::<1>(v); v.write(v[0], size_of::<usize>()); v.allocates() });
    "vasprintf" => before(|v| { print_listed::<1>(v); v.write(v[0], size_of::<usize>()); v.allocates() });
    "sprintf" => around(to!("vsprintf", 1), |v| { with_kept(v, 1, print); printed(v, usize::MAX) });
    "snprintf" => around(to!("vsnprintf", 2), |v| { with_kept(v, 2, print); printed(v, v[1]) });
    "vsprintf" => around(print_listed::<1>, |v| printed(v, usize::MAX));
    "vsnprintf" => around(print_listed::<2>, |v| printed(v, v[1]));

    "__isoc99_scanf" => around(to!("__isoc99_vscanf", 0), |v| with_kept(v, 0, scan));
    "__isoc23_scanf" => around(to!("__isoc23_vscanf", 0), |v| with_kept(v, 0, scan));
    "__isoc99_fscanf" => around(to!("__isoc99_vfscanf", 1), scan_file);
    "__isoc23_fscanf" => around(to!("__isoc23_vfscanf", 1), scan_file);
    "__isoc99_sscanf" => around(to!("__isoc99_vsscanf", 1), scan_string);
    "__isoc23_sscanf" => around(to!("__isoc23_vsscanf", 1), scan_string);
    "__isoc99_vfscanf" "__isoc23_vfscanf" => around(|v| keep_list(v, 1), scan_file);
    "__isoc99_vsscanf" "__isoc23_vsscanf" => around(|v| keep_list(v, 1), scan_string);
}
