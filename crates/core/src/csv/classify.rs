//! Finds the bytes that matter in a 64-byte block. This is the only part of scanning that depends on the processor.

use wide::u8x16;

/// Which instructions the scanner uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    /// The fastest that this processor has, found at run time.
    Best,
    /// Safe code that runs anywhere: the twin against which the others are tested.
    Portable,
}

pub(super) trait Classify: Copy {
    /// Sets bit `i` if byte `i` of the block is `byte`.
    fn mask(self, block: &[u8; 64], byte: u8) -> u64;
}

/// A scan, to be compiled once for each instruction set. `run` must be `#[inline(always)]` for that.
pub(super) trait Scan {
    type Output;
    fn run(self, classifier: impl Classify) -> Self::Output;
}

impl Cpu {
    pub(super) fn run<S: Scan>(self, scan: S) -> S::Output {
        #[cfg(target_arch = "x86_64")]
        if self == Cpu::Best
            && let Some(avx2) = avx2::Avx2::detect()
        {
            return avx2.run(scan);
        }
        scan.run(Portable)
    }
}

#[derive(Clone, Copy)]
struct Portable;

impl Classify for Portable {
    #[inline(always)]
    fn mask(self, block: &[u8; 64], byte: u8) -> u64 {
        let (quarters, _) = block.as_chunks::<16>();
        let bits = |quarter: &[u8; 16]| u64::from(u8x16::from_array(*quarter).simd_eq(u8x16::splat(byte)).to_bitmask());
        quarters.iter().rev().fold(0, |mask, quarter| mask << 16 | bits(quarter))
    }
}

#[cfg(target_arch = "x86_64")]
#[expect(unsafe_code, reason = "instructions chosen at run time; `Portable` is the safe twin")]
mod avx2 {
    use std::arch::x86_64::{_mm256_cmpeq_epi8, _mm256_loadu_si256, _mm256_movemask_epi8, _mm256_set1_epi8};

    use super::{Classify, Scan};

    /// Proof that the processor has AVX2, BMI1, LZCNT and POPCNT.
    #[derive(Clone, Copy)]
    pub(super) struct Avx2(());

    impl Avx2 {
        pub(super) fn detect() -> Option<Avx2> {
            let found = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("lzcnt")
                && is_x86_feature_detected!("popcnt");
            found.then_some(Avx2(()))
        }

        pub(super) fn run<S: Scan>(self, scan: S) -> S::Output {
            #[target_feature(enable = "avx2,bmi1,lzcnt,popcnt")]
            fn compiled_for_avx2<S: Scan>(avx2: Avx2, scan: S) -> S::Output {
                scan.run(avx2)
            }
            // SAFETY: only `detect` makes an `Avx2`, and only after it has found each of these features.
            unsafe { compiled_for_avx2(self, scan) }
        }
    }

    impl Classify for Avx2 {
        #[inline(always)]
        fn mask(self, block: &[u8; 64], byte: u8) -> u64 {
            // SAFETY: `self` proves AVX2. The two unaligned loads read bytes 0 to 31 and 32 to 63 of the block.
            unsafe {
                let wanted = _mm256_set1_epi8(byte as i8);
                let low = _mm256_cmpeq_epi8(_mm256_loadu_si256(block.as_ptr().cast()), wanted);
                let high = _mm256_cmpeq_epi8(_mm256_loadu_si256(block.as_ptr().add(32).cast()), wanted);
                u64::from(_mm256_movemask_epi8(low) as u32) | u64::from(_mm256_movemask_epi8(high) as u32) << 32
            }
        }
    }
}
