//! Caracal.
