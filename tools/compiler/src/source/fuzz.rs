//! Any input gives output or an error, and never a panic or a hang. The inputs are pieces of the
//! language's test cases, damaged at random. `FUZZ_SEEDS=10000..900000` tries others.

use super::lexer::{KEYWORDS, Language, Result, Source};
use super::{control, grainsize, reducers};
use fastrand::Rng;
use std::ops::Range;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, panic, thread};

const USUAL_SEEDS: Range<u64> = 0..10_000;
/// For one input, which should take a millisecond.
const TIME_OUT: Duration = Duration::from_secs(30);

const WORDS: &str = "; , : :: = == += < > >> <= != ++ -- * & && . -> ... ? ~ - <: %> # \\ ' \" R\"( /* \
    if else for while do switch case default try catch goto break continue return throw \
    static typedef using struct enum template typename operator auto const int x 0 co_await \
    __attribute__ __extension__ __label__ asm decltype requires noexcept namespace __builtin_addressof";
const PHRASES: [&str; 12] = [
    "( )",
    "[ ]",
    "{ }",
    "( { } )",
    "[ & ] { cilk_sync ; }",
    "cilk_reducer ( a , b )",
    "auto [ a , b ] = x ;",
    "[ [ x ] ]",
    "\n#pragma cilk grainsize = N\n",
    "\n#pragma cilk grainsize\n",
    "\n# 18446744073709551615 \"\\377\\\" 3\n\n",
    "\n#line 0 \"\"\n",
];
const NESTS: [(&str, &str); 8] = [
    ("(", ")"),
    ("{", "}"),
    ("if (a)", ""),
    ("cilk_spawn {", "}"),
    ("cilk_scope { cilk_spawn f();", "}"),
    ("cilk_for (int i = 0; i < 9; i++) {", "}"),
    ("try { cilk_spawn f();", "} catch (...) {}"),
    ("x = cilk_spawn [&] {", "}();"),
];

/// Each definition that has a keyword.
fn corpus() -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../abi-tests/cases/language");
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    paths.sort();
    let texts = paths.iter().filter_map(|it| fs::read_to_string(it).ok());
    let pieces = texts.flat_map(|it| Vec::from_iter(it.split_inclusive("\n}\n").map(String::from)));
    pieces.filter(|it| it.contains("cilk_") && it.len() < 4000).collect()
}

fn damaged(rng: &mut Rng, corpus: &[String]) -> Vec<u8> {
    let text = rng.choice(corpus).unwrap().as_bytes();
    let source = Source::new(text, Language::Cxx);
    let source = source.unwrap_or_else(|_| Source::without_brackets(text, Language::Cxx));
    // Brackets mostly move in pairs, or few inputs would get past the lexer.
    let group = |i| source.spell(i..source.after(i));
    let mut words = Vec::from_iter((0..source.len()).map(|i| source.spell(i..i + 1)));
    let keywords = Vec::from_iter((0..source.len()).filter(|&i| source.keyword(i).is_some()));
    let openers = Vec::from_iter((0..source.len()).filter(|&i| source.partner(i) >= i));
    for _ in 0..rng.u8(1..4) {
        let near = rng.choice(&keywords).filter(|_| rng.bool()).map(|it| it + rng.usize(..16));
        let near = near.and_then(|it| openers.iter().find(|&&i| i + 4 >= it));
        let Some(&at) = near.or(rng.choice(&openers)) else { break };
        let new = match rng.u8(..6) {
            0 | 1 => rng.choice(Vec::from_iter(WORDS.split(' '))).unwrap().into(),
            2 => rng.choice(PHRASES).unwrap().into(),
            3 => rng.choice(KEYWORDS).unwrap().0.into(),
            4 => group(*rng.choice(&openers).unwrap()),
            _ => String::new(),
        };
        let end = source.after(at);
        match rng.u8(..40) {
            0 => {
                let ((open, close), depth) = (rng.choice(NESTS).unwrap(), rng.usize(1..40));
                words[at].insert_str(0, &open.repeat(depth));
                words[end - 1] += &format!(" ;{}", close.repeat(depth));
            }
            1..20 => words[at].insert_str(0, &(new + " ")),
            _ => {
                let rest = openers
                    .iter()
                    .filter(|&&i| i >= at && source.enclosing(i) == source.enclosing(at));
                let count = if rng.bool() { 1 } else { rng.usize(1..12) };
                let last = rest.take(count).last().map_or(end, |&it| source.after(it));
                words[at..last].fill(String::new());
                words[at] = new;
            }
        }
    }
    let mut bytes = words.join(" ").into_bytes();
    while !bytes.is_empty() && rng.u8(..5) == 0 {
        let at = rng.usize(..bytes.len());
        match rng.u8(..4) {
            0 => bytes.truncate(at),
            1 => _ = bytes.drain(..at),
            2 => bytes.insert(at, rng.choice(*b"\n\r\\\"'#/\0\xff\xc3").unwrap()),
            _ => bytes[at] = rng.u8(..),
        }
    }
    bytes
}

/// The passes, in the driver's order.
fn rewrite(text: &[u8], language: Language, option: bool) -> Result<()> {
    grainsize::query(&Source::without_brackets(text, language));
    let text = reducers::rewrite_types(text, language)?;
    let dialect = control::Dialect { is_cilk_plus: option, extends_ranges: option };
    control::rewrite(&Source::new(&text, language)?, dialect).map(drop)
}

#[test]
fn any_input_gives_output_or_an_error() {
    let seeds = env::var("FUZZ_SEEDS").map_or(USUAL_SEEDS, |text| {
        let (start, end) = text.split_once("..").expect("FUZZ_SEEDS is a range, such as 0..100");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let (inputs, received) = mpsc::channel::<(Vec<u8>, Language, bool)>();
    let (sender, outcomes) = mpsc::channel();
    // As much stack as the driver gives.
    let worker = thread::Builder::new().stack_size(1 << 28).spawn(move || {
        for (text, language, option) in received {
            _ = sender.send(panic::catch_unwind(|| rewrite(&text, language, option).is_ok()).ok());
        }
    });
    worker.unwrap();

    let (corpus, mut accepted, mut panics) = (corpus(), 0, vec![]);
    for seed in seeds.clone() {
        let mut rng = Rng::with_seed(seed);
        let text = damaged(&mut rng, &corpus);
        let language = if rng.bool() { Language::Cxx } else { Language::C };
        let shown = || format!("seed {seed}, {language:?}: {}", text.escape_ascii());
        inputs.send((text.clone(), language, rng.bool())).unwrap();
        match outcomes.recv_timeout(TIME_OUT).unwrap_or_else(|_| panic!("hangs on {}", shown())) {
            Some(is_accepted) => accepted += u64::from(is_accepted),
            None => panics.push(shown()),
        }
    }
    panics.sort_by_key(String::len);
    assert!(panics.is_empty(), "{} inputs panic; the shortest is {}", panics.len(), panics[0]);
    let share = accepted * 100 / (seeds.end - seeds.start);
    assert!(
        (10..90).contains(&share),
        "{share}% are accepted, so one of the two paths is hardly tried"
    );
}
