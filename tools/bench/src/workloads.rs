//! What is run, and at what size. `programs/` says what each command's arguments mean.

use crate::row::{Timing, Workload};

macro_rules! workloads {
    ($($id:ident: $name:literal, $title:literal, per $item:literal,
       $command:literal, $tiny:literal, $timing:expr;)*) => {$(
        pub const $id: Workload = Workload {
            name: $name,
            title: $title,
            item: $item,
            command: $command,
            tiny: $tiny,
            timing: $timing,
        };
    )*};
}

const USUAL: Timing = Timing::Steps(1);
/// For steps that are mostly waiting, of which the usual period holds too few.
const LONGER: Timing = Timing::Steps(2);

workloads! {
    EMPTY: "empty", "Empty region", per "region", "empty 1000", "empty 10", USUAL;
    BACK_TO_BACK: "back-to-back", "Back-to-back loops of 20 µs", per "loop",
        "loops 200 100 0", "loops 20 10 0", USUAL;
    TINY_REGIONS: "tiny-regions", "A tiny region every 1 ms", per "region",
        "loops 8 50 1000", "loops 8 50 100", LONGER;
    SPACED_LOOPS: "spaced-loops", "Loops of 1 ms, 5 ms apart", per "loop",
        "loops 1000 1000 5000", "loops 100 10 100", LONGER;
    SPAWN_LOOP: "spawn-loop", "One loop spawning 500,000 tasks", per "task",
        "spawns 500000 500", "spawns 500 500", USUAL;
    SLEEPER: "sleeper", "The only task sleeps", per "ms asleep",
        "sleeper 250000", "sleeper 1000", USUAL;
    PARKED: "parked", "Workers' CPU time once parked", per "100 ms",
        "parked 100000", "parked 1000", USUAL;
    PICKUP: "pickup", "Pick-up after 20 ms of serial work", per "steal",
        "pickup 20000000", "pickup 20000", LONGER;
    START_UP: "start-up", "Start, one tiny loop and exit", per "process",
        "loops 8 50 0", "loops 8 50 0", Timing::Process;

    UPDATES_1: "reducers-1", "Updates to 1 reducer", per "update",
        "updates 1 4194304", "updates 1 4096", USUAL;
    UPDATES_16: "reducers-16", "Updates over 16 reducers", per "update",
        "updates 16 4194304", "updates 16 4096", USUAL;
    UPDATES_1024: "reducers-1024", "Updates over 1,024 reducers", per "update",
        "updates 1024 4194304", "updates 1024 4096", USUAL;
    VIEWS: "views", "Short loops over 1,024 reducers", per "update",
        "updates 1024 8192", "updates 1024 1024", USUAL;
    LOCALS: "local-reducer", "Register, use, unregister a reducer", per "reducer",
        "locals 4096 64", "locals 64 4", USUAL;

    FIB: "fib", "fib(30), no cutoff", per "spawn", "fib 30", "fib 15", USUAL;
    QUEENS: "queens", "12 queens", per "count", "queens 12", "queens 9", USUAL;
    SORT: "sort", "Merge sort of 2^19", per "sort", "sort 524288", "sort 10001", USUAL;
    MATMUL: "matmul", "Matrix multiply, 512", per "product", "matmul 512", "matmul 128", USUAL;
    STENCIL: "stencil", "Stencil, 512 by 512", per "time step", "stencil 512", "stencil 33", USUAL;
    TREE: "tree", "Unbalanced tree search", per "leaf", "tree 300000", "tree 3000", USUAL;
    BFS: "bfs", "Breadth-first search, 2^18", per "search", "bfs 262144", "bfs 3000", USUAL;
    SUM_15: "sum-15", "Sums of 2^15", per "sum", "sum 32768", "sum 100", USUAL;
    SUM_20: "sum-20", "Sums of 2^20", per "sum", "sum 1048576", "sum 4096", USUAL;
    SUM_25: "sum-25", "Sums of 2^25", per "sum", "sum 33554432", "sum 50001", USUAL;
    NEST: "nest", "Nested additions, 2^14 by 64", per "loop", "nest 16384 64", "nest 50 33", USUAL;

    LONG_ITERATIONS: "long-iterations", "A few long iterations in a big loop", per "run",
        "long_iterations 64", "long_iterations 1", USUAL;
    MOVING_ITERATIONS: "moving-iterations", "A few long iterations that move", per "run",
        "moving_iterations 64 0", "moving_iterations 1 0", LONGER;
    TURNING_LOOP: "turning-loop", "A loop that turns from light to heavy", per "run",
        "turning_loop 64 0", "turning_loop 1 0", LONGER;
    NESTED_LOOP: "nested-loop", "A rare nested loop", per "run",
        "nested_loop 64", "nested_loop 1", USUAL;
    LIST: "list", "A list, worked on the way back", per "run", "list 64", "list 1", USUAL;
    CLUMP: "clump", "Two long leaves among 1,024", per "run",
        "clump 10000000", "clump 2000", USUAL;
    TRAP: "trap", "Worst case: a long hidden pair", per "run", "trap 10000000", "trap 5000", USUAL;
}

