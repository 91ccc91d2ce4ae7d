//! Reads one instruction of LLVM's textual IR.

use std::ops::Range;

/// Splits at each `separator` that is outside quotes and brackets.
pub fn split(text: &str, separator: u8) -> Vec<&str> {
    let (mut parts, mut start, mut depth, mut is_quoted) = (vec![], 0, 0, false);
    for (at, c) in text.bytes().enumerate() {
        match c {
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth -= 1,
            _ if c == separator && depth == 0 => {
                parts.push(&text[std::mem::replace(&mut start, at + 1)..at])
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts.into_iter().map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// Where the names are: those that start with `%`, `@`, `#` or `!`, outside strings.
pub fn names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let past_quote =
        move |open: usize| text[open + 1..].find('"').map_or(text.len(), |it| open + it + 2);
    std::iter::from_fn(move || {
        loop {
            let start = at;
            match (*bytes.get(at)?, bytes.get(at + 1)) {
                (b'"', _) => at = past_quote(at),
                (b'%' | b'@', Some(b'"')) => {
                    at = past_quote(at + 1);
                    return Some(start..at);
                }
                (b'%' | b'@' | b'#' | b'!', _) => {
                    let is_part = |c: &&u8| c.is_ascii_alphanumeric() || b"-$._".contains(c);
                    at += 1 + bytes[at + 1..].iter().take_while(is_part).count();
                    return Some(start..at);
                }
                _ => at += 1,
            }
        }
    })
}

pub fn rename(text: &str, mut new_name: impl FnMut(&str) -> Option<String>) -> String {
    let (mut renamed, mut from) = (String::new(), 0);
    for name in names(text) {
        if let Some(new) = new_name(&text[name.clone()]) {
            renamed.extend([&text[from..name.start], &new]);
            from = name.end;
        }
    }
    renamed + &text[from..]
}

/// The value in an operand such as `ptr noundef %x`.
pub fn value(operand: &str) -> &str {
    split(operand, b' ').pop().unwrap_or_default()
}

/// The type in an operand such as `i64 %x`.
pub fn type_of(operand: &str) -> &str {
    split(operand, b' ').first().copied().unwrap_or_default()
}

/// On one line, with no indentation.
#[derive(Clone, PartialEq, Debug)]
pub struct Instruction(pub String);

pub struct Call<'a> {
    /// `@name`, `%pointer`, or the constraints of inline assembly.
    pub callee: &'a str,
    pub arguments: Vec<&'a str>,
    /// The words between the opcode and the callee, of which the last is the type.
    pub head: Vec<&'a str>,
    /// An invoke's normal and exceptional successors.
    pub successors: Option<(&'a str, &'a str)>,
}

impl Call<'_> {
    /// Such a call is not in the machine code, or cannot be invoked.
    pub fn is_builtin(&self) -> bool {
        self.callee.starts_with("@llvm.") || self.callee.starts_with('"')
    }
}

impl<T: Into<String>> From<T> for Instruction {
    fn from(text: T) -> Self {
        Instruction(text.into())
    }
}

impl Instruction {
    pub fn result(&self) -> Option<&str> {
        Some(&self.0[names(&self.0).next().filter(|_| self.0.starts_with('%'))?])
    }

    /// The opcode, and what follows it.
    fn parts(&self) -> (&str, &str) {
        let text =
            self.result().and_then(|it| self.0.get(it.len() + " = ".len()..)).unwrap_or(&self.0);
        let text = ["tail ", "musttail ", "notail "]
            .iter()
            .find_map(|it| text.strip_prefix(it))
            .unwrap_or(text);
        let (opcode, rest) = text.split_once(' ').unwrap_or((text, ""));
        (opcode.trim_end_matches(','), rest)
    }

    pub fn opcode(&self) -> &str {
        self.parts().0
    }

    /// Without the metadata.
    pub fn operands(&self) -> Vec<&str> {
        split(self.parts().1, b',').into_iter().filter(|it| !it.starts_with('!')).collect()
    }

    /// The values and labels that it uses.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        names(&self.0).skip(usize::from(self.result().is_some())).map(|it| &self.0[it])
    }

    pub fn labels(&self) -> impl Iterator<Item = &str> {
        names(&self.0).filter(|it| self.0[..it.start].ends_with("label ")).map(|it| &self.0[it])
    }

    /// Its `, !dbg !N`, or nothing.
    pub fn location(&self) -> String {
        let found = split(self.parts().1, b',').into_iter().find(|it| it.starts_with("!dbg "));
        found.map_or(String::new(), |it| format!(", {it}"))
    }

    pub fn call(&self) -> Option<Call<'_>> {
        let (opcode, rest) = self.parts();
        if !matches!(opcode, "call" | "invoke") {
            return None;
        }
        let words = split(rest, b' ').into_iter().map(|it| it.trim_end_matches(','));
        let mut words = Vec::from_iter(words);
        let is_callee = |it: &&str| it.starts_with(['@', '%', '"']) && it.ends_with(')');
        let at = words.iter().position(is_callee)?;
        let word = words[at];
        let quotes = word
            .find('"')
            .filter(|&it| it < 2)
            .and_then(|open| Some(open + 1 + word[open + 1..].find('"')?));
        let open = quotes.unwrap_or(0) + word[quotes.unwrap_or(0)..].find('(')?;
        words.truncate(at);
        let mut labels = self.labels();
        Some(Call {
            callee: &word[..open],
            arguments: split(&word[open + 1..word.len() - 1], b','),
            head: words,
            successors: labels.next().zip(labels.next()),
        })
    }

    pub fn calls(&self, callee: &str) -> bool {
        self.0.contains(callee) && self.call().is_some_and(|call| call.callee == callee)
    }

    /// The same call or invoke, of a function that gives nothing.
    pub fn redirected(&self, callee_and_arguments: &str) -> Instruction {
        Instruction(match self.call().and_then(|it| it.successors) {
            Some((normal, pad)) => {
                format!(
                    "invoke void {callee_and_arguments} to label {normal} unwind label {pad}{}",
                    self.location()
                )
            }
            None => format!("call void {callee_and_arguments}{}", self.location()),
        })
    }

    /// What stands for a call that is not made. A numbered result must stay, to keep the numbering.
    pub fn without_call(&self) -> Vec<Instruction> {
        let Some(call) = self.call() else { return vec![self.clone()] };
        let result = self.result().zip(call.head.last());
        let result = result.map(|(name, of)| format!("{name} = freeze {of} poison"));
        let jump = call.successors.map(|(normal, _)| format!("br label {normal}"));
        result.into_iter().chain(jump).map(Instruction).collect()
    }

    /// An invoke as a call, and the jump that then follows it.
    pub fn as_call(&self) -> [Instruction; 2] {
        let text = self.operands().join(", ");
        let (call, labels) = text.rsplit_once(" to label ").unwrap_or((&text, ""));
        let result = self.result().map_or(String::new(), |it| format!("{it} = "));
        let normal = labels.split(" unwind ").next().unwrap_or_default();
        [
            format!("{result}call {call}{}", self.location()).into(),
            format!("br label {normal}").into(),
        ]
    }

    /// A call as an invoke, which takes no fast-math flags.
    pub fn as_invoke(&self, next: &str, pad: &str) -> Instruction {
        let flags = ["fast ", "reassoc ", "nnan ", "ninf ", "nsz ", "arcp ", "contract ", "afn "];
        let text = self.operands().join(", ");
        let call = flags.iter().fold(&*text, |rest, it| rest.strip_prefix(it).unwrap_or(rest));
        let result = self.result().map_or(String::new(), |it| format!("{it} = "));
        format!("{result}invoke {call} to label {next} unwind label {pad}{}", self.location())
            .into()
    }

    /// For the kinds of instruction that give an address, an index or an array's bound.
    pub fn result_type(&self) -> Option<String> {
        const FLAGS: [&str; 7] = ["nuw", "nsw", "exact", "disjoint", "nneg", "volatile", "atomic"];
        let operands = self.operands();
        let mut words = split(operands.first()?, b' ').into_iter().filter(|it| !FLAGS.contains(it));
        let of = match self.opcode() {
            "alloca" | "getelementptr" | "inttoptr" => "ptr",
            "icmp" | "fcmp" => "i1",
            "call" | "invoke" => *self.call()?.head.iter().rfind(|it| !it.starts_with('('))?,
            "zext" | "sext" | "trunc" | "bitcast" | "sitofp" | "uitofp" | "fptosi" | "fptoui"
            | "fpext" | "fptrunc" | "ptrtoint" => words.next_back()?,
            "load" | "phi" | "add" | "sub" | "mul" | "sdiv" | "udiv" | "srem" | "urem" | "shl"
            | "lshr" | "ashr" | "and" | "or" | "xor" => words.next()?,
            "select" | "atomicrmw" => type_of(operands.get(1)?),
            // Of checked arithmetic, or of a pair that a call returns in registers.
            "extractvalue" => {
                let fields = words.next()?.strip_prefix('{')?.strip_suffix('}')?;
                *split(fields, b',').get(operands.get(1)?.parse::<usize>().ok()?)?
            }
            _ => "i64",
        };
        Some(of.into())
    }

    /// The same result, as a copy of a value of type `of`.
    pub fn as_copy(&self, of: &str, value: &str) -> Instruction {
        Instruction(format!("{} = bitcast {of} {value} to {of}", self.result().unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invoke_is_read_whole() {
        let text = r#"%"a b" = invoke noundef { i64, ptr } @"f(x)"(ptr byval(%"s,t") align 8 %p, i32 1) #3 to label %ok unwind label %pad, !dbg !7"#;
        let invoke = Instruction::from(text);
        let call = invoke.call().unwrap();
        assert_eq!((call.callee, call.successors), (r#"@"f(x)""#, Some(("%ok", "%pad"))));
        assert_eq!(Vec::from_iter(call.arguments.iter().map(|it| value(it))), ["%p", "1"]);
        assert_eq!(
            invoke.redirected("@g()").0,
            "invoke void @g() to label %ok unwind label %pad, !dbg !7"
        );
        assert_eq!(
            invoke.without_call(),
            [r#"%"a b" = freeze { i64, ptr } poison"#.into(), "br label %ok".into()]
        );
    }

    #[test]
    fn a_name_in_a_string_is_none() {
        let text = r#"call void asm "mov %x, @y", "r"(ptr %x, ptr %x.1)"#;
        assert_eq!(
            rename(text, |it| (it == "%x").then(|| "%z".into())),
            r#"call void asm "mov %x, @y", "r"(ptr %z, ptr %x.1)"#
        );
        assert!(Instruction::from(text).call().unwrap().is_builtin());
    }
}
