//! Cilksan's environment variables.

use crate::report::fatal;
use std::env::var_os;
use std::ffi::OsString;
use std::io::{IsTerminal, stderr};
use std::sync::LazyLock;

pub struct Settings {
    /// A file that takes the reports in place of the standard error.
    pub out: Option<OsString>,
    pub has_color: bool,
    pub traps: bool,
    pub has_statistics: bool,
    /// Otherwise an atomic access counts as a plain one.
    pub trusts_atomics: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let text = |name| var_os(name).filter(|value| !value.is_empty());
    let switch = |name, default| {
        let Some(value) = text(name) else { return default };
        match &*value.to_string_lossy().trim().to_ascii_lowercase() {
            "1" | "on" | "yes" | "true" => true,
            "0" | "off" | "no" | "false" | "none" => false,
            _ => fatal(&format!("{name} is '{}'; set it to 1 or 0", value.display())),
        }
    };
    let out = text("CILKSAN_OUT");
    Settings {
        has_color: switch("CILKSAN_COLOR_REPORT", out.is_none() && stderr().is_terminal()),
        traps: switch("CILKSAN_DEBUGGER", false),
        has_statistics: switch("CILKSAN_STATS", false),
        trusts_atomics: switch("CILKSAN_CHECK_ATOMICS", true),
        out,
    }
});
