//! Imports and edits, each in a home folder of its own.
#![cfg(test)]

mod clients;
mod editing;
mod files;
mod machine;
mod proposals;
