//! The name server that a server asks. No query is passed on as it came.

use std::io;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rustix::net::{RecvFlags, SendFlags, recvfrom, send, sendto};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, QTYPE, RCODE, ResourceRecord, TYPE};
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpStream, UdpSocket};

use super::gate::Gate;
use super::message::Query;
use super::names::Names;
use super::records;

/// Bytes in a query. A longer one is not answered.
const MAX_QUERY: usize = 512;
/// Unanswered queries per socket. Further ones wait in its buffer.
const MAX_PENDING: usize = 64;
/// Seconds for which a program may keep an answer.
const TTL: u32 = 30;

/// Answers on a UDP socket, or on one of a connected pair until the other is closed.
pub(super) async fn serve_datagrams(gate: &Gate, names: &Names, socket: OwnedFd) -> io::Result<()> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    // This type only waits for the socket, whichever kind it is.
    let socket = UdpSocket::from_std(socket.into())?;
    let mut pending = FuturesUnordered::new();
    loop {
        let receive = socket.async_io(Interest::READABLE, || {
            let mut query = vec![0; MAX_QUERY];
            let (length, _, sender) = recvfrom(&socket, &mut query[..], RecvFlags::empty())?;
            query.truncate(length);
            Ok((query, sender))
        });
        tokio::select! {
            Some(()) = pending.next() => {}
            received = receive, if pending.len() < MAX_PENDING => {
                let (query, sender) = received?;
                if query.is_empty() && sender.is_none() {
                    return Ok(());
                }
                let socket = &socket;
                pending.push(async move {
                    let Some(reply) = answer(gate, names, &query).await else { return };
                    let flags = SendFlags::NOSIGNAL;
                    // A reply that finds no room is lost, as any datagram may be.
                    let _ = match &sender {
                        Some(sender) => sendto(socket, &reply, flags, sender),
                        None => send(socket, &reply, flags),
                    };
                });
            }
        }
    }
}

/// Over TCP, each message follows its length (RFC 1035 section 4.2.2).
pub(super) async fn serve_stream(gate: &Gate, names: &Names, mut stream: TcpStream) -> io::Result<()> {
    loop {
        let mut query = [0; MAX_QUERY];
        let length = usize::from(stream.read_u16().await?);
        let query = query.get_mut(..length).ok_or(io::ErrorKind::InvalidData)?;
        stream.read_exact(query).await?;
        let reply = answer(gate, names, query).await.ok_or(io::ErrorKind::InvalidData)?;
        let length = u16::try_from(reply.len()).map_err(io::Error::other)?;
        stream.write_all(&[&length.to_be_bytes()[..], &reply].concat()).await?;
    }
}

/// Only IPv4 addresses are given. The gateway still dials IPv6 for a name that has nothing else.
async fn answer(gate: &Gate, names: &Names, query: &[u8]) -> Option<Vec<u8>> {
    let query = Query::parse(query)?;
    let (code, answers) = match (query.name(), query.question.qtype) {
        (Some(name), QTYPE::TYPE(TYPE::A)) => {
            let addresses = names.addresses(gate, &name).await.unwrap_or_default();
            let record = |address: Ipv4Addr| {
                ResourceRecord::new(query.question.qname.clone(), CLASS::IN, TTL, RData::A(address.into()))
            };
            let code = if addresses.is_empty() { RCODE::NameError } else { RCODE::NoError };
            (code, addresses.into_iter().map(record).collect())
        }
        (Some(name), QTYPE::TYPE(kind @ (TYPE::SRV | TYPE::TXT))) if gate.covers_name(&name) => {
            records::fetch(&names.servers, &name, kind).await
        }
        (Some(_), _) => (RCODE::NoError, Vec::new()),
        (None, _) => (RCODE::NameError, Vec::new()),
    };
    query.reply(code, answers)
}

#[cfg(test)]
mod tests {
    use simple_dns::rdata::SRV;
    use simple_dns::{Name, Packet, Question};

    use super::super::gate::tests::gate;
    use super::*;

    fn query(name: &str, kind: TYPE) -> Vec<u8> {
        let mut query = Packet::new_query(7);
        query.questions.push(Question::new(Name::new_unchecked(name), kind.into(), CLASS::IN.into(), false));
        query.build_bytes_vec().unwrap()
    }

    #[tokio::test]
    async fn only_an_address_query_for_a_listed_name_is_looked_up() {
        for (name, kind, answers, code, count) in [
            ("A.Example", TYPE::A, Some("1.2.3.4 1.2.3.5"), RCODE::NoError, 2),
            ("a.example", TYPE::A, Some(""), RCODE::NameError, 0),
            ("a.example", TYPE::AAAA, None, RCODE::NoError, 0),
            ("a.example", TYPE::MX, None, RCODE::NoError, 0),
            ("secret.a.example", TYPE::A, None, RCODE::NoError, 1),
            ("a\"b.example", TYPE::A, None, RCODE::NameError, 0),
        ] {
            let reply = answer(&gate("a.example", answers, None), &Names::default(), &query(name, kind))
                .await
                .unwrap();
            let reply = Packet::parse(&reply).unwrap();
            assert_eq!((reply.id(), reply.rcode(), reply.answers.len()), (7, code, count), "{name} {kind:?}");
        }
    }

    #[tokio::test]
    async fn service_records_are_fetched_for_listed_names_only() {
        let (server, mut names) = (UdpSocket::bind("127.0.0.1:0").await.unwrap(), Names::default());
        names.servers.push(server.local_addr().unwrap());
        let gate = gate("*.db.example:27017", None, None);
        let ask = async {
            let mut counts = Vec::new();
            for name in ["_db._tcp.other.example", "_db._tcp.Main.db.example"] {
                let reply = answer(&gate, &names, &query(name, TYPE::SRV)).await.unwrap();
                counts.push(Packet::parse(&reply).unwrap().answers.len());
            }
            counts
        };
        let serve_one = async {
            let mut bytes = [0; MAX_QUERY];
            let (length, sender) = server.recv_from(&mut bytes).await.unwrap();
            let mut reply = Packet::parse(&bytes[..length]).unwrap().into_reply();
            let name = reply.questions[0].qname.clone();
            let service =
                SRV { priority: 0, weight: 0, port: 27017, target: Name::new_unchecked("a.db.example") };
            reply.answers.push(ResourceRecord::new(name.clone(), CLASS::IN, 1, RData::SRV(service)));
            server.send_to(&reply.build_bytes_vec().unwrap(), sender).await.unwrap();
            name.to_string()
        };
        assert_eq!(tokio::join!(ask, serve_one), (vec![0, 1], "_db._tcp.main.db.example".to_owned()));
    }

    #[tokio::test]
    async fn a_damaged_query_looks_nothing_up() {
        let (gate, names, whole) = (gate("", None, None), Names::default(), query("a.example", TYPE::A));
        for at in 0..whole.len() {
            assert_eq!(answer(&gate, &names, &whole[..at]).await, None);
            for byte in [0, 1, 0x3f, 0xc0, 0xff] {
                let mut damaged = whole.clone();
                damaged[at] = byte;
                assert!(answer(&gate, &names, &damaged).await.is_none_or(|reply| reply.len() <= MAX_QUERY));
            }
        }
    }
}
