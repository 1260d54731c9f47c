use crate::{Digest, Error, Result, Time};

/// A value on its way into a statement.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Param<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// A value read from a row.
pub(crate) enum Cell {
    Null,
    Int(i64),
    Text(String),
    Bytes(Vec<u8>),
}

/// A row, read from left to right.
pub(crate) struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub(crate) fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub(crate) fn take<T: FromCell>(&mut self) -> Result<T> {
        self.0.next().and_then(T::from_cell).ok_or(Error::Damaged("database"))
    }
}

pub(crate) trait ToParam {
    fn param(&self) -> Param<'_>;
}

pub(crate) trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

macro_rules! to_param {
    ($($type:ty: |$value:ident| $param:expr;)+) => {$(
        impl ToParam for $type {
            fn param(&self) -> Param<'_> {
                let $value = self;
                $param
            }
        }
    )+};
}

to_param! {
    i64: |value| Param::Int(*value);
    u64: |value| Param::Int(i64::try_from(*value).unwrap_or(i64::MAX));
    usize: |value| Param::Int(i64::try_from(*value).unwrap_or(i64::MAX));
    u32: |value| Param::Int((*value).into());
    bool: |value| Param::Int((*value).into());
    Time: |value| Param::Int(value.micros());
    &str: |value| Param::Text(value);
    String: |value| Param::Text(value);
    Vec<u8>: |value| Param::Bytes(value);
    Digest: |value| Param::Bytes(&value.0);
}

macro_rules! from_cell {
    ($($type:ty: $variant:ident($value:ident) => $read:expr;)+) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                if let Cell::$variant($value) = cell { $read } else { None }
            }
        }
    )+};
}

from_cell! {
    i64: Int(value) => Some(value);
    u64: Int(value) => value.try_into().ok();
    usize: Int(value) => value.try_into().ok();
    u32: Int(value) => value.try_into().ok();
    bool: Int(value) => Some(value != 0);
    Time: Int(value) => Some(Time::from_micros(value));
    String: Text(value) => Some(value);
    Vec<u8>: Bytes(value) => Some(value);
    Digest: Bytes(value) => value.try_into().ok().map(Digest);
}

impl<T: ToParam> ToParam for Option<T> {
    fn param(&self) -> Param<'_> {
        self.as_ref().map_or(Param::Null, T::param)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if matches!(cell, Cell::Null) { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}
