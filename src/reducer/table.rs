//! The table of a strand that is not leftmost: a packed list of entries, and an index over it.
//!
//! The list is what merging walks, and what drop-in code scans while it is short. The index is
//! open-addressed with linear probing, and at most half full. A table is recycled with its memory
//! and with its dead views, so a steady program allocates nothing, up to [`KEPT_SLOTS`].

use super::leftmost::SCANNED;
use super::view::{Reduce, Shape};
use crate::abi::layout::{self, Bucket, HASHED_CAPACITY, Slot};
use crate::free_list::{GlobalList, Link, Listed, Owned};
use crate::os::tsan;
use crate::sync::{Cell, Relaxed};
use crate::{arch, report};
use core::cell::UnsafeCell;
use core::mem::{offset_of, take};
use core::ptr::{self, NonNull};

const MIN_SLOTS: usize = 16;
/// A table with more slots shrinks as it empties. These and their views are under 2 MiB.
const KEPT_SLOTS: usize = 1 << 14;
/// 2^64 over the golden ratio. Its multiples are spread as evenly as any number's.
const GOLDEN: usize = 0x9e37_79b9_7f4a_7c15;

/// A [`Bucket`], with the words that programs do not read put to use.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entry {
    pub key: usize,
    pub shape: Shape,
    pub view: usize,
    pub reduce: Option<Reduce>,
}

const _: () = assert!(
    size_of::<Entry>() == size_of::<Bucket>()
        && offset_of!(Entry, key) == offset_of!(Bucket, key)
        && offset_of!(Entry, view) == offset_of!(Bucket, view)
);

impl Entry {
    pub fn itself(key: usize) -> Entry {
        Entry { key, shape: Shape::KEY, view: key, reduce: None }
    }

    #[inline]
    pub fn reduce_into(self, left: usize) {
        if let Some(reduce) = self.reduce.filter(|_| left != self.view) {
            // SAFETY: the program gave this function for this key, and both are views of it.
            unsafe { reduce(left, self.view) };
        }
    }

    /// For an entry that is in no table, and whose view is dead.
    pub fn free_view(self) {
        if self.shape != Shape::KEY {
            // SAFETY: any other shape means that the view was allocated here.
            unsafe { self.shape.free(self.view) };
        }
    }
}

#[repr(C, align(128))]
pub struct Table {
    header: layout::Table,
    contents: UnsafeCell<Contents>,
    link: Link<Table>,
    /// Where the table goes when it is emptied.
    pub(super) lender: Cell<Option<&'static GlobalList<Table>>>,
}

#[derive(Default)]
struct Contents {
    entries: Vec<Entry>,
    slots: Vec<Slot>,
    /// For each slot in use, where its entry is in `entries`.
    positions: Vec<u32>,
    /// Dead views of one line each.
    spare: Vec<usize>,
}

impl Listed for Table {
    fn link(&self) -> &Link<Table> {
        &self.link
    }

    unsafe fn destroy(this: NonNull<Table>) {
        // SAFETY: `new` leaked the box, and spare views are dead.
        unsafe {
            let table = Box::from_raw(this.as_ptr());
            table.contents.into_inner().spare.into_iter().for_each(|view| Shape::LINE.free(view));
        }
    }
}

#[inline]
fn first_slot(header: &layout::Table, key: usize) -> usize {
    key.wrapping_mul(header.multiplier.load(Relaxed)) >> header.shift.load(Relaxed)
}

/// The index of the slot that holds `key`, or else of the empty one where it would go.
#[inline]
fn search(header: &layout::Table, slots: *const Slot, key: usize) -> Result<usize, usize> {
    let mut index = first_slot(header, key);
    loop {
        // SAFETY: the shift keeps the index among the slots, and some slot is empty.
        match unsafe { (*slots.add(index)).key } {
            0 => return Err(index),
            found if found == key => return Ok(index),
            _ => index = (index + 1) & usize::MAX >> header.shift.load(Relaxed),
        }
    }
}

