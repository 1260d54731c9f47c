//! Without namespaces, the keeper is asked about each `connect`, and on older kernels about each signal.

use std::fs::{self, File};
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use libc::{c_int, seccomp_notif};
use rustix::io::Errno;
use rustix::process::Pid;

use super::sys::{self, Verdict};
use super::tree::{self, Process};

/// The proxy's backlog is full if this passes.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct Broker {
    notifications: OwnedFd,
    proxy: Option<SocketAddr>,
}

impl Broker {
    pub(super) fn new(notifications: OwnedFd, proxy: Option<SocketAddr>) -> Self {
        Self { notifications, proxy }
    }

    /// Answers one waiting call. Receiving and replying fail only if the caller has gone.
    pub(super) fn answer(&self) {
        let Ok(call) = sys::receive_call(self.as_fd()) else { return };
        let verdict = if libc::c_long::from(call.data.nr) == libc::SYS_connect {
            self.connect(&call).unwrap_or(Verdict::Fail(Errno::NETUNREACH))
        } else {
            judge_signal(call.data.args[0] as c_int)
        };
        let _ = sys::reply(self.as_fd(), call.id, verdict);
    }

    /// Swaps the caller's socket for one that is connected to the proxy. The call itself never runs, so changing
    /// the address after it was read gains nothing.
    fn connect(&self, call: &seccomp_notif) -> io::Result<Verdict> {
        let [socket, address, length, ..] = call.data.args;
        let mut bytes = vec![0; (length as u32 as usize).min(size_of::<libc::sockaddr_in6>())];
        File::open(format!("/proc/{}/mem", call.pid))?.read_exact_at(&mut bytes, address)?;
        let Some(proxy) = parse_address(&bytes).filter(|asked| Some(*asked) == self.proxy) else {
            return Ok(Verdict::Fail(Errno::NETUNREACH));
        };
        let about = fs::read_to_string(format!("/proc/{}/fdinfo/{}", call.pid, socket as c_int))?;
        let flags =
            about.lines().find_map(|line| c_int::from_str_radix(line.strip_prefix("flags:")?.trim(), 8).ok());
        let flags = flags.unwrap_or_default();
        let stream = TcpStream::connect_timeout(&proxy, CONNECT_TIMEOUT)?;
        stream.set_nodelay(true)?;
        stream.set_nonblocking(flags & libc::O_NONBLOCK != 0)?;
        sys::replace_descriptor(
            self.as_fd(),
            call.id,
            socket as u32,
            stream.as_fd(),
            flags & libc::O_CLOEXEC,
        )?;
        Ok(Verdict::Done)
    }
}

impl AsFd for Broker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.notifications.as_fd()
    }
}

/// `target` is as for kill(2). It is held in a register, so it cannot change after this check.
fn judge_signal(target: c_int) -> Verdict {
    let id = Pid::from_raw(target.saturating_abs());
    match target {
        0 => Verdict::Proceed,
        -1 => Verdict::Fail(Errno::PERM),
        ..0 if tree::descendants().iter().any(|process| process.group == id) => Verdict::Proceed,
        ..0 => Verdict::Fail(Errno::SRCH),
        1.. => match id.and_then(Process::find) {
            Some(process) if process.is_ours() => Verdict::Proceed,
            Some(_) => Verdict::Fail(Errno::PERM),
            None => Verdict::Fail(Errno::SRCH),
        },
    }
}

/// A `sockaddr_in` or `sockaddr_in6`.
fn parse_address(bytes: &[u8]) -> Option<SocketAddr> {
    let (family, rest) = bytes.split_first_chunk()?;
    let (port, rest) = rest.split_first_chunk()?;
    let ip = match c_int::from(u16::from_ne_bytes(*family)) {
        libc::AF_INET => IpAddr::from(*rest.first_chunk::<4>()?),
        libc::AF_INET6 => IpAddr::from(*rest.get(4..)?.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes(*port)))
}
