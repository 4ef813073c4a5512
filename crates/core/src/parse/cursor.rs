//! Steps through the text of one value.

/// The text that is left. Each method takes what it names off the front, or else nothing.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub(super) &'a [u8]);

impl<'a> Text<'a> {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| bytes.contains(first))?;
        self.0 = rest;
        Some(*first)
    }

    pub(super) fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|byte| wanted(byte)).count());
        taken
    }

    pub(super) fn digits(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_digit)
    }

    pub(super) fn letters(&mut self) -> &'a [u8] {
        self.take_while(u8::is_ascii_alphabetic)
    }

    pub(super) fn spaces(&mut self) -> &mut Self {
        self.take_while(|byte| *byte == b' ');
        self
    }

    /// Whether a minus sign comes next. A plus sign is taken too.
    pub(super) fn minus(&mut self) -> bool {
        self.one_of(b"+-") == Some(b'-')
    }

    /// Takes spaces and then one of the words, in any case, and returns its index.
    pub(super) fn word(&mut self, words: &[&str]) -> Option<usize> {
        self.attempt(|text| {
            let found = text.spaces().letters();
            words.iter().position(|word| found.eq_ignore_ascii_case(word.as_bytes()))
        })
    }

    /// A number of `min` to `max` digits, where `max` is at most 18.
    pub(super) fn number(&mut self, min: usize, max: usize) -> Option<i64> {
        self.attempt(|text| Some(text.digits()).filter(|digits| (min..=max).contains(&digits.len())).map(value_of))
    }

    /// The decimals of a second, in nanoseconds. The last digit is made odd if any beyond it are not zero, so that
    /// their loss shows.
    pub(super) fn nanoseconds(&mut self) -> i64 {
        let digits = self.attempt(|text| text.one_of(b".,").map(|_| text.digits()).filter(|digits| !digits.is_empty()));
        let digits = digits.unwrap_or_default();
        let (kept, beyond) = digits.split_at(digits.len().min(9));
        (value_of(kept) * 10_i64.pow(9 - kept.len() as u32)) | i64::from(beyond.iter().any(|digit| *digit != b'0'))
    }

    /// Runs `read`, and puts the text back if it fails.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = *self;
        read(self).or_else(|| {
            *self = before;
            None
        })
    }
}

/// The value of at most 18 digits.
pub(super) fn value_of(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'))
}
