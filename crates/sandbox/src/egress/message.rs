//! The DNS messages that a server sends and is sent. No I/O, so that they can be fuzzed.

use hostward_net::parse_host;
use simple_dns::{Packet, PacketFlag, Question, RCODE, ResourceRecord};
use url::Host;

/// The answer to one question.
pub(super) type Records = (RCODE, Vec<ResourceRecord<'static>>);

/// A query with exactly one question.
pub(super) struct Query<'a> {
    id: u16,
    pub(super) question: Question<'a>,
}

impl<'a> Query<'a> {
    pub(super) fn parse(message: &'a [u8]) -> Option<Self> {
        let query = Packet::parse(message).ok().filter(|query| !query.has_flags(PacketFlag::RESPONSE))?;
        let id = query.id();
        let [question] = query.questions.try_into().ok()?;
        Some(Self { id, question })
    }

    /// The name that it asks about, in the one spelling that is judged.
    pub(super) fn name(&self) -> Option<String> {
        if let Host::Domain(name) = parse_host(&self.question.qname.to_string())? { Some(name) } else { None }
    }

    pub(super) fn reply(self, code: RCODE, answers: Vec<ResourceRecord<'a>>) -> Option<Vec<u8>> {
        let mut reply = Packet::new_reply(self.id);
        reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
        (*reply.rcode_mut(), reply.questions, reply.answers) = (code, vec![self.question], answers);
        reply.build_bytes_vec_compressed().ok()
    }
}

/// What a name server answered to the query `id`, if `message` is all of that.
pub(super) fn records(message: &[u8], id: u16) -> Option<Records> {
    let reply = Packet::parse(message).ok()?;
    (reply.id() == id && !reply.has_flags(PacketFlag::TRUNCATION))
        .then(|| (reply.rcode(), reply.answers.into_iter().map(ResourceRecord::into_owned).collect()))
}
