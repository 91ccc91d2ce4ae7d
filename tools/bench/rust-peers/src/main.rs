//! The kernels of `programs/compared.h` on rayon and on chili, with the command line and the report
//! of `programs/harness.h`: `rust-peers rayon|chili SECONDS WORKLOAD SIZE`.

mod idioms;
mod kernels;

use std::error::Error;
use std::hint::black_box;
use std::num::NonZero;
use std::time::{Duration, Instant};
use std::{env, fs};

use kernels::{Board, Chili, Peer, Rayon, Tree};
use nix::time::ClockId;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let arguments = Vec::from_iter(env::args().skip(1));
    let [peer, seconds, workload, size] = &arguments[..] else {
        return Err("usage: rust-peers rayon|chili SECONDS WORKLOAD SIZE".into());
    };
    let (budget, size) = (Duration::try_from_secs_f64(seconds.parse()?)?, size.parse()?);
    let workers: NonZero<usize> = env::var("CILK_NWORKERS")?.parse()?;
    match &**peer {
        // The caller joins the pool, as it does in the other runtimes, and so never has to hand a
        // step over and sleep.
        "rayon" => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(workers.get());
            pool.use_current_thread().build_global()?;
            run::<Rayon>(&mut (), budget, workload, size)
        }
        "chili" => {
            let pool = chili::ThreadPool::with_config(chili::Config {
                thread_count: Some(workers),
                ..Default::default()
            });
            run::<Chili>(&mut pool.scope(), budget, workload, size)
        }
        _ => Err(format!("there is no peer called {peer}").into()),
    }
}

fn run<P: Peer>(scope: &mut P::Scope<'_>, budget: Duration, workload: &str, n: u32) -> Result<()> {
    let size = u64::from(n);
    let loops = 1 + (1 << 20) / (size + 1);
    match workload {
        "fib" => {
            let (fib, next) = (0..n).fold((0, 1), |(a, b), _| (b, a + b));
            repeat(budget, next - 1, fib, || P::fib(scope, black_box(n)))
        }
        "queens" => {
            let board = Board::empty(n);
            let expected = board.count_serially();
            repeat(budget, 1, expected, || P::queens(scope, black_box(board)))
        }
        "tree" => repeat(budget, size, size, || P::search(scope, black_box(Tree::root(size)))),
        "sum" => {
            let (numbers, expected) = (Vec::from_iter(1..=n), size * (size + 1) / 2);
            let mut sums = || (0..loops).map(|_| P::sum(scope, black_box(&numbers))).sum();
            repeat(budget, loops, loops * expected, &mut sums)
        }
        "add" => {
            let (from, mut passes) = (Vec::from_iter(1..=n), 1u32);
            let mut to = from.clone();
            repeat(budget, loops, 1, || {
                (0..loops).for_each(|_| kernels::add(&mut to, &from));
                passes += loops as u32;
                (to.last() == Some(&passes.wrapping_mul(n))).into()
            })
        }
        _ => {
            let [mut data, mut expected] = [(); 2].map(|()| idioms::Data::new(n as usize));
            let answer = idioms::serially(workload, &mut expected)
                .ok_or_else(|| format!("there is no workload called {workload}"))?;
            let is_right =
                idioms::in_parallel(workload, &mut data) == Some(answer) && data == expected;
            repeat(budget, loops, 1, || {
                (0..loops).for_each(|_| _ = black_box(idioms::in_parallel(workload, &mut data)));
                is_right.into()
            })
        }
    }
}

fn repeat(budget: Duration, items: u64, answer: u64, mut step: impl FnMut() -> u64) -> Result<()> {
    let cpu = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from);
    let mut phase = |least: Duration| -> Result<_> {
        let (began, cpu_before, mut steps) = (Instant::now(), cpu()?, 0);
        while steps == 0 || began.elapsed() < least {
            if step() != answer {
                return Err("wrong answer".into());
            }
            steps += 1;
        }
        Ok((began.elapsed(), cpu()? - cpu_before, steps))
    };
    let warm_up = phase(Duration::ZERO)?;
    let (wall, cpu, steps) = match warm_up.0 < budget {
        true => phase(budget)?,
        false => warm_up,
    };
    let [mean, cpu] = [wall, cpu].map(|time| time.as_secs_f64() / (steps * items) as f64);
    let status = fs::read_to_string("/proc/self/status")?;
    let mut words = status.split_whitespace().skip_while(|&w| w != "VmHWM:");
    let peak = 1024 * words.nth(1).ok_or("no VmHWM")?.parse::<u64>()?;
    println!(r#"{{"mean": {mean:e}, "cpu": {cpu:e}, "peak": {peak}}}"#);
    Ok(())
}
