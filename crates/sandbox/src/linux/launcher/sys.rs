//! The system calls that have no safe wrapper. All but `landlock_abi` are for the launcher, which has one thread.
#![allow(unsafe_code, reason = "raw system calls")]

use std::fs::File;
use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::{null, null_mut};

use libc::{c_int, c_long};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType};
use rustix::process::{DumpableBehavior, Pid, set_dumpable_behavior};
use rustix::thread::UnshareFlags;

/// Requests to stop, and news of children, read from a descriptor instead of interrupting.
pub(super) struct Signals(File);

/// The answer to a call that a filter held.
pub(super) enum Verdict {
    /// Let it run.
    Proceed,
    /// Report success without running it.
    Done,
    Fail(Errno),
}

impl Signals {
    /// After a fork, the child reads its own signals from the same descriptor.
    pub(super) fn catch() -> io::Result<Self> {
        let set = set_mask(&[libc::SIGCHLD, libc::SIGTERM, libc::SIGINT, libc::SIGHUP])?;
        // SAFETY: no handler is installed, `set` is initialised, and the new descriptor has no other owner.
        unsafe {
            // If it were inherited as ignored, children would leave no status.
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
            Ok(Self(File::from_raw_fd(check(libc::signalfd(-1, &set, libc::SFD_CLOEXEC))?)))
        }
    }

    pub(super) fn release() -> io::Result<()> {
        set_mask(&[]).map(drop)
    }

    /// Waits for a signal and returns its number.
    pub(super) fn next(&self) -> io::Result<c_int> {
        let mut record = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut record)?;
        Ok(c_int::from_ne_bytes([record[0], record[1], record[2], record[3]]))
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn set_mask(signals: &[c_int]) -> io::Result<libc::sigset_t> {
    // SAFETY: all zeroes is the empty set, and each pointer is to that live set.
    unsafe {
        let mut set = zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, *signal);
        }
        check(libc::sigprocmask(libc::SIG_SETMASK, &set, null_mut())).map(|_| set)
    }
}

/// 0 where Landlock is missing or turned off.
pub(in crate::linux) fn landlock_abi() -> u8 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no attributes.
    let abi = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, null::<u8>(), 0_usize, VERSION) };
    u8::try_from(abi).unwrap_or(0)
}

/// The child's id in the parent, and `None` in the child.
pub(super) fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: with one thread, no lock is held that the child could wait for.
    check(unsafe { libc::fork() }).map(Pid::from_raw)
}

pub(super) fn unshare(kinds: UnshareFlags) -> io::Result<()> {
    // SAFETY: the hazard is a descriptor table that other threads do not share, and there are no other threads.
    Ok(unsafe { rustix::thread::unshare_unsafe(kinds) }?)
}

/// Exits with the same code, or of the same signal.
pub(super) fn exit_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        // A core dump would be the launcher's, and hold the server's secrets.
        let _ = set_dumpable_behavior(DumpableBehavior::NotDumpable);
        // SAFETY: no handler is installed, and neither call takes a pointer.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::raise(signal);
        }
        let _ = Signals::release();
    }
    std::process::exit(status.code().unwrap_or(super::FAILED))
}

pub(super) fn close_others_on_exec() -> io::Result<()> {
    // SAFETY: this only sets a flag, so every descriptor stays valid for its owner.
    check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

pub(super) fn raise_loopback() -> io::Result<()> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: all zeroes is a valid `ifreq`, which is what this request reads.
    unsafe {
        let mut request: libc::ifreq = zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as libc::Ioctl, &request)).map(drop)
    }
}

pub(super) fn make_read_only(mount: &OwnedFd, with_those_below: bool) -> io::Result<()> {
    let change =
        libc::mount_attr { attr_set: libc::MOUNT_ATTR_RDONLY, attr_clr: 0, propagation: 0, userns_fd: 0 };
    let flags = libc::AT_EMPTY_PATH | if with_those_below { libc::AT_RECURSIVE } else { 0 };
    let size = size_of_val(&change);
    // SAFETY: the path is a C string, and `change` is live and of the size given.
    check(unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount.as_raw_fd(), c"".as_ptr(), flags, &change, size)
    })
    .map(drop)
}

/// Installs a filter and returns the descriptor on which the calls that it holds arrive.
pub(super) fn apply_asking_filter(program: &[seccompiler::sock_filter]) -> io::Result<OwnedFd> {
    let len = program.len().try_into().map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut().cast() };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_NEW_LISTENER);
    // SAFETY: both `sock_filter`s have the kernel's layout, it only reads them, and the descriptor is new.
    unsafe {
        Ok(OwnedFd::from_raw_fd(check(libc::syscall(libc::SYS_seccomp, mode, flags, &program))? as RawFd))
    }
}

pub(super) fn receive_call(notifications: BorrowedFd<'_>) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the request fills a `seccomp_notif`, which it requires to be all zeroes.
    unsafe {
        let mut call: libc::seccomp_notif = zeroed();
        check(libc::ioctl(notifications.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)).map(|_| call)
    }
}

pub(super) fn reply(notifications: BorrowedFd<'_>, id: u64, verdict: Verdict) -> io::Result<()> {
    let (error, flags) = match verdict {
        Verdict::Proceed => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
        Verdict::Done => (0, 0),
        Verdict::Fail(errno) => (-errno.raw_os_error(), 0),
    };
    let mut reply = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: the request takes a `seccomp_notif_resp`.
    check(unsafe { libc::ioctl(notifications.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) })
        .map(drop)
}

/// Makes descriptor `number` of the held caller a copy of ours.
pub(super) fn replace_descriptor(
    notifications: BorrowedFd<'_>,
    id: u64,
    number: u32,
    ours: BorrowedFd<'_>,
    flags: c_int,
) -> io::Result<()> {
    let request = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SETFD as u32,
        srcfd: ours.as_raw_fd().unsigned_abs(),
        newfd: number,
        newfd_flags: flags.unsigned_abs(),
    };
    // SAFETY: the request reads a `seccomp_notif_addfd`.
    check(unsafe { libc::ioctl(notifications.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request) })
        .map(drop)
}

fn check<T: Copy + Into<c_long>>(result: T) -> io::Result<T> {
    if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
