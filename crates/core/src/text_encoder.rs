//! Rows as delimited text: each database's COPY dialect, and CSV.

use wide::u8x16;

use crate::appender::Appender;
use crate::batch::{Kind, Span};
use crate::print::{self, BinaryStyle, Style};
use crate::{ColumnValues, Encode, Rows};

/// How a text value is kept apart from the syntax around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Always in quotes, with the escape before each quote, escape, delimiter and LF. Vertica's way.
    Enclosed {
        /// Goes around the value.
        quote: u8,
        /// Makes the next byte literal.
        escape: u8,
    },
    /// Never in quotes, with the escape before each escape, delimiter, CR and LF. The NULL marker must not be empty.
    Escaped {
        /// Makes the next byte literal.
        escape: u8,
        /// Whether CR and LF then become the letters `r` and `n`, as PostgreSQL prefers. The NULL marker must then be
        /// the escape and some other letter.
        line_breaks_as_letters: bool,
    },
    /// In quotes only where needed, as in RFC 4180.
    Csv {
        /// Goes around the value.
        quote: u8,
        /// Goes before each quote and escape in it. With none, quotes are doubled.
        escape: Option<u8>,
    },
}

/// A form of delimited text. Rows end in LF. The delimiter, quote and escape are distinct ASCII bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TextDialect {
    /// Goes between fields.
    pub delimiter: u8,
    /// Written for NULL, as it is. Text that equals it, in any case, is quoted or escaped.
    /// It holds no delimiter, quote or line break, and an escape only before an ordinary byte, as in `\N`.
    pub null: Vec<u8>,
    /// How text is protected.
    pub quoting: Quoting,
    /// How the other values are spelled.
    pub style: Style,
    /// Whether a number or time may keep the plain spelling that its source gave it, such as `1.5` at scale 2.
    /// That is faster, and all the same to a database.
    pub keep_spelling: bool,
    /// Whether each row starts with a field that holds its [`line`](Rows::line).
    pub line_numbers: bool,
    /// Whether a row that would be an empty line gets a delimiter, so that it is not skipped.
    pub mark_empty_rows: bool,
}

impl TextDialect {
    /// RFC 4180, with NULL as a bare empty field.
    pub fn csv() -> TextDialect {
        TextDialect {
            delimiter: b',',
            null: Vec::new(),
            quoting: Quoting::Csv { quote: b'"', escape: None },
            style: Style::ISO,
            keep_spelling: false,
            line_numbers: false,
            mark_empty_rows: false,
        }
    }
}

/// How one column's cells are written.
#[derive(Clone, Copy)]
enum Route {
    Text,
    Copy,
    Print,
    /// Printed and then treated as text, because the result may clash with the dialect.
    PrintAsText,
}

/// Writes rows in a [`TextDialect`].
#[derive(Clone, Debug)]
pub struct TextEncoder {
    dialect: TextDialect,
    /// The bytes that cannot stand bare in a value, each repeated across a vector.
    specials: [u8x16; 5],
    values_clash: bool,
    printed: Vec<u8>,
}

impl TextEncoder {
    /// An encoder for the dialect.
    pub fn new(dialect: TextDialect) -> TextEncoder {
        let delimiter = dialect.delimiter;
        let specials = match dialect.quoting {
            Quoting::Enclosed { quote, escape } => [delimiter, quote, escape, b'\n', b'\n'],
            Quoting::Escaped { escape, .. } => [delimiter, escape, escape, b'\n', b'\r'],
            Quoting::Csv { quote, escape } => [delimiter, quote, escape.unwrap_or(quote), b'\n', b'\r'],
        };
        let may_be_in_value = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.: ".contains(byte);
        let null_may_be_value = !dialect.null.is_empty() && dialect.null.iter().all(may_be_in_value);
        let values_clash = specials.iter().any(may_be_in_value) || null_may_be_value;
        TextEncoder { dialect, specials: specials.map(u8x16::splat), values_clash, printed: Vec::new() }
    }

