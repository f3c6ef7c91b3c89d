//! One pass over a block that finds every place worth a closer look, without parsing it.
//!
//! Inside a JSON string a quote is escaped, so `"tool_use"` with bare quotes is always structure, never quoted text.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64, u64x8};

use crate::source::blocks::Block;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sign {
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
    /// `"is_error": true`.
    Error,
    /// Anything else that calls for parsing the line.
    Notable,
}

pub struct Skimmed {
    pub block: Block,
    pub signs: Vec<(usize, Sign)>,
    pub line_breaks: u64,
}

/// Ten bytes of each sign, in eight groups. A place is a candidate if the low halves of the bytes at `TESTED` all occur,
/// at those positions, in one group. This is the Teddy algorithm, with its bytes spread out to make false candidates rare
/// and joined with the count of lines. It takes a quarter of the time of `aho-corasick`'s.
const PROBES: [&[&[u8; PROBE]]; 8] = [
    &[b"\"tool_use\""],
    &[b"ol_result\""],
    &[b"\"is_error\"", b"ing_error\""],
    &[b"ssionMode\"", b"mmandMode\""],
    &[b"eedback:\\n", b"by hook:\\n"],
    &[b"/sandbox_v", b"\"sandboxVi"],
    &[b"sion_denie", b"sion_denia"],
    &[b"uest-blob\"", b"enialKind\""],
];
const PROBE: usize = 10;
const TESTS: usize = 5;
const TESTED: [usize; TESTS] = [0, 2, 5, 7, 9];

/// For each tested position and low half, a bit for each group that has it.
const GROUPS: [[u8; 16]; TESTS] = {
    let mut tables = [[0; 16]; TESTS];
    let mut index = 0;
    while index < PROBES.len() * 2 * TESTS {
        let (group, member, test) = (index / TESTS / 2, index / TESTS % 2, index % TESTS);
        if member < PROBES[group].len() {
            tables[test][PROBES[group][member][TESTED[test]] as usize % 16] |= 1 << group;
        }
        index += 1;
    }
    tables
};

const LANES: usize = 64;
/// Probed without a branch, and then confirmed while it is still in the nearest cache.
const PAGE: usize = LANES * 64;
const OVERLAP: usize = PROBE - 1;

pub fn skim(block: Block) -> Skimmed {
    let mut signs = Vec::with_capacity(block.bytes().len().min(1 << 20) / 2048);
    let line_breaks = find_signs(block.bytes(), &mut signs);
    Skimmed { block, signs, line_breaks }
}

/// Returns the number of line breaks.
pub fn find_signs(bytes: &[u8], signs: &mut Vec<(usize, Sign)>) -> u64 {
    dispatch!(Level::new(), simd => find_with(simd, bytes, signs))
}

#[inline(always)]
fn find_with<S: Simd>(simd: S, bytes: &[u8], signs: &mut Vec<(usize, Sign)>) -> u64 {
    let table = |test: usize| u8x64::block_splat(u8x16::from_slice(simd, &GROUPS[test]));
    let tables = [table(0), table(1), table(2), table(3), table(4)];
    let mut line_breaks = 0;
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
            line_breaks += u64::from(at(0).simd_eq(b'\n').to_bitmask().count_ones());
        }
        let occupied = |eight: &[u64]| (!u64x8::from_slice(simd, eight).simd_eq(0)).to_bitmask();
        let rows = candidates.rchunks_exact(8).fold(0, |rows, eight| rows << 8 | occupied(eight));
        for row in set_bits(rows) {
            for end in set_bits(candidates[row]).map(|lane| start + row * LANES + lane + PROBE) {
                if let Some(sign) =
                    bytes.split_at_checked(end).and_then(|(before, after)| sign(before, after))
                {
                    signs.push((end, sign));
                }
            }
        }
    }
    line_breaks
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// `before` ends with a candidate.
#[inline(always)]
fn sign(before: &[u8], after: &[u8]) -> Option<Sign> {
    let probe = before.last_chunk::<PROBE>()?;
    let ends = |text: &[u8]| before.ends_with(text);
    Some(match () {
        () if probe == b"\"tool_use\"" => {
            ends_with(before, [b"\"type\"", b":", probe]).and(Some(Sign::Call))?
        }
        () if ends(b"\"tool_result\"") => Sign::Result,
        () if probe == b"\"is_error\"" => {
            starts_with(after, [b":", b"true"]).and(Some(Sign::Error))?
        }
        () if ends(b"\"permissionMode\"") => Sign::Mode,
        () if ends(b"\"commandMode\"") => Sign::Queued,
        () if ends(b"{\"type\":\"api-request-blob\"") => Sign::RequestLog,
        () if ends(b"\"hook_blocking_error\"")
            || ends(b" feedback:\\n")
            || ends(b" by hook:\\n") =>
        {
            Sign::Notable
        }
        () if ends(b"\"toolDenialKind\"")
            || ends(b"\"permission_denie")
            || ends(b"\"permission_denia") =>
        {
            Sign::Notable
        }
        () if probe == b"/sandbox_v"
            || (probe == b"\"sandboxVi" && !after.starts_with(b"olations\":[]")) =>
        {
            Sign::Notable
        }
        () => return None,
    })
}

