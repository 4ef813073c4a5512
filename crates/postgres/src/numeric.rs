//! The binary form of NUMERIC: a count, a weight, a sign and a scale, then digits in base 10,000.
//!
//! The weight is the power of 10,000 of the first digit. The server drops zero digits at either end.

use bulkwire_core::Value;

const BASE: u16 = 10_000;
const POWERS_OF_TEN: [u16; 5] = [1, 10, 100, 1000, BASE];
const MAX_SCALE: u16 = 0x3fff;

const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;
const SPECIALS: [(u16, &[u8]); 3] = [(0xc000, b"NaN"), (0xd000, b"Infinity"), (0xf000, b"-Infinity")];

/// A field's length and the four numbers that come before the digits.
#[inline(always)]
fn head(digits: usize, weight: isize, sign: u16, scale: u16) -> [u8; 12] {
    let fields = (digits as u64) << 48 | u64::from(weight as u16) << 32 | u64::from(sign) << 16 | u64::from(scale);
    let mut head = [0; 12];
    head[..4].copy_from_slice(&(8 + 2 * digits as u32).to_be_bytes());
    head[4..].copy_from_slice(&fields.to_be_bytes());
    head
}

/// Appends a field that holds `unscaled` divided by ten to the `scale`.
#[inline]
pub(crate) fn put_scaled(unscaled: i128, scale: u16, out: &mut Vec<u8>) {
    // Digits are cut at the point, so the last one may need zeros after it.
    let padding = usize::from(scale.wrapping_neg() % 4);
    let (sign, magnitude) = (if unscaled < 0 { NEGATIVE } else { POSITIVE }, unscaled.unsigned_abs());
    let weight = |digits: usize| digits as isize - 1 - scale.div_ceil(4) as isize;
    if magnitude < 10_u128.pow(13) {
        let number = magnitude as u64 * u64::from(POWERS_OF_TEN[padding]);
        let pair = |half: u64| (half / 10_000) << 16 | (half % 10_000);
        let packed = pair(number / 100_000_000) << 32 | pair(number % 100_000_000);
        let zeros = (packed | 1).leading_zeros() as usize / 16;
        out.extend_from_slice(&head(4 - zeros, weight(4 - zeros), sign, scale));
        out.extend_from_slice(&(packed << (16 * zeros)).to_be_bytes());
        out.truncate(out.len() - 2 * zeros);
    } else {
        let last_base = u128::from(POWERS_OF_TEN[4 - padding]);
        let mut digits = [(magnitude % last_base) as u16 * POWERS_OF_TEN[padding]; 11];
        let (mut rest, mut count) = (magnitude / last_base, 1);
        while rest > 0 {
            digits[count] = (rest % u128::from(BASE)) as u16;
            (rest, count) = (rest / u128::from(BASE), count + 1);
        }
        out.extend_from_slice(&head(count, weight(count), sign, scale));
        out.extend(digits[..count].iter().rev().flat_map(|digit| digit.to_be_bytes()));
    }
}

/// Appends a field that holds a [`Value::WideDecimal`].
pub(crate) fn put_text(text: &[u8], out: &mut Vec<u8>) {
    if let Some((sign, _)) = SPECIALS.iter().find(|(_, name)| *name == text) {
        return out.extend_from_slice(&head(0, 0, *sign, 0));
    }
    let (sign, text) = text.strip_prefix(b"-").map_or((POSITIVE, text), |rest| (NEGATIVE, rest));
    let (whole, fraction) = memchr::memchr(b'.', text).map_or((text, &[][..]), |at| (&text[..at], &text[at + 1..]));
    let value = |group: &[u8]| group.iter().fold(0, |value, byte| value * 10 + u16::from(byte & 0xf));
    let (whole, decimals) = (whole.rchunks(4).rev(), fraction.chunks(4));
    out.extend_from_slice(&head(whole.len() + decimals.len(), whole.len() as isize - 1, sign, fraction.len() as u16));
    let digits = whole.map(value).chain(decimals.map(|group| value(group) * POWERS_OF_TEN[4 - group.len()]));
    out.extend(digits.flat_map(u16::to_be_bytes));
}

/// A NUMERIC as the server sent it.
pub(crate) struct Numeric<'a> {
    weight: i32,
    sign: u16,
    scale: u16,
    digits: &'a [[u8; 2]],
}

impl<'a> Numeric<'a> {
    #[inline]
    pub(crate) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let ([count, weight, sign, scale, digits @ ..], []) = bytes.as_chunks::<2>() else { return None };
        let [count, sign, scale] = [*count, *sign, *scale].map(u16::from_be_bytes);
        let is_valid = usize::from(count) == digits.len()
            && scale <= MAX_SCALE
            && digits.iter().all(|digit| u16::from_be_bytes(*digit) < BASE);
        is_valid.then(|| Self { weight: i16::from_be_bytes(*weight).into(), sign, scale, digits })
    }

    /// The value for a narrow decimal column, unless that would lose digits.
    #[inline]
    pub(crate) fn to_scaled(&self, scale: u16) -> Option<Value<'static>> {
        if !self.is_finite() {
            return self.special().filter(|name| *name == b"NaN").map(Value::WideDecimal);
        }
        let mut magnitude = 0_u128;
        for (place, digit) in (0..).zip(self.digits) {
            let (digit, power) = (u16::from_be_bytes(*digit), 4 * (self.weight - place) + i32::from(scale));
            let term = match u32::try_from(power) {
                Ok(power) => 10_u128.checked_pow(power)?.checked_mul(digit.into())?,
                Err(_) => {
                    let unit = POWERS_OF_TEN[power.unsigned_abs().min(4) as usize];
                    digit.is_multiple_of(unit).then_some(digit / unit)?.into()
                }
            };
            magnitude = magnitude.checked_add(term)?;
        }
        let magnitude = i128::try_from(magnitude).ok()?;
        Some(Value::Decimal { unscaled: if self.sign == NEGATIVE { -magnitude } else { magnitude }, scale })
    }

    /// The value as the server would print it.
    pub(crate) fn to_text<'t>(&self, text: &'t mut Vec<u8>) -> Option<Value<'t>> {
        if !self.is_finite() {
            return self.special().map(Value::WideDecimal);
        }
        text.clear();
        text.extend((self.sign == NEGATIVE).then_some(b'-'));
        let whole = (0..=self.weight).rev().flat_map(|power| self.characters(power));
        let start = text.len();
        text.extend(whole.skip_while(|character| *character == b'0'));
        if text.len() == start {
            text.push(b'0');
        }
        text.extend((self.scale > 0).then_some(b'.'));
        text.extend((1..).flat_map(|power| self.characters(-power)).take(self.scale.into()));
        Some(Value::WideDecimal(text))
    }

    /// The four characters of the digit that counts 10,000 to the `power`.
    fn characters(&self, power: i32) -> [u8; 4] {
        let digit = usize::try_from(self.weight - power).ok().and_then(|place| self.digits.get(place));
        let digit = digit.map_or(0, |digit| u16::from_be_bytes(*digit));
        [1000, 100, 10, 1].map(|unit| b'0' + (digit / unit % 10) as u8)
    }

    fn is_finite(&self) -> bool {
        matches!(self.sign, POSITIVE | NEGATIVE)
    }

    fn special(&self) -> Option<&'static [u8]> {
        SPECIALS.iter().find(|(sign, _)| *sign == self.sign).map(|(_, name)| *name)
    }
}
