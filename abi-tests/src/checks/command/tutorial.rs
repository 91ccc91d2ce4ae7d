//! docs/tutorial.md: saves its program, applies its changes, and runs its commands.

use std::fs;

use caracal_abi_tests::project_dir;
use regex_lite::Regex;

use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

/// Measurements, addresses and verdicts on timings vary. Results and source lines must not.
fn steady(text: &str) -> String {
    let replace = |text: &str, pattern: &str, by: &str| {
        Regex::new(&format!("(?m){pattern}")).unwrap().replace_all(text, by).into_owned()
    };
    let mut text = text.to_owned();
    for (pattern, by) in [
        ("^(caracal: limited by).*", "$1"),
        ("the (child|continuation) of", "a half of"),
        ("(parallelism +)at least", "$1"),
        ("0x[0-9a-f]+", "N"),
        (r"\S*/(steps\.c)", "$1"),
        (" +", " "),
        ("^ ", ""),
    ] {
        text = replace(&text, pattern, by);
    }
    let result = Regex::new(r"^(\d+ steps|status \d+)$").unwrap();
    let lines = text.lines().map(|line| match result.is_match(line) {
        true => line.to_owned(),
        false => replace(line, r"(^|[ =(])\d+(\.\d+)?", "${1}N"),
    });
    Vec::from_iter(lines).join("\n")
}

/// Each line that the page shows must be part of one that the command printed. Returns how many
/// commands there were.
fn console(sh: &Shell, block: &str) -> usize {
    let block = format!("\n{block}");
    let commands = Vec::from_iter(block.split("\n$ ").skip(1));
    for lines in &commands {
        let mut lines = lines.lines();
        let command = lines.next().unwrap();
        let output = sh.run(command);
        for shown in lines.filter(|line| !["…", ""].contains(line)) {
            Output::new(command, &steady(output.text())).says(steady(shown.trim_end_matches(" …")));
        }
    }
    commands.len()
}

fn every_command_prints_what_the_page_shows() {
    follow(&fs::read_to_string(project_dir().join("docs/tutorial.md")).unwrap());
}

pub fn follow(page: &str) {
    let sh = Shell::new().export("CARACAL_CLANG", "clang-16");
    let mut commands = 0;
    for block in page.split("\n```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("c", source) => sh.write("steps.c", format!("{source}\n")),
            ("diff", change) => {
                sh.write("change", format!("{change}\n"));
                sh.run("patch --fuzz=0 steps.c <change");
            }
            ("console", lines) => commands += console(&sh, lines),
            (kind, _) => panic!("a block of {kind:?} would not be checked"),
        }
    }
    assert!(commands > 0 && commands == page.matches("\n$ ").count(), "ran {commands} commands");
}

checks! {
    "command/tutorial":
    every_command_prints_what_the_page_shows,
}
