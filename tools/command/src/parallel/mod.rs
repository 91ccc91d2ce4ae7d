//! `caracal inspect --parallel`: which functions can run in parallel, from machine code alone.
//!
//! `image` finds the functions, `body` the control flow within one, and `sites` its calls, spawns
//! and syncs. `graph` joins those into a call graph, where every question is one of reachability.
//! `unseen` says where that graph ends, and `text` lays the findings out.

mod body;
mod findings;
mod graph;
mod image;
mod known;
mod sites;
mod text;
mod unseen;
mod unwind_tables;

use crate::elf::Binary;
use crate::report::Report;
use anyhow::{Result, ensure};
use caracal_common::names;
pub use findings::Analysis;
use findings::{Function, Warning};
use graph::{Answer, CallGraph};
use image::Image;
use object::{Architecture, Object};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::path::Path;

const INDIRECT: &str = "(indirect call)";

impl Analysis {
    pub fn of(path: &Path) -> Result<Analysis> {
        let binary = Binary::open(path)?;
        let elf = binary.parse_any()?;
        let built_for = elf.file.architecture();
        ensure!(
            built_for == Architecture::X86_64,
            "built for {built_for:?}, and --parallel reads x86-64 code only"
        );
        let image = Image::of(&elf);
        let graph = CallGraph::of(&image);
        let answers = graph.answers();

        let own_name = |id: usize| {
            let mut name = image.functions[id].own_name()?;
            if name.part == Some(names::LAMBDA) && graph.spawns_in(id) {
                name.part = Some("scope");
            }
            Some(name.to_string())
        };
        let own = image.functions.iter().enumerate().filter(|(_, it)| !it.parts.is_empty());
        let functions = own.map(|(id, function)| Function {
            name: function.shown_name(),
            own_name: own_name(id),
            address: function.address,
            saves: match answers.saves.of(id) {
                _ if graph.spawns_in(id) => "itself",
                Answer::Yes => "callee",
                answer => answer.word(),
            },
            parallel: answers.parallel.of(id),
            two_threads: answers.two_threads.of(id),
            repeats: answers.repeats.of(id),
        });
        let functions = Vec::from_iter(functions);

        let name = |id: usize| image.functions.get(id).map(|it| it.shown_name());
        let short_path = |path: &[usize]| {
            let known =
                |id| if id < image.functions.len() { own_name(id) } else { Some(INDIRECT.into()) };
            let mut names = Vec::from_iter(path.iter().filter_map(|&id| known(id)));
            names.dedup();
            names
        };
        let warnings = graph.hazards().into_iter().map(|hazard| Warning {
            function: name(hazard.function).unwrap_or_default(),
            advice: hazard.advice,
            is_direct: hazard.is_direct,
            origin: hazard.origin,
            path: Vec::from_iter(hazard.path.iter().map(|&id| name(id).unwrap_or(INDIRECT.into()))),
            short_path: short_path(&hazard.path),
        });

        let mut notes = Vec::new();
        if let calls @ 1.. = graph.indirect_calls() {
            notes.push(format!(
                "indirect calls ({calls}) are assumed to reach every function whose address is \
                 taken; \"maybe\" rests on that, or on a library calling back"
            ));
        }
        if let unnamed @ 1.. = own_unnamed(&image) {
            notes.push(format!(
                "functions without a symbol ({unnamed}) are bounded by the unwind tables; code \
                 outside those is lumped together, and any call in a lump counts for all of it"
            ));
        }
        notes.push(
            match (elf.interpreter, elf.needed.is_empty()) {
                (None, true) => {
                    "library functions that are linked in are known only by their symbols"
                }
                (None, false) => {
                    "exported functions are assumed to be called by one thread at a time"
                }
                (Some(_), _) => "shared libraries are not followed; inspect them too",
            }
            .into(),
        );
        Ok(Analysis {
            spawns: functions.iter().any(|function| function.saves == "itself"),
            threads: graph.starts_threads(),
            functions,
            warnings: warnings.collect(),
            unseen: unseen::of(&elf, &image, &graph, own_name),
            notes,
        })
    }
}

fn own_unnamed(image: &Image) -> usize {
    image.functions.iter().filter(|it| it.name.is_none() && !it.parts.is_empty()).count()
}

impl Report for Analysis {
    fn status(&self) -> u8 {
        u8::from(!self.warnings.is_empty())
    }

    fn json(&self) -> Value {
        let functions = self.functions.iter().map(|function| {
            json!({
                "name": function.name,
                "own_name": function.own_name,
                "address": function.address,
                "saves": function.saves,
                "parallel": function.parallel.word(),
                "two_threads": function.two_threads.word(),
                "repeats": function.repeats.word(),
            })
        });
        let warnings = self.warnings.iter().map(|warning| {
            json!({
                "function": warning.function,
                "advice": warning.advice,
                "direct": warning.is_direct,
                "origin": warning.origin,
                "path": warning.path,
            })
        });
        let mut object =
            json!({"spawns": self.spawns, "threads": self.threads, "notes": self.notes});
        object["functions"] = functions.collect();
        object["warnings"] = warnings.collect();
        let unseen =
            |it: &unseen::Unseen| json!({"reason": it.reason.word(), "functions": it.functions});
        object["unseen"] = self.unseen.iter().map(unseen).collect();
        object
    }

    fn write(&self, name: &str, out: &mut dyn Write) -> io::Result<()> {
        text::write(self, name, out)
    }
}