/// The slot that holds `key`, in any table that has slots.
#[inline]
pub(super) fn probe(header: &layout::Table, key: usize) -> Option<*const Slot> {
    let slots = header.slots.load(Relaxed).cast_const();
    search(header, slots, key).ok().map(|index| slots.wrapping_add(index))
}

/// Gives the vector room for `len` items and no more.
fn reserve<T>(vector: &mut Vec<T>, len: usize) {
    vector.truncate(len);
    vector.shrink_to(len);
    if vector.try_reserve_exact(len - vector.len()).is_err() {
        report::out_of_memory("a table of reducers");
    }
}

impl Table {
    pub(super) fn new() -> Owned<Table> {
        let table = Table {
            header: layout::Table::new(SCANNED, ptr::null()),
            contents: UnsafeCell::default(),
            link: Link::default(),
            lender: Cell::new(None),
        };
        let table = tsan::unseen(|| Box::leak(Box::new(table)));
        table.with(|contents| table.rebuild(contents, MIN_SLOTS));
        // SAFETY: the box is leaked for `destroy`.
        unsafe { Owned::new(table.into()) }
    }

    /// Starts to fetch what the first entry of an empty table will write.
    pub(super) fn prefetch(&self) {
        arch::prefetch(self);
        self.with(|Contents { entries, slots, positions, spare }| {
            arch::prefetch(entries.as_ptr());
            arch::prefetch(slots.as_ptr().cast::<[Slot; MIN_SLOTS]>());
            arch::prefetch(positions.as_ptr().cast::<[u32; MIN_SLOTS]>());
            arch::prefetch(spare.as_ptr());
            spare.last().inspect(|&&it| arch::prefetch_to_write(it));
        });
    }

    pub(super) fn header(&self) -> &layout::Table {
        &self.header
    }

    #[inline]
    fn with<R>(&self, work: impl FnOnce(&mut Contents) -> R) -> R {
        // SAFETY: one strand holds the table, and no `work` calls `with` or the program.
        work(unsafe { &mut *self.contents.get() })
    }

    #[inline]
    fn publish_len(&self, len: usize) {
        let capacity = if len > SCANNED as usize { HASHED_CAPACITY } else { SCANNED };
        self.header.capacity.store(capacity, Relaxed);
        self.header.occupancy.store(len as u32, Relaxed);
    }

    /// Makes a new index. Reducers are mostly in arrays, so the multiplier is divided by the power
    /// of two in the keys' spacing: consecutive elements then hardly ever collide.
    #[cold]
    fn rebuild(&self, contents: &mut Contents, slots: usize) {
        tsan::unseen(|| self.rebuild_unseen(contents, slots));
    }

    fn rebuild_unseen(&self, contents: &mut Contents, slots: usize) {
        let surplus = contents.spare.drain(contents.spare.len().min(slots / 2)..);
        // SAFETY: spare views are dead.
        surplus.for_each(|view| unsafe { Shape::LINE.free(view) });
        reserve(&mut contents.entries, slots / 2);
        // ThreadSanitizer forgets who used a view only when it is freed.
        reserve(&mut contents.spare, if tsan::get().is_some() { 0 } else { slots / 2 });
        reserve(&mut contents.positions, slots);
        reserve(&mut contents.slots, slots);
        contents.positions.resize(slots, 0);
        contents.slots.clear();
        contents.slots.resize(slots, Slot::default());
        let spacings = contents.entries.windows(2).map(|pair| pair[0].key ^ pair[1].key);
        let mut votes = [0usize; 13];
        spacings.for_each(|spacing| votes[spacing.trailing_zeros().min(12) as usize] += 1);
        let log_spacing = (0..votes.len()).rev().max_by_key(|&log| votes[log]).unwrap_or(0);
        self.header.multiplier.store(GOLDEN >> log_spacing, Relaxed);
        self.header.shift.store(usize::BITS - slots.ilog2(), Relaxed);
        self.header.slots.store(contents.slots.as_mut_ptr(), Relaxed);
        self.header.buckets.store(contents.entries.as_mut_ptr().cast(), Relaxed);
        for position in 0..contents.entries.len() {
            let entry = contents.entries[position];
            let (Ok(index) | Err(index)) = self.search(contents, entry.key);
            contents.index(index, position, entry);
        }
    }

