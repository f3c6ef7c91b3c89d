//! Here-documents whose marker is in single quotes, so that nothing in them is expanded.

use std::ops::Range;

use super::line::is_identifier;

pub(crate) struct HereDocument {
    /// The end of `<<'EOF'`.
    pub opening_end: usize,
    /// The text, with its last line break.
    pub body: Range<usize>,
    /// The end of the closing marker.
    pub end: usize,
    /// Without a closing marker, the text is the rest of the source.
    pub is_closed: bool,
}

impl HereDocument {
    /// The document that opens at `start`, if nothing else follows on that line.
    pub(crate) fn at(source: &str, start: usize) -> Option<HereDocument> {
        let (opening, rest) = source.get(start..)?.strip_prefix("<<")?.split_once('\n')?;
        let marker = opening.trim_matches(' ').strip_prefix('\'')?.strip_suffix('\'')?;
        if !is_identifier(marker) {
            return None;
        }
        let body_start = source.len() - rest.len();
        let opening_end = start + "<<".len() + opening.trim_end().len();
        let mut body_end = body_start;
        for line in rest.split('\n') {
            if line == marker {
                let (body, end) = (body_start..body_end, body_end + marker.len());
                return Some(HereDocument { opening_end, body, end, is_closed: true });
            }
            body_end += line.len() + 1;
        }
        let end = source.len();
        Some(HereDocument { opening_end, body: body_start..end, end, is_closed: false })
    }
}

/// `$(cat <<'EOF' … EOF)` is a way to write a literal.
pub(crate) struct Literal<'a> {
    /// As in the client, rules see the text only if it is one line.
    pub text: &'a str,
    pub aside: Range<usize>,
    pub end: usize,
}

impl Literal<'_> {
    pub(crate) fn at(source: &str, start: usize) -> Option<Literal<'_>> {
        const OPENING: &str = "$(cat ";
        if !source.get(start..)?.starts_with(OPENING) {
            return None;
        }
        let document = HereDocument::at(source, start + OPENING.len())?;
        let text = source[document.body.clone()].strip_suffix('\n')?;
        let rest = source[document.end..].strip_prefix('\n')?.trim_start().strip_prefix(')')?;
        Some(Literal {
            text: if text.contains('\n') { "" } else { text },
            aside: document.body.start..document.end + 1,
            end: source.len() - rest.len(),
        })
    }
}