    /// Appends a row of text values, such as a header. `None` is NULL.
    pub fn encode_fields<'a>(&self, fields: impl IntoIterator<Item = Option<&'a [u8]>>, out: &mut Vec<u8>) {
        let mut out = Appender::short(out);
        let row_start = out.len();
        for field in fields {
            match field {
                Some(text) => self.text(text, Span::new(0, text.len()), &mut out),
                None => out.extend_from_slice(&self.dialect.null),
            }
            out.push(self.dialect.delimiter);
        }
        self.end_row(row_start, &mut out);
        out.finish();
    }

    /// Appends one row, even a rejected one.
    pub fn encode_row(&mut self, rows: &Rows<'_>, row: usize, out: &mut Vec<u8>) {
        self.encode_rows(rows, std::iter::once(row), Appender::short(out));
    }

    #[inline]
    fn encode_rows(&mut self, rows: &Rows<'_>, indexes: impl Iterator<Item = usize>, mut appender: Appender<'_>) {
        let columns: Vec<_> = rows.columns().map(|column| (self.route(&column), column)).collect();
        let (delimiter, out) = (self.dialect.delimiter, &mut appender);
        let (always_quoted, quote) = match self.dialect.quoting {
            Quoting::Enclosed { quote, .. } => (true, quote),
            Quoting::Escaped { .. } | Quoting::Csv { .. } => (false, delimiter),
        };
        for row in indexes {
            let row_start = out.len();
            if self.dialect.line_numbers {
                print::unsigned(rows.line(row), out);
                out.push(delimiter);
            }
            for (route, column) in &columns {
                let span = column.spans[row];
                if let Some(block) = self.short_and_bare(*route, rows.bytes, span) {
                    let is_quoted = always_quoted && matches!(route, Route::Text);
                    push_short_field(block, span.len(), (quote, is_quoted), delimiter, out);
                    continue;
                }
                match route {
                    _ if span.is_null() => {
                        for byte in &self.dialect.null {
                            out.push(*byte);
                        }
                    }
                    Route::Text => self.text(rows.bytes, span, out),
                    Route::Copy => out.extend_from_slice(&rows.bytes[span.range()]),
                    Route::Print => out.lend(|out| print::append(column.value(row), &self.dialect.style, out)),
                    Route::PrintAsText => out.lend(|out| self.print_as_text(column, row, out)),
                }
                out.push(delimiter);
            }
            self.end_row(row_start, out);
        }
        appender.finish();
    }

    /// The 32 bytes from the start of a cell that is shorter than that and can go as it is, as most can.
    #[inline(always)]
    fn short_and_bare<'b>(&self, route: Route, bytes: &'b [u8], span: Span) -> Option<&'b [u8; 32]> {
        let len = span.len();
        let block = bytes.get(span.start as usize..)?.first_chunk::<32>().filter(|_| (1..32).contains(&len))?;
        let is_bare = match (route, block.as_chunks::<16>().0) {
            (Route::Copy, _) => true,
            (Route::Text, [low, high]) => {
                let specials = self.specials_in(low) | self.specials_in(high) << 16;
                specials << (32 - len) == 0 && len != self.dialect.null.len()
            }
            _ => false,
        };
        is_bare.then_some(block)
    }

    fn route(&self, column: &ColumnValues<'_>) -> Route {
        let binaries_are_alphanumeric = match self.dialect.style.binaries {
            BinaryStyle::Hex(prefix) => !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_alphanumeric()),
            BinaryStyle::Base64 => false,
        };
        match column.kind {
            Kind::Text => Route::Text,
            Kind::Binary if !binaries_are_alphanumeric => Route::PrintAsText,
            _ if self.values_clash => Route::PrintAsText,
            _ if column.plain && self.dialect.keep_spelling => Route::Copy,
            _ => Route::Print,
        }
    }

    /// Turns the delimiter after a row's last field into its line end.
    #[inline(always)]
    fn end_row(&self, row_start: usize, out: &mut Appender<'_>) {
        let is_empty = out.len() <= row_start + 1;
        if out.len() > row_start && !(is_empty && self.dialect.mark_empty_rows) {
            out.truncate(out.len() - 1);
        }
        out.push(b'\n');
    }

    #[inline(never)]
    fn print_as_text(&mut self, column: &ColumnValues<'_>, row: usize, out: &mut Appender<'_>) {
        self.printed.clear();
        print::value(column.value(row), &self.dialect.style, &mut self.printed);
        let (start, span) = (out.len(), Span::new(0, self.printed.len()));
        // Quotes around a number are for those that need them, also where text always has them.
        if self.is_null_marker(&self.printed) || !self.copy_if_bare(&self.printed, span, out) {
            out.truncate(start);
            self.text(&self.printed, span, out);
        }
    }

    #[inline(always)]
    fn is_null_marker(&self, text: &[u8]) -> bool {
        text.len() == self.dialect.null.len() && text.eq_ignore_ascii_case(&self.dialect.null)
    }

    /// Appends the text at `span`. The bytes after it are read too, but never show in the output.
    #[inline(always)]
    fn text(&self, bytes: &[u8], span: Span, out: &mut Appender<'_>) {
        let is_null_marker = span.len() == self.dialect.null.len() && self.is_null_marker(&bytes[span.range()]);
        match self.dialect.quoting {
            Quoting::Enclosed { quote, escape } => {
                out.push(quote);
                if is_null_marker {
                    self.unlike_null_marker(bytes, span, escape, out);
                }
                self.copy_escaping(bytes, span, out, |byte, out| out.extend_from_slice(&[escape, byte]));
                out.push(quote);
            }
            Quoting::Escaped { escape, line_breaks_as_letters } => {
                if is_null_marker {
                    self.unlike_null_marker(bytes, span, escape, out);
                }
                self.copy_escaping(bytes, span, out, |byte, out| match byte {
                    b'\n' if line_breaks_as_letters => out.extend_from_slice(&[escape, b'n']),
                    b'\r' if line_breaks_as_letters => out.extend_from_slice(&[escape, b'r']),
                    _ => out.extend_from_slice(&[escape, byte]),
                });
            }
            Quoting::Csv { quote, escape } => {
                let start = out.len();
                if is_null_marker || span.len() == 0 || !self.copy_if_bare(bytes, span, out) {
                    out.truncate(start);
                    out.push(quote);
                    self.copy_escaping(bytes, span, out, |byte, out| {
                        if byte == quote || Some(byte) == escape {
                            out.push(escape.unwrap_or(quote));
                        }
                        out.push(byte);
                    });
                    out.push(quote);
                }
            }
        }
    }

    /// Puts an escape before text that reads like the NULL marker, unless it is about to get one anyway.
    #[inline(always)]
    fn unlike_null_marker(&self, bytes: &[u8], span: Span, escape: u8, out: &mut Appender<'_>) {
        if span.len() > 0 && self.specials_in(&block_at(bytes, span.start as usize)) & 1 == 0 {
            out.push(escape);
        }
    }

    #[inline(always)]
    fn specials_in(&self, block: &[u8; 16]) -> u32 {
        let block = u8x16::from_array(*block);
        let [a, b, c, d, e] = self.specials.map(|special| block.simd_eq(special));
        (a | b | c | d | e).to_bitmask()
    }

    /// Copies text up to its first special byte or its end, and returns where that is.
    #[inline(always)]
    fn copy_bare_run(&self, bytes: &[u8], mut at: usize, end: usize, out: &mut Appender<'_>) -> usize {
        loop {
            let block = block_at(bytes, at);
            let run = ((self.specials_in(&block) | 1 << 16).trailing_zeros() as usize).min(end - at);
            out.push_prefix(&block, run);
            at += run;
            if run < 16 {
                return at;
            }
        }
    }

    #[inline(always)]
    fn copy_if_bare(&self, bytes: &[u8], span: Span, out: &mut Appender<'_>) -> bool {
        self.copy_bare_run(bytes, span.start as usize, span.end as usize, out) == span.end as usize
    }

    #[inline(always)]
    fn copy_escaping(&self, bytes: &[u8], span: Span, out: &mut Appender<'_>, special: impl Fn(u8, &mut Appender<'_>)) {
        let (mut at, end) = (span.start as usize, span.end as usize);
        loop {
            at = self.copy_bare_run(bytes, at, end, out);
            if at == end {
                return;
            }
            out.lend(|out| special(bytes[at], out));
            at += 1;
        }
    }
}

/// Appends the first `len` bytes of a block and a delimiter, without a branch: a quote that is not wanted is written
/// over.
#[inline(always)]
fn push_short_field(
    block: &[u8; 32],
    len: usize,
    (quote, is_quoted): (u8, bool),
    delimiter: u8,
    out: &mut Appender<'_>,
) {
    let (start, quotes) = (out.len(), usize::from(is_quoted));
    // The remainder changes nothing, but shows the compiler that every index is in bounds.
    let end = quotes + len % 32;
    let room = out.room(35);
    room[0] = quote;
    room[quotes..quotes + 32].copy_from_slice(block);
    room[end] = quote;
    room[end + quotes] = delimiter;
    out.truncate(start + end + quotes + 1);
}

#[inline(always)]
fn block_at(bytes: &[u8], at: usize) -> [u8; 16] {
    let rest = &bytes[at..];
    rest.first_chunk().copied().unwrap_or_else(|| {
        let mut block = [0; 16];
        block[..rest.len()].copy_from_slice(rest);
        block
    })
}

impl Encode for TextEncoder {
    fn encode(&mut self, rows: &Rows<'_>, out: &mut Vec<u8>) {
        self.encode_rows(rows, rows.kept(), Appender::long(out));
    }
}
