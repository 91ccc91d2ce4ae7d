//! The parts of the lowering that cannot be written in source, done on textual LLVM IR.
//!
//! The input is unoptimised, with task bodies inlined into their helpers and the steps still
//! calls. Frames are recognised by the step that enters them.

use std::collections::HashMap;
use std::fmt::Write;

use anyhow::{Context, Result};

use crate::Release;

const PERSONALITY: &str = "__cilk_personality_v0";
const ENTER_PAD: &str = "__cilkrts_enter_landingpad";
const EPILOGUE_EXN: &str = "__cilk_helper_epilogue_exn";
const SYNC: &str = "__cilk_sync";
const SYNC_NOTHROW: &str = "__cilk_sync_nothrow";

/// Sets personalities and completes landing pads, as `release` does.
pub fn lower_exceptions(module: &str, release: Release) -> Result<String> {
    let mut out = String::new();
    let mut lines = module.lines();
    let mut previous = "";
    while let Some(line) = lines.next() {
        if line.starts_with("define ") {
            let function = Function {
                header: line,
                body: lines.by_ref().take_while(|line| *line != "}").collect(),
                may_throw: !(previous.starts_with("; Function Attrs:")
                    && previous.contains(" nounwind")),
            };
            function.lower(release, &mut out).with_context(|| format!("in `{line}`"))?;
        } else {
            writeln!(out, "{line}")?;
        }
        previous = line;
    }
    let epilogue_params = match release {
        Release::V20 | Release::V21 => "ptr, ptr",
        Release::V30 => "ptr, ptr, ptr, i1 zeroext",
    };
    for (result, name, params) in [
        ("i32", PERSONALITY, "..."),
        ("void", ENTER_PAD, "ptr, i32"),
        ("void", EPILOGUE_EXN, epilogue_params),
        ("void", SYNC_NOTHROW, "ptr"),
    ] {
        if !module.contains(&format!("@{name}(")) {
            writeln!(out, "declare {result} @{name}({params}) nounwind")?;
        }
    }
    Ok(out)
}

struct Function<'a> {
    header: &'a str,
    body: Vec<&'a str>,
    may_throw: bool,
}

impl<'a> Function<'a> {
    fn arguments_of(&self, step: &str) -> Option<Vec<&'a str>> {
        let call = format!("@{step}(");
        let (_, rest) = self.body.iter().find_map(|line| line.split_once(&call))?;
        Some(rest.split_once(')')?.0.split(", ").collect())
    }

    fn lower(&self, release: Release, out: &mut String) -> Result<()> {
        let frame = self.arguments_of("__cilkrts_enter_frame").map(|arguments| arguments[0]);
        let helper = self.arguments_of("__cilkrts_enter_frame_helper");
        let spawns = frame.is_some() || self.arguments_of("__cilk_prepare_spawn").is_some();
        if spawns && self.may_throw {
            writeln!(out, "{}", with_cilk_personality(self.header))?;
        } else {
            writeln!(out, "{}", self.header)?;
        }

        let mut body = Vec::new();
        let mut sync_pad = Vec::new();
        // A block that is split hands its place in later phis to its last piece.
        let mut last_piece = HashMap::new();
        let mut block = "entry";
        let sync_call = format!("call void @{SYNC}(");
        let mut lines = self.body.iter().copied().enumerate().peekable();
        while let Some((n, line)) = lines.next() {
            if let Some(label) = label(line) {
                block = label;
            }
            // The compiler's frame lives to the function's end, past the `resume` steps added here.
            if line.contains("@llvm.lifetime.") && line.contains("%cilk_frame_object") {
                continue;
            }
            if let (Some(sf), Some((pad, _))) = (frame, line.split_once(" = landingpad ")) {
                body.push(line.to_owned());
                while let Some((_, clause)) = lines.next_if(|(_, line)| line.starts_with("     ")) {
                    body.push(clause.to_owned());
                }
                body.push(enter_pad(sf, pad.trim(), n));
            } else if let (Some(entry), Some(resumed)) = (&helper, line.strip_prefix("  resume ")) {
                let exn = format!("ptr %cilk.exn.{n}");
                let mut arguments = entry.clone();
                arguments.insert(arguments.len().min(2), &exn);
                let resumed = resumed.split(", !").next().context("a bare resume")?;
                body.push(format!("  %cilk.exn.{n} = extractvalue {resumed}, 0"));
                body.push(format!("  call void @{EPILOGUE_EXN}({})", arguments.join(", ")));
                body.push(line.to_owned());
            } else if line.contains(&sync_call) && !self.may_throw {
                body.push(line.replace(SYNC, SYNC_NOTHROW));
            } else if let (Some(sf), Release::V30, true) =
                (frame, release, line.contains(&sync_call))
            {
                // 3.0 gives a sync that has no pad one that only enters it and resumes.
                let next = format!("cilk.synced.{n}");
                body.push(format!(
                    "  invoke void @{SYNC}({sf}) to label %{next} unwind label %cilk.pad\n{next}:"
                ));
                last_piece.insert(block, next);
                sync_pad = vec![
                    "cilk.pad:\n  %cilk.landed = landingpad { ptr, i32 } cleanup".to_owned(),
                    enter_pad(sf, "%cilk.landed", n),
                    "  resume { ptr, i32 } %cilk.landed".to_owned(),
                ];
            } else {
                body.push(line.to_owned());
            }
        }

        for mut line in body.into_iter().chain(sync_pad) {
            if line.contains(" = phi ") {
                for (block, piece) in &last_piece {
                    line = line.replace(&format!(", %{block} ]"), &format!(", %{piece} ]"));
                }
            }
            writeln!(out, "{line}")?;
        }
        Ok(writeln!(out, "}}")?)
    }
}

