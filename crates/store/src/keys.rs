use std::fmt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, Payload};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::ids::random;
use crate::presence::DATABASE;
use crate::{Error, Result, Secrets, files};

const KEY_FILE: &str = "master.key";
const WHAT: &str = "master key file";
const SEAL_FORMAT: u8 = 1;

/// The keys derived from the state folder's master key, one for each use.
#[derive(Clone)]
pub struct Keys {
    path: PathBuf,
    /// Names the master key, to tell when the file has another.
    check: Digest,
    hash: Hasher,
    sealer: Sealer,
    /// Kept apart from `hash` and `sealer`, whose outputs leave the host.
    pub(crate) internal: Hasher,
    pub(crate) at_rest: Sealer,
}

impl Keys {
    /// Reads `master.key`, making the folder and the key on first use. Racing processes get the same key. A key is never
    /// made beside data that was stored under another.
    pub fn load(folder: &Path) -> Result<Self> {
        files::private_folder(folder).map_err(|cause| Error::file(folder, &cause))?;
        let path = folder.join(KEY_FILE);
        let text = match files::read(&path)? {
            Some(text) => text,
            None => create(folder)?,
        };
        let master = master(&text)?;
        let derive = |purpose| master.hash(purpose, &[]).0;
        Ok(Self {
            path,
            check: master.hash("check", &[]),
            hash: Hasher::new(derive("hash")),
            sealer: Sealer::new(derive("seal")),
            internal: Hasher::new(derive("internal")),
            at_rest: Sealer::new(derive("at rest")),
        })
    }

    /// Fails unless the file still holds this key. What is stored under a key that is lost can never be read.
    pub fn confirm(&self) -> Result<()> {
        let now = files::read(&self.path)?.and_then(|text| master(&text).ok());
        let is_same = now.is_some_and(|master| master.hash("check", &[]) == self.check);
        if is_same { Ok(()) } else { Err(Error::Gone(self.path.clone())) }
    }

    /// A keyed hash of `parts`. Another purpose, or the same bytes split another way, gives another hash.
    pub fn hash(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        self.hash.hash(purpose, parts)
    }

    /// Seals state that a client carries for the host.
    pub fn sealer(&self) -> &Sealer {
        &self.sealer
    }

    /// Names the master key without revealing it.
    pub(crate) fn fingerprint(&self) -> String {
        hex::encode(&self.internal.hash("fingerprint", &[]).0[..8])
    }

    /// Refuses data that was marked with another key's fingerprint.
    pub(crate) fn recognize(&self, what: &'static str, fingerprint: &str) -> Result<()> {
        if fingerprint == self.fingerprint() {
            return Ok(());
        }
        Err(Error::KeyMismatch { what, key: self.path.clone() })
    }
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Keys").field("path", &self.path).finish_non_exhaustive()
    }
}

fn master(text: &str) -> Result<Hasher> {
    let mut master = [0; 32];
    hex::decode_to_slice(files::versioned(text, "hostward-key", WHAT)?.concat(), &mut master)
        .map_err(|_| Error::Damaged(WHAT))?;
    Ok(Hasher::new(master))
}

fn create(folder: &Path) -> Result<String> {
    let _lock = files::lock(&folder.join("master.lock"))?;
    if let Some(text) = files::read(&folder.join(KEY_FILE))? {
        return Ok(text);
    }
    let holds_data = |path: PathBuf| path.metadata().is_ok_and(|file| file.len() > 0);
    if [folder.join(DATABASE), Secrets::path(folder)].into_iter().any(holds_data) {
        return Err(Error::KeyLost(folder.join(KEY_FILE)));
    }
    let text = format!("hostward-key 1 {}\n", hex::encode(random::<32>()));
    files::replace(folder, KEY_FILE, &text)?;
    Ok(text)
}

/// A keyed hash (HMAC-SHA-256). It prints and serializes as hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub(crate) [u8; 32]);

impl Digest {
    /// The hash's bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = [0; 64];
        hex::encode_to_slice(self.0, &mut text).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl serde::Serialize for Digest {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Digest {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        hex::FromHex::from_hex(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Clone)]
pub(crate) struct Hasher(Hmac<Sha256>);

impl Hasher {
    fn new(key: [u8; 32]) -> Self {
        // HMAC pads a short key with zeros to the hash's block size.
        let mut block = [0; 64];
        block[..32].copy_from_slice(&key);
        Self(Hmac::new(&block.into()))
    }

    pub(crate) fn hash(&self, purpose: &str, parts: &[&[u8]]) -> Digest {
        let mut mac = self.0.clone();
        frame(purpose, parts, |bytes| mac.update(bytes));
        Digest(mac.finalize().into_bytes().into())
    }
}

/// Authenticated encryption (XChaCha20-Poly1305). What is sealed opens only with the same master key,
/// purpose and associated data. A seal does not expire and can be opened many times.
#[derive(Clone)]
pub struct Sealer(XChaCha20Poly1305);

impl Sealer {
    fn new(key: [u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(&key.into()))
    }

    /// Seals `plain` as URL-safe text.
    pub fn seal(&self, purpose: &str, associated: &[&[u8]], plain: &[u8]) -> String {
        URL_SAFE_NO_PAD.encode(self.encrypt(purpose, associated, plain))
    }

    /// What was sealed, or `None` if the text, the purpose or the associated data differs.
    pub fn open(&self, purpose: &str, associated: &[&[u8]], sealed: &str) -> Option<Vec<u8>> {
        self.decrypt(purpose, associated, &URL_SAFE_NO_PAD.decode(sealed).ok()?)
    }

    #[expect(clippy::expect_used, reason = "the cipher refuses only messages over 256 GiB")]
    pub(crate) fn encrypt(&self, purpose: &str, associated: &[&[u8]], plain: &[u8]) -> Vec<u8> {
        let nonce = random::<24>();
        let payload = Payload { msg: plain, aad: &framed(purpose, associated) };
        let cipher =
            self.0.encrypt(&nonce.into(), payload).expect("the message is within the cipher's limit");
        [&[SEAL_FORMAT][..], &nonce, &cipher].concat()
    }

    pub(crate) fn decrypt(&self, purpose: &str, associated: &[&[u8]], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, msg) = sealed.strip_prefix(&[SEAL_FORMAT])?.split_first_chunk::<24>()?;
        self.0.decrypt(&(*nonce).into(), Payload { msg, aad: &framed(purpose, associated) }).ok()
    }
}

impl fmt::Debug for Sealer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sealer")
    }
}

/// Gives each part after its length, so that no two lists of parts give the same bytes.
fn frame(purpose: &str, parts: &[&[u8]], mut write: impl FnMut(&[u8])) {
    for part in [purpose.as_bytes()].iter().chain(parts) {
        write(&(part.len() as u64).to_be_bytes());
        write(part);
    }
}

fn framed(purpose: &str, parts: &[&[u8]]) -> Vec<u8> {
    let mut all = Vec::new();
    frame(purpose, parts, |bytes| all.extend_from_slice(bytes));
    all
}
