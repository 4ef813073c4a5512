//! A server's bytes, as a socket hands them over.

use std::fmt::Debug;

use arbitrary::Unstructured;
use bulkwire_transport::message::{Frame, put_frame, take_frame};
use bulkwire_transport::{ProtocolError, sanitize};
use bytes::BytesMut;

use crate::laws::pick;

/// The size of the pieces in which bytes arrive.
pub(crate) fn any_piece_size(source: &mut Unstructured<'_>) -> usize {
    source.int_in_range(1..=64).unwrap_or(1)
}

/// A short stretch of the input, whose length the input gives.
pub(crate) fn any_bytes<'a>(source: &mut Unstructured<'a>) -> &'a [u8] {
    let len = source.arbitrary::<u8>().unwrap_or_default();
    source.bytes(source.len().min(len.into())).unwrap_or_default()
}

/// What `take` makes of bytes that arrive in pieces, up to and including its first error.
pub(crate) fn take_all<T>(
    bytes: &[u8],
    piece_size: usize,
    mut take: impl FnMut(&mut BytesMut) -> Result<Option<T>, ProtocolError>,
) -> Vec<Result<T, ProtocolError>> {
    let (mut input, mut taken) = (BytesMut::new(), Vec::new());
    for piece in bytes.chunks(piece_size) {
        input.extend_from_slice(piece);
        while let Some(next) = take(&mut input).transpose() {
            taken.push(next);
            assert!(taken.len() <= bytes.len(), "a message takes up no bytes");
            if let Some(Err(error)) = taken.last() {
                assert_printable(&error.to_string());
                return taken;
            }
        }
    }
    taken
}

/// The messages of well-framed bodies and then raw bytes, which must be the same however they arrive.
pub(crate) fn framed_messages<T: Debug + PartialEq>(
    input: &[u8],
    max_body_bytes: fn(u8) -> usize,
    parse: fn(&Frame) -> Result<T, ProtocolError>,
) -> Vec<T> {
    let mut source = Unstructured::new(input);
    let (piece_size, mut bytes) = (any_piece_size(&mut source), BytesMut::new());
    for _ in 0..pick(&mut source, &[1, 0, 3]) {
        put_frame(&mut bytes, source.arbitrary().unwrap_or_default(), &[any_bytes(&mut source)]);
    }
    bytes.extend_from_slice(source.take_rest());
    let take = |input: &mut BytesMut| take_frame(input, max_body_bytes)?.as_ref().map(parse).transpose();
    let whole = take_all(&bytes, usize::MAX, take);
    assert_eq!(take_all(&bytes, piece_size, take), whole);
    whole.into_iter().flatten().collect()
}

/// Text from a server must not be able to drive a terminal.
#[track_caller]
pub(crate) fn assert_printable(text: &str) {
    assert_eq!(sanitize(text.as_bytes()), text);
}
