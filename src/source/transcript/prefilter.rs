//! One pass over a block that finds every place worth a closer look, without parsing it.
//!
//! Inside a JSON string a quote is escaped, so `"tool_use"` with bare quotes is always structure,
//! never quoted text.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64, u64x8};

use super::peek;
use crate::source::blocks::Block;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Marker {
    /// The end of `"tool_use"` as a type.
    Call,
    /// The end of `"tool_result"`.
    Result,
    /// The end of `"permissionMode"`.
    Mode,
    /// A prompt or notice that came while the agent worked.
    Queued,
    /// A row that logs what was sent to the model, and so repeats calls and results.
    RequestLog,
    /// A `cwd`, which the reader looks for only until it knows the project.
    Folder,
    /// A row that says which folders the session works in, or that may change its mode.
    Context,
    /// A hook's output that may give a call a new input.
    Rewrite,
    /// A row that may record a hook's failure.
    HookFailure,
    /// The end of a hook's run in a stream or in the background, whether or not it failed.
    HookResponse,
    /// `"is_error": true`.
    Error,
    /// Anything else that calls for parsing the line.
    Notable,
}

pub(crate) struct MarkedBlock {
    pub block: Block,
    /// Each marker, after the offset of its end.
    pub markers: Vec<(usize, Marker)>,
    pub line_counts: LineCounts,
}

/// The line breaks of a block up to the end of each page, so that a line's number is cheap.
pub(crate) struct LineCounts(Vec<u32>);

impl LineCounts {
    pub(crate) fn total(&self) -> u64 {
        self.0.last().map_or(0, |&count| count.into())
    }

    pub(crate) fn before(&self, bytes: &[u8], offset: usize) -> u64 {
        let page = offset / PAGE;
        let earlier = page.checked_sub(1).map_or(0, |earlier| self.0[earlier]);
        u64::from(earlier) + memchr::memchr_iter(b'\n', &bytes[page * PAGE..offset]).count() as u64
    }
}

/// Ten bytes of each marker, in eight groups. A place is a candidate if the low halves of the bytes
/// at `TESTED` all occur, at those positions, in one group. This is the Teddy algorithm, with its
/// bytes spread out to make false candidates rare, and joined with the count of lines. It takes a
/// quarter of the time of `aho-corasick`'s. Any grouping is correct, and this one gave the fewest
/// false candidates on transcripts and source code.
const PROBES: [&[&[u8; PROBE]]; 8] = [
    &[b"ol_result\"", b"nd-stderr>", b"k_cancelle"],
    &[b"\"sandboxVi", b"ocatedCwd\"", b"/sandbox_v", b"ook_respon"],
    &[b"\"is_error\"", b"ing_error\"", b"leSandbox\"", b"mode_exit\"", b"\\\"behavior"],
    &[b"uest-blob\"", b"enialKind\"", b"usedCalls\""],
    &[b"\"tool_use\"", b"decision\\\""],
    &[
        b"ssionMode\"",
        b"mmandMode\"",
        b"tPlanMode\"",
        b"rPlanMode\"",
        b"plan_mode\"",
        b"auto_mode\"",
        b"eedback:\\n",
    ],
    &[b"ssion_deni", b"atedInput\\"],
    &[b"d by hook:", b"Directory\"", b"ookErrors\""],
];
const PROBE: usize = 10;
const TESTS: usize = 5;
const TESTED: [usize; TESTS] = [0, 2, 6, 7, 9];

/// For each tested position and low half, a bit for each group that has it.
const GROUPS: [[u8; 16]; TESTS] = {
    let mut tables = [[0; 16]; TESTS];
    let mut group = 0;
    while group < PROBES.len() {
        let mut index = 0;
        while index < PROBES[group].len() * TESTS {
            let (member, test) = (index / TESTS, index % TESTS);
            tables[test][PROBES[group][member][TESTED[test]] as usize % 16] |= 1 << group;
            index += 1;
        }
        group += 1;
    }
    tables
};

const LANES: usize = 64;
/// A page is probed without a branch, and then confirmed while it is still in the nearest cache.
const PAGE: usize = LANES * 64;
const OVERLAP: usize = PROBE - 1;

pub(crate) fn mark(block: Block) -> MarkedBlock {
    let mut markers = Vec::with_capacity(block.bytes().len().min(1 << 20) / 2048);
    let line_counts = find_markers(block.bytes(), &mut markers);
    MarkedBlock { block, markers, line_counts }
}

