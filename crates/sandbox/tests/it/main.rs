//! The sandbox as a client sees it, over loopback.

mod vertica;
