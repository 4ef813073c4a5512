//! A server's messages, built by hand.

pub(crate) const FILE_NAME: &str = "/bulkwire/stream";

pub(crate) fn int(number: i32) -> Vec<u8> {
    number.to_be_bytes().into()
}

fn cstr(text: &str) -> Vec<u8> {
    [text.as_bytes(), b"\0"].concat()
}

fn counted(bytes: &[u8]) -> Vec<u8> {
    [&int(bytes.len() as i32), bytes].concat()
}

pub(crate) fn header(tag: u8, length: i32) -> Vec<u8> {
    [vec![tag], int(1), int(length)].concat()
}

pub(crate) fn frame(tag: u8, body: &[u8]) -> Vec<u8> {
    [&header(tag, body.len() as i32), body].concat()
}

pub(crate) fn ready() -> Vec<u8> {
    frame(b'Z', b"")
}

/// The tag, then ReadyForQuery.
pub(crate) fn complete(tag: &str) -> Vec<u8> {
    [frame(b'C', &cstr(tag)), ready()].concat()
}

pub(crate) fn error(text: &str) -> Vec<u8> {
    frame(b'E', &cstr(&format!("ERROR:  {text}\n")))
}

/// The error, then ReadyForQuery.
pub(crate) fn refusal(text: &str) -> Vec<u8> {
    [error(text), ready()].concat()
}

/// Each column is a name, a type and a modifier.
pub(crate) fn description(columns: &[(&str, i32, i32)]) -> Vec<u8> {
    let mut body = (columns.len() as i16).to_be_bytes().to_vec();
    for (name, oid, modifier) in columns {
        body.extend([cstr(name), int(*oid), vec![0, 0], int(*modifier), vec![0]].concat());
    }
    [frame(b'P', b"blank\0"), frame(b'T', &body)].concat()
}

pub(crate) fn text_row(values: &[Option<&str>]) -> Vec<u8> {
    let mut body = vec![0; values.len().div_ceil(8)];
    for (index, value) in values.iter().enumerate() {
        if let Some(text) = value {
            body[index / 8] |= 0x80 >> (index % 8);
            body.extend([&int(text.len() as i32 + 4), text.as_bytes()].concat());
        }
    }
    frame(b'D', &body)
}

/// Each field is a type, a size, a true size, an offset, a bit in the bitmap, and a fixed size or 0.
pub(crate) fn layout(fixed_bytes: i32, fields: &[[i32; 6]]) -> Vec<u8> {
    let mut numbers = vec![1, 1, 1, 2, 0, 0, fixed_bytes, 65_535, fields.len() as i32];
    for (index, [ty, size, true_size, offset, bit, fixed]) in fields.iter().copied().enumerate() {
        numbers.extend([ty, size, true_size, offset, bit, index as i32, 1, fixed, 0]);
    }
    numbers.extend([0, 0]);
    frame(b'X', &numbers.into_iter().flat_map(int).collect::<Vec<_>>())
}

pub(crate) fn binary_row(record: &[u8]) -> Vec<u8> {
    frame(b'Y', &counted(record))
}

pub(crate) fn load_request(name: &str) -> Vec<u8> {
    [header(b'l', 0), cstr(name), int(1)].concat()
}

pub(crate) fn unload_offer(name: &str) -> Vec<u8> {
    let length = (name.len() as i16).to_be_bytes().to_vec();
    [header(b'u', 0), vec![0, 1, 0, 0], int(8192), vec![0; 16], length, name.into()].concat()
}

pub(crate) fn block(data: &[u8]) -> Vec<u8> {
    [int(1), counted(data)].concat()
}

pub(crate) fn log(directory: &str, kind: i32, blocks: &[&[u8]]) -> Vec<u8> {
    let start = [header(b'e', directory.len() as i32 + 1), cstr(directory), cstr("T.ADMIN.DB"), int(kind)].concat();
    [start, blocks.iter().flat_map(|block| counted(block)).collect(), int(0)].concat()
}
