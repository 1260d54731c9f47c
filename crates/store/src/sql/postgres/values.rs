//! The three types, in PostgreSQL's binary form.

use std::error::Error;

use bytes::BytesMut;
use tokio_postgres::types::{FromSql, IsNull, ToSql, Type, to_sql_checked};

use super::text::{Alphabet, unescape};
use crate::sql::{Cell, Param};

type Result<T> = std::result::Result<T, Box<dyn Error + Sync + Send>>;

/// A parameter that waits to be sent.
#[derive(Debug)]
pub(super) struct Value(Option<(Type, Vec<u8>)>);

impl Value {
    pub(super) fn new(param: Param<'_>, alphabet: &Alphabet) -> Self {
        Self(match param {
            Param::Null => None,
            Param::Int(value) => Some((Type::INT8, value.to_be_bytes().into())),
            Param::Text(text) => Some((Type::TEXT, alphabet.escape(text).into_bytes())),
            Param::Bytes(bytes) => Some((Type::BYTEA, bytes.into())),
        })
    }

    /// The server works out the type of a null.
    pub(super) fn kind(&self) -> Type {
        self.0.as_ref().map_or(Type::UNKNOWN, |(kind, _)| kind.clone())
    }
}

/// It never fails. A statement that was refused here would not end its transaction, whose commit is already queued.
impl ToSql for Value {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull> {
        let Some((_, bytes)) = &self.0 else { return Ok(IsNull::Yes) };
        out.extend_from_slice(bytes);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl FromSql<'_> for Cell {
    fn from_sql(kind: &Type, raw: &[u8]) -> Result<Self> {
        Ok(match *kind {
            Type::INT8 => Self::Int(i64::from_sql(kind, raw)?),
            Type::TEXT => Self::Text(unescape(str::from_utf8(raw)?)),
            _ => Self::Bytes(raw.to_vec()),
        })
    }

    fn from_sql_null(_: &Type) -> Result<Self> {
        Ok(Self::Null)
    }

    fn accepts(kind: &Type) -> bool {
        matches!(*kind, Type::INT8 | Type::TEXT | Type::BYTEA)
    }
}
