//! Any text, in any database. PostgreSQL's text cannot hold NUL, nor a character that the database's encoding lacks,
//! and a caller's tool name can. One such name would stop the audit record for good, so these are escaped:
//!
//! | Character | Stored as U+0001 and then |
//! |---|---|
//! | NUL | `0` |
//! | U+0001 | `1` |
//! | Any other | Its number in four digits of base 36, of which the first is written from `A` |

use std::collections::HashSet;

use futures_util::future::join_all;
use tokio_postgres::types::Type;

use super::connection::Connection;
use crate::Result;

const ESCAPE: char = '\x01';
const BASE: u32 = 36;

/// What a database can hold besides ASCII.
pub(super) enum Alphabet {
    Unicode,
    Only(HashSet<char>),
}

impl Alphabet {
    /// The server is asked what each byte stands for. An encoding with longer characters is used as ASCII.
    pub(super) fn of(connection: &Connection) -> Result<Self> {
        let Connection { client, encoding, .. } = connection;
        if ["UTF8", "SQL_ASCII"].contains(&encoding.as_str()) {
            return Ok(Self::Unicode);
        }
        let character = async |byte: u8| {
            let sql = "SELECT convert_from($1, getdatabaseencoding())";
            let row = client.query_typed_one(sql, &[(&vec![byte], Type::BYTEA)]).await.ok()?;
            row.try_get::<_, &str>(0).ok()?.chars().next()
        };
        let bytes = (128..=u8::MAX).filter(|_| !encoding.starts_with("EUC"));
        Ok(Self::Only(connection.wait(join_all(bytes.map(character)))?.into_iter().flatten().collect()))
    }

    pub(super) fn escape(&self, text: &str) -> String {
        let is_plain = |c: char| match self {
            _ if c.is_ascii() => c > ESCAPE,
            Self::Unicode => true,
            Self::Only(known) => known.contains(&c),
        };
        let mut stored = String::with_capacity(text.len());
        for c in text.chars() {
            match c {
                _ if is_plain(c) => stored.push(c),
                '\0' => stored.extend([ESCAPE, '0']),
                ESCAPE => stored.extend([ESCAPE, '1']),
                _ => {
                    let digit = |place| u32::from(c) / BASE.pow(place) % BASE;
                    stored.push(ESCAPE);
                    stored.extend(char::from_u32(u32::from('A') + digit(3)));
                    stored.extend(
                        [2, 1, 0].into_iter().filter_map(|place| char::from_digit(digit(place), BASE)),
                    );
                }
            }
        }
        stored
    }
}

/// What is no escape is left as it is, so that an edited row can still be read and found altered.
pub(super) fn unescape(stored: &str) -> String {
    let mut pieces = stored.split(ESCAPE);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (c, rest) = escaped(piece).unwrap_or((ESCAPE, piece));
        text.push(c);
        text.push_str(rest);
    }
    text
}

fn escaped(piece: &str) -> Option<(char, &str)> {
    match piece.as_bytes().first()? {
        b'0' => Some(('\0', piece.get(1..)?)),
        b'1' => Some((ESCAPE, piece.get(1..)?)),
        first => {
            let low = u32::from_str_radix(piece.get(1..4)?, BASE).ok()?;
            Some((char::from_u32(u32::from(first.checked_sub(b'A')?) * BASE.pow(3) + low)?, piece.get(4..)?))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_comes_back() {
        let text: String = ('\0'..=char::MAX).step_by(97).chain("\x010\x01A000é\u{10ffff}".chars()).collect();
        let stored = Alphabet::Only(['é'].into()).escape(&text);
        assert!(stored.chars().all(|c| c == 'é' || c.is_ascii() && c != '\0'));
        assert_eq!(unescape(&stored), text);
        assert_eq!(Alphabet::Unicode.escape("a\0\x01…"), "a\x010\x011…");
        assert_eq!(unescape("\x01\x01é\x01Zzzz\x01Aé"), "\x01\x01é\x01Zzzz\x01Aé");
    }
}
