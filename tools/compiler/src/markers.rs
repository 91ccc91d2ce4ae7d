//! What the rewritten source tells the editor of its IR. prelude/prelude.h has the markers.
//!
//! A *task* is code that becomes a function of its own. It stays where the user wrote it, between
//! two markers, so clang gives it the meaning that it has in the serial program.

/// A task of the source. Its markers have its index, and those of the tasks inside it follow.
#[derive(Clone, Debug)]
pub struct Site {
    /// `file:line`
    pub place: String,
    pub task: Task,
    /// The index of the first task that is not inside it.
    pub end: usize,
    /// A `cilk_sync` may follow before the block around it ends.
    pub precedes_sync: bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Task {
    /// `cilk_spawn` before a statement.
    Statement,
    /// An expression with a spawn in it.
    Expression(Position),
    /// The declaration of one variable, with a spawn in its initializer.
    Declaration(Position),
    /// A declaration with spawns in braces, which are `Element`s. Only the IR shows whether they
    /// initialize parts of the variable or are arguments of its constructor.
    List {
        ends_with_only_spawn: bool,
    },
    Element,
    /// Any run of the iterations of a `cilk_for`.
    Loop,
    /// A `cilk_scope` or a `try` that needs a frame of its own.
    Scope,
}

impl Task {
    pub fn is_spawn(self) -> bool {
        !matches!(self, Task::Loop | Task::Scope)
    }
}

/// Where in a statement or an initializer its spawn is.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord, Debug)]
pub enum Position {
    /// It is all of it, or all that is assigned.
    Whole,
    /// The same, but it is of `new`, which leaves memory to free while the constructor runs.
    New,
    /// More is evaluated after it, as when it is an argument.
    Inside,
    /// It is in an arm of `?:`, and so may not run.
    Arm,
}

/// What a spawn's operand looks like, which says where the parent may be stolen.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Form {
    /// Before the call, once the arguments are ready.
    Call,
    /// As for a call if the operator is overloaded, and otherwise at the start.
    Operator,
    /// As for a call. The value is kept, so the operator must be overloaded.
    OperatorValue,
    /// At the end. A builtin may leave no trace, and its argument's call would be taken for it.
    Builtin,
    /// Nowhere. This is a call in the operand's arguments, which must not be taken for the operand
    /// if that turns out to be a cast, an aggregate or a library function that clang inlines.
    Argument,
    /// The call in `cilk_spawn x = f();`. The assignment of a class is a call too, so the parent evaluates
    /// its operands. Any other runs whole in the child.
    Assigned,
}

impl Form {
    pub fn from_number(number: usize) -> Option<Form> {
        [
            Form::Call,
            Form::Operator,
            Form::OperatorValue,
            Form::Builtin,
            Form::Argument,
            Form::Assigned,
        ]
        .get(number)
        .copied()
    }
}

pub const MISPLACED_SPAWN: &str = "a spawn cannot be part of a larger expression; write \
                                   'cilk_spawn f();', 'x = cilk_spawn f();' or 'T x = cilk_spawn f();'";
