//! Vertica's NUMERIC: the unscaled value in two's complement, in as many 64-bit words as its precision needs.
//!
//! A big-integer library would allocate for every value; this keeps its buffers.

use bulkwire_core::print::scaled_digits;

/// The most digits that fit a word, and ten to that power.
const WORD_DIGITS: usize = 19;
const WORD_BASE: u128 = 10_u128.pow(WORD_DIGITS as u32);

pub(crate) const fn word_count(precision: u16) -> usize {
    precision as usize / WORD_DIGITS + 1
}

/// Reads big-endian two's complement of any length, if it has no more than 38 digits.
#[inline]
pub(crate) fn narrow(bytes: &[u8]) -> Option<i128> {
    if let Ok(word) = bytes.try_into() {
        return Some(i64::from_be_bytes(word).into());
    }
    let sign = (*bytes.first()? as i8 >> 7) as u8;
    let (high, low) = bytes.split_at(bytes.len().saturating_sub(16));
    let mut extended = [sign; 16];
    extended[16 - low.len()..].copy_from_slice(low);
    let value = i128::from_be_bytes(extended);
    let fits = high.iter().all(|&byte| byte == sign) && (value < 0) == (sign != 0);
    (fits && value.unsigned_abs() < WORD_BASE * WORD_BASE).then_some(value)
}

/// Scratch space for converting decimals that pass 128 bits.
#[derive(Debug, Clone, Default)]
pub(crate) struct Wide {
    /// Least significant first.
    words: Vec<u64>,
    digits: Vec<u8>,
    text: Vec<u8>,
}

impl Wide {
    /// Prints big-endian two's complement as `[-]digits[.digits]`.
    pub(crate) fn print(&mut self, bytes: &[u8], scale: u16) -> &[u8] {
        let is_negative = bytes.first().is_some_and(|byte| byte & 0x80 != 0);
        let sign = if is_negative { u64::MAX } else { 0 };
        self.words.clear();
        self.words
            .extend(bytes.rchunks(8).map(|word| word.iter().fold(sign, |high, &byte| high << 8 | u64::from(byte))));
        self.text.clear();
        if is_negative {
            self.negate();
            self.text.push(b'-');
        }
        self.digits.clear();
        while let Some(top) = self.words.iter().rposition(|&word| word != 0) {
            self.words.truncate(top + 1);
            let mut group = self.divide_by_base();
            for _ in 0..WORD_DIGITS {
                self.digits.push(b'0' + (group % 10) as u8);
                group /= 10;
            }
        }
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        self.digits.reverse();
        scaled_digits(&self.digits, usize::from(scale), &mut self.text);
        &self.text
    }

    /// Reads `[-]digits[.digits]`, already at its column's scale, as `count` words, the most significant first.
    pub(crate) fn parse(&mut self, text: &[u8], count: usize) -> impl Iterator<Item = u64> {
        self.digits.clear();
        self.digits.extend(text.iter().filter(|byte| byte.is_ascii_digit()));
        self.words.clear();
        self.words.resize(count, 0);
        for group in self.digits.rchunks(WORD_DIGITS).rev() {
            let mut carry = group.iter().fold(0, |number, digit| number * 10 + u128::from(digit - b'0'));
            for word in &mut self.words {
                carry += u128::from(*word) * WORD_BASE;
                *word = carry as u64;
                carry >>= 64;
            }
        }
        if text.starts_with(b"-") {
            self.negate();
        }
        self.words.iter().rev().copied()
    }

    fn negate(&mut self) {
        let mut carry = true;
        for word in &mut self.words {
            (*word, carry) = (!*word).overflowing_add(u64::from(carry));
        }
    }

    /// Returns the remainder.
    fn divide_by_base(&mut self) -> u64 {
        self.words.iter_mut().rev().fold(0, |remainder, word| {
            let dividend = u128::from(remainder) << 64 | u128::from(*word);
            *word = (dividend / WORD_BASE) as u64;
            (dividend % WORD_BASE) as u64
        })
    }
}
