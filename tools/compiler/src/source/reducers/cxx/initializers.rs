//! What the walk notes of reducers' initializers, for `in_place` to settle at its end.

use super::uses::Wrap;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

#[derive(Clone, Copy, Default)]
pub struct Plan {
    /// The constructor might change the initializer's meaning.
    pub is_wanted: bool,
    /// It is likely to, so the program is refused if there can be no lambda.
    pub is_needed: bool,
    /// A lambda would change its meaning.
    pub is_fixed: bool,
}

pub struct Initializer {
    pub place: Range<usize>,
    pub wrap: Wrap,
    pub has_braces: bool,
    pub plan: Plan,
}

#[derive(Default)]
pub struct Initializers {
    /// By the place of the first value.
    pub found: BTreeMap<(usize, usize), Initializer>,
    /// Each expression in an instantiation of the user's, with that instantiation.
    pub values: Vec<(Range<usize>, usize)>,
    /// For those of them that start a reducer's initializer, what could go into a lambda.
    pub places: HashMap<(Range<usize>, usize), Range<usize>>,
}
