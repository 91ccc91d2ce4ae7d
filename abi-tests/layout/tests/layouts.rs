//! The library, the public header and the frozen lowering must agree on every scalar.

use caracal_layout_check::{Shape, Shaped, shape_of_field};

macro_rules! shaped {
    ($structure:ident { $($field:ident),* }) => {
        impl crate::Shaped for $structure {
            fn shape() -> crate::Shape {
                crate::Shape::Structure(vec![$((
                    stringify!($field),
                    memoffset::offset_of!($structure, $field),
                    crate::shape_of_field(|whole: &$structure| &whole.$field),
                )),*])
            }
        }
    };
}

mod sync {
    pub use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};
}

#[allow(dead_code)]
#[rustfmt::skip]
#[path = "../../../src/abi/layout.rs"]
mod rust;

mod rust_shapes {
    use crate::rust::*;
    include!(concat!(env!("OUT_DIR"), "/rust.rs"));
}

#[allow(dead_code)]
#[rustfmt::skip]
#[path = "../../../src/abi/layout_2_0.rs"]
mod rust_2_0;

mod rust_2_0_shapes {
    use crate::rust_2_0::*;
    include!(concat!(env!("OUT_DIR"), "/rust_2_0.rs"));
}

#[allow(dead_code, non_camel_case_types)]
mod header {
    include!(concat!(env!("OUT_DIR"), "/header.rs"));
}

#[allow(dead_code, non_camel_case_types)]
mod frozen {
    include!(concat!(env!("OUT_DIR"), "/frozen.rs"));
}

#[allow(dead_code, non_camel_case_types)]
mod frozen_2_0 {
    include!(concat!(env!("OUT_DIR"), "/frozen_2_0.rs"));
}

fn same<C: Shaped, Rust: Shaped>() {
    let (c, rust) = (C::shape(), Rust::shape());
    assert!(!c.leaves().is_empty());
    assert_eq!(c.missing_from(&rust), [""; 0], "C against Rust");
    assert_eq!(rust.missing_from(&c), [""; 0], "Rust against C");
    assert_eq!(size_of::<C>(), size_of::<Rust>());
    assert_eq!(align_of::<C>(), align_of::<Rust>());
}

/// The library may do as it likes with the words that programs do not touch.
fn keeps<Frozen: Shaped, Rust: Shaped>() {
    let mut differences = Frozen::shape().missing_from(&Rust::shape());
    differences.retain(|line| !line.starts_with("reserved"));
    assert_eq!(differences, [""; 0], "existing programs against Rust");
}

#[test]
fn frame() {
    same::<header::caracal_shared_frame, rust::StackFrame>();
    same::<frozen::__cilkrts_stack_frame, rust::StackFrame>();
    assert_eq!(size_of::<rust::StackFrame>(), 72);
}

#[test]
fn fiber_header() {
    same::<header::caracal_fiber, rust::FiberHeader>();
    keeps::<frozen::cilk_fiber_header, rust::FiberHeader>();
}

#[test]
fn worker() {
    same::<header::caracal_worker, rust::Worker>();
    keeps::<frozen::__cilkrts_worker, rust::Worker>();
    same::<header::caracal_allowance, rust::Allowance>();
}

#[test]
fn frame_and_worker_of_2_0() {
    same::<frozen_2_0::__cilkrts_stack_frame, rust_2_0::StackFrame>();
    keeps::<frozen_2_0::__cilkrts_worker, rust_2_0::Worker>();
}

#[test]
fn exception_state() {
    same::<header::caracal_exceptions, rust::ExceptionState>();
}

#[test]
fn table() {
    same::<header::caracal_table, rust::Table>();
    keeps::<frozen::cilk_hyper_table, rust::Table>();
}

#[test]
fn table_entries() {
    same::<header::caracal_slot, rust::Slot>();
    same::<header::caracal_bucket, rust::Bucket>();
    keeps::<frozen::cilk_bucket, rust::Bucket>();
    assert_eq!(size_of::<frozen::cilk_bucket>(), size_of::<rust::Bucket>());
}

#[test]
fn pedigree_frame() {
    same::<header::caracal_pedigree, rust::PedigreeFrame>();
    same::<frozen::cilk_pedigree_frame, rust::PedigreeFrame>();
}

#[test]
fn flags_and_magic() {
    use {frozen::*, header::*, rust::*};
    for (rust, c) in [
        (MAGIC, [CARACAL_FRAME_MAGIC, CILK_MAGIC]),
        (STOLEN, [CARACAL_FRAME_STOLEN, CILK_STOLEN]),
        (UNSYNCHED, [CARACAL_FRAME_UNSYNCHED, CILK_UNSYNCHED]),
        (DETACHED, [CARACAL_FRAME_DETACHED, CILK_DETACHED]),
        (EXCEPTION_PENDING, [CARACAL_FRAME_EXCEPTION_PENDING, CILK_EXCEPTION_PENDING]),
        (LAST, [CARACAL_FRAME_LAST, CILK_LAST]),
    ] {
        assert_eq!([rust; 2], c);
    }
}

/// OpenCilk derives the magic from its ABI version, 4, and these offsets.
#[test]
fn the_magic_follows_from_the_offsets() {
    let shape = rust::StackFrame::shape();
    let offset = |path| shape.leaves()[shape.index_of(path).unwrap()].offset;
    let offsets = ["ctx[0]", "magic", "flags", "call_parent", "extension"].map(offset);
    let magic = offsets.iter().fold(4, |sum, offset| sum * 13 + offset);
    assert_eq!(magic, rust::MAGIC as usize);
}

#[test]
fn the_magic_of_2_0_takes_in_the_worker_too() {
    let shape = rust_2_0::StackFrame::shape();
    let offset = |path| shape.leaves()[shape.index_of(path).unwrap()].offset;
    let offsets = ["worker", "ctx[0]", "magic", "flags", "call_parent", "extension"].map(offset);
    let magic = offsets.iter().fold(4, |sum, offset| sum * 13 + offset);
    assert_eq!(magic, frozen_2_0::CILK_MAGIC as usize);
}

#[repr(C)]
struct Pair {
    key: u32,
    values: [u64; 2],
}
shaped!(Pair { key, values });

#[repr(C)]
struct Nested {
    tag: u8,
    pairs: [Pair; 2],
}
shaped!(Nested { tag, pairs });

#[test]
fn paths_and_indices_are_inverses() {
    let shape = Nested::shape();
    assert_eq!(shape.path_of(6).as_deref(), Some("pairs[1].values[1]"));
    assert_eq!(shape.leaves()[6].offset, 48);
    assert_eq!((shape.path_of(7), shape.index_of("pairs[1]")), (None, None));
    for index in 0..7 {
        assert_eq!(shape.index_of(&shape.path_of(index).unwrap()), Some(index));
    }
}

#[test]
fn a_difference_names_its_leaf() {
    let frame = |ctx| Shape::Structure(vec![("flags", 0, u32::shape()), ("ctx", 8, ctx)]);
    let differences = frame(<[u64; 4]>::shape()).missing_from(&frame(<[u64; 3]>::shape()));
    assert_eq!(differences, ["ctx[3]: 8 bytes at 32 against nothing"]);
}