/// A serial stretch of each length, spent in each way, and then two tasks of a quarter of it.
pub fn stretches() -> impl Iterator<Item = Workload> {
    let ways = [
        ("inside", "in a region"),
        ("between", "between regions"),
        ("blocked", "asleep in a region"),
        ("tiny", "with tiny regions"),
    ];
    let workload = |way: usize, (name, title), micros: u32| Workload {
        name: format!("{name}-{micros}").leak(),
        title: format!("{} ms {title}", f64::from(micros) / 1e3).leak(),
        item: "round",
        command: format!("stretch {way} {micros}").leak(),
        tiny: format!("stretch {way} 10").leak(),
        timing: Timing::Steps(1 + micros / 16_000),
    };
    ways.into_iter().enumerate().flat_map(move |(way, words)| {
        [100, 300, 1000, 3000, 10_000, 100_000].map(|micros| workload(way, words, micros))
    })
}

/// Sums, and passes of `to[i] += from[i]`, over that many 32-bit numbers.
pub fn loops() -> impl Iterator<Item = Workload> {
    [("sum", "Sums"), ("add", "Additions")].into_iter().flat_map(|(name, title)| {
        [12, 14, 16, 18, 20, 22, 25].map(|power| Workload {
            name: format!("{name}s-{power}").leak(),
            title: format!("{title} of 2^{power}").leak(),
            item: "loop",
            command: format!("{name} {}", 1 << power).leak(),
            tiny: format!("{name} {}", 500 * power + 1).leak(),
            timing: USUAL,
        })
    })
}

/// The loops of `programs/idioms.h`, each at sizes that take from about 2 µs to 20 ms.
pub fn idioms() -> impl Iterator<Item = Workload> {
    let all = [
        ("count", "Conditional counts"),
        ("maximum", "Maxima"),
        ("flat", "A flat stencil"),
        ("grid", "A nested stencil"),
        ("paths", "Floyd-Warshall"),
        ("sparse", "A sparse product"),
        ("triangle", "A triangle"),
    ];
    all.into_iter().flat_map(|(name, title)| {
        [14, 16, 18, 21, 25].map(|power| Workload {
            name: format!("{name}-{power}").leak(),
            title: format!("{title} of 2^{power}").leak(),
            item: "loop",
            command: format!("{name} {}", 1 << power).leak(),
            tiny: format!("{name} 70001").leak(),
            timing: USUAL,
        })
    })
}

pub fn crowded() -> [Workload; 4] {
    [14, 16, 18, 22].map(|power| Workload {
        name: format!("crowded-{power}").leak(),
        title: format!("A flat stencil of 2^{power}, beside a busy process").leak(),
        item: "loop",
        command: format!("crowded {}", 1 << power).leak(),
        tiny: "crowded 70001",
        timing: LONGER,
    })
}

/// The loops of `programs/lambdas.cpp`, each in parallel and as an ordinary loop.
pub fn lambdas() -> impl Iterator<Item = [Workload; 2]> {
    let all = [
        ("sum", "A lambda that sums"),
        ("nest", "Nested lambdas, 2^11 by 64"),
        ("bytes", "A lambda that stores bytes"),
    ];
    all.into_iter().map(|(name, title)| {
        [0, 1].map(|is_serial| Workload {
            name: format!("lambda-{name}").leak(),
            title,
            item: "loop",
            command: format!("lambda_{name} 131072 {is_serial}").leak(),
            tiny: format!("lambda_{name} 5001 {is_serial}").leak(),
            timing: USUAL,
        })
    })
}

/// The `nth` program that the user named, from 0. `line` is its path and its arguments.
pub fn given(nth: usize, line: &str) -> Workload {
    let line: &str = line.to_owned().leak();
    let name = format!("program-{}", nth + 1).leak();
    Workload {
        name,
        title: line,
        item: "process",
        command: line,
        tiny: line,
        timing: Timing::Given,
    }
}

/// Each of these workloads with a command that gives it a grain of 1.
pub const FINEST: [(Workload, &str); 2] =
    [(MOVING_ITERATIONS, "moving_iterations 64 1"), (TURNING_LOOP, "turning_loop 64 1")];

/// Each of these workloads with a command of a tenth of its size.
pub const TENTHS: [(Workload, &str); 3] =
    [(SPAWN_LOOP, "spawns 50000 500"), (TREE, "tree 30000"), (UPDATES_1024, "updates 1024 419840")];
