//! The kernels, written once over the `join` that both libraries are built around.

use rayon::prelude::*;

const PIECE: usize = 2048;
const SERIAL_ROWS: u32 = 7;

pub trait Peer {
    /// What a task must be handed in order to fork.
    type Scope<'a>;

    /// Runs both, perhaps in parallel, and adds their results.
    fn add(
        scope: &mut Self::Scope<'_>,
        a: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
        b: impl FnOnce(&mut Self::Scope<'_>) -> u64 + Send,
    ) -> u64;

    fn sum(scope: &mut Self::Scope<'_>, numbers: &[u32]) -> u64;

    fn fib(scope: &mut Self::Scope<'_>, n: u32) -> u64 {
        if n < 2 {
            return n.into();
        }
        Self::add(scope, move |scope| Self::fib(scope, n - 1), move |scope| Self::fib(scope, n - 2))
    }

    fn queens(scope: &mut Self::Scope<'_>, board: Board) -> u64 {
        match board.rows <= SERIAL_ROWS {
            true => board.count_serially(),
            false => Self::try_squares(scope, board, board.safe_squares()),
        }
    }

    fn try_squares(scope: &mut Self::Scope<'_>, board: Board, squares: u32) -> u64 {
        if squares == 0 {
            return 0;
        }
        Self::add(
            scope,
            move |scope| Self::queens(scope, board.place(squares)),
            move |scope| Self::try_squares(scope, board, squares & (squares - 1)),
        )
    }

    fn search(scope: &mut Self::Scope<'_>, tree: Tree) -> u64 {
        if tree.leaves == 1 {
            return 1;
        }
        let (left, right) = tree.children();
        Self::add(
            scope,
            move |scope| Self::search(scope, left),
            move |scope| Self::search(scope, right),
        )
    }
}

/// For rayon only, since chili has no loops.
pub fn add(to: &mut [u32], from: &[u32]) {
    let pairs = to.par_iter_mut().zip(from).with_min_len(PIECE);
    pairs.for_each(|(to, from)| *to = to.wrapping_add(*from));
}

pub struct Rayon;

impl Peer for Rayon {
    type Scope<'a> = ();

    fn add(
        (): &mut (),
        a: impl FnOnce(&mut ()) -> u64 + Send,
        b: impl FnOnce(&mut ()) -> u64 + Send,
    ) -> u64 {
        let (a, b) = rayon::join(|| a(&mut ()), || b(&mut ()));
        a + b
    }

    fn sum((): &mut (), numbers: &[u32]) -> u64 {
        let numbers = numbers.par_iter().with_min_len(PIECE);
        numbers.map(|&number| u64::from(number)).sum()
    }
}

pub struct Chili;

impl Peer for Chili {
    type Scope<'a> = chili::Scope<'a>;

    fn add(
        scope: &mut chili::Scope<'_>,
        a: impl FnOnce(&mut chili::Scope<'_>) -> u64 + Send,
        b: impl FnOnce(&mut chili::Scope<'_>) -> u64 + Send,
    ) -> u64 {
        // chili runs its second closure first, and offers the other.
        let (b, a) = scope.join(b, a);
        a + b
    }

    fn sum(scope: &mut chili::Scope<'_>, numbers: &[u32]) -> u64 {
        if numbers.len() <= PIECE {
            return numbers.iter().map(|&number| u64::from(number)).sum();
        }
        let (low, high) = numbers.split_at(numbers.len() / 2);
        Self::add(scope, |scope| Self::sum(scope, low), |scope| Self::sum(scope, high))
    }
}

#[derive(Clone, Copy)]
pub struct Board {
    vacant: u32,
    rising: u32,
    falling: u32,
    rows: u32,
}

impl Board {
    pub fn empty(rows: u32) -> Self {
        Self { vacant: (1 << rows) - 1, rising: 0, falling: 0, rows }
    }

    pub fn count_serially(self) -> u64 {
        let (mut count, mut squares) = (u64::from(self.rows == 0), self.safe_squares());
        while squares != 0 {
            count += self.place(squares).count_serially();
            squares &= squares - 1;
        }
        count
    }

    fn safe_squares(self) -> u32 {
        self.vacant & !(self.rising | self.falling)
    }

    fn place(self, squares: u32) -> Self {
        let queen = squares & squares.wrapping_neg();
        Self {
            vacant: self.vacant ^ queen,
            rising: (self.rising | queen) << 1,
            falling: (self.falling | queen) >> 1,
            rows: self.rows - 1,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Tree {
    seed: u64,
    leaves: u64,
}

impl Tree {
    pub fn root(leaves: u64) -> Self {
        Self { seed: 1, leaves }
    }

    fn children(self) -> (Self, Self) {
        let hash = (0..16).fold(self.seed, |x, _| {
            let x = x.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            x ^ (x >> 29)
        });
        let share = (0..3).fold(hash >> 32, |share, _| (share * share) >> 32);
        let few = 1 + ((share * (self.leaves - 1)) >> 32);
        let left = match hash & 1 {
            1 => few,
            _ => self.leaves - few,
        };
        let child = |seed, leaves| Self { seed, leaves };
        (child(hash, left), child(!hash, self.leaves - left))
    }
}