pub(crate) fn find_markers(bytes: &[u8], markers: &mut Vec<(usize, Marker)>) -> LineCounts {
    dispatch!(Level::new(), simd => find_with(simd, bytes, markers))
}

#[inline(always)]
fn find_with<S: Simd>(simd: S, bytes: &[u8], markers: &mut Vec<(usize, Marker)>) -> LineCounts {
    // These closures hold vectors, and have to be inlined here to get the processor's features.
    let table = |test: usize| u8x64::block_splat(u8x16::from_slice(simd, &GROUPS[test]));
    let tables = [table(0), table(1), table(2), table(3), table(4)];
    let mut line_breaks = 0;
    let mut line_counts = Vec::with_capacity(bytes.len().div_ceil(PAGE));
    let mut candidates = [0; PAGE / LANES];
    let mut padded;
    for start in (0..bytes.len()).step_by(PAGE) {
        let page = match bytes[start..].first_chunk() {
            Some(page) => page,
            None => {
                padded = [0; PAGE + OVERLAP];
                padded[..bytes.len() - start].copy_from_slice(&bytes[start..]);
                &padded
            }
        };
        for (row, found) in candidates.iter_mut().enumerate() {
            let at = |shift: usize| u8x64::from_slice(simd, &page[row * LANES + shift..][..LANES]);
            let groups =
                |test: usize| tables[test].swizzle_dyn_within_blocks(at(TESTED[test]) & 15);
            *found = !(groups(0) & groups(1) & groups(2) & groups(3) & groups(4))
                .simd_eq(0)
                .to_bitmask();
            line_breaks += at(0).simd_eq(b'\n').to_bitmask().count_ones();
        }
        line_counts.push(line_breaks);
        let occupied = |eight: &[u64]| (!u64x8::from_slice(simd, eight).simd_eq(0)).to_bitmask();
        let rows = candidates.rchunks_exact(8).fold(0, |rows, eight| rows << 8 | occupied(eight));
        for row in set_bits(rows) {
            for end in set_bits(candidates[row]).map(|lane| start + row * LANES + lane + PROBE) {
                if let Some(marker) =
                    bytes.split_at_checked(end).and_then(|(before, after)| marker(before, after))
                {
                    markers.push((end, marker));
                }
            }
        }
    }
    LineCounts(line_counts)
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// Confirms the candidate that `before` ends with.
#[inline(always)]
fn marker(before: &[u8], after: &[u8]) -> Option<Marker> {
    let (marker, whole): (Marker, &[u8]) = match before.last_chunk::<PROBE>()? {
        b"\"tool_use\"" => {
            return peek::before(before, [b"\"type\"", b":", b"\"tool_use\""])
                .and(Some(Marker::Call));
        }
        b"\"is_error\"" => return peek::after(after, [b":", b"true"]).and(Some(Marker::Error)),
        b"leSandbox\"" => return peek::after(after, [b":", b"true"]).and(Some(Marker::Notable)),
        b"ol_result\"" => (Marker::Result, b"\"tool_result\""),
        b"ssionMode\"" => (Marker::Mode, b"\"permissionMode\""),
        b"mmandMode\"" => (Marker::Queued, b"\"commandMode\""),
        b"uest-blob\"" => (Marker::RequestLog, b"{\"type\":\"api-request-blob\""),
        b"Directory\"" => (Marker::Context, b"\"workingDirectory\""),
        b"ocatedCwd\"" => (Marker::Context, b"\"relocatedCwd\""),
        b"tPlanMode\"" | b"rPlanMode\"" | b"plan_mode\"" | b"auto_mode\"" | b"mode_exit\"" => {
            return peek::is_name_or_type(before).then_some(Marker::Context);
        }
        b"atedInput\\" => (Marker::Rewrite, br#"\"updatedInput\"#),
        b"nd-stderr>" => (Marker::Notable, b"<local-command-stderr>"),
        b"ing_error\"" if before.ends_with(b"\"hook_non_blocking_error\"") => {
            return Some(Marker::HookFailure);
        }
        b"k_cancelle" => (Marker::HookFailure, b"\"hook_cancelle"),
        b"ookErrors\"" => {
            return peek::after(after, [b":", b"[", b"\""]).and(Some(Marker::HookFailure));
        }
        // A probe sees the low half of a byte, which is the same in both cases of a letter.
        b"decision\\\"" | b"Decision\\\"" | b"\\\"behavior" => {
            return is_quoted_refusal(after).then_some(Marker::HookFailure);
        }
        b"ook_respon" if after.starts_with(b"se\"") => (Marker::HookResponse, b"hook_respon"),
        b"ing_error\"" => (Marker::Notable, b"\"hook_blocking_error\""),
        b"enialKind\"" => (Marker::Notable, b"\"toolDenialKind\""),
        b"eedback:\\n" => (Marker::Notable, b" feedback:\\n"),
        b"ssion_deni" => (Marker::Notable, b"\"permission_deni"),
        b"d by hook:" | b"/sandbox_v" => (Marker::Notable, b""),
        b"\"sandboxVi" if !after.starts_with(b"olations\":[]") => (Marker::Notable, b""),
        b"usedCalls\"" if !after.starts_with(b":[]") => (Marker::Notable, b"\"refusedCalls\""),
        _ => return None,
    };
    before.ends_with(whole).then_some(marker)
}

/// Whether the bytes after a key give it a value that refuses, in JSON that a string holds.
fn is_quoted_refusal(after: &[u8]) -> bool {
    let between = after.iter().take_while(|byte| b"\\\": nrt".contains(byte)).count();
    [&b"deny\\"[..], b"block\\", b"ask\\"].iter().any(|word| after[between..].starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn markers(text: &str) -> Vec<Marker> {
        let mut markers = Vec::new();
        find_markers(text.as_bytes(), &mut markers);
        markers.into_iter().map(|(_, marker)| marker).collect()
    }

    #[test]
    fn each_marker_is_found_at_any_alignment() {
        let examples = [
            (r#""type":"tool_use""#, Marker::Call),
            (r#""tool_result""#, Marker::Result),
            (r#""commandMode""#, Marker::Queued),
            (r#""permissionMode""#, Marker::Mode),
            (r#"{"type":"api-request-blob""#, Marker::RequestLog),
            (r#""permission_denied""#, Marker::Notable),
            (r#""is_error": true"#, Marker::Error),
            (r#""toolDenialKind""#, Marker::Notable),
            (r#""hook_blocking_error""#, Marker::Notable),
            (r"Stop hook feedback:\n", Marker::Notable),
            (r"blocked by hook:\n", Marker::Notable),
            ("Operation stopped by hook: no", Marker::Notable),
            (r#""refusedCalls":[{}]"#, Marker::Notable),
            ("<local-command-stderr>", Marker::Notable),
            (r#""dangerouslyDisableSandbox":true"#, Marker::Notable),
            (r#""hook_non_blocking_error""#, Marker::HookFailure),
            (r#""hook_cancelled""#, Marker::HookFailure),
            (r#""hookErrors":["x"]"#, Marker::HookFailure),
            (r#"{\"permissionDecision\": \"deny\"}"#, Marker::HookFailure),
            (r#"{\"decision\":\n\"block\"}"#, Marker::HookFailure),
            (r#"{\"behavior\":\"ask\"}"#, Marker::HookFailure),
            (r#""async_hook_response""#, Marker::HookResponse),
            (r#""workingDirectory""#, Marker::Context),
            (r#""relocatedCwd""#, Marker::Context),
            (r#""name":"ExitPlanMode""#, Marker::Context),
            (r#""name": "EnterPlanMode""#, Marker::Context),
            (r#""name":"exit_plan_mode""#, Marker::Context),
            (r#""type":"auto_mode""#, Marker::Context),
            (r#""type":"plan_mode_exit""#, Marker::Context),
            (r#"{\"updatedInput\":{}}"#, Marker::Rewrite),
            ("</sandbox_violations>", Marker::Notable),
            (r#""sandboxViolations":["x"]"#, Marker::Notable),
        ];
        for (text, marker) in examples {
            for padding in (0..70).chain(PAGE - 30..PAGE + 5) {
                assert_eq!(
                    markers(&format!("{}{text}", " ".repeat(padding))),
                    [marker],
                    "{text} after {padding}"
                );
            }
        }
    }

    #[test]
    fn a_hook_that_went_well_has_no_markers() {
        let run = r#""hook_success" "{\"permissionDecision\":\"allow\"}" "hookErrors":[]"#;
        assert_eq!(markers(run), []);
    }

    #[test]
    fn a_quoted_transcript_has_no_markers() {
        assert_eq!(markers(r#"{\"type\":\"tool_result\",\"is_error\":true} "is_error":false"#), []);
    }
}
