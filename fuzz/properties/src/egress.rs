//! The sandbox's network. Only its pure files are compiled here, so nothing can open a connection.

#[path = "../../../crates/sandbox/src/egress/message.rs"]
mod message;
#[path = "../../../crates/sandbox/src/egress/target.rs"]
mod target;

use hostward_net::{HostPattern, parse_host};
use http::{Method, Uri};
use simple_dns::{Packet, RCODE};
use url::Url;

use crate::{assert_inert, pieces};

/// A request is forwarded to the host and port that were judged, and a host has one spelling.
/// The input is a method, a request target and a host pattern.
pub fn proxy(input: &[u8]) -> bool {
    let Some([method, uri, pattern]) = pieces(input) else { return false };
    let pattern = pattern.trim_end().parse::<HostPattern>().ok();
    if let Some(pattern) = &pattern {
        assert_eq!(&pattern.to_string().parse::<HostPattern>().unwrap(), pattern);
    }
    let (Ok(method), Ok(uri)) = (method.parse::<Method>(), uri.parse::<Uri>()) else { return false };
    let Some((host, port)) = target::destination(&method, &uri) else { return false };
    let name = host.to_string();
    assert_inert(&name);
    assert_eq!(parse_host(&name).as_ref(), Some(&host));
    assert!(format!("{name}:{port}").parse::<HostPattern>().unwrap().matches(&name, port));
    if let Some(pattern) = pattern {
        assert_eq!(pattern.matches(&name, port), pattern.matches(uri.host().unwrap(), port));
    }
    if method != Method::CONNECT {
        let sent = Url::parse(target::forwarded_url(&uri, &host).unwrap().as_str()).unwrap();
        assert_eq!((sent.host_str(), sent.port_or_known_default()), (Some(name.as_str()), Some(port)));
        assert_eq!((sent.username(), sent.password()), ("", None));
    }
    true
}

/// A query is answered under its own id and question, for a name with one spelling, and the answer is no query.
/// The input is also tried as a name server's reply, whose records are passed on.
pub fn dns(input: &[u8]) -> bool {
    let id = input.first_chunk().map_or(0, |id| u16::from_be_bytes(*id));
    assert!(message::records(input, !id).is_none());
    let records = message::records(input, id);
    let Some(query) = message::Query::parse(input) else {
        let own = message::Query::parse(b"\0\0\0\0\0\x01\0\0\0\0\0\0\x01a\0\0\x10\0\x01").unwrap();
        return records.and_then(|(code, answers)| own.reply(code, answers)).is_some();
    };
    if let Some(name) = query.name() {
        assert_inert(&name);
        assert_eq!(parse_host(&name).unwrap().to_string(), name);
    }
    let asked = query.question.qname.to_string();
    let Some(reply) = query.reply(RCODE::NameError, Vec::new()) else { return false };
    assert!(message::Query::parse(&reply).is_none());
    let reply = Packet::parse(&reply).unwrap();
    assert_eq!((reply.id(), reply.questions[0].qname.to_string()), (id, asked));
    true
}

/// Only the first line of a proxy's answer can open a tunnel, and only if it is HTTP.
pub fn tunnel(input: &[u8]) -> bool {
    let status = target::status_of(input);
    assert_eq!(target::status_of(&[input, b"\r\nVia: 200 OK\r\n\r\n"].concat()), status);
    assert!(status.is_none() || input.starts_with(b"HTTP/"));
    status.is_some()
}
