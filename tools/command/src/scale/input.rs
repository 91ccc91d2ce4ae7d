//! Gives each run of the program the same standard input.

use nix::sys::signal::{SigSet, Signal};
use std::fs::File;
use std::io::{self, PipeWriter, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::process::Stdio;
use std::sync::Mutex;

pub enum Input {
    /// For a terminal or another device.
    None,
    /// With the position that it came with.
    File(File, u64),
    Pipe,
}

/// What has come from the pipe so far. It may never end, so it is read only as far as a run gets.
static RECORD: Mutex<Vec<u8>> = Mutex::new(Vec::new());
const CHUNK: usize = 1 << 16;

impl Input {
    pub fn ours() -> io::Result<Input> {
        let mut file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let kind = file.metadata()?.file_type();
        Ok(if kind.is_file() {
            let start = file.stream_position()?;
            Input::File(file, start)
        } else if kind.is_fifo() || kind.is_socket() {
            Input::Pipe
        } else {
            Input::None
        })
    }

    pub fn for_a_run(&self) -> io::Result<Stdio> {
        Ok(match self {
            Input::None => Stdio::null(),
            Input::File(file, start) => {
                let mut file = file.try_clone()?;
                file.seek(SeekFrom::Start(*start))?;
                file.into()
            }
            Input::Pipe => {
                let (reader, writer) = io::pipe()?;
                std::thread::spawn(move || feed(writer));
                reader.into()
            }
        })
    }
}

/// Ends with the input, or at the first write after the program has gone.
fn feed(mut program: PipeWriter) -> io::Result<()> {
    SigSet::from(Signal::SIGPIPE).thread_block()?;
    let record = || RECORD.lock().expect("no feeder panics");
    let mut sent = 0;
    loop {
        if record().len() == sent {
            // An earlier run's feeder may be waiting there, and records what it gets before it lets go.
            let mut input = io::stdin().lock();
            if record().len() == sent {
                let mut chunk = [0; CHUNK];
                match input.read(&mut chunk)? {
                    0 => return Ok(()),
                    count => record().extend(&chunk[..count]),
                }
            }
        }
        let chunk = Vec::from_iter(record()[sent..].iter().copied().take(CHUNK));
        program.write_all(&chunk)?;
        sent += chunk.len();
    }
}
