//! From preprocessed Cilk to C or C++ that stock clang accepts. Each pass reads tokens and writes
//! text: first those in `reducers`, then `control`.

pub mod control;
mod diagnostic;
#[cfg(test)]
mod fuzz;
pub mod grainsize;
pub mod lexer;
mod loop_head;
pub mod reducers;
mod statement;
mod syntax;
pub mod writer;
