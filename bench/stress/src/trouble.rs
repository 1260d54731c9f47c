//! Servers and clients that misbehave, each in a loop that ends when it is dropped.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use hostward_bench::Result;
use tokio::time::sleep;

use crate::client::{Client, Request, read_until};

const PAUSE: Duration = Duration::from_millis(50);
/// Good calls between one misdeed and the next of its kind, so that a slower machine does not get more of them.
const SPACING: u64 = 1000;
/// Makes 5 MB, which is more than a socket's buffers usually take.
const SLOW_ITEMS: usize = 50_000;

pub(crate) struct Trouble<'a> {
    client: &'a Client,
    counts: [(&'static str, Cell<u32>); 5],
}

impl<'a> Trouble<'a> {
    pub(crate) fn new(client: &'a Client) -> Self {
        let kinds = ["calls to dying servers", "hung calls", "floods", "vanished clients", "slow reads"];
        Self { client, counts: kinds.map(|kind| (kind, Cell::new(0))) }
    }

    /// Ends only if a reply is lost or wrong. A call that fails must say so.
    pub(crate) async fn make(&self) -> Result<Infallible> {
        let client = self.client;
        let fails = async |tool| client.expect(Request::counted(tool, 0)?, r#""isError":true"#, 1).await;
        let die = async || tokio::try_join!(fails("dying__die"), fails("broken__die")).map(drop);
        let hang = async || tokio::try_join!(fails("hanging__hang"), fails("broken__hang")).map(drop);
        let flood = async || client.echo("flooding__flood", 200).await;
        tokio::select! {
            failed = self.repeat(0, die) => failed,
            failed = self.repeat(1, hang) => failed,
            failed = self.repeat(2, flood) => failed,
            failed = self.repeat(3, async || self.vanish().await) => failed,
            failed = self.repeat(4, async || self.read_slowly().await) => failed,
        }
    }

    pub(crate) fn summary(&self) -> String {
        self.counts.each_ref().map(|(kind, count)| format!("{} {kind}", count.get())).join(", ")
    }

    async fn repeat(&self, kind: usize, misdeed: impl AsyncFn() -> Result) -> Result<Infallible> {
        loop {
            let next = self.client.echoes() + SPACING;
            misdeed().await?;
            self.counts[kind].1.update(|count| count + 1);
            while self.client.echoes() < next {
                sleep(PAUSE).await;
            }
        }
    }

    /// In a request, in a call, before a result, in a listen stream and in a session.
    async fn vanish(&self) -> Result {
        let hang = Request::counted("hanging__hang", 0)?.to_http()?;
        let mut streams = Vec::new();
        for text in [
            &hang[..hang.len() - 10],
            &hang,
            &Request::counted("good__text", 1000)?.to_http()?,
            &Request::listen().to_http()?,
            &Request::initialize().to_http()?,
        ] {
            streams.push(self.client.open(text).await?);
        }
        sleep(PAUSE).await;
        Ok(())
    }

    async fn read_slowly(&self) -> Result {
        let request = Request::counted("good__structured", SLOW_ITEMS)?;
        let mut stream = self.client.open(&request.to_http()?).await?;
        let reply = read_until(&mut stream, "hostward/provenance", Duration::from_millis(10)).await?;
        match reply.matches("PAY-1234").count() {
            SLOW_ITEMS => Ok(()),
            found => Err(format!("a slow reader got {found} of {SLOW_ITEMS} items").into()),
        }
    }
}
