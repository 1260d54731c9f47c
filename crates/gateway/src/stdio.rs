//! The stdio transport: a message on each line, and nothing else on stdout.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use hostward_host::Receipt;
use hostward_load::{UNCOUNTED, offload};
use hostward_wire::lines::{Decoder, Line};
use hostward_wire::{Frame, Malformed, Message, Oversized, Response};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::legacy::Session;
use crate::outbox::{Outbox, Outgoing};
use crate::route::{Accepted, Route, Transport, Weight};
use crate::{GRACE, Gateway, Identity, oversized};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;
type Parsed = Result<Result<Frame, Malformed>, Oversized>;

const READ_SIZE: usize = 64 << 10;
/// How long a large request waits for room while none is made. Every request behind it waits too.
const PATIENCE: Duration = Duration::from_millis(50);

struct Connection {
    gateway: Arc<Gateway>,
    session: Arc<Session>,
    outbox: Arc<Outbox>,
}

pub(crate) async fn serve(gateway: Arc<Gateway>, stop: impl Future<Output = ()>) -> io::Result<()> {
    let (input, output) = standard_streams()?;
    let outbox = Arc::new(Outbox::default());
    let connection = Arc::new(Connection { gateway, session: Session::new(outbox.clone()), outbox });
    // Tasks are cheaper to wake than the future that the runtime blocks on.
    let mut writer = tokio::spawn(connection.clone().write(output));
    let mut reader = tokio::spawn(connection.clone().read(input));
    let (read, written) = tokio::select! {
        read = &mut reader => (read?, None),
        written = &mut writer => (Ok(()), Some(written)),
        () = stop => (Ok(()), None),
    };
    reader.abort();
    if written.is_some() {
        connection.session.end();
    }
    connection.session.hang_up();
    connection.gateway.drain().await;
    connection.outbox.close();
    let written = match written {
        Some(written) => written?,
        None => timeout(GRACE, writer).await.unwrap_or(Ok(Ok(())))?,
    };
    // A client that closes its end has simply left.
    read.and(written).or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset => Ok(()),
        _ => Err(error),
    })
}

impl Connection {
    async fn read(self: Arc<Self>, mut input: Input) -> io::Result<()> {
        let (mut buffer, mut max_message) = (vec![0; READ_SIZE], self.max_message());
        let (mut decoder, mut between_lines) = (Decoder::new(max_message), true);
        let mut parsing = None;
        while let length @ 1.. = input.read(&mut buffer).await? {
            let mut bytes = &buffer[..length];
            if between_lines {
                max_message = self.max_message();
                decoder = Decoder::new(max_message);
            }
            between_lines = bytes.ends_with(b"\n");
            while let Some(line) = decoder.next(&mut bytes) {
                self.take(line, max_message, &mut parsing).await;
            }
            // What was just started runs before more is read, and a client that does not read is not read.
            if length > READ_SIZE / 2 {
                tokio::task::yield_now().await;
            }
            self.outbox.room().await;
        }
        if let Some(line) = decoder.finish() {
            self.take(line, max_message, &mut parsing).await;
        }
        finish(&mut parsing).await;
        Ok(())
    }

    /// A long line is parsed on another thread. A short request may overtake it, but a cancellation may not.
    async fn take(self: &Arc<Self>, line: Line, max_message: usize, parsing: &mut Option<JoinHandle<()>>) {
        let bytes = line.as_ref().map_or(0, Vec::len);
        let weight = if bytes > UNCOUNTED { self.weigh(bytes).await } else { Weight::Light };
        if bytes > offload::SCAN {
            finish(parsing).await;
            let this = self.clone();
            let accept = offload::run(bytes, move || this.accept(this.parse(line), max_message, weight));
            *parsing = Some(self.gateway.tasks.spawn(accept));
            return;
        }
        let parsed = self.parse(line);
        if !matches!(parsed, Ok(Ok(Frame::One(Message::Request(_))))) {
            finish(parsing).await;
        }
        self.accept(parsed, max_message, weight);
    }

    async fn weigh(&self, bytes: usize) -> Weight {
        let host = &self.gateway.host;
        let limit = host.snapshot().config.limits.max_buffered;
        let mut share = host.request_budget(&Identity::local().principal).share();
        let grown = share.grow_to(bytes, limit, PATIENCE).await;
        grown.map_or(Weight::Excess, |()| Weight::Heavy(Arc::new(share)))
    }

