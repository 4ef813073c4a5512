//! Turns values into bytes and back, with no socket, file, clock or runtime.
