//! The words of one report.

use super::source::{self, Place};
use super::{Gap, Kind, Log, Race};
use crate::calls::Site;
use crate::heap::Block;
use crate::settings::SETTINGS;
use crate::shared::shared;
use crate::thread::Thread;
use std::fmt::Write;
use std::ops::Range;

const MOST_CALLERS: usize = 6;

fn bold(text: &str, color: &str) -> String {
    if SETTINGS.has_color { format!("\x1b[1{color}m{text}\x1b[0m") } else { text.to_owned() }
}

/// The position, and then the line itself.
fn quote(place: Option<&Place>) -> String {
    let Some(place) = place else { return "an unknown place\n".into() };
    let line = place.quoted().zip(place.line).map(|(text, line)| format!("{line:>9} | {text}\n"));
    format!(
        "{}, in {}\n{}",
        bold(&place.position(), ""),
        short(&place.function),
        line.unwrap_or_default()
    )
}

/// Without a template's arguments.
pub fn short(function: &str) -> String {
    let class = function.strip_suffix("::operator()").and_then(|class| class.rsplit("::").next());
    if class.is_some_and(|class| class.starts_with("$_") || class.ends_with('}')) {
        return "a lambda".into();
    }
    let (name, operator) = function.split_at(function.rfind("operator").unwrap_or(function.len()));
    let mut depth = 0;
    let is_outside = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    };
    name.chars().filter(is_outside).collect::<String>() + operator
}

fn quote_site(log: &mut Log, site: Site) -> String {
    quote(source::own(&log.places(site)).first())
}

fn part_of(address: usize, bytes: &Range<usize>) -> String {
    if bytes.len() <= 8 || bytes.len() >= u32::MAX as usize {
        String::new()
    } else {
        format!(", at byte {} of {}", address - bytes.start, bytes.len())
    }
}

fn block_at(address: usize) -> Option<(Range<usize>, Site)> {
    let bytes = |start: usize, block: &Block| start..start + (block.size as usize).max(1);
    let shared = shared();
    let mut blocks =
        shared.blocks.iter().map(|(&start, block)| (bytes(start, block), block.allocated));
    blocks.find(|(bytes, _)| bytes.contains(&address))
}

fn memory(log: &mut Log, address: usize, thread: &Thread) -> String {
    if let Some((name, bytes)) = log.sources.global(address) {
        return format!("the variable `{name}`{}\n", part_of(address, &bytes));
    }
    if let Some((bytes, allocated)) = block_at(address) {
        let part = part_of(address, &bytes);
        return format!("a heap block{part}, allocated at {}", quote_site(log, allocated));
    }
    let frame = thread.calls.frames().iter().find(|frame| frame.stack_pointer <= address);
    match frame.filter(|_| thread.stack.contains(&address)) {
        Some(frame) => {
            let function =
                log.sources.places(&[frame.function]).pop().filter(|place| !place.is_in_library());
            let owner =
                function.map(|place| format!(" of {}", short(&place.function))).unwrap_or_default();
            let locals = log.sources.locals(frame, address);
            let mut names: Vec<String> =
                locals.iter().map(|(name, _)| format!("`{name}`")).collect();
            names.dedup();
            match locals.first() {
                Some((_, bytes)) => format!(
                    "the local variable {}{owner}{}\n",
                    names.join(" or "),
                    part_of(address, bytes)
                ),
                None => format!("a local variable{owner}\n"),
            }
        }
        None if thread.views.has_view_at(address)
            || thread.retired.iter().any(|view| view.bytes().contains(&address)) =>
        {
            "a reducer's view, which is good only until its strand's next spawn or sync\n".into()
        }
        None => "not a variable or a heap block that the detector knows\n".into(),
    }
}

fn cause(log: &mut Log, race: &Race) -> String {
    let Some(first) = race.earlier.child else { return String::new() };
    let origin = quote_site(log, first.site);
    if race.is_in_reduction && race.later.child.is_none() {
        let child = first.index().map_or("the child of the spawn".into(), |index| {
            format!("iteration {index} of the loop")
        });
        return format!(
            "The first is in {child} at {origin}  The second is in a reduction of later strands' views, which need not wait for it.\n"
        );
    }
    match (first.index(), race.later.child.map(|second| (second.index(), second.site))) {
        (Some(first), Some((Some(second), _))) => {
            format!("They are in iterations {first} and {second} of the loop at {origin}")
        }
        (None, Some((Some(second), _))) => format!(
            "They are in an earlier iteration and iteration {second} of the loop at {origin}"
        ),
        (_, Some((_, site))) => {
            let other = quote_site(log, site);
            if other == origin {
                return format!(
                    "They are in two children, with no sync between, of the spawn at {origin}"
                );
            }
            format!(
                "The first is in the child of the spawn at {origin}  No sync comes before the second's spawn at {other}"
            )
        }
        (_, None) => format!(
            "The first is in the child of the spawn at {origin}  The second comes after that spawn, and before its sync.\n"
        ),
    }
}

/// The detector cannot tell what chose an address.
const PER_WORKER: &str = "  If this memory is a worker's or a thread's own, the schedule decides which strands share it. Use a \
    reducer\n  or a fake lock from cilk/cilksan.h for such a slot, and malloc in place of such a pool.\n";

pub fn describe(
    log: &mut Log,
    race: &Race,
    stacks: &[Vec<Place>; 2],
    thread: &mut Thread,
) -> String {
    let heading = bold(&format!("Race detected on location {:x}", race.address), ";31");
    let mut text = format!("{heading}\n  The memory is {}", memory(log, race.address, thread));
    let freed =
        block_at(race.address).and_then(|(bytes, _)| thread.heap.freed.get(&bytes.start).copied());
    for (side, stack) in [race.earlier, race.later].iter().zip(stacks) {
        let kind = match side.kind {
            Kind::Read => "Read",
            Kind::Write if freed != Some(side.site) => "Write",
            _ => "Free",
        };
        let own = source::own(stack);
        let library = stack[..stack.len() - own.len()].iter().rfind(|place| place.is_in_library());
        let through =
            library.map(|place| format!(" by {}", short(&place.function))).unwrap_or_default();
        _ = write!(text, "* {}{through} at {}", bold(kind, ""), quote(own.first()));
        for caller in source::callers(own).iter().take(MOST_CALLERS) {
            _ = writeln!(
                text,
                "    called from {}, in {}",
                caller.position(),
                short(&caller.function)
            );
        }
    }
    let may_be_own = log.gaps.contains_key(&Gap::WorkerNumber) || thread.shares_thread_locals();
    format!("{text}  {}{}\n", cause(log, race), if may_be_own { PER_WORKER } else { "" })
}
