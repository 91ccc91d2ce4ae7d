//! Marks each lane of the intrinsics that use only some of a vector, or whose lanes lie apart.

use super::access::{Kind, operand};
use super::builder::{Marks, bits_in, shape};
use crate::ir::instruction::{Call, type_of};

/// Where the lanes are, from the pointer.
#[derive(Clone, Copy)]
enum Layout {
    InARow,
    /// The active ones are in a row.
    Packed,
    /// The pointer is a vector of them.
    Apart,
    /// With the position of the indices. Their scale is last.
    Indexed(usize),
}

/// How the name starts, and the positions of the pointer, of the mask from the end, and of a vector of the
/// type that is accessed. For `None` that is the result.
type Intrinsic = (&'static str, Kind, Layout, usize, usize, Option<usize>);

const INTRINSICS: [Intrinsic; 14] = [
    ("masked.load.", Kind::Read, Layout::InARow, 0, 2, None),
    ("masked.store.", Kind::Write, Layout::InARow, 1, 1, Some(0)),
    ("masked.expandload.", Kind::Read, Layout::Packed, 0, 2, None),
    ("masked.compressstore.", Kind::Write, Layout::Packed, 1, 1, Some(0)),
    ("masked.gather.", Kind::Read, Layout::Apart, 0, 2, None),
    ("masked.scatter.", Kind::Write, Layout::Apart, 1, 1, Some(0)),
    ("x86.avx.maskload.", Kind::Read, Layout::InARow, 0, 1, None),
    ("x86.avx2.maskload.", Kind::Read, Layout::InARow, 0, 1, None),
    ("x86.avx.maskstore.", Kind::Write, Layout::InARow, 0, 2, Some(2)),
    ("x86.avx2.maskstore.", Kind::Write, Layout::InARow, 0, 2, Some(2)),
    ("x86.sse2.maskmov.dqu", Kind::Write, Layout::InARow, 2, 2, Some(0)),
    ("x86.avx2.gather.", Kind::Read, Layout::Indexed(2), 1, 2, None),
    ("x86.avx512.mask.gather", Kind::Read, Layout::Indexed(2), 1, 2, None),
    ("x86.avx512.mask.scatter", Kind::Write, Layout::Indexed(2), 0, 4, Some(3)),
];

/// `None` if the intrinsic is not known.
pub fn mark(marks: &mut Marks, name: &str, call: &Call) -> Option<()> {
    let argument = |at: usize| call.arguments.get(at).map(|it| (type_of(it), operand(it)));
    if matches!(name, "x86.sse3.ldu.dq" | "x86.avx.ldu.dq.256") {
        marks.access(Kind::Read, argument(0)?.1, bits_in(call.head.last()?)? / 8);
        return Some(());
    }
    let (_, kind, layout, pointer, mask, data) =
        INTRINSICS.into_iter().find(|it| name.starts_with(it.0))?;
    let (pointer, mask) = (argument(pointer)?, argument(call.arguments.len().checked_sub(mask)?)?);
    let data = data.map_or(call.head.last().copied(), |it| Some(argument(it)?.0))?;
    let ((mut count, lane), (_, flag)) = (shape(data)?, shape(mask.0)?);
    let (size, flag_bits) = (bits_in(lane)? / 8, bits_in(flag)?);
    if let Layout::Indexed(at) = layout {
        count = count.min(shape(argument(at)?.0)?.0);
    }
    let mut next = pointer.1.to_owned();
    for number in 0..count {
        let lane_of = |(of, vector)| format!("extractelement {of} {vector}, i32 {number}");
        // A lane is active if the top bit of its flag is set.
        let own = marks.value(lane_of(mask));
        let bits = marks.value(format!("bitcast {flag} {own} to i{flag_bits}"));
        let is_active = marks.value(format!("icmp slt i{flag_bits} {bits}, 0"));
        let used = marks.value(format!("select i1 {is_active}, i64 {size}, i64 0"));
        let beyond =
            |start: &str, bytes: &str| format!("getelementptr i8, ptr {start}, i64 {bytes}");
        let address = match layout {
            Layout::InARow => marks.value(beyond(pointer.1, &(number * size).to_string())),
            Layout::Packed => {
                let after = marks.value(beyond(&next, &used));
                std::mem::replace(&mut next, after)
            }
            Layout::Apart => marks.value(lane_of(pointer)),
            Layout::Indexed(at) => {
                let (indices, scale) = (argument(at)?, operand(call.arguments.last()?));
                let (index, of) = (marks.value(lane_of(indices)), shape(indices.0)?.1);
                marks
                    .value(format!("getelementptr [{scale} x i8], ptr {}, {of} {index}", pointer.1))
            }
        };
        marks.access(kind, &address, used);
    }
    Some(())
}
