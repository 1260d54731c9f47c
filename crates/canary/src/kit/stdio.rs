//! The stdio transport.

use std::io::{self, Read};
use std::sync::Arc;

use axum::http::HeaderMap;
use futures_util::{Stream, StreamExt, stream};
use hostward_wire::{Frame, Malformed, code, encode_batch, lines};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;

use super::peer::Peer;
use super::{MAX_DEPTH, MAX_MESSAGE_BYTES, Options, Out, Server, Sink, Source};

const CHUNK_BYTES: usize = 16 << 10;

/// Serves on this process's stdin and stdout, until stdin ends or the server drops the connection.
/// The process should then exit: a client learns of a dropped connection in no other way.
pub async fn serve_stdio(server: Server, options: Options) -> io::Result<()> {
    let (sender, mut chunks) = mpsc::channel(1);
    // Tokio's stdin would keep the runtime from shutting down while a read is pending.
    std::thread::spawn(move || {
        let mut chunk = [0; CHUNK_BYTES];
        while let Ok(length @ 1..) = io::stdin().read(&mut chunk)
            && sender.blocking_send(chunk[..length].to_vec()).is_ok()
        {}
    });
    serve(stream::poll_fn(|context| chunks.poll_recv(context)), tokio::io::stdout(), server, options).await
}

/// Serves the stdio framing on any pair of streams, such as the halves of [`tokio::io::duplex`].
pub async fn serve_streams(
    input: impl AsyncRead + Unpin,
    output: impl AsyncWrite + Unpin,
    server: Server,
    options: Options,
) -> io::Result<()> {
    let chunks = stream::unfold(input, async |mut input| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        matches!(input.read_buf(&mut chunk).await, Ok(1..)).then_some((chunk, input))
    });
    serve(chunks, output, server, options).await
}

async fn serve(
    chunks: impl Stream<Item = Vec<u8>>,
    output: impl AsyncWrite + Unpin,
    server: Server,
    options: Options,
) -> io::Result<()> {
    let peer = Peer::new(server, Arc::new(options), false);
    let _cancel_requests = peer.closed.clone().drop_guard();
    let (sink, source) = mpsc::unbounded_channel();
    *peer.listener.sink.lock() = Some(sink.clone());
    let reading = async {
        read(chunks, &peer, &sink).await;
        // Queued behind the replies that are ready, so that those are still written.
        let _ = sink.send(Out::Disconnect);
        std::future::pending().await
    };
    tokio::select! {
        written = write(source, output) => written,
        never = reading => never,
    }
}

async fn read(chunks: impl Stream<Item = Vec<u8>>, peer: &Arc<Peer>, sink: &Sink) {
    let receive = |line: lines::Line| {
        let frame = line
            .map_err(|it| Malformed {
                id: it.id,
                code: code::INVALID_REQUEST,
                reason: "the message is too long",
            })
            .and_then(|line| Frame::parse(&line, MAX_DEPTH));
        peer.receive(frame, &HeaderMap::new(), sink.clone());
    };
    let mut decoder = lines::Decoder::new(MAX_MESSAGE_BYTES);
    let mut chunks = std::pin::pin!(chunks);
    while let Some(chunk) = chunks.next().await {
        let mut rest = chunk.as_slice();
        std::iter::from_fn(|| decoder.next(&mut rest)).for_each(receive);
    }
    decoder.finish().into_iter().for_each(receive);
}

async fn write(mut source: Source, mut output: impl AsyncWrite + Unpin) -> io::Result<()> {
    while let Some(out) = source.recv().await {
        let mut line = Vec::new();
        match out {
            Out::Message(message) | Out::Reply(message, _) => message.encode(&mut line),
            Out::Batch(replies) => encode_batch(&replies, &mut line),
            Out::Raw(text) => line = text.into_bytes(),
            Out::Http(reply) => line = reply.text().into_bytes(),
            Out::Disconnect => break,
            #[cfg(feature = "fixtures")]
            Out::CloseStream | Out::Flush(_) => continue,
        }
        line.push(b'\n');
        output.write_all(&line).await?;
        output.flush().await?;
    }
    output.shutdown().await
}
