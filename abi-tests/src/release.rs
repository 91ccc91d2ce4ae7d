//! The OpenCilk releases whose programs the suite imitates.

use std::fmt;

/// A release of OpenCilk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Release {
    #[value(name = "2.1")]
    V21,
    #[value(name = "3.0")]
    V30,
}

impl Release {
    pub const ALL: [Self; 2] = [Self::V21, Self::V30];

    /// The stock clang with the LLVM that this release was built on.
    pub fn clang(self) -> &'static str {
        match self {
            Self::V21 => "clang-16",
            Self::V30 => "clang-19",
        }
    }

    /// The one import that differs between the releases.
    pub fn worker_count_symbol(self) -> &'static str {
        match self {
            Self::V21 => "cilkg_nproc",
            Self::V30 => "__cilkrts_nproc",
        }
    }

    /// The flag that selects this release in `lowered.h`.
    pub fn define(self) -> &'static str {
        match self {
            Self::V21 => "-DCILK_RELEASE=21",
            Self::V30 => "-DCILK_RELEASE=30",
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::V21 => "2.1",
            Self::V30 => "3.0",
        })
    }
}
