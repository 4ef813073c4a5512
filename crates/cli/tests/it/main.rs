//! Runs the real program in a scratch folder, against servers on loopback.

#[macro_use]
mod support;

mod command_line;
mod create;
mod files;
mod load;
mod vertica;
