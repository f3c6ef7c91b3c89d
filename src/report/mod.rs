//! Denials → groups and titled tables, free of any format.

mod table;

pub use table::{Cell, Column, Layout, Report, Table};
