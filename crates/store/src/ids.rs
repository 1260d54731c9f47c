use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use crate::Time;

/// An unguessable id: 128 random bits as 32 hexadecimal digits.
pub fn random_id() -> String {
    hex::encode(random::<16>())
}

/// 128 unguessable bits.
pub fn random_bytes() -> [u8; 16] {
    random()
}

/// An id for a call's audit record. Ids sort by time, so that the index on them only grows at its end.
/// They are unique but guessable, and making one needs no system call.
pub fn call_id() -> String {
    static COUNTER: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(u32::from_be_bytes(random())));
    let mut id = [0; 12];
    id[..8].copy_from_slice(&Time::from(SystemTime::now()).micros().to_be_bytes());
    id[8..].copy_from_slice(&COUNTER.fetch_add(1, Ordering::Relaxed).to_be_bytes());
    hex::encode(&id[1..])
}

/// What sorts after the ids of the calls that began up to `span` after `call`.
pub(crate) fn call_id_after(call: &str, span: Duration) -> String {
    let began = call.get(..14).and_then(|micros| i64::from_str_radix(micros, 16).ok());
    began.map_or_else(
        || "g".to_owned(),
        |began| format!("{:014x}g", (Time::from_micros(began) + span).micros()),
    )
}

/// An id that a person will read and type.
pub(crate) fn short_id() -> String {
    hex::encode(random::<8>())
}

/// A version 4 UUID, the form of idempotency key that the most servers accept.
pub(crate) fn uuid() -> String {
    let mut bytes = random::<16>();
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [&bytes[..4], &bytes[4..6], &bytes[6..8], &bytes[8..10], &bytes[10..]].map(hex::encode).join("-")
}

#[expect(clippy::expect_used, reason = "without the system's randomness no key, nonce or handle is safe")]
pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
    bytes
}
