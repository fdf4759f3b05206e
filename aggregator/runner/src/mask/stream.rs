//! Hides values in a stream of bytes, in linear time and bounded memory, however it is cut.

use std::ops::Range;
use std::sync::Arc;

use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;
use aho_corasick::{Anchored, BuildError};

use super::forms::{self, MIN_VALUE_BYTES};

const STARS: &[u8] = b"***";
const GRAM: usize = MIN_VALUE_BYTES;
const GRAM_HASH_BITS: u32 = 16;
const MAX_STRIDE: usize = 16;

pub struct Mask {
    automaton: NFA,
    /// The state in which no match has begun.
    idle: StateID,
    /// A hash filter of the first `stride` n-grams of each form. If a form starts within a window
    /// of `stride` bytes, one of those n-grams starts at the window's last byte. So most of a log
    /// is skipped with one lookup for each window.
    first_grams: Vec<bool>,
    stride: usize,
}

impl Mask {
    /// `None` if no value is long enough to hide.
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Result<Option<Self>, BuildError> {
        let forms: Vec<_> = values.flat_map(forms::of).collect();
        let Some(shortest) = forms.iter().map(String::len).min() else { return Ok(None) };
        let stride = (shortest - GRAM + 1).min(MAX_STRIDE);
        let mut first_grams = vec![false; 1 << GRAM_HASH_BITS];
        for form in &forms {
            for gram in form.as_bytes().array_windows().take(stride) {
                first_grams[hash(gram)] = true;
            }
        }
        let automaton = NFA::builder().prefilter(false).build(&forms)?;
        let idle = automaton.start_state(Anchored::No).expect("an NFA has both start states");
        Ok(Some(Self { automaton, idle, first_grams, stride }))
    }

    /// The first place from `at` where a form may start.
    fn skip(&self, bytes: &[u8], mut at: usize) -> usize {
        let gram_for = |at: usize| bytes.get(at + self.stride - 1..)?.first_chunk();
        while gram_for(at).is_some_and(|gram| !self.first_grams[hash(gram)]) {
            at += self.stride;
        }
        at
    }

    fn longest_match(&self, state: StateID) -> usize {
        let patterns = 0..self.automaton.match_len(state);
        let length = |index| self.automaton.pattern_len(self.automaton.match_pattern(state, index));
        patterns.map(length).max().unwrap_or(0)
    }
}

fn hash(gram: &[u8; GRAM]) -> usize {
    (u32::from_le_bytes(*gram).wrapping_mul(0x9e37_79b1) >> (32 - GRAM_HASH_BITS)) as usize
}

/// Masks one stream. Matches that overlap or touch become one `***`. Offsets count from its start.
pub struct Masker {
    mask: Arc<Mask>,
    state: StateID,
    /// No match that is yet to end starts before this.
    idle_at: u64,
    /// The bytes from `released` on, which may be the start of a match.
    held: Vec<u8>,
    released: u64,
    /// The matches that are not yet released, sorted and disjoint.
    matches: Vec<Range<u64>>,
    /// The end of what the last `***` stands for.
    hidden_until: Option<u64>,
}

impl Masker {
    pub fn new(mask: Arc<Mask>) -> Self {
        let (state, held, matches) = (mask.idle, Vec::new(), Vec::new());
        Self { mask, state, idle_at: 0, held, released: 0, matches, hidden_until: None }
    }

