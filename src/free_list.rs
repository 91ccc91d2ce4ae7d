//! Free lists for things that one worker takes and another gives back: fibers, full frames and tables.
//!
//! Each worker has a [`LocalList`] that it uses without synchronisation. One that fills or empties
//! trades half its capacity with the [`GlobalList`], so even a one-way flow takes that list's lock
//! only once in four items.
//!
//! An item is either [`Owned`], and then unused, or lent out as any number of [`Ref`]s.

use crate::sync::{AtomicUsize, Cell, Locked, Relaxed};
use core::mem::ManuallyDrop;
use core::ops::Deref;
use core::ptr::NonNull;

const LOCAL_CAPACITY: usize = 8;
const BATCH: usize = LOCAL_CAPACITY / 2;

pub type Link<T> = Cell<Option<Ref<T>>>;

pub trait Listed: Sized {
    fn link(&self) -> &Link<Self>;

    /// # Safety
    /// `this` is what [`Owned::new`] was given, and nothing refers to it.
    unsafe fn destroy(this: NonNull<Self>);
}

/// The only handle to an item. Dropping it frees the item.
pub struct Owned<T: Listed>(Ref<T>);

// SAFETY: no other handle exists, so the item may move to another thread.
unsafe impl<T: Listed> Send for Owned<T> {}

/// An item that is in use. It lives until somebody calls [`Ref::reclaim`].
#[repr(transparent)]
pub struct Ref<T>(NonNull<T>);

impl<T: Listed> Owned<T> {
    /// # Safety
    /// `item` is initialised, is the only pointer to it, and stays valid until `T::destroy`.
    pub unsafe fn new(item: NonNull<T>) -> Self {
        Owned(Ref(item))
    }

    #[inline]
    pub fn lend(self) -> Ref<T> {
        ManuallyDrop::new(self).0
    }
}

impl<T: Listed> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only handle.
        unsafe { T::destroy(self.0.0) }
    }
}

impl<T: Listed> Deref for Owned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Listed> Ref<T> {
    /// # Safety
    /// No copy of this handle is used again.
    #[inline]
    pub unsafe fn reclaim(self) -> Owned<T> {
        Owned(self)
    }
}

impl<T> Ref<T> {
    pub fn as_ptr(self) -> *mut T {
        self.0.as_ptr()
    }

    /// # Safety
    /// `item` is null or came from `as_ptr`, and the result is not used once it has been reclaimed.
    #[inline]
    pub unsafe fn from_ptr(item: *mut T) -> Option<Self> {
        NonNull::new(item).map(Ref)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the contract of `reclaim`.
        unsafe { self.0.as_ref() }
    }
}

pub struct LocalList<T> {
    first: Link<T>,
    len: Cell<usize>,
}

// SAFETY: the list owns its items.
unsafe impl<T> Send for LocalList<T> {}

impl<T: Listed> LocalList<T> {
    pub const fn new() -> Self {
        LocalList { first: Cell::new(None), len: Cell::new(0) }
    }

    fn push(&self, item: Owned<T>) {
        let item = item.lend();
        item.link().set(self.first.replace(Some(item)));
        self.len.set(self.len.get() + 1);
    }

    fn pop(&self) -> Option<Owned<T>> {
        let item = self.first.get()?;
        self.first.set(item.link().take());
        self.len.set(self.len.get() - 1);
        Some(Owned(item))
    }

    fn move_to(&self, other: &LocalList<T>, most: usize) {
        core::iter::from_fn(|| self.pop()).take(most).for_each(|item| other.push(item));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len.get() == 0
    }

    /// The item given back last, if either list has one.
    #[inline]
    pub fn take(&self, global: &GlobalList<T>) -> Option<Owned<T>> {
        if self.len.get() == 0 && global.len.load(Relaxed) != 0 {
            global.with(|items| items.move_to(self, BATCH));
        }
        self.pop()
    }

    #[inline]
    pub fn put(&self, item: Owned<T>, global: &GlobalList<T>) {
        if self.len.get() == LOCAL_CAPACITY {
            global.with(|items| self.move_to(items, BATCH));
        }
        self.push(item);
    }

    /// Gives everything to the global list.
    pub fn flush(&self, global: &GlobalList<T>) {
        if self.len.get() != 0 {
            global.with(|items| self.move_to(items, usize::MAX));
        }
    }

    /// `visit` must not use the list.
    pub fn for_each(&self, mut visit: impl FnMut(&Owned<T>)) {
        let items = core::iter::successors(self.first.get(), |item| item.link().get());
        items.for_each(|item| visit(&ManuallyDrop::new(Owned(item))));
    }
}

pub struct GlobalList<T> {
    items: Locked<LocalList<T>>,
    /// Their number, for a look without the lock.
    len: AtomicUsize,
}

impl<T: Listed> GlobalList<T> {
    pub const fn new() -> Self {
        GlobalList { items: Locked::new(LocalList::new()), len: AtomicUsize::new(0) }
    }

    fn with<R>(&self, work: impl FnOnce(&LocalList<T>) -> R) -> R {
        self.items.with(|items| {
            let result = work(items);
            self.len.store(items.len.get(), Relaxed);
            result
        })
    }

    pub fn put(&self, item: Owned<T>) {
        self.with(|items| items.push(item));
    }

    pub fn take(&self) -> Option<Owned<T>> {
        (self.len.load(Relaxed) != 0).then(|| self.with(LocalList::pop))?
    }

    /// Takes the items one by one, so that the lock is not held while each is dealt with.
    pub fn drain(&self) -> impl Iterator<Item = Owned<T>> {
        core::iter::from_fn(|| self.take())
    }

    /// Forgets items that a vanished thread may have left half linked.
    pub fn reset_after_fork(&self, alone: &crate::sync::Alone) {
        self.items.reset(alone, LocalList::new());
        self.len.store(0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Item(Link<Item>);

    impl Listed for Item {
        fn link(&self) -> &Link<Item> {
            &self.0
        }

        unsafe fn destroy(this: NonNull<Item>) {
            // SAFETY: the test leaked a box.
            drop(unsafe { Box::from_raw(this.as_ptr()) });
        }
    }

    #[test]
    fn a_one_way_flow_stops_allocating() {
        let (taker, giver, global) = (LocalList::new(), LocalList::new(), GlobalList::new());
        let mut made = 0;
        for _ in 0..10_000 {
            let item = taker.take(&global).unwrap_or_else(|| {
                made += 1;
                // SAFETY: the box is leaked for `destroy`.
                unsafe { Owned::new(Box::leak(Box::new(Item(Cell::new(None)))).into()) }
            });
            giver.put(item, &global);
        }
        assert_eq!(made, LOCAL_CAPACITY + 1);
    }
}