    fn parse(&self, line: Line) -> Parsed {
        let max_depth = self.gateway.host.snapshot().config.limits.max_depth;
        line.map(|bytes| Frame::parse(&bytes, max_depth))
    }

    fn accept(&self, parsed: Parsed, max_message: usize, weight: Weight) {
        let frame = match parsed {
            Ok(Ok(frame)) => frame,
            Ok(Err(malformed)) => return self.outbox.send(malformed.into_response()),
            // The answer to a question: the call that waits for it fails.
            Err(Oversized { id: id @ Some(_), has_method: false }) => {
                Frame::One(Message::Response(Response { id, outcome: Err(oversized(max_message)) }))
            }
            Err(Oversized { id, .. }) => {
                return self.outbox.send(Outgoing::error(id, oversized(max_message)));
            }
        };
        let route = Route {
            gateway: self.gateway.clone(),
            identity: Identity::local(),
            transport: Transport::Stdio,
            session: Some(self.session.clone()),
            outbox: Some(self.outbox.clone()),
            weight,
        };
        match route.frame(frame) {
            Accepted::Noted => {}
            Accepted::Answered(response) => self.outbox.send(response),
            Accepted::Started(work) => {
                let outbox = self.outbox.clone();
                self.gateway.tasks.spawn(async move {
                    outbox.room().await;
                    work.await.into_iter().for_each(|response| outbox.send(response));
                });
            }
        }
    }

    /// Short messages that are ready together go out in one write.
    async fn write(self: Arc<Self>, mut output: Output) -> io::Result<()> {
        while self.outbox.filled().await {
            let mut messages = self.outbox.take().into_iter().peekable();
            while let Some(Outgoing { json: mut lines, mut receipts, .. }) = messages.next() {
                lines.push(b'\n');
                while let Some(next) = messages.next_if(|next| lines.len() + next.json.len() < READ_SIZE) {
                    lines.extend(next.json);
                    lines.push(b'\n');
                    receipts.extend(next.receipts);
                }
                let written = async { output.write_all(&lines).await.and(output.flush().await) };
                written.await.inspect_err(|_| self.outbox.close())?;
                receipts.into_iter().for_each(Receipt::confirm);
            }
        }
        Ok(())
    }

    fn max_message(&self) -> usize {
        self.gateway.host.snapshot().config.limits.max_message
    }
}

async fn finish(parsing: &mut Option<JoinHandle<()>>) {
    if let Some(task) = parsing.take() {
        let _ = task.await;
    }
}

/// Tokio's own stdin and stdout cross to another thread for every read and write, so they serve only files and
/// terminals. Clients give a pipe or, as Node does, a socket.
#[cfg(unix)]
fn standard_streams() -> io::Result<(Input, Output)> {
    use std::fs::File;
    use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};

    use tokio::net::UnixStream;
    use tokio::net::unix::pipe::{Receiver, Sender};

    let open = |stream: BorrowedFd<'_>| {
        let file = File::from(stream.try_clone_to_owned()?);
        file.metadata().map(|metadata| (file, metadata))
    };
    let socket = |file: File| {
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true).and_then(|()| UnixStream::from_std(socket))
    };
    let (_, stderr) = open(io::stderr().as_fd())?;
    // Not blocking is a property of the open file, and lines for stderr would be lost if it shared that.
    let kind = |of: std::fs::Metadata| {
        ((of.dev(), of.ino()) != (stderr.dev(), stderr.ino())).then(|| of.file_type())
    };
    let (file, metadata) = open(io::stdin().as_fd())?;
    let input: Input = match kind(metadata) {
        Some(kind) if kind.is_fifo() => Box::new(Receiver::from_file(file)?),
        Some(kind) if kind.is_socket() => Box::new(socket(file)?),
        _ => Box::new(tokio::io::stdin()),
    };
    let (file, metadata) = open(io::stdout().as_fd())?;
    let output: Output = match kind(metadata) {
        Some(kind) if kind.is_fifo() => Box::new(Sender::from_file(file)?),
        Some(kind) if kind.is_socket() => Box::new(socket(file)?),
        _ => Box::new(tokio::io::stdout()),
    };
    Ok((input, output))
}

#[cfg(not(unix))]
fn standard_streams() -> io::Result<(Input, Output)> {
    Ok((Box::new(tokio::io::stdin()), Box::new(tokio::io::stdout())))
}
