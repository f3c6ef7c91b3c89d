//! One self-contained page. The templates escape every value, and these files make it printable.

mod list;
mod overview;
mod section;

use std::io::{self, BufWriter, Write};

use askama::Template;

use self::list::DenialList;
use self::overview::Charts;
use self::section::{HtmlTable, HtmlTables};
use super::human::TO_THE_MINUTE;
use super::text::printable;
use super::{Page, Style, spreadsheet};
use crate::report::overview::meaning;
use crate::report::thousands;

const SCRIPT: &str = concat!(include_str!("page.js"), include_str!("list.js"));
/// Lets that script run, and no other. A test says how to renew it.
const SCRIPT_HASH: &str = "sha256-YlUd5LEJ69QVuECX/YY66LBwDRxclkI0H+jdMs6m7UY=";

pub(crate) fn write(page: &Page, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let list = DenialList::of(page.denials, style);
    let overview = page.report.overview.as_ref();
    let mut sections = HtmlTables::new(&list, style);
    // A summary has lost the tables that name reasons and single workarounds.
    let stand_ins = overview.iter().filter(|it| it.is_summary);
    let rankings = sections.of(stand_ins.flat_map(|it| [&it.rules, &it.workarounds]));
    let findings = sections.of(spreadsheet::findings(page));
    let postures = sections.of(overview.map(|it| &it.postures));

    let (notes, gaps) = page.report.notes_and_gaps();
    let html = Html {
        headline: &page.report.headline,
        made: style.local(style.now, TO_THE_MINUTE),
        zone_note: style.zone_note(page.report, overview.is_some() || !page.denials.is_empty()),
        notes,
        gaps,
        leads: overview.is_some_and(|it| it.leads),
        is_summary: overview.is_some_and(|it| it.is_summary),
        charts: overview.map(Charts::of),
        findings,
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
    leads: bool,
    is_summary: bool,
    charts: Option<Charts<'a>>,
    findings: Vec<HtmlTable>,
    rankings: Vec<HtmlTable>,
    postures: Vec<HtmlTable>,
    list: &'a DenialList<'a>,
}

/// The part of an address that chooses denials. The script reads the same names.
fn filter(choices: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(choices).finish()
}

fn count(count: usize) -> String {
    thousands(count as u64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_policy_names_the_current_script() {
        assert_eq!(
            xxhash_rust::xxh3::xxh3_64(super::SCRIPT.replace('\r', "").as_bytes()),
            6_437_746_050_131_155_064,
            "The script has changed. Renew this number, and SCRIPT_HASH with \
             `cat page.js list.js | openssl dgst -sha256 -binary | base64`"
        );
    }
}
