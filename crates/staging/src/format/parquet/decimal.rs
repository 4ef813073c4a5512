//! Decimals as big-endian two's complement. A big-integer library would allocate for each value.

use bulkwire_core::print::scaled_digits;

/// The fewest bytes that hold any number of so many digits.
pub(super) fn width(precision: u16) -> usize {
    ((f64::from(precision) * 10_f64.log2() + 1.0) / 8.0).ceil() as usize
}

/// Writes `[-]digits[.digits]`, without its point, over zeroed bytes that are enough to hold it.
pub(super) fn from_text(text: &[u8], number: &mut [u8]) {
    for digit in text.iter().filter(|byte| byte.is_ascii_digit()) {
        let mut carry = u16::from(digit - b'0');
        for byte in number.iter_mut().rev() {
            carry += 10 * u16::from(*byte);
            (*byte, carry) = (carry as u8, carry >> 8);
        }
    }
    if text.starts_with(b"-") {
        negate(number);
    }
}

/// The number, if 128 bits hold it.
#[inline]
pub(super) fn to_narrow(number: &[u8]) -> Option<i128> {
    let sign = -i128::from(is_negative(number));
    number.iter().try_fold(sign, |high, byte| (high >> 119 == sign).then(|| high << 8 | i128::from(*byte)))
}

/// Prints numbers of any size.
#[derive(Clone, Debug, Default)]
pub(super) struct Printer {
    magnitude: Vec<u8>,
    digits: Vec<u8>,
}

impl Printer {
    pub(super) fn print(&mut self, number: &[u8], scale: u16, out: &mut Vec<u8>) {
        const DIGITS_AT_ONCE: u32 = 16;
        number.clone_into(&mut self.magnitude);
        if is_negative(number) {
            out.push(b'-');
            negate(&mut self.magnitude);
        }
        self.digits.clear();
        while let Some(first) = self.magnitude.iter().position(|byte| *byte != 0) {
            let mut rest = 0_u64;
            for byte in &mut self.magnitude[first..] {
                rest = rest << 8 | u64::from(*byte);
                (*byte, rest) = ((rest / 10_u64.pow(DIGITS_AT_ONCE)) as u8, rest % 10_u64.pow(DIGITS_AT_ONCE));
            }
            for _ in 0..DIGITS_AT_ONCE {
                self.digits.push(b'0' + (rest % 10) as u8);
                rest /= 10;
            }
        }
        while self.digits.pop_if(|digit| *digit == b'0').is_some() {}
        self.digits.reverse();
        scaled_digits(&self.digits, usize::from(scale), out);
    }
}

fn is_negative(number: &[u8]) -> bool {
    number.first().is_some_and(|byte| *byte >= 0x80)
}

fn negate(number: &mut [u8]) {
    let mut carry = true;
    for byte in number.iter_mut().rev() {
        (*byte, carry) = (!*byte).overflowing_add(u8::from(carry));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_i128_at_every_size() {
        let powers = (0..127).map(|bits| 1_i128 << bits).chain((0..39).map(|digits| 10_i128.pow(digits)));
        for number in powers.flat_map(|power| [power, power - 1, -power, 1 - power]) {
            let mut bytes = [0; 20];
            from_text(number.to_string().as_bytes(), &mut bytes);
            assert_eq!(bytes[4..], number.to_be_bytes());
            assert_eq!(to_narrow(&bytes), Some(number));
            let mut printed = Vec::new();
            Printer::default().print(&bytes, 0, &mut printed);
            assert_eq!(printed, number.to_string().as_bytes());
        }
    }

    #[test]
    fn a_number_past_128_bits_is_not_narrow() {
        assert_eq!(to_narrow(&[&[0, 0x80][..], &[0; 15]].concat()), None);
        assert_eq!(to_narrow(&[&[0xff, 0x7f][..], &[0; 15]].concat()), None);
    }

    #[test]
    fn widths_are_those_of_the_specification() {
        assert_eq!([2, 3, 9, 10, 18, 19, 38, 39, 76].map(width), [1, 2, 4, 5, 8, 9, 16, 17, 32]);
    }
}
