//! What a call does, and by which route.

mod code;
mod effects;
mod name;
mod workaround;

pub use effects::{Action, Effect, effects, is_interpreter};
pub use name::command_name;
pub use workaround::works_around;
