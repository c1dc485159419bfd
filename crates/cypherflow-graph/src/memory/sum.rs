//! Adding `f32`s without rounding, so that taking one away again leaves no trace.

/// Every `f32` is a whole multiple of two to this power.
const LEAST: i32 = -149;

/// A finite `f32` as `units` times 2^`scale` of the least one.
pub(super) fn split(weight: f32) -> (u8, i64) {
    let bits = weight.to_bits();
    let (exponent, fraction) = ((bits >> 23) as u8, i64::from(bits & 0x7f_ffff));
    let units = if exponent == 0 { fraction } else { fraction | 1 << 23 };
    (exponent.saturating_sub(1), if weight < 0.0 { -units } else { units })
}

/// Finite `f32`s, at least one, that add up to exactly `units` times 2^`scale` of the least one.
pub(super) fn join(scale: u8, units: i64) -> impl Iterator<Item = f32> {
    let (top_scale, top_units) = split(f32::MAX);
    let unit = 2f64.powi(i32::from(scale) + LEAST) * units.signum() as f64;
    let mut left = Some(units.unsigned_abs());
    std::iter::from_fn(move || {
        let all = left?;
        let excess = (u64::BITS - all.leading_zeros()).saturating_sub(f32::MANTISSA_DIGITS);
        let shift = excess.min(top_scale.saturating_sub(scale).into());
        let part = (all >> shift).min(top_units as u64) << shift;
        left = Some(all - part).filter(|&rest| rest > 0);
        Some((part as f64 * unit) as f32)
    })
}

/// Digits of 64 bits, the lowest first. Carries wait in their upper halves until the sum is read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum([i128; 4]);

impl Sum {
    #[inline]
    pub fn add(&mut self, scale: u8, units: i64) {
        let digit = &mut self.0[usize::from(scale / 64)];
        *digit = digit.wrapping_add(i128::from(units) << (scale % 64));
    }

    /// The nearest `f32`.
    pub fn round(self) -> f32 {
        let (mut digits, mut carry) = ([0u64; 5], 0i128);
        for (digit, wide) in digits.iter_mut().zip(self.0) {
            carry = carry.wrapping_add(wide);
            (*digit, carry) = (carry as u64, carry >> 64);
        }
        digits[4] = carry as u64;
        if carry < 0 {
            let mut borrow = true;
            digits.iter_mut().for_each(|it| (*it, borrow) = (!*it).overflowing_add(borrow.into()));
        }
        let (head, power) = match digits.iter().rposition(|&digit| digit != 0) {
            None | Some(0) => (u128::from(digits[0]), 0),
            Some(top) => {
                // What is cut off matters only for breaking a tie, so one bit stands for it.
                let head = u128::from(digits[top]) << 64 | u128::from(digits[top - 1]);
                let has_rest = head & 1 == 1 || digits[..top - 1].iter().any(|&digit| digit != 0);
                (head >> 1 | u128::from(has_rest), 64 * top as i32 - 63)
            }
        };
        let factor = f64::from_bits(((1023 + LEAST + power) as u64) << 52);
        let size = (f64::from(head as f32) * factor) as f32;
        if carry < 0 { -size } else { size }
    }
}

#[cfg(test)]
mod tests {
    use super::{Sum, split};

    fn sum(weights: &[f32]) -> f32 {
        let mut sum = Sum::default();
        weights.iter().map(|&it| split(it)).for_each(|(scale, units)| sum.add(scale, units));
        sum.round()
    }

    #[test]
    fn it_rounds_once_as_the_processor_does_and_forgets_what_is_taken_away() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let a = random.u32(..);
            let near = a ^ (random.u32(..) & 0x8fff_ffff);
            let [a, b, c] = [a, near, random.u32(..)].map(f32::from_bits);
            if [a, b, c].iter().all(|it| it.is_finite()) {
                assert_eq!(sum(&[c, a, b, -c]), a + b, "{a:e} + {b:e}");
            }
        }
        assert_eq!(sum(&[16_777_216.0, 1.0, 1e-40]), 16_777_218.0);
    }
}
