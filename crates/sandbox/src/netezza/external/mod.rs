//! Transient external tables, whose data travels over the connection. The name in the SQL is only ever echoed.

mod fields;
mod load;
mod log;
mod options;
mod stream;
mod style;
mod unload;

use std::time::Duration;

use log::Log;
use stream::Blocks;

use super::wire::Link;
use crate::error::Result;
use crate::interrupt::Interrupt;

// The status that opens each frame of a transfer.
const DATA: i32 = 1;
const ERROR: i32 = 2;
const DONE: i32 = 3;

/// What a load has left for later, under the readings in which it does.
#[derive(Default)]
pub(super) struct Aftermath {
    log: Option<Log>,
    /// The data of a failed load, and how long to leave it unread.
    unread: Option<(Blocks, Duration)>,
}

impl Aftermath {
    pub(super) fn send_logs(&mut self, link: &mut Link) -> Result<()> {
        self.log.take().map_or(Ok(()), |log| log.send(link))
    }

    pub(super) fn drain(&mut self, link: &mut Link, interrupt: &Interrupt) -> Result<()> {
        let Some((mut blocks, pause)) = self.unread.take() else { return Ok(()) };
        // A cancel only cuts the pause short, since the statement is over.
        let _ = interrupt.sleep(pause);
        blocks.drain(link)
    }
}
