//! Gives an address the name that it has in a loop's body, where an inlined helper gets it from a
//! parameter or from a closure that the body makes.

use super::helpers::INLINED;
use super::values::{Values, access, operand};
use crate::ir::function::Function;
use crate::ir::instruction::{Instruction, rename, type_of, value};
use std::collections::{BTreeMap, HashMap};

pub fn forward_addresses(body: &mut Function) {
    loop {
        let (names, stores) = find(body);
        if stores.is_empty() {
            return;
        }
        body.replace(|_, it| stores.contains(it).then(Vec::new));
        replace_loads(body, &names);
    }
}

/// `names` has what each of them gives, by its result.
pub fn replace_loads(function: &mut Function, names: &HashMap<String, String>) {
    function.replace(|_, it| match it.result().is_some_and(|it| names.contains_key(it)) {
        true => Some(vec![]),
        false => Some(vec![rename(&it.0, |it| names.get(it).cloned()).into()]),
    });
}

/// The loads that always give one address, and the stores that only they read.
fn find(body: &Function) -> (HashMap<String, String>, Vec<Instruction>) {
    let values = Values::new(body);
    let is_fixed =
        |it: &str| it.starts_with('@') || values.parameter(it).is_some() || values.is_alloca(it);
    let (mut names, mut stores) = (HashMap::new(), vec![]);
    for (_, alloca) in body.instructions().filter(|it| it.1.opcode() == "alloca") {
        let (name, of) = (alloca.result().unwrap_or_default(), alloca.operands()[0]);
        let places = match name.starts_with(INLINED) && values.is_variable(name) {
            true => vec![values.uses(name).to_vec()],
            false => {
                fields(&values, of, values.uses(name)).unwrap_or_default().into_values().collect()
            }
        };
        for accesses in places {
            let is_pointer =
                |it: &&Instruction| access(it).is_some_and(|it| type_of(it.0) == "ptr");
            let (loads, others): (Vec<&Instruction>, Vec<_>) =
                accesses.iter().partition(|it| it.opcode() == "load");
            let [store] = others[..] else { continue };
            let stored = access(store).map_or("", |it| operand(it.0));
            if is_fixed(stored) && accesses.iter().all(is_pointer) {
                let results = loads.iter().filter_map(|it| it.result());
                names.extend(results.map(|it| (it.into(), stored.into())));
                stores.push(store.clone());
            }
        }
    }
    (names, stores)
}

/// The loads and stores of each field, if `of` is a closure's type and those are all that its `uses` lead to.
pub fn fields<'f>(
    values: &Values<'f>,
    of: &str,
    uses: &[&'f Instruction],
) -> Option<BTreeMap<&'f str, Vec<&'f Instruction>>> {
    let mut fields = of.starts_with("%class.anon").then(BTreeMap::<_, Vec<_>>::new)?;
    for it in uses {
        let [whole, _, "i32 0", field] = it.operands()[..] else { return None };
        let address =
            it.result().filter(|_| it.opcode() == "getelementptr" && value(whole) == of)?;
        values.accessed_as(address)?;
        fields.entry(field).or_default().extend(values.uses(address));
    }
    Some(fields)
}
