//! Makes a task's function look, in a debugger, like a part of the function that it was written in.

use super::names;
use crate::ir::function::{Function, is_debug_record};
use crate::ir::instruction::{Instruction, rename, split};
use crate::ir::module::Module;
use std::collections::{HashMap, HashSet};

/// Those of a node such as `distinct !DISubprogram(name: "f", line: 1)`.
fn fields(node: &str) -> Vec<&str> {
    split(node.split_once('(').and_then(|it| it.1.strip_suffix(')')).unwrap_or_default(), b',')
}

fn field<'a>(node: &'a str, key: &str) -> Option<&'a str> {
    fields(node).into_iter().find(|it| it.starts_with(key))
}

fn fields_without(node: &str, keys: &[&str]) -> String {
    let is_kept = |it: &&str| !keys.iter().any(|key| it.starts_with(key));
    Vec::from_iter(fields(node).into_iter().filter(is_kept)).join(", ")
}

fn is_node(name: &&str) -> bool {
    name.strip_prefix('!').is_some_and(|it| it.parse::<usize>().is_ok())
}

/// The name of a node, without its quotes.
fn name_of(node: &str) -> Option<&str> {
    field(node, "name: ")?.strip_prefix("name: \"")?.strip_suffix('"')
}

/// With its namespaces and classes, and without the keyword if it is a task's.
fn users_name(module: &Module, subprogram: &str) -> Option<String> {
    let name = name_of(subprogram)?;
    if let Some((_, function)) = name.split_once(" in ").filter(|_| name.starts_with("cilk_")) {
        return Some(function.into());
    }
    let outer = |node: &&str| Some(&**module.node(&field(node, "scope: ")?["scope: ".len()..])?);
    let mut path =
        Vec::from_iter(std::iter::successors(Some(subprogram), outer).filter_map(name_of));
    path.reverse();
    Some(path.join("::"))
}

/// Takes the variables that the rewriter has declared out of the debugging information.
pub fn hide_own_variables(module: &mut Module) {
    let is_own = |node: &str| node.contains("Variable(name: \"__caracal_");
    let variable_of = |node: &str| module.node(field(node, "var: ")?.strip_prefix("var: ")?);
    let own = module.metadata.iter().filter(|(_, node)| {
        is_own(node)
            || node.starts_with("!DIGlobalVariableExpression(")
                && variable_of(node).is_some_and(|it| is_own(it))
    });
    let own = HashSet::<String>::from_iter(own.map(|(number, _)| format!("!{number}")));
    if own.is_empty() {
        return;
    }
    for block in module.functions.iter_mut().flat_map(|it| &mut it.blocks) {
        block
            .instructions
            .retain(|it| !is_debug_record(it) || !it.names().any(|it| own.contains(it)));
    }
    // A function lists the variables that it keeps when optimised, and a file lists its static ones.
    for node in module.metadata.values_mut() {
        let Some(list) = node.strip_prefix("!{").and_then(|it| it.strip_suffix('}')) else {
            continue;
        };
        let (dropped, kept): (Vec<_>, Vec<_>) =
            split(list, b',').into_iter().partition(|it| own.contains(*it));
        if !dropped.is_empty() {
            *node = format!("!{{{}}}", kept.join(", "));
        }
    }
}

/// Gives whatever is declared as a C++ reducer the type of its leftmost view, which is all that the class holds.
pub fn show_reducers_as_views(module: &mut Module) {
    let follow = |node: &str, key: &str| module.node(&field(node, key)?[key.len()..]);
    let view_of = |class: &str| {
        class.contains("name: \"__reducer<").then_some(())?;
        let outermost = follow(follow(class, "scope: ")?, "scope: ")?;
        (name_of(outermost)? == "__caracal").then_some(())?;
        let parameters = follow(class, "templateParams: ")?;
        let first = module.node(parameters.strip_prefix("!{")?.split(',').next()?)?;
        Some(field(first, "type: ")?["type: ".len()..].to_owned())
    };
    let views = module.metadata.iter();
    let views = views.filter_map(|(number, node)| Some((format!("!{number}"), view_of(node)?)));
    let views = HashMap::<_, _>::from_iter(views);
    if views.is_empty() {
        return;
    }
    for node in module.metadata.values_mut() {
        // The class's own functions keep their `this`.
        let used = field(node, "type: ").or(field(node, "baseType: "));
        let used = used.filter(|_| !node.contains("DIFlagObjectPointer"));
        if let Some((key, old)) = used.and_then(|it| it.split_once(' '))
            && let Some(view) = views.get(old)
        {
            *node = node.replacen(&format!("{key} {old}"), &format!("{key} {view}"), 1);
        }
    }
}

/// Gives a task a `!DISubprogram` with a name such as `cilk_for in main`, and moves its lines and variables there.
/// `place` is the `, !dbg !N` of its start.
pub fn adopt(module: &mut Module, parent: usize, body: &mut Function, place: &str) -> Option<()> {
    let old = module.functions[parent].subprogram()?.to_owned();
    let model = module.node(&old)?;
    let start = module.node(place.rsplit(' ').next()?).and_then(|it| field(it, "line: "));
    let line = &start.or(field(model, "line: ")).unwrap_or("line: 0")["line: ".len()..];
    let (file, unit) = (field(model, "file: ")?, field(model, "unit: ")?);
    let name =
        format!("name: \"{} in {}\"", names::keyword_of(&body.name)?, users_name(module, model)?);
    let optimised = if model.contains("DISPFlagOptimized") { " | DISPFlagOptimized" } else { "" };
    // From clang 21 on, lines may have fields that their subprogram must announce.
    let announced = field(model, "keyInstructions: ").map_or(String::new(), |it| format!(", {it}"));
    let new = module.add_node(format!(
        "distinct !DISubprogram({name}, scope: {}, {file}, line: {line}, type: !DISubroutineType(types: !{{null}}), \
         scopeLine: {line}, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition{optimised}, {unit}{announced})",
        &file["file: ".len()..]
    ));
    body.suffix.extend(["!dbg".into(), new.clone()]);
    let mut mover = Mover { module, moved: HashMap::from([(old, new)]) };
    for it in body.blocks.iter_mut().flat_map(|it| &mut it.instructions) {
        it.0 = mover.text(&it.0);
    }
    Some(())
}

