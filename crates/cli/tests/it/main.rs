//! Runs the real program in a scratch folder, against servers on loopback.

#[macro_use]
mod support;

mod command_line;
mod copy;
mod create;
mod files;
mod folders;
mod formats;
mod hooks;
mod load;
mod load_id;
mod modes;
mod netezza;
mod nodes;
mod postgres;
mod readings;
mod rivals;
mod stage;
mod stage_dir;
#[cfg(all(unix, any(feature = "cloud", feature = "hdfs")))]
mod stores;
#[cfg(unix)]
mod sweep;
mod unload;
mod upload;
mod vertica;
