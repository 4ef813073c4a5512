//! The transport against servers that the tests start on loopback.

mod settings;
mod tls;
mod wire;

use bulkwire_transport::Settings;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

/// Serves one connection with `script`, and returns the port.
async fn serve<F>(script: impl FnOnce(TcpStream) -> F + Send + 'static) -> (u16, JoinHandle<F::Output>)
where
    F: Future<Output: Send + 'static> + Send,
{
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    (port, tokio::spawn(async move { script(listener.accept().await.unwrap().0).await }))
}

fn settings(port: u16, query: &str) -> Settings {
    Settings::parse(&format!("vertica://127.0.0.1:{port}?{query}"), &[], |_| None).unwrap()
}
