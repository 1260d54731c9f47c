//! Lets the validator read a [`Tree`].

use std::borrow::Cow;
use std::{iter, ptr, slice};

use hostward_wire::json::{Members, Tree};
use jsonschema::JsonType;
use jsonschema::json::{Array, Json, Node, NodeIdentity, Object};
use serde_json::{Number, Value};

pub(super) struct Borrowed;

type Member<'a> = (Cow<'a, str>, Tree<'a>);

impl Json for Borrowed {
    type Node<'a> = &'a Tree<'a>;
    type PreparedKey = String;
    type StringBuffer = ();

    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), string: &str, f: impl FnOnce(Self::Node<'_>) -> T) -> T {
        f(&Tree::String(Cow::Borrowed(string)))
    }
}

impl<'a> Node<'a, Borrowed> for &'a Tree<'a> {
    type Object = &'a Members<'a>;
    type Array = &'a [Tree<'a>];
    type Number = &'a Number;

    fn as_object(&self) -> Option<&'a Members<'a>> {
        if let Tree::Object(members) = *self { Some(members) } else { None }
    }

    fn as_array(&self) -> Option<&'a [Tree<'a>]> {
        if let Tree::Array(items) = *self { Some(items.as_slice()) } else { None }
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        if let Tree::String(text) = *self { Some(Cow::Borrowed(&**text)) } else { None }
    }

    fn as_number(&self) -> Option<&'a Number> {
        if let Tree::Number(number) = *self { Some(number) } else { None }
    }

    fn as_boolean(&self) -> Option<bool> {
        if let Tree::Bool(value) = *self { Some(*value) } else { None }
    }

    fn is_null(&self) -> bool {
        matches!(*self, Tree::Null)
    }

    fn json_type(&self) -> JsonType {
        match *self {
            Tree::Null => JsonType::Null,
            Tree::Bool(_) => JsonType::Boolean,
            Tree::Number(_) => JsonType::Number,
            Tree::String(_) => JsonType::String,
            Tree::Array(_) => JsonType::Array,
            Tree::Object(_) => JsonType::Object,
        }
    }

    /// It looks at no more of the tree than `expected` has, so a long `enum` never copies a large value.
    fn equals_value(&self, expected: &Value) -> bool {
        let equals = |one: &'a Tree<'a>, other: &Value| Node::<Borrowed>::equals_value(&one, other);
        match (*self, expected) {
            (Tree::Null, Value::Null) => true,
            (Tree::Bool(one), Value::Bool(other)) => one == other,
            (Tree::String(one), Value::String(other)) => one == other,
            (Tree::Number(one), Value::Number(_)) => {
                jsonschema::json::cmp::equal(&Value::Number(one.clone()), expected)
            }
            (Tree::Array(ones), Value::Array(others)) => {
                ones.len() == others.len() && ones.iter().zip(others).all(|(one, other)| equals(one, other))
            }
            (Tree::Object(ones), Value::Object(others)) => {
                ones.as_slice().len() == others.len()
                    && others
                        .iter()
                        .all(|(key, other)| Members::get(ones, key).is_some_and(|one| equals(one, other)))
            }
            _ => false,
        }
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Owned(Tree::to_value(self))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Some(NodeIdentity::new(ptr::from_ref::<Tree<'a>>(*self).addr()))
    }
}

impl<'a> Object<'a, Borrowed> for &'a Members<'a> {
    type Node = &'a Tree<'a>;
    type MemberName = &'a str;
    type MembersIter = iter::Map<slice::Iter<'a, Member<'a>>, fn(&'a Member<'a>) -> (&'a str, &'a Tree<'a>)>;

    fn len(&self) -> usize {
        self.as_slice().len()
    }

    fn get(&self, key: &String) -> Option<&'a Tree<'a>> {
        Members::get(self, key)
    }

    fn members(&self) -> Self::MembersIter {
        let split: fn(&'a Member<'a>) -> (&'a str, &'a Tree<'a>) = |(key, value)| (&**key, value);
        Members::as_slice(self).iter().map(split)
    }
}

impl<'a> Array<'a, Borrowed> for &'a [Tree<'a>] {
    type Node = &'a Tree<'a>;
    type ElementsIter = slice::Iter<'a, Tree<'a>>;

    fn len(&self) -> usize {
        <[Tree<'a>]>::len(self)
    }

    fn elements(&self) -> slice::Iter<'a, Tree<'a>> {
        <[Tree<'a>]>::iter(self)
    }
}
