//! The rules of delimited text, applied to 64 bytes at once as bit masks. Bit `i` stands for byte `i` of a block.

use super::Dialect;
use super::classify::Classify;

/// What the bytes of one block mean.
pub(super) struct Block {
    /// Where the block starts in the input.
    pub(super) offset: usize,
    /// Delimiters and record ends.
    pub(super) field_ends: u64,
    /// The first byte of each record's line end.
    pub(super) record_ends: u64,
    /// Record ends, and each LF that is data.
    pub(super) line_ends: u64,
    /// Escapes and the second of two doubled quotes: where a value differs from its bytes.
    pub(super) rewrites: u64,
    /// Bytes that follow a closing quote and should not.
    pub(super) after_quote: u64,
}

/// Walks input that starts at the start of a record.
pub(super) struct Lexer<'a, C> {
    input: &'a [u8],
    offset: usize,
    dialect: Dialect,
    classifier: C,
    /// All ones if the last block ended inside quotes.
    in_quotes: u64,
    // Each of these is 1 if the last block's last byte was such a thing.
    last_ended_field: u64,
    last_closed_quote: u64,
    last_was_escape: u64,
    last_was_cr: u64,
}

impl<'a, C: Classify> Lexer<'a, C> {
    #[inline(always)]
    pub(super) fn new(input: &'a [u8], dialect: Dialect, classifier: C) -> Self {
        Lexer {
            input,
            offset: 0,
            dialect,
            classifier,
            in_quotes: 0,
            last_ended_field: 1,
            last_closed_quote: 0,
            last_was_escape: 0,
            last_was_cr: 0,
        }
    }

    pub(super) fn in_quotes(&self) -> bool {
        self.in_quotes != 0
    }

    #[inline(always)]
    pub(super) fn next_block(&mut self) -> Option<Block> {
        let rest = self.input.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let mut padded;
        let (bytes, present) = match rest.first_chunk::<64>() {
            Some(bytes) => (bytes, u64::MAX),
            None => {
                padded = [0; 64];
                padded[..rest.len()].copy_from_slice(rest);
                (&padded, (1 << rest.len()) - 1)
            }
        };

        let escapes = match self.dialect.escape {
            Some(escape) => self.unescaped(self.classifier.mask(bytes, escape) & present),
            None => 0,
        };
        let syntax = present & !follows(escapes, &mut self.last_was_escape);
        let all_lf = self.classifier.mask(bytes, b'\n');
        let cr = if self.dialect.cr_ends_records { self.classifier.mask(bytes, b'\r') & syntax } else { 0 };
        let separators = (self.classifier.mask(bytes, self.dialect.delimiter) | all_lf | cr) & syntax;
        let quotes = match self.dialect.quote {
            Some(quote) => self.classifier.mask(bytes, quote) & syntax,
            None => 0,
        };

        let (quotes, inside) = self.pair(quotes, separators);
        self.in_quotes = ((inside as i64) >> 63) as u64;
        let separators = separators & !inside;
        self.last_ended_field = separators >> 63;
        let after_closing = follows(quotes & !inside, &mut self.last_closed_quote);
        let lf_of_crlf = all_lf & follows(cr & !inside, &mut self.last_was_cr);

        let field_ends = separators & !lf_of_crlf;
        let record_ends = field_ends & (all_lf | cr);
        let block = Block {
            offset: self.offset,
            field_ends,
            record_ends,
            line_ends: record_ends | (all_lf & !lf_of_crlf),
            rewrites: escapes | (quotes & after_closing),
            after_quote: after_closing & present & !(separators | quotes),
        };
        self.offset += 64;
        Some(block)
    }

    /// The escape bytes that are not themselves escaped.
    #[inline(always)]
    fn unescaped(&self, escapes: u64) -> u64 {
        let (mut left, mut active) = (escapes & !self.last_was_escape, 0);
        while left != 0 {
            let first = left & left.wrapping_neg();
            active |= first;
            left &= !(first | first << 1);
        }
        active
    }

    /// The quotes that open or close a field, and the bytes from each opening one up to its closing one.
    #[inline(always)]
    fn pair(&self, mut quotes: u64, separators: u64) -> (u64, u64) {
        while quotes != 0 {
            let inside = prefix_xor(quotes) ^ self.in_quotes;
            let may_open = (separators | (quotes & !inside)) << 1 | self.last_ended_field | self.last_closed_quote;
            let stray = quotes & inside & !may_open;
            if stray == 0 {
                return (quotes, inside);
            }
            // The first is data. That turns the pairing of all later ones around, so they are judged again.
            quotes ^= stray & stray.wrapping_neg();
        }
        (0, self.in_quotes)
    }
}

/// The bytes that come right after those of `mask`, carrying across blocks.
#[inline(always)]
fn follows(mask: u64, carry: &mut u64) -> u64 {
    mask << 1 | std::mem::replace(carry, mask >> 63)
}

/// Sets bit `i` if an odd number of the bits up to and including `i` are set.
#[inline(always)]
fn prefix_xor(mask: u64) -> u64 {
    [1, 2, 4, 8, 16, 32].into_iter().fold(mask, |mask, shift| mask ^ mask << shift)
}

/// Where the next record starts, given the first byte of a line end.
#[inline(always)]
pub(super) fn after_line_end(input: &[u8], end: usize) -> usize {
    match input.get(end..) {
        Some([b'\r', b'\n', ..]) => end + 2,
        _ => (end + 1).min(input.len()),
    }
}
