//! A module of LLVM's textual IR, read as deeply as the edits need.

use super::function::Function;
use super::instruction::{names, split};
use anyhow::{Context, Result};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt;

#[derive(Default)]
pub struct Module {
    /// Types, variables, assembly and whatever else comes before the functions.
    pub globals: Vec<String>,
    /// Only [`Module::rename_function`] may change a name.
    pub functions: Vec<Function>,
    /// By name.
    pub declarations: BTreeMap<String, String>,
    pub attributes: BTreeMap<usize, Vec<String>>,
    /// The numbered nodes.
    pub metadata: BTreeMap<usize, String>,
    index: RefCell<Index>,
    /// The attribute groups that have been added.
    added_groups: HashMap<Vec<String>, usize>,
}

/// Where each of the first `count` functions is.
#[derive(Default)]
struct Index {
    by_name: HashMap<String, usize>,
    count: usize,
}

/// Reads `N = rest`.
fn numbered(line: &str) -> Option<(usize, &str)> {
    let (number, rest) = line.split_once(" = ")?;
    Some((number.parse().ok()?, rest))
}

fn next_number<T>(map: &BTreeMap<usize, T>) -> usize {
    map.last_key_value().map_or(0, |(last, _)| last + 1)
}

/// The first `@name` in a line.
pub fn global_name(line: &str) -> Option<&str> {
    names(line).map(|it| &line[it]).find(|it| it.starts_with('@'))
}

fn key(attribute: &str) -> &str {
    attribute.split(['=', '(']).next().unwrap_or(attribute)
}

impl Module {
    pub fn parse(text: &str) -> Result<Module> {
        let (mut module, mut lines) = (Module::default(), text.lines());
        while let Some(line) = lines.next() {
            if line.starts_with("define ") {
                module.functions.push(Function::parse(line, &mut lines)?);
            } else if line.starts_with("declare ") {
                module.declarations.insert(
                    global_name(line).context("a declaration has no name")?.into(),
                    line.into(),
                );
            } else if let Some((number, group)) =
                line.strip_prefix("attributes #").and_then(numbered)
            {
                let all = split(group.trim_start_matches('{').trim_end_matches('}'), b' ');
                module.attributes.insert(number, all.into_iter().map(String::from).collect());
            } else if let Some((number, node)) = line.strip_prefix('!').and_then(numbered) {
                module.metadata.insert(number, node.into());
            } else if let Some(asm) =
                module.globals.last_mut().filter(|_| line.starts_with("    \""))
            {
                // From clang 23, `module asm` has a line for each string.
                asm.extend(["\n", line]);
            } else if !line.is_empty() && !line.starts_with([';', '^']) {
                // `^` starts LTO's summary, which the last stage makes again.
                module.globals.push(line.into());
            }
        }
        Ok(module)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let Index { by_name, count } = &mut *self.index.borrow_mut();
        let has_moved = |&at: &usize| self.functions.get(at).is_none_or(|it| it.name != name);
        if *count > self.functions.len() || by_name.get(name).is_some_and(has_moved) {
            (*by_name, *count) = Default::default();
        }
        let added = self.functions.iter().enumerate().skip(*count);
        by_name.extend(added.map(|(at, it)| (it.name.clone(), at)));
        *count = self.functions.len();
        by_name.get(name).copied()
    }

    /// Changes the function's name in the addresses of its labels too, but not in calls.
    pub fn rename_function(&mut self, function: usize, name: String) {
        let by_name = &mut self.index.get_mut().by_name;
        by_name.remove(&self.functions[function].name);
        by_name.insert(name.clone(), function);
        let function = &mut self.functions[function];
        let [old, new] = [&function.name, &name].map(|it| format!("blockaddress({it},"));
        function.name = name;
        if function.mentions("indirectbr ") {
            let own = function.blocks.iter_mut().flat_map(|it| &mut it.instructions);
            for line in own.map(|it| &mut it.0).chain(&mut self.globals) {
                *line = line.replace(&old, &new);
            }
        }
    }

    /// Adds a declaration, unless the function is known.
    pub fn declare(&mut self, line: &str) {
        if let Some(name) = global_name(line).filter(|it| self.find(it).is_none()) {
            self.declarations.entry(name.into()).or_insert_with(|| line.into());
        }
    }

    /// Adds a function whose text may have `#ATTRIBUTES` in its head.
    pub fn define(&mut self, text: &str, attributes: Vec<String>) -> Result<usize> {
        let text = text.replacen("#ATTRIBUTES", &self.group(attributes), 1);
        let mut lines = text.lines();
        self.functions.push(Function::parse(lines.next().unwrap_or_default(), &mut lines)?);
        Ok(self.functions.len() - 1)
    }

    /// The `#N` for these attributes.
    pub fn group(&mut self, attributes: Vec<String>) -> String {
        let number = self.added_groups.entry(attributes).or_insert_with_key(|attributes| {
            let number = next_number(&self.attributes);
            self.attributes.insert(number, attributes.clone());
            number
        });
        format!("#{number}")
    }

    /// Those of a call or a declaration.
    pub fn attributes_in(&self, line: &str) -> &[String] {
        let number = names(line).find_map(|it| line[it].strip_prefix('#')?.parse().ok());
        number.and_then(|it| self.attributes.get(&it)).map_or(&[], |it| it)
    }