/// Copies the nodes that lie in one subprogram into another.
struct Mover<'m> {
    module: &'m mut Module,
    moved: HashMap<String, String>,
}

impl Mover<'_> {
    fn text(&mut self, text: &str) -> String {
        rename(text, |it| self.node(it))
    }

    fn node(&mut self, name: &str) -> Option<String> {
        const LOCAL: [&str; 4] =
            ["!DILocation(", "!DILexicalBlock", "!DILocalVariable(", "!DILabel("];
        let node = self.module.node(name)?;
        if let Some(known) = self.moved.get(name) {
            return Some(known.clone());
        }
        // A loop's node starts with itself, and has the loop's first and last lines.
        let is_loop = node.starts_with(&format!("distinct !{{{name},"));
        let kind = node.trim_start_matches("distinct ");
        let node =
            (is_loop || LOCAL.iter().any(|it| kind.starts_with(it))).then(|| node.clone())?;
        let new = self.module.add_node(String::new());
        self.moved.insert(name.into(), new.clone());
        let text = self.text(&node);
        self.module.metadata.insert(new[1..].parse().ok()?, text);
        Some(new)
    }
}

/// By its address, the record that declares each variable of a function of the user's.
pub struct Variables(HashMap<String, Instruction>);

impl Variables {
    pub fn new(function: &Function) -> Self {
        let records = function
            .instructions()
            .map(|it| it.1)
            .filter(|it| is_debug_record(it) && it.0.contains("declare("));
        Variables(
            records
                .filter_map(|it| {
                    Some((it.names().find(|it| it.starts_with('%'))?.into(), it.clone()))
                })
                .collect(),
        )
    }

    /// Shows in a task the variables that it has from its parent.
    pub fn describe(&self, module: &mut Module, task: usize, inputs: &[String]) -> Option<()> {
        let scope = module.functions[task].subprogram()?.to_owned();
        let line = field(module.node(&scope)?, "line: ")?.to_owned();
        let place = module.add_node(format!("!DILocation({line}, scope: {scope})"));
        let (mut slots, mut records) = (vec![], vec![]);
        // Each iteration has its own copy of a loop's variable.
        let declaration = |node: &str| {
            [field(node, "name: "), field(node, "line: ")].map(|it| it.map(String::from))
        };
        let own = Variables::new(&module.functions[task]).0.into_values();
        let own = Vec::from_iter(
            own.filter_map(|it| Some(declaration(module.node(it.names().find(is_node)?)?))),
        );
        // The type of an array of variable length refers to the parent's locals.
        for input in inputs.iter().filter(|it| !it.starts_with("%vla")) {
            let is_this = input == "%this1";
            let address = if is_this { "%this.addr" } else { input };
            let Some(model) = self.0.get(address) else { continue };
            let mut nodes = model.names().filter(is_node);
            let (variable, old_place) = (nodes.next()?, nodes.last()?);
            if own.contains(&declaration(module.node(variable)?)) {
                continue;
            }
            let kept = fields_without(module.node(variable)?, &["arg: ", "scope: ", "flags: "]);
            let new = module.add_node(format!("!DILocalVariable(scope: {scope}, {kept})"));
            // Without optimisation, a parameter's register is soon used for something else.
            let is_parameter = module.functions[task].parameters.contains(&format!("ptr {input}"));
            let is_stored = is_this || is_parameter && module.has_attribute(task, "optnone");
            let shown =
                if is_stored { format!("%caracal.shown.{}", slots.len()) } else { input.clone() };
            let mut record = rename(&model.0, |it| {
                let new = [(address, &shown), (variable, &new), (old_place, &place)];
                new.into_iter().find(|pair| pair.0 == it).map(|pair| pair.1.clone())
            });
            if is_stored {
                slots.push(format!("{shown} = alloca ptr"));
                records.push(format!("store ptr {input}, ptr {shown}"));
            }
            if is_stored && !is_this {
                record = record.replace("!DIExpression()", "!DIExpression(DW_OP_deref)");
            }
            records.push(record);
        }
        let function = &mut module.functions[task];
        function.insert((0, function.blocks[0].instructions.len() - 1), records);
        function.insert((0, 0), slots);
        Some(())
    }
}

/// For a new function through which the runtime starts the task `model`: what goes in its head, and after each of its calls.
pub fn for_new_function(module: &mut Module, model: usize) -> Option<(String, String)> {
    let model = module.node(module.functions[model].subprogram()?)?.clone();
    let kept = fields_without(&model, &["name: ", "retainedNodes: "]);
    let name = format!("name: \"start of {}\"", name_of(&model)?);
    let scope = module.add_node(format!("distinct !DISubprogram({name}, {kept})"));
    let line = field(&model, "scopeLine: ").map_or("0", |it| &it["scopeLine: ".len()..]);
    let place = module.add_node(format!("!DILocation(line: {line}, scope: {scope})"));
    Some((format!("!dbg {scope}"), format!(", !dbg {place}")))
}
