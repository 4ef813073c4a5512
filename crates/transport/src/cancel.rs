//! The cancel request, which all three databases inherited from the same ancestor.

use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::timeout;

use crate::dial::connect_address;
use crate::{Error, Host};

const CANCEL_REQUEST_CODE: i32 = 80_877_102;

/// Cancelling is the last thing that an interrupted job does, so it never waits long.
const PATIENCE: Duration = Duration::from_secs(5);

/// Stops whatever statement one session is running, from any task.
#[derive(Clone)]
pub struct CancelHandle {
    address: SocketAddr,
    process_id: i32,
    secret_key: i32,
}

impl CancelHandle {
    /// Takes the session's [`Wire::address`](crate::Wire::address) and the two numbers of its BackendKeyData.
    pub fn new(address: SocketAddr, process_id: i32, secret_key: i32) -> Self {
        Self { address, process_id, secret_key }
    }

    /// The CancelRequest message.
    pub fn request(&self) -> Vec<u8> {
        [16, CANCEL_REQUEST_CODE, self.process_id, self.secret_key].map(i32::to_be_bytes).concat()
    }

    /// Sends the request on a new connection, unencrypted as the vendors' drivers do, and waits briefly for the server
    /// to take it. There is no reply: the statement either fails as cancelled, or had already finished.
    pub async fn cancel(&self) -> Result<(), Error> {
        let mut stream = connect_address(self.address, PATIENCE).await.map_err(|cause| {
            Error::Unreachable(vec![(Host { name: self.address.ip().to_string(), port: self.address.port() }, cause)])
        })?;
        stream.write_all(&self.request()).await.map_err(Error::Lost)?;
        // The server hangs up once it has acted. Returning sooner would let the request hit a later statement.
        timeout(PATIENCE, stream.read(&mut [0])).await.ok();
        Ok(())
    }
}

impl fmt::Debug for CancelHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelHandle").field("address", &self.address).finish_non_exhaustive()
    }
}
