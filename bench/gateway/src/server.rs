//! Child processes that listen on loopback.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Result;

const START_WITHIN: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_micros(100);

/// Dropping it stops the process, and waits for it.
pub struct Server(Child);

impl Server {
    /// Waits until the command listens on `address`.
    pub fn start(command: &mut Command, address: SocketAddr) -> Result<Self> {
        let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let mut server = Self(child.map_err(|error| format!("{command:?}: {error}"))?);
        let deadline = Instant::now() + START_WITHIN;
        while TcpStream::connect(address).is_err() {
            if server.0.try_wait()?.is_some() || Instant::now() > deadline {
                return Err(format!("{command:?} never listened on {address}").into());
            }
            sleep(POLL);
        }
        Ok(server)
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Ok(None) = self.0.try_wait() {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process};
                let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
            }
            let _ = self.0.wait();
        }
    }
}

/// A port of loopback that was free a moment ago.
pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}
