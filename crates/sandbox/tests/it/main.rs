//! The sandbox as a client sees it, over loopback.

mod netezza;
mod support;
mod upsert;
mod vertica;
