//! The spawns and loops of the source. Time belongs to the innermost one that is running.

use core::ffi::{CStr, c_char};
use std::collections::BTreeMap;

/// A line of the source, as the program names it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    file: usize,
    line: u32,
}

impl Place {
    /// # Safety
    /// `file` is null or a string that lasts while its spawn or loop runs.
    pub unsafe fn new(file: *const c_char, line: u32) -> Place {
        Place { file: file.expose_provenance(), line }
    }

    /// `None` for Caracal's own source, which spawns on behalf of the loop or `invoke` around it.
    fn users_file(self) -> Option<String> {
        let file = core::ptr::with_exposed_provenance::<c_char>(self.file);
        // SAFETY: as promised to `new`.
        let name = (!file.is_null()).then(|| unsafe { CStr::from_ptr(file) })?.to_string_lossy();
        let is_ours = ["caracal/parallel.h", "caracal/parallel.hpp"].map(|it| name.ends_with(it));
        (!is_ours.contains(&true)).then(|| name.into())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Outside every spawn and loop.
    #[default]
    Serial,
    Child,
    /// From a spawn to the frame's next spawn or sync.
    Continuation,
    Loop,
    Invoke,
}

#[derive(Default)]
pub struct Site {
    pub file: String,
    pub line: u32,
    pub role: Role,
    pub times: u64,
    /// In nanoseconds.
    pub work: i64,
}

/// An index into [`Sites::all`]. Serial code has 0.
pub type Owner = usize;

pub struct Sites {
    pub all: Vec<Site>,
    known: BTreeMap<(Place, Role), Option<Owner>>,
}

impl Default for Sites {
    fn default() -> Self {
        Sites { all: vec![Site { times: 1, ..Site::default() }], known: BTreeMap::new() }
    }
}

impl Sites {
    /// Counts one more run of a site, if it is the user's.
    pub fn enter(&mut self, place: Place, role: Role) -> Option<Owner> {
        let owner = (*self.known.entry((place, role)).or_insert_with(|| {
            let file = place.users_file()?;
            self.all.push(Site { file, line: place.line, role, ..Site::default() });
            Some(self.all.len() - 1)
        }))?;
        self.all[owner].times += 1;
        Some(owner)
    }
}

/// The nanoseconds that each site has of a path.
#[derive(Default)]
pub struct Profile(pub Vec<(Owner, i64)>);

impl Profile {
    pub fn add(&mut self, owner: Owner, time: i64) {
        match self.0.iter_mut().find(|it| it.0 == owner) {
            Some(entry) => entry.1 += time,
            None => self.0.push((owner, time)),
        }
    }

    /// Leaves `other` empty. The shorter goes into the longer.
    pub fn absorb(&mut self, other: &mut Profile) {
        if self.0.len() < other.0.len() {
            core::mem::swap(self, other);
        }
        other.0.drain(..).for_each(|(owner, time)| self.add(owner, time));
    }
}
