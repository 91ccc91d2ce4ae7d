//! The functions that checked code calls. include/caracal/detail/detector.h has the contracts of Caracal's own.

mod accesses;
mod annotations;
mod atomics;
mod reducers;
mod tasks;
mod unchecked;
