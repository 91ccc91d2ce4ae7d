//! `caracal inspect`: reads files, and runs nothing.

mod loading;
mod verdict;

use crate::parallel::Analysis;
use crate::report::{NO_CILK, Report, TROUBLE, printable};
use crate::runtime::Runtime;
use anyhow::Result;
use serde_json::{Value, json};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use verdict::Verdict;

#[derive(clap::Args)]
pub struct Options {
    /// Say which functions can run in parallel, and warn of unsafe calls from them
    ///
    /// It warns of rand, strtok and their kind. The warnings come first, then the calls that could not be
    /// followed, then your own functions. It reads x86-64 files only.
    #[arg(long)]
    parallel: bool,
    /// Print an array with one object for each file
    #[arg(long)]
    json: bool,
    /// Programs or shared libraries
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

pub fn main(options: &Options) -> Result<u8> {
    let runtime = (!options.parallel).then(Runtime::ours).transpose()?;
    let examine = |path: &Path| -> Result<Box<dyn Report>> {
        Ok(match &runtime {
            Some(runtime) => Box::new(Verdict::of(path, runtime)?),
            None => Box::new(Analysis::of(path)?),
        })
    };

    let mut out = BufWriter::new(io::stdout());
    let (mut objects, mut statuses) = (Vec::new(), Vec::new());
    for path in &options.files {
        let (name, report) = (printable(path.display()), examine(path));
        statuses.push(report.as_ref().map_or(TROUBLE, |report| report.status()));
        match report {
            report if options.json => {
                let error = |error| json!({"error": format!("{error:#}")});
                let mut object = report.map_or_else(error, |report| report.json());
                object["file"] = path.to_string_lossy().into();
                objects.push(object);
            }
            Ok(report) => report.write(&name, &mut out)?,
            Err(error) => eprintln!("caracal: {name}: {error:#}"),
        }
        out.flush()?;
    }
    if options.json {
        writeln!(out, "{:#}", Value::Array(objects))?;
    }
    out.flush()?;
    Ok([TROUBLE, 1, NO_CILK].into_iter().find(|status| statuses.contains(status)).unwrap_or(0))
}
