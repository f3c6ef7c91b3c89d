//! One self-contained page. The templates escape every value, and these files make it printable.

mod charts;
mod entry;
mod list;
mod section;

use std::io::{self, BufWriter, Write};

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use self::charts::Charts;
use self::list::{List, count};
use self::section::{HtmlTable, HtmlTables, Link};
use super::human::zone_note;
use super::style::TO_THE_MINUTE;
use super::text::printable;
use super::{Page, Style};
use crate::report::{blocker_explained, thousands};

const SCRIPT: &str =
    concat!(include_str!("page.js"), include_str!("list.js"), include_str!("links.js"));
/// The keys of the tables that follow the headline directly, even before its notes.
const OPENING_TABLES: [&str; 3] = ["needs_a_person", "change", "effects"];

pub(crate) fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let list = List::of(page, style);
    let overview = page.report.overview.as_ref();
    let mut sections = HtmlTables::new(&list, style);
    // A summary has lost the tables that name reasons and single workarounds.
    let stand_ins = overview.iter().filter(|overview| overview.is_summary);
    let rankings =
        sections.of(stand_ins.flat_map(|overview| [&overview.rules, &overview.workarounds]));
    let (opening, tables): (Vec<_>, Vec<_>) =
        page.tables().partition(|table| OPENING_TABLES.contains(&table.key));
    let (lapses, tables): (Vec<_>, Vec<_>) =
        tables.into_iter().partition(|table| table.is_of_lapses());
    let [opening, lapses, tables] = [opening, lapses, tables].map(|tables| sections.of(tables));
    let postures = sections.of(overview.map(|overview| &overview.postures));

    let html = Html {
        headline: &page.report.headline,
        made: style.local(style.now, TO_THE_MINUTE),
        zone_note: zone_note(page.report, style, overview.is_some() || list.all > 0),
        notes: &page.report.notes,
        gaps: &page.report.gaps,
        overview_comes_first: overview.is_some_and(|overview| overview.comes_first),
        is_summary: overview.is_some_and(|overview| overview.is_summary),
        charts: overview.map(|overview| Charts { overview }),
        opening,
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
    opening: Vec<HtmlTable>,
    lapses: Vec<HtmlTable>,
    tables: Vec<HtmlTable>,
    rankings: Vec<HtmlTable>,
    postures: Vec<HtmlTable>,
    list: &'a List<'a>,
}

/// Lets the page's own script run, and no other. A browser drops carriage returns before it checks.
fn script_hash() -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(SCRIPT.replace('\r', ""))))
}
