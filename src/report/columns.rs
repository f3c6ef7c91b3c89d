//! The columns that several tables have.

use super::Column;

pub(super) const CALLS: Column = Column::fixed("calls", "Calls");
/// It takes the place of `CALLS` beside `ALL_CALLS`.
pub(super) const DENIED: Column = Column::fixed("calls", "Denied");
pub(super) const ALL_CALLS: Column = Column::fixed("all_calls", "All calls");
pub(super) const PER_THOUSAND: Column = Column::fixed("per_1000", "Per 1,000");
pub(super) const UNCOUNTED: Column =
    Column::fixed("uncounted", "Not counted").optional().without_zeros();
pub(super) const SESSIONS: Column = Column::fixed("sessions", "Sessions");
pub(super) const ORIGIN: Column = Column::elastic("origin", "Origin");
pub(super) const ORIGINS: Column = Column::fixed("origins", "Origins");
pub(super) const BLOCKER: Column = Column::fixed("blocker", "Blocker");
pub(super) const MOSTLY: Column = Column::fixed("top_blocker", "Mostly");
pub(super) const CALL: Column = Column::elastic("subject", "Call");
pub(super) const WHAT: Column = Column::elastic("action", "What");
pub(super) const WHY: Column = Column::elastic("why", "Why");
pub(super) const HOW: Column = Column::fixed("aftermath_how", "How");
pub(super) const EXAMPLE: Column = Column::elastic("example", "For example");
pub(super) const LAST: Column = Column::fixed("last", "Last");
pub(super) const ID: Column = Column::fixed("id", "ID");
pub(super) const BAR: Column = Column::fixed("", "").for_people();
