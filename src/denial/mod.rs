//! The record: one denial, however many files, copies or channels hold it.

mod detail;
pub(crate) mod format_1;
pub(crate) mod id;
mod merge;
mod nearby;
mod pair;
mod severity;
mod vocabulary;
mod workaround;

use std::ops::Range;
use std::sync::Arc;

use arcstr::ArcStr;
use jiff::Timestamp;
use serde::ser::{SerializeStruct, Serializer};
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::effect::command_name;
pub(crate) use detail::{Detail, ExcusedCall, LaterCall, Surroundings};
pub(crate) use format_1::successors;
pub(crate) use id::is_unique;
pub(crate) use nearby::PAIRING_WINDOW;
pub(crate) use pair::pairs;
pub(crate) use vocabulary::{
    Aftermath, Attribution, Basis, Blocker, Cause, Channel, Channels, Excuse, Route,
    SAFETY_CATEGORIES, Severity,
};
pub(crate) use workaround::Workaround;

/// One field of the record, for formats that have columns.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Field<'a> {
    Null,
    Text(&'a str),
    Time(Timestamp),
    Number(u64),
    Channels(Channels),
}

trait AsField {
    fn as_field(&self) -> Field<'_>;
}

impl<T: AsField> AsField for Option<T> {
    fn as_field(&self) -> Field<'_> {
        self.as_ref().map_or(Field::Null, T::as_field)
    }
}

macro_rules! as_field {
    ($($($type:ty),+ => |$value:ident| $field:expr;)*) => {$($(
        impl AsField for $type {
            fn as_field(&self) -> Field<'_> {
                let $value = self;
                $field
            }
        }
    )+)*};
}

as_field! {
    ArcStr => |text| Field::Text(text);
    Timestamp => |time| Field::Time(*time);
    u64 => |number| Field::Number(*number);
    Channels => |channels| Field::Channels(*channels);
    Blocker, Cause, Aftermath, Basis, Attribution, Route => |word| Field::Text(word.name());
}

/// Declares the fields once, so that every format has the same ones in the same order. The last
/// is `severity`, which follows from the others.
macro_rules! record {
    ($($field:ident: $type:ty = $default:expr,)*) => {
        /// `docs/reference/record.md` describes each field. Before merging, it is a sighting: what
        /// one channel of one file says of the denial.
        #[derive(Debug, Clone, Deserialize)]
        pub(crate) struct Denial {
            $(pub $field: $type,)*
            #[serde(skip)]
            pub detail: Detail,
        }

        pub(crate) const FIELDS: [&str; [$(stringify!($field)),*].len() + 1] =
            [$(stringify!($field),)* "severity"];

        impl Denial {
            /// The values that `FIELDS` names.
            pub(crate) fn fields(&self) -> [Field<'_>; FIELDS.len()] {
                [$(self.$field.as_field(),)* Field::Text(self.severity().name())]
            }
        }

        impl Default for Denial {
            fn default() -> Denial {
                Denial { $($field: $default,)* detail: Detail::default() }
            }
        }
    };
}

record! {
    time: Option<Timestamp> = None,
    blocker: Blocker = Blocker::Unknown,
    tool: Option<ArcStr> = None,
    subject: Option<ArcStr> = None,
    cause: Option<Cause> = None,
    reason: Option<ArcStr> = None,
    rule: Option<ArcStr> = None,
    rule_source: Option<ArcStr> = None,
    rule_file: Option<ArcStr> = None,
    rule_basis: Option<Attribution> = None,
    hook: Option<ArcStr> = None,
    hook_event: Option<ArcStr> = None,
    aftermath: Option<Aftermath> = None,
    aftermath_subject: Option<ArcStr> = None,
    origin: Option<ArcStr> = None,
    project: Option<ArcStr> = None,
    cwd: Option<ArcStr> = None,
    branch: Option<ArcStr> = None,
    session_id: Option<ArcStr> = None,
    agent_id: Option<ArcStr> = None,
    agent_type: Option<ArcStr> = None,
    permission_mode: Option<ArcStr> = None,
    client_version: Option<ArcStr> = None,
    category: Option<ArcStr> = None,
    reason_code: Option<ArcStr> = None,
    basis: Basis = Basis::Fields,
    seen_in: Channels = Channels::default(),
    id: ArcStr = ArcStr::new(),
    file: Option<ArcStr> = None,
    line: Option<u64> = None,
    message: Option<ArcStr> = None,
    aftermath_how: Option<Route> = None,
    hook_basis: Option<Attribution> = None,
    repository: Option<ArcStr> = None,
    refused_part: Option<ArcStr> = None,
}

