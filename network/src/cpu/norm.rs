//! LayerNorm and the ReLU after it, forwards and backwards, a row at a time. A compiler may not
//! reorder a sum, so these name their vectors.

use pulp::{Arch, Simd, WithSimd};

use crate::layout::NORM_EPSILON;

/// Rows of the usual widths are whole vectors on any CPU. The others go a number at a time.
fn arch_for(width: usize) -> Arch {
    if width.is_multiple_of(16) { Arch::new() } else { Arch::Scalar }
}

fn vectors<S: Simd>(numbers: &[f32]) -> &[S::f32s] {
    S::as_simd_f32s(numbers).0
}

fn vectors_mut<S: Simd>(numbers: &mut [f32]) -> &mut [S::f32s] {
    S::as_mut_simd_f32s(numbers).0
}

/// The means of `a` and of `a x b`.
#[inline(always)]
fn means<S: Simd>(simd: S, a: &[S::f32s], b: &[S::f32s]) -> [f32; 2] {
    let [mut sum, mut products] = [simd.splat_f32s(0.0); 2];
    for (&a, &b) in a.iter().zip(b) {
        (sum, products) = (simd.add_f32s(sum, a), simd.mul_add_e_f32s(a, b, products));
    }
    let share = 1.0 / (a.len() * S::F32_LANES) as f32;
    [simd.reduce_sum_f32s(sum) * share, simd.reduce_sum_f32s(products) * share]
}

pub struct Forward<'a> {
    pub gain: &'a [f32],
    pub shift: &'a [f32],
    /// Each row is left with a mean of 0 and a variance of 1.
    pub z: &'a mut [f32],
    /// Gets each row's mean, and then one over each row's standard deviation.
    pub moments: &'a mut [f32],
    pub y: &'a mut [f32],
}

impl Forward<'_> {
    pub fn run(self) {
        arch_for(self.gain.len()).dispatch(self);
    }

    /// Separate passes let the rows' sums and roots overlap.
    #[inline(always)]
    fn rows<S: Simd>(self, simd: S, length: usize) {
        let (gain, shift) = (&vectors::<S>(self.gain)[..length], &vectors::<S>(self.shift)[..length]);
        let (z, (centres, scales)) =
            (vectors_mut::<S>(self.z), self.moments.split_at_mut(self.moments.len() / 2));
        for (z, (centre, square)) in z.chunks_exact(length).zip(centres.iter_mut().zip(&mut *scales)) {
            [*centre, *square] = means(simd, z, z);
        }
        for (scale, centre) in scales.iter_mut().zip(&*centres) {
            *scale = ((*scale - centre * centre).abs() + NORM_EPSILON).sqrt().recip();
        }
        let rows = z.chunks_exact_mut(length).zip(vectors_mut::<S>(self.y).chunks_exact_mut(length));
        for ((z, y), (&centre, &scale)) in rows.zip(centres.iter().zip(&*scales)) {
            for j in 0..length {
                z[j] = simd.mul_f32s(simd.sub_f32s(z[j], simd.splat_f32s(centre)), simd.splat_f32s(scale));
                y[j] = simd.max_f32s(simd.splat_f32s(0.0), simd.mul_add_e_f32s(z[j], gain[j], shift[j]));
            }
        }
    }
}

pub struct Backward<'a> {
    pub gain: &'a [f32],
    pub shift: &'a [f32],
    /// As [`Forward`] left them.
    pub z: &'a [f32],
    pub moments: &'a [f32],
    pub dy: &'a [f32],
    /// Gets the slopes along the rows as they were before the norm.
    pub dz: &'a mut [f32],
    /// The gain's and the shift's gradients, which are added to.
    pub gradient: (&'a mut [f32], &'a mut [f32]),
}

impl Backward<'_> {
    pub fn run(self) {
        arch_for(self.gain.len()).dispatch(self);
    }

    #[inline(always)]
    fn rows<S: Simd>(self, simd: S, length: usize) {
        let (gain, shift) = (&vectors::<S>(self.gain)[..length], &vectors::<S>(self.shift)[..length]);
        let (d_gain, d_shift) = (
            &mut vectors_mut::<S>(self.gradient.0)[..length],
            &mut vectors_mut::<S>(self.gradient.1)[..length],
        );
        let (zero, scales) = (simd.splat_f32s(0.0), &self.moments[self.moments.len() / 2..]);
        let rows = vectors::<S>(self.z).chunks_exact(length).zip(vectors::<S>(self.dy).chunks_exact(length));
        for (((z, dy), dz), &scale) in
            rows.zip(vectors_mut::<S>(self.dz).chunks_exact_mut(length)).zip(scales)
        {
            for j in 0..length {
                let is_on = simd.greater_than_f32s(simd.mul_add_e_f32s(z[j], gain[j], shift[j]), zero);
                let slope = simd.select_f32s(is_on, dy[j], zero);
                d_gain[j] = simd.mul_add_e_f32s(slope, z[j], d_gain[j]);
                d_shift[j] = simd.add_f32s(d_shift[j], slope);
                dz[j] = simd.mul_f32s(slope, gain[j]);
            }
            let [mean, along] = means(simd, dz, z);
            for j in 0..length {
                let shared = simd.mul_add_e_f32s(z[j], simd.splat_f32s(along), simd.splat_f32s(mean));
                dz[j] = simd.mul_f32s(simd.sub_f32s(dz[j], shared), simd.splat_f32s(scale));
            }
        }
    }
}

/// A length that the compiler knows lets it keep a whole row in registers.
macro_rules! by_length {
    ($($pass:ident),*) => {$(
        impl WithSimd for $pass<'_> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, simd: S) {
                match self.gain.len() / S::F32_LANES {
                    4 => self.rows(simd, 4),
                    8 => self.rows(simd, 8),
                    length => self.rows(simd, length),
                }
            }
        }
    )*};
}
by_length!(Forward, Backward);
