//! The values of settings as people type them, and their limits.

pub const MAX_WORKERS: u32 = 4096;
pub const MIN_STACK: u64 = 16 << 10;
pub const MAX_STACK: u64 = 64 << 30;

/// Strips what editors, shells and `.env` files leave around a value: white space, a carriage
/// return, a byte-order mark and one pair of quotes.
pub fn tidy(text: &str) -> &str {
    let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let text = text.trim_matches(blank);
    let unquoted =
        ['"', '\''].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(text).trim_matches(blank)
}

#[derive(Clone, Copy)]
pub enum Quantity {
    Count,
    /// May have a unit. All units are powers of 1024, as they are for `ulimit`.
    Bytes,
}

impl Quantity {
    /// Reads tidy lower-case text: hexadecimal after `0x`, and otherwise decimal, even with a
    /// leading zero. A number too large to hold reads as the largest.
    pub fn parse(self, text: &str) -> Option<u64> {
        let text = text.strip_prefix('+').unwrap_or(text);
        if let Some(digits) = text.strip_prefix("0x") {
            let is_number = !digits.is_empty() && digits.bytes().all(|c| c.is_ascii_hexdigit());
            return is_number.then(|| u64::from_str_radix(digits, 16).unwrap_or(u64::MAX));
        }
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, unit) = text.split_at(end);
        let shift = match (self, unit.trim_start()) {
            (_, "") | (Quantity::Bytes, "b" | "bytes") => 0,
            (Quantity::Bytes, "k" | "kb" | "ki" | "kib") => 10,
            (Quantity::Bytes, "m" | "mb" | "mi" | "mib") => 20,
            (Quantity::Bytes, "g" | "gb" | "gi" | "gib") => 30,
            (Quantity::Bytes, "t" | "tb" | "ti" | "tib") => 40,
            _ => return None,
        };
        // Reading a float would page in code that nothing else needs.
        if let Ok(whole) = number.parse::<u64>() {
            return Some(whole.saturating_mul(1 << shift));
        }
        // In 1.024 the point may be a thousands separator.
        if number.split_once('.').is_some_and(|(_, fraction)| fraction.len() == 3) {
            return None;
        }
        let value = number.parse::<f64>().ok()? * (1u64 << shift) as f64;
        (shift > 0 || value.floor() == value).then_some(value as u64)
    }
}
