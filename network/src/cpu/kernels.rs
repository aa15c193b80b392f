//! The arithmetic under the CPU back end. Matrices are flat, a row after another.

use aligned_vec::{AVec, CACHELINE_ALIGN};
use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

/// Starts on a cache line, so that no vector load straddles two.
pub struct Buffer(AVec<f32>);

impl Buffer {
    pub fn zeros(length: usize) -> Self {
        let mut buffer = Self::default();
        buffer.first(length);
        buffer
    }

    /// Grows if it has to, and never shrinks. The numbers are whatever was there.
    #[inline]
    pub fn first(&mut self, length: usize) -> &mut [f32] {
        if self.0.len() < length {
            self.0.resize(length, 0.0);
        }
        &mut self.0[..length]
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self(AVec::new(CACHELINE_ALIGN))
    }
}

impl std::ops::Deref for Buffer {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl std::ops::DerefMut for Buffer {
    #[inline]
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}

/// Compiles a block for each width of vector, and runs the widest that this CPU has. What the block
/// calls must be `#[inline(always)]`.
macro_rules! vectorised {
    ($work:block) => {
        snakepit_game::with_widest_vectors(
            #[inline(always)]
            || $work,
        )
    };
    // A length that the compiler knows lets it keep a whole row in registers.
    ($length:ident, $work:block) => {
        vectorised!($length in [16, 32, 64, 128], $work)
    };
    ($length:ident in [$($usual:literal),*], $work:block) => {
        match $length {
            $($usual => vectorised!({
                let $length = $usual;
                $work
            }),)*
            _ => vectorised!($work),
        }
    };
}
pub(super) use vectorised;

pub fn matrix(numbers: &[f32], columns: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(numbers, numbers.len() / columns, columns)
}

pub fn matrix_mut(numbers: &mut [f32], columns: usize) -> MatMut<'_, f32> {
    MatMut::from_column_major_slice_mut(numbers, columns, numbers.len() / columns).transpose_mut()
}

/// `out = a b`, or `out += a b`.
pub fn product(out: MatMut<f32>, accum: Accum, a: MatRef<f32>, b: MatRef<f32>) {
    // faer is fastest when it writes columns, so it is given the transposed problem.
    matmul(out.transpose_mut(), accum, b.transpose(), a.transpose(), 1.0, Par::Seq);
}

#[inline(always)]
pub fn add(sum: &mut [f32], part: &[f32]) {
    sum.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
}

#[inline(always)]
pub fn relu(x: f32) -> f32 {
    if x > 0.0 { x } else { 0.0 }
}

/// Writes `from`, which has so many columns, with rows and columns swapped.
pub fn transpose(to: &mut [f32], from: &[f32], columns: usize) {
    const BLOCK: usize = 16;
    let rows = from.len() / columns;
    for (block, first) in from.chunks(BLOCK * columns).zip((0..).step_by(BLOCK)) {
        for column in 0..columns {
            let line = to[column * rows + first..].iter_mut().zip(block.chunks_exact(columns));
            line.for_each(|(to, row)| *to = row[column]);
        }
    }
}
