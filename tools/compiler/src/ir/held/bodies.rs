//! The two forms of a loop's body. Each has one more parameter for each reducer.

use super::counts;
use super::plan::{Held, Place};
use super::values::access;
use crate::ir::function::{Function, Position};
use crate::ir::instruction::{split, type_of};
use std::collections::HashSet;

/// Makes the body note each view that it looks up, in a variable whose address it gets.
pub fn note_views(body: &mut Function, held: &[Held]) {
    let mut added = vec![];
    for (k, it) in held.iter().enumerate() {
        body.parameters.push(format!("ptr %caracal.note.{k}"));
        for &(block, i) in &it.reducer.lookups {
            let view = body.at((block, i)).result().unwrap_or_default();
            added.push(((block, i + 1), format!("store ptr {view}, ptr %caracal.note.{k}")));
        }
    }
    insert_all(body, added);
}

/// Makes the body use views that it gets, and look none of them up.
pub fn use_views(body: &mut Function, held: &[Held]) {
    let mut added = vec![];
    for (k, it) in held.iter().enumerate() {
        let (view, copy) = (format!("%caracal.view.{k}"), format!("%caracal.value.{k}"));
        body.parameters.push(format!("ptr {view}"));
        for &(block, i) in &it.reducer.lookups {
            let lookup = &mut body.blocks[block].instructions[i];
            *lookup = lookup.as_copy("ptr", if it.place == Place::View { &view } else { &copy });
        }
        if it.place == Place::View {
            continue;
        }
        let (size, tag) = (it.reducer.size, common_tag(body, it).unwrap_or_default());
        let memcpy = |to, from| {
            format!("call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 false)")
        };
        let alignment = 1 << size.trailing_zeros();
        added.push(((0, 0), format!("{copy} = alloca [{size} x i8], align {alignment}")));
        added.push((last_in(body, 0), memcpy(&copy, &view)));
        if it.is_count {
            added.extend(counts::narrow(body, &it.reducer, &copy));
        }
        if it.place == Place::WrittenThrough {
            added.extend(write_through(body, it.stores.as_deref().unwrap_or(&[]), &copy, &view));
        } else if it.stores.as_ref().is_none_or(|it| !it.is_empty()) {
            let back = memcpy(&view, &copy) + &tag;
            let returns = body.instructions().filter(|it| it.1.opcode() == "ret");
            added.extend(returns.map(|it| (it.0, back.clone())));
        }
    }
    insert_all(body, added);
}

/// The `, !tbaa !N` of every store to a view. Without it a store would seem to change any view's address.
fn common_tag(body: &Function, held: &Held) -> Option<String> {
    let tag =
        |&store| split(&body.at(store).0, b',').into_iter().find(|it| it.starts_with("!tbaa "));
    let mut tags = held.stores.as_ref()?.iter().map(tag);
    let first = tags.next()??;
    tags.all(|it| it == Some(first)).then(|| format!(", {first}"))
}

fn write_through(
    body: &Function,
    stores: &[Position],
    copy: &str,
    view: &str,
) -> Vec<(Position, String)> {
    let (mut added, mut ends) = (vec![], HashSet::new());
    for &(block, i) in stores {
        let store = body.at((block, i));
        let Some((data, _)) = access(store) else { continue };
        let (of, rest) = (type_of(data), split(&store.0, b',')[2..].join(", "));
        added.push(((block, i + 1), format!("store {data}, ptr {view}, {rest}")));
        if let Some(end) = end_of_iteration(body, block).filter(|&it| ends.insert(it)) {
            let (position, value) = (last_in(body, end), format!("{copy}.{end}"));
            added.push((position, format!("{value} = load {of}, ptr {copy}")));
            added.push((position, format!("store {of} {value}, ptr {view}, {rest}")));
        }
    }
    added
}

/// Where each iteration ends, in the innermost loop around a block. Only speed depends on this.
fn end_of_iteration(body: &Function, block: usize) -> Option<usize> {
    let latch = (block..body.blocks.len()).find(|&it| {
        body.at(last_in(body, it)).0.contains("!llvm.loop")
            && body.successors(it).iter().any(|&it| it <= block)
    })?;
    match body.successors(latch)[..] {
        [_] => Some(latch),
        _ => (block..=latch).rfind(|&it| body.blocks[it].label.starts_with("%do.cond")),
    }
}

fn last_in(body: &Function, block: usize) -> Position {
    (block, body.blocks[block].instructions.len() - 1)
}

/// Those for one position keep their order.
fn insert_all(body: &mut Function, mut added: Vec<(Position, String)>) {
    added.sort_by_key(|it| it.0);
    added.into_iter().rev().for_each(|(position, it)| body.insert(position, [it]));
}
