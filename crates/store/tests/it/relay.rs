//! A loopback port that leads to a socket in a folder, as if it were far away, and counts round trips.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use super::cluster::PASSWORD;

#[derive(Clone)]
pub(crate) struct Relay {
    address: SocketAddr,
    delay: Duration,
    trips: Arc<AtomicUsize>,
    /// While this is set, the next write's `COMMIT` reaches the server after its client is cut off.
    pub(crate) cuts_next_commit: Arc<AtomicBool>,
}

impl Relay {
    /// Each round trip to the server in `folder` takes `delay` longer.
    pub(crate) fn start(folder: &Path, delay: Duration) -> Self {
        let (listener, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), folder.join(".s.PGSQL.5432"));
        let address = listener.local_addr().unwrap();
        let relay = Self { address, delay, trips: Arc::default(), cuts_next_commit: Arc::default() };
        let serving = relay.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (relay, server) = (serving.clone(), UnixStream::connect(&socket));
                thread::spawn(move || relay.carry(client, server?));
            }
        });
        relay
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://hostward:{PASSWORD}@{}/postgres?sslmode=disable", self.address)
    }

    /// How often a client has spoken again after an answer, on any connection.
    pub(crate) fn round_trips(&self) -> usize {
        self.trips.load(SeqCst)
    }

    fn carry(&self, mut client: TcpStream, server: UnixStream) -> io::Result<()> {
        client.set_nodelay(true)?;
        let (answered, (on_the_way, arrivals)) = (Arc::new(AtomicBool::new(true)), mpsc::channel());
        let (from, to, told) = (server.try_clone()?, client.try_clone()?, Arc::clone(&answered));
        thread::spawn(move || answer(from, to, &told));
        thread::spawn(move || deliver(&arrivals, server));
        let (mut buffer, mut writing) = (vec![0; 1 << 16], false);
        while let length @ 1.. = client.read(&mut buffer)? {
            self.trips.fetch_add(answered.swap(false, SeqCst).into(), SeqCst);
            if self.cuts_next_commit.load(SeqCst) {
                let text = String::from_utf8_lossy(&buffer[..length]);
                writing |= text.contains("pg_advisory");
                if writing && text.contains("COMMIT\0") && self.cuts_next_commit.swap(false, SeqCst) {
                    client.shutdown(Shutdown::Both)?;
                }
            }
            drop(on_the_way.send((Instant::now() + self.delay, buffer[..length].to_vec())));
        }
        Ok(())
    }
}

fn deliver(arrivals: &mpsc::Receiver<(Instant, Vec<u8>)>, mut server: UnixStream) -> io::Result<()> {
    for (due, bytes) in arrivals {
        thread::sleep(due.saturating_duration_since(Instant::now()));
        server.write_all(&bytes)?;
    }
    server.shutdown(Shutdown::Write)
}

/// It reads on after the client has gone, so that the server finishes what it was sent.
fn answer(mut server: UnixStream, mut client: TcpStream, answered: &AtomicBool) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = server.read(&mut buffer)? {
        answered.store(true, SeqCst);
        drop(client.write_all(&buffer[..length]));
    }
    client.shutdown(Shutdown::Both)
}
