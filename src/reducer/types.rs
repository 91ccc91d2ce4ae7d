//! What each live reducer was registered with, for OpenCilk 2.0, whose lookup passes only the key.
//!
//! A lookup comes here only to make a view. The map is in shards, so that workers which register
//! reducers on their own stacks seldom share a lock.

use super::view::{Identity, Reduce};
use crate::sync::{ForkLock, ForkLocked, Padded};
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

const SHARDS: usize = 64;
/// A shard with more room than this shrinks as it empties.
const KEPT: usize = 256;

#[derive(Clone, Copy)]
pub struct Type {
    pub size: usize,
    pub identity: Identity,
    pub reduce: Reduce,
}

/// Mixes the high bits of a product into the low ones, since the map uses both ends.
fn hash(key: usize) -> u64 {
    let product = (key as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a key is one word");
    }

    fn write_usize(&mut self, key: usize) {
        self.0 = hash(key);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

type Map = HashMap<usize, Type, BuildHasherDefault<KeyHasher>>;

/// All zeroes, which cost nothing in the file.
static MAP: [Padded<ForkLocked<Option<Map>>>; SHARDS] =
    [const { Padded(ForkLocked::new(None)) }; _];

fn with_shard<R>(key: usize, work: impl FnOnce(&mut Map) -> R) -> R {
    MAP[(hash(key) >> 48) as usize % SHARDS].with(|map| work(map.get_or_insert_default()))
}

pub fn insert(key: usize, entry: Type) {
    with_shard(key, |map| map.insert(key, entry));
}

pub fn get(key: usize) -> Option<Type> {
    with_shard(key, |map| map.get(&key).copied())
}

pub fn remove(key: usize) {
    with_shard(key, |map| {
        map.remove(&key);
        if map.capacity() > KEPT && map.len() < map.capacity() / 8 {
            map.shrink_to_fit();
        }
    });
}

/// To be held across a `fork`.
pub fn locks() -> impl Iterator<Item = &'static ForkLock> {
    MAP.iter().map(|shard| &shard.lock)
}