    pub fn attributes_of(&self, function: usize) -> &[String] {
        let number = self.functions[function]
            .suffix
            .iter()
            .find_map(|it| it.strip_prefix('#')?.parse().ok());
        number.and_then(|it| self.attributes.get(&it)).map_or(&[], |it| it)
    }

    /// The attributes that a function which is added needs, to guard its branches as the others do.
    pub fn branch_protection(&self) -> Vec<String> {
        let is_protection =
            |it: &&String| ["\"branch-", "\"sign-return-"].iter().any(|key| it.starts_with(key));
        self.attributes_of(0).iter().filter(is_protection).cloned().collect()
    }

    pub fn has_attribute(&self, function: usize, name: &str) -> bool {
        self.attributes_of(function).iter().any(|it| key(it) == name)
    }

    /// The function's attributes, less those named in `remove`, with `add` in place of their like.
    pub fn attributes_with(&self, function: usize, add: &[&str], remove: &[&str]) -> Vec<String> {
        let stays =
            |it: &&str| !remove.contains(&key(it)) && !add.iter().any(|new| key(new) == key(it));
        let kept = self.attributes_of(function).iter().map(String::as_str).filter(stays);
        kept.chain(add.iter().copied()).map(String::from).collect()
    }

    pub fn change_attributes(&mut self, function: usize, add: &[&str], remove: &[&str]) {
        let group = self.group(self.attributes_with(function, add, remove));
        let suffix = &mut self.functions[function].suffix;
        let at = usize::from(suffix.first().is_some_and(|it| it.ends_with("unnamed_addr")));
        let old = usize::from(suffix.get(at).is_some_and(|it| it.starts_with('#')));
        suffix.splice(at..at + old, [group]);
    }

    pub fn node(&self, name: &str) -> Option<&String> {
        self.metadata.get(&name.strip_prefix('!')?.parse().ok()?)
    }

    /// Gives the new node's `!N`.
    pub fn add_node(&mut self, node: String) -> String {
        let number = next_number(&self.metadata);
        self.metadata.insert(number, node);
        format!("!{number}")
    }

    /// Where another module's attribute groups and metadata can be numbered from.
    pub fn free_numbers(&self) -> (usize, usize) {
        (next_number(&self.attributes), next_number(&self.metadata))
    }
}

impl fmt::Display for Module {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        // A type must be defined before it is used, and an imported one comes late.
        let (types, others): (Vec<_>, Vec<_>) =
            self.globals.iter().partition(|it| it.starts_with(['%', 's', 't']));
        types.into_iter().chain(others).try_for_each(|it| writeln!(to, "{it}"))?;
        self.functions.iter().try_for_each(|it| write!(to, "{it}"))?;
        self.declarations.values().try_for_each(|it| writeln!(to, "{it}"))?;
        for (number, group) in &self.attributes {
            // A group may not be empty, and LLVM ignores a string that it does not know.
            let all = if group.is_empty() { "\"none\"".into() } else { group.join(" ") };
            writeln!(to, "attributes #{number} = {{ {all} }}")?;
        }
        self.metadata.iter().try_for_each(|(number, node)| writeln!(to, "!{number} = {node}"))
    }
}

/// Shows what a pass makes of a module. `UPDATE_EXPECT=1` rewrites the snapshot.
#[cfg(test)]
pub fn check<T>(text: &str, pass: impl FnOnce(&mut Module) -> T, snapshot: expect_test::Expect) {
    let indent = text.lines().nth(1).map_or(0, |it| it.len() - it.trim_start().len());
    let lines = Vec::from_iter(text.lines().map(|it| it.get(indent..).unwrap_or_default()));
    let mut module = Module::parse(&lines.join("\n")).unwrap();
    pass(&mut module);
    snapshot.assert_eq(&module.to_string());
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = r#"; a comment
define linkonce_odr { i32, i8 } @"f g"(i32 %x) unnamed_addr #0 comdat !dbg !1 {
  switch i32 %x, label %"a:b" [
    i32 0, label %2
  ]

"a:b":                                            ; preds = %0
    #dbg_value(i32 %x, !1, !DIExpression(), !1)
  %1 = phi i32 [ 0, %"a:b" ]
  invoke void @g()
          to label %"a:b" unwind label %2
}
attributes #0 = { alwaysinline memory(argmem: read) "frame-pointer"="none" }
"#;

    #[test]
    fn a_function_is_read_edited_and_written() {
        let mut module = Module::parse(TEXT).unwrap();
        module.change_attributes(0, &[r#""frame-pointer"="all""#], &["alwaysinline"]);
        module.functions[0].set_personality("@p");
        module.functions[0].split_block((1, 2), "%rest");
        assert_eq!(module.functions[0].successors(2), [1]);
        assert_eq!(
            module.to_string(),
            r#"define linkonce_odr { i32, i8 } @"f g"(i32 %x) unnamed_addr #1 comdat personality ptr @p !dbg !1 {
  switch i32 %x, label %"a:b" [ i32 0, label %2 ]
"a:b":
  #dbg_value(i32 %x, !1, !DIExpression(), !1)
  %1 = phi i32 [ 0, %rest ]
rest:
  invoke void @g() to label %"a:b" unwind label %2
}
attributes #0 = { alwaysinline memory(argmem: read) "frame-pointer"="none" }
attributes #1 = { memory(argmem: read) "frame-pointer"="all" }
"#
        );
    }
}