/// What follows `tokens`, if `bytes` starts with them. Blanks may stand before and between them.
#[inline(always)]
pub fn starts_with<'a, const N: usize>(bytes: &'a [u8], tokens: [&[u8]; N]) -> Option<&'a [u8]> {
    let mut rest = bytes;
    for token in tokens {
        rest = rest.trim_ascii_start().strip_prefix(token)?;
    }
    Some(rest)
}

/// What precedes `tokens`, if `bytes` ends with them.
#[inline(always)]
pub fn ends_with<'a, const N: usize>(bytes: &'a [u8], tokens: [&[u8]; N]) -> Option<&'a [u8]> {
    let mut rest = bytes;
    for token in tokens.into_iter().rev() {
        rest = rest.trim_ascii_end().strip_suffix(token)?;
    }
    Some(rest)
}

/// The value of `key` and what follows it, if `bytes` starts with `, key: "value"` and the value has no escapes.
#[inline(always)]
pub fn next_member<'a>(bytes: &'a [u8], key: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    string_value(starts_with(bytes, [b",", key])?)
}

/// The same, for bytes that start after the key.
#[inline(always)]
pub fn string_value(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let value = starts_with(bytes, [b":", b"\""])?;
    let end = memchr::memchr3(b'"', b'\\', b'\n', value).filter(|&end| value[end] == b'"')?;
    Some((&value[..end], &value[end + 1..]))
}

/// The call's id, if `bytes` ends with the way that the client opens the result of a call that ran.
#[inline(always)]
pub fn answered_id(bytes: &[u8]) -> Option<&[u8]> {
    let before = ends_with(bytes, [b"\"", b",", b"\"type\"", b":", b"\"tool_result\""])?;
    let start = memchr::memrchr(b'"', before)?;
    ends_with(&before[..start], [b"\"tool_use_id\"", b":"]).map(|_| &before[start + 1..])
}

/// The call's id, if the bytes after `"tool_result"` are a failed command's, whose `"is_error"` ends at `error`.
pub fn failed_command_id(bytes: &[u8], error: usize) -> Option<&[u8]> {
    let is_failure = bytes.starts_with(b",\"content\":\"Exit code ")
        && memchr::memchr(b'\n', &bytes[..error]).is_none();
    next_member(bytes[error..].strip_prefix(b":true").filter(|_| is_failure)?, b"\"tool_use_id\"")
        .map(|(id, _)| id)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs(text: &str) -> Vec<Sign> {
        let mut signs = Vec::new();
        find_signs(text.as_bytes(), &mut signs);
        signs.into_iter().map(|(_, sign)| sign).collect()
    }

    #[test]
    fn each_sign_is_found_at_any_alignment() {
        let examples = [
            (r#""type":"tool_use""#, Sign::Call),
            (r#""tool_result""#, Sign::Result),
            (r#""commandMode""#, Sign::Queued),
            (r#""permissionMode""#, Sign::Mode),
            (r#"{"type":"api-request-blob""#, Sign::RequestLog),
            (r#""permission_denied""#, Sign::Notable),
            (r#""is_error": true"#, Sign::Error),
            (r#""toolDenialKind""#, Sign::Notable),
            (r#""hook_blocking_error""#, Sign::Notable),
            (r"Stop hook feedback:\n", Sign::Notable),
            (r"blocked by hook:\n", Sign::Notable),
            ("</sandbox_violations>", Sign::Notable),
            (r#""sandboxViolations":["x"]"#, Sign::Notable),
        ];
        for (text, sign) in examples {
            for padding in (0..70).chain(PAGE - 30..PAGE + 5) {
                assert_eq!(
                    signs(&format!("{}{text}", " ".repeat(padding))),
                    [sign],
                    "{text} after {padding}"
                );
            }
        }
    }

    #[test]
    fn a_quoted_transcript_has_no_signs() {
        assert_eq!(signs(r#"{\"type\":\"tool_result\",\"is_error\":true} "is_error":false"#), []);
    }
}