fn label(line: &str) -> Option<&str> {
    line.split_once(':').map(|(label, _)| label).filter(|label| !label.contains(' '))
}

fn enter_pad(sf: &str, pad: &str, n: usize) -> String {
    format!(
        "  %cilk.selector.{n} = extractvalue {{ ptr, i32 }} {pad}, 1\n  \
         call void @{ENTER_PAD}({sf}, i32 %cilk.selector.{n})"
    )
}

fn with_cilk_personality(header: &str) -> String {
    // A personality comes last, but for metadata and the brace.
    let end = header.find(" !").unwrap_or(header.len() - " {".len());
    let start = header.find(" personality ").unwrap_or(end);
    format!("{} personality ptr @{PERSONALITY}{}", &header[..start], &header[end..])
}

/// Gives each function that has the lowering's mark a dynamic alloca of no bytes, which is what the
/// compiler's `stealable` attribute comes to. The input is optimised.
pub fn lower_stealable(module: &str) -> String {
    let lower = |(n, line): (usize, &str)| match line.contains(r#"asm sideeffect "cilk.stealable""#)
    {
        true => format!(
            "  %cilk.none.{n} = call i64 asm \"\", \"=r,0\"(i64 0)\n  \
             %cilk.dynamic.{n} = alloca i8, i64 %cilk.none.{n}\n  \
             call void asm sideeffect \"\", \"r\"(ptr %cilk.dynamic.{n})\n"
        ),
        false => format!("{line}\n"),
    };
    module.lines().enumerate().map(lower).collect()
}

/// The functions that the compiler looks up in a bitcode file and forces inline.
const STEPS: [&str; 22] = [
    "__cilkrts_enter_frame",
    "__cilkrts_leave_frame",
    "__cilk_parent_epilogue",
    SYNC,
    SYNC_NOTHROW,
    "__cilk_prepare_spawn",
    "__cilkrts_enter_frame_helper",
    "__cilkrts_leave_frame_helper",
    "__cilk_helper_epilogue",
    "__cilkrts_detach",
    "__cilkrts_pause_frame",
    EPILOGUE_EXN,
    ENTER_PAD,
    "__cilkrts_cilk_for_grainsize_8",
    "__cilkrts_cilk_for_grainsize_16",
    "__cilkrts_cilk_for_grainsize_32",
    "__cilkrts_cilk_for_grainsize_64",
    "__cilkrts_reducer_lookup",
    "__cilkrts_reducer_register",
    "__cilkrts_reducer_register_32",
    "__cilkrts_reducer_register_64",
    "__cilkrts_reducer_unregister",
];

/// The flags that make `opt` mark the steps as the compiler does.
pub fn force_inline_flags() -> impl Iterator<Item = String> {
    STEPS.iter().map(|step| format!("-force-attribute={step}:alwaysinline"))
}

/// Makes a bitcode file's external definitions `available_externally`, as the compiler does, so
/// that whatever is not inlined must come from the library.
pub fn owning_nothing(module: &str) -> String {
    const OTHER_LINKAGES: [&str; 7] = [
        "internal",
        "private",
        "linkonce",
        "weak",
        "available_externally",
        "external",
        "appending",
    ];
    let mut out = String::new();
    for line in module.lines() {
        let linkage_at = match line.split_once(" = ") {
            _ if line.starts_with("define ") => Some("define ".len()),
            Some((name, _)) if line.starts_with('@') => Some(name.len() + " = ".len()),
            _ => None,
        };
        match linkage_at.map(|at| line.split_at(at)) {
            Some((head, rest))
                if !rest.starts_with("extern_weak")
                    && !OTHER_LINKAGES.iter().any(|linkage| rest.starts_with(linkage)) =>
            {
                out.extend([head, "available_externally ", rest]);
            }
            _ => out.push_str(line),
        }
        out.push('\n');
    }
    out
}

/// A global which, added to a bitcode file and folded, holds the size of that file's frame.
pub const FRAME_SIZE_GLOBAL: &str = "@cilk.frame.size = constant i64 ptrtoint \
    (ptr getelementptr (%struct.__cilkrts_stack_frame, ptr null, i32 1) to i64)\n";

/// The frame's size and alignment, from a module in which that global has been folded.
pub fn frame_shape(module: &str) -> Option<(u64, u64)> {
    let number_after = |global: &str, marker: &str| {
        let line = module.lines().find(|line| line.starts_with(global))?;
        line.rsplit_once(marker)?.1.split(',').next()?.parse().ok()
    };
    let size = number_after("@cilk.frame.size ", " i64 ")?;
    Some((size, number_after("@__cilkrts_stack_frame_align ", " align ")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPAWNER: &str = "\
define void @f() #0 {
entry:
  call void @__cilkrts_enter_frame(ptr %sf)
  call void @__cilk_sync(ptr %sf)
  br label %end
end:
  %x = phi i32 [ 1, %entry ]
  ret void
}
";

    #[test]
    fn only_3_0_gives_a_bare_sync_a_pad() {
        let old = lower_exceptions(SPAWNER, Release::V21).unwrap();
        assert!(old.starts_with("define void @f() #0 personality ptr @__cilk_personality_v0 {"));
        assert!(!old.contains("= landingpad"));
        let new = lower_exceptions(SPAWNER, Release::V30).unwrap();
        assert!(new.contains("invoke void @__cilk_sync(ptr %sf) to label %cilk.synced.2 "));
        assert!(new.contains("call void @__cilkrts_enter_landingpad(ptr %sf, "));
        assert!(new.contains("phi i32 [ 1, %cilk.synced.2 ]"));
    }

    #[test]
    fn the_stealable_mark_becomes_a_dynamic_alloca() {
        let mark = "  tail call void asm sideeffect \"cilk.stealable\", \"\"() #3\n";
        let lowered = lower_stealable(&format!("{mark}{SPAWNER}"));
        assert!(lowered.contains("= alloca i8, i64 %cilk.none.0\n"));
        assert!(lowered.ends_with(SPAWNER) && !lowered.contains("stealable"));
    }

    #[test]
    fn a_function_that_cannot_throw_gets_no_personality() {
        let module = format!("; Function Attrs: nounwind uwtable\n{SPAWNER}");
        let lowered = lower_exceptions(&module, Release::V30).unwrap();
        assert!(lowered.contains("define void @f() #0 {"));
        assert!(lowered.contains("call void @__cilk_sync_nothrow(ptr %sf)"));
    }

    #[test]
    fn a_helper_that_does_not_spawn_keeps_its_personality_and_pops_before_it_resumes() {
        let helper = "\
define void @h(ptr %parent) personality ptr @__gxx_personality_v0 {
entry:
  call void @__cilkrts_enter_frame_helper(ptr %sf, ptr %parent, i1 false)
pad:
  %0 = landingpad { ptr, i32 }
          cleanup
  call void @llvm.lifetime.end.p0(i64 72, ptr %cilk_frame_object)
  resume { ptr, i32 } %0
}
";
        let lowered = lower_exceptions(helper, Release::V30).unwrap();
        assert!(lowered.contains("personality ptr @__gxx_personality_v0 {"));
        assert!(!lowered.contains("call void @__cilkrts_enter_landingpad"));
        assert!(!lowered.contains("lifetime"));
        let call = "@__cilk_helper_epilogue_exn(ptr %sf, ptr %parent, ptr %cilk.exn.6, i1 false)";
        assert!(lowered.contains(&format!("{call}\n  resume ")));
    }
}