/// Always to the millisecond, so that text order is time order.
pub(crate) fn time_text(time: Timestamp) -> String {
    format!("{time:.3}")
}

impl Serialize for Denial {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut record = serializer.serialize_struct("Denial", FIELDS.len())?;
        for (name, field) in FIELDS.into_iter().zip(self.fields()) {
            match field {
                Field::Null => record.serialize_field(name, &()),
                Field::Text(text) => record.serialize_field(name, text),
                Field::Time(time) => record.serialize_field(name, &time_text(time)),
                Field::Number(number) => record.serialize_field(name, &number),
                Field::Channels(channels) => record.serialize_field(name, &channels),
            }?;
        }
        record.end()
    }
}

/// Stands in a field where a secret was.
pub(crate) const MASK: &str = "[REDACTED]";

impl Denial {
    pub(crate) fn join(&mut self, call: Arc<Call>) {
        self.tool = Some(call.tool.clone());
        self.subject = call.subject();
        self.detail.call = Some(call);
    }

    /// The bytes of `subject` that `refused_part` is.
    pub(crate) fn refused_span(&self) -> Option<Range<usize>> {
        let part = self.refused_part.as_deref()?;
        self.subject.as_ref()?.find(part).map(|start| start..start + part.len())
    }

    /// The short name of the refused command, such as `git push`.
    pub(crate) fn command_name(&self) -> Option<String> {
        command_name(self.tool.as_ref()?, self.refused_part.as_ref().or(self.subject.as_ref())?)
    }

    /// The order of every listing: by time, with those that have none last.
    pub(crate) fn order(&self) -> impl Ord {
        (self.time.is_none(), self.time, &self.file, self.line, &self.id)
    }

    /// Points the fields that repeat from row to row at one copy each, which halves the memory of
    /// a long list.
    pub(crate) fn share_texts(&mut self, texts: &mut foldhash::HashSet<ArcStr>) {
        let repeating = [
            &mut self.tool,
            &mut self.rule,
            &mut self.rule_source,
            &mut self.rule_file,
            &mut self.hook,
            &mut self.hook_event,
            &mut self.origin,
            &mut self.project,
            &mut self.repository,
            &mut self.cwd,
            &mut self.branch,
            &mut self.session_id,
            &mut self.permission_mode,
            &mut self.client_version,
            &mut self.reason_code,
            &mut self.file,
            &mut self.reason,
            &mut self.subject,
            &mut self.refused_part,
            &mut self.aftermath_subject,
            &mut self.agent_id,
            &mut self.category,
            &mut self.message,
        ];
        for text in repeating.into_iter().flatten() {
            match texts.get(text) {
                Some(shared) => *text = shared.clone(),
                None => drop(texts.insert(text.clone())),
            }
        }
        if texts.len() > 1 << 14 {
            texts.clear();
        }
    }

    /// Whether other channels know it by the same id.
    pub(crate) fn has_own_id(&self) -> bool {
        !id::is_digest(&self.id) && !format_1::is_former(&self.id)
    }

    /// Whether it is in the headline count and fails `--fail-on any`.
    pub(crate) fn counts(&self) -> bool {
        !matches!(self.blocker, Blocker::Sandbox | Blocker::HookReview | Blocker::DialogDeclined)
    }
}