    #[inline]
    fn search(&self, contents: &Contents, key: usize) -> Result<usize, usize> {
        search(&self.header, contents.slots.as_ptr(), key)
    }

    #[inline]
    pub(super) fn allocate(&self, shape: Shape) -> usize {
        let reused = self.with(|contents| contents.spare.pop_if(|_| shape == Shape::LINE));
        reused.unwrap_or_else(|| shape.allocate())
    }

    /// Adds an entry. One that the key has already belongs to a dead reducer, and is dropped.
    #[inline(always)]
    pub(super) fn insert(&self, entry: Entry) {
        // SAFETY: as in `with`, whose closure the compiler would not inline here.
        let contents = unsafe { &mut *self.contents.get() };
        let position = contents.entries.len();
        match self.search(contents, entry.key) {
            Err(index) if position < contents.entries.capacity().min(contents.slots.len() / 2) => {
                contents.entries.push(entry);
                contents.index(index, position, entry);
                self.publish_len(position + 1);
            }
            _ => self.make_room_and_insert(entry.key, entry.shape, entry.view, entry.reduce),
        }
    }

    /// Takes the fields in registers. A whole entry would be built on the stack in words even
    /// where this is not called, and reading those back as vectors stalls the processor.
    #[cold]
    #[inline(never)]
    fn make_room_and_insert(&self, key: usize, shape: Shape, view: usize, reduce: Option<Reduce>) {
        if probe(&self.header, key).is_some() {
            self.discard(key);
        } else {
            self.with(|contents| self.rebuild(contents, contents.slots.len() * 2));
        }
        self.insert(Entry { key, shape, view, reduce });
    }

    /// Removes the entry for `key`, if there is one, and takes its view back.
    #[inline]
    pub(super) fn discard(&self, key: usize) {
        #[inline(never)]
        extern "C" fn in_general(table: &Table, key: usize) {
            table.remove_any(key).inspect(|&dead| table.with(|contents| contents.release(dead)));
        }

        if self.remove_local(key).is_none() {
            in_general(self, key);
        }
    }

    #[inline]
    pub(super) fn remove(&self, key: usize) -> Option<Entry> {
        self.remove_local(key).or_else(|| self.remove_any(key))
    }

    /// A local reducer is the newest entry, is its own view, and seldom ends a cluster early.
    #[inline(always)]
    fn remove_local(&self, key: usize) -> Option<Entry> {
        // SAFETY: as in `insert`.
        let contents = unsafe { &mut *self.contents.get() };
        let newest = *contents.entries.last().filter(|it| it.key == key && it.view == key)?;
        let index =
            self.search(contents, key).ok().filter(|_| contents.slots.len() <= KEPT_SLOTS)?;
        let next = (index + 1) & (contents.slots.len() - 1);
        contents.slots.get(next).filter(|slot| slot.key == 0)?;
        contents.slots.get_mut(index)?.key = 0;
        contents.entries.pop();
        self.publish_len(contents.entries.len());
        Some(newest)
    }

    #[inline(never)]
    fn remove_any(&self, key: usize) -> Option<Entry> {
        self.with(|contents| {
            let removed = self.remove_at(contents, self.search(contents, key).ok()?);
            self.publish_len(contents.entries.len());
            self.shrink_if_sparse(contents);
            Some(removed)
        })
    }

