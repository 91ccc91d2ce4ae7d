//! What the walk has found at each place, and the edits that follow from it.

use super::prelude::NAMESPACE;
use crate::source::lexer::{Diagnostic, Keyword, Source};
use crate::source::syntax;
use crate::source::writer::Edits;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

/// What is done with an expression whose type is a reducer. A template's text may have several,
/// and the greatest decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Fate {
    /// clang has not resolved what takes it: a template that is never instantiated, or an error.
    Unresolved,
    /// It stays a reducer, and the program would not compile if that were wrongly changed.
    Kept,
    Viewed,
    /// It means the view, and the typed parse has deduced a type from the reducer in its place.
    Deduced,
    /// A reference to a reducer is bound to it.
    Bound,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Wrap {
    /// `(view(), e)`
    View,
    /// `(arrow(), p)`
    Arrow,
    /// The place is an initializer, and goes into a lambda whose result is the leftmost view. The
    /// view's class may be named before it.
    InPlace { captures: bool, is_named: bool },
    /// One more pair, around an initializer.
    Braces,
    /// The place is a lambda's brackets, which copy the reducer of this name.
    Capture(String),
    /// The place is `auto` in a loop over this range of reducers.
    Element(usize, usize),
}

/// Ordered so that the innermost come first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct Edit {
    length: usize,
    pub start: usize,
    wrap: Wrap,
}

impl Edit {
    pub fn new(place: Range<usize>, wrap: Wrap) -> Edit {
        Edit { length: place.len(), start: place.start, wrap }
    }
}

/// An argument that is bound to a reference whose type is deduced from it.
pub struct Argument {
    pub place: Range<usize>,
    pub callee: usize,
}

#[derive(Default)]
pub struct Uses {
    fates: BTreeMap<(usize, usize), BTreeSet<Fate>>,
    pub edits: BTreeSet<Edit>,
    /// Those of the edits that change a type, and so what else is a reducer.
    pub changes: BTreeSet<Edit>,
    /// Some reducer's view is a class.
    pub has_class_view: bool,
    pub refusals: Vec<Diagnostic>,
    pub arguments: Vec<Argument>,
    /// The instantiated functions, and those of them that could tell a reducer from its view: they
    /// may spawn, or let a reducer get to something that may.
    pub instantiated: HashSet<usize>,
    pub need_reducers: HashSet<usize>,
    /// For each function, the instantiated ones that pass a reducer on to it.
    pub callers: HashMap<usize, Vec<usize>>,
    /// From an instantiated function to one of the user's.
    pub calls: Vec<(usize, usize)>,
}

impl Uses {
    pub fn note(&mut self, place: Range<usize>, fate: Fate) {
        self.fates.entry((place.start, place.end)).or_default().insert(fate);
    }

    pub fn change(&mut self, edit: Edit) {
        self.changes.insert(edit.clone());
        self.edits.insert(edit);
    }

    /// Turns what was noted into edits.
    pub fn settle(&mut self, source: &Source) {
        for &(caller, callee) in self.calls.iter().filter(|it| self.instantiated.contains(&it.1)) {
            self.callers.entry(callee).or_default().push(caller);
        }
        let unseen = self.callers.keys().filter(|it| !self.instantiated.contains(it));
        let mut pending = Vec::from_iter(self.need_reducers.iter().chain(unseen).copied());
        while let Some(callee) = pending.pop() {
            let callers = self.callers.get(&callee).into_iter().flatten();
            pending.extend(callers.filter(|&&it| self.need_reducers.insert(it)));
        }
        // A callee that cannot tell gets the view, so that its traits and its copies are of `T`.
        let mut optional = HashSet::new();
        for argument in std::mem::take(&mut self.arguments) {
            match self.is_needed_by(argument.callee) {
                true => self.note(argument.place, Fate::Bound),
                false => _ = optional.insert((argument.place.start, argument.place.end)),
            }
        }
        for &(start, end) in &optional {
            if self.fates.get(&(start, end)).is_none_or(|it| !it.contains(&Fate::Bound)) {
                self.note(start..end, Fate::Deduced);
            }
        }
        for ((start, end), fates) in std::mem::take(&mut self.fates) {
            let edit = Edit::new(start..end, Wrap::View);
            // The spawned call must stay outermost.
            let is_spawned = source.keyword(start.wrapping_sub(1)) == Some(Keyword::Spawn)
                && matches!(source.at(end), ";" | "," | ")" | "}" | ":");
            match fates.last() {
                Some(Fate::Bound) if fates.contains(&Fate::Deduced) => {
                    self.refusals.push(source.diagnose(start, BOTH))
                }
                Some(Fate::Deduced) if is_spawned => {
                    self.refusals.push(source.diagnose(start, SPAWNED))
                }
                Some(Fate::Deduced) => self.change(edit),
                Some(Fate::Viewed | Fate::Unresolved) if !is_spawned => _ = self.edits.insert(edit),
                _ => {}
            }
        }
    }

    pub fn is_needed_by(&self, function: usize) -> bool {
        self.need_reducers.contains(&function) || !self.instantiated.contains(&function)
    }
}

const BOTH: &str = "a template that passes a reducer on in one instantiation and copies it in another \
                    is not supported; where the copy is meant, give the template '*&r'";
const SPAWNED: &str =
    "'auto' for a spawned call that gives a reducer is not supported; write the variable's type";

pub fn write(source: &Source, all: &BTreeSet<Edit>, edits: &mut Edits) {
    let view = format!("({NAMESPACE}::view(),");
    for Edit { length, start, wrap } in all {
        let place = *start..start + length;
        match wrap {
            Wrap::View if is_returned_name(source, place.clone()) => {
                // A comma would turn the move of any other local into a copy.
                let name = source.spell(place.clone());
                let test = format!("{NAMESPACE}::of<__decltype({name})>::is_reducer");
                edits.wrap(place, &format!("__builtin_choose_expr({test}, {view} {name}),"), ")");
            }
            Wrap::View => edits.wrap(place, &view, ")"),
            Wrap::Arrow => edits.wrap(place, &format!("({NAMESPACE}::arrow(),"), ")"),
            Wrap::Braces => edits.wrap(place, "{", "}"),
            Wrap::InPlace { captures, is_named } => {
                let class = if *is_named { "typename __P::type" } else { "" };
                let default = if *captures { "&" } else { "" };
                let open = format!(
                    "::{NAMESPACE}::defer([{default}]<class __P>(__P *) -> __P {{ return {{{class}"
                );
                edits.wrap(place, &open, "}; })");
            }
            Wrap::Capture(name) => {
                let copy = format!("= {view} {name})");
                let listed = syntax::split(source, source.inside(place.start), ",");
                match listed.into_iter().find(|it| it.len() == 1 && source.at(it.start) == name) {
                    Some(own) => edits.after(own.start, &copy),
                    None => edits.before(place.end - 1, &format!(", {name} {copy}")),
                }
            }
            Wrap::Element(start, end) => {
                let range = source.spell(*start..*end);
                edits.replace(place, &format!("{NAMESPACE}::element<__decltype(({range}))>"));
            }
        }
    }
}

fn is_returned_name(source: &Source, place: Range<usize>) -> bool {
    matches!(source.before(place.start), "return" | "throw")
        && source.at(place.end) == ";"
        && syntax::without_parentheses(source, place).len() == 1
}
