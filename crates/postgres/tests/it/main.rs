//! The client against a real server, which `scripts/with-postgres` starts, and against scripted ones.

mod bad_replies;
mod catalog;
mod copy;
mod login;
mod read;
mod server;
mod values;