    /// Adds to `out` all that is now known to be safe.
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        self.search(bytes);
        self.held.extend_from_slice(bytes);
        let longest = self.mask.automaton.max_pattern_len() as u64;
        self.release(self.idle_at.max(self.end().saturating_sub(longest)), out);
    }

    /// Releases what is held back. If a match goes on afterwards, its rest is still hidden.
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        self.release(self.end(), out);
    }

    /// Masks a separate text, without affecting the stream.
    pub fn apply_to(&self, text: &str) -> String {
        let (mut apart, mut out) = (Self::new(self.mask.clone()), Vec::new());
        apart.push(text.as_bytes(), &mut out);
        apart.flush(&mut out);
        String::from_utf8_lossy(&out).into_owned()
    }

    fn end(&self) -> u64 {
        self.released + self.held.len() as u64
    }

    fn search(&mut self, bytes: &[u8]) {
        let (mask, offset) = (&*self.mask, self.end());
        let (mut at, mut suspect_until) = (0, 0);
        loop {
            if self.state == mask.idle {
                if at >= suspect_until {
                    at = mask.skip(bytes, at);
                    suspect_until = at + mask.stride;
                }
                self.idle_at = offset + at as u64;
            }
            let Some(&byte) = bytes.get(at) else { return };
            self.state = mask.automaton.next_state(Anchored::No, self.state, byte);
            at += 1;
            if mask.automaton.is_match(self.state) {
                let end = offset + at as u64;
                let mut start = end - mask.longest_match(self.state) as u64;
                while let Some(earlier) = self.matches.pop_if(|earlier| earlier.end >= start) {
                    start = start.min(earlier.start);
                }
                self.matches.push(start..end);
            }
        }
    }

    /// No match that is not yet known starts before `until`.
    fn release(&mut self, until: u64, out: &mut Vec<u8>) {
        let index = |offset: u64| offset.saturating_sub(self.released) as usize;
        let known = self.matches.partition_point(|found| found.start < until);
        let mut done = 0;
        for found in self.matches.drain(..known) {
            out.extend_from_slice(&self.held[done..index(found.start)]);
            if self.hidden_until.is_none_or(|end| end < found.start) {
                out.extend_from_slice(STARS);
            }
            (done, self.hidden_until) = (index(found.end), Some(found.end));
        }
        let end = index(until).max(done);
        out.extend_from_slice(&self.held[done..end]);
        self.held.drain(..end);
        self.released += end as u64;
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE};
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn masker(values: &[&str]) -> Masker {
        Masker::new(Arc::new(Mask::new(values.iter().copied()).unwrap().unwrap()))
    }

    /// Tries every form at every offset.
    fn masked_slowly(values: &[&str], text: &[u8]) -> Vec<u8> {
        let mut is_hidden = vec![false; text.len()];
        for form in values.iter().copied().flat_map(forms::of) {
            for start in (0..text.len()).filter(|&at| text[at..].starts_with(form.as_bytes())) {
                is_hidden[start..start + form.len()].fill(true);
            }
        }
        let shown = |at: usize| match is_hidden[at] {
            false => &text[at..=at],
            true if at > 0 && is_hidden[at - 1] => b"",
            true => STARS,
        };
        (0..text.len()).flat_map(shown).copied().collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        // Few letters, so that values overlap each other and the text around them.
        #[test]
        fn masking_does_not_depend_on_how_the_output_is_cut(
            values in vec("[ab][ab\n' é]{2,14}[ab]", 1..4),
            parts in vec(("[ab\n ]{0,24}", any::<prop::sample::Index>(), 0..24_usize), 0..8),
            sizes in vec(1..40_usize, 1..12),
        ) {
            let values: Vec<_> = values.iter().map(String::as_str).collect();
            let forms: Vec<_> = values.iter().copied().flat_map(forms::of).collect();
            let mut text = Vec::new();
            for (filler, which, length) in &parts {
                let form = which.get(&forms).as_bytes();
                text.extend([filler.as_bytes(), &form[..form.len().min(*length)]].concat());
            }
            let (mut masker, mut out, mut rest) = (masker(&values), Vec::new(), &text[..]);
            for &size in sizes.iter().cycle().take(text.len()) {
                masker.push(rest.split_off(..size.min(rest.len())).unwrap(), &mut out);
            }
            masker.flush(&mut out);
            prop_assert_eq!(out, masked_slowly(&values, &text));
        }
    }

    #[test]
    fn lines_and_escapes_are_hidden_and_short_lines_are_not() {
        let masker = masker(&["{\n  \"key\": \"abcdef\"\n}\n", "it's a/b+c~", r"before\nafter it"]);
        assert_eq!(masker.apply_to("before\nafter it"), "***\n***");
        assert_eq!(masker.apply_to("{\r\n\t\"key\": \"abcdef\"\r\n}"), "{\r\n\t***\r\n}");
        for form in [
            r#"{\n  \"key\": \"abcdef\"\n}"#,
            "it%27s%20a%2Fb%2Bc~",
            "it%27s+a%2fb%2bc~",
            "it%27s%20a/b%2Bc~",
            "it's%20a%2Fb%2Bc~",
            r"it'\''s a/b+c~",
        ] {
            assert_eq!(masker.apply_to(&format!("<{form}>")), "<***>");
        }
    }

    #[test]
    fn base64_is_hidden_at_every_alignment_and_line_break() {
        let value: String = (0..131_u32).map(|n| char::from(b'!' + (n * n % 94) as u8)).collect();
        let masker = masker(&[&value]);
        for (before, engine) in (0..60).flat_map(|n| [(n, BASE64_STANDARD), (n, BASE64_URL_SAFE)]) {
            let encoded = engine.encode([&vec![0; before], value.as_bytes(), &[0; 3]].concat());
            let lines: Vec<_> = encoded.as_bytes().chunks(76).collect();
            let masked = masker.apply_to(str::from_utf8(&lines.join(&b'\n')).unwrap());
            // Zeroes are `A`. The character at either end is partly the value's.
            let shown = masked.replace(['A', '*', '=', '\n'], "");
            assert!(shown.len() <= 3, "{masked}");
        }
    }

    #[test]
    fn only_what_may_start_a_value_is_held_back() {
        let (mut masker, mut out) = (masker(&["abababab!"]), Vec::new());
        masker.push(b"a line\nabab", &mut out);
        assert_eq!(out, b"a line\n");
        masker.push(&b"ab".repeat(10_000), &mut out);
        assert!(masker.held.len() < 20);
    }
}
