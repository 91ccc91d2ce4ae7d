//! `-fcilktool`: which of Cilkscale's measurements a program is built for.

use anyhow::{Result, bail};

#[derive(Clone, Copy, PartialEq, Hash, Debug)]
pub enum Tool {
    WorkSpan,
    Benchmark,
}

impl Tool {
    pub fn named(name: &str) -> Result<Tool> {
        Ok(match name.trim().to_lowercase().replace('_', "-").as_str() {
            "cilkscale" => Tool::WorkSpan,
            "cilkscale-benchmark" => Tool::Benchmark,
            "cilkscale-instructions" => bail!(
                "-fcilktool={name} needs OpenCilk's compiler; use -fcilktool=cilkscale, which measures time"
            ),
            _ => bail!("-fcilktool cannot be '{name}'; choose cilkscale or cilkscale-benchmark"),
        })
    }

    /// What include/caracal/detail/measure.h looks for.
    pub fn definition(self) -> &'static str {
        match self {
            Tool::WorkSpan => "-DCARACAL_CILKSCALE",
            Tool::Benchmark => "-DCARACAL_CILKSCALE_BENCHMARK",
        }
    }

    /// With the header in every file, even a program that never spawns is measured.
    pub fn for_clang(self) -> [&'static str; 4] {
        ["-D__cilkscale__", self.definition(), "-include", "caracal/detail/measure.h"]
    }
}
