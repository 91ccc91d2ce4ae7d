//! Which OpenCilk release built an object, judged by the names that it links to.
//!
//! All releases share a SONAME and an "ABI version", and the frame's magic is stored too late to
//! help.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// 1.0 or 1.1: other layouts again, and another entry call.
    V1,
    /// 2.0 or 2.0.1: a frame and a worker of their own.
    V2_0,
    V2_1,
    V3_0,
    /// 2.1 or 3.0. They differ in one name, which a program without `cilk_for` need not use.
    V2_1Or3_0,
    /// The development branch after 3.0: other variables and slow paths.
    V4_0,
    /// Recompiled with `caracal cc`, or with Caracal's headers or bitcode.
    Recompiled,
}

impl Release {
    /// `names` says whether the object has a symbol, defined or not: a copy relocation turns an
    /// import into a definition. `None` means that the object has no spawning function.
    pub fn of(names: impl Fn(&str) -> bool) -> Option<Release> {
        if names("__cilkrts_status") || names("__cilkrts_tls") {
            Some(Release::V4_0)
        } else if !names("__cilkrts_internal_invoke_cilkified_root") {
            None
        } else if names("__cilkrts_need_to_cilkify") {
            Some(match (names("cilkg_nproc"), names("__cilkrts_nproc")) {
                (true, false) => Release::V2_1,
                (false, true) => Release::V3_0,
                _ => Release::V2_1Or3_0,
            })
        } else if !names("__cilkrts_tls_worker") {
            Some(Release::V1)
        } else if names("Cilk_set_return")
            || names("__pedigree_dprng_m_array") && !names("caracal_v4_hide_from")
        {
            // OpenCilk names the first where a spawning function returns, and the second at a spawn.
            Some(Release::V2_0)
        } else {
            Some(Release::Recompiled)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Release::V1 => "OpenCilk 1.x",
            Release::V2_0 => "OpenCilk 2.0",
            Release::V2_1 => "OpenCilk 2.1",
            Release::V3_0 => "OpenCilk 3.0",
            Release::V2_1Or3_0 => "OpenCilk 2.1 or 3.0",
            Release::V4_0 => "OpenCilk 4.0 or its development branch",
            Release::Recompiled => "caracal cc, or Caracal's headers or bitcode",
        }
    }

    pub fn is_supported(self) -> bool {
        !matches!(self, Release::V1 | Release::V4_0)
    }

    /// Whether code from two supported releases can share a process.
    pub fn mixes_with(self, other: Release) -> bool {
        (self == Release::V2_0) == (other == Release::V2_0)
    }
}

/// What to do about a release that is not supported.
pub const REMEDY: &str =
    "rebuild it with OpenCilk 2.0, 2.1 or 3.0, or run it on the libopencilk of its own release";

pub const MIXING_REMEDY: &str = "rebuild the one from 2.0 with a later release, or both with 2.0";
