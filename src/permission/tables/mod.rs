//! What the client knows of particular programs, files and hosts, as plain data.

pub mod names;
pub mod usages;