    #[inline]
    fn shrink_if_sparse(&self, contents: &mut Contents) {
        if contents.slots.len() > KEPT_SLOTS && contents.entries.len() < contents.slots.len() / 16 {
            self.rebuild(contents, (4 * contents.entries.len()).next_power_of_two().max(MIN_SLOTS));
        }
    }

    fn remove_at(&self, contents: &mut Contents, mut hole: usize) -> Entry {
        let position = contents.positions[hole];
        let removed = contents.entries.swap_remove(position as usize);
        if let Some(moved) = contents.entries.get(position as usize)
            && let Ok(index) = self.search(contents, moved.key)
        {
            contents.positions[index] = position;
        }
        // Moves back each later slot of the cluster that the hole would cut off from its start.
        let mask = contents.slots.len() - 1;
        let mut next = (hole + 1) & mask;
        while contents.slots[next].key != 0 {
            let start = first_slot(&self.header, contents.slots[next].key);
            if next.wrapping_sub(start) & mask >= next.wrapping_sub(hole) & mask {
                contents.slots[hole] = contents.slots[next];
                contents.positions[hole] = contents.positions[next];
                hole = next;
            }
            next = (next + 1) & mask;
        }
        contents.slots[hole].key = 0;
        removed
    }

    /// Empties the table through `consume`, which says whether the entry's view is now dead.
    #[inline]
    pub(super) fn drain(&self, mut consume: impl FnMut(Entry) -> bool) {
        // Moved out, because `consume` calls the program.
        let mut contents = self.with(take);
        if contents.entries.len() * 16 >= contents.slots.len() {
            contents.slots.fill(Slot::default());
        } else {
            let mask = contents.slots.len() - 1;
            for entry in &contents.entries {
                let mut index = first_slot(&self.header, entry.key);
                while take(&mut contents.slots[index].key) != 0 {
                    index = (index + 1) & mask;
                }
            }
        }
        for position in 0..contents.entries.len() {
            let entry = contents.entries[position];
            if consume(entry) {
                contents.release(entry);
            }
        }
        contents.entries.clear();
        self.publish_len(0);
        self.shrink_if_sparse(&mut contents);
        self.with(|empty| *empty = contents);
    }
}

impl Contents {
    #[inline]
    fn index(&mut self, index: usize, position: usize, Entry { key, view, .. }: Entry) {
        self.slots[index] = Slot { key, view };
        self.positions[index] = position as u32;
    }

    #[inline]
    fn release(&mut self, dead: Entry) {
        if dead.shape == Shape::LINE && self.spare.len() < self.spare.capacity() {
            self.spare.push(dead.view);
        } else {
            dead.free_view();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn agrees_with_a_set_through_inserts_removals_and_reuse() {
        let table = Table::new();
        let mut random = 1usize;
        for keys in [3, 900, 20, 300] {
            let mut model = BTreeSet::new();
            for _ in 0..20_000 {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                let key = (1 + (random >> 33) % keys).pow(3) * 8;
                assert_eq!(probe(&table.header, key).is_some(), model.contains(&key));
                if model.insert(key) {
                    table.insert(Entry::itself(key));
                } else {
                    model.remove(&key);
                    table.remove(key);
                }
            }
            table.drain(|entry| {
                assert!(model.remove(&entry.key));
                true
            });
            assert!(model.is_empty());
        }
    }

    #[test]
    fn an_array_of_reducers_is_found_at_the_first_probe() {
        for stride in [4, 8, 64, 128, 4096] {
            let table = Table::new();
            let keys = (0..1000).map(|i| 0x5555_0000_0000 + i * stride);
            keys.clone().for_each(|key| table.insert(Entry::itself(key)));
            let displaced = keys.filter(|&key| {
                table.with(|contents| table.search(contents, key))
                    != Ok(first_slot(&table.header, key))
            });
            assert!(displaced.count() < 50, "stride {stride}");
        }
    }
}
