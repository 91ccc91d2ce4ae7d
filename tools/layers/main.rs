//! `make test-layers`: no file of a crate depends on itself through other files, and the runtime's
//! layers are in the order that its tables give.

mod imports;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The root file of each crate that is checked, from the top of the repository.
const CHECKED: &[&str] = &[
    "abi-tests/src/lib.rs",
    "abi-tests/src/main.rs",
    "src/lib.rs",
    "tools/bench/rust-peers/src/main.rs",
    "tools/bench/src/main.rs",
    "tools/command/src/main.rs",
    "tools/compiler/src/lib.rs",
    "tools/layers/main.rs",
    "tools/timing/lib.rs",
];

/// One line for each use that is part of a cycle.
fn cycles(root: &Path) -> Vec<String> {
    let uses = imports::between_files(root);
    let graph = petgraph::graphmap::DiGraphMap::<&Path, ()>::from_edges(
        uses.keys().map(|(user, used)| (user.as_path(), used.as_path())),
    );
    let knots = petgraph::algo::tarjan_scc(&graph);
    let knot_of = |file| knots.iter().position(|knot| knot.contains(&file));
    let shown = |file: &Path| {
        file.strip_prefix(root.with_file_name("")).unwrap_or(file).display().to_string()
    };
    (uses.iter())
        .filter(|((user, used), _)| knot_of(user) == knot_of(used))
        .map(|((user, used), name)| format!("{} uses {name} from {}", shown(user), shown(used)))
        .collect()
}

#[test]
fn no_crate_has_an_import_cycle() {
    for root in CHECKED {
        let found = cycles(&Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(root));
        assert!(found.is_empty(), "import cycles beside {root}:\n{}", found.join("\n"));
    }
}

/// One line for each use of a higher layer, and for each module that has no layer. `page` has a table
/// of the modules in `folder`, whose first column is headed "Layer".
fn out_of_order(root: &Path, folder: &Path, page: &str) -> Vec<String> {
    let rows = page.lines().skip_while(|line| !line.contains("| Layer |")).skip(2);
    let layers = Vec::from_iter(rows.map_while(|row| row.split('|').nth(1)));
    let module_of = |file: &Path| {
        let name = Path::new(file.strip_prefix(folder).ok()?.iter().next()?).file_stem()?;
        (name != "mod" && name != "lib").then(|| format!("`{}`", name.display()))
    };
    let layer_of = |module: &str| layers.iter().position(|layer| layer.contains(module));
    let mut found = BTreeSet::new();
    for ((user, used), name) in imports::between_files(root) {
        let Some((user, used)) = module_of(&user).zip(module_of(&used)) else { continue };
        found.extend(match (layer_of(&user), layer_of(&used)) {
            (None, _) => Some(format!("{user} has no layer")),
            (_, None) => Some(format!("{used} has no layer")),
            (from, to) => (to < from).then(|| format!("{user} uses {name} from {used}")),
        });
    }
    Vec::from_iter(found)
}

#[test]
fn the_runtime_keeps_to_its_layers() {
    let path = |name| Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name);
    for (folder, page) in [("src", "docs/architecture.md"), ("src/sched", "src/sched/mod.rs")] {
        let table = fs::read_to_string(path(page)).unwrap();
        assert_eq!(out_of_order(&path("src/lib.rs"), &path(folder), &table), [""; 0], "{page}");
    }
}

#[test]
fn a_use_of_a_higher_layer_is_found() {
    let dir = crate_of("", "use crate::b::B;", "pub struct B;");
    let check = |rows: &str| {
        out_of_order(&dir.path().join("lib.rs"), dir.path(), &format!("| Layer |\n|---|\n{rows}"))
    };
    assert_eq!(check("| `a` |\n| `b` |"), [""; 0]);
    assert_eq!(check("| `b` |\n| `a` |"), ["`a` uses B from `b`"]);
    assert_eq!(check("| `a` |"), ["`b` has no layer"]);
}

fn crate_of(lib: &str, a: &str, b: &str) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, text) in [("lib.rs", &*format!("mod a; mod b; {lib}")), ("a.rs", a), ("b.rs", b)] {
        fs::write(dir.path().join(name), text).unwrap();
    }
    dir
}

fn cycles_among(lib: &str, a: &str, b: &str) -> Vec<String> {
    cycles(&crate_of(lib, a, b).path().join("lib.rs"))
}

#[test]
fn a_cycle_is_found_however_the_use_is_written() {
    for a in [
        "use crate::b::{B as Other};",
        "use super::B;",
        "use crate::b::{self}; fn f(_: b::B) {}",
        "use crate::*; fn f(_: B) {}",
        "fn f() { use crate::b::B; }",
        "fn f() { call!(1, [crate::b::B::new()]) }",
        "mod inner { fn f(_: super::super::b::B) {} }",
    ] {
        let a = format!("pub struct A; {a}");
        let found = cycles_among("pub use b::*;", &a, "pub struct B(crate::a::A);");
        assert_eq!(found, ["a.rs uses B from b.rs", "b.rs uses A from a.rs"], "{a}");
    }
}

#[test]
fn a_parent_counts_only_where_it_uses_a_child() {
    let (lib, a) = ("pub use a::A; struct P;", "pub struct A(super::P);");
    assert_eq!(cycles_among(lib, a, ""), [""; 0]);
    let found = cycles_among(&format!("{lib} fn f(_: A) {{}}"), a, "");
    assert_eq!(found, ["a.rs uses P from lib.rs", "lib.rs uses A from a.rs"]);
}

#[test]
fn unit_tests_may_use_anything() {
    let a = "pub struct A; #[cfg(test)] mod tests { use crate::b::B; }";
    assert_eq!(cycles_among("", a, "pub struct B(crate::a::A);"), [""; 0]);
}

#[test]
fn alternative_files_do_not_use_each_other() {
    let each = "pub fn jump() { crate::jump() }";
    assert_eq!(cycles_among("pub use a::*; pub use b::*;", each, each), [""; 0]);
}
