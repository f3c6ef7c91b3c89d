//! One self-contained page. The templates escape every value, and these files make it printable.

mod charts;
mod denial_list;
mod section;

use std::io::{self, BufWriter, Write};

use askama::Template;

use self::charts::Charts;
use self::denial_list::{DenialList, count};
use self::section::{HtmlTable, HtmlTables};
use super::human::zone_note;
use super::style::TO_THE_MINUTE;
use super::text::printable;
use super::{Page, Style};
use crate::report::{blocker_explained, thousands};

const SCRIPT: &str = concat!(include_str!("page.js"), include_str!("list.js"));
/// Lets that script run, and no other. A test says how to renew it.
const SCRIPT_HASH: &str = "sha256-Z+LcOnWKL7wvr49cH6JuNDtMoHy3m6DuZ5A3fm4GtB8=";

pub(crate) fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let list = DenialList::of(page.denials, style);
    let overview = page.report.overview.as_ref();
    let mut sections = HtmlTables::new(&list, style);
    // A summary has lost the tables that name reasons and single workarounds.
    let stand_ins = overview.iter().filter(|overview| overview.is_summary);
    let rankings =
        sections.of(stand_ins.flat_map(|overview| [&overview.rules, &overview.workarounds]));
    let (lapses, tables): (Vec<_>, Vec<_>) = page.tables().partition(|table| table.is_of_lapses());
    let (lapses, tables) = (sections.of(lapses), sections.of(tables));
    let postures = sections.of(overview.map(|overview| &overview.postures));

    let html = Html {
        headline: &page.report.headline,
        made: style.local(style.now, TO_THE_MINUTE),
        zone_note: zone_note(page.report, style, overview.is_some() || !page.denials.is_empty()),
        notes: &page.report.notes,
        gaps: &page.report.gaps,
        overview_comes_first: overview.is_some_and(|overview| overview.comes_first),
        is_summary: overview.is_some_and(|overview| overview.is_summary),
        charts: overview.map(|overview| Charts { overview }),
        lapses,
        tables,
        rankings,
        postures,
        list: &list,
    };
    let mut out = BufWriter::new(out);
    html.write_into(&mut out)?;
    out.flush()
}

#[derive(Template)]
#[template(config = "src/render/html/askama.toml", path = "page.html")]
struct Html<'a> {
    headline: &'a str,
    made: String,
    zone_note: Option<String>,
    notes: &'a [String],
    gaps: &'a [String],
    overview_comes_first: bool,
    is_summary: bool,
    charts: Option<Charts<'a>>,
    lapses: Vec<HtmlTable>,
    tables: Vec<HtmlTable>,
    rankings: Vec<HtmlTable>,
    postures: Vec<HtmlTable>,
    list: &'a DenialList<'a>,
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_policy_names_the_current_script() {
        assert_eq!(
            xxhash_rust::xxh3::xxh3_64(super::SCRIPT.replace('\r', "").as_bytes()),
            1_664_505_382_644_417_294,
            "The script has changed. Renew this number, and SCRIPT_HASH with \
             `cat page.js list.js | openssl dgst -sha256 -binary | base64`"
        );
    }
}
