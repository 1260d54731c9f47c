//! Sends a short answer, with at most one descriptor, over a Unix socket.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

pub(super) fn send(socket: &UnixStream, bytes: &[u8], descriptor: Option<BorrowedFd<'_>>) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        extra.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    sendmsg(socket, &[IoSlice::new(bytes)], &mut extra, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Everything that is sent until the other side stops writing.
pub(super) fn receive(socket: &UnixStream) -> io::Result<(Vec<u8>, Option<OwnedFd>)> {
    let (mut bytes, mut descriptor) = (Vec::new(), None);
    loop {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut extra = RecvAncillaryBuffer::new(&mut space);
        let mut chunk = [0; 1024];
        let read =
            || recvmsg(socket, &mut [IoSliceMut::new(&mut chunk)], &mut extra, RecvFlags::CMSG_CLOEXEC);
        let count = rustix::io::retry_on_intr(read)?.bytes;
        if let Some(RecvAncillaryMessage::ScmRights(mut sent)) = extra.drain().next() {
            descriptor = sent.next();
        }
        if count == 0 {
            return Ok((bytes, descriptor));
        }
        bytes.extend(&chunk[..count]);
    }
}
