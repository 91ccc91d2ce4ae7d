//! Where a function's variables are on the stack, from its debugging information.

use super::source::Bytes;
use crate::arch::FRAME_REGISTERS;
use crate::calls::Frame;
use addr2line::gimli::{self, AttributeValue, Expression, Operation, Register, Result};
use std::ops::Range;

type Unit<'a> = gimli::UnitRef<'a, Bytes>;
type Entry<'a> = gimli::DebuggingInformationEntry<'a, 'a, Bytes>;

pub const UNKNOWN_SIZE: usize = 1 << 40;

/// `probe` is an address in the function.
pub fn of_frame(unit: Unit, probe: u64, frame: &Frame) -> Result<Vec<(String, Range<usize>)>> {
    let (mut entries, mut depth, mut found) = (unit.entries(), 0, Vec::new());
    // The depth of the function's entry, and what its variables are measured from.
    let mut function = None;
    while let Some((step, entry)) = entries.next_dfs()? {
        depth += step;
        match function {
            None if entry.tag() == gimli::DW_TAG_subprogram && contains(unit, entry, probe)? => {
                let base = entry
                    .attr_value(gimli::DW_AT_frame_base)?
                    .and_then(|base| base.exprloc_value());
                let base = match base.and_then(|base| only_operation(unit, base)) {
                    Some(Operation::Register { register }) => value_of(register, frame),
                    _ => None,
                };
                function = Some((depth, base));
            }
            None => {}
            Some((own, _)) if depth <= own => break,
            Some((_, base)) => {
                if let Some(start) = address(unit, entry, frame, base)?
                    && let Some(name) = inherited(unit, entry, gimli::DW_AT_name)
                    && let Some(size) = size_of_type(unit, entry)
                {
                    found.push((
                        unit.attr_string(name)?.to_string_lossy().into_owned(),
                        start..start + size,
                    ));
                }
            }
        }
    }
    Ok(found)
}

fn contains(unit: Unit, entry: &Entry, probe: u64) -> Result<bool> {
    let mut ranges = unit.die_ranges(entry)?;
    Ok(std::iter::from_fn(|| ranges.next().ok()?)
        .any(|range| (range.begin..range.end).contains(&probe)))
}

fn only_operation(unit: Unit, expression: Expression<Bytes>) -> Option<Operation<Bytes>> {
    let mut operations = expression.operations(unit.encoding());
    operations.next().ok()?.filter(|_| matches!(operations.next(), Ok(None)))
}

fn value_of(register: Register, frame: &Frame) -> Option<usize> {
    let which = FRAME_REGISTERS.iter().position(|&number| number == register.0)?;
    Some([frame.stack_pointer, frame.frame_pointer][which])
}

fn address(unit: Unit, entry: &Entry, frame: &Frame, base: Option<usize>) -> Result<Option<usize>> {
    let in_memory = |expression| match only_operation(unit, expression)? {
        Operation::FrameOffset { offset } => base?.checked_add_signed(offset as isize),
        Operation::RegisterOffset { register, offset, .. } => {
            value_of(register, frame)?.checked_add_signed(offset as isize)
        }
        _ => None,
    };
    Ok(match entry.attr_value(gimli::DW_AT_location)? {
        Some(AttributeValue::Exprloc(expression)) => in_memory(expression),
        Some(list) => unit.attr_locations(list)?.and_then(|mut list| {
            std::iter::from_fn(|| list.next().ok()?).find_map(|location| in_memory(location.data))
        }),
        None => None,
    })
}

fn referred<'a>(unit: Unit<'a>, value: AttributeValue<Bytes>) -> Option<Entry<'a>> {
    let AttributeValue::UnitRef(offset) = value else { return None };
    unit.unit.entry(offset).ok()
}

/// An inlined variable leaves its name and type to the original.
fn inherited(unit: Unit, entry: &Entry, name: gimli::DwAt) -> Option<AttributeValue<Bytes>> {
    entry.attr_value(name).ok()?.or_else(|| {
        let original = referred(unit, entry.attr_value(gimli::DW_AT_abstract_origin).ok()??)?;
        original.attr_value(name).ok()?
    })
}

fn size_of_type(unit: Unit, entry: &Entry) -> Option<usize> {
    let number = |entry: &Entry, name| Some(entry.attr_value(name).ok()??.udata_value()? as usize);
    let kind = referred(unit, inherited(unit, entry, gimli::DW_AT_type)?)?;
    number(&kind, gimli::DW_AT_byte_size).or_else(|| match kind.tag() {
        gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => Some(size_of::<usize>()),
        gimli::DW_TAG_array_type => {
            let mut size = size_of_type(unit, &kind)?;
            let mut tree = unit.entries_tree(Some(kind.offset())).ok()?;
            let mut dimensions = tree.root().ok()?.children();
            while let Some(dimension) = dimensions.next().ok()? {
                let bound = || Some(number(dimension.entry(), gimli::DW_AT_upper_bound)? + 1);
                let count = number(dimension.entry(), gimli::DW_AT_count).or_else(bound)?;
                size = size.saturating_mul(count).min(UNKNOWN_SIZE);
            }
            Some(size)
        }
        // A class that another file describes.
        _ => size_of_type(unit, &kind).or(Some(UNKNOWN_SIZE)),
    })
}
