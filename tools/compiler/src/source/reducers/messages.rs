//! The refusals that more than one part of the rewriter makes.

pub const UNFORESEEN: &str =
    "this use of a reducer is not supported; write '*&r' for the view of a reducer 'r'";
pub const STATIC_LOCAL: &str =
    "a static reducer in a function is not supported with OpenCilk's steps; move it out";
pub const CALLBACKS: &str = "these callbacks are not supported; name a function 'void identity(void *)' \
                         and then a function 'void reduce(void *, void *)'";
pub const PARAMETER: &str =
    "a parameter that is a reducer is not supported; pass its value, or the reducer's address";
pub const QUALIFIED: &str =
    "a reducer of a const or volatile type is not supported; leave the qualifier out";
pub const NESTED: &str =
    "a reducer whose view holds a reducer is not supported; make only one of them a reducer";
