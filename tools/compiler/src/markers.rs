//! What the rewritten source tells the editor of its IR. prelude/prelude.h has the markers.

/// Where in a spawned statement the parent may be stolen.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Form {
    /// At its start.
    Statement,
    /// Before the call, once the arguments are ready.
    Call,
    /// As for a call if the operator is overloaded, and otherwise as for a statement.
    Operator,
    /// As for a call. The value is kept, so the operator must be overloaded.
    OperatorValue,
    /// At its end. A builtin may leave no trace, and its argument's call would be taken for it.
    Builtin,
}

impl Form {
    pub fn from_number(number: usize) -> Option<Form> {
        [Form::Statement, Form::Call, Form::Operator, Form::OperatorValue, Form::Builtin]
            .get(number)
            .copied()
    }
}

pub const MISPLACED_SPAWN: &str = "a spawn cannot be part of a larger expression; write \
                                   'cilk_spawn f();', 'x = cilk_spawn f();' or 'T x = cilk_spawn f();'";
