//! Fetches a listed name's SRV or TXT records, which the system's resolver does not offer. `mongodb+srv://` needs both.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use simple_dns::rdata::OPT;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};
use tokio::net::UdpSocket;

use super::message::{self, Records};

/// For each name server, after which the next is asked.
const TIMEOUT: Duration = Duration::from_secs(2);
/// Bytes in a reply, which then fits one packet. A longer one counts as a failure.
const MAX_REPLY: u16 = 1400;

/// The query is made anew, so nothing but the listed name and the type leaves the sandbox.
pub(super) async fn fetch(servers: &[SocketAddr], name: &str, kind: TYPE) -> Records {
    for server in servers {
        if let Ok(Ok(reply)) = tokio::time::timeout(TIMEOUT, ask(*server, name, kind)).await {
            return reply;
        }
    }
    (RCODE::ServerFailure, Vec::new())
}

async fn ask(server: SocketAddr, name: &str, kind: TYPE) -> io::Result<Records> {
    let mut query = Packet::new_query(getrandom::u32().map_err(io::Error::other)? as u16);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    query.questions.push(Question::new(Name::new_unchecked(name), kind.into(), CLASS::IN.into(), false));
    *query.opt_mut() = Some(OPT { udp_packet_size: MAX_REPLY, version: 0, opt_codes: Vec::new() });
    let own = if server.is_ipv4() {
        SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0))
    } else {
        (Ipv6Addr::UNSPECIFIED, 0).into()
    };
    let socket = UdpSocket::bind(own).await?;
    socket.connect(server).await?;
    socket.send(&query.build_bytes_vec().map_err(io::Error::other)?).await?;
    let mut reply = vec![0; MAX_REPLY.into()];
    let length = socket.recv(&mut reply).await?;
    message::records(&reply[..length], query.id()).ok_or_else(|| io::ErrorKind::InvalidData.into())
}
