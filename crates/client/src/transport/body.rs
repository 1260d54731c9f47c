//! A response's body, decompressed a piece at a time, so that every limit counts what it expands to.

use std::io::{self, Write};

use bytes::Bytes;
use flate2::write::{MultiGzDecoder, ZlibDecoder};
use hostward_load::Share;
use reqwest::Response;
use reqwest::header::CONTENT_ENCODING;

use super::endpoint;
use crate::Fault;
use crate::error::Failure;
use crate::link::Meter;

/// The compressed bytes that are expanded at once. Deflate can make about a thousand times as many of them.
const STEP: usize = 1 << 10;

pub(super) struct Body {
    response: Response,
    decoder: Option<Box<Decoder>>,
    compressed: Bytes,
    /// Set for the body of a call, of which a server can be sending many at once.
    pub(super) meter: Option<Meter>,
}

enum Decoder {
    Gzip(MultiGzDecoder<Vec<u8>>),
    Deflate(ZlibDecoder<Vec<u8>>),
    Unsupported,
}

impl Body {
    pub(super) fn new(response: Response) -> Self {
        let coding = response.headers().get(CONTENT_ENCODING);
        let decoder = match coding.map(|coding| coding.as_bytes().to_ascii_lowercase()).as_deref() {
            Some(b"gzip" | b"x-gzip") => Some(Decoder::Gzip(MultiGzDecoder::new(Vec::new()))),
            Some(b"deflate") => Some(Decoder::Deflate(ZlibDecoder::new(Vec::new()))),
            Some(b"br" | b"zstd" | b"compress") => Some(Decoder::Unsupported),
            // Some servers write a character set here, and other clients pass over it.
            _ => None,
        };
        Self { response, decoder: decoder.map(Box::new), compressed: Bytes::new(), meter: None }
    }

    /// The next bytes, which may be none, or `None` at the end.
    pub(super) async fn chunk(&mut self) -> Result<Option<Bytes>, Failure> {
        let chunk = self.expanded().await?;
        if let Some((meter, chunk)) = self.meter.as_mut().zip(chunk.as_ref()) {
            meter.add(chunk.len()).await?;
        }
        Ok(chunk)
    }

    /// What has been charged for the message that just ended.
    pub(super) fn take_share(&mut self) -> Option<Share> {
        self.meter.as_mut()?.take()
    }

    /// All of it, or `None` as soon as it is known to be longer than `max`.
    pub(super) async fn whole(&mut self, max: usize) -> Result<Option<Vec<u8>>, Failure> {
        if self.response.content_length().is_some_and(|length| length > max as u64) {
            return Ok(None);
        }
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.len() + chunk.len() > max {
                return Ok(None);
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(Some(whole))
    }

    async fn expanded(&mut self) -> Result<Option<Bytes>, Failure> {
        let Some(decoder) = &mut self.decoder else {
            return self.response.chunk().await.map_err(endpoint::failure);
        };
        // One step can make a megabyte.
        tokio::task::yield_now().await;
        if self.compressed.is_empty() {
            let Some(chunk) = self.response.chunk().await.map_err(endpoint::failure)? else {
                return Ok(None);
            };
            self.compressed = chunk;
        }
        decoder.expand(&self.compressed.split_to(self.compressed.len().min(STEP))).map(Some)
    }
}

impl Decoder {
    fn expand(&mut self, input: &[u8]) -> Result<Bytes, Failure> {
        let feed = |decoder: &mut dyn Write| {
            decoder.write_all(input).and_then(|()| decoder.flush()).map_err(|error: io::Error| {
                Failure::caused_by(Fault::Protocol("its compressed reply is damaged"), &error)
            })
        };
        let output = match self {
            Self::Gzip(decoder) => feed(decoder).map(|()| decoder.get_mut())?,
            Self::Deflate(decoder) => feed(decoder).map(|()| decoder.get_mut())?,
            Self::Unsupported => {
                return Err(
                    Fault::Protocol("its reply has a Content-Encoding other than gzip or deflate").into()
                );
            }
        };
        Ok(std::mem::take(output).into())
    }
}

/// The whole body, or `None` as soon as it is known to be longer than `max`.
pub(crate) async fn read_body(response: Response, max: usize) -> Result<Option<Vec<u8>>, Failure> {
    Body::new(response).whole(max).await
}
