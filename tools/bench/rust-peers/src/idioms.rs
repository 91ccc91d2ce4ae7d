//! The loops of `programs/idioms.h` on rayon, and serially to check them.

use rayon::prelude::*;

#[derive(PartialEq)]
pub struct Data {
    side: usize,
    runs: usize,
    a: Vec<i32>,
    b: Vec<i32>,
    starts: Vec<i32>,
    columns: Vec<i32>,
}

fn numbers(count: usize, below: usize) -> Vec<i32> {
    let scramble = |x: u64| {
        let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        x ^ (x >> 29)
    };
    Vec::from_iter((0..count as u64).map(|i| (scramble(scramble(i)) % below as u64) as i32))
}

impl Data {
    pub fn new(size: usize) -> Data {
        let (rows, mut entries) = (size / 32, 0);
        let mut starts = numbers(rows + 1, 16);
        for start in &mut starts {
            (*start, entries) = (entries, entries + *start);
        }
        let columns = numbers(starts[rows] as usize, rows);
        let (a, b) = (numbers(size, 1000), numbers(size, 1000));
        Data { side: size.isqrt(), runs: 0, a, b, starts, columns }
    }
}

/// Defines a function that runs the loop with that name once, with these iterators.
macro_rules! idioms {
    ($function:ident, $chunks:ident, $chunks_mut:ident, $iter_mut:ident) => {
        pub fn $function(name: &str, data: &mut Data) -> Option<i64> {
            // rayon's iterators over single numbers are not always vectorised.
            const PIECE: usize = 2048;
            let Data { side, runs, a, b, starts, columns } = data;
            let (side, size) = (*side, a.len());
            Some(match name {
                "count" => {
                    let count = |part: &[i32]| part.iter().filter(|&&it| it & 7 == 3).count();
                    a.$chunks(PIECE).map(count).sum::<usize>() as i64
                }
                "maximum" => a
                    .$chunks(PIECE)
                    .map(|it| it.iter().fold(0, |best, &it| it.max(best)))
                    .max()?
                    .into(),
                "flat" => {
                    b[1..size - 1].$chunks_mut(PIECE).enumerate().for_each(|(nth, to)| {
                        for (to, from) in to.iter_mut().zip(a[nth * PIECE..].windows(3)) {
                            *to = (from[0] + 2 * from[1] + from[2]) >> 2;
                        }
                    });
                    std::mem::swap(a, b);
                    a[size / 2].into()
                }
                "grid" => {
                    b[side..side * (side - 1)].$chunks_mut(side).enumerate().for_each(|(y, to)| {
                        let row = |start: usize| &a[y * side + start..][..side - 2];
                        let (across, down) = (
                            row(side).iter().zip(row(side + 2)),
                            row(1).iter().zip(row(2 * side + 1)),
                        );
                        for (to, ((west, east), (north, south))) in
                            to[1..].iter_mut().zip(across.zip(down))
                        {
                            *to = (west + east + north + south) >> 2;
                        }
                    });
                    std::mem::swap(a, b);
                    a[side + 1].into()
                }
                "paths" => {
                    let k = *runs % side;
                    let via = a[k * side..][..side].to_vec();
                    a[..side * side].$chunks_mut(side).for_each(|row| {
                        let first = row[k];
                        row.iter_mut().zip(&via).for_each(|(it, via)| *it = (first + via).min(*it));
                    });
                    *runs += 1;
                    a[1].into()
                }
                "sparse" => {
                    let product = |(row, y): (usize, &mut i32)| {
                        let entries = &columns[starts[row] as usize..starts[row + 1] as usize];
                        *y = entries.iter().map(|&it| a[it as usize]).sum();
                        i64::from(*y)
                    };
                    b[..size / 32].$iter_mut().enumerate().map(product).sum()
                }
                "triangle" => {
                    b[..side].$iter_mut().enumerate().for_each(|(i, smaller)| {
                        *smaller = a[..2 * i].iter().map(|&it| i32::from(it < a[i])).sum();
                    });
                    b[side - 1].into()
                }
                _ => return None,
            })
        }
    };
}

idioms!(in_parallel, par_chunks, par_chunks_mut, par_iter_mut);
idioms!(serially, chunks, chunks_mut, iter_mut);
