//! Table cases, and the laws of `laws/` on seeded input.

mod conversions;
mod encoder;
mod inference;
mod laws;
mod numbers;
mod one_value;
mod properties;
mod scanner;
mod sql;
mod text;
mod times;
