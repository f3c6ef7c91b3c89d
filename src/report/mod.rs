//! Denials → groups and titled tables, free of any format.

mod audit;
mod blockers;
mod breakdown;
mod explain;
mod gaps;
mod groups;
mod list;
mod mask;
mod missed;
pub mod origins;
pub mod overview;
mod reconcile;
mod remedy;
mod rules;
mod show;
mod simulate;
mod suggest;
mod table;
mod view;

pub use audit::{News, audit, novelties};
pub use blockers::by_blocker;
pub use breakdown::{By, breakdown};
pub use explain::{Question, explain};
pub use gaps::Gaps;
pub use list::list;
pub use overview::add_overview;
pub use reconcile::reconcile;
pub use rules::rules;
pub use show::show;
pub use simulate::simulate;
pub use suggest::suggest;
pub use table::{Cell, Column, Layout, Report, Table};
pub use view::{View, id_tail, plural, thousands};
